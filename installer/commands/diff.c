/* installer-guard diff: how two revisions of a static pod differ. */
#include "cli/output.h"
#include "guard/job/status/compare.h"

static int run(struct invocation *invocation, struct error *err)
{
	const struct strings *arguments = &invocation->arguments;
	const char *from = arguments->count > 1 ? arguments->items[1] : "previous";
	const char *to = arguments->count > 2 ? arguments->items[2] : "live";
	AUTO_FREE char *pod = NULL;
	AUTO(comparison_clear) struct comparison comparison = {0};

	if (invocation_pod(invocation, &pod, err) < 0)
		return -1;
	if (compare_revisions(&invocation->layout, pod, from, to, &comparison, err) < 0)
		return -1;

	if (!invocation->json) {
		print_diff(&comparison.lines);
		return 0;
	}

	struct json_writer *json = result_begin_listing(invocation);
	json_put_string(json, "pod", pod);
	json_put_revision(json, "from", comparison.from);
	json_put_revision(json, "to", comparison.to);
	json_put_strings(json, "diff", &comparison.lines);
	return 0;
}

static const struct example examples[] = {
        {.purpose = "See what a rollback would undo", .command = "installer-guard diff kube-apiserver"},
        {.purpose = "Compare two revisions", .command = "installer-guard diff etcd 3 5"},
        {0},
};

const struct command diff_command = {
        .name = "diff",
        .summary = "Show how two revisions of a pod differ",
        .description =
                "Prints a unified diff, by default from the previous revision to the live manifest. FROM and TO are each a revision's number, previous, last-good or live. Of a Secret, or a side file that may hold one, it says only that it differs. Needs no API server.",
        .examples = examples,
        .arguments = {.kind = ARGUMENT_POD, .usage = "POD [FROM [TO]]", .least = 1, .most = 3},
        .uses_manifests = true,
        .run = run,
};
