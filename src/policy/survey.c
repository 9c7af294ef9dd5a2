#include "guard/policy/installer.h"

void survey_add(struct survey *survey, const struct claim *claim, const struct pod *pod)
{
	AUTO(buffer_clear) struct buffer reason = {0};
	enum installer_verdict verdict = installer_judge(claim, pod, &reason);
	struct attempt attempt;

	attempt_parse(pod->name, pod->node, &attempt);
	ARRAY_APPEND(survey->pods,
	             (struct surveyed_pod){.namespace = arena_strdup(&survey->arena, pod->namespace),
	                                   .name = arena_strdup(&survey->arena, pod->name),
	                                   .reason = arena_strdup(&survey->arena, reason.data),
	                                   .revision = attempt.revision,
	                                   .verdict = verdict,
	                                   .being_deleted = pod->deleted_at != 0});
}

static int compare_pods(const void *first, const void *second)
{
	const struct surveyed_pod *a = first, *b = second;

	return COMPARE(a->revision, b->revision) ?: strverscmp(a->name, b->name) ?: strcmp(a->namespace, b->namespace);
}

void survey_sort(struct survey *survey)
{
	ARRAY_SORT(survey->pods, compare_pods);
}

void survey_take(struct survey *survey, const struct claim *claim, const struct pod_set *pods,
                 const char *namespace)
{
	survey_clear(survey);
	ARRAY_FOREACH (pod, *pods)
		if (has_installer_label(*pod) && (!namespace || streq((*pod)->namespace, namespace)))
			survey_add(survey, claim, *pod);
	survey_sort(survey);
}

size_t survey_count(const struct survey *survey, enum installer_verdict verdict)
{
	size_t count = 0;

	ARRAY_FOREACH (pod, survey->pods)
		count += pod->verdict == verdict;
	return count;
}

void survey_describe(const struct survey *survey, enum installer_verdict verdict, struct buffer *out)
{
	enum {
		MOST_NAMED = 5
	};
	size_t count = 0;

	ARRAY_FOREACH (pod, survey->pods)
		if (pod->verdict == verdict && count++ < MOST_NAMED)
			buffer_printf(out, "%s%s (%s)", count > 1 ? ", " : "", pod->name, pod->reason);
	if (count > MOST_NAMED)
		buffer_printf(out, " and %zu more", count - MOST_NAMED);
}

void survey_clear(struct survey *survey)
{
	arena_clear(&survey->arena);
	ARRAY_CLEAR(survey->pods);
}
