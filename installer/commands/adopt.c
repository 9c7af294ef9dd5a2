/* installer-guard adopt: records what is live as a revision. */
#include "guard/job/life/adopt.h"

#include "cli/output.h"

struct adopt_options {
	bool baseline;
	bool offline;
};

static const struct flag flags[] = {
        {.name = "baseline",
         .type = FLAG_SWITCH,
         .offset = offsetof(struct adopt_options, baseline),
         .help = "As the packages do: take only plain manifests that have no history, and look at no pod. A later edit can be rolled back, but is no drift."},
        {.name = "offline",
         .type = FLAG_SWITCH,
         .offset = offsetof(struct adopt_options, offline),
         .help = "Do not look at the mirror pods."},
        {0},
};

/* The runtime tells more than a mirror pod does, so the API server is asked only where there is none. */
static int open_sources(struct invocation *invocation, struct error *err)
{
	const struct adopt_options *options = invocation->options;
	struct session *session = &invocation->session;
	struct error problem = {0};

	if (invocation_find_node(invocation, err) < 0 || session_open_runtime(session, err) < 0)
		return -1;
	if (runtime_present(session->runtime) || options->offline || session_connect(session, &problem) == 0)
		return 0;

	/* Credentials that were named are meant to be used. */
	*err = problem;
	return session->kubeconfig || session->context ? -1 : 0;
}

static void print_result(struct invocation *invocation, const struct adoptions *adoptions)
{
	bool changed = false;

	ARRAY_FOREACH (adoption, adoptions->list) {
		changed |= adoption->changed;
		if (invocation->common.dry_run && !invocation->json && adoption->revision != NO_REVISION)
			print_line(TONE_PLAIN, "%s %s revision %s, %s%s.", adoption->pod,
			           adoption->changed ? "would be" : "is already",
			           revision_text(adoption->revision).text,
			           adoption->is_last_good ? "the last good" : "not known to work: ",
			           text_or(adoption->reason, ""));
	}
	if (!invocation->json)
		return;

	struct json_writer *json = result_begin(invocation, changed ? STATE_ADOPTED : STATE_UNCHANGED);
	json_put_bool(json, "changed", changed);
	json_begin_array(json, "pods");
	ARRAY_FOREACH (adoption, adoptions->list) {
		json_begin_object(json, NULL);
		json_put_string(json, "pod", adoption->pod);
		json_put_revision(json, "revision", adoption->revision);
		json_put_bool(json, "changed", adoption->changed);
		json_put_bool(json, "last_good", adoption->is_last_good);
		json_put_string(json, "reason", adoption->reason);
		json_end_object(json);
	}
	json_end_array(json);
}

static int run(struct invocation *invocation, struct error *err)
{
	const struct adopt_options *options = invocation->options;
	AUTO(strings_clear) struct strings pods = {0};
	AUTO(adoptions_clear) struct adoptions adoptions = {0};

	ARRAY_FOREACH (argument, invocation->arguments) {
		AUTO_FREE char *pod = NULL;

		if (invocation_pod_of(invocation, *argument, &pod, err) < 0)
			return -1;
		strings_add(&pods, pod);
	}
	if (options->baseline)
		invocation_name_node(invocation);
	else if (open_sources(invocation, err) < 0)
		return -1;

	const struct adopt_request request = {
	        .pods = pods, .is_baseline = options->baseline, .deadline = invocation->deadline};
	int outcome = adopt_run(&invocation->session, &request, &adoptions, &invocation->verdict, err);
	print_result(invocation, &adoptions);
	return outcome;
}

static const struct example examples[] = {
        {.purpose = "After 'kubeadm init', 'join' or 'upgrade'", .command = "installer-guard adopt"},
        {.purpose = "Accept an edit by hand", .command = "installer-guard adopt kube-apiserver"},
        {0},
};

const struct command adopt_command = {
        .name = "adopt",
        .summary = "Record what is live as a revision; restarts nothing",
        .description =
                "Records the live manifest of each POD, by default of every static pod that no operator manages. From then on an edit by hand is drift, and 'rollback' can undo it. A manifest whose pod works becomes the last good.",
        .examples = examples,
        .arguments = {.kind = ARGUMENT_POD, .usage = "[POD...]", .most = ANY_NUMBER},
        .flags = flags,
        .options_size = sizeof(struct adopt_options),
        .has_dry_run = true,
        .uses_manifests = true,
        .run = run,
};
