#include "guard/store/prune.h"

#include "command.h"
#include "guard/store/hold.h"

static void print_result(struct invocation *invocation, const struct pruning *pruning, enum state state)
{
	const char *removed = invocation->options.dry_run ? "would-remove" : "removed";
	struct table table = {0};

	if (!invocation->json) {
		if (pruning->count > 0)
			TABLE_ROW(&table, TONE_PLAIN, "ACTION", "REVISION", "REASON");
		ARRAY_FOREACH (each, *pruning)
			TABLE_ROW(&table, each->kept_because ? TONE_PLAIN : TONE_PENDING,
			          each->kept_because ? "kept" : removed, revision_text(each->revision).text,
			          each->kept_because);
		table_print(&table, "");
		return;
	}

	struct json_writer *json = result_begin(invocation, state, 0, NULL);
	json_put_string(json, "pod", invocation->options.pod);
	json_begin_array(json, "revisions");
	ARRAY_FOREACH (each, *pruning) {
		json_begin_object(json, NULL);
		json_put_revision(json, "revision", each->revision);
		json_put_string(json, "action", each->kept_because ? "kept" : removed);
		json_put_string(json, "reason", each->kept_because);
		json_end_object(json);
	}
	json_end_array(json);
}

static int check_exists(const char *flag, const char *path, struct error *err)
{
	AUTO(dir_close) struct dir dir = {0};

	if (dir_open(path, DIR_IF_EXISTS, &dir, err) < 0)
		return -1;
	if (dir.path)
		return 0;
	error_set(err, FAILURE_GENERAL, "%s does not exist", path);
	return fail_advising(err, "Check --%s", flag);
}

static int prune(struct invocation *invocation, struct pruning *pruning, struct error *err)
{
	const struct options *options = &invocation->options;
	AUTO(disk_clear) struct disk disk = {0};
	struct retention retention = {.max_eligible = option_given(options, "max-eligible-revision")
	                                                      ? options->max_eligible_revision
	                                                      : INT64_MAX,
	                              .keep_newest = options->keep};

	/* A mistyped manifest directory would leave the live revision unprotected. An operator passes none.
	 */
	if (check_exists("resource-dir", options->resource_dir, err) < 0 ||
	    (option_given(options, "pod-manifest-dir") &&
	     check_exists("pod-manifest-dir", options->manifest_dir, err) < 0))
		return -1;
	if (disk_lock(&invocation->session, &invocation->layout, options->pod, &disk, err) < 0 ||
	    hold_check(&disk.store, options->pod, err) < 0)
		return -1;
	ARRAY_FOREACH (revision, options->protected_revisions)
		ARRAY_APPEND(retention.protected, strtoll(*revision, NULL, 10));

	int result = prune_revisions(&disk.store, &disk.pod, &retention, options->dry_run, pruning, err);
	free(retention.protected.items);
	disk_unlock(&disk);
	if (result == 0 && !disk.pod.live.exists)
		report_warning(&invocation->report, "there is no %s in %s, so no revision was kept as live",
		               disk.pod.manifest_name, options->manifest_dir);
	return result;
}

static int run(struct invocation *invocation, struct error *err)
{
	const struct options *options = &invocation->options;
	AUTO(pruning_clear) struct pruning pruning = {0};
	AUTO(buffer_clear) struct buffer removed = {0};

	invocation_name_node(invocation);
	if (options_require(options, "static-pod-name", err) < 0)
		return -1;
	if (!option_given(options, "keep") && !option_given(options, "max-eligible-revision")) {
		error_set(err, FAILURE_INPUT, "prune needs --keep or --max-eligible-revision");
		return fail_advising(err, "Try '--keep 5 --dry-run'");
	}
	if (prune(invocation, &pruning, err) < 0)
		return -1;
	ARRAY_FOREACH (each, pruning)
		if (!each->kept_because)
			buffer_printf(&removed, "%s%s", removed.size > 0 ? ", " : "removed revision ",
			              revision_text(each->revision).text);

	const struct notice notice = {.state = removed.size > 0 ? STATE_PRUNED : STATE_UNCHANGED,
	                              .pod = options->pod,
	                              .reason = text_or(removed.data, "no revision can go")};
	print_result(invocation, &pruning, notice.state);
	if (!options->dry_run)
		report_state(&invocation->report, &notice, "%s: %s", options->pod, notice.reason);
	return 0;
}

const struct command prune_command = {
        .name = "prune",
        .id = PRUNE,
        .summary = "Remove old revisions from disk",
        .description = "Removes the revision directories that the flags let go. The live revision, its "
                       "rollback target and "
                       "the last known good always stay. It takes the arguments of OpenShift's Go pruner.",
        .examples =
                (const struct example[]){
                        {"Keep the newest five", "installer-guard prune --pod etcd-pod --keep 5"},
                        {"As an operator runs it", "installer-guard prune --static-pod-name etcd-pod "
                                                   "--max-eligible-revision 9 --protected-revisions 7,8,9"},
                        {0}},
        .run = run,
};
