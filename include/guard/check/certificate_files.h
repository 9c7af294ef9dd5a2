/* The certificates that a component uses: those that its flags name, and those of its kubeconfigs. */
#pragma once

#include "guard/check/certificate.h"
#include "guard/check/node_view.h"
#include "guard/kube/config.h"

struct certificate_file {
	/* The flag that names it, or that names its kubeconfig. NULL for a kubeconfig of the node's. */
	const char *flag;
	/* On the host. For a certificate that is embedded in a kubeconfig, this is the kubeconfig. */
	char *path;
	bool is_authority;
	/* When the file last changed, or 0 for a side file. */
	msec_t changed_at;

	/* Empty if it could not be read. */
	struct certificates certificates;
	struct validity validity;
	/* What is wrong with it or its key, as a sentence that names the file; or NULL. */
	char *problem;
	/* The problem is only that we cannot read it, as past our limit of size. The program may. */
	bool is_unread;
};

struct certificate_files {
	struct certificate_file *items;
	size_t count;
};

/* Appends those of a component. A file that is missing, or that no hostPath brings in, is left out. */
void certificate_files_add_component(struct certificate_files *files, const struct node_view *node,
                                     const struct component *component);
/* Appends those of a kubeconfig. With no component, `path` is on the host, as admin.conf is. */
void certificate_files_add_kubeconfig(struct certificate_files *files, const struct node_view *node,
                                      const struct component *component, const char *flag, const char *path);
void certificate_files_clear(struct certificate_files *files);

/* What `kubeadm certs renew` calls the file at this path, or NULL if it cannot renew that. */
const char *certificate_renew_name(const char *path);

/* These two find their file as node_file_find() does, and return whether it could be read. */
bool node_read_kubeconfig(const struct node_view *node, const struct component *component, const char *path,
                          struct kube_config *config);
bool node_read_certificates(const struct node_view *node, const struct component *component,
                            struct pem source, struct certificates *certificates);
