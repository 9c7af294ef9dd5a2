#include <fcntl.h>
#include <unistd.h>

#include "command.h"
#include "guard/base/signals.h"

const struct command *const commands[] = {
        &wait_command,     &check_command,      &install_command, &prune_command, &status_command,
        &rollback_command, &hold_command,       &health_command,  &reap_command,  &ungate_command,
        &help_command,     &completion_command, &manual_command,  NULL,
};

const struct command *command_find(const char *name, struct error *err)
{
	struct suggestion suggestion = {.word = name};

	FOREACH_COMMAND (command) {
		if (streq(name, command->name) || streq(name, command->alias))
			return command;
		suggestion_offer(&suggestion, command->name);
	}
	error_set(err, FAILURE_INPUT, "there is no command \"%.64s\"", name);
	if (suggestion.best)
		error_advise(err, "Did you mean '%s'?", suggestion.best);
	error_advise(err, "See 'installer-guard --help'");
	return NULL;
}

static void start_session(struct invocation *invocation)
{
	const struct options *options = &invocation->options;

	invocation->json = streq(options->output, "json");
	invocation->report.namespace = options->namespace;
	invocation->report.revision = options->revision;
	invocation->report.verbosity = options->verbosity;
	invocation->session = (struct session){.report = &invocation->report,
	                                       .kubeconfig = options->kubeconfig,
	                                       .context = options->context,
	                                       .namespace = options->namespace,
	                                       .poll_interval = later(options->poll_interval, 50),
	                                       .dry_run = options->dry_run};
	invocation->layout = (struct layout){
	        options->resource_dir,
	        options->manifest_dir,
	        {options->manifests_lock_file,
	         streq(options->lock_file, options->manifests_lock_file) ? NULL : options->lock_file}};
	session_start(&invocation->session, options->timeout);
}

static int run(struct invocation *invocation, int count, char **arguments, struct error *err)
{
	struct options *options = &invocation->options;

	if (options_parse(count, arguments, options, err) < 0)
		return fail_advising(err, "See 'installer-guard %s%s--help'",
		                     options->command ? options->command->name : "",
		                     options->command ? " " : "");
	if (options->version) {
		puts("installer-guard " GUARD_VERSION);
		return 0;
	}
	if (options->help) {
		print_help(options->command);
		return 0;
	}
	if (!options->command) {
		error_set(err, FAILURE_INPUT, "no command was given");
		return fail_advising(err,
		                     "Start with 'installer-guard status', or see 'installer-guard --help'");
	}
	start_session(invocation);
	return signals_catch(err) < 0 ? -1 : options->command->run(invocation, err);
}

/* Were one of them closed, a manifest could be opened in its place and receive our log. */
static void occupy_standard_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
			_exit(FAILURE_GENERAL);
}

int main(int count, char **arguments)
{
	struct invocation invocation = {0};
	struct error err = {0};

	occupy_standard_streams();
	report_open(&invocation.report);

	int code = run(&invocation, count, arguments, &err);
	result_finish(&invocation, code < 0 ? &err : NULL);
	if ((fflush(stdout) != 0 || ferror(stdout)) && code == 0)
		code = fail_errno(&err, FAILURE_GENERAL,
		                  "the work is done, but standard output could not be written");
	if (code < 0) {
		report_failure(&invocation.report, &err);
		code = err.code;
	}
	session_clear(&invocation.session);
	report_close(&invocation.report);
	options_clear(&invocation.options);
	free(invocation.host_name);
	return code;
}
