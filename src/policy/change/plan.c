/* Decides what an install, a rollback or a prune does to the disk and to the record. */
#include "guard/policy/change/plan.h"

#include <inttypes.h>

#include "guard/model/go_manifest.h"
#include "guard/policy/cutover.h"
#include "guard/policy/history.h"

/* A number has at most 18 digits. We do not count on from one that is near that limit, such as a label's. */
#define NUMBERING_LIMIT INT64_C(900000000000000000)

/* The manifest that a plan makes live. */
struct candidate {
	struct version version;
	const struct buffer *text;
	const struct manifest *manifest;
	/* It has been live before. */
	bool returning;
};

void plan_clear(struct plan *plan)
{
	ARRAY_CLEAR(plan->steps);
	record_clear(&plan->intent);
	record_clear(&plan->outcome);
	revisions_clear(&plan->failed);
	side_plan_clear(&plan->side);
	strings_clear(&plan->warnings);
}

bool plan_has_step(const struct plan *plan, enum plan_step_kind kind)
{
	ARRAY_FOREACH (step, plan->steps)
		if (step->kind == kind)
			return true;
	return false;
}

/* The first free number above `floor`, the live revision, and the revisions on disk. */
static int64_t next_number(const struct snapshot *snapshot, int64_t floor)
{
	int64_t highest = floor;

	if (snapshot->live.version.revision < NUMBERING_LIMIT)
		highest = later(highest, snapshot->live.version.revision);
	ARRAY_FOREACH (revision, snapshot->on_disk)
		if (*revision < NUMBERING_LIMIT)
			highest = later(highest, *revision);
	while (revisions_contain(&snapshot->on_disk, highest + 1))
		highest++;
	return highest + 1;
}

/* The revision that a rollback from the new manifest should return to. */
static int64_t replaced_revision(const struct snapshot *snapshot, const struct buffer *new_text)
{
	const struct live_manifest *live = &snapshot->live;

	/* A manifest that was copied back by hand is what ran, but it is no step back from its own bytes. */
	if (live->stored && !buffer_equal(&live->text, new_text))
		return live->version.revision;
	return history_edited_from(snapshot);
}

void plan_needs(const struct snapshot *snapshot, const struct plan_request *request,
                struct revisions *revisions)
{
	if (request->kind == PLAN_INSTALL_MANIFEST)
		ARRAY_APPEND(*revisions, next_number(snapshot, 0) - 1);
	else if (request->revision == LAST_GOOD_REVISION)
		ARRAY_APPEND(*revisions, history_last_good(snapshot));
	else
		ARRAY_APPEND(*revisions, request->revision);
	if (request->kind == PLAN_ROLL_BACK)
		return;

	if (request->terms.replaces_broken)
		ARRAY_APPEND(*revisions, request->terms.last_working);

	int64_t replaced = replaced_revision(snapshot, &request->bundle->main_text);
	if (!record_find(&snapshot->record, replaced))
		ARRAY_APPEND(*revisions, replaced);
}

/* Records a revision that someone else wrote, if need be. The version is unset if it has no manifest. */
static struct version adopt(const struct snapshot *snapshot, int64_t revision, struct record *record)
{
	const struct recorded_revision *known = record_find(record, revision);
	const struct examined_revision *found = snapshot_find_examined(snapshot, revision);

	if (known)
		return known->version;
	if (!found || !version_is_set(&found->version))
		return (struct version){0};

	struct recorded_revision entry = {
	        .version = found->version, .source = SOURCE_FOUND, .files = checksums_copy(&found->files)};
	record_put(record, &entry);
	return found->version;
}

static struct version find_previous(const struct snapshot *snapshot, const struct candidate *candidate,
                                    struct record *record)
{
	int64_t replaced = replaced_revision(snapshot, candidate->text);

	if (replaced != candidate->version.revision)
		return adopt(snapshot, replaced, record);

	/* A rerun or a repair leaves the rollback target as it is. */
	const struct recorded_revision *old = record_find(record, replaced);
	if (old)
		return old->previous;
	return (struct version){0};
}

static void add_checksums(struct checksums *checksums, const char *prefix, const struct bundle_files *files)
{
	ARRAY_FOREACH (file, *files)
		ARRAY_APPEND(*checksums, (struct checksum){.path = xformat("%s%s", prefix, file->name),
		                                           .mode = file->mode,
		                                           .digest = digest_of(&file->content)});
}

static void add_object_checksums(struct checksums *checksums, const struct bundle_objects *objects)
{
	ARRAY_FOREACH (object, *objects) {
		if (object->absent)
			continue;

		AUTO_FREE char *prefix = xformat("%s/%s/", object->group, object->name);
		ARRAY_APPEND(*checksums,
		             (struct checksum){.path = xformat("%s/%s", object->group, object->name),
		                               .mode = DIRECTORY_MODE});
		add_checksums(checksums, prefix, &object->files);
	}
}

/* Adds the step, and completes `entry` with its checksums and times for the record. `bundle` may be NULL. */
static void write_revision(const struct snapshot *snapshot, struct recorded_revision entry,
                           const struct buffer *text, const struct bundle *bundle, struct plan *plan)
{
	const struct recorded_revision *old = record_find(&plan->intent, entry.version.revision);

	if (bundle)
		add_checksums(&entry.files, "", &bundle->secondary_manifests);
	ARRAY_APPEND(entry.files, (struct checksum){.path = xstrdup(snapshot->manifest_name),
	                                            .mode = PLAIN_FILE_MODE,
	                                            .digest = entry.version.manifest});
	if (bundle)
		add_object_checksums(&entry.files, &bundle->objects);
	if (old && version_equal(&old->version, &entry.version)) {
		entry.installed_at = old->installed_at;
		entry.confirmed_at = old->confirmed_at;
	}
	record_put(&plan->intent, &entry);
	ARRAY_APPEND(plan->steps, (struct plan_step){.kind = PLAN_WRITE_REVISION,
	                                             .revision = entry.version.revision,
	                                             .text = text,
	                                             .bundle = bundle});
}

/* Whether a revision's directory has the live manifest, if only without the startup monitor's annotations. */
static bool live_has_copy(const struct snapshot *snapshot)
{
	const struct version stored = history_live_as_stored(snapshot);

	return snapshot->live.stored || !digest_equal(&stored.manifest, &snapshot->live.version.manifest);
}

/* Saves each manifest whose only copy the candidate is about to replace. */
static void save_only_copies(const struct snapshot *snapshot, const struct candidate *candidate,
                             struct plan *plan)
{
	const struct live_manifest *live = &snapshot->live;
	const struct examined_revision *old = snapshot_find_examined(snapshot, candidate->version.revision);

	/* It was edited, or its revision's directory is gone or damaged. */
	if (live->exists && !live_has_copy(snapshot) && !buffer_equal(&live->text, candidate->text))
		ARRAY_APPEND(plan->steps, (struct plan_step){.kind = PLAN_SAVE_MANIFEST,
		                                             .revision = NO_REVISION,
		                                             .text = &live->text});
	/* An operator may take the number of a plain manifest, or of a revision from before a restore. */
	if (old && old->manifest.name && !buffer_equal(&old->text, candidate->text) &&
	    !manifest_same_pod(&old->manifest, candidate->manifest) &&
	    !go_manifest_is_made_from(&old->manifest, candidate->manifest))
		ARRAY_APPEND(plan->steps, (struct plan_step){.kind = PLAN_SAVE_MANIFEST,
		                                             .revision = old->version.revision,
		                                             .text = &old->text});
}

/* Notes in the record that the candidate is about to go live, unless it says so already. */
static void record_intent(const struct snapshot *snapshot, const struct plan_request *request,
                          const struct candidate *candidate, struct plan *plan)
{
	const struct live_manifest *live = &snapshot->live;
	struct record *record = &plan->intent;

	if (live->activation && version_equal(&live->version, &candidate->version)) {
		/* Whatever else was begun since never happened. */
		if (live->activation == &snapshot->record.last)
			record->pending = (struct activation){0};
		return;
	}

	const struct successor successor = {.manifest = candidate->manifest,
	                                    .returning = candidate->returning,
	                                    .replaced_hash = request->replaced_hash,
	                                    .is_adopted = request->terms.purpose == PLAN_TO_ADOPT ||
	                                                  request->terms.purpose == PLAN_TO_TAKE_BASELINE,
	                                    .now = request->now};
	if (live->activation)
		record->last = *live->activation;
	record->pending = (struct activation){.version = candidate->version,
	                                      .rollback = request->kind == PLAN_ROLL_BACK,
	                                      .cutover = cutover_to(snapshot, &successor)};

	struct revisions afterwards = {0};
	ARRAY_FOREACH (revision, snapshot->on_disk)
		ARRAY_APPEND(afterwards, *revision);
	ARRAY_APPEND(afterwards, candidate->version.revision);
	ARRAY_APPEND(afterwards, plan->saved_as);
	history_forget_removed(snapshot, &afterwards, record);
	ARRAY_CLEAR(afterwards);
}

/*
 * The annotations of a fallback go with the live manifest, so the revision that failed is noted, and loses
 * any confirmation of ours. One that is made live again starts afresh.
 */
static void remember_failures(const struct snapshot *snapshot, int64_t next, struct plan *plan)
{
	struct record *record = &plan->intent;

	ARRAY_FOREACH (revision, snapshot->on_disk) {
		struct recorded_revision *entry = record_find(record, *revision);

		if (!history_has_failed(snapshot, *revision))
			continue;
		if (entry)
			entry->confirmed_at = 0;
		if (record->confirmed.revision == *revision)
			record->confirmed = (struct version){0};
		if (*revision != next)
			ARRAY_APPEND(plan->failed, *revision);
	}
}

/* The last steps of every plan. The record goes first, so a manifest is never live without its number. */
static int activate(const struct snapshot *snapshot, const struct plan_request *request,
                    const struct candidate *candidate, struct plan *plan, struct error *err)
{
	const struct live_manifest *live = &snapshot->live;
	bool was_interrupted = live->activation == &snapshot->record.pending;

	plan->version = candidate->version;
	plan->changes_history = was_interrupted || live->version.revision != candidate->version.revision;

	remember_failures(snapshot, candidate->version.revision, plan);
	record_intent(snapshot, request, candidate, plan);
	record_trim(&plan->intent);
	ARRAY_APPEND(plan->steps, (struct plan_step){.kind = PLAN_RECORD_INTENT});

	/* A manifest is never live without a file that it needs: new ones come before it, and old ones go
	 * after. */
	const struct side_request side_request = {.revision = candidate->version.revision,
	                                          .is_rollback = request->kind == PLAN_ROLL_BACK,
	                                          .keys_go_back = request->terms.keys_go_back,
	                                          .files = request->side_files,
	                                          .saved_as = plan->saved_as,
	                                          .owner = request->owner,
	                                          .group = request->group};
	if (side_plan_make(snapshot, &side_request, &plan->side, &plan->warnings, err) < 0)
		return -1;
	if (plan->side.intent.count > 0) {
		ARRAY_APPEND(plan->steps, (struct plan_step){.kind = PLAN_LIST_SIDE_FILES});
		ARRAY_APPEND(plan->steps, (struct plan_step){.kind = PLAN_WRITE_SIDE_FILES});
	}

	if (request->bundle && request->bundle->secondary_manifests.count > 0) {
		struct plan_step step = {.kind = PLAN_START_SECONDARIES, .bundle = request->bundle};

		/* The startup monitor deletes its manifest when it is done. A rerun must not start it again.
		 */
		if (!plan->changes_history && (buffer_equal(&live->text, candidate->text) ||
		                               manifest_same_pod(&live->manifest, candidate->manifest)))
			step.kind = PLAN_MEND_SECONDARIES;
		ARRAY_APPEND(plan->steps, step);
	}
	if (request->terms.purpose != PLAN_TO_TAKE_BASELINE)
		ARRAY_APPEND(plan->steps, (struct plan_step){.kind = PLAN_ACTIVATE,
		                                             .revision = candidate->version.revision,
		                                             .text = candidate->text});

	if (plan->side.intent.count > 0) {
		ARRAY_APPEND(plan->steps, (struct plan_step){.kind = PLAN_REMOVE_SIDE_FILES});
		ARRAY_APPEND(plan->steps, (struct plan_step){.kind = PLAN_SETTLE_SIDE_FILES});
	}

	if (!version_is_set(&plan->intent.pending.version))
		return 0;
	plan->outcome = record_copy(&plan->intent);
	plan->outcome.last = TAKE(plan->outcome.pending);
	if (plan->outcome.last.rollback)
		history_note_rollback(snapshot, candidate->version.revision, &plan->outcome);
	ARRAY_APPEND(plan->steps, (struct plan_step){.kind = PLAN_RECORD_OUTCOME});
	return 0;
}

static struct candidate candidate_to_install(const struct snapshot *snapshot, const struct bundle *bundle,
                                             int64_t revision)
{
	const struct recorded_revision *old = record_find(&snapshot->record, revision);
	struct candidate candidate = {
	        .version = {.revision = revision, .manifest = digest_of(&bundle->main_text)},
	        .text = &bundle->main_text,
	        .manifest = &bundle->main};

	candidate.returning =
	        (old && version_equal(&old->version, &candidate.version)) ||
	        digest_equal(&snapshot->record.last.version.manifest, &candidate.version.manifest);
	return candidate;
}

/* Whether the live manifest is of a later release than the revision before it, and may have run. */
static bool is_upgrade(const struct snapshot *snapshot)
{
	const struct examined_revision *before =
	        snapshot_find_examined(snapshot, history_previous(snapshot, NULL).revision);

	return before && release_is_before(release_of(&before->manifest),
	                                   history_release_that_ran(snapshot, LIVE_NOT_SEEN));
}

static int install_as(const struct snapshot *snapshot, const struct plan_request *request, int64_t revision,
                      struct plan *plan, struct error *err)
{
	const struct candidate candidate = candidate_to_install(snapshot, request->bundle, revision);
	struct recorded_revision entry = {
	        .version = candidate.version, .source = SOURCE_OPERATOR, .installed_at = request->now};

	if (request->kind == PLAN_INSTALL_MANIFEST)
		entry.source = SOURCE_MANIFEST;
	if (plan->saved_as == NO_REVISION) {
		save_only_copies(snapshot, &candidate, plan);
		entry.previous = find_previous(snapshot, &candidate, &plan->intent);
	} else {
		entry.previous = (struct version){.revision = plan->saved_as,
		                                  .manifest = snapshot->live.version.manifest};
	}
	if (request->terms.is_restart && revision != snapshot->live.version.revision)
		entry.previous = adopt(snapshot, history_previous(snapshot, NULL).revision, &plan->intent);
	if (request->terms.replaces_broken && request->terms.last_working != revision)
		entry.previous = adopt(snapshot, request->terms.last_working, &plan->intent);
	/* To adopt or restart someone else's upgrade does not make it ours to undo. */
	bool carries_on = request->terms.is_restart ||
	                  (history_is_edited(snapshot) && buffer_equal(&snapshot->live.text, candidate.text));
	if ((carries_on && is_upgrade(snapshot)) || request->terms.purpose == PLAN_TO_TAKE_BASELINE)
		entry.source = SOURCE_FOUND;
	write_revision(snapshot, entry, candidate.text, request->bundle, plan);
	if (request->cert_dir)
		ARRAY_APPEND(plan->steps,
		             (struct plan_step){.kind = PLAN_WRITE_CERTS, .bundle = request->bundle});
	return activate(snapshot, request, &candidate, plan, err);
}

/* A slip in --pod, or in the file's name, would stop one pod and start another in its place. */
static int refuse_another_pod(const struct snapshot *snapshot, const struct plan_request *request,
                              struct error *err)
{
	const struct manifest *new = &request->bundle->main;
	const struct manifest *current = &snapshot->live.manifest;
	const struct examined_revision *target =
	        snapshot_find_examined(snapshot, history_previous(snapshot, NULL).revision);

	if (!snapshot->live.exists || manifest_same_name(current, new))
		return 0;
	/* An edit may have broken the manifest, or the very name. */
	if (history_is_edited(snapshot) && target) {
		if (manifest_same_name(&target->manifest, new))
			return 0;
		if (!current->name)
			current = &target->manifest;
	}
	if (!current->name)
		return 0;
	error_set(err, FAILURE_INPUT,
	          "the new manifest defines the pod %s/%s, and would stop %s/%s, which is the pod of %s/%s",
	          new->namespace, new->name, current->namespace, current->name, request->layout->manifest_dir,
	          snapshot->live_name);
	return fail_advising(
	        err,
	        "Check metadata.name and metadata.namespace, and which pod you named. To replace one pod with another, first move %s out of that directory",
	        snapshot->live_name);
}

/* A manifest that no revision holds becomes one, so that a rollback can return to it. */
static void save_as_revision(const struct snapshot *snapshot, const struct plan_request *request,
                             struct plan *plan)
{
	const struct live_manifest *live = &snapshot->live;

	plan->saved_as = next_number(snapshot, 0);

	const struct recorded_revision entry = {
	        .version = {.revision = plan->saved_as, .manifest = live->version.manifest},
	        .previous = adopt(snapshot, history_edited_from(snapshot), &plan->intent),
	        .source = SOURCE_FOUND,
	        .installed_at = request->now};
	write_revision(snapshot, entry, &live->text, NULL, plan);
}

/*
 * Whether the revision is nothing but this change, as a rerun finds after a crash. One that has been live
 * with other side files is another attempt, and keeps its place in the history.
 */
static bool holds_only(const struct snapshot *snapshot, int64_t revision, const struct plan_request *request)
{
	const struct examined_revision *examined = snapshot_find_examined(snapshot, revision);
	const struct recorded_revision *entry = record_find(&snapshot->record, revision);

	if (entry && entry->source == SOURCE_OPERATOR)
		return false;
	if (entry && !version_equal(&entry->version, &snapshot->record.pending.version) &&
	    !side_plan_repeats(snapshot, revision, request->side_files))
		return false;
	return examined && examined->files.count == 1 &&
	       buffer_equal(&examined->text, &request->bundle->main_text);
}

static int plan_plain_manifest(const struct snapshot *snapshot, const struct plan_request *request,
                               struct plan *plan, struct error *err)
{
	const struct live_manifest *live = &snapshot->live;
	const struct buffer *text = &request->bundle->main_text;
	bool is_live = live->exists && buffer_equal(&live->text, text);

	if (refuse_another_pod(snapshot, request, err) < 0)
		return -1;

	if (request->terms.purpose == PLAN_TO_START && !live->exists) {
		const struct candidate candidate =
		        candidate_to_install(snapshot, request->bundle, history_edited_from(snapshot));

		if (version_equal(&candidate.version, &snapshot->record.last.version))
			return activate(snapshot, request, &candidate, plan, err);
	}
	if (is_live && !history_is_edited(snapshot)) {
		const struct recorded_revision *entry =
		        record_find(&snapshot->record, live->version.revision);

		if ((entry && entry->source == SOURCE_MANIFEST) || history_is_baseline(snapshot))
			return install_as(snapshot, request, live->version.revision, plan, err);
		/* The revision may hold an operator's objects, and their checksums must stay. */
		if (live->stored) {
			const struct candidate candidate = {
			        .version = live->version, .text = text, .manifest = &request->bundle->main};

			return activate(snapshot, request, &candidate, plan, err);
		}
	}

	int64_t revision = next_number(snapshot, 0);
	if (live->manifest.name && !live_has_copy(snapshot) && !is_live) {
		save_as_revision(snapshot, request, plan);
		revision = next_number(snapshot, plan->saved_as);
	} else if (holds_only(snapshot, revision - 1, request)) {
		revision--;
	}
	return install_as(snapshot, request, revision, plan, err);
}

static int advise_on_choice(const struct snapshot *snapshot, const struct plan_request *request,
                            struct error *err)
{
	const struct live_manifest *live = &snapshot->live;
	AUTO(buffer_clear) struct buffer others = {0};

	ARRAY_FOREACH (revision, snapshot->on_disk) {
		const struct examined_revision *examined = snapshot_find_examined(snapshot, *revision);

		if ((examined && examined->damage) || (live->stored && *revision == live->version.revision))
			continue;
		buffer_separate(&others, ", ");
		buffer_printf(&others, "%" PRId64, *revision);
	}
	if (others.size > 0)
		return fail_advising(err, "Name a revision with --to-revision (on disk: %.400s)",
		                     others.data);
	return fail_advising(
	        err, "There is no other whole revision on disk: install a good manifest with '%s'",
	        our_command(request->layout, "install --manifest FILE --pod %s", snapshot->name).text);
}

static int find_last_good(const struct snapshot *snapshot, const struct plan_request *request,
                          int64_t *revision, struct error *err)
{
	const struct version *confirmed = &snapshot->record.confirmed;

	*revision = history_last_good(snapshot);
	if (*revision == NO_REVISION) {
		error_set(err, FAILURE_GENERAL, "no revision of %s has been confirmed ready", snapshot->name);
		return advise_on_choice(snapshot, request, err);
	}

	const struct examined_revision *found = snapshot_find_examined(snapshot, *revision);
	if (found && !found->damage && version_is_set(confirmed) && confirmed->revision == *revision &&
	    !version_equal(confirmed, &found->version)) {
		error_set(err, FAILURE_GENERAL,
		          "revision %" PRId64
		          " of %s has been replaced with other content since it was confirmed",
		          *revision, snapshot->name);
		return advise_on_choice(snapshot, request, err);
	}
	return 0;
}

/* After `kubeadm upgrade`, a rollback leads to the old version of Kubernetes, and its data may not follow.
 */
static int guard_against_downgrade(const struct snapshot *snapshot, const struct plan_request *request,
                                   int64_t revision, struct plan *plan, struct error *err)
{
	const struct release floor = request->terms.floor;
	const struct release release = release_of(&snapshot_find_examined(snapshot, revision)->manifest);

	if (!release_is_before(release, floor))
		return 0;

	AUTO_FREE char *what =
	        xformat("going back to revision %" PRId64 " of %s is a downgrade from %" PRId64 ".%" PRId64
	                ", which has run here, to %" PRId64 ".%" PRId64,
	                revision, snapshot->name, floor.major, floor.minor, release.major, release.minor);
	if (request->revision >= 0 || request->terms.allows_downgrade) {
		strings_add(&plan->warnings, what);
		return 0;
	}
	error_set(err, FAILURE_GENERAL, "%s", what);
	return fail_advising(err, "If that is what you want, run '%s'",
	                     our_command(request->layout, "rollback --pod %s --to-revision %" PRId64,
	                                 snapshot->name, revision)
	                             .text);
}

static int plan_rollback(const struct snapshot *snapshot, const struct plan_request *request,
                         struct plan *plan, struct error *err)
{
	AUTO(strings_clear) struct strings passed_over = {0};
	int64_t revision = request->revision;

	if (revision == LAST_GOOD_REVISION && find_last_good(snapshot, request, &revision, err) < 0)
		return -1;
	if (revision == NO_REVISION) {
		revision = history_rollback_target(snapshot).revision;
		if (history_previous(snapshot, &passed_over).revision != revision)
			strings_clear(&passed_over);
	}
	if (revision == NO_REVISION) {
		error_set(err, FAILURE_GENERAL, "%s has no earlier revision to roll back to", snapshot->name);
		if (passed_over.count > 0)
			error_set(err, FAILURE_GENERAL, "%s: %s", err->message, passed_over.items[0]);
		return advise_on_choice(snapshot, request, err);
	}

	const struct examined_revision *target = snapshot_find_examined(snapshot, revision);
	if (!target) {
		error_set(err, FAILURE_GENERAL, "revision %" PRId64 " of %s is not on disk", revision,
		          snapshot->name);
		return advise_on_choice(snapshot, request, err);
	}
	if (target->damage) {
		error_set(err, FAILURE_GENERAL, "revision %" PRId64 " of %s is damaged: %s", revision,
		          snapshot->name, target->damage);
		return advise_on_choice(snapshot, request, err);
	}

	if (guard_against_downgrade(snapshot, request, revision, plan, err) < 0)
		return -1;

	const struct candidate candidate = {.version = target->version,
	                                    .text = &target->text,
	                                    .manifest = &target->manifest,
	                                    .returning = true};
	ARRAY_FOREACH (sentence, passed_over)
		ARRAY_APPEND(plan->warnings, xformat("%s; the rollback passes over it", *sentence));
	if (history_has_failed(snapshot, revision))
		ARRAY_APPEND(plan->warnings,
		             xformat("the startup monitor has fallen back from revision %" PRId64
		                     " of %s before",
		                     revision, snapshot->name));
	adopt(snapshot, revision, &plan->intent);
	save_only_copies(snapshot, &candidate, plan);
	return activate(snapshot, request, &candidate, plan, err);
}

int plan_make(const struct snapshot *snapshot, const struct plan_request *request, struct plan *plan,
              struct error *err)
{
	plan->saved_as = NO_REVISION;
	plan->intent = record_copy(&snapshot->record);

	if (request->kind == PLAN_ROLL_BACK)
		return plan_rollback(snapshot, request, plan, err);
	if (request->kind == PLAN_INSTALL_MANIFEST)
		return plan_plain_manifest(snapshot, request, plan, err);
	return install_as(snapshot, request, request->revision, plan, err);
}

void plan_pruning(const struct snapshot *snapshot, const struct retention *retention, struct pruning *pruning)
{
	ARRAY_FOREACH (revision, snapshot->on_disk) {
		const char *reason = history_reason_to_keep(snapshot, *revision);

		if (!reason)
			reason = retention_reason(retention, &snapshot->on_disk, *revision);
		ARRAY_APPEND(*pruning,
		             (struct pruned_revision){.revision = *revision, .kept_because = reason});
	}
}

void pruning_clear(struct pruning *pruning)
{
	ARRAY_CLEAR(*pruning);
	strings_clear(&pruning->warnings);
}
