#include "guard/policy/health.h"

#include <inttypes.h>

static msec_t progressing_since(const struct pod *pod)
{
	const struct condition *ready = pod_condition(pod, "Ready");

	if (pod->deleted_at)
		return pod->deleted_at;
	/* A pod that was ready until a moment ago has not been Progressing since it was created. */
	if (pod->phase == PHASE_RUNNING && ready && !condition_is(ready, "True") && ready->changed_at)
		return ready->changed_at;
	return pod->created_at;
}

static bool runs_unready(const struct pod *pod)
{
	if (pod->phase != PHASE_RUNNING)
		return false;
	ARRAY_FOREACH (container, pod->containers)
		if (container->kind == CONTAINER_REGULAR && !container->ready &&
		    (container->state != CONTAINER_TERMINATED || container->current.exit_code != 0))
			return true;
	return false;
}

static bool is_overdue(struct checkup *checkup, const struct pod *pod, msec_t now)
{
	msec_t since = progressing_since(pod), due = since + checkup->rules.progress_deadline;

	if (!checkup->rules.progress_deadline || !since)
		return false;
	if (now > due)
		return true;
	checkup->next_change = earlier(checkup->next_change ?: NEVER, due + 1);
	return false;
}

void checkup_add(struct checkup *checkup, const struct pod *pod, msec_t now)
{
	AUTO(buffer_clear) struct buffer reason = {0};

	if (checkup->rules.ignore_finished && pod_finished(pod))
		return;

	enum health health = health_judge(pod, &reason);
	if (health == HEALTH_PROGRESSING && is_overdue(checkup, pod, now)) {
		health = HEALTH_DEGRADED;
		buffer_printf(&reason, "; Progressing for more than %s",
		              duration_text(checkup->rules.progress_deadline).text);
	}
	bool passes = health == HEALTH_HEALTHY ||
	              (health == HEALTH_PROGRESSING && !checkup->rules.strict && !runs_unready(pod));
	checkup->healthy += health == HEALTH_HEALTHY;
	checkup->failing += !passes;
	ARRAY_APPEND(checkup->pods,
	             (struct checked_pod){.namespace = arena_strdup(&checkup->arena, pod->namespace),
	                                  .name = arena_strdup(&checkup->arena, pod->name),
	                                  .reason = arena_strdup(&checkup->arena, reason.data),
	                                  .health = health,
	                                  .passes = passes});
}

static int worst_first(const void *first, const void *second)
{
	const struct checked_pod *a = first, *b = second;

	return COMPARE(a->health, b->health) ?: COMPARE(a->passes, b->passes) ?: strcmp(a->namespace, b->namespace) ?: strcmp(a->name, b->name);
}

void checkup_sort(struct checkup *checkup)
{
	ARRAY_SORT(checkup->pods, worst_first);
}

bool checkup_passes(const struct checkup *checkup)
{
	if (checkup->rules.min_healthy != EVERY_POD)
		return (int64_t)checkup->healthy >= checkup->rules.min_healthy;
	return checkup->failing == 0 && (checkup->pods.count > 0 || checkup->rules.empty_passes);
}

void checkup_describe(const struct checkup *checkup, struct buffer *out)
{
	size_t count = checkup->pods.count;

	if (checkup->rules.min_healthy != EVERY_POD)
		buffer_printf(out, "%zu of %zu pod%s Healthy, with %" PRId64 " required", checkup->healthy,
		              count, plural(count), checkup->rules.min_healthy);
	else if (count == 0)
		buffer_puts(out, "no pod is selected");
	else
		buffer_printf(out, "%zu of %zu pod%s %s", checkup->failing ?: count, count, plural(count),
		              checkup->failing ? "failed" : "passed");

	const struct checked_pod *worst = checkup->pods.items;
	if (count > 0 && !checkup_passes(checkup) && worst->health != HEALTH_HEALTHY)
		buffer_printf(out, "; %s/%s is %s: %s", worst->namespace, worst->name,
		              health_name(worst->health), worst->reason);
}

void checkup_clear(struct checkup *checkup)
{
	arena_clear(&checkup->arena);
	free(checkup->pods.items);
	*checkup = (struct checkup){.rules = checkup->rules};
}
