/*
 * The files in which we remember things.
 *
 * A spare record carries the checksum of the record that it could not replace, and counts only while that
 * record is unchanged. So any later write in the usual place, even by a release that knows of no spare,
 * outdates it.
 */
#include "guard/store/records.h"

#include "guard/base/limits.h"
#include "guard/model/bundle.h"
#include "guard/store/stored_file.h"
#include "scratch.h"

#define NEW_FILE "new.tmp"

char *records_dir_path(const struct store *store, enum records_home home)
{
	if (home == RECORDS_SPARE)
		return xstrdup(store->layout->manifest_dir);
	return xformat("%s/" RECORDS_DIR, store->layout->resource_dir);
}

char *records_file_name(enum records_home home, const char *stem, const char *suffix)
{
	if (home == RECORDS_SPARE)
		return xformat(".%s%s", stem, suffix);
	return xformat("%s%s", stem, suffix);
}

static enum lookup read_record(const struct dir *dir, const char *name, struct stored_file *file,
                               struct record *record, struct error *err)
{
	static const struct stored_kind kind = {.version = RECORD_VERSION,
	                                        .noun = "the record",
	                                        .advice =
	                                                "Move it aside: only checksums and history are lost"};
	enum lookup lookup = stored_file_read(dir, name, &kind, file, err);

	if (lookup != LOOKUP_FOUND || record_from_json(file->document.root, record, err) == 0)
		return lookup;
	stored_file_refuse(file, err);
	return LOOKUP_FAILED;
}

int records_read(const struct store *store, const char *pod, struct record *record, struct error *err)
{
	AUTO_FREE char *name = records_file_name(RECORDS_USUAL, pod, RECORD_SUFFIX);
	AUTO_FREE char *spare_name = records_file_name(RECORDS_SPARE, pod, RECORD_SUFFIX);
	AUTO(stored_file_clear) struct stored_file file = {0}, spare_file = {0};
	AUTO(record_clear) struct record spare = {0};

	if (read_record(&store->records, name, &file, record, err) == LOOKUP_FAILED)
		return -1;

	enum lookup lookup = read_record(&store->manifests, spare_name, &spare_file, &spare, err);
	if (lookup == LOOKUP_FAILED)
		return -1;
	if (lookup == LOOKUP_ABSENT)
		return 0;

	const struct digest usual = digest_of(&file.text);
	if (digest_equal(&spare.stands_in_for, &usual)) {
		record_clear(record);
		*record = TAKE(spare);
	}
	return 0;
}

int records_format(const struct store *store, const char *pod, const struct record *record,
                   enum records_home home, struct buffer *text, struct error *err)
{
	AUTO_FREE char *name = records_file_name(RECORDS_USUAL, pod, RECORD_SUFFIX);
	AUTO(buffer_clear) struct buffer usual = {0};
	AUTO(record_clear) struct record read_back = {0};
	struct record borrowed = *record;

	borrowed.stands_in_for = (struct digest){0};
	if (home == RECORDS_SPARE) {
		if (dir_read(&store->records, name, &usual, NULL, err) == LOOKUP_FAILED)
			return -1;
		borrowed.stands_in_for = digest_of(&usual);
	}
	record_format(&borrowed, text);

	/* A record that cannot be read would stop every later command, a rollback included. */
	if (text->size > LIMIT_OBJECT)
		return fail(err, FAILURE_GENERAL, "the new record of %s would be too large to read", pod);
	if (record_parse(text, &read_back, err) < 0)
		return fail(err, FAILURE_GENERAL, "the new record of %s would be unreadable: %s", pod,
		            err->message);
	return 0;
}

/* The content is durable before it gets its name, so a power cut leaves the old file or the new one, whole.
 */
static int replace_file(const struct dir *dir, const char *stem, const char *name,
                        const struct buffer *content, struct error *err)
{
	AUTO(strings_clear) struct strings unreported = {0};

	scratch_sweep(dir, stem, &unreported);

	AUTO_FREE char *temporary = scratch_name(dir, stem);
	int result = dir_write(dir, temporary, content, PLAIN_FILE_MODE, err);
	if (result == 0)
		result = dir_sync_tree(dir, temporary, err);
	if (result == 0)
		result = dir_rename(dir, temporary, dir, name, 0, err);
	if (result < 0)
		dir_remove(dir, temporary, &(struct error){0});
	return result;
}

int records_replace_file(struct store *store, const char *name, const struct buffer *content,
                         struct error *err)
{
	if (store_need_records(store, err) < 0)
		return -1;
	return replace_file(&store->records, NEW_FILE, name, content, err);
}

int records_write(struct store *store, const char *pod, const struct record *record, enum records_home home,
                  struct error *err)
{
	AUTO_FREE char *name = records_file_name(RECORDS_USUAL, pod, RECORD_SUFFIX);
	AUTO_FREE char *spare_name = records_file_name(RECORDS_SPARE, pod, RECORD_SUFFIX);
	AUTO(buffer_clear) struct buffer text = {0};
	struct stat status;
	struct error ignored;

	if (records_format(store, pod, record, home, &text, err) < 0)
		return -1;
	if (home == RECORDS_SPARE) {
		AUTO_FREE char *stem = scratch_stem(pod);

		return replace_file(&store->manifests, stem, spare_name, &text, err);
	}
	if (records_replace_file(store, name, &text, err) < 0)
		return -1;

	/* A spare record may go once the one that outdates it is durable. If it stays, it does no harm. */
	if (dir_stat(&store->manifests, spare_name, &status, &ignored) == LOOKUP_FOUND &&
	    dir_sync(&store->records, &ignored) == 0)
		dir_remove(&store->manifests, spare_name, &ignored);
	return 0;
}
