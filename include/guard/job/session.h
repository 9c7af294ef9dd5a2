/* What every job needs: who listens, which node, how long, and perhaps an API server. */
#pragma once

#include "guard/kube/pod_watch.h"
#include "guard/report/report.h"

struct session {
	struct report *report;
	const char *kubeconfig, *context;
	const char *node, *namespace; /* either may be NULL for "all" */
	msec_t timeout, poll_interval;
	msec_t watch_renewal; /* see struct pod_watch */
	bool dry_run;

	msec_t started, deadline; /* of waiting */
	struct client *client;    /* NULL until connected */
	char *default_namespace;
};

/* Starts the clock. With a timeout of 0 nothing is waited for, but requests still get time. */
void session_start(struct session *session, msec_t timeout);
/* Reads the credentials, and sends nothing yet. */
int session_connect(struct session *session, struct error *err);
/* Unless a namespace was given, takes that of the credentials. */
int session_default_namespace(struct session *session, struct error *err);
int session_sleep(struct session *session, msec_t until, struct error *err);
void session_disconnect(struct session *session);
void session_clear(struct session *session);

/* A watch on the query, ready for its first list. */
struct pod_watch session_watch(const struct session *session, struct pod_query query);

struct event;
/* Spends little time on it, and only warns if it fails. */
void session_post_event(struct session *session, const struct event *event);
