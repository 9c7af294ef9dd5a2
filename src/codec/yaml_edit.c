/* libyaml says where each node is in the text, and the new value is spliced in there. */
#include "guard/codec/yaml_edit.h"

#include <yaml.h>

#include "guard/base/encoding.h"
#include "guard/base/limits.h"
#include "guard/codec/json_write.h"
#include "guard/codec/yaml_dialect.h"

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
	const char *text, *newline, *value;
	/* The result, which has the text up to the offset `copied`. */
	struct buffer out;
	size_t copied;
};

static void editor_clear(struct editor *editor)
{
	arena_clear(&editor->arena);
	ARRAY_CLEAR(editor->nodes);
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
		ARRAY_APPEND(editor->nodes, node);
	}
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
	AUTO(buffer_clear) struct buffer utf8 = {0}, quoted = {0};
	unsigned keys = 0;

	if (!encoding_convert(text, encoding_of(text), "UTF-8", &utf8))
		return false;

	/* libyaml's places do not count a byte order mark. */
	editor.text = after_prefix(buffer_text(&utf8), BYTE_ORDER_MARK) ?: buffer_text(&utf8);
	buffer_append(&editor.out, buffer_text(&utf8), (size_t)(editor.text - buffer_text(&utf8)));

	const char *line_end = strpbrk(editor.text, "\r\n") ?: "\n";
	editor.newline = arena_format(&editor.arena, "%.*s", (int)break_size(line_end), line_end);
	json_quote(&quoted, value, strlen(value));
	editor.value = quoted.data;

	while (path[keys])
		keys++;
	read_nodes(&editor, keys);
	if (editor.nodes.count == 0 || editor.nodes.items[0].type != YAML_MAPPING_START_EVENT)
		return false;
	if (!edit_mapping(&editor, editor.nodes.items, path))
		return false;

	/* By its size, as a NUL may follow the first document. */
	const char *rest = editor.text + editor.copied;
	buffer_append(&editor.out, rest, utf8.size - (size_t)(rest - utf8.data));
	return encoding_convert(&editor.out, "UTF-8", encoding_of(text), edited);
}
