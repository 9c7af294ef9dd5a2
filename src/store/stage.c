/* Compares what should be on disk with what is, and stages the difference. What is right is left alone. */
#include "stage.h"

#include <libgen.h>
#include <unistd.h>

static void note(struct file_changes *changes, enum file_change_kind kind, const char *dir, const char *name)
{
	ARRAY_APPEND(*changes, (struct file_change){.kind = kind, .path = xformat("%s/%s", dir, name)});
}

/* Notes a change, unless the file is as it should be. */
static int compare_file(const struct dir *dir, const char *path, const struct bundle_file *file,
                        struct file_changes *changes, struct error *err)
{
	AUTO(buffer_clear) struct buffer content = {0};
	struct stat status;

	enum lookup lookup = dir_stat(dir, file->name, &status, err);
	if (lookup == LOOKUP_FAILED)
		return -1;
	if (lookup == LOOKUP_ABSENT) {
		note(changes, FILE_CHANGE_ADD, path, file->name);
		return 0;
	}
	if (S_ISREG(status.st_mode) && (status.st_mode & ALLPERMS) == file->mode &&
	    (size_t)status.st_size == file->content.size) {
		if (dir_read(dir, file->name, &content, NULL, err) == LOOKUP_FAILED)
			return -1;
		if (buffer_equal(&content, &file->content))
			return 0;
	}
	note(changes, FILE_CHANGE_REPLACE, path, file->name);
	return 0;
}

static int put_file(struct transaction *transaction, struct place *place, const struct bundle_file *file,
                    struct file_changes *changes, struct error *err)
{
	size_t before = changes->count;

	if (compare_file(&place->dir, place->path, file, changes, err) < 0)
		return -1;
	if (changes->count == before || transaction->dry_run)
		return 0;

	const struct move *move = transaction_add_move(transaction, MOVE_REPLACE, place, file->name, err);
	if (!move)
		return -1;
	return dir_write(move->stage, move->staged, &file->content, file->mode, err);
}

int stage_file(struct transaction *transaction, struct place *place, const struct bundle_file *file,
               struct error *err)
{
	return put_file(transaction, place, file, &transaction->changes, err);
}

static void warn_if_link(struct transaction *transaction, const struct place *place, const char *name)
{
	AUTO_FREE char *target = dir_link_target(&place->dir, name);

	if (!target)
		return;

	AUTO_FREE char *warning = xformat(
	        "%s/%s is a symbolic link to %s; the commit does away with the link, so that file stays as it is and no longer counts",
	        place->path, name, target);
	strings_add_once(transaction->warnings, warning);
}

int stage_manifest(struct transaction *transaction, struct place *place, const struct bundle_file *file,
                   struct error *err)
{
	AUTO_FREE char *target = dir_link_target(&place->dir, file->name);
	AUTO(buffer_clear) struct buffer content = {0};

	if (target && dir_read(&place->dir, file->name, &content, NULL, &(struct error){0}) == LOOKUP_FOUND &&
	    buffer_equal(&content, &file->content))
		return 0;
	warn_if_link(transaction, place, file->name);
	return stage_file(transaction, place, file, err);
}

int stage_bookkeeping(struct transaction *transaction, struct place *place, const struct bundle_file *file,
                      struct error *err)
{
	AUTO(file_changes_clear) struct file_changes unlisted = {0};

	return put_file(transaction, place, file, &unlisted, err);
}

static int compare_files(const struct dir *dir, const char *path, const struct bundle_files *files,
                         struct file_changes *changes, struct error *err)
{
	AUTO(strings_clear) struct strings names = {0};

	if (dir_list(dir, &names, err) < 0)
		return -1;
	ARRAY_FOREACH (file, *files)
		if (compare_file(dir, path, file, changes, err) < 0)
			return -1;
	ARRAY_FOREACH (name, names)
		if (!bundle_files_find(files, *name))
			note(changes, FILE_CHANGE_REMOVE, path, *name);
	return 0;
}

/* Notes the changes, and returns whether anything has the object's name. */
static enum lookup compare_object(const struct dir *group, const char *group_path,
                                  const struct bundle_object *object, struct file_changes *changes,
                                  struct error *err)
{
	AUTO(dir_close) struct dir dir = {0};
	AUTO_FREE char *path = xformat("%s/%s", group_path, object->name);
	struct stat status;

	enum lookup lookup = dir_stat(group, object->name, &status, err);
	if (lookup == LOOKUP_FAILED)
		return LOOKUP_FAILED;
	if (S_ISDIR(status.st_mode) && dir_open_at(group, object->name, DIR_IF_EXISTS, &dir, err) < 0)
		return LOOKUP_FAILED;

	/* The directory itself is listed only where no file would tell of the change. */
	if (lookup == LOOKUP_ABSENT && object->files.count == 0)
		note(changes, FILE_CHANGE_ADD, group_path, object->name);
	if (lookup == LOOKUP_FOUND && (!dir.path || (status.st_mode & ACCESSPERMS) != DIRECTORY_MODE))
		note(changes, FILE_CHANGE_REPLACE, group_path, object->name);

	if (compare_files(&dir, path, &object->files, changes, err) < 0)
		return LOOKUP_FAILED;
	return lookup;
}

static int write_directory(const struct dir *parent, const char *name, const struct bundle_files *files,
                           struct dir *dir, struct error *err)
{
	if (dir_make(parent, name, dir, err) < 0)
		return -1;
	ARRAY_FOREACH (file, *files)
		if (dir_write(dir, file->name, &file->content, file->mode, err) < 0)
			return -1;
	return 0;
}

int stage_removal(struct transaction *transaction, struct place *place, const char *name, struct error *err)
{
	struct stat status;

	enum lookup lookup = dir_stat(&place->dir, name, &status, err);
	if (lookup == LOOKUP_FAILED)
		return -1;
	if (lookup == LOOKUP_ABSENT)
		return 0;

	warn_if_link(transaction, place, name);
	note(&transaction->changes, FILE_CHANGE_REMOVE, place->path, name);
	if (!transaction->dry_run && !transaction_add_move(transaction, MOVE_AWAY, place, name, err))
		return -1;
	return 0;
}

/* The content may be secret, so the file is private until it has its owner. */
static int write_host_file(struct transaction *transaction, struct place *place, const char *name,
                           const struct file_state *state, const struct buffer *content, struct error *err)
{
	const struct move *move = transaction_add_move(transaction, MOVE_REPLACE, place, name, err);

	if (!move)
		return -1;
	if (dir_write(move->stage, move->staged, content, PLAIN_FILE_MODE, err) < 0 ||
	    dir_set_access(move->stage, move->staged, state->owner, state->group, state->mode, err) < 0) {
		transaction_drop_move(transaction);
		return -1;
	}
	return 0;
}

int stage_host_file(struct transaction *transaction, const char *path, const struct file_state *state,
                    const struct buffer *content, struct error *err)
{
	AUTO_FREE char *for_parent = xstrdup(path);
	const char *name = strrchr(path, '/') + 1;
	struct stat status;

	struct place *place = transaction_place(transaction, dirname(for_parent), NULL, STAGE_ALONGSIDE, err);
	if (!place)
		return -1;

	/* A rename that fails stops the whole commit, so what would make it fail is looked for now. */
	enum lookup lookup = dir_stat(&place->dir, name, &status, err);
	if (lookup == LOOKUP_FAILED)
		return -1;
	if (lookup == LOOKUP_FOUND && dir_why_pinned(&place->dir, name))
		return fail(err, FAILURE_GENERAL, "%s is %s", path, dir_why_pinned(&place->dir, name));
	if (place->dir.path && !transaction->dry_run && access(place->path, W_OK) < 0)
		return fail_errno(err, FAILURE_GENERAL, "cannot write in %s", place->path);

	if (!file_state_exists(state))
		return stage_removal(transaction, place, name, err);
	if (!transaction->dry_run && write_host_file(transaction, place, name, state, content, err) < 0)
		return -1;
	warn_if_link(transaction, place, name);
	note(&transaction->changes, lookup == LOOKUP_FOUND ? FILE_CHANGE_REPLACE : FILE_CHANGE_ADD,
	     place->path, name);
	return 0;
}

int stage_object(struct transaction *transaction, struct place *place, const struct bundle_object *object,
                 struct error *err)
{
	AUTO(dir_close) struct dir staged = {0};
	size_t before = transaction->changes.count;

	if (object->absent)
		return stage_removal(transaction, place, object->name, err);

	enum lookup lookup = compare_object(&place->dir, place->path, object, &transaction->changes, err);
	if (lookup == LOOKUP_FAILED)
		return -1;
	if (transaction->changes.count == before || transaction->dry_run)
		return 0;

	enum move_kind kind = lookup == LOOKUP_FOUND ? MOVE_EXCHANGE : MOVE_REPLACE;
	const struct move *move = transaction_add_move(transaction, kind, place, object->name, err);
	if (!move)
		return -1;
	return write_directory(move->stage, move->staged, &object->files, &staged, err);
}

int stage_cert(struct transaction *transaction, struct place *place, const struct bundle_object *object,
               const struct digest *stamp, struct error *err)
{
	size_t before = transaction->moves.count;

	/* An absent cert is left alone: the cert syncer owns it. */
	if (object->absent)
		return 0;
	if (!cert_has_stamp(&place->dir, object->name, stamp)) {
		transaction_warn_of_newer_cert(transaction, place, object->name);
		return 0;
	}
	if (stage_object(transaction, place, object, err) < 0)
		return -1;
	if (transaction->moves.count > before)
		transaction->moves.items[before].replaces = *stamp;
	return 0;
}

int stage_tree(struct transaction *transaction, struct place *place, const char *name,
               const struct bundle_objects *objects, const struct bundle_files *files, struct error *err)
{
	AUTO(dir_close) struct dir tree = {0};
	AUTO_FREE char *path = xformat("%s/%s", place->path, name);
	const struct dir nowhere = {0};

	if (compare_files(&nowhere, path, files, &transaction->changes, err) < 0)
		return -1;
	if (!transaction->dry_run) {
		const struct move *move = transaction_add_move(transaction, MOVE_REPLACE, place, name, err);

		if (!move || write_directory(move->stage, move->staged, files, &tree, err) < 0)
			return -1;
	}
	ARRAY_FOREACH (object, *objects) {
		AUTO(dir_close) struct dir group = {0}, dir = {0};
		AUTO_FREE char *group_path = xformat("%s/%s", path, object->group);

		if (object->absent)
			continue;
		if (compare_object(&nowhere, group_path, object, &transaction->changes, err) == LOOKUP_FAILED)
			return -1;
		if (transaction->dry_run)
			continue;
		if (dir_make(&tree, object->group, &group, err) < 0)
			return -1;
		if (write_directory(&group, object->name, &object->files, &dir, err) < 0)
			return -1;
	}
	return 0;
}
