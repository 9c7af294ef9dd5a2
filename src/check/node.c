/* The table of the node's checks, and the loop that runs them. */
#include "guard/check/node.h"

#include "guard/check/flags.h"
#include "node_clients.h"
#include "node_files.h"
#include "node_flags.h"
#include "node_network.h"

/* Many checks compare each item with every other. A real manifest has a few dozen. */
#define MOST_VALUES 5000

enum needs {
	NEEDS_NODE = 1 << 0,
	NEEDS_FLAGS = 1 << 1,
	NEEDS_HOST_NETWORK = 1 << 2,
};

static const struct node_check {
	const char *name;
	void (*inspect)(struct inspection *inspection);
	unsigned needs;
	/* The one program that it is for. PROGRAM_OTHER stands for any. */
	enum program program;
	const char *success;
} node_checks[] = {
        {CHECK_FLAGS, inspect_flags, NEEDS_FLAGS, PROGRAM_OTHER, "no two flags exclude each other"},
        {CHECK_HOST_PATHS, inspect_host_paths, NEEDS_NODE, PROGRAM_OTHER, "each hostPath fits its type"},
        {CHECK_FILES, inspect_files, NEEDS_FLAGS, PROGRAM_OTHER, "the files that the flags name are there"},
        {CHECK_AUDIT_LOG, inspect_audit_log, NEEDS_FLAGS, PROGRAM_API_SERVER, "the audit log is on a volume"},
        {CHECK_ETCD_DATA, inspect_etcd_data, NEEDS_FLAGS, PROGRAM_ETCD, "etcd keeps its data"},
        {CHECK_ADDRESSES, inspect_addresses, NEEDS_NODE | NEEDS_FLAGS | NEEDS_HOST_NETWORK, PROGRAM_OTHER,
         "the addresses are this node's"},
        {CHECK_PORTS, inspect_ports, NEEDS_FLAGS | NEEDS_HOST_NETWORK, PROGRAM_OTHER,
         "the ports agree, and no other program has them"},
        {CHECK_PROBE_SETTINGS, inspect_probes, NEEDS_FLAGS, PROGRAM_OTHER, "the probes fit the flags"},
        {CHECK_LOCAL_CLIENTS, inspect_local_clients, NEEDS_NODE | NEEDS_FLAGS | NEEDS_HOST_NETWORK,
         PROGRAM_OTHER, "it listens where this node's clients reach it"},
        {CHECK_CERTIFICATES, inspect_certificates, NEEDS_NODE | NEEDS_FLAGS, PROGRAM_OTHER,
         "the certificates can be read, and match their keys"},
        {CHECK_CERTIFICATE_DATES, inspect_certificate_dates, NEEDS_NODE | NEEDS_FLAGS, PROGRAM_OTHER,
         "no certificate has expired"},
        {CHECK_CERTIFICATE_TRUST, inspect_certificate_trust, NEEDS_NODE | NEEDS_FLAGS, PROGRAM_OTHER,
         "clients and servers accept each other's certificates"},
        {CHECK_TOKEN_KEYS, inspect_token_keys, NEEDS_NODE | NEEDS_FLAGS, PROGRAM_API_SERVER,
         "the server can verify the tokens that it signs"},
        {CHECK_SERVICE_RANGE, inspect_service_range, NEEDS_NODE | NEEDS_FLAGS, PROGRAM_API_SERVER,
         "the range of the Services stays"},
        {CHECK_ENCRYPTION_CONFIG, inspect_encryption_config, NEEDS_NODE | NEEDS_FLAGS, PROGRAM_API_SERVER,
         "each encryption key has a length that its provider takes"},
};

/* A long text counts as many values, since a flag may hold a list. */
static size_t weight_of(const struct value *value)
{
	size_t weight = 1 + (value && value->text ? value->size / 32 : 0);

	VALUE_FOREACH (child, value)
		weight += weight_of(child);
	return weight;
}

static bool applies(const struct node_check *check, const struct inspection *inspection)
{
	const struct component *component = &inspection->component;

	if ((check->needs & NEEDS_NODE) && !inspection->node)
		return false;
	if ((check->needs & NEEDS_FLAGS) && !flags_are_known(component))
		return false;
	if ((check->needs & NEEDS_HOST_NETWORK) && !component->host_network)
		return false;
	return check->program == PROGRAM_OTHER || check->program == component->program;
}

void check_node(const struct manifest *manifest, const struct node_view *node, struct checks *checks)
{
	if (weight_of(value_get(manifest->document.root, "spec")) > MOST_VALUES) {
		checks_add(checks, CHECK_FLAGS, CHECK_NOT_SEEN, "the manifest is too large to be checked");
		return;
	}

	struct inspection inspection = {
	        .manifest = manifest, .component = component_of(manifest), .node = node};
	struct node_view present = {0};

	if (node) {
		present = (struct node_view){.now = node->now};
		inspection.present = &present;
	}
	if (node && node->live)
		inspection.live = component_of(node->live);
	if (node && node->manifest_dir)
		inspection.neighbours = control_plane_read(node->manifest_dir);

	for (const struct node_check *check = node_checks; check < node_checks + LENGTH_OF(node_checks);
	     check++) {
		AUTO(checks_clear) struct checks answers = {0};

		if (!applies(check, &inspection))
			continue;
		inspection.checks = &answers;
		inspection.name = check->name;
		inspection.has_judged = false;
		check->inspect(&inspection);
		if (inspection.has_judged && answers.list.count == 0)
			checks_add(&answers, check->name, CHECK_PASSED, "%s", check->success);
		ARRAY_FOREACH (answer, answers.list)
			checks_add_copy(checks, answer);
	}
	component_clear(&inspection.component);
	component_clear(&inspection.live);
	control_plane_clear(&inspection.neighbours);
	arena_clear(&inspection.arena);
}

void check_manifest(const struct manifest *manifest, struct checks *checks)
{
	check_node(manifest, NULL, checks);
}
