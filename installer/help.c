#include "command.h"

enum {
	WIDTH = 80,
	FLAG_INDENT = 32
};

const char program_summary[] = "Installs static pod revisions on a Kubernetes control-plane node, safely";

const struct term exit_codes[] = {
        {"0", "Done, clear or healthy"},
        {"1", "Failed: an object is missing or invalid, the disk refused, or drift"},
        {"2", "Bad flags or input file; a node or namespace that does not exist"},
        {"3", "Blocked by an installer, a lock or a hold"},
        {"4", "Superseded by a newer revision"},
        {"5", "The API server was unreachable, was not trusted, or refused us"},
        {"6", "Unhealthy"},
        {"7", "Installed, but not confirmed ready"},
        {"8", "Installed, then rolled back"},
        {"128+N", "Stopped by signal N"},
        {0},
};

void describe_flag_usage(const struct flag *flag, struct buffer *out)
{
	if (flag->letter)
		buffer_printf(out, "-%c, ", flag->letter);
	buffer_printf(out, "--%s", flag->name);
	if (flag->alias)
		buffer_printf(out, ", --%s", flag->alias);
	if (flag->placeholder)
		buffer_printf(out, flag->implied ? "[=%s]" : " %s", flag->placeholder);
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
	for (int column = indent; *text; text += strspn(text, " ")) {
		int size = (int)strcspn(text, " ");

		if (column > indent && column + 1 + size > WIDTH)
			column = printf("\n%*s", indent, "") - 1;
		column += printf("%s%.*s", column > indent ? " " : "", size, text);
		text += size;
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

static void print_flags(const struct command *command, bool common)
{
	const char *heading = common ? "\nCommon flags:\n" : "\nFlags:\n";

	FOREACH_FLAG (flag, command->id) {
		AUTO(buffer_clear) struct buffer usage = {0}, meaning = {0};

		if (flag->common != common)
			continue;
		fputs(TAKE(heading) ?: "", stdout);
		describe_flag_usage(flag, &usage);
		describe_flag_meaning(flag, &meaning);
		print_term(usage.data, meaning.data, FLAG_INDENT);
	}
}

static void print_overview(void)
{
	printf("Usage: installer-guard COMMAND [FLAGS]\n\n%s.\n\nCommands:\n", program_summary);
	FOREACH_COMMAND (command)
		print_term(command->name, command->summary, 14);
	puts("\nExit codes:");
	for (const struct term *code = exit_codes; code->name; code++)
		print_term(code->name, code->meaning, 9);
	puts("\n'installer-guard COMMAND --help' shows a command's flags and examples.\n"
	     "'installer-guard --version' shows the version.");
}

void print_help(const struct command *command)
{
	if (!command) {
		print_overview();
		return;
	}
	printf("Usage: installer-guard %s%s%s%s\n\n", command->name,
	       command->id == DESCRIBE ? "" : " [FLAGS]", command->arguments ? " " : "",
	       command->arguments ?: "");
	print_wrapped(command->description, 0);
	puts("\nExamples:");
	for (const struct example *example = command->examples; example->command; example++)
		printf("  # %s\n  %s\n", example->purpose, example->command);
	print_flags(command, false);
	print_flags(command, true);
}

static int run(struct invocation *invocation, struct error *err)
{
	const struct strings *topic = &invocation->options.arguments;
	const struct command *command = NULL;

	if (topic->count > 0 && !(command = command_find(topic->items[0], err)))
		return -1;
	print_help(command);
	return 0;
}

const struct command help_command = {
        .name = "help",
        .id = DESCRIBE,
        .arguments = "[COMMAND]",
        .summary = "Show the commands, or one command's flags",
        .description = "Lists the commands and exit codes, or shows the flags and examples of one command.",
        .examples = (const struct example[]){{"Read about wait", "installer-guard help wait"}, {0}},
        .run = run,
};
