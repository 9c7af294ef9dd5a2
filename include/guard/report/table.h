/* A table for people, on standard output. Any text is safe to pass. Zero is an empty table. */
#pragma once

#include "guard/base/buffer.h"
#include "guard/report/state.h"

enum {
	TABLE_MOST_COLUMNS = 6
};

struct table {
	struct buffer cells; /* for each: its tone, its text and a NUL */
	size_t columns, widths[TABLE_MOST_COLUMNS];
};

/* The tone colours the first cell. Every row has the same number of cells. */
void table_add(struct table *table, enum tone tone, const char *const *cells, size_t count);
#define TABLE_ROW(table, tone, ...)                                                                          \
	table_add(table, tone, (const char *const[]){__VA_ARGS__},                                           \
	          LENGTH_OF(((const char *const[]){__VA_ARGS__})))
/* Prints the table and empties it. */
void table_print(struct table *table, const char *indent);
