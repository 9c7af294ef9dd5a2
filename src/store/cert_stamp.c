/*
 * A stamp is a checksum of a directory's inode, and of the inodes, sizes and times of its files. What cannot
 * be read is left out, as the directory may be removed under us; if that lasts, the commit reports it.
 *
 * If a directory changes before we take the locks, the certs are fetched again, up to three times. After that
 * it is left as it is, with a warning; if that is the older cert, the syncer replaces it. If it changes
 * between our last look and our rename, the rename shows what it has displaced, and that is put back at once.
 */
#include "guard/store/cert_stamp.h"

static void describe(const struct stat *status, struct buffer *out)
{
	buffer_printf(out, "%ju %jd %jd.%ld\n", (uintmax_t)status->st_ino, (intmax_t)status->st_size,
	              (intmax_t)status->st_mtim.tv_sec, status->st_mtim.tv_nsec);
}

struct digest cert_stamp_of(const struct dir *parent, const char *name)
{
	AUTO(dir_close) struct dir dir = {0};
	AUTO(strings_clear) struct strings files = {0};
	AUTO(buffer_clear) struct buffer text = {0};
	struct error ignored;
	struct stat status;

	if (dir_stat(parent, name, &status, &ignored) != LOOKUP_FOUND)
		return (struct digest){0};
	/* Not the directory's own time, which XFS sets in a rename. */
	buffer_printf(&text, "%ju\n", (uintmax_t)status.st_ino);
	if (S_ISDIR(status.st_mode) && dir_open_at(parent, name, DIR_IF_EXISTS, &dir, &ignored) == 0)
		dir_list(&dir, &files, &ignored);
	ARRAY_FOREACH (file, files)
		if (dir_stat(&dir, *file, &status, &ignored) == LOOKUP_FOUND)
			describe(&status, &text);
	return digest_of(&text);
}

bool cert_has_stamp(const struct dir *parent, const char *name, const struct digest *stamp)
{
	return streq(cert_stamp_of(parent, name).hex, stamp->hex);
}

static void stamp_group(const char *cert_dir, const char *group, struct cert_stamps *stamps)
{
	AUTO_FREE char *path = xformat("%s/%s", cert_dir, group);
	AUTO(dir_close) struct dir dir = {0};
	AUTO(strings_clear) struct strings names = {0};
	struct error ignored;

	if (dir_open(path, DIR_IF_EXISTS, &dir, &ignored) == 0)
		dir_list(&dir, &names, &ignored);
	ARRAY_FOREACH (name, names)
		ARRAY_APPEND(*stamps, (struct cert_stamp){.path = xformat("%s/%s", group, *name),
		                                          .stamp = cert_stamp_of(&dir, *name)});
}

void cert_stamps_take(const char *cert_dir, struct cert_stamps *stamps)
{
	cert_stamps_clear(stamps);
	stamp_group(cert_dir, "configmaps", stamps);
	stamp_group(cert_dir, "secrets", stamps);
}

struct digest cert_stamps_find(const struct cert_stamps *stamps, const struct bundle_object *object)
{
	AUTO_FREE char *path = xformat("%s/%s", object->group, object->name);

	ARRAY_FOREACH (each, *stamps)
		if (streq(each->path, path))
			return each->stamp;
	return (struct digest){0};
}

bool cert_stamps_are_outdated(const struct cert_stamps *stamps, const char *cert_dir,
                              const struct bundle_objects *objects)
{
	AUTO(cert_stamps_clear) struct cert_stamps now = {0};

	cert_stamps_take(cert_dir, &now);
	ARRAY_FOREACH (object, *objects)
		if (!streq(cert_stamps_find(stamps, object).hex, cert_stamps_find(&now, object).hex))
			return true;
	return false;
}

void cert_stamps_clear(struct cert_stamps *stamps)
{
	ARRAY_FOREACH (each, *stamps)
		free(each->path);
	ARRAY_CLEAR(*stamps);
}
