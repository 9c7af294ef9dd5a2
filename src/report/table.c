#include "guard/report/table.h"

#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "guard/base/text.h"

void table_add(struct table *table, enum tone tone, const char *const *cells, size_t count)
{
	table->columns = MIN(count, TABLE_MOST_COLUMNS);
	for (size_t i = 0; i < table->columns; i++) {
		buffer_append(&table->cells, &(char){(char)(i == 0 ? tone : TONE_PLAIN)}, 1);

		size_t start = table->cells.size;
		append_printable(&table->cells, cells[i] ?: "-");
		table->widths[i] = MAX(table->widths[i], table->cells.size - start);
		buffer_append(&table->cells, "", 1);
	}
}

void table_print(struct table *table, const char *indent)
{
	bool colour = has_colour(STDOUT_FILENO);

	for (size_t at = 0, column = 0; at < table->cells.size; column = (column + 1) % table->columns) {
		enum tone tone = colour ? (enum tone)table->cells.data[at] : TONE_PLAIN;
		const char *text = table->cells.data + at + 1;

		printf("%s%s%s%s", column == 0 ? indent : "", tone_start(tone), text,
		       tone == TONE_PLAIN ? "" : TONE_END);
		if (column + 1 == table->columns)
			putchar('\n');
		else
			printf("%*s", (int)(table->widths[column] - strlen(text) + 2), "");
		at += strlen(text) + 2;
	}
	fflush(stdout); /* before the log lines that follow */
	buffer_clear(&table->cells);
	*table = (struct table){0};
}
