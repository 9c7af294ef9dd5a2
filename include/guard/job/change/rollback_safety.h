/* Going back must never destroy. A trial asks here before it goes back, and our advice before it says to. */
#pragma once

#include "guard/check/encryption.h"
#include "guard/job/session.h"

/* For an admin who waits, and for `status`. */
#define BRIEF_LOOK_AT_DATA SECONDS(2)

struct rollback_question {
	const char *pod;
	/* As go_back() takes it. */
	int64_t to_revision;
	enum service_record service;
	/* The live etcd has been seen to serve this cluster's data, or must be taken to. */
	bool serves_cluster;
	/* How long etcd may take. With none it is not asked. */
	msec_t patience;
	/* Client addresses of etcd's other members, or NULL. */
	const struct strings *etcd_peers;
};

/*
 * It asks etcd only if the two manifests give cause to, and fails only on a stop signal. A disk that cannot
 * be read is for the rollback to report.
 */
int rollback_judge_safety(const struct session *session, const struct rollback_question *question,
                          struct rollback_safety *safety, struct error *err);
