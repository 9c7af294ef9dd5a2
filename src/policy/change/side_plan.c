/*
 * For each side file, the list says how it should be under every revision on disk. A rollback by any number
 * of steps, in either direction, is then one comparison, and needs none of the revisions in between. A file
 * that is the same under both revisions is left alone, even if someone has edited it since.
 */
#include "guard/policy/change/side_plan.h"

#include "guard/policy/history.h"

/* One file's part in a plan. */
struct decision {
	struct side_file *file;
	const struct host_file *actual;
	/* Its new content, or NULL if the request does not name it. */
	const struct buffer *requested;
	struct file_state wanted;
	bool enforces;
	/* The host has the new content already, and the list has the one before. */
	bool is_edited_in_place;
};

void side_plan_clear(struct side_plan *plan)
{
	ARRAY_CLEAR(plan->copies);
	ARRAY_CLEAR(plan->changes);
	ARRAY_CLEAR(plan->withheld);
	side_files_clear(&plan->intent);
	side_files_clear(&plan->outcome);
}

void side_files_keep_only(struct side_files *files, const struct revisions *revisions)
{
	ARRAY_FOREACH (file, *files) {
		size_t kept = 0;

		ARRAY_FOREACH (each, file->revisions)
			if (each->revision == NO_REVISION || revisions_contain(revisions, each->revision))
				file->revisions.items[kept++] = *each;
		file->revisions.count = kept;
	}
}

/* By its text and not by parsing, so that a typo elsewhere does not hide it. It had the shorter name at
 * first. */
static bool holds_keys(const struct buffer *text)
{
	static const char kind[] = "EncryptionConfig";

	return text && memmem(buffer_text(text), text->size, kind, strlen(kind));
}

/* The list lags behind after a crash, and after a rollback that had no room to write it. */
static void catch_up(const struct snapshot *snapshot, struct side_file *file, const struct host_file *actual)
{
	const struct live_manifest *live = &snapshot->live;
	const struct file_state *installed = side_file_state_in(file, history_edited_from(snapshot));

	if (!installed)
		return;
	if (file_state_equal(installed, &actual->state))
		file->current = *installed;
	if (file->unsettled && live->activation && live->version.revision == snapshot->side_files.target)
		file->current = *installed;
}

static void keep_copy_of_actual(struct decision *decision, struct side_plan *plan)
{
	decision->file->current = decision->actual->state;
	if (file_state_exists(&decision->actual->state))
		ARRAY_APPEND(plan->copies, &decision->actual->text);
}

static void decide_on_requested(const struct snapshot *snapshot, const struct side_request *request,
                                struct decision *decision, struct side_plan *plan)
{
	struct side_file *file = decision->file;
	int64_t replaced = history_edited_from(snapshot);

	/*
	 * What is there now is what to go back to, unless an interrupted commit has put it there, or it was
	 * edited in place and so is the change itself.
	 */
	decision->is_edited_in_place = file_state_exists(&file->current) && !file->unsettled &&
	                               file_state_exists(&decision->actual->state) &&
	                               buffer_equal(decision->requested, &decision->actual->text) &&
	                               !digest_equal(&file->current.digest, &decision->actual->state.digest);
	if (!file->unsettled && !decision->is_edited_in_place) {
		keep_copy_of_actual(decision, plan);
		if (snapshot->live.exists && revisions_contain(&snapshot->on_disk, replaced))
			side_file_set_state(file, replaced, file->current);
	}

	decision->wanted = decision->actual->state;
	if (!file_state_exists(&decision->wanted))
		decision->wanted = (struct file_state){
		        .mode = PLAIN_FILE_MODE, .owner = request->owner, .group = request->group};
	decision->wanted.digest = digest_of(decision->requested);
	decision->enforces = true;
	ARRAY_APPEND(plan->copies, decision->requested);
}

/*
 * The other pod that would lose the file, or its content, if it went back. We may still take back what we
 * wrote ourselves and that pod has never had.
 */
static const char *find_holder(const struct decision *decision)
{
	const struct digest *actual = &decision->actual->state.digest;
	bool is_ours = decision->file->unsettled || digest_equal(actual, &decision->file->current.digest);

	if (!file_state_exists(&decision->actual->state))
		return NULL;
	ARRAY_FOREACH (holder, decision->actual->holders) {
		if (digest_equal(&holder->digest, &decision->wanted.digest))
			continue;
		if (!is_ours || !file_state_exists(&decision->wanted) ||
		    digest_equal(&holder->digest, actual))
			return holder->pod;
	}
	return NULL;
}

static void decide_on_other(const struct side_request *request, struct decision *decision,
                            struct side_plan *plan, struct strings *warnings)
{
	struct side_file *file = decision->file;
	const struct file_state *then = side_file_state_in(file, request->revision);

	decision->wanted = file->current;
	if (request->is_rollback && then)
		decision->wanted = *then;
	decision->enforces = file->unsettled || !file_state_equal(&decision->wanted, &file->current);
	if (!decision->enforces || file_state_equal(&decision->wanted, &decision->actual->state))
		return;

	const char *holder = find_holder(decision);
	bool keeps_keys =
	        file->holds_keys && file_state_exists(&decision->actual->state) && !request->keys_go_back;
	if (decision->actual->problem) {
		ARRAY_APPEND(*warnings, xformat("%s does not go back with the manifest: %s", file->path,
		                                decision->actual->problem));
	} else if (holder || keeps_keys) {
		ARRAY_APPEND(plan->withheld, (struct side_change){.path = file->path,
		                                                  .state = decision->wanted,
		                                                  .held_by = holder});
		keep_copy_of_actual(decision, plan);
	} else {
		return;
	}
	decision->wanted = file->current;
	decision->enforces = false;
}

/* Our copies go when their revisions are pruned, but a backup of etcd may need a key for much longer. */
static void choose_what_to_save(const struct snapshot *snapshot, const struct side_files *outcome,
                                struct side_change *change)
{
	const struct host_file *actual = host_files_find(&snapshot->host_files, change->path);
	const struct side_file *known = side_files_find(&snapshot->side_files, change->path);

	if (!file_state_exists(&actual->state) || digest_equal(&actual->state.digest, &change->state.digest))
		return;
	change->saves_keys = holds_keys(&actual->text) || (known && known->holds_keys);
	if (change->saves_keys || !side_files_refer_to(outcome, &actual->state.digest))
		change->to_save = &actual->text;
}

int side_plan_make(const struct snapshot *snapshot, const struct side_request *request,
                   struct side_plan *plan, struct strings *warnings, struct error *err)
{
	static const struct bundle_files none;
	const struct bundle_files *requested = request->files ? request->files : &none;

	ARRAY_FOREACH (file, snapshot->side_files)
		ARRAY_APPEND(plan->intent, side_file_copy(file));
	plan->intent.target = request->revision;
	side_files_keep_only(&plan->intent, &snapshot->on_disk);
	ARRAY_FOREACH (each, *requested)
		if (!side_files_find(&plan->intent, each->name))
			ARRAY_APPEND(plan->intent, (struct side_file){.path = xstrdup(each->name)});

	plan->outcome.target = request->revision;
	ARRAY_FOREACH (file, plan->intent) {
		const struct bundle_file *given = bundle_files_find(requested, file->path);
		struct decision decision = {.file = file,
		                            .actual = host_files_find(&snapshot->host_files, file->path),
		                            .requested = given ? &given->content : NULL};

		if (given && decision.actual->problem)
			return fail(err, FAILURE_GENERAL, "%s", decision.actual->problem);
		if (holds_keys(decision.requested) || holds_keys(&decision.actual->text))
			file->holds_keys = true;
		if (!decision.actual->problem)
			catch_up(snapshot, file, decision.actual);
		if (given)
			decide_on_requested(snapshot, request, &decision, plan);
		else
			decide_on_other(request, &decision, plan, warnings);

		/* Revisions from before we knew the file, and those of other installers, had it as it is. */
		ARRAY_FOREACH (revision, snapshot->on_disk)
			if (!side_file_state_in(file, *revision))
				side_file_set_state(file, *revision, file->current);
		/* A manifest that was edited by hand may need the edit of its file. */
		if (request->saved_as != NO_REVISION)
			side_file_set_state(file, request->saved_as,
			                    decision.is_edited_in_place ? decision.wanted : file->current);
		if (!request->is_rollback && !snapshot->live.exists && !file->unsettled)
			side_file_set_state(file, NO_REVISION, file->current);
		if (!request->is_rollback)
			side_file_set_state(file, request->revision, decision.wanted);

		if (decision.enforces && !file_state_equal(&decision.wanted, &decision.actual->state)) {
			file->unsettled = true;
			ARRAY_APPEND(plan->changes, (struct side_change){.path = file->path,
			                                                 .state = decision.wanted,
			                                                 .text = decision.requested});
		}

		struct side_file settled = side_file_copy(file);
		settled.current = decision.wanted;
		settled.unsettled = false;
		ARRAY_APPEND(plan->outcome, settled);
	}

	ARRAY_FOREACH (change, plan->changes)
		choose_what_to_save(snapshot, &plan->outcome, change);
	return 0;
}

bool side_plan_repeats(const struct snapshot *snapshot, int64_t revision, const struct bundle_files *files)
{
	size_t named = 0;

	ARRAY_FOREACH (file, snapshot->side_files) {
		const struct bundle_file *given = files ? bundle_files_find(files, file->path) : NULL;
		const struct digest next = given ? digest_of(&given->content) : file->current.digest;
		const struct file_state *then = side_file_state_in(file, revision);

		if (then && !streq(then->digest.hex, next.hex))
			return false;
		if (then && given)
			named++;
	}
	return !files || named == files->count;
}

/* The revision that holds the live manifest. Rolling back to it changes nothing but side files. */
static int64_t revision_of_live(const struct snapshot *snapshot)
{
	const struct live_manifest *live = &snapshot->live;
	const struct recorded_revision *begun = record_find(&snapshot->record, snapshot->side_files.target);

	if (live->stored && !history_is_edited(snapshot))
		return live->version.revision;
	/* A commit first saves someone else's manifest, such as kubeadm's, as the revision before its own. */
	if (live->exists && begun && digest_equal(&begun->previous.manifest, &live->version.manifest))
		return begun->previous.revision;
	return NO_REVISION;
}

int64_t side_plan_undo_target(const struct snapshot *snapshot)
{
	ARRAY_FOREACH (file, snapshot->side_files)
		if (file->unsettled)
			return revision_of_live(snapshot);
	return NO_REVISION;
}
