/*
 * Some flags name a file that leads to another server: a kubeconfig, a webhook, a collector of traces or a
 * proxy. A rehearsed program gets a copy that leads nowhere, and so still finds the file's other mistakes.
 */
#pragma once

#include "guard/model/component.h"

/* The flags that name such files, for any of the programs. NULL ends the list. */
extern const char *const rehearsal_config_flags[];

/* Zero is empty. */
struct rehearsal_config {
	/* The copy as JSON. It is empty if the file names no server, and can be used as it is. */
	struct buffer copy;
	/* The kubeconfigs that the file names, which need the same treatment. */
	struct strings kubeconfigs;
	/* Why the program cannot be started with this file, or NULL. */
	const char *obstacle;
};

/* `flag` is the one that led to the file. */
void rehearsal_cut_off(const char *flag, const struct value *file, struct rehearsal_config *config);
void rehearsal_config_clear(struct rehearsal_config *config);

/* Whether an EncryptionConfiguration has a provider that calls a KMS plugin. */
bool rehearsal_needs_kms(const struct value *file);
