/* installer-guard restart: a new pod from the same manifest. */
#include "commands/change.h"
#include "commands/restart_stale.h"

struct restart_options {
	/* It comes first, so that the functions of commands/change.h find it. */
	struct change_options change;
	bool stale;
};

static const struct flag flags[] = {
        {.name = "stale",
         .type = FLAG_SWITCH,
         .offset = offsetof(struct restart_options, stale),
         .help = "In place of POD: each pod that started before its certificates or its kubeconfig last changed, one after the other, in a safe order. If the API server is down, it restarts them in place."},
        {.name = "in-place",
         .type = FLAG_SWITCH,
         .offset = offsetof(struct change_options, in_place),
         .help = "Leave the manifest as it is, and have the container runtime stop the containers, which the kubelet starts again. etcd is then down for seconds, not for most of a minute."},
        {.group = change_flags},
        {0},
};

static int restart(struct invocation *invocation, char **pod, struct disk *disk, struct apply *apply,
                   struct error *err)
{
	const struct change_options *options = invocation->options;
	const struct snapshot *snapshot = &disk->snapshot;
	struct install_request request;

	if (change_request_from(invocation, &request, err) < 0)
		return -1;
	if (change_read_live(invocation, pod, disk, err) < 0)
		return -1;
	if (snapshot->live.manifest.uid && !options->in_place) {
		error_set(err, FAILURE_INPUT,
		          "%s has a metadata.uid, and the kubelet makes a new pod only when that changes",
		          snapshot->live_name);
		return fail_advising(err, "Pass --in-place, or change it with '%s'",
		                     our_command(&invocation->layout, "edit %s", snapshot->name).text);
	}

	request.manifest_file = snapshot->live_name;
	request.source.pod = snapshot->name;
	request.based_on = &snapshot->live.version.manifest;
	request.terms.is_restart = true;
	request.terms.is_in_place = options->in_place;
	/* Of the pods that --stale finds, only one can be handed over. */
	if (flag_given(invocation, "stale") && program_of(&snapshot->live.manifest) != PROGRAM_API_SERVER)
		request.hands_over = false;
	return change_run(invocation, &request, &snapshot->live.text, apply, err);
}

static int run(struct invocation *invocation, struct error *err)
{
	const struct restart_options *options = invocation->options;

	if (options->stale == (invocation->arguments.count > 0)) {
		error_set(err, FAILURE_INPUT, "restart needs either POD or --stale");
		return fail_advising(err, "See 'installer-guard restart --help'");
	}
	if (options->stale)
		return restart_stale(invocation, restart, err);
	return change_named_pod(invocation, restart, err);
}

static const struct example examples[] = {
        {.purpose = "Take up the certificates from 'kubeadm certs renew'",
         .command = "installer-guard restart --stale"},
        {.purpose = "One pod", .command = "installer-guard restart kube-apiserver"},
        {.purpose = "etcd, with the shortest outage", .command = "installer-guard restart etcd --in-place"},
        {0},
};

const struct command restart_command = {
        .name = "restart",
        .summary = "Start a new pod from the same manifest, one node at a time",
        .description =
                "Takes a turn, sets the annotation installer-guard/restarted-at, and confirms the new pod. A rollback passes over a restart, and to apply the original file afterwards is no change.",
        .examples = examples,
        .arguments = {.kind = ARGUMENT_POD, .usage = "[POD]", .most = 1},
        .flags = flags,
        .options_size = sizeof(struct restart_options),
        .has_dry_run = true,
        .uses_manifests = true,
        .run = run,
};
