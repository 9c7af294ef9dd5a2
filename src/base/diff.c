#include "guard/base/diff.h"

#include <sys/param.h>

/* Past this many pairs of lines, all that lies between the first and the last change is shown as replaced. */
enum {
	CONTEXT = 3,
	MOST_PAIRS = 4 << 20
};

struct edit {
	char sign;
	const char *text;
	size_t old_line, new_line;
};

struct edits {
	struct edit *items;
	size_t count;
};

static void split_lines(const struct buffer *text, struct strings *lines)
{
	for (const char *at = buffer_text(text), *end = at + text->size; at < end;) {
		const char *stop = memchr(at, '\n', (size_t)(end - at)) ?: end;

		ARRAY_APPEND(*lines, xformat("%.*s", (int)(stop - at), at));
		at = stop + (stop < end);
	}
}

/* For each pair of positions, the length of the longest common subsequence of what follows them. */
static unsigned *common_lengths(char *const *old, size_t rows, char *const *new, size_t columns)
{
	unsigned *lengths = xcalloc((rows + 1) * (columns + 1), sizeof *lengths);

	for (size_t i = rows; i-- > 0;)
		for (size_t j = columns; j-- > 0;) {
			unsigned *cell = &lengths[i * (columns + 1) + j];

			*cell = streq(old[i], new[j]) ? cell[columns + 2] + 1
			                              : MAX(cell[columns + 1], cell[1]);
		}
	return lengths;
}

static void find_edits(const struct strings *old, const struct strings *new, struct edits *edits)
{
	bool affordable = old->count * new->count <= MOST_PAIRS;
	AUTO_FREE unsigned *lengths =
	        affordable ? common_lengths(old->items, old->count, new->items, new->count) : NULL;

	for (size_t i = 0, j = 0, width = new->count + 1; i < old->count || j < new->count;) {
		struct edit edit = {.old_line = i + 1, .new_line = j + 1};

		if (i < old->count && j < new->count &&streq(old->items[i], new->items[j]))
			edit.sign = ' ';
		else if (j == new->count ||
		         (i < old->count &&
		          (!lengths || lengths[(i + 1) * width + j] >= lengths[i * width + j + 1])))
			edit.sign = '-';
		else
			edit.sign = '+';
		edit.text = edit.sign == '+' ? new->items[j] : old->items[i];
		i += edit.sign != '+';
		j += edit.sign != '-';
		ARRAY_APPEND(*edits, edit);
	}
}

static bool is_near_change(const struct edits *edits, size_t at)
{
	for (size_t i = at - MIN(at, CONTEXT); i < edits->count && i <= at + CONTEXT; i++)
		if (edits->items[i].sign != ' ')
			return true;
	return false;
}

void diff_lines(const struct buffer *before, const struct buffer *after, struct strings *lines)
{
	AUTO(strings_clear) struct strings old = {0}, new = {0};
	struct edits edits = {0};

	split_lines(before, &old);
	split_lines(after, &new);
	find_edits(&old, &new, &edits);
	for (size_t start = 0, end; start < edits.count; start = end + 1) {
		size_t removed = 0, added = 0;

		for (end = start; end < edits.count && is_near_change(&edits, end); end++) {
			removed += edits.items[end].sign != '+';
			added += edits.items[end].sign != '-';
		}
		if (end > start)
			ARRAY_APPEND(*lines, xformat("@@ -%zu,%zu +%zu,%zu @@",
			                             edits.items[start].old_line - !removed, removed,
			                             edits.items[start].new_line - !added, added));
		for (size_t i = start; i < end; i++)
			ARRAY_APPEND(*lines, xformat("%c%s", edits.items[i].sign, edits.items[i].text));
	}
	free(edits.items);
}
