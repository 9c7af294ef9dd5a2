/*
 * Allocation, arenas and growing arrays. Running out of memory aborts: input is bounded before it is
 * stored, and a commit survives being killed at any point.
 */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#include "guard/base/error.h"

/* Passes a variable's address to `destructor` when it goes out of scope. */
#define AUTO(destructor) __attribute__((cleanup(destructor)))
#define AUTO_FREE AUTO(free_indirect)
#define LENGTH_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIB(n) ((size_t)(n) << 20)

/* Moves a pointer's or a structure's value out, leaving zero behind. */
#define TAKE(variable)                                                                                       \
	({                                                                                                   \
		__auto_type taken_ = (variable);                                                             \
		(variable) = (typeof(variable)){0};                                                          \
		taken_;                                                                                      \
	})

static inline void free_indirect(void *pointer)
{
	free(*(void **)pointer);
}

/* Like their namesakes in libc, but they never fail. The caller frees the result. */
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xrealloc(void *old, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text); /* NULL for NULL */
char *xformat(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));
char *xvformat(const char *format, va_list arguments) __attribute__((format(printf, 1, 0), returns_nonnull));

/* Replaces an owned string with a copy of `text`. */
void string_replace(char **owned, const char *text);

/* Memory that is freed all at once. Zero is an empty arena. */
struct arena {
	struct arena_block *newest;
};

/* The memory is zeroed, and lives until arena_clear(). */
void *arena_alloc(struct arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
char *arena_strdup(struct arena *arena, const char *text); /* NULL for NULL */
char *arena_format(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);
void arena_clear(struct arena *arena);

/* A growing array. The macros below work on any struct with these two members. Zero is an empty array. */
#define ARRAY(type)                                                                                          \
	struct {                                                                                             \
		typeof(type) *items;                                                                         \
		size_t count;                                                                                \
	}

#define ARRAY_FOREACH(item, array)                                                                           \
	for (typeof(*(array).items) *item = (array).items; item && item < (array).items + (array).count;     \
	     item++)

/* It may move the items, so pointers to them do not survive it. */
#define ARRAY_APPEND(array, ...)                                                                             \
	do {                                                                                                 \
		(array).items = array_grow((array).items, (array).count, sizeof(typeof(*(array).items)));    \
		(array).items[(array).count] = (__VA_ARGS__);                                                \
		(array).count++;                                                                             \
	} while (0)

#define ARRAY_SORT(array, compare)                                                                           \
	do {                                                                                                 \
		if ((array).count > 1)                                                                       \
			qsort((array).items, (array).count, sizeof(typeof(*(array).items)), compare);        \
	} while (0)

#define ARRAY_CLEAR(array) (free((array).items), (array).items = NULL, (array).count = 0)

/* Makes room for one more item. The capacity is implied: the next power of two. */
void *array_grow(void *items, size_t count, size_t size) __attribute__((returns_nonnull));

/* The result for a comparison function of qsort(), with no overflow. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
