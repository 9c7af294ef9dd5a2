/* installer-guard rollback: makes an earlier revision live. */
#include <inttypes.h>

#include "cli/output.h"
#include "cli/shared_flags.h"
#include "guard/job/rollback.h"

struct rollback_options {
	char *pod;
	int64_t to_revision;
	struct confirmation_options confirmation;
	char *manifests_lock_file;
};

#define OPTION(member) offsetof(struct rollback_options, member)

static const struct flag flags[] = {
        {.name = "pod",
         .type = FLAG_STATIC_POD,
         .placeholder = "NAME",
         .offset = OPTION(pod),
         .help = "The static pod whose manifest is NAME.yaml."},
        {.name = "to-revision",
         .type = FLAG_NUMBER,
         .placeholder = "N",
         .offset = OPTION(to_revision),
         .help = "The revision to make live. Default: the one that was live before."},
        {.group = confirmation_flags, .offset = OPTION(confirmation)},
        {.group = manifests_lock_flags, .offset = OPTION(manifests_lock_file)},
        {0},
};

#define PREPARATION_BUDGET SECONDS(2)

/* Knowing the old mirror pod helps the confirmation, but an outage must not hold up the rollback. */
static int note_mirror(struct invocation *invocation, struct commit *commit, struct error *err)
{
	const struct rollback_options *options = invocation->options;
	struct session *session = &invocation->session;
	AUTO(disk_clear) struct disk disk = {0};

	if (invocation_find_node(invocation, err) < 0 || session_connect(session, err) < 0)
		return fail_within(err, "--wait-ready needs the API server");
	if (disk_read(&invocation->layout, options->pod, &disk, err) < 0)
		return -1;
	session_start(session, PREPARATION_BUDGET);
	if (disk.pod.live.manifest.name &&
	    confirm_prepare(session, &disk.pod.live.manifest, commit, err) < 0 && err->code >= FAILURE_SIGNAL)
		return -1;
	session_start(session, invocation->common.timeout);
	return 0;
}

static int roll_back_and_confirm(struct invocation *invocation, struct commit *commit, int64_t *from,
                                 enum state *state, struct error *err)
{
	const struct rollback_options *options = invocation->options;
	const struct rollback_request request = {&invocation->layout, options->pod, options->to_revision,
	                                         NULL};
	bool confirms = options->confirmation.wait_ready >= 0 && !invocation->common.dry_run;
	struct confirmation confirmation = confirmation_from(invocation, &options->confirmation);

	if (flag_require(invocation, "pod", err) < 0 ||
	    flag_depends(invocation, "ready-for", "wait-ready", err) < 0 ||
	    disk_check_known(request.layout, request.pod, err) < 0 ||
	    (confirms && note_mirror(invocation, commit, err) < 0) ||
	    roll_back(&invocation->session, &request, commit, from, err) < 0)
		return -1;
	*state = commit->changed ? STATE_ROLLED_BACK : STATE_UNCHANGED;
	if (!invocation->common.dry_run)
		report_state(&invocation->report,
		             &(struct notice){.state = *state, .pod = options->pod, .reason = "requested"},
		             "revision %" PRId64 " of %s is %s", commit->version.revision, options->pod,
		             commit->changed ? "live again" : "live already");
	if (!confirms)
		return 0;
	*state = STATE_READY;
	return confirm(&invocation->session, request.layout, request.pod, &commit->version, &confirmation,
	               err);
}

static int run(struct invocation *invocation, struct error *err)
{
	struct rollback_options *options = invocation->options;
	AUTO(commit_clear) struct commit commit = {.dry_run = invocation->common.dry_run};
	enum state state = STATE_FAILED;
	int64_t from = NO_REVISION;

	invocation_name_node(invocation);
	invocation->layout.lock_files[0] = options->manifests_lock_file;
	if (invocation_pod(invocation, &options->pod, err) < 0)
		return -1;

	int outcome = roll_back_and_confirm(invocation, &commit, &from, &state, err);
	if (invocation->json) {
		struct json_writer *json = result_begin(invocation, state);

		json_put_string(json, "pod", options->pod);
		json_put_revision(json, "revision",
		                  version_is_set(&commit.version) ? commit.version.revision
		                                                  : options->to_revision);
		json_put_revision(json, "from_revision", from);
	}
	if (state != STATE_FAILED)
		print_changes(invocation, options->pod, &commit);
	return outcome;
}

static const struct example examples[] = {
        {.purpose = "Go back one step", .command = "installer-guard rollback --pod kube-apiserver-pod"},
        {.purpose = "Go to revision 6, and wait until it runs",
         .command = "installer-guard rollback --pod etcd-pod --to-revision 6 --wait-ready"},
        {0},
};

const struct command rollback_command = {
        .name = "rollback",
        .summary = "Make an earlier revision live; needs no API server",
        .description =
                "Puts back the manifest that was live before this revision, or else the startup monitor's last known good, or else the newest earlier revision. After an edit by hand, it saves the edit and returns to the last manifest that we installed. A damaged revision is refused. Cert directories are not changed.",
        .examples = examples,
        .arguments = {.kind = ARGUMENT_POD, .usage = "[POD]", .most = 1},
        .flags = flags,
        .options_size = sizeof(struct rollback_options),
        .has_dry_run = true,
        .run = run,
};
