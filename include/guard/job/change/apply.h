/* An install of a plain manifest that finds out for itself what `install` must be told. */
#pragma once

#include "guard/job/change/install.h"

/* Zero has done nothing. It must stay in place. */
struct apply {
	/* apply_prepare() sets these. */
	char *pod;
	struct strings diff;
	/* What apply_run() has done. */
	struct install install;

	/* The rest is private. */
	struct session *session;
	struct install_request request;
	struct buffer typed_text;
};

/*
 * Finds the pod that `text` changes, unless the request names it, and how. It reads only the disk. For a
 * restart, `text` is the live one.
 */
int apply_prepare(struct apply *apply, struct session *session, const struct install_request *request,
                  const struct buffer *text, struct error *err);
/* Runs the install, and has its verdict. */
int apply_run(struct apply *apply, msec_t timeout, struct verdict *verdict, struct error *err);
/* Leaves it zero. */
void apply_clear(struct apply *apply);
