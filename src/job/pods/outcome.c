/* Reports and collects the outcomes of `reap` and `ungate`. */
#include "guard/job/pods/outcome.h"

void outcome_report(struct report *report, const struct notice *notice)
{
	report_state(report, notice, "%s/%s: %s", notice->namespace, notice->pod, notice->reason);
}

void outcomes_add(struct outcomes *outcomes, const struct notice *notice)
{
	const struct notice copy = {
	        .state = notice->state,
	        .namespace = arena_strdup(&outcomes->arena, notice->namespace),
	        .pod = arena_strdup(&outcomes->arena, notice->pod),
	        .reason = arena_strdup(&outcomes->arena, notice->reason),
	};

	ARRAY_APPEND(outcomes->pods, copy);
}

void outcomes_keep_only(struct outcomes *outcomes, enum state state)
{
	struct outcomes kept = {0};

	ARRAY_FOREACH (notice, outcomes->pods)
		if (notice->state == state)
			outcomes_add(&kept, notice);
	outcomes_clear(outcomes);
	*outcomes = kept;
}

void outcomes_clear(struct outcomes *outcomes)
{
	arena_clear(&outcomes->arena);
	ARRAY_CLEAR(outcomes->pods);
}
