/* installer-guard stop and remove: take a static pod's manifest out. */
#include "guard/job/life/stop.h"

#include "cli/output.h"
#include "commands/change.h"

#define OPTION(member) offsetof(struct change_options, member)

static const struct flag flags[] = {
        {.name = "offline",
         .type = FLAG_SWITCH,
         .offset = OPTION(offline),
         .help = "Do without the API server: take no turn, and look at no peer."},
        {.group = change_timeout_flags},
        {.group = skip_check_flags, .offset = OPTION(skipped_checks)},
        {.group = peer_flags, .offset = OPTION(peers)},
        {.group = guard_flags, .offset = OPTION(guard)},
        {.group = manifests_lock_flags, .offset = OPTION(manifests_lock_file)},
        {0},
};

static int stop(struct invocation *invocation, char **pod, bool for_good, struct stop_result *result,
                struct error *err)
{
	const struct change_options *options = invocation->options;
	struct stop_request request = {
	        .for_good = for_good,
	        .offline = options->offline,
	        .always_settles = flag_given(invocation, "settle"),
	        .peers = {.selector = options->peers.selector,
	                  .namespace = invocation->common.namespace,
	                  .min_healthy = options->peers.min_healthy},
	        .skipped_checks = &options->skipped_checks,
	        .timeout = options->timeout,
	};

	invocation->common.timeout = options->timeout;
	report_be_brief(&invocation->report);
	invocation->layout.lock_files[0] = options->manifests_lock_file;
	if (skipped_checks_validate(&options->skipped_checks, err) < 0)
		return -1;
	if (FLAG_EXCLUDES(invocation, err, "offline", "require-healthy", "min-healthy") < 0)
		return -1;
	if (invocation_find_node(invocation, err) < 0 || invocation_pod(invocation, pod, err) < 0)
		return -1;
	if (guard_rules_from(invocation, &options->guard, NO_REVISION, &request.guard, err) < 0)
		return -1;
	request.pod = *pod;
	return stop_run(&invocation->session, &request, result, &invocation->verdict, err);
}

static void print_result(struct invocation *invocation, const char *pod, const struct stop_result *result)
{
	const enum state done = result->is_removed ? STATE_REMOVED : STATE_STOPPED;

	if (invocation->json) {
		struct json_writer *json = result_begin(invocation, result->changed ? done : STATE_UNCHANGED);

		json_put_string(json, "pod", pod);
		json_put_revision(json, "revision", result->revision);
		json_put_bool(json, "changed", result->committed && result->changed);
		if (result->committed)
			print_changes(invocation, pod, &result->commit);
	} else if (invocation->common.dry_run && result->committed) {
		print_line(TONE_PLAIN, "%s %s %s.", pod, result->changed ? "would be" : "is already",
		           state_name(done));
		ARRAY_FOREACH (change, result->commit.changes)
			print_line(TONE_PENDING, "  %s  %s",
			           change->kind == FILE_CHANGE_REMOVE ? "remove" : "change", change->path);
	}
}

static int run(struct invocation *invocation, struct error *err)
{
	AUTO_FREE char *pod = NULL;
	AUTO(stop_result_clear) struct stop_result result = {.revision = NO_REVISION};
	int outcome = stop(invocation, &pod, streq(invocation->command->name, "remove"), &result, err);

	print_result(invocation, pod, &result);
	return outcome;
}

static const struct example stop_examples[] = {
        {.purpose = "Before its data is moved", .command = "installer-guard stop etcd"},
        {.purpose = "On every node, before a restore of etcd",
         .command = "installer-guard stop kube-apiserver --offline"},
        {0},
};

const struct command stop_command = {
        .name = "stop",
        .summary = "Take a static pod's manifest out, until 'start'",
        .description =
                "Takes a turn, keeps the manifest as a revision, takes it out, and waits until the pod has exited. So it waits rather than cost etcd its quorum, or stop the last API server of several. The pod stays stopped across a reboot, and 'status' says who stopped it.",
        .examples = stop_examples,
        .arguments = {.kind = ARGUMENT_POD, .usage = "POD", .least = 1, .most = 1},
        .flags = flags,
        .options_size = sizeof(struct change_options),
        .has_dry_run = true,
        .uses_manifests = true,
        .run = run,
};

static const struct example remove_examples[] = {
        {.purpose = "Retire a static pod", .command = "installer-guard remove haproxy"},
        {0},
};

const struct command remove_command = {
        .name = "remove",
        .summary = "Stop a static pod for good",
        .description =
                "Does as 'stop' does, but 'status' no longer shows or misses the pod, even if its manifest was deleted by hand. Its data, its side files and its revisions stay, so 'rollback' can bring it back.",
        .examples = remove_examples,
        .arguments = {.kind = ARGUMENT_POD, .usage = "POD", .least = 1, .most = 1},
        .flags = flags,
        .options_size = sizeof(struct change_options),
        .has_dry_run = true,
        .uses_manifests = true,
        .run = run,
};
