/* Dials the addresses that we know, and each that their answers name as soon as they name it. */
#include "guard/etcd/cluster.h"

#include "etcd.pb-c.h"
#include "guard/base/loop.h"
#include "guard/etcd/client.h"
#include "guard/etcd/survey.h"

enum {
	MOST_ADDRESSES = 64,
};

/* If nobody has listed the members by then, the peers of --initial-cluster are asked who they are. */
#define FIRST_ANSWER_TIME 300

/* An interview or a visit, with what it needs while it runs. Each has a pool, so that it fails alone. */
struct dialogue {
	struct http_pool pool;
	struct etcd_interview interview;
	struct grpc_pending calls[ETCD_QUESTION_COUNT];
	bool is_read[ETCD_QUESTION_COUNT];
	struct etcd_peer_visit visit;
	/* The visit is to find the members, and its answer has not been read yet. */
	bool seeks_members;
};

struct asking {
	const struct etcd_access *access;
	msec_t deadline;
	struct arena arena;
	ARRAY(struct dialogue *) dialogues;
	struct etcd_survey survey;
	bool has_list;
};

static void dialogue_clear(struct dialogue *dialogue)
{
	for (size_t i = 0; i < ETCD_QUESTION_COUNT; i++) {
		grpc_pending_clear(&dialogue->calls[i]);
		grpc_answer_clear(&dialogue->interview.answers[i]);
		dialogue->is_read[i] = false;
	}
	http_exchange_clear(&dialogue->visit.exchange);
	http_pool_clear(&dialogue->pool);
}

static void asking_clear(struct asking *asking)
{
	ARRAY_FOREACH (dialogue, asking->dialogues)
		dialogue_clear(*dialogue);
	ARRAY_CLEAR(asking->dialogues);
	ARRAY_CLEAR(asking->survey.interviews);
	ARRAY_CLEAR(asking->survey.visits);
	arena_clear(&asking->arena);
}

static struct dialogue *add_dialogue(struct asking *asking)
{
	struct dialogue *dialogue = arena_alloc(&asking->arena, 1, sizeof *dialogue);

	ARRAY_APPEND(asking->dialogues, dialogue);
	return dialogue;
}

static int put_questions(struct dialogue *dialogue, msec_t deadline, struct error *err)
{
	const struct etcd_endpoint *at = &dialogue->interview.endpoint;
	const Etcd__Empty empty = ETCD__EMPTY__INIT;
	Etcd__RangeRequest read = ETCD__RANGE_REQUEST__INIT;
	struct grpc_request requests[] = {
	        [ETCD_ASK_STATUS] = etcd_request(at, ETCD_METHOD("Maintenance/Status"), &empty.base,
	                                         &etcd__status__descriptor, deadline),
	        [ETCD_ASK_MEMBERS] = etcd_request(at, ETCD_METHOD("Cluster/MemberList"), &empty.base,
	                                          &etcd__member_list__descriptor, deadline),
	        [ETCD_ASK_READ] = etcd_request(at, ETCD_METHOD("KV/Range"), &read.base,
	                                       &etcd__range__descriptor, deadline),
	};

	read.key = (ProtobufCBinaryData){.data = (uint8_t *)"health", .len = strlen("health")};
	read.count_only = true;
	requests[ETCD_ASK_READ].metadata = ETCD_REQUIRE_LEADER;
	for (size_t i = 0; i < ETCD_QUESTION_COUNT; i++)
		if (grpc_start(&dialogue->pool, &requests[i], &dialogue->calls[i], err) < 0)
			return -1;
	return 0;
}

static int start_interview(struct asking *asking, const struct etcd_endpoint *endpoint, struct error *err)
{
	struct dialogue *dialogue = add_dialogue(asking);

	dialogue->interview.endpoint = *endpoint;
	ARRAY_APPEND(asking->survey.interviews, &dialogue->interview);
	return put_questions(dialogue, asking->deadline, err);
}

/*
 * Interviews a client address that we have heard of, with credentials that have worked. One that a manifest
 * names is asked again only if these credentials are others, as a server's certificate may not do for a
 * client.
 */
static int follow(struct asking *asking, const char *url, const struct grpc_credentials *credentials,
                  struct error *err)
{
	if (!etcd_url_authority(url) || asking->survey.interviews.count >= MOST_ADDRESSES)
		return 0;
	ARRAY_FOREACH (interview, asking->survey.interviews) {
		const struct etcd_endpoint *known = &(*interview)->endpoint;

		if (streq(known->url, url) &&
		    (known->source == ETCD_HEARD_OF || (*interview)->answers[ETCD_ASK_STATUS].message ||
		     streq(known->credentials.certificate_file, credentials->certificate_file)))
			return 0;
	}

	const struct etcd_endpoint endpoint = {.url = arena_strdup(&asking->arena, url),
	                                       .credentials = *credentials};
	return start_interview(asking, &endpoint, err);
}

/* Dials a peer address as a member would. */
static int visit(struct asking *asking, const char *url, bool seeks_members, struct error *err)
{
	const struct grpc_credentials *credentials = &asking->access->peer_credentials;

	if (!asking->access->can_dial_peers || !etcd_url_authority(url) ||
	    asking->survey.visits.count >= MOST_ADDRESSES)
		return 0;
	ARRAY_FOREACH (known, asking->survey.visits)
		if (streq((*known)->url, url))
			return 0;

	AUTO_FREE char *members = xformat("%s/members", url);
	struct dialogue *dialogue = add_dialogue(asking);
	const struct http_route route = {
	        .direct = true,
	        .http1_only = true,
	        .authority_file = credentials->authority_file,
	        .certificate_file = credentials->certificate_file,
	        .key_file = credentials->key_file,
	};
	const struct http_request request = {
	        .route = &route,
	        .method = "GET",
	        .url = members,
	        .deadline = asking->deadline,
	        .limit = MIB(1),
	        .keeps_headers = true,
	};

	dialogue->visit.url = arena_strdup(&asking->arena, url);
	dialogue->seeks_members = seeks_members;
	ARRAY_APPEND(asking->survey.visits, &dialogue->visit);
	return http_start(&dialogue->pool, &request, &dialogue->visit.exchange, err);
}

static int visit_all(struct asking *asking, const struct strings *urls, bool seeks_members, struct error *err)
{
	ARRAY_FOREACH (url, *urls)
		if (visit(asking, *url, seeks_members, err) < 0)
			return -1;
	return 0;
}

/*
 * etcd opens all of its ports before it answers on any. So an address that still refuses us after the member
 * has answered elsewhere is one on which it does not listen, and not one that we dialled a moment too early.
 */
static int redial_refused(struct asking *asking, struct error *err)
{
	ARRAY_FOREACH (each, asking->dialogues) {
		struct dialogue *dialogue = *each;

		if (dialogue->interview.endpoint.source == ETCD_HEARD_OF ||
		    dialogue->calls[ETCD_ASK_STATUS].exchange.state != HTTP_UNREACHABLE ||
		    etcd_interview_members(&dialogue->interview))
			continue;
		dialogue_clear(dialogue);
		if (put_questions(dialogue, asking->deadline, err) < 0)
			return -1;
	}
	return 0;
}

static int follow_list(struct asking *asking, const struct etcd_interview *interview, struct error *err)
{
	const Etcd__MemberList *list = etcd_interview_members(interview);

	if (!list)
		return 0;
	asking->has_list = true;
	if (interview->endpoint.source != ETCD_HEARD_OF && redial_refused(asking, err) < 0)
		return -1;
	for (size_t i = 0; i < list->n_members; i++) {
		const Etcd__Member *member = list->members[i];
		const struct strings peer_urls = {.items = member->peer_urls, .count = member->n_peer_urls};

		for (size_t j = 0; j < member->n_client_urls; j++)
			if (follow(asking, member->client_urls[j], &interview->endpoint.credentials, err) < 0)
				return -1;
		if (visit_all(asking, list->n_members > 1 ? &peer_urls : &asking->access->peer_urls, false,
		              err) < 0)
			return -1;
	}
	return 0;
}

/* Reads the answers that have come in this dialogue, and dials what they name. */
static int read_answers(struct asking *asking, struct dialogue *dialogue, struct error *err)
{
	for (size_t i = 0; i < ETCD_QUESTION_COUNT && dialogue->interview.endpoint.url; i++) {
		if (dialogue->is_read[i] || grpc_is_running(&dialogue->calls[i]))
			continue;
		dialogue->is_read[i] = true;
		if (grpc_finish(&dialogue->calls[i], &dialogue->interview.answers[i], err) < 0)
			return -1;
		if (i == ETCD_ASK_MEMBERS && follow_list(asking, &dialogue->interview, err) < 0)
			return -1;
	}

	if (dialogue->seeks_members && dialogue->visit.exchange.state != HTTP_RUNNING) {
		AUTO(strings_clear) struct strings urls = {0};

		dialogue->seeks_members = false;
		etcd_visit_client_urls(&dialogue->visit, &urls);
		ARRAY_FOREACH (url, urls)
			if (follow(asking, *url, etcd_access_credentials(asking->access), err) < 0)
				return -1;
	}
	return 0;
}

static bool is_running(const struct asking *asking)
{
	ARRAY_FOREACH (dialogue, asking->dialogues) {
		if ((*dialogue)->visit.exchange.state == HTTP_RUNNING)
			return true;
		for (size_t i = 0; i < ETCD_QUESTION_COUNT; i++)
			if (grpc_is_running(&(*dialogue)->calls[i]))
				return true;
	}
	return false;
}

/* Runs the loop until all have answered, or until that time. Each request ends by itself at the deadline. */
static int listen_until(struct asking *asking, msec_t until, struct error *err)
{
	while (is_running(asking) && monotonic_now() < until) {
		if (loop_run_once(until, err) < 0)
			return -1;
		/* Reading adds dialogues, which may move the array. */
		for (size_t i = 0; i < asking->dialogues.count; i++)
			if (read_answers(asking, asking->dialogues.items[i], err) < 0)
				return -1;
	}
	return 0;
}

int etcd_cluster_ask(const struct etcd_access *access, msec_t deadline, struct etcd_cluster *cluster,
                     struct error *err)
{
	AUTO(asking_clear) struct asking asking = {.access = access, .deadline = deadline};

	etcd_cluster_clear(cluster);
	ARRAY_FOREACH (endpoint, access->endpoints)
		if (start_interview(&asking, endpoint, err) < 0)
			return -1;
	if (listen_until(&asking, monotonic_now() + FIRST_ANSWER_TIME, err) < 0)
		return -1;

	if (!asking.has_list && access->endpoints.count > 0 &&
	    visit_all(&asking, &access->initial_peers, true, err) < 0)
		return -1;
	if (listen_until(&asking, NEVER, err) < 0)
		return -1;

	etcd_survey_conclude(&asking.survey, access, cluster);
	return 0;
}
