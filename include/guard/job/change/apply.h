/* An install of a plain manifest that finds out for itself what `install` must be told. */
#pragma once

#include "guard/job/change/install.h"

/* The pointers are borrowed. */
struct apply_request {
	/* What to call the new manifest in messages. */
	const char *file;
	/* The static pod. NULL is the one that the manifest defines. */
	const char *pod;
	/* The rest are as in struct install_request. With no selector, the peers are found. */
	const struct bundle_files *side_files;
	const struct digest *based_on;
	bool is_restart;
	struct validation validation;
	bool rehearses;
	struct guard_rules guard;
	struct peer_rules peers;
	struct trial_rules trial;

	bool offline;
	/* The admin has chosen these, so they are not adapted to the change. */
	bool settle_is_given;
	bool trial_is_given;
};

/* Zero has done nothing. It must stay in place. */
struct apply {
	/* apply_prepare() sets these. */
	char *pod;
	struct strings diff;
	/* What apply_run() has done. */
	struct install install;

	/* The rest is private. */
	struct session *session;
	struct apply_request request;
	struct buffer typed_text;
	struct disk disk;
	bool side_files_change;
	char *selector;
};

/* Finds the pod that `text` changes, and how. It reads only the disk. For a restart, `text` is the live one.
 */
int apply_prepare(struct apply *apply, struct session *session, const struct apply_request *request,
                  const struct buffer *text, struct error *err);
/* Lints, rehearses, takes a turn, installs, confirms and perhaps goes back. The verdict is that of an
 * install. */
int apply_run(struct apply *apply, msec_t timeout, struct verdict *verdict, struct error *err);
/* Leaves it zero. */
void apply_clear(struct apply *apply);
