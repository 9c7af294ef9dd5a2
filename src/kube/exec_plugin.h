/* Runs a kubeconfig's credential plugin, and reads the ExecCredential that it prints. */
#pragma once

#include "guard/kube/config.h"

/* It has a token, or a certificate and its key, or all three. Zero is empty. */
struct exec_credential {
	char *token;
	char *certificate;
	char *key;
	/* On the wall clock, or 0 if it does not expire. */
	msec_t expires_at;
};

/* Runs the event loop meanwhile, and kills the plugin at the monotonic time `until`. */
int exec_plugin_run(const struct kube_config *config, msec_t until, struct exec_credential *credential,
                    struct error *err);
/* Frees what it holds, and leaves it empty. */
void exec_credential_clear(struct exec_credential *credential);
