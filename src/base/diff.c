/* A line-by-line diff in the unified format, by Myers' search for the fewest edits. */
#include "guard/base/diff.h"

#include <stdio.h>
#include <sys/param.h>

#include "guard/base/encoding.h"

enum {
	CONTEXT_LINES = 3,
	/* Past either of these the search is too costly. The diff is then correct, but not minimal. */
	MOST_EDITS = 2000,
	MOST_COMPARISONS = 50 << 20,
};

/* The values are the signs that start a line of the diff. */
enum edit_kind {
	EDIT_KEEP = ' ',
	EDIT_REMOVE = '-',
	EDIT_ADD = '+',
};

struct edit {
	enum edit_kind kind;
	const char *text;
	/* How many lines of each text come before this one. */
	size_t old_before, new_before;
};

struct edits {
	struct edit *items;
	size_t count;
};

struct comparison {
	/* Each line keeps its newline, so that a last line without one differs. */
	struct strings old, new;
	/* For each line of `old` and of `new`. */
	bool *is_removed, *is_added;
};

static void comparison_clear(struct comparison *comparison)
{
	strings_clear(&comparison->old);
	strings_clear(&comparison->new);
	free(comparison->is_removed);
	free(comparison->is_added);
}

static void split_lines(const struct buffer *text, struct strings *lines)
{
	const char *start = buffer_text(text);
	const char *end = start + text->size;

	while (start < end) {
		const char *newline = memchr(start, '\n', (size_t)(end - start));
		const char *next = newline ? newline + 1 : end;

		ARRAY_APPEND(*lines, xformat("%.*s", (int)(next - start), start));
		start = next;
	}
}

/*
 * The search has a path for each number of edits, and each number of removals among those. `reach` holds how
 * many old lines each path gets through, by this index.
 */
static size_t path_index(size_t edits, size_t removals)
{
	return edits * (edits + 1) / 2 + removals;
}

/* A path extends the better of two that are one edit shorter. */
static bool ends_with_removal(const unsigned *reach, size_t edits, size_t removals)
{
	if (removals == 0 || removals == edits)
		return removals > 0;
	return reach[path_index(edits - 1, removals - 1)] >= reach[path_index(edits - 1, removals)];
}

static void mark_path(struct comparison *comparison, const unsigned *reach, size_t edits, size_t removals)
{
	while (edits > 0) {
		bool is_removal = ends_with_removal(reach, edits, removals);

		edits--;
		removals -= is_removal;

		size_t old = reach[path_index(edits, removals)];
		if (is_removal)
			comparison->is_removed[old] = true;
		else
			comparison->is_added[old + edits - 2 * removals] = true;
	}
}

static bool mark_fewest_changes(struct comparison *comparison)
{
	const struct strings *old = &comparison->old, *new = &comparison->new;
	size_t most_edits = MIN(old->count + new->count, MOST_EDITS), comparisons = 0;
	AUTO_FREE unsigned *reach = xcalloc(path_index(most_edits + 1, 0), sizeof *reach);

	for (size_t edits = 0; edits <= most_edits; edits++) {
		for (size_t removals = 0; removals <= edits && comparisons < MOST_COMPARISONS; removals++) {
			size_t i = 0;

			if (ends_with_removal(reach, edits, removals))
				i = reach[path_index(edits - 1, removals - 1)] + 1;
			else if (edits > 0)
				i = reach[path_index(edits - 1, removals)];

			size_t j = i + edits - 2 * removals;
			for (; i < old->count && j < new->count &&streq(old->items[i], new->items[j]);
			     i++, j++)
				comparisons++;
			reach[path_index(edits, removals)] = (unsigned)i;
			if (i == old->count && j == new->count) {
				mark_path(comparison, reach, edits, removals);
				return true;
			}
		}
	}
	return false;
}

static void mark_changes(struct comparison *comparison)
{
	const struct strings *old = &comparison->old, *new = &comparison->new;

	comparison->is_removed = xcalloc(old->count + 1, sizeof *comparison->is_removed);
	comparison->is_added = xcalloc(new->count + 1, sizeof *comparison->is_added);
	if (mark_fewest_changes(comparison))
		return;

	/* Replace all that lies between the common start and the common end. */
	size_t start = 0, old_end = old->count, new_end = new->count;
	while (start < MIN(old_end, new_end) && streq(old->items[start], new->items[start]))
		start++;
	while (start < MIN(old_end, new_end) && streq(old->items[old_end - 1], new->items[new_end - 1])) {
		old_end--;
		new_end--;
	}
	for (size_t i = start; i < old_end; i++)
		comparison->is_removed[i] = true;
	for (size_t j = start; j < new_end; j++)
		comparison->is_added[j] = true;
}

static enum edit_kind choose_edit(const struct comparison *comparison, size_t old, size_t new)
{
	if (old == comparison->old.count)
		return EDIT_ADD;
	if (new == comparison->new.count || comparison->is_removed[old])
		return EDIT_REMOVE;
	return comparison->is_added[new] ? EDIT_ADD : EDIT_KEEP;
}

static void find_edits(const struct comparison *comparison, struct edits *edits)
{
	size_t old = 0, new = 0;

	while (old < comparison->old.count || new < comparison->new.count) {
		struct edit edit = {
		        .kind = choose_edit(comparison, old, new), .old_before = old, .new_before = new};

		edit.text = edit.kind == EDIT_ADD ? comparison->new.items[new] : comparison->old.items[old];
		ARRAY_APPEND(*edits, edit);
		if (edit.kind != EDIT_ADD)
			old += 1;
		if (edit.kind != EDIT_REMOVE)
			new += 1;
	}
}

static bool is_near_change(const struct edits *edits, size_t at)
{
	size_t first = at - MIN(at, CONTEXT_LINES);
	size_t end = MIN(at + CONTEXT_LINES + 1, edits->count);

	for (size_t i = first; i < end; i++)
		if (edits->items[i].kind != EDIT_KEEP)
			return true;
	return false;
}

/* A range is named by its first line, and an empty one by the line before it. */
static size_t range_start(size_t lines_before, size_t length)
{
	return length == 0 ? lines_before : lines_before + 1;
}

static void append_hunk(const struct edit *edits, size_t count, struct strings *lines)
{
	size_t old_length = 0, new_length = 0;

	for (size_t i = 0; i < count; i++) {
		if (edits[i].kind != EDIT_ADD)
			old_length++;
		if (edits[i].kind != EDIT_REMOVE)
			new_length++;
	}
	ARRAY_APPEND(*lines, xformat("@@ -%zu,%zu +%zu,%zu @@", range_start(edits->old_before, old_length),
	                             old_length, range_start(edits->new_before, new_length), new_length));

	for (size_t i = 0; i < count; i++) {
		const char *text = edits[i].text ?: "";

		ARRAY_APPEND(*lines, xformat("%c%.*s", edits[i].kind, (int)strcspn(text, "\n"), text));
		if (!has_suffix(text, "\n"))
			strings_add(lines, "\\ No newline at end of file");
	}
}

void diff_lines(const struct buffer *before, const struct buffer *after, struct strings *lines)
{
	AUTO(comparison_clear) struct comparison comparison = {0};
	struct edits edits = {0};

	split_lines(before, &comparison.old);
	split_lines(after, &comparison.new);
	mark_changes(&comparison);
	find_edits(&comparison, &edits);

	for (size_t start = 0; start < edits.count;) {
		size_t end = start;

		while (end < edits.count && is_near_change(&edits, end))
			end++;
		if (end > start)
			append_hunk(&edits.items[start], end - start, lines);
		start = end + 1;
	}
	free(edits.items);
}

/* A file's text in UTF-8 with LF, and how the file was saved. */
struct plain_text {
	struct buffer text;
	char form[64];
};

static void plain_text_clear(struct plain_text *plain)
{
	buffer_clear(&plain->text);
}

/* Returns false if the file is not text. */
static bool read_plain_text(const struct buffer *file, struct plain_text *plain)
{
	AUTO(buffer_clear) struct buffer utf8 = {0};
	const char *encoding = encoding_of(file), *line_ends = "LF";

	if (!encoding_convert(file, encoding, "UTF-8", &utf8) || strlen(buffer_text(&utf8)) != utf8.size)
		return false;
	if (after_prefix(file->data, BYTE_ORDER_MARK))
		encoding = "UTF-8 with a BOM";

	buffer_puts(&plain->text, after_prefix(utf8.data, BYTE_ORDER_MARK) ?: buffer_text(&utf8));
	if (strstr(plain->text.data, "\r\n")) {
		line_ends = "CRLF";
		buffer_replace_all(&plain->text, "\r\n", "\n");
	} else if (strchr(plain->text.data, '\r') && !strchr(plain->text.data, '\n')) {
		line_ends = "CR";
		buffer_replace_all(&plain->text, "\r", "\n");
	}
	snprintf(plain->form, sizeof plain->form, "%s, %s", encoding, line_ends);
	return true;
}

void diff_files(const char *before_name, const struct buffer *before, const char *after_name,
                const struct buffer *after, struct strings *lines)
{
	AUTO(plain_text_clear) struct plain_text old = {0}, new = {0};

	if (buffer_equal(before, after))
		return;
	if (!read_plain_text(before, &old) || !read_plain_text(after, &new)) {
		ARRAY_APPEND(*lines,
		             xformat("Files %s and %s differ, and one is not text", before_name, after_name));
		return;
	}

	bool has_same_text = buffer_equal(&old.text, &new.text);
	if (has_same_text || (!streq(old.form, new.form) && before->size > 0 && after->size > 0))
		ARRAY_APPEND(*lines,
		             xformat("Files %s (%s) and %s (%s) differ %s in their encoding or line ends",
		                     before_name, old.form, after_name, new.form,
		                     has_same_text ? "only" : "also"));
	if (has_same_text)
		return;

	ARRAY_APPEND(*lines, xformat("--- %s", before_name));
	ARRAY_APPEND(*lines, xformat("+++ %s", after_name));
	diff_lines(&old.text, &new.text, lines);
}
