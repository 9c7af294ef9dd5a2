/* A flag's value may be a secret, so these messages name at most the flag. */
#include "internal.h"

#include "guard/model/component.h"
#include "guard/model/lookalike.h"

struct command {
	/* We know how its flags look. What they mean is for check/node.h to judge. */
	bool is_control_plane;
	const struct field *previous;
};

static bool has_lookalike(const char *text)
{
	AUTO(buffer_clear) struct buffer description = {0};

	return lookalike_describe(text, strlen(text), &description);
}

static void check_control_plane_word(struct review *review, const struct command *command,
                                     const struct field *word, const char *flag, const char *value)
{
	if (word->text[0] != '-') {
		/* After a flag with no '=', this may be its value. */
		if (command->previous && command->previous->text[0] == '-' &&
		    !strchr(command->previous->text, '='))
			return;
		warn(review, word,
		     "is not a flag, and the program takes nothing else: start it with '--', or join it to the item before");
		return;
	}
	if (!value)
		return;

	if (strstr(value, ", ") && !strchr(value, '\n'))
		warn(review, word,
		     "%.80s has a space after a comma, as a list gets when it is split over lines: put it on one line, with no spaces",
		     flag);
	else if (value[0] == ' ')
		warn(review, word, "%.80s has a space after the '=': remove it", flag);
	else if (value[0] == '"' || value[0] == '\'')
		warn(review, word, "no shell removes the quotes around the value of %.80s: remove them",
		     flag);
}

static void check_word(struct review *review, const struct command *command, const struct field *word)
{
	const char *flag = arena_format(review->arena, "%.*s", (int)strcspn(word->text, "= "), word->text);
	const char *rest = word->text + strlen(flag);
	bool is_long_flag = after_prefix(word->text, "--") != NULL;

	if (has_lookalike(word->text))
		warn(review, word, "the program will not get what this seems to say");
	else if (is_long_flag && strstr(rest, " --"))
		warn(review, word,
		     "%.80s has run together with the next flag: start that one's line with '- '", flag);
	else if (is_long_flag && *rest == ' ')
		warn(review, word, "no shell splits %.80s from what follows the space: join them with '='",
		     flag);
	else if (command->is_control_plane)
		check_control_plane_word(review, command, word, flag, *rest == '=' ? rest + 1 : NULL);
}

static void check_command_line(struct review *review, const struct field *container)
{
	const struct field *words = field_get(container, "command"), *program = words->first;
	struct command command = {0};

	if (program) {
		const char *name = basename(program->text);

		/* What a shell is given is a script, where spaces, quotes and prose are all in order. */
		if (IS_ONE_OF(name, "sh", "bash", "dash", "ash"))
			return;
		command.is_control_plane = program_of_executable(name) != PROGRAM_OTHER;
		if (has_lookalike(program->text) || strstr(program->text, " -"))
			warn(review, program,
			     "this is taken whole as the program's name: give each argument an item of its own, in plain ASCII");
	}

	for (const struct field *word = program ? program->next : NULL; word; word = word->next) {
		check_word(review, &command, word);
		command.previous = word;
	}
	FIELD_FOREACH (word, field_get(container, "args")) {
		check_word(review, &command, word);
		command.previous = word;
	}
}

static void check_path(struct review *review, const struct field *path)
{
	if (has_lookalike(path->text))
		warn(review, path, "this is not the path that it seems to be");
}

static void advise_on_containers(struct review *review, const struct field *containers)
{
	FIELD_FOREACH (container, containers) {
		check_command_line(review, container);
		FIELD_FOREACH (mount, field_get(container, "volumeMounts"))
			check_path(review, field_get(mount, "mountPath"));
	}
}

void give_advice(struct review *review)
{
	advise_on_containers(review, field_get(review->spec, "initContainers"));
	advise_on_containers(review, field_get(review->spec, "containers"));
	FIELD_FOREACH (volume, field_get(review->spec, "volumes"))
		check_path(review, field_get(field_get(volume, "hostPath"), "path"));
}
