/* Judges each member by what it said itself, and never by what another said of it. */
#include "guard/etcd/survey.h"

#include <inttypes.h>

#include "etcd.pb-c.h"
#include "guard/codec/document.h"

enum {
	GRPC_PERMISSION_DENIED = 7,
	/* A learner serves no linearizable read, so it is caught up if it lacks fewer entries than this. */
	LEARNER_LAG = 1000,
};

static const Etcd__Status *status_of(const struct etcd_interview *interview)
{
	const Etcd__Status *status = interview->answers[ETCD_ASK_STATUS].message;

	if (!status || !status->header || !status->header->member_id || !status->header->cluster_id ||
	    status->db_size < 0 || status->db_size_in_use < 0)
		return NULL;
	return status;
}

const void *etcd_interview_members(const struct etcd_interview *interview)
{
	const Etcd__MemberList *list = interview->answers[ETCD_ASK_MEMBERS].message;

	if (!list || !list->header || list->n_members == 0 || list->n_members > ETCD_MOST_MEMBERS)
		return NULL;
	for (size_t i = 0; i < list->n_members; i++) {
		const Etcd__Member *member = list->members[i];

		if (!member->id || member->n_client_urls > ETCD_MOST_URLS ||
		    member->n_peer_urls > ETCD_MOST_URLS)
			return NULL;
		for (size_t j = 0; j < i; j++)
			if (list->members[j]->id == member->id)
				return NULL;
	}
	return list;
}

void etcd_visit_client_urls(const struct etcd_peer_visit *visit, struct strings *urls)
{
	AUTO(document_clear) struct document document = {0};
	AUTO(buffer_clear) struct buffer text = {0};
	struct error ignored;

	if (visit->exchange.state != HTTP_ANSWERED || visit->exchange.status != 200)
		return;
	/* Our reader takes only objects. */
	buffer_printf(&text, "{\"members\": %s}", buffer_text(&visit->exchange.body));
	if (document_parse_json(&text, &document, &ignored) < 0)
		return;
	VALUE_FOREACH (member, value_get(document.root, "members"))
		VALUE_FOREACH (url, value_get(member, "clientURLs"))
			if (url->type == VALUE_STRING && urls->count < ETCD_MOST_MEMBERS)
				strings_add(urls, url->text);
}

/* etcd checks permissions after it has caught up, so with its own users turned on, a denial is proof too. */
static bool has_served(const struct etcd_interview *interview)
{
	const struct grpc_answer *read = &interview->answers[ETCD_ASK_READ];
	const Etcd__Status *status = status_of(interview);
	const Etcd__Range *range = read->message;

	if (!status || !status->leader)
		return false;
	if (range)
		return range->header && range->header->member_id == status->header->member_id;
	return read->refusal == GRPC_PERMISSION_DENIED || strstr(read->problem, "user name is empty");
}

static enum etcd_contact failed_contact(enum http_state state, const char *problem)
{
	if (state == HTTP_UNREACHABLE)
		return ETCD_REFUSED;
	if (state == HTTP_TIMED_OUT)
		return ETCD_SILENT;
	/* A server that rejects our certificate says so in a TLS alert. */
	if (state == HTTP_UNTRUSTED || (state == HTTP_BROKEN && strcasestr(problem, "alert")))
		return ETCD_DISTRUSTED;
	return ETCD_NONSENSE;
}

static void add_address(const struct etcd_interview *interview, struct etcd_cluster *cluster)
{
	const struct grpc_answer *answer = &interview->answers[ETCD_ASK_STATUS];
	const Etcd__Status *status = status_of(interview);
	struct etcd_address address = {
	        .url = arena_strdup(&cluster->arena, interview->endpoint.url),
	        .source = interview->endpoint.source,
	        .contact = ETCD_ANSWERED,
	};

	if (status) {
		address.member_id = status->header->member_id;
	} else {
		address.contact = failed_contact(answer->transport, answer->problem);
		address.problem =
		        arena_strdup(&cluster->arena, text_or(answer->problem, "its status makes no sense"));
	}
	ARRAY_APPEND(cluster->addresses, address);
}

static bool is_own(const struct etcd_interview *interview)
{
	return interview->endpoint.source == ETCD_LISTENED_ON ||
	       interview->endpoint.source == ETCD_ADVERTISED;
}

/*
 * Whose list of members to believe. A member that serves has the present list, and one that was cut off may
 * not. Among equals it is this node's member, so that it shows if that has left the others.
 */
static const struct etcd_interview *best_witness(const struct etcd_survey *survey)
{
	const struct etcd_interview *best = NULL;
	int best_rank = -1;

	ARRAY_FOREACH (each, survey->interviews) {
		int rank = 2 * has_served(*each) + is_own(*each);

		if (etcd_interview_members(*each) && status_of(*each) && rank > best_rank) {
			best = *each;
			best_rank = rank;
		}
	}
	return best;
}

/* Of the addresses at which this member answered, one at which it served if there is any. */
static const struct etcd_interview *interview_of(const struct etcd_survey *survey, uint64_t cluster_id,
                                                 uint64_t member_id)
{
	const struct etcd_interview *found = NULL;

	ARRAY_FOREACH (each, survey->interviews) {
		const Etcd__Status *status = status_of(*each);

		if (status && status->header->cluster_id == cluster_id &&
		    status->header->member_id == member_id && (!found || has_served(*each)))
			found = *each;
	}
	return found;
}

static const char *why_unanswered(struct etcd_cluster *cluster, const struct etcd_member *member)
{
	const char *problem = "it has never started, or has no client address that we can dial";

	ARRAY_FOREACH (address, cluster->addresses) {
		if (!strings_contain(&member->client_urls, address->url))
			continue;
		problem = arena_format(&cluster->arena, "at %s, %s", address->url,
		                       text_or(address->problem, "another member or cluster answers"));
	}
	return problem;
}

/* After --force-new-cluster a member keeps both of its ids, and serves, but in a cluster of its own. */
static bool lists_the_same(const struct etcd_interview *interview, const struct etcd_cluster *cluster)
{
	const Etcd__MemberList *list = etcd_interview_members(interview);

	if (!list || list->n_members != cluster->members.count)
		return false;
	for (size_t i = 0; i < list->n_members; i++)
		if (!etcd_member_by_id(cluster, list->members[i]->id))
			return false;
	return true;
}

/* A status words each alarm as "memberID:1 alarm:NOSPACE". The Alarm call would need a quorum, and a write.
 */
static void add_alarms(const Etcd__Status *status, struct etcd_cluster *cluster)
{
	for (size_t i = 0; i < status->n_errors && cluster->alarms.count < 2 * (size_t)ETCD_MOST_MEMBERS;
	     i++) {
		const char *text = status->errors[i];
		struct etcd_alarm alarm = {0};
		bool is_known = false;

		if (strstr(text, "NOSPACE"))
			alarm.type = ETCD_ALARM_NOSPACE;
		else if (strstr(text, "CORRUPT"))
			alarm.type = ETCD_ALARM_CORRUPT;
		else
			continue;
		alarm.member_id = strtoull(text_or(after_prefix(text, "memberID:"), "0"), NULL, 10);
		ARRAY_FOREACH (known, cluster->alarms)
			is_known |= known->type == alarm.type && known->member_id == alarm.member_id;
		if (!is_known)
			ARRAY_APPEND(cluster->alarms, alarm);
	}
}

static bool is_corrupt(const struct etcd_cluster *cluster, const struct etcd_member *member)
{
	ARRAY_FOREACH (alarm, cluster->alarms)
		if (alarm->type == ETCD_ALARM_CORRUPT &&
		    (!alarm->member_id || alarm->member_id == member->id))
			return true;
	return false;
}

/* A member can be dialled if this cluster answers at any of these peer addresses. */
static void judge_peer_address(const struct etcd_survey *survey, const struct strings *urls,
                               struct etcd_cluster *cluster, struct etcd_member *member)
{
	ARRAY_FOREACH (visit, survey->visits) {
		const struct http_exchange *exchange = &(*visit)->exchange;
		const char *id = http_exchange_header(exchange, "X-Etcd-Cluster-ID");
		const char *problem = NULL;

		if (!strings_contain(urls, (*visit)->url) || member->peer_contact == ETCD_ANSWERED)
			continue;
		if (exchange->state == HTTP_UNREACHABLE)
			problem = "it takes no connection";
		else if (exchange->state != HTTP_ANSWERED)
			problem = exchange->error.message;
		else if (!id)
			problem = "what answers is not etcd's peer service";
		else if (strtoull(id, NULL, 16) != cluster->id)
			problem = "another etcd cluster answers";
		member->peer_url = arena_strdup(&cluster->arena, (*visit)->url);
		member->peer_problem = arena_strdup(&cluster->arena, problem);
		member->peer_contact = problem ? failed_contact(exchange->state, problem) : ETCD_ANSWERED;
	}
}

/*
 * A member that nobody can dial still dials out, and serves for as long as another can be dialled. We do not
 * count on it. A handshake that fails is not held against it, as the fault may be in our own certificate.
 */
static bool is_out_of_reach(const struct etcd_member *member, const struct etcd_survey *survey)
{
	if (member->peer_contact == ETCD_REFUSED || member->peer_contact == ETCD_SILENT)
		return true;
	ARRAY_FOREACH (visit, survey->visits)
		if (streq((*visit)->url, member->peer_url) && (*visit)->exchange.state == HTTP_ANSWERED)
			return member->peer_contact != ETCD_ANSWERED;
	return false;
}

/* Returns why the member is not healthy, or NULL. `committed` is the index that the witness has reached. */
static const char *judge_member(const struct etcd_survey *survey, uint64_t committed,
                                struct etcd_cluster *cluster, struct etcd_member *member)
{
	const struct etcd_interview *interview = interview_of(survey, cluster->id, member->id);

	if (!interview)
		return why_unanswered(cluster, member);

	const Etcd__Status *status = status_of(interview);
	member->answered = true;
	member->version = arena_format(&cluster->arena, "%.40s", status->version);
	member->has_leader = status->leader != 0;
	member->db_size = status->db_size;
	member->db_size_in_use = status->db_size_in_use;
	add_alarms(status, cluster);

	if (!member->has_leader)
		return "it has no leader";
	if (member->is_learner) {
		if (committed > status->applied_index && committed - status->applied_index >= LEARNER_LAG)
			return arena_format(&cluster->arena, "it is %" PRIu64 " entries behind",
			                    committed - status->applied_index);
	} else if (!has_served(interview)) {
		return arena_format(
		        &cluster->arena, "it serves no linearizable read (%s)",
		        text_or(interview->answers[ETCD_ASK_READ].problem, "its answer makes no sense"));
	} else if (!lists_the_same(interview, cluster)) {
		return "it does not list the same members as the others";
	}
	member->is_caught_up = true;

	if (is_corrupt(cluster, member))
		return "it has a CORRUPT alarm";
	if (cluster->members.count > 1 && is_out_of_reach(member, survey))
		return arena_format(&cluster->arena, "it cannot be dialled at its peer address %s: %s",
		                    member->peer_url, member->peer_problem);
	return NULL;
}

static int compare_members(const void *a, const void *b)
{
	return strcmp(((const struct etcd_member *)a)->name, ((const struct etcd_member *)b)->name);
}

static void add_members(const Etcd__MemberList *list, struct etcd_cluster *cluster)
{
	for (size_t i = 0; i < list->n_members; i++) {
		const Etcd__Member *listed = list->members[i];
		struct etcd_member member = {.id = listed->id, .is_learner = listed->is_learner};

		if (is_empty(listed->name))
			member.name = arena_format(&cluster->arena, "%" PRIx64, listed->id);
		else
			member.name = arena_format(&cluster->arena, "%.253s", listed->name);
		for (size_t j = 0; j < listed->n_peer_urls; j++)
			strings_add(&member.peer_urls, listed->peer_urls[j]);
		for (size_t j = 0; j < listed->n_client_urls; j++)
			strings_add(&member.client_urls, listed->client_urls[j]);
		ARRAY_APPEND(cluster->members, member);
	}
	ARRAY_SORT(cluster->members, compare_members);
}

/*
 * This node's member is the one that answers where the manifest listens. If none does, we go by the peer
 * address and then by the name. What the manifest only advertises comes last, as it may be another node's
 * address.
 */
static void mark_local(const struct etcd_access *access, struct etcd_cluster *cluster)
{
	struct etcd_member *best = NULL;
	int best_rank = 0;

	ARRAY_FOREACH (member, cluster->members) {
		int rank = streq(member->name, access->name) ? 2 : 0;

		ARRAY_FOREACH (url, access->peer_urls)
			if (strings_contain(&member->peer_urls, *url))
				rank |= 4;
		ARRAY_FOREACH (address, cluster->addresses) {
			if (address->member_id == member->id && address->source == ETCD_LISTENED_ON)
				rank |= 8;
			if (address->member_id == member->id && address->source == ETCD_ADVERTISED)
				rank |= 1;
		}
		if (rank > best_rank) {
			best = member;
			best_rank = rank;
		}
	}
	if (best)
		best->is_local = true;
}

static void add_sizes(const struct etcd_survey *survey, const struct etcd_access *access,
                      struct etcd_cluster *cluster)
{
	const struct etcd_member *chosen = NULL;

	ARRAY_FOREACH (member, cluster->members)
		if (member->answered &&
		    (!chosen || member->is_local || (!chosen->is_local && member->db_size > chosen->db_size)))
			chosen = member;
	if (!chosen)
		return;

	const Etcd__Status *status = status_of(interview_of(survey, cluster->id, chosen->id));
	cluster->db_size = status->db_size;
	cluster->db_size_in_use = status->db_size_in_use;
	cluster->revision = status->header->revision;
	cluster->quota = status->quota > 0 ? status->quota : access->quota;
}

void etcd_survey_conclude(const struct etcd_survey *survey, const struct etcd_access *access,
                          struct etcd_cluster *cluster)
{
	if (survey->interviews.count == 0) {
		cluster->problem =
		        arena_strdup(&cluster->arena, text_or(access->problem, "etcd has no address"));
		return;
	}
	ARRAY_FOREACH (interview, survey->interviews)
		add_address(*interview, cluster);

	const struct etcd_interview *witness = best_witness(survey);
	if (!witness) {
		const struct etcd_address *first = &cluster->addresses.items[0];

		cluster->sight = ETCD_UNANSWERED;
		cluster->problem = arena_format(&cluster->arena, "etcd at %s: %s", first->url,
		                                text_or(first->problem, "it does not list its members"));
		return;
	}

	const Etcd__Status *status = status_of(witness);
	cluster->sight = ETCD_SEEN;
	cluster->id = status->header->cluster_id;
	add_members(etcd_interview_members(witness), cluster);
	add_alarms(status, cluster);
	mark_local(access, cluster);
	ARRAY_FOREACH (member, cluster->members) {
		/* Nobody dials the only member, and a restored one often lists an address that it does not
		 * use. */
		bool is_alone = member->is_local && cluster->members.count == 1;

		judge_peer_address(survey, is_alone ? &access->peer_urls : &member->peer_urls, cluster,
		                   member);
		member->problem = judge_member(survey, status->committed_index, cluster, member);
		member->is_healthy = !member->problem;
		member->is_leader = member->id == status->leader && has_served(witness);
	}
	add_sizes(survey, access, cluster);
}
