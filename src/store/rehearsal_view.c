/*
 * A new file cannot be mounted into a read-only directory, as its mount point would have to be made on the
 * node. So a directory that holds a replaced file is rebuilt in memory, and its other entries are mounted
 * into that one by one.
 */
#include "guard/store/rehearsal_view.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "guard/base/file.h"
#include "guard/store/dir.h"

#define MOST_MOUNTS 200

void rehearsal_view_replace(struct rehearsal_view *view, const char *path, const struct buffer *content)
{
	struct bundle_file file = {.name = xstrdup(path)};

	buffer_append(&file.content, buffer_text(content), content->size);
	ARRAY_FOREACH (earlier_file, view->replaced) {
		if (!streq(earlier_file->name, path))
			continue;
		free(earlier_file->name);
		buffer_clear(&earlier_file->content);
		*earlier_file = file;
		return;
	}
	ARRAY_APPEND(view->replaced, file);
}

/* Resolves the links in as much of an absolute path as exists. The caller frees the result. */
static char *resolve(const char *path)
{
	char *whole = realpath(path, NULL);
	const char *slash = strrchr(path, '/');

	if (whole)
		return whole;
	if (!slash || slash == path)
		return xstrdup(path);

	AUTO_FREE char *parent = xformat("%.*s", (int)(slash - path), path);
	AUTO_FREE char *resolved = resolve(parent);
	return xformat("%s%s", resolved, slash);
}

void rehearsal_view_add_side_files(struct rehearsal_view *view, const struct bundle_files *side_files)
{
	if (!side_files)
		return;

	ARRAY_FOREACH (mount, view->component->mounts) {
		if (!mount->host_path)
			continue;

		AUTO_FREE char *source = resolve(mount->host_path);
		ARRAY_FOREACH (file, *side_files) {
			AUTO_FREE char *host_path = resolve(file->name);
			const char *rest = path_within(host_path, source);
			if (!rest)
				continue;

			AUTO_FREE char *path = xformat("%s%s", mount->path, rest);
			if (component_mount_of(view->component, path) == mount)
				rehearsal_view_replace(view, path, &file->content);
		}
	}
}

int rehearsal_write_file(const char *path, const struct buffer *content, mode_t mode, struct error *err)
{
	AUTO(close_stream) FILE *stream = fopen(path, "wxe");

	if (!stream || fwrite(buffer_text(content), 1, content->size, stream) != content->size ||
	    fflush(stream) != 0 || chmod(path, mode) < 0)
		return fail_errno(err, FAILURE_GENERAL, "cannot write %s", path);
	return 0;
}

int rehearsal_make_directory(const char *path, mode_t mode, struct error *err)
{
	if (mkdir(path, mode) < 0 || chmod(path, mode) < 0)
		return fail_errno(err, FAILURE_GENERAL, "cannot create %s", path);
	return 0;
}

/* One file or directory, by its three names. */
struct place {
	const char *path, *host_path;
	/* Where its copy or its mount point goes. */
	const char *scratch_path;
};

/* Adds the names in the container's directory that lead to a replaced file. */
static void add_replaced_names(const struct rehearsal_view *view, const char *directory,
                               struct strings *names)
{
	ARRAY_FOREACH (file, view->replaced) {
		const char *rest = after_prefix(path_within(file->name, directory), "/");

		if (rest) {
			AUTO_FREE char *name = xformat("%.*s", (int)strcspn(rest, "/"), rest);

			strings_add_once(names, name);
		}
	}
}

static bool holds_replaced_file(const struct rehearsal_view *view, const struct component_mount *mount,
                                const char *path)
{
	ARRAY_FOREACH (file, view->replaced)
		if (path_within(file->name, path) && component_mount_of(view->component, file->name) == mount)
			return true;
	return false;
}

static void add_mount(struct rehearsal_view *view, const char *path, const char *host_path, bool is_directory)
{
	ARRAY_APPEND(view->mounts, (struct rehearsal_mount){path, host_path, is_directory});
}

/* Puts something empty in the place, of the same kind as on the node. */
static int make_empty(const struct place *place, bool is_directory, struct error *err)
{
	if (is_directory)
		return rehearsal_make_directory(place->scratch_path, DIRECTORY_MODE, err);
	return rehearsal_write_file(place->scratch_path, &(struct buffer){0}, 0644, err);
}

/* Brings an entry that is not replaced into a rebuilt directory. Sockets and devices are left out. */
static int pass_through(struct rehearsal_view *view, const struct component_mount *mount,
                        const struct place *place, struct error *err)
{
	struct stat status;
	char target[PATH_MAX] = "";

	if (lstat(place->host_path, &status) < 0)
		return 0;
	if (S_ISLNK(status.st_mode)) {
		if (readlink(place->host_path, target, sizeof target - 1) < 0 ||
		    symlink(target, place->scratch_path) < 0)
			return fail_errno(err, FAILURE_GENERAL, "cannot copy the link %s", place->host_path);
		return 0;
	}
	if (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode))
		return 0;
	if (component_mount_of(view->component, place->path) == mount)
		add_mount(view, place->path, place->host_path, S_ISDIR(status.st_mode));
	return make_empty(place, S_ISDIR(status.st_mode), err);
}

/* Makes the copy of a replaced file, or of a directory above one. As in a commit, it keeps its access. */
static int rebuild(struct rehearsal_view *view, const struct component_mount *mount,
                   const struct place *place, struct error *err)
{
	const struct bundle_file *file = bundle_files_find(&view->replaced, place->path);
	struct stat status = {.st_mode = file ? PLAIN_FILE_MODE : DIRECTORY_MODE};
	AUTO(dir_close) struct dir directory = {0};
	AUTO(strings_clear) struct strings names = {0};

	bool exists = stat(place->host_path, &status) == 0;
	mode_t mode = status.st_mode & ACCESSPERMS;
	if (file && rehearsal_write_file(place->scratch_path, &file->content, mode, err) < 0)
		return -1;
	if (!file && rehearsal_make_directory(place->scratch_path, mode, err) < 0)
		return -1;
	if (exists && chown(place->scratch_path, status.st_uid, status.st_gid) < 0)
		return fail_errno(err, FAILURE_GENERAL, "cannot give %s its owner", place->scratch_path);
	if (file)
		return 0;

	if (dir_open(place->host_path, DIR_IF_EXISTS, &directory, err) < 0 ||
	    dir_list(&directory, &names, err) < 0)
		return -1;
	add_replaced_names(view, place->path, &names);
	ARRAY_FOREACH (name, names) {
		const struct place entry = {
		        .path = arena_format(&view->arena, "%s/%s", place->path, *name),
		        .host_path = arena_format(&view->arena, "%s/%s", place->host_path, *name),
		        .scratch_path = arena_format(&view->arena, "%s/%s", place->scratch_path, *name),
		};

		if (view->mounts.count > MOST_MOUNTS)
			return fail(err, FAILURE_GENERAL, "%s has too many entries to mount one by one",
			            place->host_path);

		int result = holds_replaced_file(view, mount, entry.path)
		                     ? rebuild(view, mount, &entry, err)
		                     : pass_through(view, mount, &entry, err);
		if (result < 0)
			return -1;
	}
	return 0;
}

static int build_mount(struct rehearsal_view *view, const struct component_mount *mount,
                       const struct place *place, struct error *err)
{
	const char *type = text_or(mount->host_path_type, "DirectoryOrCreate");
	struct stat status;

	if (holds_replaced_file(view, mount, place->path)) {
		add_mount(view, place->path, place->scratch_path,
		          !bundle_files_find(&view->replaced, place->path));
		return rebuild(view, mount, place, err);
	}
	if (stat(place->host_path, &status) == 0) {
		if (S_ISDIR(status.st_mode) || S_ISREG(status.st_mode))
			add_mount(view, place->path, place->host_path, S_ISDIR(status.st_mode));
		return 0;
	}
	if (errno != ENOENT || !has_suffix(type, "OrCreate"))
		return fail_errno(err, FAILURE_GENERAL, "the hostPath %s", place->host_path);

	/* For the real pod, the kubelet would create it empty. */
	bool is_directory = streq(type, "DirectoryOrCreate");
	add_mount(view, place->path, place->scratch_path, is_directory);
	return make_empty(place, is_directory, err);
}

int rehearsal_view_build(struct rehearsal_view *view, const char *scratch, struct error *err)
{
	ARRAY_FOREACH (mount, view->component->mounts) {
		const struct place place = {
		        .path = mount->path,
		        .host_path = mount->host_path,
		        .scratch_path = arena_format(&view->arena, "%s/mount-%td", scratch,
		                                     mount - view->component->mounts.items),
		};

		if (!mount->host_path)
			add_mount(view, mount->path, NULL, true);
		else if (build_mount(view, mount, &place, err) < 0)
			return -1;
	}
	return 0;
}

void rehearsal_view_clear(struct rehearsal_view *view)
{
	bundle_files_clear(&view->replaced);
	ARRAY_CLEAR(view->mounts);
	arena_clear(&view->arena);
}
