/* A line-by-line diff in the unified format, by the longest common subsequence. */
#include "guard/base/diff.h"

#include <sys/param.h>

enum {
	CONTEXT_LINES = 3,
	/* Past this many pairs of lines the table is too costly. The diff is then correct, but not minimal.
	 */
	MOST_PAIRS = 4 << 20,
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
	/* For each pair of positions, how many of the lines from there on are common. NULL if too costly. */
	unsigned *common;
};

static void comparison_clear(struct comparison *comparison)
{
	strings_clear(&comparison->old);
	strings_clear(&comparison->new);
	free(comparison->common);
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

static unsigned *common_at(const struct comparison *comparison, size_t old, size_t new)
{
	return &comparison->common[old * (comparison->new.count + 1) + new];
}

static void count_common_lines(struct comparison *comparison)
{
	const struct strings *old = &comparison->old;
	const struct strings *new = &comparison->new;

	if (old->count * new->count > MOST_PAIRS)
		return;
	comparison->common = xcalloc((old->count + 1) * (new->count + 1), sizeof *comparison->common);
	for (size_t i = old->count; i-- > 0;) {
		for (size_t j = new->count; j-- > 0;) {
			unsigned *count = common_at(comparison, i, j);

			if (streq(old->items[i], new->items[j]))
				*count = *common_at(comparison, i + 1, j + 1) + 1;
			else
				*count = MAX(*common_at(comparison, i + 1, j),
				             *common_at(comparison, i, j + 1));
		}
	}
}

static enum edit_kind choose_edit(const struct comparison *comparison, size_t old, size_t new)
{
	if (old == comparison->old.count)
		return EDIT_ADD;
	if (new == comparison->new.count)
		return EDIT_REMOVE;
	if (streq(comparison->old.items[old], comparison->new.items[new]))
		return EDIT_KEEP;
	if (comparison->common && *common_at(comparison, old, new + 1) > *common_at(comparison, old + 1, new))
		return EDIT_ADD;
	return EDIT_REMOVE;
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
		const char *text = edits[i].text;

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
	count_common_lines(&comparison);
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

void diff_files(const char *before_name, const struct buffer *before, const char *after_name,
                const struct buffer *after, struct strings *lines)
{
	if (buffer_equal(before, after))
		return;
	ARRAY_APPEND(*lines, xformat("--- %s", before_name));
	ARRAY_APPEND(*lines, xformat("+++ %s", after_name));
	diff_lines(before, after, lines);
}
