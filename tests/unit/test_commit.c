/* The commits and questions that have no command of their own, on a real directory. */
#include "support.h"

#include <unistd.h>

#include "guard/base/file.h"
#include "guard/store/commit.h"
#include "guard/store/inspect.h"
#include "guard/store/side_files.h"

#define KEYS "kind: EncryptionConfiguration # "

/* The test runs in a new directory, which has the side file "file". */
struct node {
	char root[32];
	struct layout layout;
	struct store store;
	struct snapshot snapshot;
	struct commit commit;
	struct error err;
};

static struct node node;

static void forget_step(void)
{
	commit_clear(&node.commit);
	node.commit = (struct commit){0};
	snapshot_clear(&node.snapshot);
	store_close(&node.store);
}

/* Each step reads the disk afresh, as a new process would. */
static void next_step(void)
{
	struct verdict busy = {0};

	forget_step();
	assert_int_equal(store_take_locks(&node.layout, &node.store, &busy, &node.err), 0);
	assert_int_equal(snapshot_read(&node.store, "pod", &node.snapshot, &node.err), 0);
}

static int set_up(void **state __attribute__((unused)))
{
	node = (struct node){.root = "/tmp/test_commit.XXXXXX",
	                     .layout = {.resource_dir = "resources", .manifest_dir = "manifests"}};
	if (!mkdtemp(node.root) || chdir(node.root) < 0)
		return -1;
	return mkdir("manifests", 0755);
}

static int tear_down(void **state __attribute__((unused)))
{
	AUTO(dir_close) struct dir parent = {0};

	forget_step();
	if (chdir("/") < 0 || dir_open("/tmp", DIR_IF_EXISTS, &parent, &node.err) < 0)
		return -1;
	return dir_remove(&parent, basename(node.root), &node.err);
}

static void put(const char *path, const char *text)
{
	AUTO(close_stream) FILE *file = fopen(path, "w");

	fputs(text, file);
}

/* For NULL, that there is no such file. */
static void expect_file(const char *path, const char *text)
{
	AUTO(buffer_clear) struct buffer found = {0};

	if (file_read(path, MIB(1), &found, &node.err) < 0)
		buffer_puts(&found, "no file");
	expect_text(path, buffer_text(&found), text_or(text, "no file"));
}

static void load(const char *source, struct bundle_files *files)
{
	AUTO_FREE char *argument = xformat("%s/file=%s", node.root, source);

	assert_int_equal(side_file_load(&node.layout, argument, SIDE_DIRECTORY_MUST_EXIST, files, &node.err),
	                 0);
}

/* The side file's content also tells the manifests apart. */
static void install(const char *content)
{
	AUTO(bundle_clear) struct bundle bundle = {0};
	AUTO(bundle_files_clear) struct bundle_files files = {0};
	AUTO(buffer_clear) struct buffer text = {0};

	buffer_printf(&text, "apiVersion: v1\nkind: Pod\nmetadata: {name: pod}\n# %s\n", content);
	buffer_puts(&text, "spec: {containers: [{name: main, image: image}]}\n");
	assert_int_equal(bundle_read_plain(&bundle, &text, &node.err), 0);
	put("source", content);
	load("source", &files);
	next_step();
	node.commit.side_files = &files;
	assert_int_equal(commit_plain(&node.store, &node.snapshot, &bundle, &node.commit, &node.err), 0);
}

static void remove_pod(bool keys_go_back)
{
	next_step();
	node.commit.terms.keys_go_back = keys_go_back;
	assert_int_equal(commit_removal(&node.store, &node.snapshot, &node.commit, &node.err), 0);
	expect_file("manifests/pod.yaml", NULL);
}

static void roll_back(int64_t revision, bool keys_go_back)
{
	next_step();
	node.commit.terms.keys_go_back = keys_go_back;
	assert_int_equal(commit_rollback(&node.store, &node.snapshot, revision, &node.commit, &node.err), 0);
}

static size_t count_drift(void)
{
	AUTO(findings_clear) struct findings findings = {0};

	next_step();
	assert_int_equal(inspect_drift(&node.store, &node.snapshot, &findings, &node.err), 0);
	return findings.count;
}

/* The first warning ends with the copy's path. */
static void expect_saved(const char *text)
{
	struct stat status;

	assert_int_equal(node.commit.warnings.count, 1);

	const char *path = strrchr(node.commit.warnings.items[0], ' ') + 1;
	expect_file(path, text);
	assert_int_equal(stat(path, &status), 0);
	assert_int_equal(status.st_mode & ALLPERMS, 0600);
}

TEST(a_removed_pod_can_come_back)
{
	install("one");
	remove_pod(false);
	assert_true(node.commit.changed);
	expect_file("file", NULL);
	assert_int_equal(count_drift(), 0);
	remove_pod(false);
	assert_false(node.commit.changed);

	install("two");
	remove_pod(false);
	expect_file("file", NULL);
	roll_back(1, false);
	expect_file("file", "one");
	assert_int_equal(count_drift(), 0);
}

TEST(a_manifest_that_is_deleted_later_is_missed)
{
	install("one");
	remove_pod(false);
	usleep(2000); /* an arrival is told by its millisecond */
	roll_back(1, false);
	assert_int_equal(unlink("manifests/pod.yaml"), 0);
	assert_int_equal(count_drift(), 1);
}

TEST(a_removal_restores_a_file_and_saves_an_edit)
{
	put("file", "theirs");
	install("one");
	put("manifests/pod.yaml", "edited");
	remove_pod(false);
	expect_file("file", "theirs");
	expect_file(node.commit.saved_path, "edited");
}

TEST(keys_go_only_if_that_is_safe_and_are_kept)
{
	install(KEYS "good");
	install(KEYS "31 bytes");
	roll_back(1, true);
	expect_file("file", KEYS "good");
	expect_saved(KEYS "31 bytes");

	remove_pod(false);
	expect_file("file", KEYS "good");
	remove_pod(true);
	expect_file("file", NULL);
	expect_saved(KEYS "good");
	roll_back(1, false);
	expect_file("file", KEYS "good");
}

static void expect_after_rollback(int64_t revision, const char *expected)
{
	AUTO(bundle_files_clear) struct bundle_files files = {0};
	const char *found = "unchanged";

	assert_int_equal(side_files_after_rollback(&node.store, "pod", revision, &files, &node.err), 0);
	ARRAY_FOREACH (file, files)
		found = file->mode ? buffer_text(&file->content) : "removed";
	expect_text("after a rollback", found, expected);
}

TEST(a_rollback_can_be_judged_beforehand)
{
	install(KEYS "one");
	install(KEYS "two");
	expect_after_rollback(2, "unchanged");
	expect_after_rollback(1, KEYS "one");
	expect_after_rollback(NO_REVISION, "removed");
	expect_file("file", KEYS "two");
}

static enum side_file_news news_of(const char *source)
{
	AUTO(bundle_files_clear) struct bundle_files files = {0};
	enum side_file_news news = SIDE_FILE_SAME;

	load(source, &files);
	next_step();
	assert_int_equal(side_file_compare(&node.store, &node.snapshot, files.items, &news, &node.err), 0);
	return news;
}

TEST(an_edit_in_place_is_news)
{
	put("source", "one");
	assert_int_equal(news_of("source"), SIDE_FILE_DIFFERS);
	put("file", "one");
	assert_int_equal(news_of("source"), SIDE_FILE_SAME);
	assert_int_equal(news_of("./file"), SIDE_FILE_UNTRACKED);
	install("one");
	assert_int_equal(news_of("file"), SIDE_FILE_SAME);
	put("file", "edited");
	assert_int_equal(news_of("file"), SIDE_FILE_EDITED);
	assert_int_equal(news_of("source"), SIDE_FILE_DIFFERS);
}

#define ON_A_NODE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {ON_A_NODE(a_removed_pod_can_come_back),
	                                   ON_A_NODE(a_manifest_that_is_deleted_later_is_missed),
	                                   ON_A_NODE(a_removal_restores_a_file_and_saves_an_edit),
	                                   ON_A_NODE(keys_go_only_if_that_is_safe_and_are_kept),
	                                   ON_A_NODE(a_rollback_can_be_judged_beforehand),
	                                   ON_A_NODE(an_edit_in_place_is_news)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
