/* A table for people, on standard output. Any text is safe to pass. Zero is an empty table. */
#pragma once

#include "guard/report/state.h"

enum {
	TABLE_MOST_COLUMNS = 6
};

struct table {
	/* Every cell's text, each followed by a NUL. One block keeps a table of thousands of pods small. */
	struct buffer cells;
	ARRAY(enum tone) row_tones;
	size_t columns;
	size_t widths[TABLE_MOST_COLUMNS];
};

/* Adds a row. The tone colours its first cell. All rows have as many cells, and NULL is shown as "-". */
void table_add(struct table *table, enum tone tone, const char *const *cells, size_t count);
#define TABLE_ROW(table, tone, ...)                                                                          \
	table_add(table, tone, (const char *const[]){__VA_ARGS__},                                           \
	          LENGTH_OF(((const char *const[]){__VA_ARGS__})))

/* Prints the table with `indent` before each row, and empties it. */
void table_print(struct table *table, const char *indent);
