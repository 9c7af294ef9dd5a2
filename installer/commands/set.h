/* What `set` shares with `start`, which can change the manifest that it puts back. */
#pragma once

#include "commands/change.h"
#include "guard/model/settings.h"

struct set_options {
	/* It comes first, where change.c expects it. */
	struct change_options change;
	/* By enum setting_kind, but for the image. */
	struct strings settings[SETTING_KINDS];
	char *image;
};

/* The settings, and all the flags of a change. */
extern const struct flag set_flags[];

/* Whether the command line asks for any change to the manifest or its side files. */
bool set_is_asked(const struct set_options *options);
/*
 * Makes the change that the options ask for in `text`, a manifest of the pod that `request` names. It creates
 * the directories that the change needs, and takes them away again if nothing goes live.
 */
int set_run(struct invocation *invocation, struct install_request *request, const struct buffer *text,
            struct apply *apply, struct error *err);
