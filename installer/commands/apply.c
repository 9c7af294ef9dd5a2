/* installer-guard apply: changes a static pod to a file's manifest, with every safeguard. */
#include "commands/change.h"
#include "guard/base/file.h"
#include "guard/base/limits.h"

#define OPTION(member) offsetof(struct change_options, member)

static const struct flag flags[] = {
        {.name = "pod",
         .type = FLAG_STATIC_POD,
         .placeholder = "NAME",
         .offset = OPTION(pod),
         .help = "The live manifest's name without its ending. Default: that of the file that defines this pod."},
        {.group = new_manifest_flags},
        {.group = change_flags},
        {0},
};

static int apply_file(struct invocation *invocation, struct bundle_files *side_files, struct apply *apply,
                      struct error *err)
{
	const struct change_options *options = invocation->options;
	const char *file = invocation->arguments.items[0];
	AUTO(buffer_clear) struct buffer text = {0};
	struct install_request request;

	if (change_request_from(invocation, &request, err) < 0)
		return -1;
	if (file_read(file, LIMIT_OBJECT, &text, err) < 0)
		return fail_advising(
		        err,
		        "Name the new manifest's file; to change the live one, use 'installer-guard edit POD'");
	if (change_load_files(invocation, SIDE_DIRECTORY_MUST_EXIST, side_files, &request, err) < 0)
		return -1;

	invocation_set_origin(invocation, file);
	request.manifest_file = input_name(file);
	request.source.pod = options->pod;
	return change_run(invocation, &request, &text, apply, err);
}

static int run(struct invocation *invocation, struct error *err)
{
	const struct change_options *options = invocation->options;
	AUTO(bundle_files_clear) struct bundle_files side_files = {0};
	AUTO(apply_clear) struct apply apply = {0};
	int outcome = apply_file(invocation, &side_files, &apply, err);

	change_print_result(invocation, options->pod, &apply);
	return outcome;
}

static const struct example examples[] = {
        {.purpose = "Change the API server", .command = "installer-guard apply ./kube-apiserver.yaml"},
        {.purpose = "Change it together with its audit policy",
         .command =
                 "installer-guard apply ./kube-apiserver.yaml --file /etc/kubernetes/audit/policy.yaml=./policy.yaml"},
        {.purpose = "Only show what would change", .command = "installer-guard apply ./etcd.yaml --dry-run"},
        {0},
};

const struct command apply_command = {
        .name = "apply",
        .summary = "Change a static pod to a file, and go back if that fails",
        .description =
                "Finds the live file that defines the pod, and shows the diff. Then it lints the manifest, rehearses it, takes a turn among the pod's peers, installs it, and confirms it or goes back. With the API server down, it repairs a pod that is down, but restarts no working member of the control plane without --offline. '-' is standard input.",
        .examples = examples,
        .arguments = {.kind = ARGUMENT_FILE, .usage = "FILE", .least = 1, .most = 1},
        .flags = flags,
        .options_size = sizeof(struct change_options),
        .has_dry_run = true,
        .uses_manifests = true,
        .run = run,
};
