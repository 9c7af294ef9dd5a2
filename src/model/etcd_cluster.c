/* The arithmetic of the quorum. */
#include "guard/model/etcd_cluster.h"

void etcd_cluster_clear(struct etcd_cluster *cluster)
{
	ARRAY_FOREACH (member, cluster->members) {
		strings_clear(&member->peer_urls);
		strings_clear(&member->client_urls);
	}
	ARRAY_CLEAR(cluster->members);
	ARRAY_CLEAR(cluster->addresses);
	ARRAY_CLEAR(cluster->alarms);
	arena_clear(&cluster->arena);
	*cluster = (struct etcd_cluster){0};
}

const struct etcd_member *etcd_local_member(const struct etcd_cluster *cluster)
{
	ARRAY_FOREACH (member, cluster->members)
		if (member->is_local)
			return member;
	return NULL;
}

const struct etcd_member *etcd_leader(const struct etcd_cluster *cluster)
{
	ARRAY_FOREACH (member, cluster->members)
		if (member->is_leader)
			return member;
	return NULL;
}

const struct etcd_member *etcd_member_by_id(const struct etcd_cluster *cluster, uint64_t id)
{
	ARRAY_FOREACH (member, cluster->members)
		if (member->id == id)
			return member;
	return NULL;
}

const char *etcd_alarm_name(enum etcd_alarm_type type)
{
	return type == ETCD_ALARM_NOSPACE ? "NOSPACE" : "CORRUPT";
}

size_t etcd_voter_count(const struct etcd_cluster *cluster)
{
	size_t count = 0;

	ARRAY_FOREACH (member, cluster->members)
		count += !member->is_learner;
	return count;
}

/* One linearizable read is proof, even if a firewall keeps us from the other voters. */
bool etcd_has_quorum(const struct etcd_cluster *cluster)
{
	ARRAY_FOREACH (member, cluster->members)
		if (!member->is_learner && member->is_caught_up)
			return true;
	return false;
}

void etcd_describe_sick_voters(const struct etcd_cluster *cluster, const struct etcd_member *except,
                               struct buffer *out)
{
	ARRAY_FOREACH (member, cluster->members)
		if (member != except && !member->is_learner && !member->is_healthy)
			buffer_printf(out, "; %s is not healthy: %s", member->name, member->problem);
}

enum etcd_restart etcd_restart_cost(const struct etcd_cluster *cluster, const struct etcd_member *member,
                                    struct buffer *reason)
{
	AUTO(buffer_clear) struct buffer unwanted = {0};
	size_t voters = etcd_voter_count(cluster), needed = voters / 2 + 1, others = 0;

	if (!reason)
		reason = &unwanted;
	if (cluster->sight != ETCD_SEEN) {
		buffer_puts(reason, text_or(cluster->problem, "etcd was not asked"));
		return ETCD_RESTART_UNKNOWN;
	}
	if (!member) {
		buffer_puts(reason, "this node runs none of etcd's members");
		return ETCD_RESTART_NO_MEMBER;
	}
	if (member->is_learner) {
		buffer_printf(reason, "%s is a learner, and has no vote", member->name);
		return ETCD_RESTART_SAFE;
	}
	if (voters == 1) {
		buffer_printf(reason, "%s is etcd's only voter, so etcd stops while it restarts",
		              member->name);
		return ETCD_RESTART_ONLY_VOTER;
	}
	if (!etcd_has_quorum(cluster)) {
		buffer_puts(reason, "etcd has no quorum");
		etcd_describe_sick_voters(cluster, NULL, reason);
		return ETCD_RESTART_NO_QUORUM;
	}

	ARRAY_FOREACH (other, cluster->members)
		others += other != member && !other->is_learner && other->is_healthy;
	if (voters == 2 && others == 1) {
		buffer_puts(reason, "etcd has two voters and needs both, so it stops while either restarts");
		return ETCD_RESTART_ONE_OF_TWO;
	}
	buffer_printf(reason, "etcd needs %zu of its %zu voters, and has %zu healthy without %s", needed,
	              voters, others, member->name);
	etcd_describe_sick_voters(cluster, member, reason);
	return others >= needed ? ETCD_RESTART_SAFE : ETCD_RESTART_COSTS_QUORUM;
}
