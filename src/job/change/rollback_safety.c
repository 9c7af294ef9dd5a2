/* An old kube-apiserver may lack a key. An old etcd may name data that has moved, be too old for it, or expel
 * its peers. */
#include "guard/job/change/rollback_safety.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "guard/check/etcd.h"
#include "guard/etcd/cluster.h"
#include "guard/job/disk.h"
#include "guard/policy/history.h"
#include "guard/store/side_files.h"

/* 1 if the member's data is on the host, 0 if it is not, and -1 if we cannot tell. */
static int has_data(const char *data_dir)
{
	AUTO_FREE char *path = xformat("%s/member", text_or(data_dir, ""));

	if (data_dir && access(path, F_OK) == 0)
		return 1;
	return data_dir && errno == ENOENT ? 0 : -1;
}

/* etcd converts its data only once every member runs the later release. */
static bool has_member_of_release(const struct etcd_cluster *cluster, struct release release)
{
	AUTO_FREE char *prefix = xformat("%" PRId64 ".%" PRId64 ".", release.major, release.minor);

	ARRAY_FOREACH (member, cluster->members)
		if (!member->is_local && after_prefix(member->version, prefix))
			return true;
	return false;
}

static int judge_etcd(const struct session *session, const struct rollback_question *question,
                      const struct manifest *live_manifest, const struct manifest *target_manifest,
                      struct rollback_safety *safety, struct error *err)
{
	AUTO(component_clear) struct component live = component_of(live_manifest);
	AUTO(component_clear) struct component target = component_of(target_manifest);
	AUTO_FREE char *live_dir = etcd_data_dir(&live);
	AUTO_FREE char *target_dir = etcd_data_dir(&target);

	if (has_data(live_dir) == 1 && has_data(target_dir) == 0) {
		snprintf(safety->harm, sizeof safety->harm,
		         "the earlier etcd would start empty in %.250s, as the data is now in %.250s",
		         target_dir, live_dir);
		snprintf(safety->advice, sizeof safety->advice,
		         "Apply a manifest that keeps the new data directory");
		return 0;
	}
	if (question->serves_cluster && has_data(live_dir) == 1 && has_data(target_dir) == 1 &&
	    !streq(live_dir, target_dir)) {
		snprintf(
		        safety->harm, sizeof safety->harm,
		        "the earlier etcd would start from the copy in %.250s, which lacks what has been written to %.250s since",
		        target_dir, live_dir);
		snprintf(safety->advice, sizeof safety->advice,
		         "Apply a manifest that keeps the new data directory");
		return 0;
	}

	bool is_downgrade = question->serves_cluster && question->service != HAS_NEVER_SERVED &&
	                    release_is_before(component_release(&target), component_release(&live));
	if ((!is_downgrade && !etcd_forces_new_cluster(&target)) || question->patience == 0)
		return 0;

	AUTO(etcd_access_clear)
	struct etcd_access access =
	        etcd_access_of_member(session->layout->manifest_dir, target_manifest, question->etcd_peers);
	AUTO(etcd_cluster_clear) struct etcd_cluster cluster = {0};
	AUTO(checks_clear) struct checks checks = {0};

	if (etcd_cluster_ask(&access, monotonic_now() + ETCD_PATIENCE, &cluster, err) < 0)
		return -1;
	if (is_downgrade && !has_member_of_release(&cluster, component_release(&target))) {
		snprintf(safety->harm, sizeof safety->harm,
		         "the later etcd has run, and the earlier one may refuse its data");
		snprintf(safety->advice, sizeof safety->advice,
		         "Keep the new image, or restore the snapshot from before the change");
		return 0;
	}
	if (etcd_forces_new_cluster(&target))
		etcd_check_new_cluster(&cluster, false, &checks);

	const struct check *failure = checks_find(&checks, NULL, CHECK_FAILED);
	if (failure) {
		snprintf(safety->harm, sizeof safety->harm, "the earlier etcd's %s", failure->reason);
		snprintf(safety->advice, sizeof safety->advice,
		         "Apply that manifest without --force-new-cluster");
	}
	return 0;
}

int rollback_judge_safety(const struct session *session, const struct rollback_question *question,
                          struct rollback_safety *safety, struct error *err)
{
	AUTO(disk_clear) struct disk disk = {0};
	AUTO(bundle_files_clear) struct bundle_files files = {0};
	const struct manifest *live = &disk.snapshot.live.manifest;
	int64_t revision = question->to_revision;
	struct error ignored;

	*safety = (struct rollback_safety){0};
	if (disk_read(session->layout, question->pod, &disk, err) < 0)
		return error_keep(err, &ignored);
	if (revision == NO_REVISION)
		revision = history_rollback_target(&disk.snapshot).revision;
	else if (revision == LAST_GOOD_REVISION)
		revision = history_last_good(&disk.snapshot);
	if (!snapshot_find_examined(&disk.snapshot, revision) &&
	    revision_examine(&disk.store, &disk.snapshot, revision, err) < 0)
		return -1;

	const struct examined_revision *target = snapshot_find_examined(&disk.snapshot, revision);
	enum program program = target ? program_of(&target->manifest) : PROGRAM_OTHER;
	if (program == PROGRAM_ETCD)
		return judge_etcd(session, question, live, &target->manifest, safety, err);
	if (program != PROGRAM_API_SERVER)
		return 0;

	if (side_files_after_rollback(&disk.store, question->pod, revision, &files, err) < 0)
		return error_keep(err, &ignored);
	const struct encryption_step step = {
	        .live = live, .next = &target->manifest, .files = &files, .patience = question->patience};
	return encryption_judge_rollback(&step, question->service, safety, err);
}
