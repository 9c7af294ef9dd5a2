/*
 * The checks of one manifest against the node that is to run it. They change nothing. Only what is certain to
 * go wrong is a failure. An answer that is "not seen" and has advice is a doubt that is worth a warning.
 */
#pragma once

#include "guard/check/node_view.h"
#include "guard/model/check.h"

#define CHECK_FLAGS "flags"
#define CHECK_HOST_PATHS "host-paths"
#define CHECK_FILES "files"
#define CHECK_CERTIFICATES "certificates"
#define CHECK_CERTIFICATE_DATES "certificate-dates"
#define CHECK_CERTIFICATE_TRUST "certificate-trust"
#define CHECK_TOKEN_KEYS "token-keys"
#define CHECK_ETCD_DATA "etcd-data"
#define CHECK_AUDIT_LOG "audit-log"
#define CHECK_ADDRESSES "addresses"
#define CHECK_PORTS "ports"
#define CHECK_PROBE_SETTINGS "probe-settings"
#define CHECK_LOCAL_CLIENTS "local-clients"
#define CHECK_SERVICE_RANGE "service-range"
#define CHECK_ENCRYPTION_CONFIG "encryption-config"

/* In the order in which they run. */
#define NODE_CHECK_NAMES                                                                                     \
	CHECK_FLAGS, CHECK_HOST_PATHS, CHECK_FILES, CHECK_AUDIT_LOG, CHECK_ETCD_DATA, CHECK_ADDRESSES,       \
	        CHECK_PORTS, CHECK_PROBE_SETTINGS, CHECK_LOCAL_CLIENTS, CHECK_CERTIFICATES,                  \
	        CHECK_CERTIFICATE_DATES, CHECK_CERTIFICATE_TRUST, CHECK_TOKEN_KEYS, CHECK_SERVICE_RANGE,     \
	        CHECK_ENCRYPTION_CONFIG

/*
 * Appends the answers of every check that applies to the program. It reads files and /proc, and neither sends
 * nor waits. The subject of an answer about a flag starts with "--NAME", and that of CHECK_CERTIFICATE_DATES
 * is the file's path on the host.
 */
void check_node(const struct manifest *manifest, const struct node_view *node, struct checks *checks);

/* The same for the checks that need no node, as far as the manifest alone can answer them. */
void check_manifest(const struct manifest *manifest, struct checks *checks);
