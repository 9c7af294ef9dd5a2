/* Small questions about strings, text that is safe to show, and lists of strings. */
#include "guard/base/text.h"

#include <ctype.h>
#include <sys/param.h>

enum {
	MOST_DIGITS = 18, /* so that any number fits an int64_t */
	LONGEST_WORD = 63,
	SHORTEST_ABBREVIATION = 4,
};

const char *after_prefix(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);

	if (!text || strncmp(text, prefix, length) != 0)
		return NULL;
	return text + length;
}

bool has_suffix(const char *text, const char *suffix)
{
	size_t length = strlen(suffix);

	if (!text || strlen(text) < length)
		return false;
	return streq(text + strlen(text) - length, suffix);
}

bool is_one_of(const char *text, const char *const *candidates)
{
	for (; *candidates; candidates++)
		if (streq(text, *candidates))
			return true;
	return false;
}

const char *scan_number(const char *text, int64_t *number)
{
	if (!text)
		return NULL;

	size_t digits = strspn(text, "0123456789");
	if (digits == 0 || digits > MOST_DIGITS)
		return NULL;
	*number = strtoll(text, NULL, 10);
	return text + digits;
}

int64_t parse_number(const char *text)
{
	int64_t number = -1;
	const char *rest = scan_number(text, &number);

	if (!rest || *rest != '\0')
		return -1;
	if (text[0] == '0' && text[1] != '\0')
		return -1;
	return number;
}

/* How many bytes a character has that starts with this one, or 0 if none can. */
static size_t utf8_size(unsigned char first)
{
	if (first < 0x80)
		return 1;
	if (first < 0xc0)
		return 0;
	if (first < 0xe0)
		return 2;
	if (first < 0xf0)
		return 3;
	if (first <= 0xf4)
		return 4;
	return 0;
}

size_t utf8_decode(const char *text, size_t available, uint32_t *character)
{
	static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
	const unsigned char *bytes = (const unsigned char *)text;
	size_t size = utf8_size(bytes[0]);

	*character = bytes[0];
	if (size <= 1)
		return size;
	if (size > available)
		return 0;

	*character &= 0x7fU >> size;
	for (size_t i = 1; i < size; i++) {
		if (!is_utf8_continuation(text[i]))
			return 0;
		*character = *character << 6 | (bytes[i] & 0x3fU);
	}

	bool is_overlong = *character < smallest[size];
	bool is_surrogate = *character >= 0xd800 && *character <= 0xdfff;
	if (is_overlong || is_surrogate || *character > 0x10ffff)
		return 0;
	return size;
}

bool is_control(uint32_t character)
{
	switch (character) {
	case 0x00 ... 0x1f:
	case 0x7f ... 0x9f:
	case 0x2028 ... 0x202e: /* separators of lines and paragraphs, and overrides of direction */
	case 0x2066 ... 0x2069: /* isolates of direction */
		return true;
	default:
		return false;
	}
}

void append_printable(struct buffer *out, const char *text)
{
	for (const char *end = text + strlen(text); text < end;) {
		uint32_t character;
		size_t size = utf8_decode(text, (size_t)(end - text), &character);

		if (size > 0 && !is_control(character))
			buffer_append(out, text, size);
		else if (*text == '\n')
			buffer_puts(out, "\\n");
		else if (size > 1)
			buffer_printf(out, "\\u%04x", character);
		else
			buffer_printf(out, "\\x%02x", (unsigned char)*text);
		text += MAX(size, 1);
	}
}

void append_shell_word(struct buffer *out, const char *word)
{
	static const char harmless[] =
	        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:=,+@%";

	if (word[0] != '\0' && word[strspn(word, harmless)] == '\0') {
		buffer_puts(out, word);
		return;
	}

	/* Messages put single quotes around a whole command, so double quotes read better where they are
	 * safe. */
	if (!strpbrk(word, "\"$`\\!")) {
		buffer_printf(out, "\"%s\"", word);
		return;
	}

	AUTO(buffer_clear) struct buffer escaped = {0};
	buffer_puts(&escaped, word);
	buffer_replace_all(&escaped, "'", "'\\''");
	buffer_printf(out, "'%s'", escaped.data);
}

static bool same_letter(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* The number of typos between two words. Two neighbours that have changed places are one. */
static size_t edit_distance(const char *a, const char *b)
{
	size_t table[LONGEST_WORD + 1][LONGEST_WORD + 1];
	size_t height = strlen(a), width = strlen(b);

	if (height > LONGEST_WORD || width > LONGEST_WORD)
		return SIZE_MAX;
	for (size_t j = 0; j <= width; j++)
		table[0][j] = j;
	for (size_t i = 1; i <= height; i++) {
		table[i][0] = i;
		for (size_t j = 1; j <= width; j++) {
			size_t replaced = table[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]);

			table[i][j] = MIN(replaced, MIN(table[i - 1][j], table[i][j - 1]) + 1);
			if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
			    same_letter(a[i - 2], b[j - 1]))
				table[i][j] = MIN(table[i][j], table[i - 2][j - 2] + 1);
		}
	}
	return table[height][width];
}

static size_t tolerated_typos(size_t length)
{
	/* Any letter is one typo away from any other. */
	if (length < 2)
		return 0;
	if (length < 4)
		return 1;
	if (length < 12)
		return 2;
	return 3;
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
	size_t length = strlen(suggestion->word);
	size_t tolerated = tolerated_typos(length);
	size_t distance = edit_distance(suggestion->word, candidate);

	/* The start of a candidate counts as a match, but as the worst one. */
	if (length >= SHORTEST_ABBREVIATION && strncasecmp(candidate, suggestion->word, length) == 0)
		distance = MIN(distance, tolerated);
	if (distance <= tolerated && (!suggestion->best || distance < suggestion->distance)) {
		suggestion->best = candidate;
		suggestion->distance = distance;
	}
}

void strings_add(struct strings *list, const char *text)
{
	ARRAY_APPEND(*list, xstrdup(text));
}

void strings_add_once(struct strings *list, const char *text)
{
	if (!strings_contain(list, text))
		strings_add(list, text);
}

bool strings_contain(const struct strings *list, const char *text)
{
	ARRAY_FOREACH (item, *list)
		if (streq(*item, text))
			return true;
	return false;
}

static int compare_strings(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void strings_sort(struct strings *list)
{
	ARRAY_SORT(*list, compare_strings);
}

void strings_join(const struct strings *list, const char *separator, struct buffer *out)
{
	for (size_t i = 0; i < list->count; i++) {
		if (i > 0)
			buffer_puts(out, separator);
		buffer_puts(out, list->items[i]);
	}
}

void strings_clear(struct strings *list)
{
	ARRAY_FOREACH (item, *list)
		free(*item);
	ARRAY_CLEAR(*list);
}
