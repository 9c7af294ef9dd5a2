/* Writes shell completion from the tables that the parser reads, so that the two cannot drift apart. */
#include "command.h"

static void print_choices(const struct flag *flag)
{
	for (const char *c = flag->placeholder; *c; c++)
		putchar(*c == '|' ? ' ' : *c);
}

static void print_spellings(const struct flag *flag, const char *separator)
{
	printf("--%s", flag->name);
	if (flag->alias)
		printf("%s--%s", separator, flag->alias);
	if (flag->letter)
		printf("%s-%c", separator, flag->letter);
}

static void print_command_names(void)
{
	FOREACH_COMMAND (command)
		printf(" %s", command->name);
}

static void print_case_label(const struct command *command)
{
	printf("\t%s%s%s)\n", command->name, command->alias ? "|" : "", command->alias ?: "");
}

/* What a command takes besides flags. */
static void print_argument_words(const struct command *command)
{
	if (command == &help_command)
		print_command_names();
	else if (command == &completion_command)
		fputs(" bash zsh", stdout);
}

static void print_bash_command(const struct command *command)
{
	print_case_label(command);
	puts("\t\tcase $previous in");
	FOREACH_FLAG (flag, command->id) {
		if (!flag_needs_value(flag))
			continue;
		fputs("\t\t", stdout);
		print_spellings(flag, "|");
		printf(") %s'", flag_has_choices(flag) ? "words=" : "action=");
		if (flag_has_choices(flag))
			print_choices(flag);
		printf("%s' ;;\n", flag->type == FLAG_FILE        ? "file"
		                   : flag->type == FLAG_DIRECTORY ? "directory"
		                                                  : "");
	}
	fputs("\t\t*) words='", stdout);
	print_argument_words(command);
	FOREACH_FLAG (flag, command->id) {
		putchar(' ');
		print_spellings(flag, " ");
	}
	puts("' ;;\n\t\tesac\n\t\t;;");
}

static void print_bash(void)
{
	puts("# shellcheck shell=bash\n"
	     "_installer_guard() {\n"
	     "\tlocal current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} words='' "
	     "action=''\n"
	     "\t# bash splits --flag=value into three words.\n"
	     "\t[[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
	     "\t[[ $current != = ]] || current=''\n"
	     "\tcase $( ((COMP_CWORD > 1)) && echo \"${COMP_WORDS[1]}\") in");
	FOREACH_COMMAND (command)
		print_bash_command(command);
	fputs("\t*) words='--help --version", stdout);
	print_command_names();
	puts("' ;;\n"
	     "\tesac\n"
	     "\t[[ -z $action ]] || compopt -o filenames 2>/dev/null\n"
	     "\tmapfile -t COMPREPLY < <(compgen ${action:+-A \"$action\"} -W \"$words\" -- \"$current\")\n"
	     "}\n"
	     "complete -F _installer_guard installer-guard");
}

/* Inside single quotes, for _arguments and _describe. */
static void print_zsh_text(const char *text)
{
	for (; *text; text++)
		if (*text == '\'')
			fputs("'\\''", stdout);
		else
			printf("%s%c", strchr("[]:\\", *text) ? "\\" : "", *text);
}

static void print_zsh_flag(const struct flag *flag, const char *dashes, const char *name)
{
	const char *joint = flag->type == FLAG_SWITCH ? "" : flag->implied ? "=-" : dashes[1] ? "=" : "+";

	printf(" \\\n\t\t\t'%s%s%s%s[", flag->list ? "*" : "", dashes, name, joint);
	print_zsh_text(flag->help);
	putchar(']');
	if (flag_has_choices(flag)) {
		fputs(":value:(", stdout);
		print_choices(flag);
		putchar(')');
	} else if (flag->type != FLAG_SWITCH) {
		printf("%s:%s:%s", flag->implied ? ":" : "", flag->placeholder,
		       flag->type == FLAG_FILE        ? "_files"
		       : flag->type == FLAG_DIRECTORY ? "_files -/"
		                                      : " ");
	}
	putchar('\'');
}

static void print_zsh_command(const struct command *command)
{
	print_case_label(command);
	fputs("\t\t_arguments -S", stdout);
	FOREACH_FLAG (flag, command->id) {
		print_zsh_flag(flag, "--", flag->name);
		if (flag->alias)
			print_zsh_flag(flag, "--", flag->alias);
		if (flag->letter)
			print_zsh_flag(flag, "-", (const char[]){flag->letter, '\0'});
	}
	if (command->id == DESCRIBE && command->arguments) {
		fputs(" \\\n\t\t\t':argument:(", stdout);
		print_argument_words(command);
		fputs(")'", stdout);
	}
	puts("\n\t\t;;");
}

static void print_zsh(void)
{
	puts("#compdef installer-guard\n\nif ((CURRENT == 2)); then\n\tlocal -a subcommands=(");
	FOREACH_COMMAND (command) {
		printf("\t\t'%s:", command->name);
		print_zsh_text(command->summary);
		puts("'");
	}
	puts("\t)\n\t_describe command subcommands\nelse\n\tshift words\n\t((CURRENT--))\n\tcase $words[1] "
	     "in");
	FOREACH_COMMAND (command)
		print_zsh_command(command);
	puts("\tesac\nfi");
}

static int run(struct invocation *invocation, struct error *err)
{
	const struct strings *shell = &invocation->options.arguments;

	if (shell->count != 1 || !IS_ONE_OF(shell->items[0], "bash", "zsh"))
		return fail(err, FAILURE_INPUT, "completion takes one argument: bash or zsh");
	if (streq(shell->items[0], "bash"))
		print_bash();
	else
		print_zsh();
	return 0;
}

const struct command completion_command = {
        .name = "completion",
        .id = DESCRIBE,
        .arguments = "bash|zsh",
        .summary = "Print a completion script for a shell",
        .description = "Prints a completion script. The packages install both.",
        .examples =
                (const struct example[]){
                        {"Use it in this shell", "source <(installer-guard completion bash)"}, {0}},
        .run = run,
};
