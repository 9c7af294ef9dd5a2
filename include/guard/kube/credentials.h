/* What we present to the server now. Tokens rotate, and a plugin's credentials expire. */
#pragma once

#include "guard/kube/config.h"
#include "guard/kube/memory_file.h"

/* Zero has not been refreshed yet. */
struct credentials {
	/* It may be NULL. */
	char *token;
	/* An inline certificate or a plugin's, as text and as a file. A certificate on disk is not kept here.
	 */
	char *certificate;
	struct memory_file certificate_file;
	struct memory_file key_file;
	/* When a plugin must be asked again, on the wall clock; or 0. */
	msec_t expires_at;
	/* It changes whenever the token or the certificate does. */
	unsigned generation;
};

/*
 * Brings them up to date. A plugin is run if its last answer has expired, or if the server has `rejected`
 * that. It has until the monotonic time.
 */
int credentials_refresh(struct credentials *credentials, const struct kube_config *config, bool rejected,
                        msec_t until, struct error *err);
/* Frees what they hold, and leaves them zero. */
void credentials_clear(struct credentials *credentials);
