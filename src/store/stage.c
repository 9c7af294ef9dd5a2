/* Compares what should be on disk with what is, and stages the difference. */
#include "guard/store/transaction.h"

static void note(struct changes *changes, enum change_kind kind, const char *dir, const char *name)
{
	ARRAY_APPEND(*changes, (struct change){kind, xformat("%s/%s", dir, name)});
}

/* Returns 1 if it is as it should be; otherwise notes the change. */
static int compare_file(const struct dir *dir, const char *path, const struct bundle_file *file,
                        struct changes *changes, struct error *err)
{
	AUTO(buffer_clear) struct buffer content = {0};
	struct stat status;
	int found = dir_stat(dir, file->name, &status, err);

	if (found < 0)
		return -1;
	if (S_ISREG(status.st_mode) && (status.st_mode & ALLPERMS) == file->mode &&
	    (size_t)status.st_size == file->content.size) {
		if (dir_read(dir, file->name, &content, NULL, err) < 0)
			return -1;
		if (buffer_equal(&content, &file->content))
			return 1;
	}
	note(changes, found ? CHANGE_REPLACE : CHANGE_ADD, path, file->name);
	return 0;
}

int transaction_put_file(struct transaction *transaction, struct place *place, const struct bundle_file *file,
                         bool quiet, struct error *err)
{
	AUTO(changes_clear) struct changes unlisted = {0};
	int same =
	        compare_file(&place->dir, place->path, file, quiet ? &unlisted : transaction->changes, err);

	if (same != 0 || transaction->dry_run)
		return same < 0 ? -1 : 0;

	const struct move *move = transaction_add_move(transaction, MOVE_REPLACE, place, file->name, err);
	return move ? dir_write(move->stage, move->staged, &file->content, file->mode, err) : -1;
}

static int compare_files(const struct dir *dir, const char *path, const struct bundle_files *files,
                         struct changes *changes, struct error *err)
{
	AUTO(strings_clear) struct strings names = {0};

	if (dir_list(dir, &names, err) < 0)
		return -1;
	ARRAY_FOREACH (file, *files)
		if (compare_file(dir, path, file, changes, err) < 0)
			return -1;
	ARRAY_FOREACH (name, names)
		if (!bundle_files_find(files, *name))
			note(changes, CHANGE_REMOVE, path, *name);
	return 0;
}

/* Notes the changes, and returns whether anything has the object's name. */
static int compare_object(const struct dir *group, const char *group_path, const struct bundle_object *object,
                          struct changes *changes, struct error *err)
{
	AUTO(dir_close) struct dir dir = {0};
	AUTO_FREE char *path = xformat("%s/%s", group_path, object->name);
	struct stat status;
	int found = dir_stat(group, object->name, &status, err);

	if (found < 0 ||
	    (S_ISDIR(status.st_mode) && dir_open_at(group, object->name, DIR_IF_EXISTS, &dir, err) < 0))
		return -1;
	if (found ? !dir.path || (status.st_mode & ACCESSPERMS) != DIRECTORY_MODE : object->files.count == 0)
		note(changes, found ? CHANGE_REPLACE : CHANGE_ADD, group_path, object->name);
	return compare_files(&dir, path, &object->files, changes, err) < 0 ? -1 : found;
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

int transaction_remove(struct transaction *transaction, struct place *place, const char *name,
                       struct error *err)
{
	struct stat status;
	int found = dir_stat(&place->dir, name, &status, err);

	if (found <= 0)
		return found;
	note(transaction->changes, CHANGE_REMOVE, place->path, name);
	return transaction->dry_run || transaction_add_move(transaction, MOVE_AWAY, place, name, err) ? 0
	                                                                                              : -1;
}

int transaction_put_object(struct transaction *transaction, struct place *place,
                           const struct bundle_object *object, struct error *err)
{
	AUTO(dir_close) struct dir staged = {0};
	size_t before = transaction->changes->count;

	if (object->absent)
		return transaction_remove(transaction, place, object->name, err);

	int found = compare_object(&place->dir, place->path, object, transaction->changes, err);
	if (found < 0 || transaction->changes->count == before || transaction->dry_run)
		return found < 0 ? -1 : 0;

	const struct move *move = transaction_add_move(transaction, found ? MOVE_EXCHANGE : MOVE_REPLACE,
	                                               place, object->name, err);
	return move ? write_directory(move->stage, move->staged, &object->files, &staged, err) : -1;
}

int transaction_put_tree(struct transaction *transaction, struct place *place, const char *name,
                         const struct bundle_objects *objects, const struct bundle_files *files,
                         struct error *err)
{
	AUTO(dir_close) struct dir tree = {0};
	AUTO_FREE char *path = xformat("%s/%s", place->path, name);
	const struct dir nowhere = {0};

	if (compare_files(&nowhere, path, files, transaction->changes, err) < 0)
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
		if (compare_object(&nowhere, group_path, object, transaction->changes, err) < 0)
			return -1;
		if (tree.path && (dir_make(&tree, object->group, &group, err) < 0 ||
		                  write_directory(&group, object->name, &object->files, &dir, err) < 0))
			return -1;
	}
	return 0;
}
