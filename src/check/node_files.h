/* The checks of files and mounts. */
#pragma once

#include "node_inspection.h"

/* Each hostPath that a container mounts is there, and is of its type. */
void inspect_host_paths(struct inspection *inspection);
/* Each file that a flag names is there, a mount brings it in, and its YAML can be parsed. */
void inspect_files(struct inspection *inspection);
/* The audit log can be written, and outlasts the container. */
void inspect_audit_log(struct inspection *inspection);
/* So does etcd's data directory, which has the data if the live one does. */
void inspect_etcd_data(struct inspection *inspection);
/* The API server accepts each key of its EncryptionConfiguration. */
void inspect_encryption_config(struct inspection *inspection);
