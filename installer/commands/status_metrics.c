/* `status` for Prometheus: gauges for each static pod, and for the node. What was not seen has no sample. */
#include "commands/status_metrics.h"

#include "guard/report/metrics.h"

#define NO_SAMPLE INT64_C(-1)

static int64_t drift(const struct pod_status *pod)
{
	return pod->unreadable.code || pod->drift.count > 0;
}

static int64_t duplicates(const struct pod_status *pod)
{
	return (int64_t)pod->duplicates.count;
}

static int64_t healthy(const struct pod_status *pod)
{
	if (pod->state == POD_UNSEEN)
		return NO_SAMPLE;
	return pod->state == POD_WELL;
}

static int64_t revision(const struct pod_status *pod)
{
	if (pod->snapshot.live.version.revision == NO_REVISION)
		return NO_SAMPLE;
	return pod->snapshot.live.version.revision;
}

static int64_t fallback(const struct pod_status *pod)
{
	return history_fallback(&pod->snapshot) != NULL;
}

static int64_t hold(const struct pod_status *pod)
{
	return pod->hold.reason != NULL;
}

static int64_t trial_open(const struct pod_status *pod)
{
	return pod->trial != TRIAL_STANDING_NONE;
}

static int64_t trial_abandoned(const struct pod_status *pod)
{
	return pod->trial == TRIAL_STANDING_ABANDONED;
}

/* The runtime alone can show that an installer blocks, but not that none does. */
static int64_t blocking_installers(const struct pod_status *pod)
{
	if (!pod->installers)
		return NO_SAMPLE;

	size_t count = installer_list_count(pod->installers, INSTALLER_BLOCKING);
	if (count == 0 && !pod->cluster_seen)
		return NO_SAMPLE;
	return (int64_t)count;
}

static int64_t last_rollback(const struct pod_status *pod)
{
	return pod->rolled_back_at / 1000;
}

static int64_t api_server_seen(const struct pod_status *pod)
{
	return pod->cluster_seen;
}

static int64_t runtime_seen(const struct pod_status *pod)
{
	return pod->sandboxes.seen;
}

static const struct gauge {
	const char *name;
	const char *help;
	int64_t (*value)(const struct pod_status *pod);
} gauges[] = {
        {.name = "drift",
         .value = drift,
         .help = "Whether the files differ from what was installed, or cannot be read."},
        {.name = "duplicates",
         .value = duplicates,
         .help = "Other files in the manifest directory that define the same pod."},
        {.name = "healthy", .value = healthy, .help = "Whether the live manifest's pod runs and is well."},
        {.name = "revision", .value = revision, .help = "The live revision."},
        {.name = "fallback",
         .value = fallback,
         .help = "Whether the startup monitor has fallen back from a revision."},
        {.name = "hold", .value = hold, .help = "Whether the pod is on hold."},
        {.name = "trial_open", .value = trial_open, .help = "Whether the live revision is on trial."},
        {.name = "trial_abandoned",
         .value = trial_abandoned,
         .help = "Whether the process of its trial is gone."},
        {.name = "blocking_installers",
         .value = blocking_installers,
         .help = "Installer pods that can still write."},
        {.name = "last_rollback_timestamp_seconds",
         .value = last_rollback,
         .help = "When the pod was last rolled back, or 0."},
        {.name = "api_server_seen",
         .value = api_server_seen,
         .help = "Whether the API server told us about the pod."},
        {.name = "runtime_seen",
         .value = runtime_seen,
         .help = "Whether the container runtime told us about the pod."},
};

/* A check with several answers has passed only if none has failed. */
static void append_checks(const struct checks *checks, struct buffer *out)
{
	AUTO(strings_clear) struct strings names = {0};

	ARRAY_FOREACH (check, checks->list)
		if (check->result == CHECK_PASSED || check->result == CHECK_FAILED)
			strings_add_once(&names, check->name);
	metrics_begin_gauge(out, "check_passed", "Whether this check of the node has passed.");
	ARRAY_FOREACH (name, names)
		metrics_add_sample(out, "check_passed", "check", *name, checks_passed(checks, *name));
}

static void append_node_metrics(const struct node_status *status, struct buffer *out)
{
	const char *expiry = "certificate_expiry_timestamp_seconds", *ratio = "etcd_quota_used_ratio";

	append_checks(&status->checks, out);
	metrics_begin_gauge(out, expiry, "When the certificate in this file expires.");
	ARRAY_FOREACH (file, status->certificates)
		if (file->validity.until)
			metrics_add_sample(out, expiry, "path", file->path, file->validity.until / 1000);
	metrics_begin_gauge(out, ratio, "The size of etcd's database, as a part of its quota.");
	if (status->etcd.quota > 0)
		metrics_add_ratio(out, ratio, (double)status->etcd.db_size / (double)status->etcd.quota);
}

void append_status_metrics(const struct node_status *status, struct buffer *out)
{
	for (const struct gauge *gauge = gauges; gauge < gauges + LENGTH_OF(gauges); gauge++) {
		metrics_begin_gauge(out, gauge->name, gauge->help);
		ARRAY_FOREACH (pod, status->pods) {
			int64_t value = gauge->value(*pod);

			if (!(*pod)->is_hidden && value != NO_SAMPLE)
				metrics_add_sample(out, gauge->name, "pod", (*pod)->snapshot.name, value);
		}
	}
	append_node_metrics(status, out);
}
