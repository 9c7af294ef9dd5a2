/* Reads a pod's earlier manifests and kubeadm's configuration, for check/upgrade.c. */
#include "guard/job/life/kubeadm.h"

#include <inttypes.h>

#include "guard/policy/change/change.h"

int kubeadm_read_configuration(struct session *session, struct deadline deadline,
                               struct document *configuration, struct error *err)
{
	AUTO(call_clear)
	struct call call = call_for((struct api_request){.verb = "get",
	                                                 .resource = "configmaps",
	                                                 .namespace = "kube-system",
	                                                 .name = "kubeadm-config",
	                                                 .kind = "ConfigMap"});
	AUTO(buffer_clear) struct buffer text = {0};

	if (client_call(session->client, &call, 1, deadline, err) < 0)
		return -1;
	buffer_puts(&text,
	            text_or(value_text(value_get(call.result.root, "data"), "ClusterConfiguration"), ""));
	if (document_parse(&text, configuration, NULL, err) < 0)
		return fail_within(err,
		                   "the ClusterConfiguration in the ConfigMap kube-system/kubeadm-config");
	return 0;
}

/* The revisions that led to the live manifest. Zero is none. */
struct ancestors {
	/* The newest first. */
	ARRAY(struct manifest) manifests;
	struct lineage lineage;
};

static void ancestors_clear(struct ancestors *ancestors)
{
	ARRAY_FOREACH (manifest, ancestors->manifests)
		manifest_clear(manifest);
	ARRAY_CLEAR(ancestors->manifests);
	ARRAY_CLEAR(ancestors->lineage);
}

/* Follows the links of the record, which may form a circle. */
static void read_ancestors(const struct store *store, const struct snapshot *snapshot,
                           struct ancestors *ancestors)
{
	AUTO(revisions_clear) struct revisions seen = {0};
	int64_t revision = history_edited_from(snapshot);

	while (revision != NO_REVISION && !revisions_contain(&seen, revision)) {
		const struct recorded_revision *entry = record_find(&snapshot->record, revision);
		AUTO(buffer_clear) struct buffer text = {0};
		AUTO(manifest_clear) struct manifest manifest = {0};
		struct error ignored;

		if (revision_read_manifest(store, snapshot, revision, &text, &ignored) == LOOKUP_FOUND &&
		    manifest_parse(&text, &manifest, &ignored) == 0)
			ARRAY_APPEND(ancestors->manifests, TAKE(manifest));
		ARRAY_APPEND(seen, revision);
		revision = entry && version_is_set(&entry->previous) ? entry->previous.revision : NO_REVISION;
	}
	for (size_t i = ancestors->manifests.count; i-- > 0;)
		ARRAY_APPEND(ancestors->lineage, &ancestors->manifests.items[i]);
}

void kubeadm_find_at_risk(const struct store *store, const struct snapshot *snapshot,
                          const struct value *configuration, struct admin_changes *changes)
{
	AUTO(ancestors_clear) struct ancestors ancestors = {0};
	const struct manifest *live = &snapshot->live.manifest;
	struct lineage *lineage = &ancestors.lineage;

	if (live->name && !kubeadm_section(live))
		return;
	read_ancestors(store, snapshot, &ancestors);
	if (live->name)
		ARRAY_APPEND(*lineage, live);
	if (lineage->count > 0 && kubeadm_section(lineage->items[lineage->count - 1]))
		upgrade_would_drop(lineage, configuration, changes);
}

static void find_lacking(const struct store *store, const struct snapshot *snapshot,
                         const struct manifest *successor, struct admin_changes *lost)
{
	AUTO(ancestors_clear) struct ancestors ancestors = {0};

	if (!history_is_edited(snapshot) || !kubeadm_section(successor))
		return;
	read_ancestors(store, snapshot, &ancestors);
	upgrade_has_dropped(&ancestors.lineage, successor, lost);
}

void kubeadm_find_lost(const struct store *store, const struct snapshot *snapshot, struct admin_changes *lost)
{
	find_lacking(store, snapshot, &snapshot->live.manifest, lost);
}

char *kubeadm_restore_command(const struct layout *layout, const char *pod, const struct admin_changes *lost)
{
	struct buffer command = {0};

	if (lost->settings.list.count == 0)
		return NULL;
	buffer_puts(&command, our_command(layout, "set %s", pod).text);
	settings_format(&lost->settings, &command);
	return command.data;
}

void kubeadm_warn_of_lost(struct session *session, const struct disk *disk, const struct manifest *next)
{
	const struct snapshot *snapshot = &disk->snapshot;
	const int64_t revision = history_edited_from(snapshot);
	AUTO(admin_changes_clear) struct admin_changes lost = {0};
	AUTO(buffer_clear) struct buffer names = {0};

	find_lacking(&disk->store, snapshot, next, &lost);
	strings_join(&lost.names, ", ", &names);
	/* The values stay out of the journal, as one may be a secret. */
	if (lost.names.count > 0)
		report_warning(
		        session->report,
		        "%s lacks changes that revision %" PRId64 " had: %s. See them with '%s'",
		        snapshot->live_name, revision, names.data,
		        our_command(session->layout, "diff %s %" PRId64, snapshot->name, revision).text);
}
