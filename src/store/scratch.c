/* Names for work in progress, and the removal of leftovers. */
#include "guard/store/scratch.h"

/* Dot-named, so that neither the kubelet nor the Go pruner looks at it. */
char *scratch_stem(const char *pod)
{
	return xformat(".installer-guard.%s", pod);
}

char *scratch_name(const struct dir *dir, const char *stem)
{
	char *name = xstrdup(stem);
	struct stat status;

	for (unsigned number = 1; dir_stat(dir, name, &status, &(struct error){0}) == LOOKUP_FOUND;
	     number++) {
		free(name);
		name = xformat("%s~%u", stem, number);
	}
	return name;
}

/*
 * The directory is synced before anything is deleted. A leftover may be a revision that an interrupted prune
 * had only just renamed, and a power cut could give it its name back, half deleted.
 */
static int remove_leftover(const struct dir *dir, const char *name, struct strings *warnings,
                           struct error *err)
{
	if (dir_sync(dir, err) < 0)
		return -1;
	return dir_discard(dir, name, warnings, err);
}

void scratch_sweep(const struct dir *dir, const char *stem, struct strings *warnings)
{
	AUTO(strings_clear) struct strings names = {0};
	struct error problem;

	if (dir_list(dir, &names, &problem) < 0)
		strings_add_once(warnings, problem.message);
	ARRAY_FOREACH (name, names) {
		const char *rest = after_prefix(*name, stem);

		if (!rest || (rest[0] != '\0' && rest[0] != '~'))
			continue;
		if (remove_leftover(dir, *name, warnings, &problem) < 0)
			strings_add_once(warnings, problem.message);
	}
}
