/* Small questions about strings, text that is safe to show, and lists of strings. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "guard/base/buffer.h"

/* NULL equals only NULL. */
static inline bool streq(const char *a, const char *b)
{
	if (!a || !b)
		return a == b;
	return strcmp(a, b) == 0;
}

static inline bool is_empty(const char *text)
{
	return !text || !*text;
}

/* `text`, unless it is NULL or empty. */
static inline const char *text_or(const char *text, const char *otherwise)
{
	return is_empty(text) ? otherwise : text;
}

/* The ending of a noun that follows `count`. */
static inline const char *plural(size_t count)
{
	return count == 1 ? "" : "s";
}

/* What follows `prefix` in `text`, or NULL. In these three, `text` may be NULL. */
const char *after_prefix(const char *text, const char *prefix);
bool has_suffix(const char *text, const char *suffix);
/* Whether `text` is in a NULL-terminated list. */
bool is_one_of(const char *text, const char *const *candidates);
#define IS_ONE_OF(text, ...) is_one_of(text, (const char *const[]){__VA_ARGS__, NULL})

/* Reads leading decimal digits, and returns what follows them; NULL if there are none or too many. */
const char *scan_number(const char *text, int64_t *number);
/* A whole string of digits with no leading zero, so that each number has one spelling; otherwise -1. */
int64_t parse_number(const char *text);

static inline bool is_utf8_continuation(char byte)
{
	return (byte & 0xc0) == 0x80;
}

/* The size of the UTF-8 character at `text`, or 0 if it is malformed. */
size_t utf8_decode(const char *text, size_t available, uint32_t *character);
/* Whether a terminal could take the character for a command, a line break or a change of direction. */
bool is_control(uint32_t character);
/* Appends `text` with control characters and malformed bytes spelled out. */
void append_printable(struct buffer *out, const char *text);

/* Appends `word` so that a shell reads it back as one word. It gets quotes only if it needs them. */
void append_shell_word(struct buffer *out, const char *word);

/* Finds the candidate that a mistyped word most likely meant. Set `word`, offer candidates, read `best`. */
struct suggestion {
	const char *word, *best;
	size_t distance;
};

/* The candidate is borrowed. `best` stays NULL while none is close enough. */
void suggestion_offer(struct suggestion *suggestion, const char *candidate);

/* A list that owns its strings. Zero is an empty list. */
struct strings {
	char **items;
	size_t count;
};

/* Adds a copy. */
void strings_add(struct strings *list, const char *text);
/* These two search the whole list, so they are for short ones. */
void strings_add_once(struct strings *list, const char *text);
bool strings_contain(const struct strings *list, const char *text);
/* Sorts by bytes, whatever the locale. */
void strings_sort(struct strings *list);
/* Appends the strings to `out`, with `separator` between them. */
void strings_join(const struct strings *list, const char *separator, struct buffer *out);
void strings_clear(struct strings *list);
