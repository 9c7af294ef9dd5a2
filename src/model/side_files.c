/* The list of a static pod's side files, in memory and as JSON. */
#include "guard/model/side_files.h"

#include "guard/codec/json_write.h"

bool file_state_equal(const struct file_state *a, const struct file_state *b)
{
	return streq(a->digest.hex, b->digest.hex) && a->mode == b->mode && a->owner == b->owner &&
	       a->group == b->group;
}

const struct host_file *host_files_find(const struct host_files *files, const char *path)
{
	ARRAY_FOREACH (file, *files)
		if (streq(file->path, path))
			return file;
	return NULL;
}

struct side_file *side_files_find(const struct side_files *files, const char *path)
{
	ARRAY_FOREACH (file, *files)
		if (streq(file->path, path))
			return file;
	return NULL;
}

const struct file_state *side_file_state_in(const struct side_file *file, int64_t revision)
{
	ARRAY_FOREACH (each, file->revisions)
		if (each->revision == revision)
			return &each->state;
	return NULL;
}

void side_file_set_state(struct side_file *file, int64_t revision, struct file_state state)
{
	ARRAY_FOREACH (each, file->revisions)
		if (each->revision == revision) {
			each->state = state;
			return;
		}
	ARRAY_APPEND(file->revisions, (struct revision_state){.revision = revision, .state = state});
}

bool side_files_refer_to(const struct side_files *files, const struct digest *digest)
{
	ARRAY_FOREACH (file, *files) {
		if (digest_equal(&file->current.digest, digest))
			return true;
		ARRAY_FOREACH (each, file->revisions)
			if (each->revision != NO_REVISION && digest_equal(&each->state.digest, digest))
				return true;
	}
	return false;
}

static struct file_state read_state(struct reader *in, const struct value *object)
{
	struct file_state state = {0};
	const char *digest = read_string(in, object, "sha256");
	const char *mode = text_or(read_string(in, object, "mode"), "");

	if (!digest)
		return state;
	if (!digest_parse(digest, &state.digest) || strlen(mode) != 4 || mode[strspn(mode, "01234567")])
		reader_reject(in, object, "a sha256 and an octal mode");
	state.mode = (mode_t)strtoul(mode, NULL, 8);
	state.owner = (uid_t)read_integer(in, object, "uid");
	state.group = (gid_t)read_integer(in, object, "gid");
	return state;
}

int side_files_from_json(const struct value *root, struct side_files *parsed, struct error *err)
{
	AUTO(side_files_clear) struct side_files files = {0};
	AUTO(arena_clear) struct arena arena = {0};
	struct reader in = {.arena = &arena};

	files.target = read_integer(&in, root, "target");
	VALUE_FOREACH (object, read_array(&in, root, "files", VALUE_OBJECT)) {
		struct side_file file = {.path = xstrdup(text_or(read_string(&in, object, "path"), "")),
		                         .holds_keys = read_bool(&in, object, "holds_keys"),
		                         .unsettled = read_bool(&in, object, "unsettled"),
		                         .current = read_state(&in, read_object(&in, object, "current"))};

		if (file.path[0] != '/' || has_suffix(file.path, "/"))
			reader_reject(&in, object, "a file with an absolute path");
		VALUE_FOREACH (each, read_array(&in, object, "revisions", VALUE_OBJECT)) {
			struct revision_state entry = {.revision = read_integer(&in, each, "revision")};

			entry.state = read_state(&in, each);
			ARRAY_APPEND(file.revisions, entry);
		}
		ARRAY_APPEND(files, file);
	}
	if (reader_finish(&in, err) < 0)
		return -1;
	*parsed = TAKE(files);
	return 0;
}

static void put_state(struct json_writer *json, const struct file_state *state)
{
	if (!file_state_exists(state))
		return;

	AUTO_FREE char *mode = xformat("%04o", state->mode);
	json_put_string(json, "sha256", state->digest.hex);
	json_put_string(json, "mode", mode);
	json_put_integer(json, "uid", state->owner);
	json_put_integer(json, "gid", state->group);
}

void side_files_format(const struct side_files *files, struct buffer *text)
{
	struct json_writer json = {0};

	json_begin_object(&json, NULL);
	json_put_integer(&json, "version", SIDE_FILES_VERSION);
	json_put_integer(&json, "target", files->target);
	json_begin_array(&json, "files");
	ARRAY_FOREACH (file, *files) {
		json_begin_object(&json, NULL);
		json_put_string(&json, "path", file->path);
		json_put_bool(&json, "holds_keys", file->holds_keys);
		json_put_bool(&json, "unsettled", file->unsettled);
		json_begin_object(&json, "current");
		put_state(&json, &file->current);
		json_end_object(&json);
		json_begin_array(&json, "revisions");
		ARRAY_FOREACH (each, file->revisions) {
			json_begin_object(&json, NULL);
			json_put_integer(&json, "revision", each->revision);
			put_state(&json, &each->state);
			json_end_object(&json);
		}
		json_end_array(&json);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_end_object(&json);
	buffer_clear(text);
	*text = json.out;
}

struct side_file side_file_copy(const struct side_file *file)
{
	struct side_file copy = {.path = xstrdup(file->path),
	                         .holds_keys = file->holds_keys,
	                         .unsettled = file->unsettled,
	                         .current = file->current};

	ARRAY_FOREACH (entry, file->revisions)
		ARRAY_APPEND(copy.revisions, *entry);
	return copy;
}

void side_files_clear(struct side_files *files)
{
	ARRAY_FOREACH (file, *files) {
		free(file->path);
		ARRAY_CLEAR(file->revisions);
	}
	ARRAY_CLEAR(*files);
}

void host_files_clear(struct host_files *files)
{
	ARRAY_FOREACH (file, *files) {
		free(file->path);
		buffer_clear(&file->text);
		free(file->problem);
		ARRAY_FOREACH (holder, file->holders)
			free(holder->pod);
		ARRAY_CLEAR(file->holders);
	}
	ARRAY_CLEAR(*files);
}
