/* Opens and locks the node's directories. */
#include "guard/store/store.h"

#include "guard/model/bundle.h"
#include "guard/model/names.h"
#include "guard/store/lock.h"
#include "scratch.h"

/* More than the blocks that a file system needs for a new directory and a few entries. */
#define ROOM_TO_SPARE 65536

void store_close(struct store *store)
{
	ARRAY_FOREACH (fd, store->lock_fds)
		lock_release(fd);
	ARRAY_CLEAR(store->lock_fds);
	dir_close(&store->records);
	dir_close(&store->manifests);
	/* This releases the lock on it. */
	dir_close(&store->resources);
	store->has_listing = false;
	strings_clear(&store->resource_names);
}

static int open_rest(struct store *store, struct error *err)
{
	if (dir_open(store->layout->manifest_dir, DIR_IF_EXISTS, &store->manifests, err) < 0)
		return -1;
	return dir_open_at(&store->resources, RECORDS_DIR, DIR_IF_EXISTS, &store->records, err);
}

int store_open(const struct layout *layout, struct store *store, struct error *err)
{
	store->layout = layout;
	if (dir_open(layout->resource_dir, DIR_IF_EXISTS, &store->resources, err) < 0)
		return -1;
	return open_rest(store, err);
}

int store_keep_listing(struct store *store, struct error *err)
{
	if (dir_list(&store->resources, &store->resource_names, err) < 0)
		return -1;
	store->has_listing = true;
	return 0;
}

int store_list_resources(const struct store *store, const char *prefix, struct strings *names,
                         struct error *err)
{
	AUTO(strings_clear) struct strings listed = {0};
	const struct strings *all = &store->resource_names;
	size_t first = 0;

	if (!store->has_listing) {
		if (dir_list(&store->resources, &listed, err) < 0)
			return -1;
		all = &listed;
	}
	for (size_t end = all->count; first < end;) {
		size_t middle = first + (end - first) / 2;

		if (strcmp(all->items[middle], prefix) < 0)
			first = middle + 1;
		else
			end = middle;
	}
	for (size_t i = first; i < all->count && after_prefix(all->items[i], prefix); i++)
		strings_add(names, all->items[i]);
	return 0;
}

int store_take_locks(const struct layout *layout, struct store *store, struct verdict *busy,
                     struct error *err)
{
	AUTO(store_close) struct store locked = {.layout = layout};
	int fd;

	/* The modes that we write are part of the interface. */
	umask(022);
	if (dir_open(layout->resource_dir, DIR_CREATE, &locked.resources, err) < 0)
		return -1;
	if (lock_dir_take(&locked.resources, &fd, busy, err) < 0)
		return -1;
	ARRAY_APPEND(locked.lock_fds, fd);

	for (size_t i = 0; i < LENGTH_OF(layout->lock_files) && busy->kind == VERDICT_OK; i++) {
		if (!layout->lock_files[i])
			continue;
		if (lock_file_take(layout->lock_files[i], &fd, busy, err) < 0)
			return -1;
		ARRAY_APPEND(locked.lock_fds, fd);
	}
	if (busy->kind != VERDICT_OK)
		return 0;

	if (open_rest(&locked, err) < 0)
		return -1;
	*store = TAKE(locked);
	return 0;
}

int store_look_at_locks(const struct layout *layout, struct verdict *busy, struct error *err)
{
	if (lock_dir_look(layout->resource_dir, busy, err) < 0)
		return -1;
	for (size_t i = 0; i < LENGTH_OF(layout->lock_files) && busy->kind == VERDICT_OK; i++)
		if (layout->lock_files[i] && lock_file_look(layout->lock_files[i], busy, err) < 0)
			return -1;
	return 0;
}

int store_need_records(struct store *store, struct error *err)
{
	if (store->records.path)
		return dir_sync_if_new(&store->records, err);
	return dir_open_at(&store->resources, RECORDS_DIR, DIR_CREATE, &store->records, err);
}

static int write_probe(const struct dir *records, const char *name, size_t size, struct error *err)
{
	AUTO(dir_close) struct dir dir = {0};
	AUTO_FREE char *zeros = xcalloc(size, 1);
	const struct buffer content = {.data = zeros, .size = size};

	if (dir_make(records, name, &dir, err) < 0)
		return -1;
	/* Two files, as a rollback stages: it may be inodes that have run out. */
	if (dir_write(&dir, "0", &content, PLAIN_FILE_MODE, err) < 0)
		return -1;
	if (dir_write(&dir, "1", &content, PLAIN_FILE_MODE, err) < 0)
		return -1;
	return dir_sync_tree(records, name, err);
}

bool store_has_room(struct store *store, size_t size)
{
	struct error ignored;

	if (store_need_records(store, &ignored) < 0)
		return false;

	AUTO_FREE char *name = scratch_name(&store->records, STAGING);
	int result = write_probe(&store->records, name, size + ROOM_TO_SPARE, &ignored);
	dir_remove(&store->records, name, &ignored);
	return result == 0;
}

char *store_live_name(const struct store *store, const char *pod)
{
	for (const char *const *ending = manifest_endings; *ending; ending++) {
		AUTO_FREE char *name = xformat("%s%s", pod, *ending);
		struct stat status;
		struct error ignored;

		/* Whoever goes on to read the file will report a failure. */
		if (dir_stat(&store->manifests, name, &status, &ignored) != LOOKUP_ABSENT)
			return TAKE(name);
	}
	return xformat("%s%s", pod, manifest_endings[0]);
}

bool store_has_live_manifest(const struct store *store, const char *pod)
{
	AUTO_FREE char *name = store_live_name(store, pod);
	struct stat status;

	return dir_stat(&store->manifests, name, &status, &(struct error){0}) != LOOKUP_ABSENT;
}
