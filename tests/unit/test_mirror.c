#include "support.h"

#include "guard/policy/mirror.h"

/* The manifest that we replace went live at 100 s, and ours at 200 s. */
#define COMMITTED .replaced_at = SECONDS(100), .at = SECONDS(200)
#define NOW SECONDS(220)
#define REPLACED_OLD .mirror_known = true, .replaced_mirror = "old"

/* The times are in seconds. */
static struct pod *mirror_from(const char *label, const char *hash, int seen, int started)
{
	AUTO_FREE char *metadata =
	        xformat("labels: {%s%s}, annotations: {kubernetes.io/config.hash: %s, "
	                "kubernetes.io/config.seen: %s}",
	                label ? "revision: " : "", label ?: "", hash, timestamp_text(SECONDS(seen)).text);
	AUTO_FREE char *status =
	        xformat(MAIN("running: {startedAt: %s}"), timestamp_text(SECONDS(started)).text);

	return pod_from((struct pod_text){metadata, "terminationGracePeriodSeconds: 15", status});
}

TEST(which_mirror_pod_stands_for_our_manifest)
{
	static const struct cutover labelled = {COMMITTED, .label_is_new = true},
	                            watched = {COMMITTED, REPLACED_OLD},
	                            first = {COMMITTED, .mirror_known = true}, offline = {COMMITTED},
	                            unchanged = {REPLACED_OLD},
	                            rollback = {COMMITTED, REPLACED_OLD, .label_is_new = true,
	                                        .returning = true};
	static const struct {
		const char *name;
		const struct cutover *cutover;
		const char *our_label, *label, *hash;
		int seen, started; /* seconds */
		bool current;
	} rows[] = {
	        {"our label", &labelled, "7", "7", "new", 201, 210, true},
	        {"the old label", &labelled, "7", "6", "old", 101, 110, false},
	        {"someone else's label", &labelled, "7", "8", "other", 201, 210, false},
	        {"no label yet", &labelled, "7", NULL, "old", 101, 110, false},
	        {"a label that we dropped", &watched, NULL, "6", "other", 201, 210, false},
	        {"a new hash", &watched, NULL, NULL, "new", 201, 210, true},
	        {"the old hash", &watched, NULL, NULL, "old", 101, 110, false},
	        {"the old hash, restarted", &watched, NULL, NULL, "old", 201, 210, false},
	        {"an edit under the same label", &watched, "7", "7", "old", 101, 110, false},
	        {"the first of its name", &first, NULL, NULL, "new", 201, 210, true},
	        {"the replaced pod, late", &first, NULL, NULL, "other", 150, 210, false},
	        {"unwatched, read after the commit", &offline, NULL, NULL, "new", 201, 210, true},
	        {"unwatched, read before it", &offline, NULL, NULL, "old", 101, 210, false},
	        {"unwatched, read long before it", &offline, NULL, NULL, "old", 50, 60, false},
	        {"unwatched, read by a clock that was ahead", &offline, NULL, NULL, "old", 900, 910, false},
	        {"watched, read by a clock that was ahead", &watched, NULL, NULL, "other", 900, 910, false},
	        {"a stale pod from before the replaced one", &watched, NULL, NULL, "older", 50, 60, false},
	        {"only a comment changed", &unchanged, NULL, NULL, "old", 101, 110, true},
	        {"back, with a new pod", &rollback, "6", "6", "earlier", 201, 210, true},
	        {"back, with a pod left from before", &rollback, "6", "6", "old", 50, 60, false},
	        {"back, with that pod started again", &rollback, "6", "6", "old", 50, 210, true},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(pod_free)
		struct pod *mirror = mirror_from(row->label, row->hash, row->seen, row->started);

		expect_number(row->name, mirror_current_from(row->cutover, row->our_label, mirror, NOW) == 0,
		              row->current);
	}
}

TEST(pod_that_the_kubelet_never_stopped_counts_after_its_grace_period)
{
	static const struct cutover forward = {COMMITTED, REPLACED_OLD},
	                            back = {COMMITTED, REPLACED_OLD, .returning = true},
	                            labelled_back = {COMMITTED, REPLACED_OLD, .label_is_new = true,
	                                             .returning = true},
	                            edited = {
	                                    .at = SECONDS(200), .mirror_known = true, .maybe_same_pod = true};
	static const struct {
		const char *name;
		const struct cutover *cutover;
		const char *our_label, *label;
		int seen;
		msec_t from;
	} rows[] = {
	        {"forward", &forward, NULL, NULL, 50, NEVER},
	        {"back to it", &back, NULL, NULL, 50, SECONDS(245)},
	        {"back from it", &back, NULL, NULL, 101, NEVER},
	        {"back to its label", &labelled_back, "6", "6", 50, SECONDS(245)},
	        {"back to another label", &labelled_back, "6", "5", 50, NEVER},
	        {"from before an edit by hand", &edited, "6", "6", 50, SECONDS(245)},
	        {"from after that edit", &edited, "6", "6", 201, 0},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(pod_free) struct pod *mirror = mirror_from(row->label, "old", row->seen, row->seen);

		expect_number(row->name, mirror_current_from(row->cutover, row->our_label, mirror, NOW),
		              row->from);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(which_mirror_pod_stands_for_our_manifest),
	        cmocka_unit_test(pod_that_the_kubelet_never_stopped_counts_after_its_grace_period),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
