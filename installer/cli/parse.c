/* Reads the command line. getopt_long() would accept abbreviations, which a new flag could then break. */
#include "cli/parse.h"

#include <stdio.h>

/* One flag as it was typed. */
struct typed_flag {
	char name[64];     /* with its dashes */
	const char *value; /* what was joined to it, or NULL */
};

struct parser {
	struct invocation *invocation;
	struct offered_flags flags;
	char **next;
	/* The word before, if it was a flag that stood without a value. */
	const struct flag *bare_flag;
};

static bool is_flag(const char *word)
{
	return word[0] == '-' && word[1] != '\0';
}

/* Splits "--name=value", "-n=value" and "-nvalue". */
static struct typed_flag split_flag(const char *word)
{
	struct typed_flag typed = {0};
	size_t size = 2;

	if (word[1] == '-')
		size = strcspn(word, "=");
	snprintf(typed.name, sizeof typed.name, "%.*s", (int)size, word);
	if (word[size] == '=')
		typed.value = word + size + 1;
	else if (word[size] != '\0')
		typed.value = word + size;
	return typed;
}

static const struct offered_flag *find_flag(const struct offered_flags *flags, const char *typed)
{
	const char *long_name = after_prefix(typed, "--");

	ARRAY_FOREACH (offered, *flags) {
		const struct flag *flag = offered->flag;

		if (long_name && (streq(long_name, flag->name) || streq(long_name, flag->alias)))
			return offered;
		if (!long_name && typed[1] == flag->letter)
			return offered;
	}
	return NULL;
}

static bool needs_value_in_any_command(const char *typed)
{
	FOREACH_COMMAND (command) {
		AUTO(offered_flags_clear) struct offered_flags flags = command_flags(command);
		const struct offered_flag *offered = find_flag(&flags, typed);

		if (offered)
			return flag_needs_value(offered->flag);
	}
	return false;
}

/* What must be known before the flags can be read, or their faults be reported. */
struct outline {
	/* The first word that is neither a flag nor a flag's value, or NULL. */
	char **command_name;
	bool json;
};

static struct outline outline_of(char **words)
{
	struct outline outline = {0};

	for (char **word = words; *word && !streq(*word, "--"); word++) {
		if (!is_flag(*word)) {
			if (!outline.command_name)
				outline.command_name = word;
			continue;
		}

		struct typed_flag typed = split_flag(*word);
		bool value_may_follow = !typed.value && word[1] && !after_prefix(word[1], "--");
		if (value_may_follow && needs_value_in_any_command(typed.name)) {
			word++;
			typed.value = *word;
		}
		if (IS_ONE_OF(typed.name, "-o", "--output"))
			outline.json = streq(typed.value, "json");
	}
	return outline;
}

static void *member_of(struct invocation *invocation, const struct offered_flag *offered)
{
	if (offered->scope == SCOPE_OWN)
		return (char *)invocation->options + offered->offset;
	return (char *)&invocation->common + offered->offset;
}

static int store_defaults(struct parser *parser, struct error *err)
{
	ARRAY_FOREACH (offered, parser->flags) {
		const struct flag *flag = offered->flag;
		void *member = member_of(parser->invocation, offered);

		flag_reset(flag, member);
		if (flag->fallback && flag_store(flag, flag->fallback, member, err) < 0)
			return -1;
	}
	return 0;
}

static int fail_unknown_flag(const struct parser *parser, const char *typed, struct error *err)
{
	const struct command *command = parser->invocation->command;
	struct suggestion suggestion = {.word = typed + strspn(typed, "-")};

	if (!command)
		return fail(err, FAILURE_INPUT, "%.64s needs a command", typed);

	ARRAY_FOREACH (offered, parser->flags) {
		suggestion_offer(&suggestion, offered->flag->name);
		if (offered->flag->alias)
			suggestion_offer(&suggestion, offered->flag->alias);
	}
	error_set(err, FAILURE_INPUT, "%s has no flag %.64s", command->name, typed);
	if (suggestion.best)
		error_advise(err, "Did you mean --%s?", suggestion.best);
	return -1;
}

/* "-node=x" would otherwise be read as the namespace "ode=x". */
static bool is_long_flag_with_one_dash(const struct parser *parser, const char *typed)
{
	AUTO_FREE char *with_two = xformat("-%s", typed);

	return strlen(typed) > 2 && find_flag(&parser->flags, with_two);
}

static int parse_flag(struct parser *parser, const char *word, struct error *err)
{
	AUTO_FREE char *before_equals = xformat("%.*s", (int)strcspn(word, "="), word);
	struct typed_flag typed = split_flag(word);
	const struct offered_flag *offered = find_flag(&parser->flags, typed.name);

	if (!offered || is_long_flag_with_one_dash(parser, before_equals))
		return fail_unknown_flag(parser, before_equals, err);

	const struct flag *flag = offered->flag;
	const char *value = typed.value;
	if (!value && flag_needs_value(flag)) {
		value = *parser->next;
		if (!value || after_prefix(value, "--"))
			return fail(err, FAILURE_INPUT, "%s needs a value: %s", typed.name,
			            flag->placeholder);
		parser->next++;
	} else if (!value) {
		value = text_or(flag->implied, "true");
		parser->bare_flag = flag;
	}

	if (is_empty(value) && (flag->may_be_empty || flag->list))
		return 0;
	if (flag_store(flag, value, member_of(parser->invocation, offered), err) < 0)
		return -1;
	if (flag->type != FLAG_SWITCH || streq(value, "true"))
		strings_add_once(&parser->invocation->given, flag->name);
	return 0;
}

static bool has_room_for_argument(const struct invocation *invocation)
{
	if (!invocation->command)
		return false;

	const struct positional *takes = &invocation->command->arguments;
	if (takes->kind == ARGUMENT_PROGRAM && !invocation->after_dashes)
		return false;
	return invocation->arguments.count < takes->most;
}

static int parse_argument(struct invocation *invocation, const char *word, const struct flag *bare_flag,
                          struct error *err)
{
	/* In "--wait-ready 5m", the duration must not become the name of a pod. */
	bool is_stray_value = bare_flag && flag_accepts(bare_flag, word);

	if (!is_stray_value && has_room_for_argument(invocation)) {
		strings_add(&invocation->arguments, word);
		return 0;
	}
	error_set(err, FAILURE_INPUT, "unexpected argument \"%.200s\"", word);
	if (bare_flag)
		error_advise(err, "If it is a value for --%s, join them with '='", bare_flag->name);
	else if (invocation->command && invocation->command->arguments.kind == ARGUMENT_PROGRAM)
		error_advise(err, "Put '--' before a command to run");
	return -1;
}

static int parse_words(struct parser *parser, char **command_name, struct error *err)
{
	struct invocation *invocation = parser->invocation;

	while (*parser->next) {
		char **word = parser->next++;
		const struct flag *bare_flag = TAKE(parser->bare_flag);
		int result = 0;

		if (word == command_name)
			continue;
		if (invocation->after_dashes || !is_flag(*word))
			result = parse_argument(invocation, *word, bare_flag, err);
		else if (streq(*word, "--"))
			invocation->after_dashes = true;
		else
			result = parse_flag(parser, *word, err);
		if (result < 0)
			return -1;
	}
	return 0;
}

static int check_enough_arguments(const struct invocation *invocation, struct error *err)
{
	const struct command *command = invocation->command;

	if (!command || invocation->common.help || invocation->common.version)
		return 0;
	if (invocation->arguments.count < command->arguments.least)
		return fail(err, FAILURE_INPUT, "%s needs an argument: %s", command->name,
		            command->arguments.usage);
	return 0;
}

int parse_command_line(char **words, struct invocation *invocation, struct error *err)
{
	struct outline outline = outline_of(words);

	invocation->json = outline.json;
	if (outline.command_name) {
		invocation->command = command_find(*outline.command_name, err);
		if (!invocation->command)
			return -1;
		if (invocation->command->options_size > 0)
			invocation->options = xcalloc(1, invocation->command->options_size);
	}

	AUTO(offered_flags_clear) struct offered_flags flags = command_flags(invocation->command);
	struct parser parser = {.invocation = invocation, .flags = flags, .next = words};
	if (store_defaults(&parser, err) < 0)
		return -1;
	if (parse_words(&parser, outline.command_name, err) < 0)
		return -1;
	return check_enough_arguments(invocation, err);
}

void parsed_clear(struct invocation *invocation)
{
	AUTO(offered_flags_clear) struct offered_flags flags = command_flags(invocation->command);

	ARRAY_FOREACH (offered, flags)
		flag_reset(offered->flag, member_of(invocation, offered));
	free(TAKE(invocation->options));
	strings_clear(&invocation->arguments);
	strings_clear(&invocation->given);
}
