/* Whether a handover is safe on this node. */
#pragma once

#include "guard/job/change/handover.h"
#include "guard/observe/static_pod.h"

/* Fails with FAILURE_INPUT, and says why, unless a handover is safe. It changes nothing. */
int handover_check(struct session *session, const struct handover_request *request, struct error *err);
/* The part of that which fails for a side file that a running server reads again. */
int handover_check_side_files(const struct handover_request *request, struct error *err);
/* For a change without one: says so if it takes down the only API server, and a handover would not. */
int handover_suggest(struct session *session, const struct handover_request *request, struct error *err);

/* Turns the reason in `err` into the refusal of a handover, unless it is a signal. It is -1. */
int handover_refuse(struct error *err);
/* Fails if the node has an open handover. */
int handover_refuse_second(const struct session *session, const struct store *store, struct error *err);

/*
 * Opens `pod` and looks once. `*server` is the running container of the live manifest's own pod. It is NULL
 * if there is none, or if an earlier pod still runs.
 */
int handover_find_server(struct session *session, const struct snapshot *snapshot,
                         struct static_pod_watch *pod, const struct runtime_container **server,
                         struct error *err);
