/* Reads and writes the files in which we remember things. Writing needs the locks. */
#pragma once

#include "guard/model/record_format.h"
#include "guard/store/store.h"

#define RECORD_SUFFIX ".record"

enum records_home {
	/* In the directory of records. */
	RECORDS_USUAL,
	/* As dot-files in the manifest directory, for a rollback while the usual place cannot be written to.
	 */
	RECORDS_SPARE,
};

/* The directory of that home, and the name that a file has there. The caller frees them. */
char *records_dir_path(const struct store *store, enum records_home home);
char *records_file_name(enum records_home home, const char *stem, const char *suffix);

/* Reads the pod's record, or the spare one that stands in for it. With neither, `record` stays empty. */
int records_read(const struct store *store, const char *pod, struct record *record, struct error *err);
/* Formats a record for its home. It fails rather than give a text that could not be read again. */
int records_format(const struct store *store, const char *pod, const struct record *record,
                   enum records_home home, struct buffer *text, struct error *err);
/* Replaces the pod's record, atomically. The caller syncs the directory. */
int records_write(struct store *store, const char *pod, const struct record *record, enum records_home home,
                  struct error *err);
/* Likewise, any file in the directory of records. */
int records_replace_file(struct store *store, const char *name, const struct buffer *content,
                         struct error *err);
