/* Writes the man page from the tables that the parser reads, so that the two cannot drift apart. */
#include <stdio.h>

#include "cli/common_flags.h"
#include "cli/help.h"

static const struct term environment[] = {
        {.name = "VISUAL, EDITOR", .meaning = "The editor for edit, which the shell runs. Default: vi."},
        {.name = "TMPDIR", .meaning = "Where edit keeps its copy. Default: /var/tmp."},
        {.name = "SUDO_USER", .meaning = "Who the history says made a change."},
        {.name = "NODE_NAME", .meaning = "This node's name, unless --node is given."},
        {.name = "POD_NAME",
         .meaning = "The installer pod that we run in. It never blocks, and if it is deleted we stop."},
        {.name = "KUBECONFIG", .meaning = "Kubeconfig files to merge, separated by colons."},
        {.name = "HTTPS_PROXY, NO_PROXY",
         .meaning = "The proxy for the API server, unless the kubeconfig has a proxy-url."},
        {.name = "NO_COLOR", .meaning = "Turns colour off."},
        {0},
};

static const struct term files[] = {
        {.name = "/etc/kubernetes/manifests/<pod>.yaml", .meaning = "The live manifest."},
        {.name = "/etc/kubernetes/static-pod-resources/<pod>-<revision>/",
         .meaning = "A revision: its manifests, ConfigMaps and Secrets."},
        {.name = "/etc/kubernetes/static-pod-resources/.installer-guard/",
         .meaning = "Checksums, history, holds and saved manifests."},
        {.name = "/etc/installer-guard/", .meaning = "The settings of the systemd units."},
        {0},
};

/* Prints one line after `macro`, with the characters escaped that roff would interpret or prettify. */
static void print_text(const char *macro, const char *text)
{
	printf("%s\\&", macro);
	for (const char *c = text; *c; c++) {
		switch (*c) {
		case '-':
			fputs("\\-", stdout);
			break;
		case '\\':
			fputs("\\e", stdout);
			break;
		case '~':
			fputs("\\(ti", stdout);
			break;
		case '\'':
			fputs("\\(aq", stdout);
			break;
		default:
			putchar(*c);
		}
	}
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

static void print_flag(const struct flag *flag)
{
	AUTO(buffer_clear) struct buffer usage = {0}, meaning = {0};

	describe_flag_usage(flag, &usage);
	describe_flag_meaning(flag, &meaning);
	print_term(buffer_text(&usage), buffer_text(&meaning));
}

static void print_table_of_flags(const struct flag *table)
{
	for (const struct flag *row = table; row->name || row->group; row++) {
		if (row->group)
			print_table_of_flags(row->group);
		else
			print_flag(row);
	}
}

static void print_command(const struct command *command)
{
	AUTO(buffer_clear) struct buffer heading = {0};

	buffer_puts(&heading, command->name);
	if (command->arguments.usage)
		buffer_printf(&heading, " %s", command->arguments.usage);
	print_text(".SS ", buffer_text(&heading));
	print_text("", command->description);
	if (command->flags)
		print_table_of_flags(command->flags);
	if (command->has_dry_run)
		print_table_of_flags(dry_run_flags);
	for (const struct example *example = command->examples; example->command; example++) {
		print_text(".PP\n", example->purpose);
		print_text(".RS\n.nf\n", example->command);
		puts(".fi\n.RE");
	}
}

static int run(struct invocation *invocation, struct error *err)
{
	(void)invocation;
	(void)err;

	puts(".TH INSTALLER\\-GUARD 8 \"\" \"installer\\-guard " GUARD_VERSION
	     "\" \"System Administration\"\n.nh\n.ad l");
	printf(".SH NAME\ninstaller\\-guard \\- %s\n", program_summary);
	puts(".SH SYNOPSIS\n.B installer\\-guard\n.I COMMAND\n.RI [ FLAGS ]\n.SH DESCRIPTION");
	print_text(
	        "",
	        "installer-guard makes sure that earlier installer pods have terminated, installs a revision "
	        "of a static pod so that no crash or race can damage the node, and confirms it. "
	        "Each change of state goes to the journal. "
	        "On failure, the last line of standard error names the cause and what to do next. "
	        "Durations are written as 90s or 1m30s. A list flag may be repeated or comma-separated. "
	        "POD is a static pod's name, or the path of its manifest.");
	puts(".SH COMMANDS");
	FOREACH_COMMAND (command)
		print_command(command);
	puts(".SH COMMON FLAGS");
	print_table_of_flags(common_flags);
	print_terms("EXIT STATUS", exit_codes);
	print_terms("ENVIRONMENT", environment);
	print_terms("FILES", files);
	puts(".SH SEE ALSO\n.BR journalctl (1),\n.BR kubectl (1)");
	return 0;
}

static const struct example examples[] = {
        {.purpose = "Read it without installing it", .command = "installer-guard manual | man -l -"},
        {0},
};

const struct command manual_command = {
        .name = "manual",
        .summary = "Print the man page",
        .description = "Prints the man page as roff.",
        .examples = examples,
        .describes_program = true,
        .run = run,
};
