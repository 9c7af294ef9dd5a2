#include "guard/job/outcome.h"

void outcomes_add(struct outcomes *outcomes, struct report *report, const struct notice *notice)
{
	struct arena *arena = &outcomes->arena;

	ARRAY_APPEND(outcomes->pods,
	             (struct notice){notice->state, arena_strdup(arena, notice->namespace),
	                             arena_strdup(arena, notice->pod), arena_strdup(arena, notice->reason)});
	report_state(report, notice, "%s/%s: %s", notice->namespace, notice->pod, notice->reason);
}

void outcomes_clear(struct outcomes *outcomes)
{
	arena_clear(&outcomes->arena);
	ARRAY_CLEAR(outcomes->pods);
}
