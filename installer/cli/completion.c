/* Writes shell completion from the tables that the parser reads, so that the two cannot drift apart. */
#include <stdio.h>

#include "cli/invocation.h"
#include "guard/store/store.h"

/* Prints "a|b" as "a b". */
static void print_choices(const char *choices)
{
	for (const char *c = choices; *c; c++)
		putchar(*c == '|' ? ' ' : *c);
}

static void print_command_names(void)
{
	FOREACH_COMMAND (command)
		printf(" %s", command->name);
}

static void print_case_label(const struct command *command)
{
	if (command->alias)
		printf("\t%s|%s)\n", command->name, command->alias);
	else
		printf("\t%s)\n", command->name);
}

/* The fixed words that a command takes besides flags. */
static void print_argument_words(const struct command *command)
{
	if (command->arguments.kind == ARGUMENT_COMMAND)
		print_command_names();
	else if (command->arguments.kind == ARGUMENT_CHOICE)
		print_choices(command->arguments.usage);
}

/* The script picks `words` to offer, and an `action` that finds more: file, directory or pod. */
static const char bash_head[] =
        "# shellcheck shell=bash\n"
        "_installer_guard_pods() {\n"
        "\tlocal directory=" DEFAULT_MANIFEST_DIR " i file\n"
        "\tfor ((i = 2; i < COMP_CWORD; i++)); do\n"
        "\t\t[[ ${COMP_WORDS[i]} == --pod-manifest-dir ]] || continue\n"
        "\t\tdirectory=${COMP_WORDS[i + 1]}\n"
        "\t\t[[ $directory != = ]] || directory=${COMP_WORDS[i + 2]}\n"
        "\tdone\n"
        "\t# A pod that is stopped has only its record.\n"
        "\tfor file in \"$directory/$1\"*.{yaml,yml,json,manifest} \\\n"
        "\t\t" DEFAULT_RESOURCE_DIR "/" RECORDS_DIR "/\"$1\"*.record; do\n"
        "\t\t[[ ! -e $file ]] || basename -- \"${file%.*}\"\n"
        "\tdone | sort -u\n"
        "}\n"
        "_installer_guard() {\n"
        "\tlocal current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}\n"
        "\tlocal words='' action=''\n"
        "\t# bash splits --flag=value into three words.\n"
        "\t[[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
        "\t[[ $current != = ]] || current=''\n"
        "\tcase $( ((COMP_CWORD > 1)) && echo \"${COMP_WORDS[1]}\") in\n";

static const char bash_tail[] =
        "\tesac\n"
        "\t[[ -z $action || $current != -* ]] || action=''\n"
        "\t[[ -z $action || $current == -* ]] || words=''\n"
        "\t[[ $action != pod || $current != */* ]] || action='file'\n"
        "\t[[ -z $action ]] || compopt -o filenames 2>/dev/null\n"
        "\tif [[ $action == pod ]]; then\n"
        "\t\tmapfile -t COMPREPLY < <(_installer_guard_pods \"$current\")\n"
        "\telse\n"
        "\t\tmapfile -t COMPREPLY < <(compgen ${action:+-A \"$action\"} -W \"$words\" -- \"$current\")\n"
        "\tfi\n"
        "}\n"
        "complete -F _installer_guard installer-guard\n";

static const char *bash_action_for_value(const struct flag *flag)
{
	switch (flag->type) {
	case FLAG_FILE:
		return "file";
	case FLAG_DIRECTORY:
		return "directory";
	case FLAG_STATIC_POD:
		return "pod";
	default:
		return "";
	}
}

static const char *bash_action_for_argument(const struct command *command)
{
	switch (command->arguments.kind) {
	case ARGUMENT_FILE:
		return "file";
	case ARGUMENT_POD:
		return "pod";
	default:
		return "";
	}
}

static void print_spellings(const struct flag *flag, const char *separator)
{
	printf("--%s", flag->name);
	if (flag->alias)
		printf("%s--%s", separator, flag->alias);
	if (flag->letter)
		printf("%s-%c", separator, flag->letter);
}

/* The arm of a `case` that completes a flag's value. */
static void print_bash_value(const struct flag *flag)
{
	fputs("\t\t", stdout);
	print_spellings(flag, "|");
	if (flag_has_choices(flag)) {
		fputs(") words='", stdout);
		print_choices(flag->placeholder);
		puts("' ;;");
	} else {
		printf(") action='%s' ;;\n", bash_action_for_value(flag));
	}
}

static void print_bash_command(const struct command *command)
{
	AUTO(offered_flags_clear) struct offered_flags flags = command_flags(command);

	print_case_label(command);
	puts("\t\tcase $previous in");
	ARRAY_FOREACH (offered, flags)
		if (flag_needs_value(offered->flag))
			print_bash_value(offered->flag);

	printf("\t\t*) action='%s' words='", bash_action_for_argument(command));
	print_argument_words(command);
	ARRAY_FOREACH (offered, flags) {
		putchar(' ');
		print_spellings(offered->flag, " ");
	}
	puts("' ;;\n\t\tesac\n\t\t;;");
}

static void print_bash(void)
{
	fputs(bash_head, stdout);
	FOREACH_COMMAND (command)
		print_bash_command(command);
	fputs("\t*) words='--help --version", stdout);
	print_command_names();
	puts("' ;;");
	fputs(bash_tail, stdout);
}

static const char zsh_head[] =
        "#compdef installer-guard\n"
        "\n"
        "_installer_guard_pods() {\n"
        "\tlocal directory=${(Q)opt_args[--pod-manifest-dir]:-" DEFAULT_MANIFEST_DIR "}\n"
        "\tif [[ $PREFIX == */* ]]; then\n"
        "\t\t_files\n"
        "\telse\n"
        "\t\tcompadd -- $directory/*.(yaml|yml|json|manifest)(N:t:r) " DEFAULT_RESOURCE_DIR "/" RECORDS_DIR
        "/*.record(N:t:r)\n"
        "\tfi\n"
        "}\n"
        "\n"
        "if ((CURRENT == 2)); then\n"
        "\tlocal -a subcommands=(\n";

static const char zsh_middle[] = "\t)\n"
                                 "\t_describe command subcommands\n"
                                 "else\n"
                                 "\tshift words\n"
                                 "\t((CURRENT--))\n"
                                 "\tcase $words[1] in\n";

/* Starts one more argument of _arguments, and opens its quotes. */
#define ZSH_SPEC " \\\n\t\t\t'"

/* Inside single quotes, for _arguments and _describe. */
static void print_zsh_text(const char *text)
{
	for (const char *c = text; *c; c++) {
		if (*c == '\'')
			fputs("'\\''", stdout);
		else if (strchr("[]:\\", *c))
			printf("\\%c", *c);
		else
			putchar(*c);
	}
}

/* How _arguments is told where the value may stand. */
static const char *zsh_joint(const struct flag *flag, const char *dashes)
{
	if (flag->type == FLAG_SWITCH)
		return "";
	if (flag->implied)
		return "=-";
	if (streq(dashes, "--"))
		return "=";
	return "+";
}

static const char *zsh_action(const struct flag *flag)
{
	switch (flag->type) {
	case FLAG_FILE:
		return "_files";
	case FLAG_DIRECTORY:
		return "_files -/";
	case FLAG_STATIC_POD:
		return "_installer_guard_pods";
	default:
		return " ";
	}
}

static void print_zsh_flag(const struct flag *flag, const char *dashes, const char *name)
{
	fputs(ZSH_SPEC, stdout);
	if (flag_collects(flag))
		putchar('*');
	printf("%s%s%s[", dashes, name, zsh_joint(flag, dashes));
	print_zsh_text(flag->help);
	putchar(']');

	if (flag_has_choices(flag)) {
		fputs(":value:(", stdout);
		print_choices(flag->placeholder);
		putchar(')');
	} else if (flag->type != FLAG_SWITCH) {
		/* A second colon makes the value optional. */
		if (flag->implied)
			putchar(':');
		printf(":%s:%s", flag->placeholder, zsh_action(flag));
	}
	putchar('\'');
}

static void print_zsh_arguments(const struct command *command)
{
	switch (command->arguments.kind) {
	case ARGUMENT_FILE:
		printf(ZSH_SPEC "%s:file:_files'", command->arguments.most > 1 ? "*" : "");
		break;
	case ARGUMENT_POD:
		printf(ZSH_SPEC "%s:static pod:_installer_guard_pods'",
		       command->arguments.most == ANY_NUMBER ? "*" : "");
		break;
	case ARGUMENT_COMMAND:
	case ARGUMENT_CHOICE:
		fputs(ZSH_SPEC ":argument:(", stdout);
		print_argument_words(command);
		fputs(")'", stdout);
		break;
	case ARGUMENT_NONE:
	case ARGUMENT_PROGRAM:
		break;
	}
}

static void print_zsh_command(const struct command *command)
{
	AUTO(offered_flags_clear) struct offered_flags flags = command_flags(command);

	print_case_label(command);
	fputs("\t\t_arguments -S", stdout);
	ARRAY_FOREACH (offered, flags) {
		const struct flag *flag = offered->flag;

		print_zsh_flag(flag, "--", flag->name);
		if (flag->alias)
			print_zsh_flag(flag, "--", flag->alias);
		if (flag->letter)
			print_zsh_flag(flag, "-", (const char[]){flag->letter, '\0'});
	}
	print_zsh_arguments(command);
	puts("\n\t\t;;");
}

static void print_zsh(void)
{
	fputs(zsh_head, stdout);
	FOREACH_COMMAND (command) {
		printf("\t\t'%s:", command->name);
		print_zsh_text(command->summary);
		puts("'");
	}
	fputs(zsh_middle, stdout);
	FOREACH_COMMAND (command)
		print_zsh_command(command);
	puts("\tesac\nfi");
}

static int run(struct invocation *invocation, struct error *err)
{
	const struct strings *shell = &invocation->arguments;

	if (shell->count != 1 || !IS_ONE_OF(shell->items[0], "bash", "zsh"))
		return fail(err, FAILURE_INPUT, "completion takes one argument: bash or zsh");
	if (streq(shell->items[0], "bash"))
		print_bash();
	else
		print_zsh();
	return 0;
}

static const struct example examples[] = {
        {.purpose = "Use it in this shell", .command = "source <(installer-guard completion bash)"},
        {0},
};

const struct command completion_command = {
        .name = "completion",
        .summary = "Print a completion script for a shell",
        .description = "Prints a completion script. The packages install both.",
        .examples = examples,
        .arguments = {.kind = ARGUMENT_CHOICE, .usage = "bash|zsh", .most = ANY_NUMBER},
        .describes_program = true,
        .run = run,
};
