/* installer-guard install: puts a revision on disk and makes it live. */
#include "guard/job/change/install.h"
#include "cli/output.h"
#include "cli/shared_flags.h"
#include "cli/validation_flags.h"
#include "guard/base/diff.h"
#include "guard/base/file.h"
#include "guard/base/limits.h"
#include "guard/model/names.h"

struct install_options {
	int64_t revision;
	char *pod;
	struct object_names revisioned;
	char *cert_dir;
	struct object_names certs;
	char *manifest;
	bool offline;
	struct validation_options validation;
	bool rehearse;
	struct strings skipped_checks;
	bool allow_downgrade;
	struct guard_options guard;
	char *lock_file;
	struct peer_options peers;
	struct confirmation_options confirmation;
	char *rollback;
	char *manifests_lock_file;
};

#define OPTION(member) offsetof(struct install_options, member)

static const struct flag flags[] = {
        {.name = "revision",
         .type = FLAG_NUMBER,
         .placeholder = "N",
         .offset = OPTION(revision),
         .help = "The revision to install."},
        {.name = "pod",
         .type = FLAG_STATIC_POD,
         .placeholder = "NAME",
         .offset = OPTION(pod),
         .help = "The static pod. Its manifest is NAME.yaml, from the ConfigMap NAME-<revision>. With --manifest, the default is the file's name."},
        {.name = "configmaps",
         .type = FLAG_NAME,
         .placeholder = "NAME",
         .offset = OPTION(revisioned.configmaps),
         .list = true,
         .help = "ConfigMaps of the revision, each named NAME-<revision>."},
        {.name = "optional-configmaps",
         .type = FLAG_NAME,
         .placeholder = "NAME",
         .offset = OPTION(revisioned.optional_configmaps),
         .list = true,
         .help = "Likewise, but they may be absent."},
        {.name = "secrets",
         .type = FLAG_NAME,
         .placeholder = "NAME",
         .offset = OPTION(revisioned.secrets),
         .list = true,
         .help = "Secrets of the revision, each named NAME-<revision>."},
        {.name = "optional-secrets",
         .type = FLAG_NAME,
         .placeholder = "NAME",
         .offset = OPTION(revisioned.optional_secrets),
         .list = true,
         .help = "Likewise, but they may be absent."},
        {.name = "cert-dir",
         .type = FLAG_DIRECTORY,
         .placeholder = "DIR",
         .offset = OPTION(cert_dir),
         .may_be_empty = true,
         .help = "Where the objects that all revisions share go. Without it, they are not installed."},
        {.name = "cert-configmaps",
         .type = FLAG_NAME,
         .placeholder = "NAME",
         .offset = OPTION(certs.configmaps),
         .list = true,
         .help = "ConfigMaps for --cert-dir."},
        {.name = "optional-cert-configmaps",
         .type = FLAG_NAME,
         .placeholder = "NAME",
         .offset = OPTION(certs.optional_configmaps),
         .list = true,
         .help = "Likewise, but they may be absent."},
        {.name = "cert-secrets",
         .type = FLAG_NAME,
         .placeholder = "NAME",
         .offset = OPTION(certs.secrets),
         .list = true,
         .help = "Secrets for --cert-dir."},
        {.name = "optional-cert-secrets",
         .type = FLAG_NAME,
         .placeholder = "NAME",
         .offset = OPTION(certs.optional_secrets),
         .list = true,
         .help = "Likewise, but they may be absent."},
        {.name = "manifest",
         .type = FLAG_FILE,
         .placeholder = "FILE",
         .offset = OPTION(manifest),
         .help = "Install this plain manifest as the next revision, byte for byte. '-' is standard input."},
        {.name = "offline",
         .type = FLAG_SWITCH,
         .offset = OPTION(offline),
         .help = "With --manifest: do without the API server. The container runtime still shows installers, and serves --wait-ready and --rollback."},
        {.group = validation_flags, .offset = OPTION(validation)},
        {.name = "rehearse",
         .type = FLAG_SWITCH,
         .offset = OPTION(rehearse),
         .help = "First try the new image and flags of etcd or a control-plane program in a harmless pod."},
        {.name = "allow-downgrade",
         .type = FLAG_SWITCH,
         .offset = OPTION(allow_downgrade),
         .help = "Go on although a newer revision exists."},
        {.group = guard_flags, .offset = OPTION(guard)},
        {.name = "lock-file",
         .type = FLAG_FILE,
         .placeholder = "FILE",
         .offset = OPTION(lock_file),
         .help = "One more lock to take for the commit, to exclude a 'wait -- COMMAND' that holds it."},
        {.group = peer_flags, .offset = OPTION(peers)},
        {.group = confirmation_flags, .offset = OPTION(confirmation)},
        {.name = "rollback",
         .type = FLAG_TEXT,
         .placeholder = "never|degraded|unconfirmed",
         .offset = OPTION(rollback),
         .fallback = "never",
         .help = "Go back if the new pod is Degraded, or also if it is not confirmed in time. Implies --wait-ready."},
        {.group = skip_check_flags, .offset = OPTION(skipped_checks)},
        {.group = manifests_lock_flags, .offset = OPTION(manifests_lock_file)},
        {0},
};

static int check_flags(const struct invocation *invocation, const struct install_request *request,
                       struct error *err)
{
	const struct install_options *options = invocation->options;

	if (FLAG_EXCLUDES(invocation, err, "manifest", "revision", "configmaps", "secrets",
	                  "optional-configmaps", "optional-secrets", "cert-dir", "cert-configmaps",
	                  "cert-secrets", "optional-cert-configmaps", "optional-cert-secrets") < 0)
		return -1;
	if (flag_depends(invocation, "offline", "manifest", err) < 0)
		return -1;
	if (FLAG_EXCLUDES(invocation, err, "offline", "require-healthy") < 0)
		return -1;
	if (flag_depends(invocation, "min-healthy", "require-healthy", err) < 0)
		return -1;
	if (!request->terms.confirms && flag_depends(invocation, "ready-for", "wait-ready", err) < 0)
		return -1;
	if (!request->terms.confirms && flag_depends(invocation, "verify", "wait-ready", err) < 0)
		return -1;
	if (skipped_checks_validate(&options->skipped_checks, err) < 0)
		return -1;
	if (!options->manifest && flag_require(invocation, "revision", err) < 0)
		return -1;
	if (!options->manifest && flag_require(invocation, "pod", err) < 0)
		return -1;

	if (request->terms.trial.rollback != ROLLBACK_NEVER && request->guard.claim.own_pod) {
		error_set(
		        err, FAILURE_INPUT,
		        "--rollback is refused in an installer pod (POD_NAME is set): the operator would install the revision again without end");
		return fail_advising(err, "Use --wait-ready alone");
	}
	return 0;
}

static char *name_from_file(const char *path)
{
	char *stem = manifest_stem(basename(path));

	return stem ? stem : xstrdup(basename(path));
}

static int read_plain_manifest(struct invocation *invocation, const struct validation *validation,
                               struct bundle *bundle, struct error *err)
{
	struct install_options *options = invocation->options;
	AUTO(buffer_clear) struct buffer text = {0};
	const char *file = input_name(options->manifest);
	bool is_stream = IS_ONE_OF(options->manifest, "-", "/dev/stdin") ||
	                 after_prefix(options->manifest, "/dev/fd/");

	if (!options->pod)
		options->pod = name_from_file(options->manifest);
	if (!flag_given(invocation, "pod") && (is_stream || !is_static_pod_name(options->pod))) {
		error_set(err, FAILURE_INPUT, "the static pod's name cannot be taken from %s", file);
		return fail_advising(err, "Pass --pod");
	}
	if (file_read(options->manifest, LIMIT_OBJECT, &text, err) < 0)
		return fail_advising(err, "Check --manifest");
	if (validate_plain(validation, file, &text, err) < 0)
		return -1;
	return bundle_read_plain(bundle, &text, err);
}

static void print_difference(struct invocation *invocation, const struct install *install)
{
	const struct snapshot *before = &install->before.snapshot;
	AUTO_FREE char *live_path = xformat("%s/%s", invocation->layout.manifest_dir, before->live_name);
	AUTO(strings_clear) struct strings lines = {0};

	if (invocation->json) {
		diff_lines(&before->live.text, &install->bundle.main_text, &lines);
		json_put_strings(result_members(invocation), "diff", &lines);
		return;
	}
	diff_files(live_path, &before->live.text, install->request.manifest_file, &install->bundle.main_text,
	           &lines);
	print_diff(&lines);
}

static void print_result(struct invocation *invocation, const struct install *install)
{
	const struct install_options *options = invocation->options;

	print_install(invocation, options->pod, options->revision, install);
	if (install->committed && install->commit.dry_run && options->manifest)
		print_difference(invocation, install);
}

static int read_request(struct invocation *invocation, struct install_request *request, struct error *err)
{
	const struct install_options *options = invocation->options;
	enum rollback_policy rollback = ROLLBACK_NEVER;

	rollback_policy_parse(options->rollback, &rollback);
	*request = (struct install_request){
	        .source = {.revision = options->revision, .revisioned = &options->revisioned},
	        .cert_dir = options->cert_dir,
	        .rehearses = options->rehearse,
	        .peers = {.selector = options->peers.selector, .min_healthy = options->peers.min_healthy},
	        .checks = {.skipped = options->skipped_checks, .verify = options->confirmation.verify},
	        .terms.confirms = flag_given(invocation, "wait-ready") || rollback != ROLLBACK_NEVER,
	};
	if (options->cert_dir)
		request->source.certs = &options->certs;
	if (options->manifest)
		request->manifest_file = input_name(options->manifest);

	if (validation_from(invocation, &options->validation, &request->validation, err) < 0)
		return -1;
	if (guard_rules_from(invocation, &options->guard, options->revision, &request->guard, err) < 0)
		return -1;
	request->guard.claim.allow_downgrade = options->allow_downgrade;
	if (trial_rules_from(invocation, &options->confirmation, rollback, &request->terms.trial, err) < 0)
		return -1;
	return check_flags(invocation, request, err);
}

/* Opens the API server unless we are offline, and the runtime if there is one. */
static int open_sources(struct invocation *invocation, const struct install_request *request,
                        struct error *err)
{
	const struct install_options *options = invocation->options;

	if (invocation_find_node(invocation, err) < 0)
		return -1;
	if (!options->offline && invocation_connect(invocation, err) < 0)
		return -1;
	if (session_open_runtime(&invocation->session, err) < 0)
		return -1;

	if (options->offline && request->terms.confirms &&
	    session_require_runtime(&invocation->session, err) < 0)
		return fail_within(err,
		                   "with --offline, --wait-ready and --rollback need the container runtime");
	return 0;
}

static int install(struct invocation *invocation, struct install *job, struct error *err)
{
	const struct install_options *options = invocation->options;
	struct install_request request;

	if (read_request(invocation, &request, err) < 0)
		return -1;
	if (options->manifest && read_plain_manifest(invocation, &request.validation, &job->bundle, err) < 0)
		return -1;
	request.source.pod = options->pod;
	invocation_set_origin(invocation, options->manifest);

	invocation->layout.lock_files[0] = options->manifests_lock_file;
	if (!streq(options->lock_file, options->manifests_lock_file))
		invocation->layout.lock_files[1] = options->lock_file;
	if (open_sources(invocation, &request, err) < 0)
		return -1;

	/* A kubeadm admin's context says "default", where --require-healthy would find no peers. */
	request.peers.namespace =
	        options->manifest ? invocation->common.namespace : invocation->session.namespace;
	return install_run(job, &invocation->session, &request, invocation->deadline, &invocation->verdict,
	                   err);
}

static int run(struct invocation *invocation, struct error *err)
{
	AUTO(install_clear) struct install job = {0};
	int outcome = install(invocation, &job, err);

	print_result(invocation, &job);
	return outcome;
}

static const struct example examples[] = {
        {.purpose = "Install an operator's revision",
         .command =
                 "installer-guard install -n openshift-etcd --pod etcd-pod --revision 7 --configmaps etcd-pod"},
        {.purpose = "See how a plain manifest would differ",
         .command = "installer-guard install --manifest ./etcd.yaml --dry-run"},
        {.purpose = "Change etcd while its peers are well, and go back if it crashes",
         .command =
                 "installer-guard install --manifest ./etcd.yaml --require-healthy component=etcd --rollback degraded"},
        {0},
};

const struct command install_command = {
        .name = "install",
        .alias = "installer",
        .summary = "Wait, then put a revision on disk and make it live",
        .description =
                "Waits as 'wait' does, fetches and validates the revision, and commits it so that no crash or race can damage the node. A rerun restarts nothing and repairs what is damaged. It takes the arguments of OpenShift's Go installer, and answers to the name 'installer' too.",
        .examples = examples,
        .flags = flags,
        .options_size = sizeof(struct install_options),
        .has_dry_run = true,
        .uses_manifests = true,
        .run = run,
};
