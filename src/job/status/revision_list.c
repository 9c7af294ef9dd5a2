/* Joins the record, the history file, the failures and the open trials. */
#include "guard/job/status/revision_list.h"

const char *revision_outcome_name(enum revision_outcome outcome)
{
	static const char *const names[] = {
	        [OUTCOME_READY] = "ready",
	        [OUTCOME_UNCONFIRMED] = "unconfirmed",
	        [OUTCOME_ROLLED_BACK] = "rolled-back",
	        [OUTCOME_ON_TRIAL] = "on-trial",
	};

	return names[outcome];
}

void revision_list_clear(struct revision_list *list)
{
	ARRAY_FOREACH (listed, list->revisions)
		stored_failure_clear(&listed->failure);
	ARRAY_CLEAR(list->revisions);
	history_file_clear(&list->history);
	disk_clear(&list->disk);
}

/* A number can be used again for other content, so entries are matched by their checksum too. */
static void find_entries(const struct history_file *history, const struct version *version,
                         struct listed_revision *listed)
{
	ARRAY_FOREACH (entry, history->entries) {
		if (version_equal(&entry->left, version))
			listed->left = entry;
		if (!version_equal(&entry->version, version))
			continue;

		listed->left = NULL;
		listed->restored = NULL;
		if (entry->is_rollback)
			listed->restored = entry;
		else
			listed->installed = entry;
	}
}

/* Only a failure since the revision last went live, and that it has not recovered from, tells its end. */
static bool failure_stands(const struct listed_revision *listed, const struct version *version)
{
	const struct trial_failure *failure = &listed->failure.failure;

	if (!version_equal(&failure->version, version))
		return false;
	if (listed->installed && failure->at < listed->installed->at)
		return false;
	if (listed->restored && failure->at < listed->restored->at)
		return false;
	return !listed->recorded || failure->at >= listed->recorded->confirmed_at;
}

static enum revision_outcome judge(const struct listed_revision *listed, bool on_trial)
{
	const struct trial_failure *failure = &listed->failure.failure;

	if (on_trial)
		return OUTCOME_ON_TRIAL;
	if (!listed->is_live && (listed->left || failure->rolled_back))
		return OUTCOME_ROLLED_BACK;
	if (failure->reason)
		return OUTCOME_UNCONFIRMED;
	if (listed->recorded && listed->recorded->confirmed_at > 0)
		return OUTCOME_READY;
	/* The trial was cancelled, or another change cut it short. */
	if (listed->installed && listed->installed->tried)
		return OUTCOME_UNCONFIRMED;
	return OUTCOME_UNKNOWN;
}

static int add_revision(struct session *session, struct revision_list *list, int64_t revision,
                        bool live_is_on_trial, struct error *err)
{
	const struct store *store = &list->disk.store;
	struct snapshot *snapshot = &list->disk.snapshot;
	struct error problem = {0};

	if (revision_examine(store, snapshot, revision, err) < 0)
		return -1;

	const struct examined_revision *examined = snapshot_find_examined(snapshot, revision);
	struct listed_revision listed = {
	        .revision = revision,
	        .is_live = revision == snapshot->live.version.revision && !history_is_edited(snapshot),
	        .damaged = examined->damage != NULL,
	        .recorded = record_find(&snapshot->record, revision),
	};
	const struct version *version = listed.recorded ? &listed.recorded->version : &examined->version;

	find_entries(&list->history, version, &listed);
	if (failure_file_read(store, snapshot->name, revision, &listed.failure, &problem) < 0)
		report_warning(session->report, "%s", problem.message);
	if (!failure_stands(&listed, version))
		stored_failure_clear(&listed.failure);
	listed.outcome = judge(&listed, listed.is_live && live_is_on_trial);
	ARRAY_APPEND(list->revisions, listed);
	return 0;
}

int revision_list_read(struct session *session, const char *pod, struct revision_list *list,
                       struct error *err)
{
	struct error problem = {0};
	bool on_trial;

	if (disk_check_known(session->layout, pod, err) < 0)
		return -1;
	if (disk_read(session->layout, pod, &list->disk, err) < 0)
		return -1;
	if (disk_is_on_trial(&list->disk, &on_trial, err) < 0)
		return -1;
	if (history_file_read(&list->disk.store, pod, &list->history, &problem) < 0)
		report_warning(session->report, "who made each change is not known: %s", problem.message);

	ARRAY_FOREACH (revision, list->disk.snapshot.on_disk)
		if (add_revision(session, list, *revision, on_trial, err) < 0)
			return -1;
	return 0;
}
