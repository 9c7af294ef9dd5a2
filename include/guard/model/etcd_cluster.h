/* What etcd said of itself at one moment, and what follows for the quorum. etcd/cluster.h asks. */
#pragma once

#include "guard/base/text.h"

#define ETCD_DEFAULT_QUOTA ((int64_t)2 << 30)

/* What came of dialling one address. */
enum etcd_contact {
	ETCD_NOT_DIALLED,
	/* Nothing listens there. */
	ETCD_REFUSED,
	ETCD_SILENT,
	/* One end did not accept the other's certificate. */
	ETCD_DISTRUSTED,
	/* It hung up, or said what this etcd would not. */
	ETCD_NONSENSE,
	ETCD_ANSWERED,
};

/* How we know of a client address. */
enum etcd_source {
	/* From a list of members, or from the caller. */
	ETCD_HEARD_OF,
	/* From the manifest of this node's member. */
	ETCD_LISTENED_ON,
	ETCD_ADVERTISED,
	/* From the manifest of this node's API server. It is dialled with that server's credentials. */
	ETCD_USED_BY_API_SERVER,
};

struct etcd_address {
	const char *url;
	enum etcd_source source;
	enum etcd_contact contact;
	/* Who answered, or else why nobody did. */
	uint64_t member_id;
	const char *problem;
};

struct etcd_member {
	uint64_t id;
	/* Never empty: a member that has not started yet is named by its id. */
	const char *name;
	bool is_learner, is_leader;
	/* It is the one that this node's manifest runs. */
	bool is_local;
	struct strings peer_urls, client_urls;

	/* It told us its status just now, under its own id. */
	bool answered;
	/* It has all that was committed. A voter proves that by a linearizable read, which needs the quorum.
	 */
	bool is_caught_up;
	/* It is caught up, agrees on who the members are, is not corrupt, and its peers can dial it. */
	bool is_healthy;
	/* Why it is not healthy, as a clause such as "it has no leader". NULL if it is. */
	const char *problem;

	/* At its peer address, where `peer_problem` says what went wrong. Only a member's node can dial it.
	 */
	enum etcd_contact peer_contact;
	const char *peer_url, *peer_problem;

	/* These are zero unless it answered. */
	const char *version;
	bool has_leader;
	int64_t db_size, db_size_in_use;
};

enum etcd_alarm_type {
	/* The values are etcd's own. */
	ETCD_ALARM_NOSPACE = 1,
	ETCD_ALARM_CORRUPT = 2,
};

struct etcd_alarm {
	enum etcd_alarm_type type;
	/* The member that it is about. Some releases leave it zero. */
	uint64_t member_id;
};

enum etcd_sight {
	/* The manifests give no address, or credentials that we cannot read. Nothing is known. */
	ETCD_NOT_ASKED,
	/* We asked, and nobody listed the members. */
	ETCD_UNANSWERED,
	ETCD_SEEN,
};

/* Zero is a cluster that was not asked. */
struct etcd_cluster {
	struct arena arena;
	enum etcd_sight sight;
	/* Why it was not seen. */
	const char *problem;
	/* Each client address that was dialled. */
	ARRAY(struct etcd_address) addresses;

	uint64_t id;
	/* Sorted by name. */
	ARRAY(struct etcd_member) members;
	ARRAY(struct etcd_alarm) alarms;
	/* Of this node's member if it answered, or else of the largest database. */
	int64_t db_size, db_size_in_use, revision;
	/* Zero if there is none, or if it is unknown, as for an external etcd before 3.6. */
	int64_t quota;
};

void etcd_cluster_clear(struct etcd_cluster *cluster);

/* Each gives NULL if there is none. */
const struct etcd_member *etcd_local_member(const struct etcd_cluster *cluster);
const struct etcd_member *etcd_leader(const struct etcd_cluster *cluster);
const struct etcd_member *etcd_member_by_id(const struct etcd_cluster *cluster, uint64_t id);

/* "NOSPACE" or "CORRUPT". */
const char *etcd_alarm_name(enum etcd_alarm_type type);
size_t etcd_voter_count(const struct etcd_cluster *cluster);
/* Whether a voter has just proved that there is one. False if the cluster was not seen. */
bool etcd_has_quorum(const struct etcd_cluster *cluster);

/* What it would cost to restart a member now. */
enum etcd_restart {
	/* The cluster was not seen. */
	ETCD_RESTART_UNKNOWN,
	/* It is a learner, or the other healthy voters are a quorum. */
	ETCD_RESTART_SAFE,
	/* The cluster has no such member: etcd is external, or this node's member was removed. */
	ETCD_RESTART_NO_MEMBER,
	/* With one voter, or two that are healthy, any restart stops etcd for a while. Waiting cannot help.
	 */
	ETCD_RESTART_ONLY_VOTER,
	ETCD_RESTART_ONE_OF_TWO,
	/* There is a quorum, and it needs this member until another recovers. */
	ETCD_RESTART_COSTS_QUORUM,
	/* There is no quorum to lose. */
	ETCD_RESTART_NO_QUORUM,
};

/* `member` may be NULL. If `reason` is not, a clause is appended that names each voter that is not healthy.
 */
enum etcd_restart etcd_restart_cost(const struct etcd_cluster *cluster, const struct etcd_member *member,
                                    struct buffer *reason);
/* Appends "; NAME is not healthy: PROBLEM" for each such voter but `except`, which may be NULL. */
void etcd_describe_sick_voters(const struct etcd_cluster *cluster, const struct etcd_member *except,
                               struct buffer *out);
