/* Reads side files, and keeps their list and our copies. store/commit changes the files themselves. */
#include "guard/store/side_files.h"

#include <errno.h>
#include <libgen.h>

#include "guard/base/file.h"
#include "guard/base/limits.h"
#include "guard/policy/change/side_plan.h"
#include "guard/store/records.h"
#include "guard/store/snapshot.h"
#include "guard/store/stored_file.h"

#define COPY_SUFFIX ".copy"

static int read_host_file(const char *path, struct host_file *file, struct error *err)
{
	AUTO_FREE char *for_parent = xstrdup(path);
	AUTO(dir_close) struct dir parent = {0};
	struct stat status;

	if (dir_open(dirname(for_parent), DIR_IF_EXISTS, &parent, err) < 0)
		return -1;

	enum lookup lookup = dir_read(&parent, strrchr(path, '/') + 1, &file->text, &status, err);
	if (lookup == LOOKUP_FAILED)
		return -1;
	if (lookup == LOOKUP_FOUND)
		file->state = (struct file_state){.digest = digest_of(&file->text),
		                                  .mode = status.st_mode & ALLPERMS,
		                                  .owner = status.st_uid,
		                                  .group = status.st_gid};
	return 0;
}

static void add_host_file(const char *path, struct host_files *files)
{
	struct error problem;

	if (host_files_find(files, path))
		return;

	struct host_file file = {.path = xstrdup(path)};
	if (read_host_file(path, &file, &problem) < 0)
		file.problem = xstrdup(problem.message);
	ARRAY_APPEND(*files, file);
}

/* A rename replaces a link rather than what it leads to, so we keep to the real path. NULL on failure. */
static char *resolve_host_path(const char *path, enum side_directory directory, struct error *err)
{
	AUTO_FREE char *for_parent = xstrdup(path);
	struct stat status;
	char *real = realpath(path, NULL);

	if (real)
		return real;
	if (errno != ENOENT || lstat(path, &status) == 0 || IS_ONE_OF(strrchr(path, '/'), "/", "/.", "/..")) {
		error_set(err, FAILURE_INPUT, "%s is neither a file nor a name for a new one", path);
		return NULL;
	}

	const char *parent = dirname(for_parent);
	AUTO_FREE char *real_parent = realpath(parent, NULL);
	if (!real_parent && directory == SIDE_DIRECTORY_IS_CREATED)
		real_parent = resolve_host_path(parent, directory, err);
	if (!real_parent) {
		error_set_errno(err, FAILURE_INPUT, "cannot find the directory %s", parent);
		error_advise(err, "Check the path, or create the directory first");
		return NULL;
	}
	return xformat("%s%s", streq(real_parent, "/") ? "" : real_parent, strrchr(path, '/'));
}

static bool is_within(const char *path, const char *directory)
{
	AUTO_FREE char *real = realpath(directory, NULL);

	return real && after_prefix(after_prefix(path, real), "/");
}

/* The list is JSON, in which other bytes would not survive. */
static bool is_printable(const char *text)
{
	AUTO(buffer_clear) struct buffer printed = {0};

	append_printable(&printed, text);
	return streq(buffer_text(&printed), text);
}

static int check_host_path(const struct layout *layout, const char *path, const struct bundle_files *others,
                           struct error *err)
{
	struct stat status;

	if (!is_printable(path))
		return fail(err, FAILURE_INPUT, "the path %s has a control character, or is not UTF-8", path);
	if (is_within(path, layout->manifest_dir))
		return fail(err, FAILURE_INPUT,
		            "%s is in the manifest directory, where the kubelet would take it for a Pod",
		            path);
	if (is_within(path, layout->resource_dir))
		return fail(err, FAILURE_INPUT, "%s is in the resource directory, which holds only revisions",
		            path);
	if (bundle_files_find(others, path))
		return fail(err, FAILURE_INPUT, "%s is named twice", path);
	if (stat(path, &status) == 0 && !dir_can_read(&status))
		return fail(err, FAILURE_INPUT, "%s is not a regular file of at most %zu MiB", path,
		            LIMIT_OBJECT / MIB(1));
	return 0;
}

static mode_t mode_if_same_file(const char *one, const char *other)
{
	struct stat a, b;

	if (stat(one, &a) < 0 || stat(other, &b) < 0 || a.st_dev != b.st_dev || a.st_ino != b.st_ino)
		return 0;
	return a.st_mode;
}

int side_file_load(const struct layout *layout, const char *argument, enum side_directory directory,
                   struct bundle_files *files, struct error *err)
{
	AUTO(buffer_clear) struct buffer content = {0};
	const char *equals = strchr(argument, '=');

	if (argument[0] != '/' || !equals || is_empty(equals + 1)) {
		error_set(err, FAILURE_INPUT,
		          "--file takes HOST_PATH=SOURCE with an absolute HOST_PATH, not '%.200s'", argument);
		return fail_advising(err, "Try '--file /etc/kubernetes/audit-policy.yaml=./policy.yaml'");
	}

	AUTO_FREE char *given = xformat("%.*s", (int)(equals - argument), argument);
	AUTO_FREE char *path = resolve_host_path(given, directory, err);
	if (!path || check_host_path(layout, path, files, err) < 0)
		return fail_within(err, "--file");
	if (file_read(equals + 1, LIMIT_OBJECT, &content, err) < 0)
		return fail_within(err, "--file");

	const mode_t mode = mode_if_same_file(path, equals + 1);
	ARRAY_APPEND(*files,
	             (struct bundle_file){.name = TAKE(path), .content = TAKE(content), .mode = mode});
	return 0;
}

static int read_list(const struct store *store, const char *pod, struct side_files *files, struct error *err)
{
	static const struct stored_kind kind = {
	        .version = SIDE_FILES_VERSION,
	        .noun = "the list of side files",
	        .advice = "Move it aside: those files then no longer go back with the manifest"};
	AUTO_FREE char *name = xformat("%s" SIDE_FILES_SUFFIX, pod);
	AUTO(stored_file_clear) struct stored_file file = {0};

	enum lookup lookup = stored_file_read(&store->records, name, &kind, &file, err);
	if (lookup == LOOKUP_FAILED)
		return -1;
	if (lookup == LOOKUP_FOUND && side_files_from_json(file.document.root, files, err) < 0)
		return stored_file_refuse(&file, err);
	return 0;
}

static void add_holder(const char *pod, const struct side_files *theirs, struct host_files *files)
{
	ARRAY_FOREACH (file, *files) {
		const struct side_file *shared = side_files_find(theirs, file->path);

		if (shared && file_state_exists(&shared->current))
			ARRAY_APPEND(file->holders, (struct side_holder){.pod = xstrdup(pod),
			                                                 .digest = shared->current.digest});
	}
}

/* A fault in another pod's list is for that pod's commands to report, and must not stop our rollback. */
static void find_holders(const struct store *store, const char *pod, struct host_files *files)
{
	AUTO(strings_clear) struct strings names = {0};
	struct error ignored = {0};

	if (files->count == 0 || dir_list(&store->records, &names, &ignored) < 0)
		return;
	ARRAY_FOREACH (name, names) {
		AUTO(side_files_clear) struct side_files theirs = {0};

		if (!has_suffix(*name, SIDE_FILES_SUFFIX))
			continue;

		AUTO_FREE char *other =
		        xformat("%.*s", (int)(strlen(*name) - strlen(SIDE_FILES_SUFFIX)), *name);
		if (!streq(other, pod) && store_has_live_manifest(store, other) &&
		    read_list(store, other, &theirs, &ignored) == 0)
			add_holder(other, &theirs, files);
	}
}

int side_files_read(const struct store *store, const struct bundle_files *requested,
                    struct snapshot *snapshot, struct error *err)
{
	side_files_clear(&snapshot->side_files);
	host_files_clear(&snapshot->host_files);
	if (read_list(store, snapshot->name, &snapshot->side_files, err) < 0)
		return -1;
	ARRAY_FOREACH (file, snapshot->side_files)
		add_host_file(file->path, &snapshot->host_files);
	if (requested)
		ARRAY_FOREACH (file, *requested)
			add_host_file(file->name, &snapshot->host_files);
	find_holders(store, snapshot->name, &snapshot->host_files);
	return 0;
}

/* Another installer's revision came after our last commit, and found the file as that left it. */
static const struct file_state *installed_state(const struct side_file *file, int64_t revision)
{
	const struct file_state *state = side_file_state_in(file, revision);

	return state ? state : &file->current;
}

int side_file_compare(const struct store *store, const struct snapshot *snapshot,
                      const struct bundle_file *file, enum side_file_news *news, struct error *err)
{
	AUTO(side_files_clear) struct side_files list = {0};
	AUTO(host_files_clear) struct host_files on_host = {0};
	const struct digest wanted = digest_of(&file->content);

	if (read_list(store, snapshot->name, &list, err) < 0)
		return -1;
	add_host_file(file->name, &on_host);

	const struct host_file *actual = host_files_find(&on_host, file->name);
	const struct side_file *known = side_files_find(&list, file->name);
	if (actual->problem)
		return fail(err, FAILURE_GENERAL, "%s", actual->problem);

	if (!digest_equal(&actual->state.digest, &wanted))
		*news = SIDE_FILE_DIFFERS;
	else if (known &&
	         !digest_equal(&installed_state(known, history_edited_from(snapshot))->digest, &wanted))
		*news = SIDE_FILE_EDITED;
	else if (!known && file->mode)
		*news = SIDE_FILE_UNTRACKED;
	else
		*news = SIDE_FILE_SAME;
	return 0;
}

/* A commit of ours may have left it otherwise on purpose: a rollback that withheld it, or another pod's. */
static bool was_left_so(const struct side_file *file, const struct host_file *actual)
{
	ARRAY_FOREACH (holder, actual->holders)
		if (digest_equal(&holder->digest, &actual->state.digest))
			return true;
	return !file->unsettled && streq(file->current.digest.hex, actual->state.digest.hex);
}

void side_files_inspect(const struct store *store, const char *pod, int64_t revision,
                        struct findings *findings)
{
	AUTO(snapshot_clear) struct snapshot read = {.name = pod};
	struct error problem = {0};

	if (side_files_read(store, NULL, &read, &problem) < 0) {
		AUTO_FREE char *name = xformat("%s" SIDE_FILES_SUFFIX, pod);

		findings_add(findings, store->records.path, name, "unreadable", false);
	}
	ARRAY_FOREACH (file, read.side_files) {
		const struct host_file *actual = host_files_find(&read.host_files, file->path);
		const struct file_state *installed = installed_state(file, revision);
		const char *slash = strrchr(file->path, '/');
		AUTO_FREE char *dir = xformat("%.*s", (int)(slash - file->path), file->path);

		if (!file_state_exists(installed) || digest_equal(&installed->digest, &actual->state.digest))
			continue;
		if (actual->problem)
			findings_add(findings, dir, slash + 1, "unreadable", true);
		else if (!file_state_exists(&actual->state))
			findings_add(findings, dir, slash + 1, "missing", true);
		else if (!was_left_so(file, actual))
			findings_add(findings, dir, slash + 1, "edited", true);
	}
}

int side_files_after_rollback(const struct store *store, const char *pod, int64_t revision,
                              struct bundle_files *files, struct error *err)
{
	const struct side_request request = {
	        .revision = revision, .is_rollback = true, .keys_go_back = true, .saved_as = NO_REVISION};
	AUTO(snapshot_clear) struct snapshot snapshot = {0};
	AUTO(side_plan_clear) struct side_plan plan = {0};
	AUTO(strings_clear) struct strings unreported = {0};

	if (snapshot_read(store, pod, &snapshot, err) < 0 || side_files_read(store, NULL, &snapshot, err) < 0)
		return -1;
	if (side_plan_make(&snapshot, &request, &plan, &unreported, err) < 0)
		return -1;

	ARRAY_FOREACH (change, plan.changes) {
		AUTO(buffer_clear) struct buffer text = {0};
		bool exists = file_state_exists(&change->state);

		/* A file whose copy is damaged does not go back. */
		if (exists &&
		    side_file_read_copy(store, pod, &change->state.digest, &text, &(struct error){0}) < 0)
			continue;
		ARRAY_APPEND(*files, (struct bundle_file){.name = xstrdup(change->path),
		                                          .content = TAKE(text),
		                                          .mode = exists ? S_IFREG | change->state.mode : 0});
	}
	return 0;
}

/* The name must fit in 255 bytes with the longest name of a pod, so it has only the start of the checksum. */
char *side_file_copy_name(const char *pod, const struct digest *digest)
{
	return xformat("%s~%.32s" COPY_SUFFIX, pod, digest->hex);
}

int side_file_read_copy(const struct store *store, const char *pod, const struct digest *digest,
                        struct buffer *text, struct error *err)
{
	AUTO_FREE char *name = side_file_copy_name(pod, digest);

	enum lookup lookup = dir_read(&store->records, name, text, NULL, err);
	if (lookup == LOOKUP_FAILED)
		return -1;

	const struct digest found = digest_of(text);
	if (lookup == LOOKUP_ABSENT || !digest_equal(&found, digest))
		return fail(err, FAILURE_GENERAL, "our copy %s/%s is missing or damaged", store->records.path,
		            name);
	return 0;
}

static void add_copy_name(const char *pod, const struct file_state *state, struct strings *names)
{
	AUTO_FREE char *name = side_file_copy_name(pod, &state->digest);

	strings_add_once(names, name);
}

/* The new list is durable before a copy is removed, so no list ever refers to a copy that is gone. */
int side_files_write(struct store *store, const char *pod, const struct side_files *files,
                     struct strings *warnings, struct error *err)
{
	AUTO_FREE char *name = xformat("%s" SIDE_FILES_SUFFIX, pod);
	AUTO_FREE char *prefix = xformat("%s~", pod);
	AUTO(buffer_clear) struct buffer text = {0}, old_text = {0};
	AUTO(strings_clear) struct strings needed = {0}, names = {0};

	side_files_format(files, &text);
	if (dir_read(&store->records, name, &old_text, NULL, err) == LOOKUP_FAILED)
		return -1;
	if (!buffer_equal(&text, &old_text) && records_replace_file(store, name, &text, err) < 0)
		return -1;
	if (dir_sync(&store->records, err) < 0)
		return -1;

	ARRAY_FOREACH (file, *files) {
		add_copy_name(pod, &file->current, &needed);
		ARRAY_FOREACH (each, file->revisions)
			add_copy_name(pod, &each->state, &needed);
	}
	if (dir_list(&store->records, &names, err) < 0)
		return -1;
	ARRAY_FOREACH (each, names) {
		if (!after_prefix(*each, prefix) || !has_suffix(*each, COPY_SUFFIX) ||
		    strings_contain(&needed, *each))
			continue;
		if (dir_discard(&store->records, *each, warnings, err) < 0)
			return -1;
	}
	return 0;
}

int side_files_prune(struct store *store, const char *pod, const struct revisions *kept,
                     struct strings *warnings, struct error *err)
{
	AUTO(side_files_clear) struct side_files files = {0};

	if (read_list(store, pod, &files, err) < 0)
		return -1;
	if (files.count == 0)
		return 0;
	side_files_keep_only(&files, kept);
	return side_files_write(store, pod, &files, warnings, err);
}
