/* Each default is the one that is safe on a kubeadm control plane. docs/kubeadm.md tells admins of them. */
#include "guard/policy/change/change.h"

#include "guard/model/component.h"
#include "guard/model/restart_mark.h"

static bool is_same_pod_as_live(const struct live_manifest *live, const struct buffer *text)
{
	AUTO(manifest_clear) struct manifest manifest = {0};
	struct error ignored;

	return manifest_parse(text, &manifest, &ignored) == 0 &&
	       manifest_same_pod(&live->manifest, &manifest);
}

struct buffer apply_final_text(const struct live_manifest *live, const struct bundle *bundle,
                               bool side_files_change, msec_t now)
{
	const char *live_mark = restart_mark_of(&live->manifest);
	struct buffer text = {0};

	if (live_mark)
		restart_mark_set(&bundle->main_text, &bundle->main, live_mark, &text);
	if (!live_mark || restart_mark_of(&bundle->main) || !is_same_pod_as_live(live, &text)) {
		buffer_clear(&text);
		buffer_append(&text, bundle->main_text.data, bundle->main_text.size);
	}

	if (side_files_change && is_same_pod_as_live(live, &text)) {
		buffer_clear(&text);
		restart_mark_renew(&bundle->main_text, &bundle->main, live_mark, now, &text);
	}
	return text;
}

static const char *label_of(const struct manifest *manifest, const char *key)
{
	const struct value *metadata = value_get(manifest->document.root, "metadata");

	return value_text(value_get(metadata, "labels"), key);
}

struct trial_rules apply_trial_rules(const struct apply_facts *facts, struct trial_rules defaults)
{
	struct trial_rules rules = defaults;

	rules.is_mend = facts->pod_is_down;
	/* The way back from a restart, or from a manifest that we only adopt, would undo some other change.
	 */
	if (facts->is_restart || (facts->changes_nothing && !facts->live_is_ours))
		rules.rollback = ROLLBACK_NEVER;
	/* It has stayed well before, so one look will do. */
	if (facts->changes_nothing && facts->live_is_confirmed)
		rules.ready_for = 0;
	return rules;
}

const char *kubeadm_section(const struct manifest *manifest)
{
	if (!streq(label_of(manifest, "tier"), "control-plane"))
		return NULL;
	return program_info(program_of_name(label_of(manifest, "component")))->kubeadm_section;
}
