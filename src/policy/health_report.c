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

static bool is_overdue(struct health_report *verdicts, const struct pod *pod, msec_t now)
{
	msec_t since = progressing_since(pod), due = since + verdicts->rules.progress_deadline;

	if (!verdicts->rules.progress_deadline || !since)
		return false;
	if (now > due)
		return true;
	verdicts->next_change = earlier(verdicts->next_change ?: NEVER, due + 1);
	return false;
}

void health_report_add(struct health_report *verdicts, const struct pod *pod, msec_t now)
{
	AUTO(buffer_clear) struct buffer reason = {0};

	if (verdicts->rules.ignore_finished && pod_finished(pod))
		return;

	enum health health = health_judge(pod, &reason);
	if (health == HEALTH_PROGRESSING && is_overdue(verdicts, pod, now)) {
		health = HEALTH_DEGRADED;
		buffer_printf(&reason, "; Progressing for more than %s",
		              duration_text(verdicts->rules.progress_deadline).text);
	}
	bool passes = health == HEALTH_HEALTHY ||
	              (health == HEALTH_PROGRESSING && !verdicts->rules.strict && !runs_unready(pod));
	verdicts->healthy += health == HEALTH_HEALTHY;
	verdicts->failing += !passes;
	ARRAY_APPEND(verdicts->pods,
	             (struct checked_pod){.namespace = arena_strdup(&verdicts->arena, pod->namespace),
	                                  .name = arena_strdup(&verdicts->arena, pod->name),
	                                  .reason = arena_strdup(&verdicts->arena, reason.data),
	                                  .health = health,
	                                  .passes = passes});
}

static int worst_first(const void *first, const void *second)
{
	const struct checked_pod *a = first, *b = second;

	return COMPARE(a->health, b->health) ?: COMPARE(a->passes, b->passes) ?: strcmp(a->namespace, b->namespace) ?: strcmp(a->name, b->name);
}

void health_report_sort(struct health_report *verdicts)
{
	ARRAY_SORT(verdicts->pods, worst_first);
}

bool health_report_passes(const struct health_report *verdicts)
{
	if (verdicts->rules.min_healthy != EVERY_POD)
		return (int64_t)verdicts->healthy >= verdicts->rules.min_healthy;
	return verdicts->failing == 0 && (verdicts->pods.count > 0 || verdicts->rules.empty_passes);
}

void health_report_describe(const struct health_report *verdicts, struct buffer *out)
{
	size_t count = verdicts->pods.count;

	if (verdicts->rules.min_healthy != EVERY_POD)
		buffer_printf(out, "%zu of %zu pod%s Healthy, with %" PRId64 " required", verdicts->healthy,
		              count, plural(count), verdicts->rules.min_healthy);
	else if (count == 0)
		buffer_puts(out, "no pod is selected");
	else
		buffer_printf(out, "%zu of %zu pod%s %s", verdicts->failing ?: count, count, plural(count),
		              verdicts->failing ? "failed" : "passed");

	const struct checked_pod *worst = verdicts->pods.items;
	if (count > 0 && !health_report_passes(verdicts) && worst->health != HEALTH_HEALTHY)
		buffer_printf(out, "; %s/%s is %s: %s", worst->namespace, worst->name,
		              health_name(worst->health), worst->reason);
}

void health_report_clear(struct health_report *verdicts)
{
	arena_clear(&verdicts->arena);
	free(verdicts->pods.items);
	*verdicts = (struct health_report){.rules = verdicts->rules};
}
