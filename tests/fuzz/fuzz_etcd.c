/* What etcd's members answer, the view and the checks that are made of it, and the values that they hold. */
#include <arpa/inet.h>

#include "etcd.pb-c.h"
#include "guard/check/etcd.h"
#include "guard/check/keyring.h"
#include "guard/etcd/survey.h"
#include "support.h"

enum {
	MEMBERS = 2,
};

/* The input is a row of pieces, each after one byte with its size. */
static struct buffer next_piece(struct buffer *rest)
{
	size_t size = rest->size ? (uint8_t)rest->data[0] : 0;
	struct buffer piece = {0};

	if (rest->size == 0)
		return piece;
	size = size < rest->size ? size : rest->size - 1;
	buffer_append(&piece, rest->data + 1, size);
	rest->data += size + 1;
	rest->size -= size + 1;
	return piece;
}

static void read_answer(struct buffer *rest, const ProtobufCMessageDescriptor *type,
                        struct grpc_answer *answer)
{
	AUTO(buffer_clear) struct buffer message = next_piece(rest), framed = {0};
	uint32_t wire_size = htonl((uint32_t)message.size);
	char *headers[] = {"grpc-status: 0"};

	buffer_append(&framed, "", 1);
	buffer_append(&framed, &wire_size, sizeof wire_size);
	buffer_append(&framed, buffer_text(&message), message.size);
	grpc_read_answer(&(struct http_exchange){.state = HTTP_ANSWERED,
	                                         .status = 200,
	                                         .body = framed,
	                                         .headers = {.items = headers, .count = LENGTH_OF(headers)}},
	                 type, answer);
}

static void require_sense(const struct etcd_cluster *cluster)
{
	size_t healthy = 0, local = 0;

	REQUIRE((cluster->sight == ETCD_SEEN) == (cluster->members.count > 0));
	REQUIRE(cluster->members.count <= ETCD_MOST_MEMBERS && cluster->db_size >= 0);
	ARRAY_FOREACH (member, cluster->members) {
		REQUIRE(!is_empty(member->name) && member->is_healthy == !member->problem);
		REQUIRE(!member->is_healthy || (member->answered && member->is_caught_up));
		healthy += member->is_healthy;
		local += member->is_local;
	}
	/* No member can speak for another. */
	REQUIRE(healthy <= MEMBERS && local <= 1);
	if (etcd_restart_cost(cluster, etcd_local_member(cluster), NULL) == ETCD_RESTART_SAFE)
		REQUIRE(etcd_local_member(cluster)->is_learner || healthy * 2 > etcd_voter_count(cluster));
}

static void require_checks(const struct etcd_access *access, const struct etcd_cluster *cluster)
{
	AUTO(checks_clear) struct checks now = {0}, after = {0};
	AUTO(baseline_clear) struct baseline baseline = {0};

	etcd_check_health(access, cluster, &now);
	etcd_check_new_cluster(cluster, true, &now);
	etcd_check_before(access, cluster, &(struct strings){0}, &baseline, &now);
	ARRAY_FOREACH (check, now.list)
		REQUIRE(!is_empty(check->reason) && (check->result != CHECK_FAILED || check->advice));

	/* A change after which etcd says just the same has broken nothing. */
	etcd_check_after(access, cluster, &baseline, &after);
	REQUIRE(!checks_find(&after, NULL, CHECK_FAILED));
}

static void read_survey(struct buffer *rest)
{
	static const ProtobufCMessageDescriptor *const types[] = {
	        [ETCD_ASK_STATUS] = &etcd__status__descriptor,
	        [ETCD_ASK_MEMBERS] = &etcd__member_list__descriptor,
	        [ETCD_ASK_READ] = &etcd__range__descriptor,
	};
	struct etcd_interview interviews[MEMBERS] = {
	        {.endpoint = {.url = "https://a:2379", .source = ETCD_ADVERTISED}},
	        {.endpoint = {.url = "https://b:2379", .source = ETCD_USED_BY_API_SERVER}},
	};
	struct etcd_interview *each_interview[] = {&interviews[0], &interviews[1]};
	char *headers[] = {"X-Etcd-Cluster-ID: 1"};
	struct etcd_peer_visit visit = {
	        .url = "https://a:2380",
	        .exchange = {.state = HTTP_ANSWERED,
	                     .status = 200,
	                     .headers = {.items = headers, .count = 1}},
	};
	struct etcd_peer_visit *each_visit[] = {&visit};
	const struct etcd_survey survey = {.interviews = {each_interview, MEMBERS},
	                                   .visits = {each_visit, 1}};
	const struct etcd_access access = {.has_member = true, .name = "a", .quota = ETCD_DEFAULT_QUOTA};
	AUTO(etcd_cluster_clear) struct etcd_cluster cluster = {0};
	AUTO(strings_clear) struct strings urls = {0};

	for (size_t i = 0; i < MEMBERS; i++)
		for (size_t j = 0; j < ETCD_QUESTION_COUNT; j++)
			read_answer(rest, types[j], &interviews[i].answers[j]);
	visit.exchange.body = next_piece(rest);

	etcd_visit_client_urls(&visit, &urls);
	REQUIRE(urls.count <= ETCD_MOST_MEMBERS);
	etcd_survey_conclude(&survey, &access, &cluster);
	require_sense(&cluster);
	require_checks(&access, &cluster);

	buffer_clear(&visit.exchange.body);
	for (size_t i = 0; i < MEMBERS; i++)
		for (size_t j = 0; j < ETCD_QUESTION_COUNT; j++)
			grpc_answer_clear(&interviews[i].answers[j]);
}

static void read_stored_value(struct buffer *rest)
{
	static char secret[32];
	struct storage_key keys[] = {
	        {"secrets", "k8s:enc:aescbc:v1:a:", "cbc", {secret, sizeof secret, 0}},
	        {"*.*", "k8s:enc:aesgcm:v1:a:", "gcm", {secret, sizeof secret, 0}},
	};
	const struct keyring ring = {.state = KEYRING_VALID, .keys = {keys, LENGTH_OF(keys)}};
	AUTO(buffer_clear) struct buffer path = next_piece(rest), words = {0};
	/* Nothing follows the input, so a read past the value is caught. */
	const struct etcd_entry entry = {.value = rest->data, .value_size = rest->size};

	describe_encryption(&entry, &words);
	REQUIRE(words.size < 200);
	if (keyring_reads(&ring, buffer_text(&path), &entry))
		REQUIRE(after_prefix(words.data, "with the aes"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct buffer rest = {.data = (char *)data, .size = size};

	read_survey(&rest);
	if (rest.size > 0)
		read_stored_value(&rest);
	return 0;
}
