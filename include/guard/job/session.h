/* What every job needs: who listens, which node and directories, and perhaps an API server and a runtime. */
#pragma once

#include "guard/kube/event.h"
#include "guard/kube/watch.h"
#include "guard/model/author.h"
#include "guard/model/layout.h"
#include "guard/model/manifest.h"
#include "guard/node/runtime.h"
#include "guard/report/report.h"

/* It holds no deadline: each job is given its own. */
struct session {
	struct report *report;
	const struct layout *layout;
	/* Either may be NULL, for "all". */
	const char *node;
	const char *namespace;
	msec_t poll_interval;
	bool dry_run;
	struct author author;

	/* As the flags gave them, or NULL. */
	const char *kubeconfig;
	const char *context;
	const char *runtime_endpoint;

	/* Each is NULL until it is opened. */
	struct client *client;
	struct runtime *runtime;
	char *default_namespace;
};

/*
 * For a session that takes over another process's work: where it has no credentials of its own, it takes
 * those that the other stored. It borrows them, and either may be NULL.
 */
void session_inherit_credentials(struct session *session, const char *kubeconfig, const char *context);
/* Reads the credentials, and sends nothing yet. */
int session_connect(struct session *session, struct error *err);
/* Connects if need be, and asks once. Any answer but a refusal of the connection or the credentials will do.
 */
int session_reach_server(struct session *session, msec_t patience, struct error *err);
/* Unless a namespace was given, takes that of the credentials. */
int session_default_namespace(struct session *session, struct error *err);
/*
 * With no --namespace, a plain manifest's installers are looked for in its own namespace as well as in that
 * of the credentials. This gives the former, or NULL if the session's namespace covers it.
 */
const char *session_second_namespace(const struct session *session, const struct manifest *manifest);
/* Finds the container runtime. Finding none is a success, and then runtime_present() is false. */
int session_open_runtime(struct session *session, struct error *err);
/* Fails unless there is a runtime, it answers, and its static pods are named after our node. */
int session_require_runtime(struct session *session, struct error *err);
/* Closes the client and the runtime. */
void session_disconnect(struct session *session);
void session_clear(struct session *session);

/*
 * Lists sandboxes. A runtime that was named must answer. If one that we only found does not, this warns and
 * leaves them "not seen", so that the job goes on as it would with no runtime.
 */
int session_list_sandboxes(struct session *session, const struct sandbox_query *query,
                           struct deadline deadline, struct sandboxes *sandboxes, struct error *err);

/* The options of a watch for a wait that has a deadline. */
struct watch_options session_watch_options(const struct session *session);

/* Spends a moment on it, even if the deadline has passed, and only warns if it fails. */
void session_post_event(struct session *session, const struct event *event, struct deadline deadline);
