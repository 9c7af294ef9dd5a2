/* Finds the times at which a static pod's files were last written to. */
#include "guard/store/last_write.h"

#include "guard/base/file.h"
#include "guard/model/snapshot.h"

/* Deep enough for an object's directory, whose time changes with each file that an installer adds. */
enum {
	DEEPEST = 2
};

static int newest_change(const struct dir *parent, const char *name, int depth, msec_t *newest,
                         struct error *err)
{
	AUTO(dir_close) struct dir dir = {0};
	AUTO(strings_clear) struct strings children = {0};
	struct stat status;

	if (dir_stat(parent, name, &status, err) == LOOKUP_FAILED)
		return -1;
	if (!S_ISDIR(status.st_mode))
		return 0;
	*newest = later(*newest, modified_at(&status));
	if (depth == DEEPEST)
		return 0;
	if (dir_open_at(parent, name, DIR_IF_EXISTS, &dir, err) < 0)
		return -1;
	/* With no lock held, a pruner may remove the directory under us. */
	dir_list(&dir, &children, &(struct error){0});
	ARRAY_FOREACH (child, children)
		if (newest_change(&dir, *child, depth + 1, newest, err) < 0)
			return -1;
	return 0;
}

int inspect_last_writes(const struct store *store, const char *pod, int64_t except_revision,
                        struct last_writes *last_writes, struct error *err)
{
	AUTO_FREE char *manifest = store_live_name(store, pod);
	AUTO(strings_clear) struct strings names = {0};
	struct stat status;

	if (dir_stat(&store->manifests, manifest, &status, err) == LOOKUP_FAILED)
		return -1;
	if (dir_list(&store->resources, &names, err) < 0)
		return -1;
	ARRAY_APPEND(*last_writes,
	             (struct last_write){.path = xformat("%s/%s", store->layout->manifest_dir, manifest),
	                                 .inode = status.st_ino,
	                                 .changed_at = modified_at(&status)});
	ARRAY_FOREACH (name, names) {
		int64_t revision = revision_of_dir(pod, *name);
		msec_t newest = 0;

		if (revision == NO_REVISION || revision == except_revision)
			continue;
		if (newest_change(&store->resources, *name, 0, &newest, err) < 0)
			return -1;
		if (newest)
			ARRAY_APPEND(
			        *last_writes,
			        (struct last_write){.path = xformat("%s/%s", store->resources.path, *name),
			                            .changed_at = newest});
	}
	return 0;
}

bool last_writes_contain(const struct last_writes *last_writes, const struct last_write *last_write)
{
	ARRAY_FOREACH (each, *last_writes)
		if (each->inode == last_write->inode && each->changed_at == last_write->changed_at &&
		    streq(each->path, last_write->path))
			return true;
	return false;
}

void last_writes_clear(struct last_writes *last_writes)
{
	ARRAY_FOREACH (last_write, *last_writes)
		free(last_write->path);
	ARRAY_CLEAR(*last_writes);
}
