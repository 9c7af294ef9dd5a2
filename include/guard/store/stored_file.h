/* The one reader of the JSON files in which we remember things. */
#pragma once

#include "guard/model/stored_json.h"
#include "guard/store/dir.h"

struct stored_kind {
	/* The only format version that this release reads. */
	int version;
	/* For an error: what the file is, such as "the hold", and what to do about it. Either may be NULL. */
	const char *noun, *advice;
};

/* Zero is unread. */
struct stored_file {
	const struct stored_kind *kind;
	char *path;
	struct buffer text;
	struct document document;
};

/* Reads and parses a file. One that is too large, damaged or of another version fails, by its path. */
enum lookup stored_file_read(const struct dir *dir, const char *name, const struct stored_kind *kind,
                             struct stored_file *file, struct error *err);
/* For a caller that finds fault with the members: names the file in `err` in the same way, and is -1. */
int stored_file_refuse(const struct stored_file *file, struct error *err);
void stored_file_clear(struct stored_file *file);
