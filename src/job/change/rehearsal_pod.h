/* One pod of a rehearsal: handed to the kubelet as a file, and watched in the container runtime. */
#pragma once

#include "guard/job/session.h"
#include "guard/policy/change/rehearsal.h"
#include "guard/policy/change/rehearsal_manifest.h"
#include "guard/store/rehearsal_file.h"

/* Zero is no pod. Clearing it has the kubelet stop the pod. */
struct rehearsal_pod {
	struct rehearsal_file file;
	char *files_dir;
	struct sandboxes sandboxes;
	/* It points into `sandboxes`. */
	struct rehearsal_evidence evidence;
};

/* For a pod that runs for real: makes its scratch directory, and gives `setting` its name and spare ports. */
int rehearsal_pod_prepare(struct rehearsal_pod *pod, const struct session *session,
                          struct rehearsal_setting *setting, struct error *err);
/* Puts a file in the pod's REHEARSAL_FILES. */
int rehearsal_pod_provide(const struct rehearsal_pod *pod, const char *name, const struct buffer *content,
                          struct error *err);
int rehearsal_pod_start(struct rehearsal_pod *pod, const struct buffer *manifest, struct error *err);

/* Renews the evidence of the sandbox. It fails if no runtime answers. Deadlines are monotonic. */
int rehearsal_pod_observe(struct rehearsal_pod *pod, const struct session *session, msec_t deadline,
                          struct error *err);
/* Pauses until the next look, and shows `state`, such as "waiting for etcd". It fails at the deadline. */
int rehearsal_pod_pause(const struct rehearsal_pod *pod, const struct session *session, const char *state,
                        msec_t deadline, struct error *err);
/* Appends what can be read of the end of its log. The kubelet deletes that soon after the pod is cleared. */
void rehearsal_pod_log(const struct rehearsal_pod *pod, struct strings *lines);
/* The line of that log which says why it failed, or NULL. The caller frees it. */
char *rehearsal_pod_complaint(const struct rehearsal_pod *pod);

void rehearsal_pod_clear(struct rehearsal_pod *pod);
