/* --help, and the command of the same name. */
#include "cli/help.h"

#include <stdio.h>

#include "cli/invocation.h"

enum {
	WIDTH = 80,
	FLAG_INDENT = 32,
	COMMAND_INDENT = 14,
	EXIT_CODE_INDENT = 9,
};

const char program_summary[] = "Installs static pod revisions on a Kubernetes control-plane node, safely";

const struct term exit_codes[] = {
        {.name = "0", .meaning = "Done, clear or healthy"},
        {.name = "1", .meaning = "Failed: an object is missing or invalid, the disk refused, or drift"},
        {.name = "2", .meaning = "Bad flags or input file; a node or namespace that does not exist"},
        {.name = "3", .meaning = "Blocked by an installer, a lock, a hold or another node's turn"},
        {.name = "4", .meaning = "Superseded by a newer revision"},
        {.name = "5", .meaning = "The API server was unreachable, was not trusted, or refused us"},
        {.name = "6", .meaning = "Unhealthy"},
        {.name = "7", .meaning = "Installed, but not confirmed ready"},
        {.name = "8", .meaning = "Installed, then rolled back"},
        {.name = "128+N", .meaning = "Stopped by signal N"},
        {0},
};

void describe_flag_usage(const struct flag *flag, struct buffer *out)
{
	if (flag->letter)
		buffer_printf(out, "-%c, ", flag->letter);
	buffer_printf(out, "--%s", flag->name);
	if (flag->alias)
		buffer_printf(out, ", --%s", flag->alias);
	if (flag->implied)
		buffer_printf(out, "[=%s]", flag->placeholder);
	else if (flag->placeholder)
		buffer_printf(out, " %s", flag->placeholder);
	if (flag->list)
		buffer_puts(out, ",...");
}

void describe_flag_meaning(const struct flag *flag, struct buffer *out)
{
	buffer_puts(out, flag->help);
	if (flag->fallback)
		buffer_printf(out, " Default: %s.", flag->fallback);
}

/* The cursor is already at `indent`. */
static void print_wrapped(const char *text, int indent)
{
	int column = indent;

	while (*text) {
		int size = (int)strcspn(text, " ");

		if (column > indent && column + 1 + size > WIDTH) {
			printf("\n%*s", indent, "");
			column = indent;
		}
		if (column > indent) {
			putchar(' ');
			column++;
		}
		printf("%.*s", size, text);
		column += size;
		text += size;
		text += strspn(text, " ");
	}
	putchar('\n');
}

static void print_term(const char *name, const char *meaning, int indent)
{
	int used = printf("  %s", name);

	if (used + 2 > indent) {
		putchar('\n');
		used = 0;
	}
	printf("%*s", indent - used, "");
	print_wrapped(meaning, indent);
}

static void print_flags(const struct command *command)
{
	AUTO(offered_flags_clear) struct offered_flags flags = command_flags(command);
	const char *last_heading = NULL;

	ARRAY_FOREACH (offered, flags) {
		AUTO(buffer_clear) struct buffer usage = {0}, meaning = {0};
		const char *heading = offered->scope == SCOPE_COMMON ? "Common flags" : "Flags";

		if (!streq(heading, last_heading))
			printf("\n%s:\n", heading);
		last_heading = heading;
		describe_flag_usage(offered->flag, &usage);
		describe_flag_meaning(offered->flag, &meaning);
		print_term(buffer_text(&usage), buffer_text(&meaning), FLAG_INDENT);
	}
}

static void print_overview(void)
{
	const struct command_group *next_group = command_groups;

	printf("Usage: installer-guard COMMAND [FLAGS]\n\n%s.\n", program_summary);
	FOREACH_COMMAND (command) {
		if (command == next_group->first) {
			printf("\n%s:\n", next_group->heading);
			next_group++;
		}
		print_term(command->name, command->summary, COMMAND_INDENT);
	}
	puts("\nExit codes:");
	for (const struct term *code = exit_codes; code->name; code++)
		print_term(code->name, code->meaning, EXIT_CODE_INDENT);
	puts("\n'installer-guard COMMAND --help' shows a command's flags and examples.\n"
	     "'installer-guard --version' shows the version.");
}

void print_help(const struct command *command)
{
	if (!command) {
		print_overview();
		return;
	}
	printf("Usage: installer-guard %s", command->name);
	if (!command->describes_program)
		fputs(" [FLAGS]", stdout);
	if (command->arguments.usage)
		printf(" %s", command->arguments.usage);
	fputs("\n\n", stdout);
	print_wrapped(command->description, 0);
	puts("\nExamples:");
	for (const struct example *example = command->examples; example->command; example++)
		printf("  # %s\n  %s\n", example->purpose, example->command);
	print_flags(command);
}

static int run(struct invocation *invocation, struct error *err)
{
	const struct command *topic = NULL;

	if (invocation->arguments.count > 0) {
		topic = command_find(invocation->arguments.items[0], err);
		if (!topic)
			return -1;
	}
	print_help(topic);
	return 0;
}

static const struct example examples[] = {
        {.purpose = "Read about wait", .command = "installer-guard help wait"},
        {0},
};

const struct command help_command = {
        .name = "help",
        .summary = "Show the commands, or one command's flags",
        .description = "Lists the commands and exit codes, or shows the flags and examples of one command.",
        .examples = examples,
        .arguments = {.kind = ARGUMENT_COMMAND, .usage = "[COMMAND]", .most = ANY_NUMBER},
        .describes_program = true,
        .run = run,
};
