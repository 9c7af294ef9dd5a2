/* libyaml says where each node is in the text, and the new value is spliced in there. */
#include "guard/codec/yaml_edit.h"

#include <yaml.h>

#include "guard/base/encoding.h"
#include "guard/base/limits.h"
#include "guard/codec/document.h"
#include "guard/codec/json_write.h"
#include "guard/codec/kubelet_document.h"
#include "yaml_dialect.h"
#include "yaml_scalar.h"

/* An event of libyaml, with its place as offsets into the text. */
struct node {
	yaml_event_type_t type;
	unsigned depth;
	bool is_flow;
	const char *text;   /* of a scalar */
	const char *anchor; /* that a mapping defines, or that an alias refers to */
	/* The event of a mapping ends at its first key or, in flow style, after the brace. */
	size_t start, end;
};

struct editor {
	struct arena arena;
	ARRAY(struct node) nodes;
	struct buffer utf8;
	const char *text, *newline, *value;
	/* The result, which has the text up to the offset `copied`. */
	struct buffer out;
	size_t copied;
};

static void editor_clear(struct editor *editor)
{
	arena_clear(&editor->arena);
	ARRAY_CLEAR(editor->nodes);
	buffer_clear(&editor->utf8);
	buffer_clear(&editor->out);
}

/* The size of the line break at `text`, as YAML 1.1 has them, or 0. */
static size_t break_size(const char *text)
{
	static const char *const breaks[] = {"\r\n", "\n", "\r", "\xc2\x85", "\u2028", "\u2029"};

	for (size_t i = 0; i < LENGTH_OF(breaks); i++)
		if (after_prefix(text, breaks[i]))
			return strlen(breaks[i]);
	return 0;
}

/* libyaml's places are lines and characters. They come in order, so one pass turns them all into offsets. */
struct cursor {
	size_t offset, line, column;
};

static size_t advance(struct cursor *cursor, const char *text, yaml_mark_t to)
{
	while (text[cursor->offset] &&
	       (cursor->line < to.line || (cursor->line == to.line && cursor->column < to.column))) {
		size_t size = break_size(text + cursor->offset);

		if (size > 0) {
			*cursor = (struct cursor){.offset = cursor->offset + size, .line = cursor->line + 1};
			continue;
		}
		cursor->column++;
		do
			cursor->offset++;
		while (is_utf8_continuation(text[cursor->offset]));
	}
	return cursor->offset;
}

/* Lists the nodes of the first document, as far as libyaml can read it. Below `deepest`, only the aliases. */
static void read_nodes(struct editor *editor, unsigned deepest)
{
	AUTO(buffer_clear) struct buffer readable = {0};
	AUTO(quirks_clear) struct quirks ignored = {0};
	AUTO(yaml_parser_delete) yaml_parser_t parser;
	struct cursor cursor = {0};

	if (!yaml_parser_initialize(&parser))
		return;

	/* libyaml refuses JSON's escaped surrogates. Any other escape of their length keeps the places. */
	buffer_puts(&readable, editor->text);
	buffer_replace_all(&readable, "\\ud", "\\u0");
	buffer_replace_all(&readable, "\\uD", "\\u0");
	yaml_dialect_translate(&readable, &ignored);
	yaml_parser_set_input_string(&parser, (const unsigned char *)buffer_text(&readable), readable.size);

	for (unsigned depth = 0; depth <= LIMIT_DEPTH;) {
		AUTO(yaml_event_delete) yaml_event_t event = {0};

		if (!yaml_parser_parse(&parser, &event) || event.type == YAML_DOCUMENT_END_EVENT ||
		    event.type == YAML_STREAM_END_EVENT)
			return;
		if (event.type == YAML_STREAM_START_EVENT || event.type == YAML_DOCUMENT_START_EVENT)
			continue;

		struct node node = {.type = event.type, .depth = depth};
		if (event.type == YAML_MAPPING_START_EVENT || event.type == YAML_SEQUENCE_START_EVENT)
			depth++;
		if (event.type == YAML_MAPPING_END_EVENT || event.type == YAML_SEQUENCE_END_EVENT)
			node.depth = --depth;
		if (node.depth > deepest && event.type != YAML_ALIAS_EVENT)
			continue;

		node.start = advance(&cursor, editor->text, event.start_mark);
		node.end = advance(&cursor, editor->text, event.end_mark);
		if (event.type == YAML_SCALAR_EVENT)
			node.text = arena_strdup(&editor->arena, (char *)event.data.scalar.value);
		if (event.type == YAML_ALIAS_EVENT)
			node.anchor = arena_strdup(&editor->arena, (char *)event.data.alias.anchor);
		if (event.type == YAML_MAPPING_START_EVENT) {
			node.anchor = arena_strdup(&editor->arena, (char *)event.data.mapping_start.anchor);
			node.is_flow = event.data.mapping_start.style == YAML_FLOW_MAPPING_STYLE;
		}
		if (event.type == YAML_SEQUENCE_START_EVENT)
			node.is_flow = event.data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE;
		ARRAY_APPEND(editor->nodes, node);
	}
}

/* Fails unless the first document is a mapping. */
static bool editor_open(struct editor *editor, const struct buffer *text, unsigned deepest)
{
	if (!encoding_convert(text, encoding_of(text), "UTF-8", &editor->utf8))
		return false;

	/* libyaml's places do not count a byte order mark. */
	const char *utf8 = buffer_text(&editor->utf8);
	editor->text = after_prefix(utf8, BYTE_ORDER_MARK) ?: utf8;
	buffer_append(&editor->out, utf8, (size_t)(editor->text - utf8));

	const char *line_end = strpbrk(editor->text, "\r\n") ?: "\n";
	editor->newline = arena_format(&editor->arena, "%.*s", (int)break_size(line_end), line_end);
	read_nodes(editor, deepest);
	return editor->nodes.count > 0 && editor->nodes.items[0].type == YAML_MAPPING_START_EVENT;
}

/* Gives the result, with the rest of the text, in the encoding of `original`. */
static bool editor_finish(struct editor *editor, const struct buffer *original, struct buffer *edited)
{
	/* By its size, as a NUL may follow the first document. */
	const char *rest = editor->text + editor->copied;

	buffer_append(&editor->out, rest, editor->utf8.size - (size_t)(rest - editor->utf8.data));
	return encoding_convert(&editor->out, "UTF-8", encoding_of(original), edited);
}

/* The last event of the value that starts with `node`, or NULL if the text could not be read that far. */
static const struct node *last_of(const struct editor *editor, const struct node *node)
{
	if (node->type == YAML_SCALAR_EVENT || node->type == YAML_ALIAS_EVENT)
		return node;
	for (const struct node *later = node + 1; later < editor->nodes.items + editor->nodes.count; later++)
		if (later->depth == node->depth)
			return later;
	return NULL;
}

/* The value of a key, which directly follows the key's node; or NULL. Of a repeated key, the last counts. */
static const struct node *find_value(const struct editor *editor, const struct node *mapping, const char *key)
{
	const struct node *end = editor->nodes.items + editor->nodes.count, *found = NULL;

	for (const struct node *node = mapping + 1; node + 1 < end && node->depth > mapping->depth; node++) {
		if (streq(node->text, key))
			found = node + 1;
		node = last_of(editor, node + 1);
		if (!node)
			break;
	}
	return found;
}

/* Whether the value is in another place too, which a change to it would also change. */
static bool is_shared(const struct editor *editor, const struct node *value)
{
	ARRAY_FOREACH (node, editor->nodes)
		if (node->type == YAML_ALIAS_EVENT && streq(node->anchor, value->anchor))
			return true;
	return false;
}

/* How many bytes of its line come before the offset. */
static int column_of(const struct editor *editor, size_t offset)
{
	size_t start = offset;

	while (start > 0 && !strchr("\r\n", editor->text[start - 1]))
		start--;
	return (int)(offset - start);
}

static void copy_up_to(struct editor *editor, size_t offset)
{
	if (offset < editor->copied)
		return;
	buffer_append(&editor->out, editor->text + editor->copied, offset - editor->copied);
	editor->copied = offset;
}

static void put_newline(struct editor *editor, int indent)
{
	buffer_printf(&editor->out, "%s%*s", editor->newline, indent, "");
}

/* Writes the rest of the path and the value as a member of a mapping in block style. */
static void put_block_member(struct editor *editor, const char *const *path, int indent)
{
	for (; path[1]; path++) {
		buffer_printf(&editor->out, "%s:", *path);
		indent += 2;
		put_newline(editor, indent);
	}
	buffer_printf(&editor->out, "%s: %s", *path, editor->value);
}

/* The same in flow style. It is JSON too. */
static void put_flow_member(struct editor *editor, const char *const *path)
{
	buffer_printf(&editor->out, "\"%s\": %s", *path, path[1] ? "{" : editor->value);
	if (path[1]) {
		put_flow_member(editor, path + 1);
		buffer_puts(&editor->out, "}");
	}
}

/* The new member goes first, where it takes its indentation from the key that was first. */
static void add_member(struct editor *editor, const struct node *mapping, const char *const *path)
{
	copy_up_to(editor, mapping->end);
	if (!mapping->is_flow) {
		put_block_member(editor, path, column_of(editor, mapping->end));
		put_newline(editor, column_of(editor, mapping->end));
		return;
	}

	const char *inside = editor->text + mapping->end;
	int space = (int)strspn(inside, " \t\r\n");

	buffer_printf(&editor->out, "%.*s", space, inside);
	put_flow_member(editor, path);
	if (last_of(editor, mapping) != mapping + 1)
		buffer_puts(&editor->out, space > 0 ? "," : ", ");
}

/* Leaves a shared value as it is, and merges it into a new mapping that has the new member. */
static void wrap_value(struct editor *editor, const struct node *parent, const struct node *value,
                       const char *const *path)
{
	if (parent->is_flow) {
		copy_up_to(editor, value->start);
		buffer_puts(&editor->out, "{");
		put_flow_member(editor, path);
		buffer_puts(&editor->out, ", <<: ");
		copy_up_to(editor, last_of(editor, value)->end);
		buffer_puts(&editor->out, "}");
		return;
	}

	/* One space of indentation fits between the key and the lines that are already below it. */
	int indent = column_of(editor, parent->end) + (value->type == YAML_ALIAS_EVENT ? 2 : 1);
	const struct node *key = value - 1;

	copy_up_to(editor, key->end + strspn(editor->text + key->end, " \t") + strlen(":"));
	put_newline(editor, indent);
	put_block_member(editor, path, indent);
	put_newline(editor, indent);
	buffer_puts(&editor->out, "<<:");
}

/* Replaces a value by the new one or, if keys of the path remain, by the mappings that lead to it. */
static void replace_value(struct editor *editor, const struct node *parent, const struct node *value,
                          const char *const *path)
{
	size_t start = value->start, end = last_of(editor, value)->end;

	/* A block scalar includes the line breaks after it. */
	while (end > start && strchr(" \r\n", editor->text[end - 1]))
		end--;

	if (*path && !parent->is_flow) {
		int indent = column_of(editor, parent->end) + 2;

		while (start > 0 && editor->text[start - 1] == ' ')
			start--;
		copy_up_to(editor, start);
		editor->copied = end;
		/* A comment stays on the key's line. */
		copy_up_to(editor, end + strcspn(editor->text + end, "\r\n"));
		put_newline(editor, indent);
		put_block_member(editor, path, indent);
		return;
	}

	copy_up_to(editor, start);
	editor->copied = end;
	if (start == end)
		buffer_puts(&editor->out, " ");
	buffer_puts(&editor->out, *path ? "{" : editor->value);
	if (*path) {
		put_flow_member(editor, path);
		buffer_puts(&editor->out, "}");
	}
}

static bool edit_mapping(struct editor *editor, const struct node *mapping, const char *const *path)
{
	const struct node *value = find_value(editor, mapping, *path);

	if (!value) {
		add_member(editor, mapping, path);
		return true;
	}
	if (!last_of(editor, value))
		return false;

	bool is_mapping = value->type == YAML_MAPPING_START_EVENT;
	/* Programs that write block style give an empty mapping as "{}". */
	bool is_placeholder = !mapping->is_flow && last_of(editor, value) == value + 1;

	if (path[1] && is_shared(editor, value))
		wrap_value(editor, mapping, value, path + 1);
	else if (path[1] && is_mapping && !is_placeholder)
		return edit_mapping(editor, value, path + 1);
	else
		replace_value(editor, mapping, value, path + 1);
	return true;
}

bool yaml_edit_set(const struct buffer *text, const char *const *path, const char *value,
                   struct buffer *edited)
{
	AUTO(editor_clear) struct editor editor = {0};
	AUTO(buffer_clear) struct buffer quoted = {0};
	unsigned keys = 0;

	while (path[keys])
		keys++;
	json_quote(&quoted, value, strlen(value));
	editor.value = quoted.data;
	return editor_open(&editor, text, keys) && edit_mapping(&editor, editor.nodes.items, path) &&
	       editor_finish(&editor, text, edited);
}

/* The rest of this file serves yaml_edit_apply(), which finds its place by a value of the parsed document. */

/* A node, and the collection that holds it. */
struct location {
	const struct node *parent, *node;
};

static bool holds(const struct value *value, const struct value *target)
{
	VALUE_FOREACH (child, value)
		if (holds(child, target))
			return true;
	return value == target;
}

/* Follows the document and the text side by side. The node is NULL behind an alias or a merge. */
static struct location locate(const struct editor *editor, const struct value *root,
                              const struct value *target)
{
	struct location at = {.node = editor->nodes.items};

	if (!last_of(editor, at.node) || !holds(root, target))
		return (struct location){0};
	for (const struct value *value = root; at.node && value != target;) {
		size_t index = 0;

		for (value = value->first; !holds(value, target); value = value->next)
			index++;
		at.parent = at.node;
		at.node = NULL;
		if (at.parent->type == YAML_MAPPING_START_EVENT)
			at.node = find_value(editor, at.parent, value->key);
		if (at.parent->type == YAML_SEQUENCE_START_EVENT)
			for (at.node = at.parent + 1; index > 0; index--)
				at.node = last_of(editor, at.node) + 1;
	}
	return at;
}

/* Where the last character of a value is over. The events of block style reach on to whatever comes next. */
static size_t end_of(const struct editor *editor, const struct node *node)
{
	const struct node *last = last_of(editor, node);

	while (last->start == last->end && last->type != YAML_SCALAR_EVENT)
		last--;

	size_t end = last->end;
	while (end > last->start && strchr(" \r\n", editor->text[end - 1]))
		end--;
	return end;
}

static size_t end_of_line(const struct editor *editor, size_t offset)
{
	return offset + strcspn(editor->text + offset, "\r\n");
}

/* Where the white space before an offset starts. */
static size_t before_space(const struct editor *editor, size_t offset)
{
	while (offset > 0 && strchr(" \t\r\n", editor->text[offset - 1]))
		offset--;
	return offset;
}

static size_t dash_of(const struct editor *editor, const struct node *item)
{
	return before_space(editor, item->start) - 1;
}

/* The last item of a list or the last key of a mapping, or NULL. */
static const struct node *last_entry(const struct editor *editor, const struct node *collection)
{
	const struct node *entry = NULL;

	for (const struct node *node = collection + 1; node->depth > collection->depth;) {
		entry = node;
		node = last_of(editor, node) + 1;
		if (collection->type == YAML_MAPPING_START_EVENT)
			node = last_of(editor, node) + 1;
	}
	return entry;
}

/* Whether every YAML reader takes the text for this very string when it has no quotes. */
static bool can_be_plain(const char *text, bool in_flow)
{
	static const char harmless[] =
	        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./=+,:@*$()";
	AUTO(buffer_clear) struct buffer json = {0};

	yaml_resolve_plain(text, &json);
	if (json.data[0] != '"' || text[strspn(text, harmless)] || strchr("0123456789=,:@*", text[0]))
		return false;
	return !streq(text, "-") && !has_suffix(text, ":") && !(in_flow && strpbrk(text, ",:"));
}

/* `quote` is the first character of the scalar whose style the new one takes, where it can. */
static void put_scalar(struct editor *editor, const struct value *value, char quote, bool in_flow)
{
	AUTO(buffer_clear) struct buffer json = {0};

	json_quote(&json, value->text, value->size);
	if (value->type != VALUE_STRING || (!strchr("\"'", quote) && can_be_plain(value->text, in_flow)))
		buffer_puts(&editor->out, value->text);
	else if (quote == '\'' && !strpbrk(json.data, "'\\"))
		buffer_printf(&editor->out, "'%s'", value->text);
	else
		buffer_puts(&editor->out, json.data);
}

/* A collection is written as JSON, on one line. */
static void put_flow(struct editor *editor, const struct value *value, char quote, bool in_flow)
{
	if (value->type != VALUE_ARRAY && value->type != VALUE_OBJECT) {
		put_scalar(editor, value, quote, in_flow);
		return;
	}
	buffer_puts(&editor->out, value->type == VALUE_ARRAY ? "[" : "{");
	VALUE_FOREACH (child, value) {
		if (child->key)
			buffer_printf(&editor->out, "\"%s\": ", child->key);
		put_flow(editor, child, '"', true);
		buffer_puts(&editor->out, child->next ? ", " : "");
	}
	buffer_puts(&editor->out, value->type == VALUE_ARRAY ? "]" : "}");
}

/* Writes a member or, with no key, an item, laid out as kubeadm does. The cursor is at the column `indent`.
 */
static void put_block(struct editor *editor, const char *key, const struct value *value, char quote,
                      int indent)
{
	buffer_printf(&editor->out, "%s%s", text_or(key, "-"), key ? ":" : "");
	if (!value->first) {
		buffer_puts(&editor->out, " ");
		put_flow(editor, value, quote, false);
	}
	if (!key || value->type == VALUE_OBJECT)
		indent += 2;
	VALUE_FOREACH (child, value) {
		if (child == value->first && !key)
			buffer_puts(&editor->out, " ");
		else
			put_newline(editor, indent);
		put_block(editor, child->key, child, ' ', indent);
	}
}

static void append_in_block(struct editor *editor, const struct node *collection, const char *key,
                            const struct value *value)
{
	const struct node *last = last_entry(editor, collection);
	int indent = column_of(editor, key ? last->start : dash_of(editor, last));

	/* A comment stays on the line of the entry that it is about. */
	copy_up_to(editor, end_of_line(editor, end_of(editor, collection)));
	put_newline(editor, indent);
	put_block(editor, key, value, editor->text[last->start], indent);
}

static void append_in_flow(struct editor *editor, const struct node *collection, const char *key,
                           const struct value *value)
{
	const struct node *last = last_entry(editor, collection);

	if (!last) {
		copy_up_to(editor, collection->end);
	} else {
		size_t space = before_space(editor, last->start);

		copy_up_to(editor, end_of(editor, key ? last + 1 : last));
		buffer_puts(&editor->out, ",");
		if (end_of_line(editor, space) < last->start)
			put_newline(editor, column_of(editor, last->start));
		else
			buffer_puts(&editor->out, " ");
	}
	if (key)
		buffer_printf(&editor->out, "\"%s\": ", key);
	put_flow(editor, value, (char)(last ? editor->text[last->start] : '"'), true);
}

static void replace_node(struct editor *editor, struct location at, const struct value *value)
{
	copy_up_to(editor, at.node->start);
	editor->copied = end_of(editor, at.node);
	if (editor->copied == at.node->start)
		buffer_puts(&editor->out, " ");
	put_flow(editor, value, editor->text[at.node->start], at.parent->is_flow);
}

/* An item of block style goes with its lines. */
static void remove_in_block(struct editor *editor, struct location at)
{
	size_t dash = dash_of(editor, at.node);
	size_t line = dash - (size_t)column_of(editor, dash), newline = strlen(editor->newline);

	/* With no item left, the key alone would stand for null. */
	if (at.node == at.parent + 1 && at.node == last_entry(editor, at.parent)) {
		const struct node *key = at.parent - 1;

		copy_up_to(editor, key->end + strspn(editor->text + key->end, " \t") + strlen(":"));
		buffer_puts(&editor->out, " []");
	}
	/* The line break before it goes too. In a file with mixed line ends, that may be of either kind. */
	if (line >= 2 && editor->text[line - 1] == '\n')
		newline = editor->text[line - 2] == '\r' ? 2 : 1;
	copy_up_to(editor, line - newline);
	editor->copied = end_of_line(editor, end_of(editor, at.node));
}

/* An item of flow style goes with one comma. A comment beside it stays. */
static void remove_in_flow(struct editor *editor, struct location at)
{
	size_t end = end_of(editor, at.node), space = before_space(editor, at.node->start);
	size_t next = end + strspn(editor->text + end, " \t\r\n");

	if (editor->text[next] == ',') {
		copy_up_to(editor, at.node->start);
		editor->copied = next + 1 + strspn(editor->text + next + 1, " \t\r\n");
	} else {
		copy_up_to(editor, editor->text[space - 1] == ',' ? space - 1 : at.node->start);
		editor->copied = end;
	}
}

/* Whether `after` is `before` with the edit made, and nothing else. `value` is the edit's new value. */
static bool is_edited(const struct value *before, const struct value *after, const struct yaml_edit *edit,
                      const struct value *value)
{
	if (before == edit->target && edit->kind == YAML_EDIT_REPLACE)
		return is_edited(value, after, edit, value);
	if (!after || before->type != after->type)
		return false;
	if (before->type != VALUE_ARRAY && before->type != VALUE_OBJECT)
		return before->type == VALUE_NULL || streq(before->text, after->text);

	const struct value *theirs = after->first;
	VALUE_FOREACH (ours, before) {
		if (ours == edit->target && edit->kind == YAML_EDIT_REMOVE)
			continue;
		if (!is_edited(ours, theirs, edit, value) || !streq(ours->key, theirs->key))
			return false;
		theirs = theirs->next;
	}
	if (before != edit->target)
		return theirs == NULL;
	return is_edited(value, theirs, edit, value) && streq(theirs->key, edit->key) && !theirs->next;
}

bool yaml_edit_apply(const struct buffer *text, const struct value *root, const struct yaml_edit *edit,
                     struct buffer *edited)
{
	AUTO(editor_clear) struct editor editor = {0};
	AUTO(buffer_clear) struct buffer json = {0};
	AUTO(document_clear) struct document new_value = {0}, result = {0};
	AUTO(quirks_clear) struct quirks quirks = {0};
	struct error ignored;

	buffer_printf(&json, "{\"value\": %s}", text_or(edit->json, "false"));
	if (document_parse_json(&json, &new_value, &ignored) < 0 || !editor_open(&editor, text, LIMIT_DEPTH))
		return false;

	const struct value *value = new_value.root->first;
	const struct location at = locate(&editor, root, edit->target);
	if (!at.node || !at.parent)
		return false;

	if (edit->kind == YAML_EDIT_REPLACE)
		replace_node(&editor, at, value);
	else if (edit->kind == YAML_EDIT_REMOVE && at.parent->is_flow)
		remove_in_flow(&editor, at);
	else if (edit->kind == YAML_EDIT_REMOVE)
		remove_in_block(&editor, at);
	else if (at.node->type != (edit->key ? YAML_MAPPING_START_EVENT : YAML_SEQUENCE_START_EVENT))
		return false;
	else if (at.node->is_flow)
		append_in_flow(&editor, at.node, edit->key, value);
	else
		append_in_block(&editor, at.node, edit->key, value);

	/* An anchor may carry the edit to a second place, and YAML has more layouts than those above. */
	return editor_finish(&editor, text, edited) &&
	       kubelet_document_parse(edited, &result, &quirks, &ignored) == 0 &&
	       is_edited(root, result.root, edit, value);
}
