/* Finds a command, and lists the flags that it takes. */
#include "cli/command.h"

#include "cli/common_flags.h"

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
	else
		error_advise(err, "See 'installer-guard --help'");
	return NULL;
}

static bool is_offered(const struct offered_flags *flags, const char *name)
{
	ARRAY_FOREACH (offered, *flags)
		if (streq(offered->flag->name, name))
			return true;
	return false;
}

/* Of two flags with one name the first stands, so a command can put its own in place of a common one. */
static void offer_table(struct offered_flags *flags, const struct flag *table, enum flag_scope scope,
                        size_t base)
{
	for (const struct flag *row = table; row->name || row->group; row++) {
		size_t offset = base + row->offset;

		if (row->group)
			offer_table(flags, row->group, scope, offset);
		else if (!is_offered(flags, row->name))
			ARRAY_APPEND(*flags,
			             (struct offered_flag){.flag = row, .scope = scope, .offset = offset});
	}
}

struct offered_flags command_flags(const struct command *command)
{
	struct offered_flags flags = {0};

	if (command && command->flags)
		offer_table(&flags, command->flags, SCOPE_OWN, 0);
	if (command && command->has_dry_run)
		offer_table(&flags, dry_run_flags, SCOPE_DRY_RUN, 0);
	if (command && !command->describes_program)
		offer_table(&flags, common_flags, SCOPE_COMMON, 0);
	else
		offer_table(&flags, help_flags, SCOPE_COMMON, 0);
	return flags;
}

void offered_flags_clear(struct offered_flags *flags)
{
	ARRAY_CLEAR(*flags);
}
