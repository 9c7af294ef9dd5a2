/* Lines up a table's columns. */
#include "guard/report/table.h"

#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "guard/base/text.h"

#define COLUMN_GAP 2

void table_add(struct table *table, enum tone tone, const char *const *cells, size_t count)
{
	table->columns = MIN(count, TABLE_MOST_COLUMNS);
	ARRAY_APPEND(table->row_tones, tone);
	for (size_t column = 0; column < table->columns; column++) {
		size_t start = table->cells.size;

		append_printable(&table->cells, cells[column] ?: "-");
		table->widths[column] = MAX(table->widths[column], table->cells.size - start);
		buffer_append(&table->cells, "", 1);
	}
}

void table_print(struct table *table, const char *indent)
{
	const char *cell = buffer_text(&table->cells);

	ARRAY_FOREACH (tone, table->row_tones) {
		AUTO(buffer_clear) struct buffer row = {0};

		for (size_t column = 0; column < table->columns; column++) {
			size_t width = strlen(cell);

			append_in_tone(&row, STDOUT_FILENO, column == 0 ? *tone : TONE_PLAIN, cell);
			if (column + 1 < table->columns)
				buffer_printf(&row, "%*s", (int)(table->widths[column] - width + COLUMN_GAP),
				              "");
			cell += width + 1;
		}
		printf("%s%s\n", indent, buffer_text(&row));
	}
	/* Lines on standard error may follow, and should come after the table. */
	fflush(stdout);

	buffer_clear(&table->cells);
	free(table->row_tones.items);
	*table = (struct table){0};
}
