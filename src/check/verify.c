/* Runs the command, and quotes its last words. */
#include "guard/check/verify.h"

#include <ctype.h>

#include "guard/base/process.h"

enum {
	KEPT_OUTPUT = 4096,
	LONGEST_QUOTE = 300,
};

/* Appends the last line that is not blank, after a colon. */
static void quote_last_line(struct buffer *output, struct buffer *quote)
{
	for (size_t i = 0; i < output->size; i++)
		if (output->data[i] == '\0')
			output->data[i] = ' ';
	while (output->size > 0 && isspace((unsigned char)output->data[output->size - 1]))
		buffer_truncate(output, output->size - 1);
	if (output->size == 0)
		return;

	char *line = strrchr(output->data, '\n');
	line = line ? line + 1 : output->data;
	bool is_cut = strlen(line) > LONGEST_QUOTE;
	if (is_cut) {
		size_t length = LONGEST_QUOTE;

		while (length > 0 && is_utf8_continuation(line[length]))
			length--;
		line[length] = '\0';
	}
	buffer_puts(quote, ": ");
	append_printable(quote, line);
	if (is_cut)
		buffer_puts(quote, "...");
}

int verify_check(const char *command, struct deadline deadline, struct checks *checks, struct error *err)
{
	AUTO(buffer_clear) struct buffer output = {0};
	AUTO(buffer_clear) struct buffer quote = {0};
	int exit_code;

	/* The admin has asked for this check, so one that cannot be run has not passed. */
	if (process_run_shell(command, KEPT_OUTPUT, deadline.at, &output, &exit_code, err) < 0) {
		if (err->code >= FAILURE_SIGNAL)
			return -1;
		checks_add(checks, VERIFY_CHECK, CHECK_FAILED, "the command of --verify was not run: %s",
		           err->message);
		return 0;
	}

	/* The command itself may hold a password, so it is not quoted. */
	quote_last_line(&output, &quote);
	if (exit_code == 0) {
		checks_add(checks, VERIFY_CHECK, CHECK_PASSED, "the command of --verify has passed%s",
		           buffer_text(&quote));
		return 0;
	}
	if (exit_code < 0)
		checks_add(checks, VERIFY_CHECK, CHECK_FAILED,
		           "the command of --verify was killed after %s%s",
		           duration_text(deadline_length(deadline)).text, buffer_text(&quote));
	else
		checks_add(checks, VERIFY_CHECK, CHECK_FAILED, "the command of --verify exited with %d%s",
		           exit_code, buffer_text(&quote));
	checks_advise(checks, "Run the command by hand to see all of its output");
	return 0;
}
