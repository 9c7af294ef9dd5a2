/* Calls to one member of etcd: keys, alarms and snapshots. Deadlines are on the monotonic clock. */
#pragma once

#include "guard/etcd/access.h"

/* Zero is not connected. It borrows the endpoint. */
struct etcd_client {
	const struct etcd_endpoint *endpoint;
	struct http_pool pool;
	/* As the member gave it when we connected. */
	int64_t db_size;
};

/* Takes the first endpoint at which a voter answers. Here and below, etcd's failure is FAILURE_API. */
int etcd_connect(const struct etcd_access *access, msec_t deadline, struct etcd_client *client,
                 struct error *err);
void etcd_client_clear(struct etcd_client *client);

/* Both are borrowed, may hold NULs, and have none at the end. */
struct etcd_entry {
	const char *key, *value;
	size_t key_size, value_size;
};

struct etcd_range {
	/* Every key that starts with this, which must not be empty. */
	const char *prefix;
	/* Only the key that equals the prefix. */
	bool is_exact;
	/* The most entries, or 0 for all. */
	size_t limit;
	bool keys_only;
	/* Read what the member has, which needs no quorum and may be stale. */
	bool serializable;
	/* Gets each entry, in the order of the keys. It may call etcd. Failing ends the range. */
	int (*receive)(void *context, const struct etcd_entry *entry, struct error *err);
	void *context;
};

/* Reads page by page, in bounded memory. The pages may be of different revisions. */
int etcd_range(struct etcd_client *client, const struct etcd_range *range, msec_t deadline,
               struct error *err);
int etcd_put(struct etcd_client *client, const struct etcd_entry *entry, msec_t deadline, struct error *err);
int etcd_disarm(struct etcd_client *client, const struct etcd_alarm *alarm, msec_t deadline,
                struct error *err);
/* Writes what `etcdctl snapshot save` would, in bounded memory. Fails unless its trailing SHA-256 is right.
 */
int etcd_snapshot(struct etcd_client *client, int fd, msec_t deadline, struct error *err);

/* A request to the endpoint, for the rest of this folder. `method` is as "KV/Range", and is a literal. */
#define ETCD_METHOD(method) "etcdserverpb." method
struct grpc_request etcd_request(const struct etcd_endpoint *endpoint, const char *method,
                                 const ProtobufCMessage *message,
                                 const ProtobufCMessageDescriptor *answer_type, msec_t deadline);
/* With this metadata, a member that has no leader says so at once, and does not wait for one. */
#define ETCD_REQUIRE_LEADER "hasleader: true"
