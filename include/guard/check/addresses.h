/* Which addresses are this node's, and who listens on them. Nothing here sends a packet. */
#pragma once

#include "guard/check/flags.h"
#include "guard/node/listeners.h"

enum address_owner {
	/* A host name, or the kernel would not tell us. */
	ADDRESS_UNKNOWN,
	/* The node has it, or a program may listen on it all the same, as with ip_nonlocal_bind. */
	ADDRESS_OURS,
	ADDRESS_FOREIGN,
};

enum address_owner address_owner(const struct address *address);
/* Appends the addresses of the node's interfaces, but for those of loopback and of one link. */
void node_addresses(struct strings *addresses);

/* Whether a socket listens where `address` would. `holder` is zero if we cannot see whose it is. */
bool address_is_taken(const struct address *address, struct process_name *holder);
