/* Where a node keeps its manifests and revisions, and how to name those places in a suggested command. */
#pragma once

#include "guard/base/error.h"

#define DEFAULT_RESOURCE_DIR "/etc/kubernetes/static-pod-resources"
#define DEFAULT_MANIFEST_DIR "/etc/kubernetes/manifests"

struct layout {
	const char *resource_dir;
	const char *manifest_dir;
	/* Locks that a commit takes besides our own. Either may be NULL. */
	const char *lock_files[2];
};

/* Returned by value, so that it can be an argument of printf. */
struct command_line {
	char text[1024];
};

/*
 * A command to suggest to the admin: "installer-guard", the formatted words, and each directory flag that is
 * not at its default, quoted for the shell. Pass any path among the words through shell_word().
 */
struct command_line our_command(const struct layout *layout, const char *format, ...) PRINTF_LIKE(2);

/* One word of a suggested command, quoted if the shell would otherwise split or expand it. */
struct command_line shell_word(const char *word);
