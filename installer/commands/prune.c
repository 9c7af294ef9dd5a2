/* installer-guard prune: removes old revisions. */
#include "guard/store/prune.h"
#include "cli/output.h"
#include "guard/job/disk.h"
#include "guard/store/hold.h"

struct prune_options {
	char *pod;
	int64_t max_eligible_revision;
	struct strings protected_revisions;
	int64_t keep;
	char *cert_dir;
};

#define OPTION(member) offsetof(struct prune_options, member)

static const struct flag flags[] = {
        {.name = "static-pod-name",
         .type = FLAG_STATIC_POD,
         .placeholder = "NAME",
         .offset = OPTION(pod),
         .alias = "pod",
         .help = "The static pod whose revisions are the directories NAME-<revision>."},
        {.name = "max-eligible-revision",
         .type = FLAG_INTEGER,
         .placeholder = "N",
         .offset = OPTION(max_eligible_revision),
         .help = "Remove no revision above N."},
        {.name = "protected-revisions",
         .type = FLAG_INTEGER,
         .placeholder = "N",
         .offset = OPTION(protected_revisions),
         .list = true,
         .help = "Revisions to keep."},
        {.name = "keep",
         .type = FLAG_NUMBER,
         .placeholder = "N",
         .offset = OPTION(keep),
         .help = "Keep the newest N revisions."},
        {.name = "cert-dir",
         .type = FLAG_DIRECTORY,
         .placeholder = "DIR",
         .offset = OPTION(cert_dir),
         .may_be_empty = true,
         .help = "Has no effect. Older operators pass it."},
        {0},
};

static void print_result(struct invocation *invocation, const struct pruning *pruning, enum state state)
{
	const struct prune_options *options = invocation->options;
	const char *removed = invocation->common.dry_run ? "would-remove" : "removed";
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

	struct json_writer *json = result_begin(invocation, state);
	json_put_string(json, "pod", options->pod);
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
	const struct prune_options *options = invocation->options;
	AUTO(disk_clear) struct disk disk = {0};
	struct retention retention = {.max_eligible = flag_given(invocation, "max-eligible-revision")
	                                                      ? options->max_eligible_revision
	                                                      : INT64_MAX,
	                              .keep_newest = options->keep};

	/* A mistyped manifest directory would leave the live revision unprotected. An operator passes none.
	 */
	if (check_exists("resource-dir", invocation->common.resource_dir, err) < 0 ||
	    (flag_given(invocation, "pod-manifest-dir") &&
	     check_exists("pod-manifest-dir", invocation->common.manifest_dir, err) < 0))
		return -1;
	if (disk_lock(&invocation->session, options->pod, invocation->deadline, &disk, &invocation->verdict,
	              err) < 0)
		return -1;
	if (invocation->verdict.kind)
		return 0;
	if (hold_check(&disk.store, options->pod, err) < 0)
		return -1;
	ARRAY_FOREACH (revision, options->protected_revisions)
		ARRAY_APPEND(retention.protected, strtoll(*revision, NULL, 10));

	int result = prune_revisions(&disk.store, &disk.snapshot, &retention, invocation->common.dry_run,
	                             pruning, err);
	free(retention.protected.items);
	disk_unlock(&disk);
	if (result == 0 && !disk.snapshot.live.exists)
		report_warning(&invocation->report, "there is no %s in %s, so no revision was kept as live",
		               disk.snapshot.manifest_name, invocation->common.manifest_dir);
	return result;
}

static int run(struct invocation *invocation, struct error *err)
{
	const struct prune_options *options = invocation->options;
	AUTO(pruning_clear) struct pruning pruning = {0};
	AUTO(buffer_clear) struct buffer removed = {0};

	invocation_name_node(invocation);
	if (flag_require(invocation, "static-pod-name", err) < 0)
		return -1;
	if (!flag_given(invocation, "keep") && !flag_given(invocation, "max-eligible-revision")) {
		error_set(err, FAILURE_INPUT, "prune needs --keep or --max-eligible-revision");
		return fail_advising(err, "Try '--keep 5 --dry-run'");
	}
	if (prune(invocation, &pruning, err) < 0)
		return -1;
	if (invocation->verdict.kind)
		return 0;
	ARRAY_FOREACH (each, pruning)
		if (!each->kept_because)
			buffer_printf(&removed, "%s%s", removed.size > 0 ? ", " : "removed revision ",
			              revision_text(each->revision).text);

	const struct notice notice = {.state = removed.size > 0 ? STATE_PRUNED : STATE_UNCHANGED,
	                              .pod = options->pod,
	                              .reason = text_or(removed.data, "no revision can go")};
	print_result(invocation, &pruning, notice.state);
	if (!invocation->common.dry_run)
		report_state(&invocation->report, &notice, "%s: %s", options->pod, notice.reason);
	return 0;
}

static const struct example examples[] = {
        {.purpose = "Keep the newest five", .command = "installer-guard prune --pod etcd-pod --keep 5"},
        {.purpose = "As an operator runs it",
         .command =
                 "installer-guard prune --static-pod-name etcd-pod --max-eligible-revision 9 --protected-revisions 7,8,9"},
        {0},
};

const struct command prune_command = {
        .name = "prune",
        .summary = "Remove old revisions from disk",
        .description =
                "Removes the revision directories that the flags let go. The live revision, its rollback target and the last known good always stay. It takes the arguments of OpenShift's Go pruner.",
        .examples = examples,
        .flags = flags,
        .options_size = sizeof(struct prune_options),
        .has_dry_run = true,
        .run = run,
};
