/* Names for work in progress, and the removal of leftovers. */
#include "scratch.h"

#include "guard/base/file.h"
#include "guard/model/names.h"

/* Dot-named, so that neither the kubelet nor the Go pruner looks at it. */
#define POD_STEM_PREFIX ".installer-guard."
/* A run with another resource directory has another lock, and may be using what is newer than this. */
#define OLD_AFTER MINUTES(10)

char *scratch_stem(const char *pod)
{
	return xformat(POD_STEM_PREFIX "%s", pod);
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

void scratch_sweep_old(const struct dir *dir, struct strings *warnings)
{
	AUTO(strings_clear) struct strings names = {0};
	struct error problem;

	if (dir_list(dir, &names, &problem) < 0)
		strings_add_once(warnings, problem.message);
	ARRAY_FOREACH (name, names) {
		const char *tilde = strrchr(*name, '~');
		struct stat status;

		if (!after_prefix(*name, POD_STEM_PREFIX) || !tilde || parse_number(tilde + 1) < 0)
			continue;
		if (dir_stat(dir, *name, &status, &problem) != LOOKUP_FOUND ||
		    wall_now() - modified_at(&status) < OLD_AFTER)
			continue;
		if (remove_leftover(dir, *name, warnings, &problem) < 0)
			strings_add_once(warnings, problem.message);
	}
}
