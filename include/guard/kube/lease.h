/* Reads and writes the Lease of a turn. Every write is conditional, so it is safe to repeat. */
#pragma once

#include "guard/kube/list.h"
#include "guard/model/turn_lease.h"

extern const struct resource_type lease_type;

/* The client and the namespace are borrowed. */
struct lease_address {
	struct client *client;
	const char *namespace;
	struct turn_name name;
};

enum lease_claim {
	CLAIM_GRANTED,
	/* It has another holder. */
	CLAIM_CONTESTED,
	/* We may not use the Lease, or its namespace does not exist. `err` says which. */
	CLAIM_REFUSED,
	CLAIM_FAILED,
};

/* In one request: creates the Lease if need be, and becomes its holder unless it has one. */
enum lease_claim lease_claim(const struct lease_address *address, const struct turn_holder *holder,
                             struct deadline deadline, struct turn_lease *granted, struct error *err);

/* Gives zero if there is no such Lease. */
int lease_get(const struct lease_address *address, struct deadline deadline, struct turn_lease *lease,
              struct error *err);

/* Edits a copy of the Lease, or returns false to leave it as it is. */
typedef bool lease_edit(struct turn_lease *lease, const void *context);

/*
 * Compare-and-swap, starting from `*lease`. If the Lease has changed, which is also how a lost answer looks,
 * it is read and edited again. `*lease` ends as the last version that was seen.
 */
int lease_amend(const struct lease_address *address, lease_edit *edit, const void *context,
                struct deadline deadline, struct turn_lease *lease, struct error *err);

/* The Lease that a kubelet renews. Zero is not seen. */
struct kubelet_lease {
	char version[64];
	/* By that node's clock. */
	msec_t renewed_at;
};

/* Gives zero if there is none, or if we may not list it. */
int kubelet_lease_get(struct client *client, const char *node, struct deadline deadline,
                      struct kubelet_lease *lease, struct error *err);
