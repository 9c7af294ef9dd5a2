/*
 * Asks the cluster as its clients would. A probe proves little: /readyz is anonymous, and the kubelet does
 * not verify the certificate. docs/checks.md has the table of these checks.
 */
#pragma once

#include "guard/check/api.h"
#include "guard/model/baseline.h"

#define API_ADMIN_CHECK "api-admin"
#define API_KUBELET_CHECK "api-kubelet"
#define IDENTITY_CHECK "cluster-identity"
#define WRITE_CHECK "api-write"
#define SECRETS_CHECK "api-secrets"
#define TOKEN_CHECK "service-account-token"
#define ADDRESS_CHECK "kubeconfig-address"

/* Time enough for one round on a busy node. A round takes this long only if a server hangs. */
#define CLUSTER_CHECK_TIME SECONDS(3)

/* In the order of the answers, which puts a cause before its effects. NULL ends it. */
extern const char *const cluster_check_names[];

/* What is remembered between the rounds of one change, and is never stored. Zero is a new one. */
struct cluster_checker {
	/* Each is indexed by enum api_user. */
	struct api_link own_server[2];
	struct api_link kubeconfig_address[2];
	/* A service-account token from before the change, or NULL, and its end on the wall clock. */
	char *token;
	msec_t token_expires;
};

void cluster_checker_clear(struct cluster_checker *checker);

/*
 * Asks each check once, appends the answers, and notes them in the baseline with the facts that it has
 * learnt. A request that we are forbidden to make is "not seen". Both functions fail only on a stop signal.
 */
int cluster_check_before(struct cluster_checker *checker, const struct cluster_target *target,
                         struct deadline deadline, struct baseline *baseline, struct checks *checks,
                         struct error *err);

/*
 * Asks once more what passed before, so each failure is one that the baseline did not have. The other checks
 * are appended as skipped or not seen. With a new checker, as after `resume`, there is no token from before,
 * and the server's public keys are compared instead.
 */
int cluster_check_after(struct cluster_checker *checker, const struct cluster_target *target,
                        struct deadline deadline, const struct baseline *baseline, struct checks *checks,
                        struct error *err);
