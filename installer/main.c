/* Reads the command line, runs one command, and reports how it ended. Nothing else decides the exit code. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/help.h"
#include "cli/output.h"
#include "cli/parse.h"
#include "guard/base/loop.h"
#include "guard/base/signals.h"

/* Were one of them closed, a manifest could be opened in its place and receive our log. */
static void occupy_standard_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
			_exit(FAILURE_GENERAL);
}

/* Returns as a command's run() does. */
static int run(struct invocation *invocation, char **words, struct error *err)
{
	if (parse_command_line(words, invocation, err) < 0) {
		if (invocation->command)
			return fail_advising(err, "See 'installer-guard %s --help'",
			                     invocation->command->name);
		return fail_advising(err, "See 'installer-guard --help'");
	}
	if (invocation->common.version) {
		puts("installer-guard " GUARD_VERSION);
		return 0;
	}
	if (invocation->common.help) {
		print_help(invocation->command);
		return 0;
	}
	if (!invocation->command) {
		error_set(err, FAILURE_INPUT, "no command was given");
		return fail_advising(err,
		                     "Start with 'installer-guard status', or see 'installer-guard --help'");
	}

	invocation_start(invocation);
	if (signals_catch(err) < 0)
		return -1;
	if (loop_open(err) < 0)
		return -1;
	return invocation->command->run(invocation, err);
}

/* To whoever runs us, a verdict against them and an error look alike: a cause, advice and an exit code. */
static int fail_with_verdict(struct invocation *invocation, struct error *err)
{
	const struct verdict *verdict = &invocation->verdict;

	if (!is_empty(verdict->pod))
		report_blame(&invocation->report, text_or(verdict->namespace, NULL), verdict->pod);
	error_set(err, (int)verdict->kind, "%s", verdict->reason);
	return fail_advising(err, "%s", verdict->advice);
}

/* Prints the JSON document and the last line, and returns the exit code. */
static int conclude(struct invocation *invocation, int result, struct error *err)
{
	if (result == 0 && invocation->verdict.kind != VERDICT_OK)
		result = fail_with_verdict(invocation, err);
	result_finish(invocation, result < 0 ? err : NULL);

	bool output_lost = fflush(stdout) != 0 || ferror(stdout);
	if (result == 0 && output_lost)
		result = fail_errno(err, FAILURE_GENERAL,
		                    "the work is done, but standard output could not be written");
	if (result >= 0)
		return result;
	report_failure(&invocation->report, err);
	return err->code;
}

int main(int argc, char **argv)
{
	struct invocation invocation = {0};
	struct error err = {0};

	if (argc < 1)
		return FAILURE_INPUT;
	occupy_standard_streams();
	report_open(&invocation.report);

	int result = run(&invocation, argv + 1, &err);
	int code = conclude(&invocation, result, &err);

	session_clear(&invocation.session);
	report_close(&invocation.report);
	parsed_clear(&invocation);
	free(invocation.host_name);
	free(invocation.trial_node);
	free(invocation.origin);
	loop_close();
	return code;
}
