/* Carries out a plan: the one path by which a manifest goes live, or is taken away. */
#include "guard/store/commit.h"

#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <unistd.h>

#include "fallback_file.h"
#include "guard/base/file.h"
#include "guard/policy/change/removal_plan.h"
#include "guard/store/history_file.h"
#include "guard/store/records.h"
#include "guard/store/removal_file.h"
#include "guard/store/side_files.h"
#include "leftovers.h"
#include "reserve.h"
#include "scratch.h"
#include "stage.h"

/* One attempt at a plan. */
struct attempt {
	const struct snapshot *snapshot;
	const struct plan_request *request;
	const struct plan *plan;
	enum records_home home;
	/* The new text of the history file. It may be empty. */
	const struct buffer *history;
	struct transaction *transaction;
	struct commit *commit;
	/* A side file could not be put back, so the list must go on saying so. */
	bool left_side_file;
};

void commit_clear(struct commit *commit)
{
	cert_stamps_clear(&commit->cert_stamps);
	file_changes_clear(&commit->changes);
	free(TAKE(commit->saved_path));
	strings_clear(&commit->warnings);
}

static int stage_among_records(const struct attempt *attempt, const struct bundle_file *file,
                               struct error *err)
{
	AUTO_FREE char *path = records_dir_path(attempt->transaction->store, attempt->home);
	enum staging staging = attempt->home == RECORDS_SPARE ? STAGE_ALONGSIDE : STAGE_IN_RECORDS;
	struct place *place = transaction_place(attempt->transaction, path, NULL, staging, err);

	if (!place)
		return -1;
	return stage_bookkeeping(attempt->transaction, place, file, err);
}

static int stage_saved_manifest(const struct attempt *attempt, const struct plan_step *step,
                                struct error *err)
{
	struct commit *commit = attempt->commit;
	AUTO_FREE char *suffix = xformat(".%.12s" SAVED_SUFFIX, digest_of(step->text).hex);
	AUTO_FREE char *name = records_file_name(attempt->home, attempt->snapshot->manifest_name, suffix);
	AUTO_FREE char *dir = records_dir_path(attempt->transaction->store, attempt->home);
	AUTO_FREE char *path = xformat("%s/%s", dir, name);
	const struct bundle_file file = {.name = name, .content = *step->text, .mode = PLAIN_FILE_MODE};

	if (stage_among_records(attempt, &file, err) < 0)
		return -1;
	if (step->revision == NO_REVISION)
		string_replace(&commit->saved_path, path);
	else
		ARRAY_APPEND(commit->warnings,
		             xformat("revision %" PRId64
		                     " holds another manifest, which the commit keeps as %s",
		                     step->revision, path));
	return 0;
}

static const char *const groups[] = {"configmaps", "secrets"};

static int stage_objects(struct transaction *transaction, const char *parent,
                         const struct bundle_objects *objects, struct error *err)
{
	for (size_t i = 0; i < LENGTH_OF(groups); i++) {
		struct place *place =
		        transaction_place(transaction, parent, groups[i], STAGE_IN_RECORDS, err);

		if (!place)
			return -1;
		ARRAY_FOREACH (object, *objects)
			if (streq(object->group, groups[i]) &&
			    stage_object(transaction, place, object, err) < 0)
				return -1;
	}
	return 0;
}

static int stage_certs(const struct attempt *attempt, const struct bundle_objects *certs, struct error *err)
{
	for (size_t i = 0; i < LENGTH_OF(groups); i++) {
		struct place *place = transaction_place(attempt->transaction, attempt->request->cert_dir,
		                                        groups[i], STAGE_IN_CERTS, err);

		if (!place)
			return -1;
		ARRAY_FOREACH (cert, *certs) {
			const struct digest stamp = cert_stamps_find(&attempt->commit->cert_stamps, cert);

			if (streq(cert->group, groups[i]) &&
			    stage_cert(attempt->transaction, place, cert, &stamp, err) < 0)
				return -1;
		}
	}
	return 0;
}

/*
 * A directory that exists is repaired in place, as a running pod may have it mounted. The manifests come
 * last, so that it does not look whole too soon. But one that restarts the pod for its files comes first:
 * once they are replaced, nothing else would tell a rerun that the pod has the old ones.
 */
static int repair_revision(struct transaction *transaction, struct place *place, const struct bundle *bundle,
                           const struct bundle_files *manifests, struct error *err)
{
	AUTO(strings_clear) struct strings names = {0};

	if (!bundle->restarts_for_files && stage_objects(transaction, place->path, &bundle->objects, err) < 0)
		return -1;
	ARRAY_FOREACH (file, *manifests)
		if (stage_file(transaction, place, file, err) < 0)
			return -1;
	if (bundle->restarts_for_files && stage_objects(transaction, place->path, &bundle->objects, err) < 0)
		return -1;

	/* Other content that had this number, before the cluster was restored, may have left more manifests.
	 */
	if (dir_list(&place->dir, &names, err) < 0)
		return -1;
	ARRAY_FOREACH (name, names) {
		if (!has_suffix(*name, "-pod.yaml") || bundle_files_find(manifests, *name))
			continue;
		if (stage_removal(transaction, place, *name, err) < 0)
			return -1;
	}
	return 0;
}

static int stage_revision(const struct attempt *attempt, const struct plan_step *step, struct error *err)
{
	static const struct bundle nothing_else;
	const struct bundle *bundle = step->bundle ? step->bundle : &nothing_else;
	struct transaction *transaction = attempt->transaction;
	const struct store *store = transaction->store;
	const char *resource_dir = text_or(store->resources.path, store->layout->resource_dir);
	AUTO_FREE char *name = revision_dir_name(transaction->pod, step->revision);

	struct place *resources = transaction_place(transaction, resource_dir, NULL, STAGE_IN_RECORDS, err);
	if (!resources)
		return -1;
	struct place *place = transaction_place(transaction, resource_dir, name, STAGE_IN_RECORDS, err);
	if (!place)
		return -1;
	if (step->revision == attempt->plan->saved_as)
		attempt->commit->saved_path = xformat("%s/%s", place->path, attempt->snapshot->manifest_name);

	/* The list borrows its files. */
	struct bundle_files manifests = {0};
	ARRAY_FOREACH (file, bundle->secondary_manifests)
		ARRAY_APPEND(manifests, *file);
	ARRAY_APPEND(manifests, (struct bundle_file){.name = attempt->snapshot->manifest_name,
	                                             .content = *step->text,
	                                             .mode = PLAIN_FILE_MODE});

	int result;
	if (place->dir.path)
		result = repair_revision(transaction, place, bundle, &manifests, err);
	else
		result = stage_tree(transaction, resources, name, &bundle->objects, &manifests, err);
	free(manifests.items);
	return result;
}

static int stage_intent(const struct attempt *attempt, struct error *err)
{
	const char *pod = attempt->snapshot->name;
	AUTO_FREE char *name = records_file_name(attempt->home, pod, RECORD_SUFFIX);
	AUTO(buffer_clear) struct buffer text = {0};

	if (records_format(attempt->transaction->store, pod, &attempt->plan->intent, attempt->home, &text,
	                   err) < 0)
		return -1;
	return stage_among_records(
	        attempt, &(struct bundle_file){.name = name, .content = text, .mode = PLAIN_FILE_MODE}, err);
}

/* It follows the manifest, and so never tells of a change that did not happen. */
static int stage_history(const struct attempt *attempt, struct error *err)
{
	AUTO_FREE char *name = xformat("%s" HISTORY_SUFFIX, attempt->snapshot->name);
	const struct bundle_file file = {.name = name, .content = *attempt->history, .mode = PLAIN_FILE_MODE};

	if (attempt->history->size == 0 || attempt->home == RECORDS_SPARE)
		return 0;
	return stage_among_records(attempt, &file, err);
}

static int stage_manifests(const struct attempt *attempt, const struct plan_step *step, struct error *err)
{
	struct transaction *transaction = attempt->transaction;
	struct place *place = transaction_place(transaction, transaction->store->layout->manifest_dir, NULL,
	                                        STAGE_ALONGSIDE, err);

	if (!place)
		return -1;
	if (step->kind == PLAN_ACTIVATE) {
		const struct bundle_file file = {.name = attempt->snapshot->live_name,
		                                 .content = *step->text,
		                                 .mode = PLAIN_FILE_MODE};

		if (!place->dir.path)
			ARRAY_APPEND(
			        attempt->commit->warnings,
			        xformat("the manifest directory %s has to be created, so the kubelet may be reading another: compare its staticPodPath with --pod-manifest-dir",
			                place->path));
		return stage_manifest(transaction, place, &file, err);
	}
	ARRAY_FOREACH (file, step->bundle->secondary_manifests) {
		struct stat status;
		enum lookup lookup = dir_stat(&place->dir, file->name, &status, err);

		if (lookup == LOOKUP_FAILED)
			return -1;
		if (lookup == LOOKUP_ABSENT && step->kind == PLAN_MEND_SECONDARIES)
			continue;
		if (stage_manifest(transaction, place, file, err) < 0)
			return -1;
	}
	return 0;
}

static int stage_private_file(const struct attempt *attempt, char *name, const struct buffer *text,
                              struct error *err)
{
	const struct bundle_file file = {.name = name, .content = *text, .mode = PLAIN_FILE_MODE};

	return stage_among_records(attempt, &file, err);
}

static bool is_removal(const struct attempt *attempt)
{
	return attempt->plan->version.revision == NO_REVISION;
}

/* The note comes first, as it counts only once the manifest is gone. With no room for it, we do without. */
static int stage_manifest_removal(const struct attempt *attempt, struct error *err)
{
	struct transaction *transaction = attempt->transaction;
	AUTO_FREE char *name = xformat("%s" REMOVAL_SUFFIX, attempt->snapshot->name);
	AUTO(buffer_clear) struct buffer note = {0};

	struct removal removal = {.is_stop = attempt->request->terms.purpose == PLAN_TO_STOP,
	                          .at = attempt->request->now};
	snprintf(removal.user, sizeof removal.user, "%s", text_or(attempt->commit->author.user, ""));
	removal_file_format(attempt->snapshot, &removal, &note);
	if (attempt->home == RECORDS_USUAL && stage_private_file(attempt, name, &note, err) < 0)
		return -1;

	struct place *place = transaction_place(transaction, transaction->store->layout->manifest_dir, NULL,
	                                        STAGE_ALONGSIDE, err);
	if (!place || stage_removal(transaction, place, attempt->snapshot->live_name, err) < 0)
		return -1;
	return stage_history(attempt, err);
}

/* Most nodes have never had a fallback, and get no such file. */
static int stage_fallbacks(const struct attempt *attempt, struct error *err)
{
	const struct snapshot *snapshot = attempt->snapshot;
	AUTO_FREE char *name = xformat("%s" FALLBACKS_SUFFIX, snapshot->name);
	AUTO(buffer_clear) struct buffer text = {0};

	if (attempt->home == RECORDS_SPARE || snapshot->failed_is_unreadable)
		return 0;
	if (attempt->plan->failed.count == 0 && snapshot->failed.count == 0)
		return 0;
	fallback_file_format(&attempt->plan->failed, &text);
	return stage_private_file(attempt, name, &text, err);
}

/* The list comes after the copies that it refers to. With no room for them, a rollback does without both. */
static int stage_side_file_list(const struct attempt *attempt, struct error *err)
{
	const struct side_plan *side = &attempt->plan->side;
	const char *pod = attempt->snapshot->name;
	AUTO_FREE char *list_name = xformat("%s" SIDE_FILES_SUFFIX, pod);
	AUTO(buffer_clear) struct buffer list = {0};

	if (attempt->home == RECORDS_SPARE)
		return 0;
	ARRAY_FOREACH (text, side->copies) {
		const struct digest digest = digest_of(*text);
		AUTO_FREE char *name = side_file_copy_name(pod, &digest);

		if (stage_private_file(attempt, name, *text, err) < 0)
			return -1;
	}
	ARRAY_FOREACH (change, side->changes) {
		AUTO_FREE char *for_parent = xstrdup(change->path);

		if (!attempt->commit->dry_run &&
		    leftovers_note_dir(attempt->transaction->store, dirname(for_parent), err) < 0)
			return -1;
	}
	side_files_format(&side->intent, &list);
	return stage_private_file(attempt, list_name, &list, err);
}

static int stage_side_change(const struct attempt *attempt, const struct side_change *change,
                             struct error *err)
{
	const struct store *store = attempt->transaction->store;
	const char *pod = attempt->snapshot->name;
	AUTO(buffer_clear) struct buffer copy = {0};
	const struct buffer *text = change->text;

	if (!text && file_state_exists(&change->state)) {
		if (side_file_read_copy(store, pod, &change->state.digest, &copy, err) < 0)
			return -1;
		text = &copy;
	}
	return stage_host_file(attempt->transaction, change->path, &change->state, text, err);
}

static int stage_saved_side_file(const struct attempt *attempt, const struct side_change *change,
                                 struct error *err)
{
	AUTO_FREE char *suffix = xformat(".%.12s" SAVED_SUFFIX, digest_of(change->to_save).hex);
	AUTO_FREE char *stem = xformat("%.200s", strrchr(change->path, '/') + 1);
	AUTO_FREE char *name = records_file_name(attempt->home, stem, suffix);
	AUTO_FREE char *dir = records_dir_path(attempt->transaction->store, attempt->home);
	AUTO_FREE char *warning = NULL;

	if (change->saves_keys)
		warning = xformat(
		        "data may be written with the keys that %s had; the commit keeps them as %s/%s",
		        change->path, dir, name);
	else
		warning = xformat("no revision holds %s as it was; the commit keeps it as %s/%s",
		                  change->path, dir, name);
	if (stage_private_file(attempt, name, change->to_save, err) < 0)
		return -1;
	strings_add_once(&attempt->commit->warnings, warning);
	return 0;
}

static void warn_of_side_file_left(const struct attempt *attempt, const struct side_change *change,
                                   const struct error *cause)
{
	AUTO(buffer_clear) struct buffer text = {0};

	buffer_printf(&text, "%s does not go back with the manifest: %s", change->path, cause->message);
	if (!is_removal(attempt))
		buffer_printf(&text, "; once that is repaired, run '%s'",
		              our_command(attempt->request->layout,
		                          "rollback --pod %s --to-revision %" PRId64, attempt->snapshot->name,
		                          attempt->plan->version.revision)
		                      .text);
	strings_add_once(&attempt->commit->warnings, text.data);
}

/* Stages the changes that write a file, or those that remove one. Only a file that the request names can stop
 * us. */
static int stage_side_files(struct attempt *attempt, const struct plan_step *step, struct error *err)
{
	ARRAY_FOREACH (change, attempt->plan->side.changes) {
		if (file_state_exists(&change->state) != (step->kind == PLAN_WRITE_SIDE_FILES))
			continue;
		if (change->to_save && stage_saved_side_file(attempt, change, err) < 0)
			return -1;
		if (stage_side_change(attempt, change, err) == 0)
			continue;
		if (change->text)
			return -1;

		warn_of_side_file_left(attempt, change, err);
		attempt->left_side_file = true;
	}
	return 0;
}

/*
 * An interrupted commit may have left a temporary file beside a side file, or a rename that is not synced. A
 * directory that is out of reach is reported if a file in it has to change.
 */
static void tidy_beside_side_files(const struct attempt *attempt)
{
	AUTO_FREE char *stem = scratch_stem(attempt->snapshot->name);

	ARRAY_FOREACH (file, attempt->plan->side.intent) {
		AUTO_FREE char *for_parent = xstrdup(file->path);
		AUTO(dir_close) struct dir parent = {0};
		struct error problem;

		if (!file->unsettled || dir_open(dirname(for_parent), DIR_IF_EXISTS, &parent, &problem) < 0)
			continue;
		if (dir_sync(&parent, &problem) < 0)
			strings_add_once(&attempt->commit->warnings, problem.message);
		scratch_sweep(&parent, stem, &attempt->commit->warnings);
	}
}

static int stage_step(struct attempt *attempt, const struct plan_step *step, struct error *err)
{
	switch (step->kind) {
	case PLAN_SAVE_MANIFEST:
		return stage_saved_manifest(attempt, step, err);
	case PLAN_WRITE_REVISION:
		return stage_revision(attempt, step, err);
	case PLAN_WRITE_CERTS:
		return stage_certs(attempt, &step->bundle->certs, err);
	case PLAN_RECORD_INTENT:
		if (stage_fallbacks(attempt, err) < 0)
			return -1;
		return stage_intent(attempt, err);
	case PLAN_START_SECONDARIES:
	case PLAN_MEND_SECONDARIES:
		return stage_manifests(attempt, step, err);
	case PLAN_ACTIVATE:
		if (is_removal(attempt))
			return stage_manifest_removal(attempt, err);
		return stage_manifests(attempt, step, err);
	case PLAN_LIST_SIDE_FILES:
		return stage_side_file_list(attempt, err);
	case PLAN_WRITE_SIDE_FILES:
	case PLAN_REMOVE_SIDE_FILES:
		return stage_side_files(attempt, step, err);
	case PLAN_SETTLE_SIDE_FILES:
		/* It is left to finish(). */
		break;
	case PLAN_RECORD_OUTCOME:
		/* The outcome may be written only once the transaction is durable: see finish(). */
		return stage_history(attempt, err);
	}
	return 0;
}

/*
 * Tidies up and records the outcome, after the manifest has gone live.
 *
 * The manifest directory is synced even if we renamed nothing: the rename may be that of a run which was
 * killed before it could sync, and the record must never be ahead of the manifest.
 *
 * A rollback that has finished goes further back when it is run again, and one that reports a failure will be
 * run again. So nothing that can fail may follow the rename that marks a rollback finished, not even a sync.
 * If a power cut undoes that rename, the next rollback only finishes this one.
 */
static int finish(const struct attempt *attempt, struct error *err)
{
	const struct plan *plan = attempt->plan;
	struct store *store = attempt->transaction->store;

	if (transaction_tidy(attempt->transaction, err) < 0)
		return -1;
	if (!plan_has_step(plan, PLAN_SETTLE_SIDE_FILES) && !plan_has_step(plan, PLAN_RECORD_OUTCOME) &&
	    !is_removal(attempt))
		return 0;
	if (dir_sync(&store->manifests, err) < 0)
		return -1;
	if (plan_has_step(plan, PLAN_SETTLE_SIDE_FILES) && attempt->home == RECORDS_USUAL &&
	    !attempt->left_side_file &&
	    side_files_write(store, attempt->snapshot->name, &plan->side.outcome, &attempt->commit->warnings,
	                     err) < 0)
		return -1;
	if (!plan_has_step(plan, PLAN_RECORD_OUTCOME))
		return 0;
	if (records_write(store, attempt->snapshot->name, &plan->outcome, attempt->home, err) < 0)
		return -1;
	if (attempt->request->kind == PLAN_ROLL_BACK)
		return 0;
	return dir_sync(&store->records, err);
}

/*
 * Every step is staged before any takes effect, so a full disk stops us with nothing changed. They then take
 * effect in the plan's order, each durable before the next: a manifest is saved before its last copy is
 * replaced, the revision and the certs are whole before a pod can mount them, and the record names the new
 * manifest before it is live. The rename of the main manifest is the commit. Until then the record's
 * `pending` matches nothing on disk, and so does not count.
 */
static int carry_out(struct store *store, struct attempt attempt, struct error *err)
{
	struct commit *commit = attempt.commit;
	AUTO(transaction_clear)
	struct transaction transaction =
	        transaction_begin(store, attempt.snapshot->name, commit->dry_run, &commit->warnings);

	attempt.transaction = &transaction;
	if (!commit->dry_run)
		tidy_beside_side_files(&attempt);
	transaction.not_after = commit->not_after;
	ARRAY_FOREACH (step, attempt.plan->steps) {
		if (stage_step(&attempt, step, err) < 0)
			return -1;
		if (step->kind == PLAN_ACTIVATE && commit->not_after)
			transaction.timed_moves = transaction.moves.count;
	}

	int result = 0;
	if (!commit->dry_run)
		result = transaction_commit(&transaction, err);
	commit->was_too_late = transaction.was_too_late;
	/* A second attempt finds less to do if the first got as far as the manifest. */
	if (commit->changes.count == 0)
		commit->changes = TAKE(transaction.changes);
	commit->changed = commit->changes.count > 0 || attempt.plan->changes_history;
	if (result < 0 || commit->dry_run)
		return result;

	if (finish(&attempt, err) == 0)
		return 0;
	if (is_removal(&attempt))
		return fail_within(err, "the manifest is removed, but the bookkeeping is unfinished");
	return fail_within(err, "revision %" PRId64 " is live, but its bookkeeping is unfinished",
	                   commit->version.revision);
}

/* The size of the record, the history, and whatever may have to be saved. */
static size_t bookkeeping_size(const struct attempt *attempt)
{
	const struct snapshot *snapshot = attempt->snapshot;
	AUTO(buffer_clear) struct buffer text = {0};

	record_format(&attempt->plan->intent, &text);

	size_t size = text.size + attempt->history->size + snapshot->live.text.size;
	ARRAY_FOREACH (file, snapshot->host_files)
		size += file->text.size;
	return size;
}

/* Enough to undo this commit twice over: what it replaces is written again, and what it writes is saved. */
static size_t reserve_size(const struct attempt *attempt)
{
	const struct plan_request *request = attempt->request;
	size_t size = bookkeeping_size(attempt);

	if (request->bundle)
		size += request->bundle->main_text.size;
	if (request->side_files)
		ARRAY_FOREACH (file, *request->side_files)
			size += file->content.size;
	return reserve_pieces_for(2 * size, attempt->snapshot->host_files.count);
}

/* The reserve comes last, so that it never takes the room that a repair needs. */
static int carry_out_install(struct store *store, struct attempt attempt, struct error *err)
{
	const struct snapshot *snapshot = attempt.snapshot;
	struct commit *commit = attempt.commit;
	bool can_be_undone = commit->tried || snapshot->live.exists || snapshot->on_disk.count > 0;
	struct error problem = {0};

	if (carry_out(store, attempt, err) < 0)
		return -1;
	if (!commit->changed || !can_be_undone)
		return 0;
	if (reserve_create(store, &problem) < 0 || reserve_fill(store, reserve_size(&attempt), &problem) < 0)
		ARRAY_APPEND(commit->warnings,
		             xformat("a rollback may fail if the disk is full: %s", problem.message));
	return 0;
}

/* All that a rollback writes in the resource directory is bookkeeping, and that must not stop it. */
static int carry_out_rollback(struct store *store, struct attempt attempt, struct error *err)
{
	if (carry_out(store, attempt, err) == 0)
		return 0;
	if (store_has_room(store, bookkeeping_size(&attempt)))
		return -1;

	AUTO_FREE char *warning = NULL;
	if (is_removal(&attempt))
		warning = xformat("%s; so 'status' will call the manifest missing", err->message);
	else
		warning = xformat("%s; until that is repaired, the record is a dot-file in %s", err->message,
		                  store->layout->manifest_dir);
	attempt.home = RECORDS_SPARE;
	if (carry_out(store, attempt, err) < 0)
		return -1;
	strings_add(&attempt.commit->warnings, warning);
	return 0;
}

static void warn_of_withheld(const struct store *store, const char *pod, const struct side_change *change,
                             struct strings *warnings)
{
	AUTO_FREE char *dir = records_dir_path(store, RECORDS_USUAL);
	AUTO_FREE char *copy = side_file_copy_name(pod, &change->state.digest);
	struct buffer text = {0};

	if (change->held_by)
		buffer_printf(&text, "%s does not go back, as the live revision of %s has it too",
		              change->path, change->held_by);
	else
		buffer_printf(
		        &text,
		        "%s is an EncryptionConfiguration and does not go back, as data may already be written with its keys",
		        change->path);
	if (file_state_exists(&change->state))
		buffer_printf(&text, "; the earlier one is %s/%s", dir, copy);
	else if (!change->held_by)
		buffer_puts(&text, "; a manifest that does not name it cannot read that data");
	ARRAY_APPEND(*warnings, text.data);
}

static struct history_entry history_entry_for(const struct snapshot *snapshot,
                                              const struct plan_request *request, const struct commit *commit)
{
	struct history_entry entry = {
	        .at = request->now,
	        .author = commit->author,
	        .version = commit->version,
	        .tried = commit->tried,
	        .is_rollback = request->kind == PLAN_ROLL_BACK,
	};
	/* If we only finish an interrupted rollback, its target is live already. */
	const struct version *left = &snapshot->live.version;

	if (version_equal(left, &commit->version))
		left = &snapshot->record.last.version;
	if (entry.is_rollback && left->revision != NO_REVISION && !version_equal(left, &commit->version))
		entry.left = *left;
	return entry;
}

/* Completes the request, and reads the side files. */
static int prepare(struct store *store, struct snapshot *snapshot, struct plan_request *request,
                   struct commit *commit, struct error *err)
{
	request->layout = store->layout;
	request->now = wall_now();
	request->side_files = commit->side_files;
	request->owner = geteuid();
	request->group = getegid();
	request->terms = commit->terms;
	if (commit->mirror_known)
		request->replaced_hash = commit->mirror_hash;

	if (side_files_read(store, request->side_files, snapshot, err) == 0)
		return 0;
	if (request->kind != PLAN_ROLL_BACK)
		return -1;
	ARRAY_APPEND(commit->warnings, xformat("no side file goes back with the manifest: %s", err->message));
	return 0;
}

static int follow_plan(struct store *store, const struct snapshot *snapshot,
                       const struct plan_request *request, const struct plan *plan, struct commit *commit,
                       struct error *err)
{
	AUTO(buffer_clear) struct buffer history = {0};
	const struct attempt attempt = {.snapshot = snapshot,
	                                .request = request,
	                                .plan = plan,
	                                .home = RECORDS_USUAL,
	                                .history = &history,
	                                .commit = commit};

	commit->version = plan->version;
	ARRAY_FOREACH (warning, plan->warnings)
		strings_add(&commit->warnings, *warning);
	ARRAY_FOREACH (change, plan->side.withheld)
		warn_of_withheld(store, snapshot->name, change, &commit->warnings);

	const struct history_entry entry = history_entry_for(snapshot, request, commit);
	/* The history would take a removal that was asked for to be a rollback, so the note alone tells of
	 * it. */
	if (!is_removal(&attempt) || (snapshot->live.exists && request->terms.purpose == PLAN_TO_CHANGE))
		history_file_extend(store, snapshot, &entry, &history, &commit->warnings);

	if (commit->dry_run)
		return carry_out(store, attempt, err);
	if (request->kind != PLAN_ROLL_BACK)
		return carry_out_install(store, attempt, err);

	/* The room is taken back at once, for the next rollback. Whether all of it is left is no matter now.
	 */
	size_t pieces = reserve_release_if_needed(store, reserve_size(&attempt));
	int result = carry_out_rollback(store, attempt, err);
	if (pieces > 0)
		reserve_fill(store, pieces, &(struct error){0});
	return result;
}

static int fulfil(struct store *store, struct snapshot *snapshot, struct plan_request request,
                  struct commit *commit, struct error *err)
{
	AUTO(plan_clear) struct plan plan = {0};
	AUTO(revisions_clear) struct revisions needed = {0};

	if (prepare(store, snapshot, &request, commit, err) < 0)
		return -1;
	plan_needs(snapshot, &request, &needed);
	ARRAY_FOREACH (revision, needed)
		if (revision_examine(store, snapshot, *revision, err) < 0)
			return -1;
	if (plan_make(snapshot, &request, &plan, err) < 0)
		return -1;
	return follow_plan(store, snapshot, &request, &plan, commit, err);
}

int commit_revision(struct store *store, struct snapshot *snapshot, int64_t revision,
                    const struct bundle *bundle, const char *cert_dir, struct commit *commit,
                    struct error *err)
{
	const struct plan_request request = {
	        .kind = PLAN_INSTALL_REVISION, .revision = revision, .bundle = bundle, .cert_dir = cert_dir};

	return fulfil(store, snapshot, request, commit, err);
}

int commit_plain(struct store *store, struct snapshot *snapshot, const struct bundle *bundle,
                 struct commit *commit, struct error *err)
{
	const struct plan_request request = {
	        .kind = PLAN_INSTALL_MANIFEST, .revision = NO_REVISION, .bundle = bundle};

	return fulfil(store, snapshot, request, commit, err);
}

int commit_rollback(struct store *store, struct snapshot *snapshot, int64_t revision, struct commit *commit,
                    struct error *err)
{
	const struct plan_request request = {.kind = PLAN_ROLL_BACK, .revision = revision};

	return fulfil(store, snapshot, request, commit, err);
}

int commit_removal(struct store *store, struct snapshot *snapshot, struct commit *commit, struct error *err)
{
	AUTO(plan_clear) struct plan plan = {0};
	struct plan_request request = {.kind = PLAN_ROLL_BACK, .revision = NO_REVISION};

	if (prepare(store, snapshot, &request, commit, err) < 0)
		return -1;
	if (removal_plan_make(snapshot, &request.terms, &plan, err) < 0)
		return -1;
	return follow_plan(store, snapshot, &request, &plan, commit, err);
}

int commit_undo_interrupted(struct store *store, struct snapshot *snapshot, struct commit *commit,
                            struct error *err)
{
	if (side_files_read(store, NULL, snapshot, err) < 0)
		return -1;

	if (removal_plan_is_due(snapshot))
		return commit_removal(store, snapshot, commit, err);

	int64_t revision = side_plan_undo_target(snapshot);
	if (revision != NO_REVISION)
		return commit_rollback(store, snapshot, revision, commit, err);
	if (!commit->dry_run)
		leftovers_sweep(store, snapshot->name, &commit->warnings);
	return 0;
}

int commit_confirmation(struct store *store, struct snapshot *snapshot, struct error *err)
{
	const struct live_manifest *live = &snapshot->live;
	struct record *record = &snapshot->record;
	struct recorded_revision *entry = record_find(record, live->version.revision);

	if (live->version.revision == NO_REVISION || history_is_confirmed(snapshot))
		return 0;
	record->confirmed = history_live_as_stored(snapshot);
	record->confirmed_mtime = modified_at(&live->status);
	if (entry && version_equal(&entry->version, &record->confirmed))
		entry->confirmed_at = wall_now();
	record_trim(record);
	if (records_write(store, snapshot->name, record, RECORDS_USUAL, err) < 0)
		return -1;
	return dir_sync(&store->records, err);
}
