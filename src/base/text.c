#include "guard/base/text.h"

#include <ctype.h>
#include <sys/param.h>

const char *after_prefix(const char *text, const char *prefix)
{
	return text && strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

bool has_suffix(const char *text, const char *suffix)
{
	return text && strlen(text) >= strlen(suffix) && streq(text + strlen(text) - strlen(suffix), suffix);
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
	size_t digits = text ? strspn(text, "0123456789") : 0;

	if (digits == 0 || digits > 18)
		return NULL;
	*number = strtoll(text, NULL, 10);
	return text + digits;
}

int64_t parse_number(const char *text)
{
	int64_t number = -1;
	const char *rest = scan_number(text, &number);

	return rest && !*rest && (text[0] != '0' || !text[1]) ? number : -1;
}

size_t utf8_decode(const char *text, size_t available, uint32_t *character)
{
	static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
	const unsigned char *bytes = (const unsigned char *)text;
	size_t size = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;

	*character = bytes[0];
	if (bytes[0] < 0x80)
		return 1;
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || size > available)
		return 0;
	*character &= 0x7fU >> size;
	for (size_t i = 1; i < size; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*character = *character << 6 | (bytes[i] & 0x3fU);
	}
	bool surrogate = *character >= 0xd800 && *character <= 0xdfff;
	return *character < smallest[size] || *character > 0x10ffff || surrogate ? 0 : size;
}

bool is_control(uint32_t character)
{
	return character < 0x20 || (character >= 0x7f && character <= 0x9f) ||
	       (character >= 0x2028 && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069);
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

enum {
	LONGEST_WORD = 63
};

/* Levenshtein's distance, ignoring case. */
static size_t edit_distance(const char *a, const char *b)
{
	size_t row[LONGEST_WORD + 1], width = strlen(b);

	if (strlen(a) > LONGEST_WORD || width > LONGEST_WORD)
		return SIZE_MAX;
	for (size_t j = 0; j <= width; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= width; j++) {
			bool same = tolower((unsigned char)*a) == tolower((unsigned char)b[j - 1]);
			size_t replaced = diagonal + !same;

			diagonal = row[j];
			row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[width];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
	size_t length = strlen(suggestion->word), tolerated = length < 4 ? 1 : length < 12 ? 2 : 3;
	size_t distance = edit_distance(suggestion->word, candidate);

	if (length >= 4 && strncasecmp(candidate, suggestion->word, length) == 0)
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
	for (size_t i = 0; i < list->count; i++)
		buffer_printf(out, "%s%s", i > 0 ? separator : "", list->items[i]);
}

void strings_clear(struct strings *list)
{
	ARRAY_FOREACH (item, *list)
		free(*item);
	ARRAY_CLEAR(*list);
}
