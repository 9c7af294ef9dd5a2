/* The lock on a trial is an open file description lock, because `status` can test that without taking it. */
#include "guard/store/trial_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <unistd.h>

#include "guard/base/file.h"
#include "guard/policy/change/change.h"
#include "guard/store/records.h"
#include "guard/store/stored_file.h"

#define TRIAL_SUFFIX ".trial"
#define CHANGE_SUFFIX ".change"

enum {
	CHECKSUM_DIGITS = 12
};

static char *file_name(const char *pod, const struct digest *manifest, const char *suffix)
{
	return xformat("%s.%.*s%s", pod, CHECKSUM_DIGITS, manifest->hex, suffix);
}

static bool is_file_of(const char *name, const char *pod, const char *suffix)
{
	if (!has_suffix(name, suffix))
		return false;
	if (!pod)
		return true;

	/* A pod's name may have dots, so only the length tells etcd's trial from etcd.old's. */
	const char *checksum = after_prefix(after_prefix(name, pod), ".");
	return checksum && strlen(checksum) == CHECKSUM_DIGITS + strlen(suffix);
}

static bool is_abandoned(const struct store *store, const char *name)
{
	AUTO(close_fd)
	int fd = openat(store->records.fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct flock lock = {.l_type = F_WRLCK};

	return fd >= 0 && fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_UNLCK;
}

int trial_files_find(const struct store *store, const char *pod, struct found_trials *found,
                     struct error *err)
{
	static const struct stored_kind kind = {
	        .version = TRIAL_VERSION,
	        .noun = "the trial",
	        .advice = "Use the installer-guard that wrote it, or remove the file to end the trial"};
	AUTO(strings_clear) struct strings names = {0};

	if (dir_list(&store->records, &names, err) < 0)
		return -1;

	ARRAY_FOREACH (name, names) {
		AUTO(stored_file_clear) struct stored_file file = {0};
		struct found_trial entry = {0};

		if (!is_file_of(*name, pod, TRIAL_SUFFIX))
			continue;
		entry.abandoned = is_abandoned(store, *name);

		enum lookup lookup =
		        stored_file_read(&store->records, *name, &kind, &file, &entry.unreadable);
		/* Its process has ended it since we listed the directory. */
		if (lookup == LOOKUP_ABSENT)
			continue;
		if (lookup == LOOKUP_FOUND &&
		    stored_trial_from_json(file.document.root, &entry.trial, &entry.unreadable) < 0)
			stored_file_refuse(&file, &entry.unreadable);
		entry.name = xstrdup(*name);
		ARRAY_APPEND(*found, entry);
	}
	return 0;
}

void found_trials_clear(struct found_trials *found)
{
	ARRAY_FOREACH (entry, *found) {
		free(entry->name);
		stored_trial_clear(&entry->trial);
	}
	ARRAY_CLEAR(*found);
}

int trial_file_adopt(const struct store *store, const char *name, struct trial_file *file, struct error *err)
{
	/* A read lock would do, but two processes could then both have it. */
	int fd = openat(store->records.fd, name, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct flock lock = {.l_type = F_WRLCK};

	if (fd >= 0 && fcntl(fd, F_OFD_SETLK, &lock) == 0) {
		*file = (struct trial_file){.path = xformat("%s/%s", store->records.path, name), .fd = fd};
		return 0;
	}

	close_fd(&fd);
	if (errno == ENOENT || errno == EAGAIN)
		return 0;
	return fail_errno(err, FAILURE_GENERAL, "cannot lock the trial %s/%s", store->records.path, name);
}

static int put_change(struct store *store, const char *pod, const struct digest *manifest,
                      const struct stored_change *change, struct error *err)
{
	AUTO_FREE char *name = file_name(pod, manifest, CHANGE_SUFFIX);
	AUTO(buffer_clear) struct buffer text = {0};

	stored_change_format(change, &text);
	return records_replace_file(store, name, &text, err);
}

int change_file_write(struct store *store, const char *pod, const struct digest *manifest,
                      const struct stored_change *change, struct error *err)
{
	if (put_change(store, pod, manifest, change, err) < 0)
		return -1;
	return dir_sync(&store->records, err);
}

bool change_file_read(const struct store *store, const char *pod, const struct digest *manifest,
                      struct stored_change *change)
{
	static const struct stored_kind kind = {.version = CHANGE_FORMAT_VERSION};
	AUTO_FREE char *name = file_name(pod, manifest, CHANGE_SUFFIX);
	AUTO(stored_file_clear) struct stored_file file = {0};
	struct error ignored = {0};

	if (stored_file_read(&store->records, name, &kind, &file, &ignored) == LOOKUP_FOUND &&
	    stored_change_parse(file.document.root, change, &ignored) == 0)
		return true;
	stored_change_clear(change);
	return false;
}

void trial_read_change(const struct store *store, const struct stored_trial *trial,
                       struct stored_change *change)
{
	/* Release 0.2 leaves our file alone, and may since have begun another trial of the same manifest. */
	if (change_file_read(store, trial->pod, &trial->manifest, change) &&
	    change->started_at == trial->started_at) {
		change->change.trial = trial->rules;
		return;
	}
	stored_change_clear(change);
	change->change = change_of_bare_trial(&trial->rules);
	change->started_at = trial->started_at;
}

int trial_file_create(struct store *store, const struct stored_trial *trial,
                      const struct stored_change *change, struct trial_file *file, struct error *err)
{
	AUTO_FREE char *name = file_name(trial->pod, &trial->manifest, TRIAL_SUFFIX);
	AUTO(buffer_clear) struct buffer text = {0};

	/*
	 * The trial is durable before the manifest's rename, so no crash leaves that manifest live with no
	 * trial. A crash in between leaves a void trial, and an earlier manifest's trial has another name and
	 * stays.
	 */
	if (put_change(store, trial->pod, &trial->manifest, change, err) < 0)
		return -1;
	stored_trial_format(trial, &text);
	if (records_replace_file(store, name, &text, err) < 0)
		return -1;
	if (trial_file_adopt(store, name, file, err) < 0)
		return -1;
	return dir_sync(&store->records, err);
}

static char *change_path_of(const struct trial_file *file)
{
	return xformat("%.*s" CHANGE_SUFFIX, (int)(strlen(file->path) - strlen(TRIAL_SUFFIX)), file->path);
}

int trial_files_end(const struct store *store, const char *pod, const struct trial_file *kept,
                    struct error *err)
{
	AUTO(strings_clear) struct strings names = {0};
	AUTO_FREE char *kept_change = kept->path ? change_path_of(kept) : NULL;
	bool removed = false;

	if (dir_list(&store->records, &names, err) < 0)
		return -1;
	ARRAY_FOREACH (name, names) {
		if (!is_file_of(*name, pod, TRIAL_SUFFIX) && !is_file_of(*name, pod, CHANGE_SUFFIX))
			continue;
		if (kept_change && IS_ONE_OF(*name, basename(kept->path), basename(kept_change)))
			continue;
		if (unlinkat(store->records.fd, *name, 0) < 0 && errno != ENOENT)
			return fail_errno(err, FAILURE_GENERAL, "cannot remove %s/%s", store->records.path,
			                  *name);
		removed = true;
	}
	if (removed)
		return dir_sync(&store->records, err);
	return 0;
}

bool trial_file_is_open(const struct trial_file *file)
{
	struct stat status;

	return file->path && fstat(file->fd, &status) == 0 && status.st_nlink > 0;
}

int trial_file_end(struct trial_file *file, struct error *err)
{
	AUTO(trial_file_release) struct trial_file ending = TAKE(*file);
	AUTO(dir_close) struct dir records = {0};

	if (!trial_file_is_open(&ending))
		return 0;
	if (unlink(ending.path) < 0 && errno != ENOENT)
		return fail_errno(err, FAILURE_GENERAL, "cannot remove %s", ending.path);

	/* A change with no trial does nothing, and the next commit removes it. */
	AUTO_FREE char *change_path = change_path_of(&ending);
	unlink(change_path);

	/* If a power cut brought the file back, the next boot would undo a revision that had passed. */
	if (dir_open(dirname(ending.path), DIR_IF_EXISTS, &records, err) < 0)
		return -1;
	return dir_sync(&records, err);
}

void trial_file_release(struct trial_file *file)
{
	if (file->path)
		close_fd(&file->fd);
	free(TAKE(file->path));
}
