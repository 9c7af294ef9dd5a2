/* Where the API server is, and who we are to it. */
#pragma once

#include "guard/codec/value.h"

/* Certificates or a key: in a file, which is read again for each connection, or inline. */
struct pem {
	const char *file;
	const char *data;
};

/* Whether a credential plugin may use the terminal. */
enum interactive_mode {
	INTERACTIVE_IF_AVAILABLE,
	INTERACTIVE_NEVER,
	INTERACTIVE_ALWAYS
};

/* A program that prints credentials: a kubeconfig's user.exec. */
struct exec_plugin {
	const char *command; /* NULL if there is no plugin */
	const char *api_version;
	const char *install_hint;
	struct strings arguments;
	struct strings environment; /* each NAME=value */
	enum interactive_mode interactive;
	bool wants_cluster;              /* provideClusterInfo */
	struct buffer cluster_extension; /* JSON, which the plugin is given with the cluster */
};

/* Absent strings are NULL. */
struct kube_config {
	struct arena arena; /* holds the strings */
	const char *origin; /* where all this came from, for messages */
	bool is_nodes_own;  /* root had no credentials, so these are the node's */
	const char *namespace;

	/* The cluster. */
	const char *server;
	const char *tls_server_name;
	const char *proxy_url;
	struct pem authority;
	bool insecure;

	/* The user. */
	struct pem certificate;
	struct pem key;
	const char *token;
	const char *token_file;
	struct exec_plugin exec;
};

/*
 * Reads `path` or, for NULL: the files in KUBECONFIG, else the pod's service account, else ~/.kube/config,
 * else, for root, kubeadm's admin.conf or the kubelet's kubeconfig.
 * A `context` of NULL is the current one. `config` is written only on success.
 */
int kube_config_load(const char *path, const char *context, struct kube_config *config, struct error *err);
/* Whether we run in a pod. One may have the node's kubeconfigs mounted, but was not given them to act with.
 */
bool kube_in_pod(void);
/* Frees what it holds, and leaves it zero. */
void kube_config_clear(struct kube_config *config);

/* Whether there is a file or inline data. */
static inline bool pem_is_set(const struct pem *pem)
{
	return pem->file || pem->data;
}
