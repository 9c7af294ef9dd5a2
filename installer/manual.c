/* Writes the man page from the tables that the parser reads, so that the two cannot drift apart. */
#include "command.h"

static const struct term environment[] = {
        {"NODE_NAME", "This node's name, unless --node is given."},
        {"POD_NAME", "The installer pod that we run in. It never blocks, and if it is deleted we stop."},
        {"KUBECONFIG", "Kubeconfig files to merge, separated by colons."},
        {"HTTPS_PROXY, NO_PROXY", "The proxy for the API server, unless the kubeconfig has a proxy-url."},
        {"NO_COLOR", "Turns colour off."},
        {0},
};

static const struct term files[] = {
        {"/etc/kubernetes/manifests/<pod>.yaml", "The live manifest."},
        {"/etc/kubernetes/static-pod-resources/<pod>-<revision>/",
         "A revision: its manifests, ConfigMaps and Secrets."},
        {"/etc/kubernetes/static-pod-resources/.installer-guard/",
         "Checksums, history, holds and saved manifests."},
        {"/etc/installer-guard/", "The settings of the systemd units."},
        {0},
};

static void print_text(const char *macro, const char *text)
{
	printf("%s\\&", macro);
	for (; *text; text++)
		if (*text == '-' || *text == '\\' || *text == '\'' || *text == '~')
			fputs(*text == '-'    ? "\\-"
			      : *text == '\\' ? "\\e"
			      : *text == '~'  ? "\\(ti"
			                      : "\\(aq",
			      stdout);
		else
			putchar(*text);
	putchar('\n');
}

static void print_term(const char *name, const char *meaning)
{
	print_text(".TP\n.B ", name);
	print_text("", meaning);
}

static void print_terms(const char *section, const struct term *terms)
{
	printf(".SH %s\n", section);
	for (; terms->name; terms++)
		print_term(terms->name, terms->meaning);
}

static void print_flags(unsigned command_id, bool common)
{
	FOREACH_FLAG (flag, command_id) {
		AUTO(buffer_clear) struct buffer usage = {0}, meaning = {0};

		describe_flag_usage(flag, &usage);
		describe_flag_meaning(flag, &meaning);
		if (flag->common == common)
			print_term(usage.data, meaning.data);
	}
}

static void print_command(const struct command *command)
{
	AUTO_FREE char *heading =
	        xformat("%s%s%s", command->name, command->arguments ? " " : "", command->arguments ?: "");

	print_text(".SS ", heading);
	print_text("", command->description);
	print_flags(command->id, false);
	for (const struct example *example = command->examples; example->command; example++) {
		print_text(".PP\n", example->purpose);
		print_text(".RS\n.nf\n", example->command);
		puts(".fi\n.RE");
	}
}

static int run(struct invocation *invocation, struct error *err)
{
	(void)invocation, (void)err;
	puts(".TH INSTALLER\\-GUARD 8 \"\" \"installer\\-guard " GUARD_VERSION
	     "\" \"System Administration\"\n.nh\n.ad l");
	printf(".SH NAME\ninstaller\\-guard \\- %s\n", program_summary);
	puts(".SH SYNOPSIS\n.B installer\\-guard\n.I COMMAND\n.RI [ FLAGS ]\n.SH DESCRIPTION");
	print_text("",
	           "installer-guard makes sure that earlier installer pods have terminated, installs a "
	           "revision of a "
	           "static pod so that no crash or race can damage the node, and confirms it. Each change of "
	           "state goes "
	           "to the journal. On failure, the last line of standard error names the cause and what to "
	           "do next. "
	           "Durations are written as 90s or 1m30s. A list flag may be repeated or comma-separated.");
	puts(".SH COMMANDS");
	FOREACH_COMMAND (command)
		print_command(command);
	puts(".SH COMMON FLAGS");
	print_flags(~0U, true);
	print_terms("EXIT STATUS", exit_codes);
	print_terms("ENVIRONMENT", environment);
	print_terms("FILES", files);
	puts(".SH SEE ALSO\n.BR journalctl (1),\n.BR kubectl (1)");
	return 0;
}

const struct command manual_command = {
        .name = "manual",
        .id = DESCRIBE,
        .summary = "Print the man page",
        .description = "Prints the man page as roff.",
        .examples =
                (const struct example[]){
                        {"Read it without installing it", "installer-guard manual | man -l -"}, {0}},
        .run = run,
};
