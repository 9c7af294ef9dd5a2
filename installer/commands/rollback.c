/* installer-guard rollback: makes an earlier revision live. */
#include "guard/job/change/rollback.h"
#include "cli/output.h"
#include "cli/shared_flags.h"
#include "guard/job/status/compare.h"

struct rollback_options {
	char *pod;
	char *to_revision;
	bool allow_downgrade;
	struct confirmation_options confirmation;
	bool offline;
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
         .type = FLAG_TEXT,
         .placeholder = "N",
         .offset = OPTION(to_revision),
         .help = "The revision to make live, or last-good for the last one that was confirmed ready. Default: the one that was live before."},
        {.name = "allow-downgrade",
         .type = FLAG_SWITCH,
         .offset = OPTION(allow_downgrade),
         .help = "Go back even to an earlier minor version than the one that has run."},
        {.group = confirmation_flags, .offset = OPTION(confirmation)},
        {.name = "offline",
         .type = FLAG_SWITCH,
         .offset = OPTION(offline),
         .help = "With --wait-ready: ask only the container runtime, and not the API server."},
        {.group = manifests_lock_flags, .offset = OPTION(manifests_lock_file)},
        {0},
};

/* Opens what a confirmation can use. Whatever is missing besides, the rollback itself must go ahead. */
static int open_sources(struct invocation *invocation, struct error *err)
{
	const struct rollback_options *options = invocation->options;
	struct session *session = &invocation->session;
	struct error problem = {0};

	if (invocation_find_node(invocation, err) < 0)
		return fail_within(err, "--wait-ready needs this node's name");
	if (session_open_runtime(&invocation->session, &problem) < 0)
		report_warning(session->report, "going on without the container runtime: %s",
		               problem.message);
	if (options->offline || session_connect(session, err) == 0)
		return 0;

	if (!runtime_present(session->runtime))
		return fail_within(err, "--wait-ready needs the API server");
	report_warning(session->report, "going on without the API server: %s", err->message);
	return 0;
}

/* NO_REVISION if the flag was not given, or is no revision. */
static int64_t named_revision(const struct rollback_options *options)
{
	if (streq(options->to_revision, "last-good"))
		return LAST_GOOD_REVISION;
	return parse_number(options->to_revision);
}

static int roll_back(struct invocation *invocation, struct rollback_result *result, struct error *err)
{
	const struct rollback_options *options = invocation->options;
	struct rollback_request request = {
	        .pod = options->pod,
	        .to_revision = named_revision(options),
	        .allows_downgrade = options->allow_downgrade,
	        .verify = options->confirmation.verify,
	        .confirms = flag_given(invocation, "wait-ready"),
	};

	if (flag_require(invocation, "pod", err) < 0)
		return -1;
	if (options->to_revision && request.to_revision == NO_REVISION)
		return fail(err, FAILURE_INPUT, "--to-revision takes a number or last-good, not '%.200s'",
		            options->to_revision);
	if (flag_depends(invocation, "ready-for", "wait-ready", err) < 0)
		return -1;
	if (flag_depends(invocation, "verify", "wait-ready", err) < 0)
		return -1;
	if (trial_rules_from(invocation, &options->confirmation, ROLLBACK_NEVER, &request.trial, err) < 0)
		return -1;
	if (request.confirms && !invocation->common.dry_run && open_sources(invocation, err) < 0)
		return -1;
	return rollback_run(&invocation->session, &request, invocation->deadline, result,
	                    &invocation->verdict, err);
}

/* The rollback has found its target, so a failure here only leaves the diff out. */
static void show_diff(struct invocation *invocation, const char *pod, int64_t target)
{
	AUTO(comparison_clear) struct comparison comparison = {0};
	struct error ignored = {0};

	compare_revisions(&invocation->layout, pod, "live", revision_text(target).text, &comparison,
	                  &ignored);
	if (invocation->json)
		json_put_strings(result_members(invocation), "diff", &comparison.lines);
	else
		print_diff(&comparison.lines);
}

static void print_result(struct invocation *invocation, const struct rollback_result *result)
{
	const struct rollback_options *options = invocation->options;
	const struct commit *commit = &result->commit;

	if (invocation->json) {
		struct json_writer *json = result_begin(invocation, result->state);

		json_put_string(json, "pod", options->pod);
		json_put_revision(json, "revision",
		                  version_is_set(&commit->version) ? commit->version.revision
		                                                   : parse_number(options->to_revision));
		json_put_revision(json, "from_revision", result->from_revision);
		json_put_bool(json, "changed", result->committed && commit->changed);
	}
	if (result->committed && commit->dry_run)
		show_diff(invocation, options->pod, commit->version.revision);
	if (result->committed)
		print_changes(invocation, options->pod, commit);
}

static int run(struct invocation *invocation, struct error *err)
{
	struct rollback_options *options = invocation->options;
	AUTO(rollback_result_clear) struct rollback_result result = {.from_revision = NO_REVISION};

	invocation_name_node(invocation);
	invocation->layout.lock_files[0] = options->manifests_lock_file;
	if (invocation_pod(invocation, &options->pod, err) < 0)
		return -1;

	int outcome = roll_back(invocation, &result, err);
	print_result(invocation, &result);
	return outcome;
}

static const struct example examples[] = {
        {.purpose = "Go back one step", .command = "installer-guard rollback kube-apiserver"},
        {.purpose = "Go to revision 6, and wait until it runs",
         .command = "installer-guard rollback --pod etcd-pod --to-revision 6 --wait-ready"},
        {0},
};

const struct command rollback_command = {
        .name = "rollback",
        .summary = "Make an earlier revision live; needs no API server",
        .description =
                "Puts back the manifest that was live before this revision, or else the startup monitor's last known good, or else the newest earlier revision. After an edit by hand, it saves the edit and returns to the last manifest that we installed. A damaged revision is passed over, and refused if it is named. To go to an earlier minor version, as from before 'kubeadm upgrade', name the revision by its number or pass --allow-downgrade. Files from 'apply --file' go back too, but for an EncryptionConfiguration whose keys etcd's data may need. Cert directories are not changed.",
        .examples = examples,
        .arguments = {.kind = ARGUMENT_POD, .usage = "[POD]", .most = 1},
        .flags = flags,
        .options_size = sizeof(struct rollback_options),
        .has_dry_run = true,
        .uses_manifests = true,
        .run = run,
};
