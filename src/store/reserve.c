/* Sets room aside, and gives it back. */
#include "reserve.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/statvfs.h>

#include "guard/base/file.h"
#include "guard/model/bundle.h"

#define RESERVE_DIR "reserve"

enum {
	PIECE_SIZE = 32768,
	/* A rollback has about eight new files and directories at once, and keeps up to two for good. */
	LEAST_PIECES = 16,
	/* The earlier content, and two copies of what it replaces. */
	PIECES_PER_SIDE_FILE = 3,
};

size_t reserve_pieces_for(size_t bytes, size_t side_files)
{
	return LEAST_PIECES + PIECES_PER_SIDE_FILE * side_files + bytes / PIECE_SIZE;
}

/* Room elsewhere would not help the manifest, and the record can then go beside it: see store/records.h. */
int reserve_create(const struct store *store, struct error *err)
{
	AUTO(dir_close) struct dir reserve = {0};
	struct stat records, manifests;

	if (stat(store->layout->manifest_dir, &manifests) < 0 || !store->records.path ||
	    fstat(store->records.fd, &records) < 0 || records.st_dev != manifests.st_dev)
		return 0;
	return dir_make(&store->records, RESERVE_DIR, &reserve, err);
}

/* Nothing is synced: a piece that a power cut takes away comes back with the next install. */
static int fill_piece(const struct dir *reserve, size_t number, struct error *err)
{
	AUTO_FREE char *name = xformat("%zu", number);
	struct stat status;

	if (dir_stat(reserve, name, &status, err) == LOOKUP_FAILED)
		return -1;
	/* By its blocks, as a restore from a backup may leave it sparse. */
	if (status.st_blocks * S_BLKSIZE >= PIECE_SIZE)
		return 0;

	AUTO(close_fd)
	int fd = openat(reserve->fd, name, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, PLAIN_FILE_MODE);
	if (fd >= 0)
		errno = posix_fallocate(fd, 0, PIECE_SIZE);
	if (errno)
		return fail_errno(err, FAILURE_GENERAL, "cannot fill %s", reserve->path);
	return 0;
}

int reserve_fill(const struct store *store, size_t pieces, struct error *err)
{
	AUTO(dir_close) struct dir reserve = {0};
	int result = dir_open_at(&store->records, RESERVE_DIR, DIR_IF_EXISTS, &reserve, err);

	/* A piece that gets no blocks still holds an inode, so a failure does not stop us. */
	for (size_t i = 0; reserve.path && i < pieces; i++)
		if (fill_piece(&reserve, i, err) < 0)
			result = -1;
	return result;
}

/* With a wide margin, as a file system needs room of its own. To release too early costs only time. */
static bool is_nearly_full(const struct dir *dir, size_t pieces)
{
	struct statvfs room;

	if (fstatvfs(dir->fd, &room) < 0)
		return true;
	/* A file system that makes its inodes on demand says that it has none. */
	if (room.f_files > 0 && room.f_favail < 4 * pieces)
		return true;
	return room.f_bavail * room.f_frsize < 4 * pieces * PIECE_SIZE;
}

size_t reserve_release_if_needed(const struct store *store, size_t pieces)
{
	AUTO(dir_close) struct dir reserve = {0};
	AUTO(strings_clear) struct strings names = {0};
	struct error ignored = {0};

	/* If there is too little room after all, the rollback says so. */
	if (dir_open_at(&store->records, RESERVE_DIR, DIR_IF_EXISTS, &reserve, &ignored) < 0 ||
	    !reserve.path || dir_list(&reserve, &names, &ignored) < 0)
		return 0;

	pieces = MAX(pieces, names.count);
	if (!is_nearly_full(&reserve, pieces))
		return 0;
	ARRAY_FOREACH (name, names)
		dir_remove(&reserve, *name, &ignored);
	/* A journal lets blocks be used again only once their release is durable. */
	dir_sync(&reserve, &ignored);
	return pieces;
}
