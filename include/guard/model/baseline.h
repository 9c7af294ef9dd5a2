/* What worked before a change, and so must work after it. It is stored for `resume`, and holds no secret. */
#pragma once

#include "guard/model/check.h"

/* Zero is a baseline in which nothing has passed. Each fact may be NULL, empty or 0 for "not seen". */
struct baseline {
	struct arena arena;
	/* The checks that passed, each as NAME, or as NAME:SUBJECT if the answer has a subject. */
	struct strings passed;
	/* The names that --skip-check gave. */
	struct strings skipped;

	/* Where the admin's credentials came from. Others may be refused through no fault of the change. */
	const char *credentials;
	/* These tell this cluster's data from any other. A restored snapshot keeps them. */
	const char *kube_system_uid;
	const char *node_uid;
	/* Who issues service-account tokens, and the ids of the public keys of which one has signed them. */
	const char *token_issuer;
	struct strings token_key_ids;
	/* The leader's Lease of the program that is changed. */
	const char *leader;
	msec_t leader_renewed;
	/* For a change of etcd: the ids of its cluster and its member, and a client address of each other
	 * member. */
	const char *etcd_member;
	struct strings etcd_peers;
};

/* Notes the answers that have passed or were skipped. They may be of any checks. */
void baseline_note(struct baseline *baseline, const struct checks *checks);
/* `subject` is NULL for an answer that has none. */
bool baseline_has_passed(const struct baseline *baseline, const char *name, const char *subject);
/*
 * Answers for a check that is skipped or did not pass before, and returns whether it is one. `before` is NULL
 * until the change is made, and `skipped` may be NULL.
 */
bool baseline_add_if_unasked(const struct baseline *before, const struct strings *skipped, const char *name,
                             struct checks *checks);

/* Writes an object under `key`. */
void baseline_write_json(const struct baseline *baseline, struct json_writer *json, const char *key);
/* Reads that object into a zeroed baseline, which the caller clears even on failure. NULL is an empty one. */
int baseline_parse(const struct value *object, struct baseline *baseline, struct error *err);
void baseline_clear(struct baseline *baseline);
