/* --kubelet-version and --skip-validation. */
#include "cli/validation_flags.h"

const struct flag validation_flags[] = {
        {.group = kubelet_version_flags},
        {.name = "skip-validation",
         .type = FLAG_SWITCH,
         .offset = offsetof(struct validation_options, skip),
         .help = "Turn our objections to a readable Pod into warnings."},
        {0},
};

const struct flag kubelet_version_flags[] = {
        {.name = "kubelet-version",
         .type = FLAG_TEXT,
         .placeholder = "X.Y",
         .offset = offsetof(struct validation_options, kubelet_version),
         .help = "Judge as this kubelet does. By default, as the one on PATH, or else as the newest that we know."},
        {0},
};

int validation_from(struct invocation *invocation, const struct validation_options *options,
                    struct validation *validation, struct error *err)
{
	int version = KUBELET_UNKNOWN;

	if (options->kubelet_version && !kubelet_version_parse(options->kubelet_version, &version)) {
		error_set(err, FAILURE_INPUT, "--kubelet-version \"%.40s\" is not a version from 1.%d on",
		          options->kubelet_version, KUBELET_OLDEST);
		return fail_advising(err, "Write it like 1.%d", KUBELET_NEWEST);
	}

	invocation_name_node(invocation);
	*validation = (struct validation){.report = &invocation->report,
	                                  .kubelet = {.version = version, .node = invocation->report.node},
	                                  .skip = options->skip};
	return 0;
}
