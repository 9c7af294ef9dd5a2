/* installer-guard start: puts back the manifest that `stop` took out. */
#include <inttypes.h>

#include "commands/set.h"
#include "guard/check/node.h"
#include "guard/job/change/preflight.h"
#include "guard/store/removal_file.h"

/* Gives the live manifest or, with none, the one that was live last. It borrows from the disk. */
static const struct buffer *find_text(const struct layout *layout, struct disk *disk, struct error *err)
{
	struct snapshot *snapshot = &disk->snapshot;
	const struct removal removal = removal_file_read(&disk->store, snapshot);
	const int64_t revision = history_edited_from(snapshot);

	if (snapshot->live.exists)
		return &snapshot->live.text;
	if (!snapshot_find_examined(snapshot, revision) &&
	    revision_examine(&disk->store, snapshot, revision, err) < 0)
		return NULL;

	const struct examined_revision *last = snapshot_find_examined(snapshot, revision);
	if (removal.stands && !removal.is_stop)
		error_set(err, FAILURE_INPUT, "%s was removed, and not just stopped", snapshot->name);
	else if (!last)
		error_set(err, FAILURE_GENERAL, "the manifest that %s had last is not on disk",
		          snapshot->name);
	else if (last->damage)
		error_set(err, FAILURE_GENERAL, "revision %" PRId64 " of %s is damaged: %s", revision,
		          snapshot->name, last->damage);
	else
		return &last->text;
	error_advise(err, "Bring it back with '%s'",
	             our_command(layout, "rollback %s --wait-ready", snapshot->name).text);
	return NULL;
}

/* etcd is stopped so that its data can be replaced. With none it would start a new cluster, and look well. */
static int refuse_empty_etcd(const struct install_request *request, const struct buffer *text,
                             struct error *err)
{
	AUTO(manifest_clear) struct manifest manifest = {0};

	if (strings_contain(&request->checks.skipped, CHECK_ETCD_DATA) ||
	    strings_contain(&request->checks.skipped, CHECK_PREFLIGHT) ||
	    manifest_parse(text, &manifest, &(struct error){0}) < 0)
		return 0;

	AUTO(component_clear) struct component etcd = component_of(&manifest);
	AUTO_FREE char *path = xformat("%s/member", text_or(component_flag(&etcd, "data-dir"), "."));
	AUTO(node_file_clear) struct node_file member = node_file_find(&(struct node_view){0}, &etcd, path);

	if (etcd.program != PROGRAM_ETCD || member.presence != FILE_MISSING)
		return 0;
	error_set(err, FAILURE_INPUT,
	          "check " CHECK_ETCD_DATA ": %.300s does not exist, so etcd would start with no data",
	          member.host_path);
	return fail_advising(
	        err,
	        "Move the data or restore a snapshot there. Nothing was changed; for a member that was added anew, pass --skip-check " CHECK_ETCD_DATA);
}

static int start(struct invocation *invocation, char **pod, struct disk *disk, struct apply *apply,
                 struct error *err)
{
	const struct snapshot *snapshot = &disk->snapshot;
	AUTO(set_clear) struct set set = {0};
	struct install_request request;

	if (change_request_from(invocation, &request, err) < 0 || invocation_pod(invocation, pod, err) < 0)
		return -1;
	if (disk_check_known(&invocation->layout, *pod, err) < 0 ||
	    disk_read(&invocation->layout, *pod, disk, err) < 0)
		return -1;

	const struct buffer *text = find_text(&invocation->layout, disk, err);
	if (!text)
		return -1;
	request.manifest_file = snapshot->live_name;
	request.source.pod = snapshot->name;
	request.based_on = &snapshot->live.version.manifest;
	request.replaced_text = text;

	/* The manifest is as it was, so there is nothing to rehearse, and to go back would undo some other
	 * change. */
	if (!set_is_asked(invocation->options)) {
		request.terms.is_start = true;
		request.terms.trial.rollback = ROLLBACK_NEVER;
		request.rehearses = false;
	}
	if (set_prepare(&set, invocation, &request, text, err) < 0)
		return -1;
	if (!snapshot->live.exists && refuse_empty_etcd(&request, &set.text, err) < 0)
		return -1;
	return set_run(&set, invocation, &request, apply, err);
}

static int run(struct invocation *invocation, struct error *err)
{
	return change_named_pod(invocation, start, err);
}

static const struct example examples[] = {
        {.purpose = "After a restore", .command = "installer-guard start etcd"},
        {.purpose = "With its data in a new place",
         .command = "installer-guard start etcd --flag data-dir=/mnt/etcd --mount /mnt/etcd:rw"},
        {0},
};

const struct command start_command = {
        .name = "start",
        .summary = "Put a stopped pod's manifest back, and confirm it",
        .description =
                "Needs no API server, and waits for no turn, as the pod is down. It refuses to start etcd with no data. With the flags of 'set' it changes the manifest first, and only then does a pod that fails go back. For a pod that runs, it changes nothing.",
        .examples = examples,
        .arguments = {.kind = ARGUMENT_POD, .usage = "POD", .least = 1, .most = 1},
        .flags = set_flags,
        .options_size = sizeof(struct set_options),
        .has_dry_run = true,
        .uses_manifests = true,
        .run = run,
};
