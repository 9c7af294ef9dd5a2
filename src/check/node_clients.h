/*
 * The checks of certificates, and of the connections between the programs of this node: from the kubeconfigs
 * to the API server, and from that to etcd.
 */
#pragma once

#include "node_inspection.h"

/* Each certificate can be read, and matches its key. */
void inspect_certificates(struct inspection *inspection);
/* Each is valid now. */
void inspect_certificate_dates(struct inspection *inspection);
/* The server still listens where this node's clients reach it. */
void inspect_local_clients(struct inspection *inspection);
/* The program accepts the certificates of its clients and of its server, and they accept the program's. */
void inspect_certificate_trust(struct inspection *inspection);
/* The API server can verify the service-account tokens that it signs. */
void inspect_token_keys(struct inspection *inspection);
