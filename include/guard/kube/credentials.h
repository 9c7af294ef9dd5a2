/* What we present to the server now. Tokens rotate, and a plugin's credentials expire. */
#pragma once

#include "guard/kube/config.h"

struct credentials {
	char *token;
	char *certificate, *key; /* from a plugin */
	msec_t expires_at;       /* likewise; wall clock, or 0 */
	unsigned generation;     /* changes when any of them does */
};

/* Brings them up to date. After the server has `rejected` them, a plugin is asked again. */
int credentials_refresh(struct credentials *credentials, const struct kube_config *config, bool rejected,
                        msec_t deadline, struct error *err);
void credentials_clear(struct credentials *credentials);

/* Runs the plugin, and reads its ExecCredential into zeroed credentials. */
int exec_plugin_run(const struct kube_config *config, msec_t deadline, struct credentials *credentials,
                    struct error *err);
