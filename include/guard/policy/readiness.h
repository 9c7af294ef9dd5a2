/* Joins the runtime's evidence, our own probes and the mirror pod into one judgement of a static pod. */
#pragma once

#include "guard/model/evidence.h"

enum pod_state {
	/* The evidence says nothing either way. */
	POD_UNSEEN,
	/* The manifest's own pod, or one of its containers, is not there yet. */
	POD_NOT_STARTED,
	POD_UNREADY,
	/* It has crashed, or cannot be started. */
	POD_FAILING,
	/* It runs and has passed its probes, but a probe or the kubelet disagrees just now. */
	POD_DOUBTFUL,
	POD_WELL,
};

/* The pointers are into the evidence. */
struct readiness {
	enum pod_state state;
	/* It stays the same while the situation does, so that a wait is logged once. */
	char reason[768];
	/* What the last probe found, if that is the reason. It may be NULL. */
	const char *detail;

	/* The runtime was seen, so the state does not rest on the mirror pod alone. */
	bool from_node;
	/* The state is POD_WELL only by the word of a mirror pod that is not fresh. */
	bool needs_fresh_mirror;
	/* It is failing in a way that waiting will not repair. */
	bool hopeless;
	/* The probes of the container that keeps the pod unready, or NULL. */
	const struct container_probes *failing_probes;
	/* How long the kubelet would take to kill a container for a probe that only it can run. */
	msec_t unprobed_for;
	/* A container of an earlier pod is still running. */
	bool old_pod_runs;
	/* An earlier pod's sandbox that the kubelet has not stopped, or NULL. */
	const struct sandbox *old_sandbox;
	/* The API server is down, or was not asked, so the kubelet may be slow. */
	bool api_server_is_down;

	/* Names one unbroken stretch of running. A restart or a lapse between two looks changes it. */
	char run[256];
	/* By the mirror pod, if the runtime was not seen. */
	int64_t restarts;
	/* The manifest's own sandbox, its most recent crash, and the container whose log tells most. */
	const struct sandbox *sandbox;
	const struct runtime_container *crash;
	const struct runtime_container *culprit;

	/* How far the wall clock has been set back since the cutover. */
	msec_t clock_set_back;
	/* The wall-clock time at which time alone may change the state, or NEVER. */
	msec_t changes_at;
};

/* The sandbox of the live manifest's own pod, or NULL. `now` is the wall clock, here and below. */
const struct sandbox *readiness_find_sandbox(const struct static_pod_evidence *evidence, msec_t now);

struct readiness readiness_judge(const struct static_pod_evidence *evidence, msec_t now);
