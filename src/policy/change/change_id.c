/* A manifest is taken as a set of lines "path=value", and a change as the lines that come and go. */
#include "guard/policy/change/change_id.h"

#include <arpa/inet.h>
#include <inttypes.h>

#include "guard/model/restart_mark.h"

/* The length of the address of this family at the start of `text`, or 0. */
static size_t address_length(int family, const char *text)
{
	size_t length = strspn(text, family == AF_INET ? "0123456789." : "0123456789abcdefABCDEF:");
	char candidate[INET6_ADDRSTRLEN] = "";
	struct in6_addr unused;

	if (length >= sizeof candidate)
		return 0;
	memcpy(candidate, text, length);
	return inet_pton(family, candidate, &unused) == 1 ? length : 0;
}

static void append_without_addresses(struct buffer *out, const char *text)
{
	while (*text) {
		size_t length = address_length(AF_INET, text);

		if (length == 0)
			length = address_length(AF_INET6, text);
		if (length > 0) {
			buffer_puts(out, "ADDRESS");
		} else {
			/* An address does not begin in the middle of a word. */
			length = strcspn(text, "=/[@, ");
			length += text[length] != '\0';
			buffer_append(out, text, length);
		}
		text += length;
	}
}

/*
 * The items of an array share one path, as a flag may stand in another place on another node. The restart
 * mark differs from node to node, so it is left out, and so is the empty mapping that it may have filled.
 */
static void flatten(const struct value *value, struct buffer *path, struct strings *lines)
{
	size_t parent_size = path->size;

	if (streq(value->key, RESTART_ANNOTATION) || (streq(value->key, "annotations") && !value->first))
		return;
	if (value->key)
		buffer_printf(path, "/%s", value->key);
	VALUE_FOREACH (child, value)
		flatten(child, path, lines);
	if (!value->first) {
		buffer_printf(path, "\n%s", text_or(value->text, ""));
		strings_add(lines, path->data);
	}
	buffer_truncate(path, parent_size);
}

static struct strings sorted_lines(const struct manifest *manifest)
{
	AUTO(buffer_clear) struct buffer path = {0};
	struct strings lines = {0};

	if (manifest->document.root)
		flatten(manifest->document.root, &path, &lines);
	strings_sort(&lines);
	return lines;
}

struct difference {
	const char *node;
	struct strings exact;
	struct strings shape;
};

static void add_line(struct difference *difference, const char *sign, const char *line)
{
	AUTO(buffer_clear) struct buffer neutral = {0};
	const char *value = strchr(line, '\n') + 1;

	append_without_addresses(&neutral, value);
	buffer_replace_all(&neutral, difference->node, "NODE");
	AUTO_FREE char *exact = xformat("%s%.*s%s", sign, (int)(value - line), line, buffer_text(&neutral));
	strings_add(&difference->exact, exact);

	/* A flag's name belongs to the shape, and its value does not. */
	if (*value == '-')
		value += strcspn(value, "=");
	AUTO_FREE char *touched = xformat("%.*s", (int)(value - line), line);
	strings_add(&difference->shape, touched);
}

static void add_side_file(struct difference *difference, const struct bundle_file *file)
{
	AUTO_FREE char *line = xformat("file %s\n=%s", file->name, buffer_text(&file->content));

	add_line(difference, "+", line);
}

static struct digest digest_of_set(struct strings *lines)
{
	AUTO(buffer_clear) struct buffer text = {0};

	strings_sort(lines);
	buffer_puts(&text, "edit");
	for (size_t i = 0; i < lines->count; i++)
		if (i == 0 || !streq(lines->items[i], lines->items[i - 1]))
			buffer_printf(&text, "\n%s", lines->items[i]);
	strings_clear(lines);
	return digest_of(&text);
}

struct change_id change_id_of_edit(const struct manifest *before, const struct manifest *after,
                                   const struct bundle_files *side_files, const char *node)
{
	AUTO(strings_clear) struct strings old = sorted_lines(before);
	AUTO(strings_clear) struct strings new = sorted_lines(after);
	struct difference difference = {.node = node};
	size_t i = 0;
	size_t j = 0;

	while (i < old.count && j < new.count) {
		int order = strcmp(old.items[i], new.items[j]);

		if (order < 0)
			add_line(&difference, "-", old.items[i]);
		if (order > 0)
			add_line(&difference, "+", new.items[j]);
		i += order <= 0;
		j += order >= 0;
	}
	for (; i < old.count; i++)
		add_line(&difference, "-", old.items[i]);
	for (; j < new.count; j++)
		add_line(&difference, "+", new.items[j]);
	if (side_files)
		ARRAY_FOREACH (file, *side_files)
			add_side_file(&difference, file);

	/* A restart that fails on one node is no reason to forbid the next, so each is a change of its own.
	 */
	if (difference.exact.count == 0) {
		AUTO_FREE char *line = xformat("restart\n%s", text_or(restart_mark_of(after), ""));

		add_line(&difference, "+", line);
	}
	return (struct change_id){
	        .exact = digest_of_set(&difference.exact),
	        .shape = digest_of_set(&difference.shape),
	};
}

struct change_id change_id_of_revision(int64_t revision)
{
	AUTO(buffer_clear) struct buffer text = {0};

	buffer_printf(&text, "revision %" PRId64, revision);
	return (struct change_id){.exact = digest_of(&text), .shape = digest_of(&text)};
}
