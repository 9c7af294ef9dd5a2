/* What kubeconfig files mean. kube/config.h finds and reads them. */
#pragma once

#include "guard/kube/config.h"

struct kubeconfig_file {
	char *path;
	struct document document;
};

/*
 * Fills a zeroed `config` from one context of the files, which are merged: the first to define a name wins.
 * A `context_name` of NULL is the current one. Opens no file. The caller clears `config` even on failure.
 */
int kubeconfig_resolve(const struct kubeconfig_file *files, size_t count, const char *context_name,
                       struct kube_config *config, struct error *err);
