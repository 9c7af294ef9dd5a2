/*
 * Each setting looks at the manifest, and names the next edit that it needs, if any. The text is edited and
 * read again until none does. So what is reported as done has been read back, and a second run changes
 * nothing.
 */
#include "guard/model/settings.h"

#include <ctype.h>

#include "guard/codec/json_write.h"
#include "guard/codec/yaml_edit.h"

/* A setting needs an edit for each time that its flag is repeated, and a few more. */
#define MOST_EDITS 100
#define LONGEST_VOLUME_STEM 56

static const struct {
	const char *option, *form;
} syntax[] = {
        [SETTING_UNSET] = {"unset", "NAME"},      [SETTING_FLAG] = {"flag", "NAME=VALUE"},
        [SETTING_DROP] = {"drop", "NAME=ITEM"},   [SETTING_ADD] = {"add", "NAME=ITEM"},
        [SETTING_MOUNT] = {"mount", "PATH[:rw]"}, [SETTING_IMAGE] = {"image", "REFERENCE"},
};

void settings_add(struct settings *settings, enum setting_kind kind, const char *name, const char *value)
{
	ARRAY_APPEND(settings->list, (struct setting){.kind = kind,
	                                              .name = arena_strdup(&settings->arena, name),
	                                              .value = arena_strdup(&settings->arena, value)});
}

void settings_clear(struct settings *settings)
{
	arena_clear(&settings->arena);
	ARRAY_CLEAR(settings->list);
}

void settings_format(const struct settings *settings, struct buffer *out)
{
	ARRAY_FOREACH (setting, settings->list) {
		AUTO(buffer_clear) struct buffer word = {0};

		buffer_puts(&word, setting->name);
		if (setting->value)
			buffer_printf(&word, "%c%s", setting->kind == SETTING_MOUNT ? ':' : '=',
			              setting->value);
		buffer_printf(out, " --%s ", syntax[setting->kind].option);
		append_shell_word(out, word.data);
	}
}

bool flag_takes_one_item(const char *name)
{
	return IS_ONE_OF(name, "service-account-issuer", "service-account-key-file", "tls-sni-cert-key",
	                 "oidc-required-claim");
}

static const char *separators_of(const char *name)
{
	return flag_takes_one_item(name) ? "" : ",";
}

/* Their items are KEY=VALUE, with one value for each key. */
static bool flag_has_keyed_items(const char *name)
{
	return IS_ONE_OF(name, "feature-gates", "runtime-config");
}

/* Whether `item` is `wanted`, or has it as its key. */
static bool item_matches(const char *item, const char *wanted)
{
	return streq(item, wanted) || after_prefix(after_prefix(item, wanted), "=");
}

/* Whether `item` gives another value to the key of the setting's item. */
static bool item_competes(const char *item, const struct setting *setting)
{
	AUTO_FREE char *key = xformat("%.*s", (int)strcspn(setting->value, "="), setting->value);

	/* Of "NAME" and "-NAME", the controller manager takes the first. */
	if (streq(setting->name, "controllers"))
		return streq(after_prefix(item, "-"), setting->value) ||
		       streq(item, after_prefix(setting->value, "-"));
	return flag_has_keyed_items(setting->name) && item_matches(item, key) && !streq(item, setting->value);
}

/* If both could not hold at once, each run would undo the one or the other. */
static bool contradicts(const struct setting *a, const struct setting *b)
{
	if (a->kind > b->kind)
		return contradicts(b, a);
	if (!streq(a->name, b->name) || (a->kind == SETTING_MOUNT) != (b->kind == SETTING_MOUNT))
		return false;
	if (a->kind == SETTING_MOUNT)
		return !streq(a->value, b->value);
	if (a->kind == SETTING_DROP && b->kind == SETTING_ADD)
		return item_matches(b->value, a->value);
	if (a->kind == SETTING_ADD && b->kind == SETTING_ADD)
		return item_competes(a->value, b);
	return a->kind != b->kind && b->kind != SETTING_IMAGE;
}

static int parse_flag(struct settings *settings, enum setting_kind kind, const char *argument,
                      struct error *err)
{
	static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.";
	const char *option = syntax[kind].option;
	AUTO_FREE char *name = xformat("%.*s", (int)strcspn(argument, "="), argument);
	const char *value = after_prefix(argument + strlen(name), "=");

	if (name[0] == '-') {
		error_set(err, FAILURE_INPUT,
		          "--%s takes the flag's name with no dashes in front, not '%.100s'", option, name);
		return fail_advising(err, "Try '--%s %.100s%s'", option, name + strspn(name, "-"),
		                     kind == SETTING_UNSET ? "" : "=...");
	}
	if (is_empty(name) || name[strspn(name, letters)])
		return fail(err, FAILURE_INPUT, "--%s: '%.100s' is not the name of a flag", option, name);
	if ((kind == SETTING_UNSET) != (value == NULL))
		return fail(err, FAILURE_INPUT, "--%s takes %s, and %.100s has %s value", option,
		            syntax[kind].form, name, value ? "a" : "no");
	if (kind == SETTING_UNSET || kind == SETTING_FLAG) {
		settings_add(settings, kind, name, value);
		return 0;
	}

	AUTO_FREE char *items = xstrdup(value);
	char *rest = items;
	for (const char *item; (item = strsep(&rest, separators_of(name)));) {
		if (is_empty(item) || item[0] == ' ' || has_suffix(item, " "))
			return fail(err, FAILURE_INPUT,
			            "--%s %.100s: an item is empty, or has a space around it", option, name);
		settings_add(settings, kind, name, item);
	}
	return 0;
}

static int parse_mount(struct settings *settings, const char *argument, struct error *err)
{
	AUTO(buffer_clear) struct buffer path = {0};
	const char *access = after_prefix(strchr(argument, ':'), ":");

	buffer_printf(&path, "%.*s/", (int)strcspn(argument, ":"), argument);
	while (strstr(path.data, "//"))
		buffer_replace_all(&path, "//", "/");
	if (access && !IS_ONE_OF(access, "rw", "ro")) {
		error_set(err, FAILURE_INPUT, "--mount takes PATH[:rw], not '%.200s'", argument);
		return fail_advising(err, "The path is the same on the host and in the container");
	}
	if (argument[0] != '/' || path.size == 1 || strstr(path.data, "/../") || strstr(path.data, "/./"))
		return fail(
		        err, FAILURE_INPUT,
		        "--mount takes an absolute path below the root, with no '.' or '..', not '%.200s'",
		        argument);
	buffer_truncate(&path, path.size - 1);
	settings_add(settings, SETTING_MOUNT, path.data, access);
	return 0;
}

int settings_parse(struct settings *settings, enum setting_kind kind, const char *argument, struct error *err)
{
	AUTO(buffer_clear) struct buffer printable = {0};
	int result = 0;

	/* A script that was saved with CRLF leaves a carriage return at the end of its last word. */
	append_printable(&printable, argument);
	if (!streq(buffer_text(&printable), argument))
		return fail(err, FAILURE_INPUT, "--%s %.*s: it has a control character, or is not UTF-8",
		            syntax[kind].option, (int)strcspn(argument, "="), argument);

	if (kind == SETTING_IMAGE)
		settings_add(settings, kind, argument, NULL);
	else if (kind == SETTING_MOUNT)
		result = parse_mount(settings, argument, err);
	else
		result = parse_flag(settings, kind, argument, err);
	if (result < 0)
		return -1;

	ARRAY_FOREACH (later, settings->list)
		for (const struct setting *other = settings->list.items; other < later; other++)
			if (contradicts(other, later))
				return fail(err, FAILURE_INPUT,
				            "--%s and --%s contradict each other about %.200s",
				            syntax[other->kind].option, syntax[later->kind].option,
				            later->name);
	return 0;
}

/* One reading of the manifest, and the edit that a setting asks for. That has no target if it needs none. */
struct pass {
	struct arena arena;
	struct manifest manifest;
	struct component component;
	struct yaml_edit edit;
};

static void pass_clear(struct pass *pass)
{
	component_clear(&pass->component);
	manifest_clear(&pass->manifest);
	arena_clear(&pass->arena);
}

static const char *quoted(struct pass *pass, const char *text)
{
	AUTO(buffer_clear) struct buffer json = {0};

	json_quote(&json, text, strlen(text));
	return arena_strdup(&pass->arena, json.data);
}

static void put_member(struct pass *pass, const struct value *object, const char *key, const char *json)
{
	pass->edit = (struct yaml_edit){.kind = YAML_EDIT_APPEND, .target = object, .key = key, .json = json};
	VALUE_FOREACH (member, object)
		if (streq(member->key, key))
			pass->edit =
			        (struct yaml_edit){.kind = YAML_EDIT_REPLACE, .target = member, .json = json};
}

static void append_item(struct pass *pass, const struct value *object, const char *key, const char *json)
{
	if (value_get(object, key))
		pass->edit = (struct yaml_edit){
		        .kind = YAML_EDIT_APPEND, .target = value_get(object, key), .json = json};
	else
		put_member(pass, object, key, arena_format(&pass->arena, "[%s]", json));
}

static void append_flag(struct pass *pass, const char *name, const char *value)
{
	const struct value *container = pass->component.container;
	const char *list = value_first(value_get(container, "args")) ? "args" : "command";

	append_item(pass, container, list, quoted(pass, arena_format(&pass->arena, "--%s=%s", name, value)));
}

/* Of two words the value goes first, and the next pass finds the name alone. */
static void remove_flag(struct pass *pass, const struct component_flag *flag)
{
	pass->edit = (struct yaml_edit){.kind = YAML_EDIT_REMOVE, .target = flag->value_word ?: flag->word};
}

/* The flag keeps its spelling. It stays two words too, unless the value would then look like a flag. */
static void change_flag(struct pass *pass, const struct component_flag *flag, const char *value)
{
	const char *word = flag->word->text;

	if (flag->value_word && value[0] == '-') {
		remove_flag(pass, flag);
		return;
	}
	if (!flag->value_word)
		value = arena_format(&pass->arena, "%.*s=%s", (int)strcspn(word, "="), word, value);
	pass->edit = (struct yaml_edit){.kind = YAML_EDIT_REPLACE,
	                                .target = flag->value_word ?: flag->word,
	                                .json = quoted(pass, value)};
}

/* Gives the flag each value that the settings have for it, in order, and no other. `name` is its usual
 * spelling. */
static void set_values(struct pass *pass, const struct settings *settings, const struct setting *setting,
                       const char *name)
{
	AUTO(strings_clear) struct strings values = {0};
	size_t seen = 0;

	ARRAY_FOREACH (other, settings->list)
		if (other->kind == SETTING_FLAG && streq(other->name, setting->name))
			strings_add(&values, other->value);

	ARRAY_FOREACH (flag, pass->component.flags) {
		if (!streq(flag->name, name) || pass->edit.target)
			continue;
		if (seen >= values.count)
			remove_flag(pass, flag);
		else if (!streq(flag->value, values.items[seen]))
			change_flag(pass, flag, values.items[seen]);
		seen++;
	}
	if (!pass->edit.target && seen < values.count)
		append_flag(pass, name, values.items[seen]);
}

/* The list with the setting's item dropped, or put in the place of one that competes with it. */
static const char *revise_list(struct pass *pass, const char *list, const struct setting *setting)
{
	AUTO(strings_clear) struct strings items = {0};
	AUTO(buffer_clear) struct buffer revised = {0};
	char *rest = arena_strdup(&pass->arena, list);

	for (const char *item; (item = strsep(&rest, separators_of(setting->name)));) {
		const char *trimmed = item + strspn(item, " ");

		if (setting->kind == SETTING_ADD && item_competes(trimmed, setting))
			strings_add(&items, setting->value);
		else if (setting->kind == SETTING_ADD || !item_matches(trimmed, setting->value))
			strings_add(&items, item);
	}
	strings_join(&items, ",", &revised);
	return arena_strdup(&pass->arena, buffer_text(&revised));
}

static void set_item(struct pass *pass, const struct setting *setting, const char *name)
{
	AUTO(strings_clear) struct strings items = {0};
	const struct component_flag *last = NULL;
	bool is_there = false;

	ARRAY_FOREACH (flag, pass->component.flags) {
		if (!streq(flag->name, name))
			continue;
		last = flag;
		is_there |= streq(flag->value, setting->value);

		const char *revised = revise_list(pass, flag->value, setting);
		if (streq(revised, flag->value))
			continue;
		if (is_empty(revised))
			remove_flag(pass, flag);
		else
			change_flag(pass, flag, revised);
		return;
	}
	if (setting->kind == SETTING_DROP || is_there)
		return;

	component_flag_items(&pass->component, name, &items);
	ARRAY_FOREACH (item, items)
		if (streq(*item + strspn(*item, " "), setting->value))
			return;
	if (!last || flag_takes_one_item(name))
		append_flag(pass, name, setting->value);
	else if (is_empty(last->value))
		change_flag(pass, last, setting->value);
	else
		change_flag(pass, last, arena_format(&pass->arena, "%s,%s", last->value, setting->value));
}

/* A shell may also stand behind a wrapper, such as env or tini, or be the image's entrypoint. */
static bool runs_a_script(const struct value *container)
{
	static const char *const lists[] = {"command", "args"};
	const char *before = NULL;

	for (size_t i = 0; i < LENGTH_OF(lists); i++) {
		VALUE_FOREACH (word, value_get(container, lists[i])) {
			const char *text = text_or(word->text, "");

			if (!before && streq(text, "-c"))
				return true;
			if (text[0] != '-' && IS_ONE_OF(basename(text), "sh", "bash", "dash", "ash", "zsh"))
				return true;
			before = text;
		}
	}
	return false;
}

/* In a program that we do not know, the word after a switch may be a subcommand. */
static bool may_be_a_switch(const struct component_flag *flag, const struct setting *setting)
{
	if (!flag->value_word || IS_ONE_OF(flag->value, "true", "false"))
		return false;
	return setting->kind == SETTING_UNSET || IS_ONE_OF(setting->value, "true", "false");
}

static int set_flag(struct pass *pass, const struct settings *settings, const struct setting *setting,
                    struct error *err)
{
	struct component *component = &pass->component;
	char *name = arena_strdup(&pass->arena, setting->name);
	bool has_word = false;

	if (runs_a_script(component->container))
		return fail(err, FAILURE_INPUT,
		            "its program is started by a shell, so its flags are part of a script");
	if (component->launch == LAUNCH_HIDDEN && !component_read_arguments(component))
		return fail(err, FAILURE_INPUT,
		            "it does not show how its program is started, so its flags are not known");
	if (component->program == PROGRAM_ETCD && component_flag(component, "config-file") &&
	    !streq(name, "config-file"))
		return fail(err, FAILURE_INPUT, "etcd has a --config-file, and so ignores all other flags");

	if (component->program != PROGRAM_OTHER && component->program != PROGRAM_ETCD)
		for (char *underscore; (underscore = strchr(name, '_'));)
			*underscore = '-';
	ARRAY_FOREACH (flag, component->flags) {
		if (!streq(flag->name, name))
			continue;
		has_word = true;
		if (component->program == PROGRAM_OTHER && may_be_a_switch(flag, setting))
			return fail(err, FAILURE_INPUT,
			            "we cannot tell whether the word after --%s is its value", name);
	}
	if (!has_word && component_flag(component, name))
		return fail(err, FAILURE_INPUT, "etcd gets --%s from an ETCD_* variable in env", name);

	if (setting->kind == SETTING_ADD || setting->kind == SETTING_DROP)
		set_item(pass, setting, name);
	else
		set_values(pass, settings, setting, name);
	return 0;
}

static const struct value *find_volume(const struct value *spec, const char *name)
{
	VALUE_FOREACH (volume, value_get(spec, "volumes"))
		if (streq(value_text(volume, "name"), name))
			return volume;
	return NULL;
}

/* The name follows from the path, so that each node gets the same. A volume that has it must be for that
 * path. */
static const char *volume_name_for(struct pass *pass, const struct value *spec, const char *path)
{
	AUTO(buffer_clear) struct buffer stem = {0};

	for (const char *letter = path; *letter && stem.size < LONGEST_VOLUME_STEM; letter++) {
		if (!isascii(*letter) || !isalnum(*letter))
			continue;
		if (!isascii(letter[-1]) || !isalnum(letter[-1]))
			buffer_separate(&stem, "-");
		buffer_printf(&stem, "%c", tolower(*letter));
	}

	const char *first = arena_strdup(&pass->arena, text_or(stem.data, "host")), *name = first;
	for (int number = 2;; number++) {
		const struct value *volume = find_volume(spec, name);

		if (!volume || streq(value_text(value_get(volume, "hostPath"), "path"), path))
			return name;
		name = arena_format(&pass->arena, "%s-%d", first, number);
	}
}

static int set_mount(struct pass *pass, const struct setting *setting, struct error *err)
{
	const struct value *spec = value_get(pass->manifest.document.root, "spec");
	const char *path = setting->name;
	const struct component_mount *mount = component_mount_of(&pass->component, path);
	AUTO_FREE char *host_path = component_host_path(&pass->component, path);
	bool read_only = !streq(setting->value, "rw");

	/* A mount that is writable stays so unless ":ro" is spelt out, as the program may depend on that. */
	if (mount && streq(host_path, path) && (!setting->value || mount->read_only == read_only))
		return 0;
	if (mount && streq(mount->path, path)) {
		if (!streq(host_path, path))
			return fail(err, FAILURE_INPUT, "its container already has %.300s mounted at %.300s",
			            text_or(host_path, "another kind of volume"), path);
		put_member(pass, mount->mount, "readOnly", read_only ? "true" : "false");
		return 0;
	}

	const char *name = volume_name_for(pass, spec, path);
	if (!find_volume(spec, name))
		append_item(pass, spec, "volumes",
		            arena_format(&pass->arena,
		                         "{\"hostPath\": {\"path\": %s, \"type\": \"%s\"}, \"name\": \"%s\"}",
		                         quoted(pass, path),
		                         text_or(setting->host_path_type, "DirectoryOrCreate"), name));
	else
		append_item(pass, pass->component.container, "volumeMounts",
		            arena_format(&pass->arena, "{\"mountPath\": %s, \"name\": \"%s\"%s}",
		                         quoted(pass, path), name, read_only ? ", \"readOnly\": true" : ""));
	return 0;
}

static int find_edit(struct pass *pass, const struct settings *settings, const struct setting *setting,
                     struct error *err)
{
	if (!pass->component.container)
		return fail(err, FAILURE_INPUT, "it has no container");
	if (setting->kind == SETTING_MOUNT)
		return set_mount(pass, setting, err);
	if (setting->kind != SETTING_IMAGE)
		return set_flag(pass, settings, setting, err);
	if (!streq(pass->component.image, setting->name))
		put_member(pass, pass->component.container, "image", quoted(pass, setting->name));
	return 0;
}

static int apply_one(const struct settings *settings, const struct setting *setting, struct buffer *text,
                     struct error *err)
{
	for (int edits = 0; edits < MOST_EDITS; edits++) {
		AUTO(pass_clear) struct pass pass = {0};
		AUTO(buffer_clear) struct buffer edited = {0};

		if (manifest_parse(text, &pass.manifest, err) < 0)
			return -1;
		pass.component = component_of(&pass.manifest);
		if (find_edit(&pass, settings, setting, err) < 0)
			return -1;
		if (!pass.edit.target)
			return 0;
		if (!yaml_edit_apply(text, pass.manifest.document.root, &pass.edit, &edited))
			return fail(
			        err, FAILURE_INPUT,
			        "line %u: the place for --%s %.200s cannot be edited by itself, as when a YAML anchor shares it",
			        pass.edit.target->line, syntax[setting->kind].option, setting->name);
		buffer_clear(text);
		*text = TAKE(edited);
	}
	return fail(err, FAILURE_INPUT, "--%s %.200s needs more than %d edits", syntax[setting->kind].option,
	            setting->name, MOST_EDITS);
}

int settings_apply(const struct settings *settings, struct buffer *text, struct error *err)
{
	for (enum setting_kind kind = 0; kind < SETTING_KINDS; kind++)
		ARRAY_FOREACH (setting, settings->list)
			if (setting->kind == kind && apply_one(settings, setting, text, err) < 0)
				return -1;
	return 0;
}
