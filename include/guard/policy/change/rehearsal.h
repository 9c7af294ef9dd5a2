/* What a rehearsal's pod shows about the manifest. */
#pragma once

#include "guard/model/check.h"
#include "guard/model/component.h"
#include "guard/model/runtime.h"

/* How long each stage may take. Unless an image is pulled, all of them together take a few seconds. */
#define REHEARSAL_PICK_UP SECONDS(25) /* a kubelet that misses a new file finds it within 20 s */
#define REHEARSAL_PULL SECONDS(60)
#define REHEARSAL_RUN SECONDS(30)

/* What the node shows. The times are on any one clock. */
struct rehearsal_evidence {
	const struct sandbox *sandbox; /* with its containers' statuses; NULL if there is none yet */
	enum image_presence image;
	msec_t started_at;
	msec_t image_absent_at; /* when the image was last seen to be absent, or 0 */
};

/* The pod's container if it has exited, or NULL. */
const struct runtime_container *rehearsal_exited_container(const struct rehearsal_evidence *evidence);

enum rehearsal_outcome {
	REHEARSAL_PENDING,
	REHEARSAL_PASSED,
	REHEARSAL_FAILED,   /* the program refused to run, or is not in the image */
	REHEARSAL_NO_IMAGE, /* the real pod would wait for it too, with the old one gone */
	REHEARSAL_SKIPPED,  /* nothing was learnt about the manifest */
};

struct rehearsal_judgement {
	enum rehearsal_outcome outcome;
	char reason[400]; /* for any outcome but REHEARSAL_PASSED */
};

/* Judges the pod that only prints the program's version. `kubelet_complaint` may be NULL. */
struct rehearsal_judgement rehearsal_judge_flags(const struct component *component,
                                                 const struct rehearsal_evidence *evidence,
                                                 const char *kubelet_complaint, msec_t now);
/*
 * Judges the exit of a program that was meant to keep running: failed or skipped. `complaint` may be NULL.
 * `replaced_files` are the paths at which the container had a copy of ours.
 */
struct rehearsal_judgement rehearsal_judge_early_exit(const struct component *component,
                                                      const struct runtime_container *container,
                                                      const char *complaint,
                                                      const struct strings *replaced_files);

/* One round of questions to a rehearsed kube-apiserver. */
struct rehearsal_round {
	/* The HTTP status of /readyz, or 0 if there was none. */
	long readiness;
	/* Only a check that passes on the live server can be among the failed ones. */
	const struct checks *answers;
	/* A request may have timed out. */
	bool was_slow;
};

/* Since when the checks have failed in a way that counts. Start with zero. */
struct rehearsal_streak {
	long readiness;
	msec_t since;
};

/* Gives passed, failed or pending. */
struct rehearsal_judgement rehearsal_judge_round(struct rehearsal_streak *streak,
                                                 const struct rehearsal_round *round, msec_t now);

/* What kube-apiserver says of a value that it cannot decrypt, or NULL. The caller frees it. */
char *rehearsal_decryption_failure(const struct strings *log);
