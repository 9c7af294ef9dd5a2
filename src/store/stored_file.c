/* Reads one of our JSON files, and words what is wrong with it. */
#include "guard/store/stored_file.h"

enum lookup stored_file_read(const struct dir *dir, const char *name, const struct stored_kind *kind,
                             struct stored_file *file, struct error *err)
{
	enum lookup lookup = dir_read(dir, name, &file->text, NULL, err);

	if (lookup != LOOKUP_FOUND)
		return lookup;
	file->kind = kind;
	file->path = xformat("%s/%s", dir->path, name);
	if (stored_json_parse(&file->text, kind->version, &file->document, err) == 0)
		return LOOKUP_FOUND;
	stored_file_refuse(file, err);
	return LOOKUP_FAILED;
}

int stored_file_refuse(const struct stored_file *file, struct error *err)
{
	/* The parser blames the input, but this file is none of the admin's. */
	if (err->code == FAILURE_INPUT)
		err->code = FAILURE_GENERAL;
	if (file->kind->advice)
		error_advise(err, "%s", file->kind->advice);
	if (file->kind->noun)
		return fail_within(err, "cannot read %s %s", file->kind->noun, file->path);
	return fail_within(err, "%s", file->path);
}

void stored_file_clear(struct stored_file *file)
{
	free(TAKE(file->path));
	buffer_clear(&file->text);
	document_clear(&file->document);
}
