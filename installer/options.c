#include "command.h"

/* One flag as it was typed. */
struct typed_flag {
	char name[64]; /* with its dashes */
	const char *value;
};

static struct typed_flag split_flag(const char *argument)
{
	struct typed_flag typed = {0};
	size_t size = argument[1] == '-' ? strcspn(argument, "=") : 2;

	snprintf(typed.name, sizeof typed.name, "%.*s", (int)size, argument);
	if (argument[size])
		typed.value = argument + size + (argument[size] == '=');
	return typed;
}

static const struct flag *find_flag(const char *typed, unsigned command_id)
{
	const char *name = after_prefix(typed, "--");

	FOREACH_FLAG (flag, command_id)
		if (name ? streq(name, flag->name) || streq(name, flag->alias) : typed[1] == flag->letter)
			return flag;
	return NULL;
}

static bool is_flag(const char *argument)
{
	return argument[0] == '-' && argument[1];
}

/* The first word that is neither a flag nor a flag's value. */
static int command_position(int count, char **arguments)
{
	int i = 1;

	for (; i < count && is_flag(arguments[i]) && !streq(arguments[i], "--"); i++) {
		struct typed_flag typed = split_flag(arguments[i]);
		const struct flag *flag = find_flag(typed.name, ~0U);

		i += flag && flag_needs_value(flag) && !typed.value;
	}
	return i < count && !streq(arguments[i], "--") ? i : 0;
}

static int fail_unknown_flag(const struct command *command, const char *argument, struct error *err)
{
	AUTO_FREE char *typed = xformat("%.*s", (int)strcspn(argument, "="), argument);
	struct suggestion suggestion = {.word = typed + strspn(typed, "-")};

	if (!command)
		return fail(err, FAILURE_INPUT, "%.64s needs a command", typed);
	FOREACH_FLAG (flag, command->id) {
		suggestion_offer(&suggestion, flag->name);
		suggestion_offer(&suggestion, flag->alias ?: flag->name);
	}
	error_set(err, FAILURE_INPUT, "%s has no flag %.64s", command->name, typed);
	return suggestion.best ? fail_advising(err, "Did you mean --%s?", suggestion.best) : -1;
}

/* Returns how many arguments it used. */
static int parse_flag(char **argument, struct options *options, struct error *err)
{
	unsigned command_id = options->command ? options->command->id : DESCRIBE;
	struct typed_flag typed = split_flag(argument[0]);
	const struct flag *flag = find_flag(typed.name, command_id);
	AUTO_FREE char *as_long = xformat("-%.*s", (int)strcspn(argument[0], "="), argument[0]);

	/* -node=x would otherwise be the namespace "ode=x". */
	if (!flag || (strlen(as_long) > 3 && find_flag(as_long, command_id)))
		return fail_unknown_flag(options->command, argument[0], err);

	bool takes_next = !typed.value && flag_needs_value(flag);
	const char *value = takes_next ? argument[1] : typed.value ?: flag->implied ?: "true";
	if (!value || (takes_next && after_prefix(value, "--")))
		return fail(err, FAILURE_INPUT, "%s needs a value: %s", typed.name, flag->placeholder);

	bool unset = !*value && (flag->may_be_empty || flag->list);
	if (!unset && flag_store(flag, value, options, err) < 0)
		return -1;
	if (!unset && (flag->type != FLAG_SWITCH || streq(value, "true")))
		strings_add_once(&options->given, flag->name);
	return 1 + takes_next;
}

static int add_argument(const char *previous, const char *argument, struct options *options,
                        struct error *err)
{
	if (options->command && options->command->arguments &&
	    (options->after_dashes || options->command->id == DESCRIBE)) {
		strings_add(&options->arguments, argument);
		return 0;
	}
	error_set(err, FAILURE_INPUT, "unexpected argument \"%.200s\"", argument);
	if (after_prefix(previous, "--") && previous[2] && !strchr(previous, '='))
		return fail_advising(err, "If it is a value for %.64s, join them with '='", previous);
	return options->command && options->command->id == WAIT
	               ? fail_advising(err, "Put '--' before a command to run")
	               : -1;
}

int options_parse(int count, char **arguments, struct options *options, struct error *err)
{
	int command_at = command_position(count, arguments);

	if (command_at && !(options->command = command_find(arguments[command_at], err)))
		return -1;
	for (const struct flag *flag = flags; flag->name; flag++) {
		flag_reset(flag, options);
		if (flag->fallback && flag_store(flag, flag->fallback, options, err) < 0)
			return -1;
	}
	for (int i = 1, used; i < count; i += used) {
		used = 1;
		if (i == command_at)
			continue;
		if (!options->after_dashes && streq(arguments[i], "--"))
			options->after_dashes = true;
		else if (!options->after_dashes && is_flag(arguments[i]))
			used = parse_flag(arguments + i, options, err);
		else if (add_argument(arguments[i - 1], arguments[i], options, err) < 0)
			return -1;
		if (used < 0)
			return -1;
	}
	return 0;
}

void options_clear(struct options *options)
{
	for (const struct flag *flag = flags; flag->name; flag++)
		flag_reset(flag, options);
	strings_clear(&options->arguments);
	strings_clear(&options->given);
}

static int fail_usage(const struct options *options, struct error *err)
{
	return fail_advising(err, "See 'installer-guard %s --help'", options->command->name);
}

int options_exclude(const struct options *options, const char *flag, const char *const *others,
                    struct error *err)
{
	for (; option_given(options, flag) && *others; others++)
		if (option_given(options, *others))
			return fail_usage(options,
			                  error_set(err, FAILURE_INPUT, "--%s cannot be combined with --%s",
			                            flag, *others));
	return 0;
}

int options_depend(const struct options *options, const char *flag, const char *needed, struct error *err)
{
	if (!option_given(options, flag) || option_given(options, needed))
		return 0;
	return fail_usage(options, error_set(err, FAILURE_INPUT, "--%s needs --%s", flag, needed));
}

int options_require(const struct options *options, const char *flag, struct error *err)
{
	if (option_given(options, flag))
		return 0;
	return fail_usage(options,
	                  error_set(err, FAILURE_INPUT, "%s needs --%s", options->command->name, flag));
}
