/* Applies the gate's rules to the verdicts on single pods, and sums them up. */
#include "guard/policy/pods/health_report.h"

#include <inttypes.h>

struct health_report health_report_new(struct health_rules rules)
{
	return (struct health_report){.rules = rules};
}

/* The wall-clock time after which a Progressing pod is Degraded, or NEVER. */
static msec_t progress_due(const struct health_rules *rules, const struct pod *pod)
{
	const struct condition *ready = pod_condition(pod, "Ready");
	msec_t since = pod->created_at;

	/* A pod that was ready until a moment ago has not been Progressing since it was created. */
	if (pod->phase == PHASE_RUNNING && ready && !condition_is(ready, "True") && ready->changed_at)
		since = ready->changed_at;
	if (pod->deleted_at)
		since = pod->deleted_at;

	if (!since || !rules->progress_deadline)
		return NEVER;
	return since + rules->progress_deadline;
}

void health_report_add(struct health_report *report, const struct pod *pod, msec_t now)
{
	const struct health_rules *rules = &report->rules;
	AUTO(buffer_clear) struct buffer reason = {0};

	if (rules->ignore_finished && pod_finished(pod))
		return;

	struct assessment assessment = health_assess(pod, &reason);
	if (assessment.health == HEALTH_PROGRESSING) {
		msec_t due = progress_due(rules, pod);

		if (now > due) {
			assessment = (struct assessment){.health = HEALTH_DEGRADED};
			buffer_printf(&reason, "; Progressing for more than %s",
			              duration_text(rules->progress_deadline).text);
		} else if (due != NEVER && (!report->next_change || due < report->next_change)) {
			report->next_change = due + 1;
		}
	}

	const struct checked_pod checked = {
	        .namespace = arena_strdup(&report->arena, pod->namespace),
	        .name = arena_strdup(&report->arena, pod->name),
	        .reason = arena_strdup(&report->arena, reason.data),
	        .health = assessment.health,
	        .passes = assessment.health == HEALTH_HEALTHY || (assessment.on_course && !rules->strict),
	};
	ARRAY_APPEND(report->pods, checked);
	if (checked.health == HEALTH_HEALTHY)
		report->healthy++;
	if (!checked.passes)
		report->failing++;
}

static int worst_first(const void *first, const void *second)
{
	const struct checked_pod *a = first;
	const struct checked_pod *b = second;

	if (a->health != b->health)
		return COMPARE(a->health, b->health);
	if (a->passes != b->passes)
		return COMPARE(a->passes, b->passes);
	if (!streq(a->namespace, b->namespace))
		return strcmp(a->namespace, b->namespace);
	return strcmp(a->name, b->name);
}

void health_report_sort(struct health_report *report)
{
	ARRAY_SORT(report->pods, worst_first);
}

bool health_report_passes(const struct health_report *report)
{
	if (report->rules.min_healthy != EVERY_POD)
		return (int64_t)report->healthy >= report->rules.min_healthy;
	if (report->pods.count == 0)
		return report->rules.empty_passes;
	return report->failing == 0;
}

void health_report_describe(const struct health_report *report, struct buffer *out)
{
	size_t count = report->pods.count;

	if (report->rules.min_healthy != EVERY_POD)
		buffer_printf(out, "%zu of %zu pod%s Healthy, with %" PRId64 " required", report->healthy,
		              count, plural(count), report->rules.min_healthy);
	else if (count == 0)
		buffer_puts(out, "no pod is selected");
	else if (report->failing > 0)
		buffer_printf(out, "%zu of %zu pod%s failed", report->failing, count, plural(count));
	else
		buffer_printf(out, "%zu of %zu pod%s passed", count, count, plural(count));

	if (count == 0 || health_report_passes(report))
		return;

	const struct checked_pod *worst = &report->pods.items[0];
	if (worst->health != HEALTH_HEALTHY)
		buffer_printf(out, "; %s/%s is %s: %s", worst->namespace, worst->name,
		              health_name(worst->health), worst->reason);
}

void health_report_clear(struct health_report *report)
{
	arena_clear(&report->arena);
	ARRAY_CLEAR(report->pods);
	*report = health_report_new(report->rules);
}
