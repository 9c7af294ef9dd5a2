#include "guard/store/commit.h"

#include <inttypes.h>

#include "guard/store/inspect.h"

static int advise_on_choice(const struct snapshot *pod, int64_t refused, struct error *err)
{
	AUTO(buffer_clear) struct buffer others = {0};

	ARRAY_FOREACH (revision, pod->on_disk)
		if (*revision != refused && (*revision != pod->live.version.revision || !pod->live.stored))
			buffer_printf(&others, "%s%" PRId64, others.size > 0 ? ", " : "", *revision);
	if (others.size == 0)
		return fail_advising(err, "There is no other revision on disk: install a good manifest with "
		                          "'installer-guard install --manifest'");
	return fail_advising(err, "Name a revision with --to-revision (on disk: %.400s)", others.data);
}

static int choose_target(const struct snapshot *pod, int64_t revision, struct version *target,
                         struct error *err)
{
	*target = revision == NO_REVISION ? history_rollback_target(pod)
	                                  : (struct version){.revision = revision};
	if (revisions_contain(&pod->on_disk, target->revision))
		return 0;
	if (target->revision == NO_REVISION)
		error_set(err, FAILURE_GENERAL, "%s has no earlier revision to roll back to", pod->name);
	else
		error_set(err, FAILURE_GENERAL, "revision %" PRId64 " of %s is not on disk", target->revision,
		          pod->name);
	return advise_on_choice(pod, target->revision, err);
}

static int read_target(const struct store *store, const struct snapshot *pod, const struct version *target,
                       struct buffer *text, struct error *err)
{
	AUTO(findings_clear) struct findings findings = {0};

	if (inspect_revision(store, pod, target->revision, &findings, err) < 0 ||
	    revision_read_manifest(store, pod, target->revision, text, err) < 0)
		return -1;

	const struct finding *damage = findings_first_harmful(&findings);
	const struct digest digest = digest_of(text);
	if (damage)
		error_set(err, FAILURE_GENERAL, "revision %" PRId64 " of %s is damaged: %s: %s",
		          target->revision, pod->name, damage->path, damage->problem);
	else if (version_is_set(target) && !digest_equal(&target->manifest, &digest))
		error_set(err, FAILURE_GENERAL,
		          "revision %" PRId64 " of %s has been replaced with other content since it was live",
		          target->revision, pod->name);
	else
		return 0;
	return advise_on_choice(pod, damage ? target->revision : NO_REVISION, err);
}

int commit_rollback(struct store *store, struct snapshot *pod, int64_t revision, struct commit *commit,
                    struct error *err)
{
	AUTO(transaction_clear)
	struct transaction transaction = {
	        .store = store, .pod = pod->name, .dry_run = commit->dry_run, .changes = &commit->changes};
	AUTO(buffer_clear) struct buffer text = {0};
	AUTO(manifest_clear) struct manifest manifest = {0};
	const struct handover handover = {
	        .text = &text, .manifest = &manifest, .rollback = true, .returning = true};
	struct version target;

	if (choose_target(pod, revision, &target, err) < 0 ||
	    read_target(store, pod, &target, &text, err) < 0 || manifest_parse(&text, &manifest, err) < 0 ||
	    commit_adopt(store, pod, target.revision, &commit->version, err) < 0 ||
	    transaction_begin(&transaction, err) < 0)
		return -1;
	return commit_activate(&transaction, pod, &handover, commit, err);
}
