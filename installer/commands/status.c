/* installer-guard status: shows each static pod, and what to do next. */
#include <stdio.h>

#include "cli/output.h"
#include "commands/status_json.h"
#include "commands/status_metrics.h"
#include "commands/status_screen.h"
#include "guard/job/status/next_step.h"
#include "guard/report/metrics.h"

struct status_options {
	char *pod;
	bool offline;
	bool strict;
	char *output;
	char *textfile;
};

#define OPTION(member) offsetof(struct status_options, member)

static const struct flag flags[] = {
        {.name = "pod",
         .type = FLAG_STATIC_POD,
         .placeholder = "NAME",
         .offset = OPTION(pod),
         .help = "Show only the static pod whose manifest is NAME.yaml, in full."},
        {.name = "offline",
         .type = FLAG_SWITCH,
         .offset = OPTION(offline),
         .help = "Ask neither etcd nor the API server."},
        {.name = "strict",
         .type = FLAG_SWITCH,
         .offset = OPTION(strict),
         .help = "Exit with 6 for a root cause, a pod that is unhealthy, missing or not to be seen, a duplicate manifest or an abandoned trial."},
        {.name = "output",
         .letter = 'o',
         .type = FLAG_TEXT,
         .placeholder = "table|json|prometheus",
         .offset = OPTION(output),
         .fallback = "table",
         .help = "What goes to standard output. The metrics report drift, so it does not change their exit code."},
        {.name = "textfile",
         .type = FLAG_FILE,
         .placeholder = "FILE",
         .offset = OPTION(textfile),
         .help = "Replace this file with the metrics, in one step, for node_exporter's textfile collector."},
        {0},
};

static void warn_of_gaps(struct invocation *invocation, const struct node_status *status)
{
	struct report *report = &invocation->report;
	const struct error *cluster = &status->cluster_problem;

	if (!status->has_manifest_dir)
		report_warning(report, "%s does not exist; check --pod-manifest-dir",
		               invocation->layout.manifest_dir);
	ARRAY_FOREACH (path, status->other_manifests)
		report_warning(
		        report,
		        "the kubelet also runs %s, which is not shown: its name does not end in .yaml, .yml, .json or .manifest, or another file has the same stem",
		        *path);
	ARRAY_FOREACH (problem, status->unreadable_trials)
		report_warning(report, "a trial may be open: %s", *problem);
	if (status->runtime_problem.code)
		report_warning(report, "the container runtime was not seen: %s",
		               status->runtime_problem.message);

	if (checks_find(&status->checks, CHECK_CREDENTIALS, CHECK_FAILED))
		report_warning(report, "the cluster was not seen. %s", cluster->advice);
	else if (cluster->code && status->static_sandboxes.seen)
		report_warning(report, "this is only what the node says: %s", cluster->message);
	else if (cluster->code)
		report_warning(report, "this is only what the disk says: %s", cluster->message);
}

static int put_metrics(const struct node_status *status, const char *textfile, struct error *err)
{
	AUTO(buffer_clear) struct buffer text = {0};

	append_status_metrics(status, &text);
	if (!textfile) {
		fputs(buffer_text(&text), stdout);
		return 0;
	}
	if (metrics_write_file(textfile, &text, err) < 0)
		return fail_advising(
		        err, "Check --textfile, which must be in the directory that node_exporter reads");
	return 0;
}

static int run(struct invocation *invocation, struct error *err)
{
	struct status_options *options = invocation->options;
	struct session *session = &invocation->session;
	AUTO(status_clear) struct node_status status = {0};
	bool wants_metrics = options->textfile || streq(options->output, "prometheus");

	if (!streq(options->output, "prometheus") && FLAG_EXCLUDES(invocation, err, "textfile", "output") < 0)
		return -1;
	if (invocation_pod(invocation, &options->pod, err) < 0)
		return -1;
	/* The disk is worth showing even on a node whose name we cannot tell. */
	if (invocation_find_node(invocation, err) < 0 && !options->offline)
		status.cluster_problem = *err;

	const struct status_request request = {
	        .layout = &invocation->layout,
	        .pod = options->pod,
	        .offline = options->offline,
	        .compares_peers = !wants_metrics,
	        .timeout = invocation->common.timeout,
	};
	if (status_gather(session, &request, &status, err) < 0)
		return -1;
	status_conclude(&status, &invocation->layout);

	/* In "status -o prometheus >new && mv new old", failing for drift would hide that very drift. */
	if (!wants_metrics || options->strict)
		status_judge_drift(&status, &invocation->verdict);
	if (options->strict)
		status_judge_strictly(&status, options->offline, &invocation->verdict);

	if (wants_metrics) {
		if (put_metrics(&status, options->textfile, err) < 0)
			return -1;
	} else if (invocation->json) {
		put_status(result_begin_listing(invocation), &status, &invocation->layout, session->node);
	} else {
		print_status_screen(&status, &request, session->node);
	}
	warn_of_gaps(invocation, &status);

	/* A runtime that was named must answer. We fail only now, so that the rest has been shown. */
	if (status.runtime_problem.code && (!session->runtime || runtime_was_named(session->runtime))) {
		*err = status.runtime_problem;
		return -1;
	}
	return 0;
}

static const struct example examples[] = {
        {.purpose = "Look at the whole node", .command = "installer-guard status"},
        {.purpose = "One pod, without the API server",
         .command = "installer-guard status etcd-pod --offline"},
        {.purpose = "Fail unless all is well, as in a script", .command = "installer-guard status --strict"},
        {.purpose = "Show the metrics", .command = "installer-guard status -o prometheus"},
        {0},
};

const struct command status_command = {
        .name = "status",
        .summary = "Name the root cause of an outage and the next step, and show each static pod",
        .description =
                "Checks the disk, the clock, the container runtime, the kubelet, addresses, certificates, etcd and the API server, in that order, and names the first fault that explains the rest. "
                "A healthy pod gets one line. Any other, or one that is named, gets its revisions, drift, hold or trial, state, log line, mirror pod and next step. "
                "It changes nothing, and needs no API server. Exits with 1 if there is drift.",
        .examples = examples,
        .arguments = {.kind = ARGUMENT_POD, .usage = "[POD]", .most = 1},
        .flags = flags,
        .options_size = sizeof(struct status_options),
        .uses_manifests = true,
        .run = run,
};
