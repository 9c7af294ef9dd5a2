/* Records as JSON. A change here that an older release would misread needs a new RECORD_VERSION. */
#include "guard/model/record_format.h"

#include "guard/codec/json_write.h"
#include "guard/model/stored_json.h"

static int64_t read_count(struct reader *in, const struct value *parent, const char *key)
{
	int64_t number = read_integer(in, parent, key);

	if (number < 0)
		reader_reject(in, value_get(parent, key), "a number that is not negative");
	return number;
}

static struct version read_version(struct reader *in, const struct value *object)
{
	struct version version = {.revision = read_count(in, object, "revision")};

	if (object && (!value_get(object, "revision") ||
	               !digest_parse(value_text(object, "manifest_sha256"), &version.manifest)))
		reader_reject(in, object, "a mapping with a revision and a manifest_sha256");
	return version;
}

static struct activation read_activation(struct reader *in, const struct value *object)
{
	const struct value *cutover = read_object(in, object, "arrival");
	struct activation activation = {
	        .version = read_version(in, object),
	        .rollback = read_bool(in, object, "rollback"),
	        .cutover = {.at = read_count(in, cutover, "at"),
	                    .replaced_at = read_count(in, cutover, "replaced_at"),
	                    .label_is_new = read_bool(in, cutover, "label_is_new"),
	                    .returning = read_bool(in, cutover, "returning"),
	                    .mirror_known = value_get(cutover, "replaced_mirror") != NULL}};

	snprintf(activation.cutover.replaced_mirror, sizeof activation.cutover.replaced_mirror, "%s",
	         text_or(read_string(in, cutover, "replaced_mirror"), ""));
	return activation;
}

static void read_checksums(struct reader *in, const struct value *files, struct checksums *checksums)
{
	VALUE_FOREACH (file, files) {
		struct checksum checksum = {.path = xstrdup(text_or(read_string(in, file, "path"), ""))};
		const char *mode = text_or(read_string(in, file, "mode"), "");
		const char *digest = read_string(in, file, "sha256");

		if (!*checksum.path || strlen(mode) != 4 || mode[strspn(mode, "01234567")] ||
		    (digest && !digest_parse(digest, &checksum.digest)))
			reader_reject(in, file, "a path, an octal mode and, for a file, a sha256");
		checksum.mode = (mode_t)strtoul(mode, NULL, 8);
		ARRAY_APPEND(*checksums, checksum);
	}
}

static void read_revision(struct reader *in, const struct value *object, struct record *record)
{
	struct recorded_revision entry = {.version = read_version(in, object),
	                                  .previous = read_version(in, read_object(in, object, "previous")),
	                                  .installed_at = read_count(in, object, "installed_at"),
	                                  .confirmed_at = read_count(in, object, "confirmed_at")};
	const char *source = read_string(in, object, "source");

	while (entry.source < SOURCE_FOUND && !streq(source, source_name(entry.source)))
		entry.source++;
	if (!streq(source, source_name(entry.source)))
		reader_reject(in, object, "a revision whose source is operator, manifest or found");
	read_checksums(in, read_array(in, object, "files", VALUE_OBJECT), &entry.files);
	record_put(record, &entry);
}

int record_from_json(const struct value *root, struct record *parsed, struct error *err)
{
	AUTO(record_clear) struct record record = {0};
	AUTO(arena_clear) struct arena arena = {0};
	struct reader in = {.arena = &arena};

	const struct value *confirmed = read_object(&in, root, "confirmed");
	record.last = read_activation(&in, read_object(&in, root, "last"));
	record.pending = read_activation(&in, read_object(&in, root, "pending"));
	record.confirmed = read_version(&in, confirmed);
	record.confirmed_mtime = read_count(&in, confirmed, "manifest_mtime");
	digest_parse(value_text(root, "stands_in_for"), &record.stands_in_for);
	VALUE_FOREACH (entry, read_array(&in, root, "revisions", VALUE_OBJECT))
		read_revision(&in, entry, &record);
	if (reader_finish(&in, err) < 0)
		return -1;
	*parsed = TAKE(record);
	return 0;
}

int record_parse(const struct buffer *text, struct record *parsed, struct error *err)
{
	AUTO(document_clear) struct document document = {0};

	if (stored_json_parse(text, RECORD_VERSION, &document, err) < 0)
		return -1;
	return record_from_json(document.root, parsed, err);
}

/* A clock or a file's time may be anything, but a record's numbers are not negative and have 18 digits at
 * most. */
static void put_time(struct json_writer *json, const char *key, msec_t time)
{
	json_put_integer(json, key, earlier(later(time, 0), INT64_C(999999999999999999)));
}

/* Leaves the object open. */
static void begin_version(struct json_writer *json, const char *key, const struct version *version)
{
	json_begin_object(json, key);
	json_put_integer(json, "revision", version->revision);
	json_put_string(json, "manifest_sha256", version->manifest.hex);
}

static void put_activation(struct json_writer *json, const char *key, const struct activation *activation)
{
	const struct cutover *cutover = &activation->cutover;

	if (!version_is_set(&activation->version))
		return;
	begin_version(json, key, &activation->version);
	json_put_bool(json, "rollback", activation->rollback);
	json_begin_object(json, "arrival");
	put_time(json, "at", cutover->at);
	put_time(json, "replaced_at", cutover->replaced_at);
	json_put_bool(json, "label_is_new", cutover->label_is_new);
	json_put_bool(json, "returning", cutover->returning);
	json_put_string(json, "replaced_mirror", cutover->mirror_known ? cutover->replaced_mirror : NULL);
	json_end_object(json);
	json_end_object(json);
}

static void put_revision(struct json_writer *json, const struct recorded_revision *entry)
{
	begin_version(json, NULL, &entry->version);
	json_put_string(json, "source", source_name(entry->source));
	put_time(json, "installed_at", entry->installed_at);
	put_time(json, "confirmed_at", entry->confirmed_at);
	if (version_is_set(&entry->previous)) {
		begin_version(json, "previous", &entry->previous);
		json_end_object(json);
	}
	json_begin_array(json, "files");
	ARRAY_FOREACH (file, entry->files) {
		AUTO_FREE char *mode = xformat("%04o", file->mode);

		json_begin_object(json, NULL);
		json_put_string(json, "path", file->path);
		json_put_string(json, "mode", mode);
		if (file->digest.hex[0])
			json_put_string(json, "sha256", file->digest.hex);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

void record_format(const struct record *record, struct buffer *text)
{
	struct json_writer json = {0};

	json_begin_object(&json, NULL);
	json_put_integer(&json, "version", RECORD_VERSION);
	if (record->stands_in_for.hex[0])
		json_put_string(&json, "stands_in_for", record->stands_in_for.hex);
	put_activation(&json, "last", &record->last);
	put_activation(&json, "pending", &record->pending);
	if (version_is_set(&record->confirmed)) {
		begin_version(&json, "confirmed", &record->confirmed);
		put_time(&json, "manifest_mtime", record->confirmed_mtime);
		json_end_object(&json);
	}
	json_begin_array(&json, "revisions");
	ARRAY_FOREACH (entry, record->revisions)
		put_revision(&json, entry);
	json_end_array(&json);
	json_end_object(&json);
	buffer_clear(text);
	*text = json.out;
}
