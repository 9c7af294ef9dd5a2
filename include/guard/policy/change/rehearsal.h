/*
 * A rehearsal runs a manifest's image and flags with --version, in a pod of its own. The four programs of the
 * control plane parse every flag before they print their version. This makes that pod, and judges it.
 */
#pragma once

#include "guard/model/manifest.h"
#include "guard/model/runtime.h"

/* How long each stage may take. Unless an image is pulled, all of them together take about a second. */
#define REHEARSAL_PICK_UP SECONDS(25) /* a kubelet that misses a new file finds it within 20 s */
#define REHEARSAL_PULL SECONDS(60)
#define REHEARSAL_RUN SECONDS(30)

/* What to rehearse. It points into the manifest. */
struct rehearsal_plan {
	const char *obstacle; /* why the manifest cannot be rehearsed; if set, nothing else is */
	const char *program;  /* such as "etcd" */
	const char *image;
	bool never_pulls;
	const struct value *container;
};

struct rehearsal_plan rehearsal_plan(const struct manifest *manifest);
/* Appends the manifest of the pod that rehearses a plan with no obstacle. */
void rehearsal_write_pod(const struct rehearsal_plan *plan, const char *name, struct buffer *out);

/* What the node shows. The times are on any one clock. */
struct rehearsal_evidence {
	const struct sandbox *sandbox; /* with its containers' statuses; NULL if there is none yet */
	enum image_presence image;
	msec_t started_at;
	msec_t image_absent_at; /* when the image was last seen to be absent, or 0 */
};

enum rehearsal_outcome {
	REHEARSAL_PENDING,
	REHEARSAL_PASSED,
	REHEARSAL_FAILED,   /* the program refused its flags, or is not in the image */
	REHEARSAL_NO_IMAGE, /* the real pod would wait for it too, with the old one gone */
	REHEARSAL_SKIPPED,  /* nothing was learnt about the manifest */
};

struct rehearsal_judgement {
	enum rehearsal_outcome outcome;
	const struct runtime_container *container; /* if its log says why it failed */
	char reason[400];                          /* for any outcome but REHEARSAL_PASSED */
};

struct rehearsal_judgement rehearsal_judge(const struct rehearsal_plan *plan,
                                           const struct rehearsal_evidence *evidence, msec_t now);

/* The line in which a program says what it objects to, amid its usage text. NULL if there are no lines. */
const char *rehearsal_complaint(const struct strings *log);
