/* A flag is described once, in a table. Parsing, --help, the manual and completion all read that table. */
#pragma once

#include "guard/base/text.h"

/* The value of a number or a duration that has no default and was not given. */
#define NOT_GIVEN INT64_C(-1)

/* What a flag's value must be, and the type of the member that holds it. */
enum flag_type {
	FLAG_SWITCH,     /* bool */
	FLAG_NUMBER,     /* int64_t, not negative */
	FLAG_INTEGER,    /* int64_t */
	FLAG_DURATION,   /* msec_t */
	FLAG_TEXT,       /* char * */
	FLAG_FILE,       /* char * */
	FLAG_DIRECTORY,  /* char * */
	FLAG_NAME,       /* char *: the name of a Kubernetes object */
	FLAG_STATIC_POD, /* char *: a manifest's name without ".yaml" */
	FLAG_SELECTOR,   /* char *: repeats are joined, so that all must match */
};

/* One row of a flag table. A table ends with {0}. */
struct flag {
	const char *name;
	const char *alias;
	char letter;
	enum flag_type type;
	/* Stands for the value in help. With a '|' in it, it lists the values that are allowed. */
	const char *placeholder;
	/* Of the member that holds the value, in the options struct that the table belongs to. */
	size_t offset;
	const char *help;
	/* The default, as a user would type it. */
	const char *fallback;
	/* The value when there is no '='. Such a flag never takes the next argument. */
	const char *implied;
	/* The member is a `struct strings`. The flag may be repeated, and its value is split at commas. */
	bool list;
	/* Like `list`, but a value is never split, so that it can hold any path. */
	bool repeated;
	/* An empty value means "not given", as it does for the Go installer. */
	bool may_be_empty;
	/* A row with only this and `offset` stands for all the rows of a shared table. */
	const struct flag *group;
};

bool flag_has_choices(const struct flag *flag);
/* Whether the flag takes the next argument when no value is joined to it. */
bool flag_needs_value(const struct flag *flag);
/* Whether the flag collects its values in a `struct strings`. */
bool flag_collects(const struct flag *flag);
/* Whether flag_store() would take this single value. */
bool flag_accepts(const struct flag *flag, const char *value);

/* Checks `value` and stores it in `member`. The error names the flag and what it takes. */
int flag_store(const struct flag *flag, const char *value, void *member, struct error *err);
/* Frees what `member` holds, and marks it as not given. */
void flag_reset(const struct flag *flag, void *member);
