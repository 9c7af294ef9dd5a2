/* Changes to a manifest as `set` takes them: flags of its program, mounts, and the image. */
#pragma once

#include "guard/model/component.h"

/* In the order in which they take effect. */
enum setting_kind {
	SETTING_UNSET,
	SETTING_FLAG,
	SETTING_DROP,
	SETTING_ADD,
	SETTING_MOUNT,
	SETTING_IMAGE,
	SETTING_KINDS,
};

struct setting {
	enum setting_kind kind;
	/* A flag's name, a mount's path, or the image. */
	const char *name;
	/* A flag's value or one item of it. For a mount it is "rw", "ro", or NULL for "at least read-only".
	 */
	const char *value;
	/* For a mount that is new: its hostPath's type. NULL is DirectoryOrCreate. */
	const char *host_path_type;
};

/* Zero is empty. */
struct settings {
	struct arena arena;
	ARRAY(struct setting) list;
};

/* Copies the strings. */
void settings_add(struct settings *settings, enum setting_kind kind, const char *name, const char *value);
/* Adds one as it is typed after its option. It fails if that is malformed, or contradicts an earlier one. */
int settings_parse(struct settings *settings, enum setting_kind kind, const char *argument,
                   struct error *err);
/* Appends them as they are typed, each with a space before it, and quoted for the shell. */
void settings_format(const struct settings *settings, struct buffer *out);
void settings_clear(struct settings *settings);

/*
 * Edits the manifest `text`, and keeps every other byte. What holds already is left alone. Several values for
 * one flag repeat the flag. After a failure, which is FAILURE_INPUT, `text` may have some of the edits.
 */
int settings_apply(const struct settings *settings, struct buffer *text, struct error *err);

/* Whether the flag is repeated for each item of its list, as a comma in its value separates nothing. */
bool flag_takes_one_item(const char *name);
