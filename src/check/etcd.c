/* One function for each check. A change is judged by the same answers as `status` is, on both of its sides.
 */
#include "guard/check/etcd.h"

#include "guard/check/flags.h"

#include <inttypes.h>

enum {
	NEARLY_FULL_PERCENT = 80,
};

static double in_mib(int64_t bytes)
{
	return (double)bytes / (double)MIB(1);
}

/* A command for the admin, at an address that has just answered. The caller frees it. */
static char *etcdctl(const struct etcd_access *access, const struct etcd_cluster *cluster, const char *words)
{
	struct buffer command = {0};

	/* The addresses start with those of the endpoints, in the same order. */
	for (size_t i = 0; i < access->endpoints.count && i < cluster->addresses.count && !command.data; i++)
		if (cluster->addresses.items[i].contact == ETCD_ANSWERED)
			etcd_append_etcdctl(&access->endpoints.items[i], &command);
	buffer_printf(&command, "%s %s", command.data ? "" : "etcdctl", words);
	return command.data;
}

/* `before` is NULL unless a change has been made. */
static void judge_membership(const struct etcd_access *access, const struct etcd_cluster *cluster,
                             const struct baseline *before, struct checks *checks)
{
	const struct etcd_member *own = etcd_local_member(cluster);

	if (!own) {
		checks_add(checks, CHECK_ETCD_MEMBERSHIP, CHECK_FAILED,
		           "etcd does not list %s among its members", access->name);
		checks_advise(
		        checks,
		        "If it was removed, add it again with 'etcdctl member add', and start it on an empty data directory");
		return;
	}

	/* A lone member that was restored from a snapshot may have any id. */
	AUTO_FREE char *id = xformat("%" PRIx64 "/%" PRIx64, cluster->id, own->id);
	bool had_peers = before && before->etcd_peers.count > 0;
	if (!had_peers || (cluster->members.count > 1 && streq(id, before->etcd_member))) {
		checks_add(checks, CHECK_ETCD_MEMBERSHIP, CHECK_PASSED, "etcd has %zu member%s, with %s",
		           cluster->members.count, plural(cluster->members.count), own->name);
		return;
	}
	checks_add(checks, CHECK_ETCD_MEMBERSHIP, CHECK_FAILED, "%s has left its cluster, and is now %s",
	           own->name, cluster->members.count == 1 ? "the only member of its own" : "in another")
	        ->is_certain = true;
	checks_advise(
	        checks,
	        "Check etcd's --data-dir and the hostPath behind it, and that it has no --force-new-cluster");
}

static void judge_quorum(const struct etcd_cluster *cluster, const struct baseline *before,
                         struct checks *checks)
{
	const struct etcd_member *own = etcd_local_member(cluster);
	AUTO(buffer_clear) struct buffer sick = {0};

	if (etcd_has_quorum(cluster)) {
		checks_add(checks, CHECK_ETCD_QUORUM, CHECK_PASSED, "etcd has a quorum");
		return;
	}

	/* A member holds its peer port in silence while it loads its data, and may bring the quorum back. */
	bool is_loading = own && own->peer_contact == ETCD_SILENT;
	etcd_describe_sick_voters(cluster, NULL, &sick);
	checks_add(checks, CHECK_ETCD_QUORUM, CHECK_FAILED, "etcd has no quorum%s", buffer_text(&sick))
	        ->is_certain = before && cluster->members.count > 1 && !is_loading;
	checks_advise(
	        checks,
	        "%zu of etcd's %zu voters must run and reach each other. Bring back those that are down, and leave the others as they are",
	        etcd_voter_count(cluster) / 2 + 1, etcd_voter_count(cluster));
}

/* A member that nobody can dial still dials out, so it looks well until the last of its peers is like it. */
static void judge_peer_address(const struct etcd_member *own, struct checks *checks)
{
	if (own->peer_contact == ETCD_NOT_DIALLED) {
		checks_add(checks, CHECK_ETCD_PEER_ADDRESS, CHECK_NOT_SEEN,
		           "we cannot dial %s as a peer would", own->name);
		return;
	}
	if (own->peer_contact == ETCD_ANSWERED) {
		checks_add(checks, CHECK_ETCD_PEER_ADDRESS, CHECK_PASSED, "%s answers at its peer address %s",
		           own->name, own->peer_url);
		return;
	}

	/* etcd opens its ports before it does anything slow. */
	checks_add(checks, CHECK_ETCD_PEER_ADDRESS, CHECK_FAILED,
	           "%s cannot be dialled at its peer address %s: %s", own->name, own->peer_url,
	           own->peer_problem)
	        ->is_certain = own->peer_contact == ETCD_REFUSED;
	checks_advise(
	        checks,
	        "etcd must run, with that address in its --listen-peer-urls. To move it, run 'etcdctl member update' first");
}

static void judge_member(const struct etcd_member *own, struct checks *checks)
{
	if (own->is_caught_up) {
		checks_add(checks, CHECK_ETCD_MEMBER, CHECK_PASSED, "%s has caught up", own->name);
		return;
	}
	checks_add(checks, CHECK_ETCD_MEMBER, CHECK_FAILED, "%s is not healthy: %s", own->name, own->problem);
	checks_advise(
	        checks,
	        "Read etcd's log. It must reach the other members, and they must accept its --peer-cert-file");
}

/* An address that refused the member's own certificate has been dialled again with the API server's. */
static bool answers_at(const struct etcd_cluster *cluster, const struct etcd_member *member, const char *url)
{
	ARRAY_FOREACH (address, cluster->addresses)
		if (address->member_id == member->id && streq(address->url, url))
			return true;
	return false;
}

static void judge_advertised_address(const struct etcd_cluster *cluster, const struct etcd_member *own,
                                     struct checks *checks)
{
	const struct etcd_address *failed = NULL;

	ARRAY_FOREACH (address, cluster->addresses) {
		if (address->source != ETCD_ADVERTISED)
			continue;
		if (answers_at(cluster, own, address->url)) {
			checks_add(checks, CHECK_ETCD_CLIENT_ADDRESS, CHECK_PASSED,
			           "%s answers at %s, which it advertises", own->name, address->url);
			return;
		}
		failed = address;
	}
	if (!failed)
		return;
	checks_add(checks, CHECK_ETCD_CLIENT_ADDRESS, CHECK_FAILED,
	           "%s does not answer at %s, which it advertises: %s", own->name, failed->url,
	           text_or(failed->problem, "another member does"))
	        ->is_certain =
	        own->answered && failed->contact != ETCD_SILENT && failed->contact != ETCD_NONSENSE;
	checks_advise(
	        checks,
	        "That address must be in etcd's --listen-client-urls, and its --cert-file must name it");
}

/* The API server may name other members too. Those are no concern of this node's member. */
static void judge_api_servers_addresses(const struct etcd_cluster *cluster, const struct etcd_member *own,
                                        struct checks *checks)
{
	ARRAY_FOREACH (address, cluster->addresses) {
		bool is_anothers = address->member_id && address->member_id != own->id;

		ARRAY_FOREACH (member, cluster->members)
			is_anothers |= member != own && strings_contain(&member->client_urls, address->url);
		if (address->source != ETCD_USED_BY_API_SERVER || is_anothers)
			continue;

		if (address->contact == ETCD_ANSWERED) {
			checks_add(checks, CHECK_ETCD_CLIENT_ADDRESS, CHECK_PASSED,
			           "%s answers at %s, which the API server uses", own->name, address->url);
		} else {
			checks_add(checks, CHECK_ETCD_CLIENT_ADDRESS, CHECK_FAILED,
			           "%s does not answer at %s, which the API server uses: %s", own->name,
			           address->url, address->problem)
			        ->is_certain = own->answered && (address->contact == ETCD_REFUSED ||
			                                         address->contact == ETCD_DISTRUSTED);
			checks_advise(
			        checks, "%s",
			        address->contact == ETCD_DISTRUSTED
			                ? "etcd's --cert-file must be signed by the API server's --etcd-cafile, and the API server's --etcd-certfile by etcd's --trusted-ca-file"
			                : "etcd must run, and its --listen-client-urls must have the address in the API server's --etcd-servers");
		}
		checks_set_subject(checks, address->url);
	}
}

static void judge_alarms(const struct etcd_access *access, const struct etcd_cluster *cluster,
                         const struct baseline *before, struct checks *checks)
{
	AUTO_FREE char *disarm = etcdctl(access, cluster, "alarm disarm");
	const struct etcd_alarm *gravest = NULL;

	ARRAY_FOREACH (alarm, cluster->alarms)
		if (!gravest || alarm->type == ETCD_ALARM_CORRUPT)
			gravest = alarm;
	if (!gravest) {
		checks_add(checks, CHECK_ETCD_ALARMS, CHECK_PASSED, "etcd has no alarm");
		return;
	}

	const struct etcd_member *member = etcd_member_by_id(cluster, gravest->member_id);
	AUTO(buffer_clear) struct buffer sizes = {0};
	if (gravest->type == ETCD_ALARM_NOSPACE && cluster->quota > 0)
		buffer_printf(&sizes,
		              ": its database has %.1f MiB of its quota of %.1f MiB, and %.1f MiB are in use",
		              in_mib(cluster->db_size), in_mib(cluster->quota),
		              in_mib(cluster->db_size_in_use));
	checks_add(checks, CHECK_ETCD_ALARMS, CHECK_FAILED, "etcd has a %s alarm%s%s, and takes no writes%s",
	           etcd_alarm_name(gravest->type), member ? " for " : "", member ? member->name : "",
	           buffer_text(&sizes))
	        ->is_certain = true;

	if (gravest->type == ETCD_ALARM_CORRUPT) {
		checks_advise(checks, "Replace that member, or restore a snapshot; then run '%s'", disarm);
		return;
	}
	/* The alarm is new, so the trial goes back and disarms it. */
	if (before && baseline_has_passed(before, CHECK_ETCD_ALARMS, NULL)) {
		checks_advise(checks, "Give etcd a larger --quota-backend-bytes, which is in bytes");
		return;
	}
	/* The alarm is raised by the write that would pass the quota, so a full database is just below it. */
	if (cluster->db_size < cluster->quota / 100 * NEARLY_FULL_PERCENT) {
		checks_advise(
		        checks,
		        "Once every member is below its --quota-backend-bytes, as this one is, run '%s'",
		        disarm);
		return;
	}

	AUTO_FREE char *words = xformat("compact --physical %" PRId64, cluster->revision);
	AUTO_FREE char *compact = etcdctl(access, cluster, words);
	AUTO_FREE char *defragment = etcdctl(access, cluster, "--command-timeout=5m defrag --cluster");
	checks_advise(checks,
	              "Run '%s', '%s' and '%s'. If that frees too little, raise etcd's --quota-backend-bytes",
	              compact, defragment, disarm);
}

static void judge_quota(const struct etcd_cluster *cluster, struct checks *checks)
{
	const int64_t quota = cluster->quota;

	if (quota <= 0 || cluster->db_size == 0) {
		checks_add(checks, CHECK_ETCD_QUOTA, CHECK_NOT_SEEN, "etcd's quota or its size is not known");
		return;
	}
	if (cluster->db_size >= quota) {
		checks_add(checks, CHECK_ETCD_QUOTA, CHECK_FAILED,
		           "etcd's database has %" PRId64 " bytes, and a quota of %" PRId64
		           " leaves no room for a write",
		           cluster->db_size, quota)
		        ->is_certain = true;
		checks_advise(
		        checks,
		        "Raise --quota-backend-bytes, which is in bytes, or compact and defragment etcd");
		return;
	}
	checks_add(checks, CHECK_ETCD_QUOTA, CHECK_PASSED,
	           "etcd's database has %.1f MiB of its quota of %.1f MiB", in_mib(cluster->db_size),
	           in_mib(quota));
	if (cluster->db_size >= quota / 100 * NEARLY_FULL_PERCENT)
		checks_advise(
		        checks,
		        "etcd stops taking writes at its quota. Raise --quota-backend-bytes, or defragment it, which would leave %.1f MiB",
		        in_mib(cluster->db_size_in_use));
}

static void judge(const struct etcd_access *access, const struct etcd_cluster *cluster,
                  const struct baseline *before, struct checks *checks)
{
	const struct etcd_member *own = etcd_local_member(cluster);

	if (cluster->sight == ETCD_NOT_ASKED) {
		checks_add(checks, CHECK_ETCD_QUORUM, CHECK_NOT_SEEN, "%s",
		           text_or(cluster->problem, "etcd was not asked"));
		return;
	}
	if (cluster->sight == ETCD_UNANSWERED) {
		checks_add(checks, CHECK_ETCD_QUORUM, CHECK_FAILED, "no member answers: %s",
		           cluster->problem);
		checks_advise(
		        checks,
		        "Check that etcd runs, its --listen-client-urls and its certificates. A member that has just started answers only once it has a quorum");
		return;
	}

	if (access->has_member)
		judge_membership(access, cluster, before, checks);
	judge_quorum(cluster, before, checks);
	if (own) {
		judge_peer_address(own, checks);
		judge_member(own, checks);
		judge_advertised_address(cluster, own, checks);
		judge_api_servers_addresses(cluster, own, checks);
	}
	judge_alarms(access, cluster, before, checks);
	judge_quota(cluster, checks);
}

void etcd_check_health(const struct etcd_access *access, const struct etcd_cluster *cluster,
                       struct checks *checks)
{
	judge(access, cluster, NULL, checks);
	ARRAY_FOREACH (member, cluster->members) {
		if (member->is_local || member->is_learner)
			continue;
		if (member->is_healthy) {
			checks_add(checks, CHECK_ETCD_PEERS, CHECK_PASSED, "etcd's member %s is healthy",
			           member->name);
		} else {
			checks_add(checks, CHECK_ETCD_PEERS, CHECK_FAILED,
			           "etcd's member %s is not healthy: %s", member->name, member->problem);
			checks_advise(checks, "Look at %s, and restart no other member until it is back",
			              member->name);
		}
		checks_set_subject(checks, member->name);
	}
}

void etcd_check_before(const struct etcd_access *access, const struct etcd_cluster *cluster,
                       const struct strings *skipped, struct baseline *baseline, struct checks *checks)
{
	AUTO(checks_clear) struct checks answers = {0};

	judge(access, cluster, NULL, &answers);
	ARRAY_FOREACH (answer, answers.list) {
		/* With the quorum lost, a new membership may be the repair. */
		if (streq(answer->name, CHECK_ETCD_MEMBERSHIP) && !etcd_has_quorum(cluster))
			answer->result = CHECK_NOT_SEEN;
	}
	checks_skip(&answers, skipped);
	baseline_note(baseline, &answers);
	ARRAY_FOREACH (answer, answers.list)
		checks_add_copy(checks, answer);

	ARRAY_FOREACH (member, cluster->members) {
		if (member->is_local)
			baseline->etcd_member = arena_format(&baseline->arena, "%" PRIx64 "/%" PRIx64,
			                                     cluster->id, member->id);
		else if (member->client_urls.count > 0)
			strings_add(&baseline->etcd_peers, member->client_urls.items[0]);
	}
}

void etcd_check_after(const struct etcd_access *access, const struct etcd_cluster *cluster,
                      const struct baseline *baseline, struct checks *checks)
{
	AUTO(checks_clear) struct checks answers = {0};

	judge(access, cluster, baseline, &answers);
	checks_skip(&answers, &baseline->skipped);
	ARRAY_FOREACH (answer, answers.list) {
		if (answer->result == CHECK_FAILED &&
		    !baseline_has_passed(baseline, answer->name, answer->subject))
			answer->result = CHECK_NOT_SEEN;
		checks_add_copy(checks, answer);
	}
}

bool etcd_forces_new_cluster(const struct component *etcd)
{
	return etcd->program == PROGRAM_ETCD && flag_is_true(component_flag(etcd, "force-new-cluster"));
}

void etcd_check_new_cluster(const struct etcd_cluster *cluster, bool api_serves, struct checks *checks)
{
	AUTO(buffer_clear) struct buffer healthy = {0};
	bool is_down =
	        cluster->sight == ETCD_UNANSWERED && cluster->addresses.items[0].contact != ETCD_DISTRUSTED;

	ARRAY_FOREACH (member, cluster->members) {
		if (member->is_local || !member->is_caught_up)
			continue;
		buffer_separate(&healthy, ", ");
		buffer_puts(&healthy, member->name);
	}
	if (is_down && api_serves)
		buffer_puts(&healthy, "that serve the API while this one is down");

	if (healthy.data) {
		checks_add(
		        checks, CHECK_ETCD_FORCE_NEW_CLUSTER, CHECK_FAILED,
		        "--force-new-cluster would split this member for good from the healthy members %s, and may lose acknowledged writes",
		        healthy.data);
		checks_advise(
		        checks,
		        "That flag is only for a cluster that has lost its quorum for good. Take it out");
	} else if (cluster->sight != ETCD_SEEN) {
		checks_add(
		        checks, CHECK_ETCD_FORCE_NEW_CLUSTER, CHECK_NOT_SEEN,
		        "--force-new-cluster removes all other members for good, and we cannot see whether they are healthy");
		checks_advise(checks, "Take the flag out again as soon as this member runs");
	} else {
		checks_add(checks, CHECK_ETCD_FORCE_NEW_CLUSTER, CHECK_PASSED,
		           "no other member of etcd is healthy");
	}
}
