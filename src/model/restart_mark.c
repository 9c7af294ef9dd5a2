/*
 * An admin's comments and layout should survive a restart, so the annotation is put in as a line of text.
 * That is a guess at the YAML's shape, which is then checked against a rewrite that is right by construction.
 */
#include "guard/model/restart_mark.h"

#include "guard/codec/json_write.h"
#include "guard/model/manifest_compare.h"

const char *restart_mark_of(const struct manifest *manifest)
{
	const struct value *metadata = value_get(manifest->document.root, "metadata");

	return value_text(value_get(metadata, "annotations"), RESTART_ANNOTATION);
}

static void put_members_except(struct json_writer *json, const struct value *object, const char *key)
{
	if (!object || object->type != VALUE_OBJECT)
		return;
	VALUE_FOREACH (member, object)
		if (!streq(member->key, key))
			json_put_value(json, member->key, member);
}

static struct buffer rewrite_as_json(const struct manifest *manifest, const char *mark)
{
	const struct value *metadata = value_get(manifest->document.root, "metadata");
	struct json_writer json = {0};

	json_begin_object(&json, NULL);
	VALUE_FOREACH (member, manifest->document.root) {
		if (member != metadata) {
			json_put_value(&json, member->key, member);
			continue;
		}
		json_begin_object(&json, "metadata");
		put_members_except(&json, metadata, "annotations");
		json_begin_object(&json, "annotations");
		put_members_except(&json, value_get(metadata, "annotations"), RESTART_ANNOTATION);
		json_put_string(&json, RESTART_ANNOTATION, mark);
		json_end_object(&json);
		json_end_object(&json);
	}
	json_end_object(&json);
	return json.out;
}

static const char *next_line(const char *line)
{
	line += strcspn(line, "\n");
	return *line ? line + 1 : line;
}

static size_t indent_of(const char *line)
{
	return strspn(line, " ");
}

/* The first line from here on that is neither blank nor a comment, or the end of the text. */
static const char *skip_blank_lines(const char *line)
{
	while (*line && strchr("#\r\n", line[indent_of(line)]))
		line = next_line(line);
	return line;
}

/* Looks through the mapping whose first key is on `line`. `key` ends with its colon. */
static const char *find_key(const char *line, const char *key)
{
	size_t indent = indent_of(line);

	for (; *line && indent_of(line) >= indent; line = skip_blank_lines(next_line(line)))
		if (after_prefix(line + indent, key))
			return line;
	return NULL;
}

/* Programs that write YAML give an empty mapping as "{}" or "null", under which no line can follow. */
static bool has_empty_value(const char *line)
{
	const char *value = strchr(line, ':') + 1;

	value += strspn(value, " ");
	AUTO_FREE char *word = xformat("%.*s", (int)strcspn(value, "\r\n"), value);
	return IS_ONE_OF(word, "", "{}", "null") &&
	       indent_of(skip_blank_lines(next_line(line))) <= indent_of(line);
}

/* Leaves `marked` empty if the text has no metadata in block style. */
static void insert_line(const struct buffer *text, const char *mark, struct buffer *marked)
{
	const char *start = buffer_text(text);
	const char *newline = strstr(start, "\r\n") ? "\r\n" : "\n";
	const char *metadata = find_key(skip_blank_lines(start), "metadata:");

	if (!metadata)
		return;

	const char *place = skip_blank_lines(next_line(metadata));
	const char *annotations = find_key(place, "annotations:");
	bool has_annotations = annotations && !has_empty_value(annotations);
	const char *replaced = annotations;
	int indent = (int)indent_of(place);

	if (has_annotations) {
		place = skip_blank_lines(next_line(annotations));
		indent = (int)indent_of(place);
		replaced = find_key(place, RESTART_ANNOTATION ":");
	}
	if (replaced)
		place = replaced;

	buffer_append(marked, start, (size_t)(place - start));
	if (!has_annotations) {
		buffer_printf(marked, "%*sannotations:%s", indent, "", newline);
		indent += 2;
	}
	buffer_printf(marked, "%*s" RESTART_ANNOTATION ": ", indent, "");
	json_quote(marked, mark, strlen(mark));
	buffer_puts(marked, newline);
	buffer_puts(marked, replaced ? next_line(replaced) : place);
}

static bool define_same_pod(const struct buffer *a, const struct buffer *b)
{
	AUTO(manifest_clear) struct manifest first = {0}, second = {0};
	struct error ignored;

	if (manifest_parse(a, &first, &ignored) < 0 || manifest_parse(b, &second, &ignored) < 0)
		return false;
	return manifest_same_pod(&first, &second);
}

void restart_mark_set(const struct buffer *text, const struct manifest *manifest, const char *mark,
                      struct buffer *marked)
{
	AUTO(buffer_clear) struct buffer rewritten = rewrite_as_json(manifest, mark);
	AUTO(buffer_clear) struct buffer guess = {0};

	insert_line(text, mark, &guess);
	if (guess.size > 0 && define_same_pod(&guess, &rewritten))
		*marked = TAKE(guess);
	else
		*marked = TAKE(rewritten);
}

void restart_mark_renew(const struct buffer *text, const struct manifest *manifest, const char *live_mark,
                        msec_t now, struct buffer *marked)
{
	if (streq(timestamp_text(now).text, live_mark))
		now += SECONDS(1);
	restart_mark_set(text, manifest, timestamp_text(now).text, marked);
}
