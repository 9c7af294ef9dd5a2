/* The raw answers that etcd/cluster.c collects, and the view that is made of them. Nothing here does I/O. */
#pragma once

#include "guard/etcd/access.h"

/* etcd advises seven members at most. A longer list is nonsense, and must not make us dial without end. */
#define ETCD_MOST_MEMBERS 32
#define ETCD_MOST_URLS 8

enum etcd_question {
	ETCD_ASK_STATUS,
	ETCD_ASK_MEMBERS,
	/* A linearizable read. The member serves it only once a quorum has confirmed what is committed, and
	 * it has applied that. */
	ETCD_ASK_READ,
	ETCD_QUESTION_COUNT,
};

/* What one client address said. */
struct etcd_interview {
	struct etcd_endpoint endpoint;
	struct grpc_answer answers[ETCD_QUESTION_COUNT];
};

/* What one peer address said to "GET /members". */
struct etcd_peer_visit {
	const char *url;
	struct http_exchange exchange;
};

struct etcd_survey {
	ARRAY(struct etcd_interview *) interviews;
	ARRAY(struct etcd_peer_visit *) visits;
};

/* The Etcd__MemberList that was given there, or NULL if there was none that makes sense. */
const void *etcd_interview_members(const struct etcd_interview *interview);
/* Appends the client URLs that a peer's answer lists. */
void etcd_visit_client_urls(const struct etcd_peer_visit *visit, struct strings *urls);
/* Fills a zeroed cluster. */
void etcd_survey_conclude(const struct etcd_survey *survey, const struct etcd_access *access,
                          struct etcd_cluster *cluster);
