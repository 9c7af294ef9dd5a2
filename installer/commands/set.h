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

/* A change that is ready to be made. Zero is empty. */
struct set {
	struct buffer text;
	struct bundle_files side_files;
	/* The directories that its mounts need, each before those within it. */
	struct strings missing;
};

/* Edits `text`, a manifest of the pod that `request` names, and lends the side files to the request. */
int set_prepare(struct set *set, struct invocation *invocation, struct install_request *request,
                const struct buffer *text, struct error *err);
/* Creates the directories and makes the change. They go again if nothing goes live. */
int set_run(const struct set *set, struct invocation *invocation, const struct install_request *request,
            struct apply *apply, struct error *err);
void set_clear(struct set *set);
