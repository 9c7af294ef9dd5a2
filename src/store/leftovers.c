/* Sweeps our own directories, and those on the host in which we have ever staged a side file. */
#include "leftovers.h"

#include "guard/codec/json_write.h"
#include "guard/store/records.h"
#include "guard/store/stored_file.h"
#include "scratch.h"

#define HOST_DIRS_FILE "host-directories"
#define HOST_DIRS_VERSION 1

static int read_host_dirs(const struct store *store, struct strings *paths, struct error *err)
{
	static const struct stored_kind kind = {.version = HOST_DIRS_VERSION};
	AUTO(stored_file_clear) struct stored_file file = {0};

	if (stored_file_read(&store->records, HOST_DIRS_FILE, &kind, &file, err) == LOOKUP_FAILED)
		return -1;
	VALUE_FOREACH (item, value_get(file.document.root, "directories"))
		if (item->type == VALUE_STRING)
			strings_add(paths, item->text);
	return 0;
}

int leftovers_note_dir(struct store *store, const char *path, struct error *err)
{
	AUTO(strings_clear) struct strings paths = {0};
	AUTO(json_writer_clear) struct json_writer json = {0};

	/* A list that we cannot read is left as it is. The sweep warns of it. */
	if (read_host_dirs(store, &paths, &(struct error){0}) < 0 || strings_contain(&paths, path))
		return 0;

	strings_add(&paths, path);
	json_begin_object(&json, NULL);
	json_put_integer(&json, "version", HOST_DIRS_VERSION);
	json_put_strings(&json, "directories", &paths);
	json_end_object(&json);
	if (records_replace_file(store, HOST_DIRS_FILE, &json.out, err) < 0)
		return -1;
	return dir_sync(&store->records, err);
}

static void sweep_dir(const struct dir *dir, const char *pod, struct strings *warnings)
{
	AUTO_FREE char *stem = scratch_stem(pod);

	scratch_sweep(dir, stem, warnings);
	scratch_sweep_old(dir, warnings);
}

void leftovers_sweep(const struct store *store, const char *pod, struct strings *warnings)
{
	AUTO(strings_clear) struct strings paths = {0};
	struct error problem = {0};

	scratch_sweep(&store->records, STAGING, warnings);
	sweep_dir(&store->resources, pod, warnings);
	sweep_dir(&store->manifests, pod, warnings);

	if (read_host_dirs(store, &paths, &problem) < 0)
		strings_add_once(warnings, problem.message);
	ARRAY_FOREACH (path, paths) {
		AUTO(dir_close) struct dir dir = {0};

		/* A directory that is out of reach is reported if a file in it has to change. */
		if (dir_open(*path, DIR_IF_EXISTS, &dir, &problem) == 0)
			sweep_dir(&dir, pod, warnings);
	}
}
