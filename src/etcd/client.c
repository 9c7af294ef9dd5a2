/* Each function here is one of etcd's calls, but a range is as many as it has pages. */
#include "guard/etcd/client.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <sys/param.h>
#include <unistd.h>

#include "etcd.pb-c.h"

enum {
	ALARM_DEACTIVATE = 2,
	/* etcd stores at most 1.5 MiB under a key unless it is told otherwise, so this many fit in an answer.
	 */
	FIRST_PAGE = 8,
	LARGEST_PAGE = 2048,
};

#define GOOD_PAGE_SIZE MIB(2)

struct grpc_request etcd_request(const struct etcd_endpoint *endpoint, const char *method,
                                 const ProtobufCMessage *message,
                                 const ProtobufCMessageDescriptor *answer_type, msec_t deadline)
{
	return (struct grpc_request){
	        .authority = etcd_url_authority(endpoint->url),
	        .tls = after_prefix(endpoint->url, "https:") ? &endpoint->credentials : NULL,
	        .method = method,
	        .message = message,
	        .answer_type = answer_type,
	        .deadline = deadline,
	};
}

/* Fails unless etcd has accepted the call. */
static int call(struct etcd_client *client, const struct grpc_request *request, struct grpc_answer *answer,
                struct error *err)
{
	AUTO(grpc_pending_clear) struct grpc_pending pending = {0};

	if (grpc_start(&client->pool, request, &pending, err) < 0 || grpc_finish(&pending, answer, err) < 0)
		return -1;
	if (answer->outcome != GRPC_OK)
		return fail(err, FAILURE_API, "etcd at %s: %s", client->endpoint->url, answer->problem);
	return 0;
}

static int try_endpoint(struct etcd_client *client, msec_t deadline, struct error *err)
{
	AUTO(grpc_answer_clear) struct grpc_answer answer = {0};
	const Etcd__Empty empty = ETCD__EMPTY__INIT;
	const struct grpc_request request = etcd_request(client->endpoint, ETCD_METHOD("Maintenance/Status"),
	                                                 &empty.base, &etcd__status__descriptor, deadline);

	if (call(client, &request, &answer, err) < 0)
		return -1;

	const Etcd__Status *status = answer.message;
	if (!status->header || status->is_learner)
		return fail(err, FAILURE_API, "etcd at %s is not a voter", client->endpoint->url);
	client->db_size = MAX(status->db_size, 0);
	return 0;
}

int etcd_connect(const struct etcd_access *access, msec_t deadline, struct etcd_client *client,
                 struct error *err)
{
	size_t count = access->endpoints.count;

	for (size_t i = 0; i < count; i++) {
		/* A silent endpoint must leave time for the others. */
		msec_t now = monotonic_now();
		msec_t share = i + 1 < count ? earlier((deadline - now) / 2, SECONDS(2)) : deadline - now;
		struct error problem;

		client->endpoint = &access->endpoints.items[i];
		if (try_endpoint(client, now + share, &problem) == 0)
			return 0;
		etcd_client_clear(client);
		if (i == 0 || problem.code != FAILURE_API)
			*err = problem;
		if (problem.code != FAILURE_API)
			break;
	}
	if (count == 0)
		return fail(err, FAILURE_API, "%s", text_or(access->problem, "etcd has no address"));
	return -1;
}

void etcd_client_clear(struct etcd_client *client)
{
	http_pool_clear(&client->pool);
	*client = (struct etcd_client){0};
}

static ProtobufCBinaryData bytes_of(const char *data, size_t size)
{
	return (ProtobufCBinaryData){.data = (uint8_t *)data, .len = size};
}

static struct etcd_entry entry_of(const Etcd__Entry *entry)
{
	return (struct etcd_entry){
	        .key = entry->key.len ? (const char *)entry->key.data : "",
	        .key_size = entry->key.len,
	        .value = entry->value.len ? (const char *)entry->value.data : "",
	        .value_size = entry->value.len,
	};
}

int etcd_range(struct etcd_client *client, const struct etcd_range *range, msec_t deadline, struct error *err)
{
	AUTO(buffer_clear) struct buffer from = {0}, end = {0};
	size_t left = range->limit ?: SIZE_MAX;
	size_t page_size = range->keys_only ? LARGEST_PAGE : FIRST_PAGE;

	buffer_puts(&from, range->prefix);
	if (!range->is_exact && from.size > 0) {
		buffer_puts(&end, range->prefix);
		end.data[end.size - 1]++;
	}

	while (left > 0) {
		AUTO(grpc_answer_clear) struct grpc_answer answer = {0};
		Etcd__RangeRequest message = ETCD__RANGE_REQUEST__INIT;
		struct grpc_request request = etcd_request(client->endpoint, ETCD_METHOD("KV/Range"),
		                                           &message.base, &etcd__range__descriptor, deadline);

		message.key = bytes_of(from.data, from.size);
		message.range_end = bytes_of(end.data, end.size);
		message.limit = (int64_t)MIN(page_size, left);
		message.keys_only = range->keys_only;
		message.serializable = range->serializable;
		if (!range->serializable)
			request.metadata = ETCD_REQUIRE_LEADER;
		if (call(client, &request, &answer, err) < 0) {
			if (answer.transport != HTTP_BODY_REFUSED || message.limit == 1)
				return -1;
			page_size = message.limit > FIRST_PAGE ? FIRST_PAGE : 1;
			continue;
		}

		const Etcd__Range *page = answer.message;
		for (size_t i = 0; i < page->n_entries && left > 0; i++, left--) {
			const struct etcd_entry entry = entry_of(page->entries[i]);

			if (range->receive(range->context, &entry, err) < 0)
				return -1;
			/* The next possible key is this one and a NUL. */
			buffer_truncate(&from, 0);
			buffer_append(&from, entry.key, entry.key_size);
			buffer_append(&from, "", 1);
		}
		if (!page->more)
			break;
		if (page->n_entries == 0 || monotonic_now() >= deadline)
			return fail(err, FAILURE_API, "etcd at %s: the keys under %s did not end in time",
			            client->endpoint->url, range->prefix);

		/* etcd limits a page by count and not by size, so the last page is our guide to the next. */
		size_t fitting = page->n_entries * GOOD_PAGE_SIZE / answer.allocated;
		page_size = MAX(1, MIN(fitting, MIN(page_size * 4, LARGEST_PAGE)));
	}
	return 0;
}

int etcd_put(struct etcd_client *client, const struct etcd_entry *entry, msec_t deadline, struct error *err)
{
	AUTO(grpc_answer_clear) struct grpc_answer answer = {0};
	Etcd__PutRequest message = ETCD__PUT_REQUEST__INIT;
	const struct grpc_request request = etcd_request(client->endpoint, ETCD_METHOD("KV/Put"),
	                                                 &message.base, &etcd__empty__descriptor, deadline);

	message.key = bytes_of(entry->key, entry->key_size);
	message.value = bytes_of(entry->value, entry->value_size);
	return call(client, &request, &answer, err);
}

int etcd_disarm(struct etcd_client *client, const struct etcd_alarm *alarm, msec_t deadline,
                struct error *err)
{
	AUTO(grpc_answer_clear) struct grpc_answer answer = {0};
	Etcd__AlarmRequest message = ETCD__ALARM_REQUEST__INIT;
	const struct grpc_request request = etcd_request(client->endpoint, ETCD_METHOD("Maintenance/Alarm"),
	                                                 &message.base, &etcd__empty__descriptor, deadline);

	message.action = ALARM_DEACTIVATE;
	message.member_id = alarm->member_id;
	message.alarm = (int32_t)alarm->type;
	return call(client, &request, &answer, err);
}

/* A snapshot is the database and then its SHA-256, so the last bytes so far are always kept out of the hash.
 */
struct download {
	int fd;
	EVP_MD_CTX *hash;
	struct buffer tail;
	size_t hashed;
};

static void download_clear(struct download *download)
{
	EVP_MD_CTX_free(download->hash);
	buffer_clear(&download->tail);
}

static int take_piece(void *context, const void *message, struct error *err)
{
	const ProtobufCBinaryData *blob = &((const Etcd__SnapshotPiece *)message)->blob;
	struct download *download = context;
	struct buffer *tail = &download->tail;

	if (blob->len == 0)
		return 0;
	for (size_t done = 0; done < blob->len;) {
		ssize_t written = write(download->fd, blob->data + done, blob->len - done);

		if (written < 0)
			return fail_errno(err, FAILURE_GENERAL, "its snapshot cannot be written");
		done += (size_t)written;
	}

	buffer_append(tail, blob->data, blob->len);
	if (tail->size > SHA256_DIGEST_LENGTH) {
		size_t size = tail->size - SHA256_DIGEST_LENGTH;

		EVP_DigestUpdate(download->hash, tail->data, size);
		download->hashed += size;
		memmove(tail->data, tail->data + size, SHA256_DIGEST_LENGTH);
		buffer_truncate(tail, SHA256_DIGEST_LENGTH);
	}
	return 0;
}

int etcd_snapshot(struct etcd_client *client, int fd, msec_t deadline, struct error *err)
{
	AUTO(download_clear) struct download download = {.fd = fd, .hash = EVP_MD_CTX_new()};
	AUTO(grpc_answer_clear) struct grpc_answer answer = {0};
	const Etcd__Empty empty = ETCD__EMPTY__INIT;
	struct grpc_request request = etcd_request(client->endpoint, ETCD_METHOD("Maintenance/Snapshot"),
	                                           &empty.base, &etcd__snapshot_piece__descriptor, deadline);
	unsigned char digest[SHA256_DIGEST_LENGTH];

	if (!download.hash || !EVP_DigestInit_ex(download.hash, EVP_sha256(), NULL))
		return fail(err, FAILURE_GENERAL, "OpenSSL offers no SHA-256");
	request.receive = take_piece;
	request.context = &download;
	if (call(client, &request, &answer, err) < 0)
		return -1;

	if (download.hashed == 0 || !EVP_DigestFinal_ex(download.hash, digest, NULL) ||
	    memcmp(digest, download.tail.data, sizeof digest) != 0)
		return fail(err, FAILURE_API, "etcd at %s: its snapshot does not match its SHA-256 checksum",
		            client->endpoint->url);
	return 0;
}
