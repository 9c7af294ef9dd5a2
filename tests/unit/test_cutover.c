/* What is recorded when someone else's manifest is replaced by one that defines the same Pod. */
#include "support.h"

#include "guard/policy/cutover.h"
#include "guard/policy/mirror.h"

#define MANIFEST "apiVersion: v1\nkind: Pod\nmetadata: {name: etcd}\nspec: {containers: [{name: etcd}]}\n"

TEST(pod_from_before_the_file_changed)
{
	/* The kubelet read the file at 100 s, and its inode last changed at 200 s. */
	static const struct {
		const char *name;
		int modified;
		msec_t current_from;
	} rows[] = {
	        {"edited since", 200, NEVER},
	        {"only given another mode since", 90, SECONDS(200 + 30) + KUBELET_DELAY},
	};
	AUTO(pod_free)
	struct pod *mirror = pod_from((struct pod_text){
	        .metadata = "annotations: {kubernetes.io/config.seen: 1970-01-01T00:01:40Z}"});

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(snapshot_clear) struct snapshot snapshot = {.live = {.exists = true}};

		snapshot.live.status = (struct stat){.st_mtim.tv_sec = row->modified, .st_ctim.tv_sec = 200};
		buffer_puts(&snapshot.live.text, MANIFEST);
		assert_int_equal(
		        manifest_parse(&snapshot.live.text, &snapshot.live.manifest, &(struct error){0}), 0);

		const struct successor same = {.manifest = &snapshot.live.manifest, .now = SECONDS(300)};
		const struct cutover recorded = cutover_to(&snapshot, &same);
		expect_number(row->name, recorded.maybe_same_pod, false);
		expect_number(row->name, mirror_current_from(&recorded, NULL, mirror, SECONDS(300)),
		              row->current_from);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(pod_from_before_the_file_changed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
