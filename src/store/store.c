#include "guard/store/store.h"

#include <fcntl.h>

#include "guard/base/file.h"
#include "guard/model/bundle.h"
#include "guard/store/lock.h"

void store_close(struct store *store)
{
	ARRAY_FOREACH (fd, store->lock_fds)
		lock_release(fd);
	ARRAY_CLEAR(store->lock_fds);
	dir_close(&store->records);
	dir_close(&store->manifests);
	dir_close(&store->resources); /* and with it, its lock */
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
	return dir_open(layout->resource_dir, DIR_IF_EXISTS, &store->resources, err) < 0
	               ? -1
	               : open_rest(store, err);
}

int store_lock(const struct layout *layout, struct store *locked, struct error *err)
{
	AUTO(store_close) struct store store = {.layout = layout};

	umask(022); /* the modes that we write are part of the interface */
	if (dir_open(layout->resource_dir, DIR_CREATE, &store.resources, err) < 0 ||
	    lock_try(store.resources.fd, store.resources.path, err) < 0)
		return -1;
	for (size_t i = 0; i < LENGTH_OF(layout->lock_files); i++) {
		if (!layout->lock_files[i])
			continue;

		int fd = lock_file_try(layout->lock_files[i], err);
		if (fd < 0)
			return -1;
		ARRAY_APPEND(store.lock_fds, fd);
	}
	if (open_rest(&store, err) < 0)
		return -1;
	*locked = TAKE(store);
	return 0;
}

int store_probe_locks(const struct layout *layout, struct error *err)
{
	const char *const paths[] = {layout->resource_dir, layout->lock_files[0], layout->lock_files[1]};

	for (size_t i = 0; i < LENGTH_OF(paths); i++) {
		AUTO(close_fd) int fd = paths[i] ? open(paths[i], O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;

		if (fd >= 0 && lock_try(fd, paths[i], err) < 0)
			return -1;
	}
	return 0;
}

int store_need_records(struct store *store, struct error *err)
{
	return store->records.path
	               ? 0
	               : dir_open_at(&store->resources, RECORDS_DIR, DIR_CREATE, &store->records, err);
}

int store_replace_record(struct store *store, const char *name, const struct buffer *content,
                         struct error *err)
{
	static const char temporary[] = "new.tmp";
	const struct dir *records = &store->records;

	if (store_need_records(store, err) < 0 || dir_remove(records, temporary, err) < 0)
		return -1;
	if (dir_write(records, temporary, content, PLAIN_FILE_MODE, err) == 0 &&
	    dir_sync_tree(records, temporary, err) == 0 &&
	    dir_rename(records, temporary, records, name, 0, err) == 0)
		return 0;
	dir_remove(records, temporary, &(struct error){0});
	return -1;
}

int store_take_locks(const struct layout *layout, struct store *store, struct verdict *busy,
                     struct error *err)
{
	return lock_verdict(store_lock(layout, store, err), busy, err);
}

int store_look_at_locks(const struct layout *layout, struct verdict *busy, struct error *err)
{
	return lock_verdict(store_probe_locks(layout, err), busy, err);
}
