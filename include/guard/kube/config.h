/* Where the API server is, and who we are to it. */
#pragma once

#include "guard/codec/value.h"

/* Certificates or a key: in a file, which is read again for each connection, or inline. */
struct pem {
	const char *file, *data;
};

struct exec_plugin {
	const char *command; /* NULL if there is no plugin */
	const char *api_version, *install_hint;
	struct strings arguments, environment;
	enum {
		INTERACTIVE_IF_AVAILABLE,
		INTERACTIVE_NEVER,
		INTERACTIVE_ALWAYS
	} interactive;
	bool wants_cluster;
	struct buffer cluster_extension; /* JSON */
};

struct kube_config {
	struct arena arena;
	const char *origin; /* for messages */
	const char *server, *tls_server_name, *proxy_url;
	bool insecure;
	struct pem authority, certificate, key;
	const char *token, *token_file;
	struct exec_plugin exec;
	const char *namespace;
};

/* Reads `path` or, for NULL: the files in KUBECONFIG, else the pod's service account, else ~/.kube/config. */
int kube_config_load(const char *path, const char *context, struct kube_config *config, struct error *err);
void kube_config_clear(struct kube_config *config);

struct kubeconfig_file {
	char *path;
	struct document document;
};

/* Picks a context from merged files, of which the first to define a name wins. Opens no file. */
int kubeconfig_resolve(const struct kubeconfig_file *files, size_t count, const char *context,
                       struct kube_config *config, struct error *err);
