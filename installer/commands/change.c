/* The flags, the request and the output of `apply`, `edit` and `restart`. */
#include "commands/change.h"

#include "cli/output.h"
#include "guard/store/removal_file.h"

#define OPTION(member) offsetof(struct change_options, member)

const struct flag new_manifest_flags[] = {
        {.name = "file",
         .type = FLAG_TEXT,
         .placeholder = "HOST_PATH=SOURCE",
         .offset = OPTION(files),
         .repeated = true,
         .help = "A file that belongs to the change, such as an audit policy. It goes back with the manifest, unless it has keys that etcd's data may need. May be repeated."},
        {.group = validation_flags, .offset = OPTION(validation)},
        {.name = "allow-downgrade",
         .type = FLAG_SWITCH,
         .offset = OPTION(allow_downgrade),
         .help = "Go to an earlier minor version than the one that has run."},
        {.name = "rollback",
         .type = FLAG_TEXT,
         .placeholder = "never|degraded|unconfirmed",
         .offset = OPTION(rollback),
         .help = "Go back if the new pod is Degraded, or also if it is not confirmed in time. Default: the latter, or for a pod that was down already, only if the new one fails too."},
        {0},
};

const struct flag change_timeout_flags[] = {
        /* The turns of the other nodes come first, and each may take minutes. */
        {.name = "timeout",
         .type = FLAG_DURATION,
         .placeholder = "DURATION",
         .offset = OPTION(timeout),
         .alias = "timeout-duration",
         .fallback = "10m",
         .help = "When to give up waiting for the node and for its turn. With 0, look once."},
        {0},
};

const struct flag change_flags[] = {
        {.group = change_timeout_flags},
        {.name = "offline",
         .type = FLAG_SWITCH,
         .offset = OPTION(offline),
         .help = "Do without the API server: take no turn, look at no peer, and confirm by the container runtime."},
        {.name = "no-rehearse",
         .type = FLAG_SWITCH,
         .offset = OPTION(no_rehearse),
         .help = "Do not first try the change in a harmless pod."},
        {.name = "handover",
         .type = FLAG_SWITCH,
         .offset = OPTION(handover),
         .help = "For kube-apiserver: a copy of the old server takes new connections meanwhile, so that there is no outage. If that is not safe, nothing is changed."},
        {.group = skip_check_flags, .offset = OPTION(skipped_checks)},
        {.group = peer_flags, .offset = OPTION(peers)},
        {.group = guard_flags, .offset = OPTION(guard)},
        {.group = confirmation_flags, .offset = OPTION(confirmation)},
        {.group = manifests_lock_flags, .offset = OPTION(manifests_lock_file)},
        {0},
};

int change_request_from(struct invocation *invocation, struct install_request *request, struct error *err)
{
	const struct change_options *options = invocation->options;
	enum rollback_policy rollback = ROLLBACK_UNCONFIRMED;

	invocation->common.timeout = options->timeout;
	invocation->layout.lock_files[0] = options->manifests_lock_file;
	rollback_policy_parse(options->rollback, &rollback);
	*request = (struct install_request){
	        .rehearses = !options->no_rehearse,
	        .hands_over = options->handover,
	        .peers = {.selector = options->peers.selector,
	                  .namespace = invocation->common.namespace,
	                  .min_healthy = options->peers.min_healthy},
	        .terms = {.adapts_trial = !options->rollback,
	                  .adapts_settling = !flag_given(invocation, "settle")},
	        .checks = {.skipped = options->skipped_checks, .verify = options->confirmation.verify},
	        .finds_out = true,
	        .offline = options->offline,
	        .allows_downgrade = options->allow_downgrade,
	};

	if (skipped_checks_validate(&options->skipped_checks, err) < 0)
		return -1;
	if (FLAG_EXCLUDES(invocation, err, "offline", "require-healthy", "min-healthy", "handover") < 0)
		return -1;
	if (invocation_find_node(invocation, err) < 0)
		return -1;
	if (validation_from(invocation, &options->validation, &request->validation, err) < 0)
		return -1;
	request->validation.has_preflight = true;
	if (guard_rules_from(invocation, &options->guard, NO_REVISION, &request->guard, err) < 0)
		return -1;
	return trial_rules_from(invocation, &options->confirmation, rollback, &request->terms.trial, err);
}

int change_load_files(struct invocation *invocation, enum side_directory directory,
                      struct bundle_files *files, struct install_request *request, struct error *err)
{
	const struct change_options *options = invocation->options;

	ARRAY_FOREACH (argument, options->files)
		if (side_file_load(&invocation->layout, *argument, directory, files, err) < 0)
			return -1;
	request->validation.side_files = files;
	return 0;
}

int change_read_live(struct invocation *invocation, char **pod, struct disk *disk, struct error *err)
{
	const struct layout *layout = &invocation->layout;

	if (invocation_pod(invocation, pod, err) < 0)
		return -1;
	if (disk_check_known(layout, *pod, err) < 0)
		return -1;
	if (disk_read(layout, *pod, disk, err) < 0)
		return -1;
	if (disk->snapshot.live.exists)
		return 0;
	error_set(err, FAILURE_INPUT, "%s has no manifest in %s", *pod, layout->manifest_dir);
	if (removal_file_read(&disk->store, &disk->snapshot).is_stop)
		return fail_advising(err,
		                     "It is stopped. '%s' puts it back, and takes the flags of 'set' too",
		                     our_command(layout, "start %s", *pod).text);
	return fail_advising(err, "See what became of it with '%s'",
	                     our_command(layout, "status %s", *pod).text);
}

int change_run(struct invocation *invocation, const struct install_request *request,
               const struct buffer *text, struct apply *apply, struct error *err)
{
	if (apply_prepare(apply, &invocation->session, request, text, err) < 0)
		return -1;
	if (!invocation->json)
		print_diff(&apply->diff);
	return apply_run(apply, invocation->common.timeout, &invocation->verdict, err);
}

void change_print_result(struct invocation *invocation, const char *pod, const struct apply *apply)
{
	print_install(invocation, text_or(apply->pod, pod), NO_REVISION, &apply->install);
	if (!invocation->json)
		return;
	json_put_strings(result_members(invocation), "diff", &apply->diff);
	if (apply->install.handover_outcome != HANDOVER_NONE)
		json_put_string(result_members(invocation), "handover",
		                handover_outcome_name(apply->install.handover_outcome));
}

int change_named_pod(struct invocation *invocation, change_function *change, struct error *err)
{
	AUTO_FREE char *pod = NULL;
	AUTO(disk_clear) struct disk disk = {0};
	AUTO(apply_clear) struct apply apply = {0};
	int outcome = change(invocation, &pod, &disk, &apply, err);

	change_print_result(invocation, pod, &apply);
	return outcome;
}
