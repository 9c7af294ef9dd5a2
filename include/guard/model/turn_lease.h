/*
 * The Lease through which nodes take turns at restarting a static pod. docs/maintainers/turn-protocol.md has
 * the protocol.
 */
#pragma once

#include "guard/codec/crypto.h"
#include "guard/codec/json_write.h"

/* How long a holder may go from its look at the peers to its commit. Each node times it by its own clock. */
#define TURN_DURATION SECONDS(15)

/* Recognises one change on several nodes, whose manifests differ. */
struct change_id {
	/* Of what is added and removed, apart from addresses and the node's name. */
	struct digest exact;
	/* Of the fields and flags that are touched, whatever their values. */
	struct digest shape;
};

/* One run of the program on one node: "NODE_RANDOM". Empty is nobody. */
struct turn_holder {
	char id[288];
};

/* A holder's word that it is about to commit. From then on its pod may be down. */
struct turn_mark {
	bool is_set;
	/*
	 * etcd and kube-apiserver share one turn, so a change to one holds the other's Lease as well. That
	 * Lease is only reserved, and the turn is judged by the first. Release 0.2 takes this for an
	 * ordinary mark.
	 */
	bool is_reservation;
	/* The boot of the holder's node, as its Node gave it. It may be empty. */
	char boot_id[64];
	/* The manifest that goes live. */
	struct digest manifest;
	struct change_id change;
	/* The config.hash and config.seen of the mirror pod that is replaced. They are empty if there was
	 * none. */
	char replaced_hash[65];
	char replaced_seen[40];
	/* When the last of its containers started, or 0. */
	msec_t replaced_started;
	/*
	 * Unless it is 0, a pod from before the commit may still appear, and only one whose manifest was read
	 * after this time counts. It is on the holder's node's clock, as config.seen is.
	 */
	msec_t read_after;
	/* The holder tries the new pod, and will have ended the turn itself once that has been well for so
	 * long. */
	bool on_trial;
	msec_t ready_for;
};

/* A change that was undone, or that failed a check. It outlives the turn in which that happened. */
struct failed_change {
	/* Empty if there is none. */
	struct turn_holder holder;
	struct change_id change;
	char reason[400];
	/* It could not be undone. */
	bool is_still_live;
};

#define MOST_FAILED_CHANGES 8

/* Zero is a Lease that does not exist. */
struct turn_lease {
	char uid[64];
	char version[64];
	struct turn_holder holder;
	/* By the holder's clock, and so only for people to read. It may be 0. */
	msec_t since;
	struct turn_mark mark;
	/* The latest comes first, and is the only one that release 0.2 knows. The list has no gaps. */
	union {
		struct failed_change failure;
		struct failed_change failures[MOST_FAILED_CHANGES];
	};
};

/* Returned by value, so that it can be an argument of printf. */
struct turn_name {
	char text[288];
};

#define TURN_LEASE_PREFIX "installer-guard-"

/* The Lease for the static pods whose manifests have this metadata.name. It is in their namespace. */
struct turn_name turn_lease_name(const char *pod_name);
/* The node of a holder. */
struct turn_name turn_holder_node(const struct turn_holder *holder);
/* Whether the holder is somebody, and runs on this node. */
bool turn_holder_is_on(const struct turn_holder *holder, const char *node);

static inline bool turn_is_held(const struct turn_lease *lease)
{
	return !is_empty(lease->holder.id);
}

/* Whether the holder may have taken down the pod that this Lease is named after. */
static inline bool turn_is_marked(const struct turn_lease *lease)
{
	return lease->mark.is_set && !lease->mark.is_reservation;
}

/* Reads any Lease. What is missing or malformed is left at zero. */
struct turn_lease turn_lease_parse(const struct value *object);
/* Writes a Lease that the server will accept only in place of the version that `lease` has. All of
 * its text is printable ASCII. */
void turn_lease_format(const struct turn_lease *lease, const char *name, struct json_writer *json);
/* Writes only its member "spec". */
void turn_lease_format_spec(const struct turn_lease *lease, struct json_writer *json);
