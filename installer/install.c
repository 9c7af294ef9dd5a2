#include "guard/job/install.h"

#include "command.h"
#include "guard/base/diff.h"
#include "guard/base/file.h"
#include "guard/base/limits.h"

static int check_flags(const struct options *options, const struct claim *claim, struct error *err)
{
	bool goes_back = !streq(options->rollback, "never");

	if (OPTIONS_EXCLUDE(options, err, "manifest", "revision", "configmaps", "secrets",
	                    "optional-configmaps", "optional-secrets", "cert-dir", "cert-configmaps",
	                    "cert-secrets", "optional-cert-configmaps", "optional-cert-secrets") < 0 ||
	    options_depend(options, "offline", "manifest", err) < 0 ||
	    OPTIONS_EXCLUDE(options, err, "offline", "require-healthy", "wait-ready",
	                    goes_back ? "rollback" : NULL) < 0 ||
	    options_depend(options, "min-healthy", "require-healthy", err) < 0 ||
	    (!goes_back && options_depend(options, "ready-for", "wait-ready", err) < 0))
		return -1;
	if (!options->manifest &&
	    (options_require(options, "revision", err) < 0 || options_require(options, "pod", err) < 0))
		return -1;
	if (!goes_back || !claim->own_pod)
		return 0;
	error_set(err, FAILURE_INPUT,
	          "--rollback is refused in an installer pod (POD_NAME is set): the operator would install "
	          "the revision again without end");
	return fail_advising(err, "Use --wait-ready alone");
}

static char *name_from_file(const char *path)
{
	char *name = xstrdup(basename(path)), *dot = strrchr(name, '.');

	if (IS_ONE_OF(dot, ".yaml", ".yml", ".json"))
		*dot = '\0';
	return name;
}

static int read_plain_manifest(struct invocation *invocation, struct bundle *bundle, struct error *err)
{
	struct options *options = &invocation->options;
	AUTO(buffer_clear) struct buffer text = {0};
	AUTO(strings_clear) struct strings unknown_keys = {0};
	const char *file = input_name(options->manifest);
	bool is_stream = IS_ONE_OF(options->manifest, "-", "/dev/stdin") ||
	                 after_prefix(options->manifest, "/dev/fd/");

	if (!options->pod)
		options->pod = name_from_file(options->manifest);
	if (!option_given(options, "pod") && (is_stream || !is_static_pod_name(options->pod))) {
		error_set(err, FAILURE_INPUT, "the static pod's name cannot be taken from %s", file);
		return fail_advising(err, "Pass --pod");
	}
	if (file_read(options->manifest, LIMIT_OBJECT, &text, err) < 0)
		return fail_advising(err, "Check --manifest");
	if (bundle_read_plain(bundle, &text, &unknown_keys, err) < 0) {
		error_prefix(err, "%s", file);
		return fail_advising(err, "The live manifest is untouched; correct the file and run again");
	}
	ARRAY_FOREACH (key, unknown_keys)
		report_warning(&invocation->report,
		               "%s: %s is not a field that we know, and the kubelet may ignore it", file,
		               *key);
	return 0;
}

static void print_difference(struct invocation *invocation, const struct install *install)
{
	AUTO(strings_clear) struct strings lines = {0};

	diff_lines(&install->replaced_text, &install->bundle.main_text, &lines);
	if (invocation->json) {
		json_put_strings(&invocation->result, "diff", &lines);
		return;
	}
	if (lines.count > 0) {
		print_line(TONE_PLAIN, "--- %s/%s.yaml", install->layout->manifest_dir, install->source.pod);
		print_line(TONE_PLAIN, "+++ %s", input_name(invocation->options.manifest));
	}
	ARRAY_FOREACH (line, lines)
		print_line(**line == '+' ? TONE_GOOD : **line == '-' ? TONE_BAD : TONE_PLAIN, "%s", *line);
}

static void print_result(struct invocation *invocation, const struct install *install, int outcome,
                         const struct error *err)
{
	const struct commit *commit = &install->commit;
	bool planned = version_is_set(&commit->version), went_back = version_is_set(&install->rolled_back_to);
	int64_t ours = planned ? commit->version.revision : install->source.revision;

	if (invocation->json) {
		struct json_writer *json = result_begin(invocation, install->state, outcome, err);

		json_put_string(json, "pod", install->source.pod);
		json_put_revision(json, "revision", went_back ? install->rolled_back_to.revision : ours);
		if (went_back)
			json_put_revision(json, "from_revision", ours);
	}
	/* The changes of a commit that failed did not all happen. */
	if (!planned || (outcome < 0 && err->code == FAILURE_GENERAL))
		return;
	print_changes(invocation, commit);
	if (commit->dry_run && install_is_plain(install))
		print_difference(invocation, install);
}

static int prepare(struct invocation *invocation, struct install *install, struct error *err)
{
	const struct options *options = &invocation->options;

	if (invocation_guard_rules(invocation, &install->guard.rules, err) < 0 ||
	    check_flags(options, &install->guard.rules.claim, err) < 0 ||
	    (options->manifest && read_plain_manifest(invocation, &install->bundle, err) < 0))
		return -1;
	invocation_confirmation(invocation, &install->confirmation);
	install->source.pod = options->pod;
	if (options->offline)
		return invocation_find_node(invocation, err);
	if (invocation_connect(invocation, err) < 0)
		return -1;
	/* A kubeadm admin's context says "default", where --require-healthy would find no peers. */
	install->peer_namespace = options->manifest ? options->namespace : invocation->session.namespace;
	return 0;
}

static int run(struct invocation *invocation, struct error *err)
{
	const struct options *options = &invocation->options;
	enum rollback_policy rollback = streq(options->rollback, "degraded")      ? ROLLBACK_DEGRADED
	                                : streq(options->rollback, "unconfirmed") ? ROLLBACK_UNCONFIRMED
	                                                                          : ROLLBACK_NEVER;
	AUTO(install_clear)
	struct install install = {
	        .session = &invocation->session,
	        .layout = &invocation->layout,
	        .guard.session = &invocation->session,
	        .source = {options->pod, options->revision, &options->revisioned,
	                   options->cert_dir ? &options->certs : NULL},
	        .cert_dir = options->cert_dir,
	        .peers = options->require_healthy,
	        .min_healthy = options->min_healthy,
	        .wait_ready = options->wait_ready >= 0 || rollback != ROLLBACK_NEVER,
	        .rollback = rollback,
	};
	int outcome = prepare(invocation, &install, err) < 0 ? -1 : install_run(&install, err);

	print_result(invocation, &install, outcome, err);
	return outcome;
}

const struct command install_command = {
        .name = "install",
        .alias = "installer",
        .id = INSTALL,
        .summary = "Wait, then put a revision on disk and make it live",
        .description = "Waits as 'wait' does, fetches and validates the revision, and commits it so that no "
                       "crash or race can "
                       "damage the node. A rerun restarts nothing and repairs what is damaged. It takes the "
                       "arguments of "
                       "OpenShift's Go installer, and answers to the name 'installer' too.",
        .examples =
                (const struct example[]){
                        {"Install an operator's revision", "installer-guard install -n openshift-etcd --pod "
                                                           "etcd-pod --revision 7 --configmaps etcd-pod"},
                        {"See how a plain manifest would differ",
                         "installer-guard install --manifest ./etcd.yaml --dry-run"},
                        {"Change etcd while its peers are well, and go back if it crashes",
                         "installer-guard install --manifest ./etcd.yaml --require-healthy component=etcd "
                         "--rollback degraded"},
                        {0}},
        .run = run,
};
