#include "guard/policy/installer.h"

void installer_list_add(struct installer_list *installers, const struct claim *claim, const struct pod *pod)
{
	AUTO(buffer_clear) struct buffer reason = {0};
	enum installer_verdict verdict = installer_judge(claim, pod, &reason);
	struct attempt attempt;

	attempt_parse(pod->name, pod->node, &attempt);
	ARRAY_APPEND(installers->pods,
	             (struct listed_installer){.namespace = arena_strdup(&installers->arena, pod->namespace),
	                                       .name = arena_strdup(&installers->arena, pod->name),
	                                       .reason = arena_strdup(&installers->arena, reason.data),
	                                       .revision = attempt.revision,
	                                       .verdict = verdict,
	                                       .being_deleted = pod->deleted_at != 0});
}

static int compare_pods(const void *first, const void *second)
{
	const struct listed_installer *a = first, *b = second;

	return COMPARE(a->revision, b->revision) ?: strverscmp(a->name, b->name) ?: strcmp(a->namespace, b->namespace);
}

void installer_list_sort(struct installer_list *installers)
{
	ARRAY_SORT(installers->pods, compare_pods);
}

void installer_list_take(struct installer_list *installers, const struct claim *claim,
                         const struct pod_set *pods, const char *namespace)
{
	installer_list_clear(installers);
	ARRAY_FOREACH (pod, *pods)
		if (has_installer_label(*pod) && (!namespace || streq((*pod)->namespace, namespace)))
			installer_list_add(installers, claim, *pod);
	installer_list_sort(installers);
}

size_t installer_list_count(const struct installer_list *installers, enum installer_verdict verdict)
{
	size_t count = 0;

	ARRAY_FOREACH (pod, installers->pods)
		count += pod->verdict == verdict;
	return count;
}

void installer_list_describe(const struct installer_list *installers, enum installer_verdict verdict,
                             struct buffer *out)
{
	enum {
		MOST_NAMED = 5
	};
	size_t count = 0;

	ARRAY_FOREACH (pod, installers->pods)
		if (pod->verdict == verdict && count++ < MOST_NAMED)
			buffer_printf(out, "%s%s (%s)", count > 1 ? ", " : "", pod->name, pod->reason);
	if (count > MOST_NAMED)
		buffer_printf(out, " and %zu more", count - MOST_NAMED);
}

void installer_list_clear(struct installer_list *installers)
{
	arena_clear(&installers->arena);
	ARRAY_CLEAR(installers->pods);
}
