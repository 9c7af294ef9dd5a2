/* installer-guard prune: removes old revisions. */
#include "guard/job/change/prune.h"

#include "cli/output.h"
#include "guard/job/disk.h"

struct prune_options {
	char *pod;
	char *static_pod_name;
	int64_t max_eligible_revision;
	struct strings protected_revisions;
	int64_t keep;
	char *cert_dir;
};

#define OPTION(member) offsetof(struct prune_options, member)

static const struct flag flags[] = {
        {.name = "pod",
         .type = FLAG_STATIC_POD,
         .placeholder = "NAME",
         .offset = OPTION(pod),
         .help = "The static pod whose revisions are the directories NAME-<revision>."},
        {.name = "static-pod-name",
         .type = FLAG_STATIC_POD,
         .placeholder = "NAME",
         .offset = OPTION(static_pod_name),
         .help = "The Go pruner's name for --pod. Without --keep, it may name a pod that the node does not have yet."},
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

static const char *action_of(const struct invocation *invocation, const struct pruned_revision *revision)
{
	if (revision->kept_because)
		return "kept";
	if (invocation->common.dry_run)
		return "would-remove";
	return "removed";
}

static void print_table(const struct invocation *invocation, const struct pruning *pruning)
{
	struct table table = {0};

	if (pruning->count > 0)
		TABLE_ROW(&table, TONE_PLAIN, "ACTION", "REVISION", "REASON");
	ARRAY_FOREACH (each, *pruning)
		TABLE_ROW(&table, each->kept_because ? TONE_PLAIN : TONE_PENDING, action_of(invocation, each),
		          revision_text(each->revision).text, each->kept_because);
	table_print(&table, "");
}

static void put_json(struct invocation *invocation, const struct notice *notice,
                     const struct pruning *pruning)
{
	struct json_writer *json = result_begin(invocation, notice->state);

	json_put_string(json, "pod", notice->pod);
	json_begin_array(json, "revisions");
	ARRAY_FOREACH (each, *pruning) {
		json_begin_object(json, NULL);
		json_put_revision(json, "revision", each->revision);
		json_put_string(json, "action", action_of(invocation, each));
		json_put_string(json, "reason", each->kept_because);
		json_end_object(json);
	}
	json_end_array(json);
}

static void print_result(struct invocation *invocation, const char *pod, const struct pruning *pruning)
{
	AUTO(buffer_clear) struct buffer removed = {0};
	struct notice notice = {.state = STATE_UNCHANGED, .pod = pod, .reason = "no revision can go"};

	ARRAY_FOREACH (each, *pruning) {
		if (each->kept_because)
			continue;
		buffer_separate(&removed, ", ");
		buffer_puts(&removed, revision_text(each->revision).text);
	}

	AUTO_FREE char *summary = xformat("removed revision %s", buffer_text(&removed));
	if (removed.size > 0)
		notice = (struct notice){.state = STATE_PRUNED, .pod = pod, .reason = summary};

	if (invocation->json)
		put_json(invocation, &notice, pruning);
	else
		print_table(invocation, pruning);
	if (!invocation->common.dry_run)
		report_state(&invocation->report, &notice, "%s: %s", pod, notice.reason);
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

static int check_flags(const struct invocation *invocation, const char *pod, struct error *err)
{
	const struct prune_options *options = invocation->options;
	const struct layout *layout = &invocation->layout;

	if (!pod)
		return fail(err, FAILURE_INPUT, "prune needs a pod: give POD, --pod or --static-pod-name");
	if (options->static_pod_name && !streq(options->static_pod_name, pod))
		return fail(err, FAILURE_INPUT, "--pod and --static-pod-name name different static pods");
	if (!flag_given(invocation, "keep") && !flag_given(invocation, "max-eligible-revision")) {
		error_set(err, FAILURE_INPUT, "prune needs --keep or --max-eligible-revision");
		return fail_advising(err, "Try '--keep 5 --dry-run'");
	}

	if (check_exists("resource-dir", layout->resource_dir, err) < 0)
		return -1;
	/* A mistyped manifest directory would leave the live revision unprotected. An operator passes none.
	 */
	if (flag_given(invocation, "pod-manifest-dir") &&
	    check_exists("pod-manifest-dir", layout->manifest_dir, err) < 0)
		return -1;
	/* An operator prunes a new node before it installs anything there. It never passes these two flags.
	 */
	if (options->pod || flag_given(invocation, "keep"))
		return disk_check_known(layout, pod, err);
	return 0;
}

static int run(struct invocation *invocation, struct error *err)
{
	struct prune_options *options = invocation->options;
	AUTO(pruning_clear) struct pruning pruning = {0};

	if (invocation_pod(invocation, &options->pod, err) < 0)
		return -1;

	struct prune_request request = {
	        .pod = text_or(options->pod, options->static_pod_name),
	        .retention = {.max_eligible = INT64_MAX, .keep_newest = options->keep},
	        .deadline = invocation->deadline};

	invocation_name_node(invocation);
	if (check_flags(invocation, request.pod, err) < 0)
		return -1;
	if (flag_given(invocation, "max-eligible-revision"))
		request.retention.max_eligible = options->max_eligible_revision;
	ARRAY_FOREACH (revision, options->protected_revisions)
		ARRAY_APPEND(request.retention.protected, strtoll(*revision, NULL, 10));

	int result = prune_run(&invocation->session, &request, &pruning, &invocation->verdict, err);
	ARRAY_CLEAR(request.retention.protected);
	if (result < 0)
		return -1;
	if (invocation->verdict.kind == VERDICT_OK)
		print_result(invocation, request.pod, &pruning);
	return 0;
}

static const struct example examples[] = {
        {.purpose = "Keep the newest five", .command = "installer-guard prune etcd --keep 5"},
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
        .arguments = {.kind = ARGUMENT_POD, .usage = "[POD]", .most = 1},
        .flags = flags,
        .options_size = sizeof(struct prune_options),
        .has_dry_run = true,
        .uses_manifests = true,
        .run = run,
};
