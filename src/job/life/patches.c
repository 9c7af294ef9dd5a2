/* check/upgrade.c makes the patches. This file puts them where kubeadm reads them, and remembers where that
 * is. */
#include "guard/job/life/patches.h"

#include "guard/codec/json_write.h"
#include "guard/policy/change/change.h"
#include "guard/store/inspect.h"
#include "guard/store/records.h"
#include "guard/store/removal_file.h"
#include "guard/store/stored_file.h"

#define NOTE_NAME "kubeadm.patches"
#define NOTE_VERSION 1

/* kubeadm applies its files in the order of their names, and the JSON patch must find the container first in
 * its list. */
static const char *const patch_types[] = {"json", "strategic"};

static char *file_name(enum program program, size_t type)
{
	return xformat("%s-installer-guard+%s.json", program_info(program)->name, patch_types[type]);
}

static const struct buffer *text_of(const struct admin_changes *changes, size_t type)
{
	return type == 0 ? &changes->json_patch : &changes->strategic_patch;
}

/* No text stands for no file. */
static bool is_as_wanted(const struct dir *dir, const char *name, const struct buffer *text)
{
	AUTO(buffer_clear) struct buffer found = {0};
	enum lookup lookup = dir_read(dir, name, &found, NULL, &(struct error){0});

	return text->size == 0 ? lookup == LOOKUP_ABSENT : buffer_equal(&found, text);
}

void patches_clear(struct patches *patches)
{
	ARRAY_FOREACH (pod, patches->pods) {
		free(pod->pod);
		strings_clear(&pod->changes);
		strings_clear(&pod->files);
	}
	ARRAY_CLEAR(patches->pods);
}

/* kubeadm passes over the temporary file, by its ending. */
static int put_file(const struct dir *dir, const char *name, const struct buffer *text, struct error *err)
{
	AUTO_FREE char *temporary = xformat(".%s.new", name);

	if (text->size == 0)
		return dir_remove(dir, name, err);
	if (dir_remove(dir, temporary, err) < 0 ||
	    dir_write(dir, temporary, text, PLAIN_FILE_MODE, err) < 0 ||
	    dir_sync_tree(dir, temporary, err) < 0)
		return -1;
	return dir_rename(dir, temporary, dir, name, 0, err);
}

/* A patch may be the only record of a change whose revision is gone. So a longer one is kept. */
static int keep_if_longer(struct report *report, const struct dir *dir, const char *name,
                          const struct buffer *text, struct error *err)
{
	AUTO(buffer_clear) struct buffer old = {0};
	AUTO_FREE char *kept = xformat(".%s.old", name);

	if (dir_read(dir, name, &old, NULL, &(struct error){0}) != LOOKUP_FOUND || old.size <= text->size)
		return 0;
	report_warning(report, "%s now keeps less than it did; the earlier text is in %s/%s", name, dir->path,
	               kept);
	return put_file(dir, kept, &old, err);
}

static int patch_pod(struct session *session, const struct patches_request *request, const struct dir *dir,
                     const char *pod, struct patches *patches, struct error *err)
{
	AUTO(disk_clear) struct disk disk = {0};
	AUTO(admin_changes_clear) struct admin_changes changes = {0};
	const struct live_manifest *live = &disk.snapshot.live;

	if (disk_read(session->layout, pod, &disk, err) < 0)
		return -1;

	const struct removal removal = removal_file_read(&disk.store, &disk.snapshot);
	if ((removal.stands && !removal.is_stop) ||
	    (live->manifest.name && !kubeadm_section(&live->manifest)))
		return 0;
	kubeadm_find_at_risk(&disk.store, &disk.snapshot, request->configuration, &changes);
	if (changes.patches_whole_command)
		report_warning(
		        session->report,
		        "no patch can take a flag out, so that of %s has its whole command line: the next kubeadm's own changes to that will not come in",
		        pod);

	/* The files that are there may be the only record of what was lost. */
	AUTO(admin_changes_clear) struct admin_changes lost = {0};
	kubeadm_find_lost(&disk.store, &disk.snapshot, &lost);
	if (lost.names.count > 0) {
		error_set(err, FAILURE_GENERAL,
		          "%s has lost changes, such as %s, so its patches would lack them too", pod,
		          lost.names.items[0]);
		return fail_advising(err, "Restore them as '%s' says, or give them up with '%s'",
		                     our_command(session->layout, "status %s", pod).text,
		                     our_command(session->layout, "adopt %s", pod).text);
	}

	ARRAY_APPEND(patches->pods,
	             (struct patched_pod){.pod = xstrdup(pod), .changes = TAKE(changes.names)});
	for (size_t type = 0; type < LENGTH_OF(patch_types); type++) {
		AUTO_FREE char *name = file_name(program_of_name(pod), type);
		const struct buffer *text = text_of(&changes, type);

		if (text->size > 0)
			ARRAY_APPEND(patches->pods.items[patches->pods.count - 1].files,
			             xformat("%s/%s", request->directory, name));
		if (is_as_wanted(dir, name, text))
			continue;
		patches->changed = true;
		if (session->dry_run)
			continue;
		if (keep_if_longer(session->report, dir, name, text, err) < 0 ||
		    put_file(dir, name, text, err) < 0)
			return -1;
	}
	return 0;
}

static int note_directory(struct session *session, const struct patches_request *request,
                          struct verdict *verdict, struct error *err)
{
	AUTO(store_close) struct store store = {0};
	AUTO(json_writer_clear) struct json_writer json = {0};
	AUTO_FREE char *real = realpath(request->directory, NULL);

	json_begin_object(&json, NULL);
	json_put_integer(&json, "version", NOTE_VERSION);
	json_put_string(&json, "directory", real);
	json_end_object(&json);
	if (disk_lock_store(session, request->deadline, &store, verdict, err) < 0)
		return -1;
	if (verdict->kind != VERDICT_OK || is_as_wanted(&store.records, NOTE_NAME, &json.out))
		return 0;
	if (store_need_records(&store, err) < 0 ||
	    records_replace_file(&store, NOTE_NAME, &json.out, err) < 0)
		return -1;
	return dir_sync(&store.records, err);
}

static bool is_manifest_dir(const struct layout *layout, const char *path)
{
	AUTO_FREE char *ours = realpath(path, NULL), *kubelets = realpath(layout->manifest_dir, NULL);

	return ours && streq(ours, kubelets);
}

int patches_write(struct session *session, const struct patches_request *request, struct patches *patches,
                  struct verdict *verdict, struct error *err)
{
	AUTO(store_close) struct store store = {0};
	AUTO(strings_clear) struct strings pods = {0};
	AUTO(dir_close) struct dir dir = {0};

	*verdict = (struct verdict){.kind = VERDICT_OK};
	if (is_manifest_dir(session->layout, request->directory)) {
		error_set(err, FAILURE_INPUT,
		          "%s is the manifest directory, where the kubelet would take a patch for a Pod",
		          request->directory);
		return fail_advising(err, "Name another, such as /etc/kubernetes/patches");
	}
	if (store_open(session->layout, &store, err) < 0 || inspect_static_pods(&store, &pods, err) < 0)
		return -1;

	/* kubeadm names each file after its program. */
	for (enum program program = PROGRAM_ETCD; program <= PROGRAM_SCHEDULER; program++) {
		if (!strings_contain(&pods, program_info(program)->name))
			continue;
		if (!dir.path && dir_open(request->directory, session->dry_run ? DIR_IF_EXISTS : DIR_CREATE,
		                          &dir, err) < 0)
			return -1;
		if (patch_pod(session, request, &dir, program_info(program)->name, patches, err) < 0)
			return -1;
	}
	if (patches->pods.count == 0) {
		error_set(err, FAILURE_INPUT, "no static pod in %s is kubeadm's",
		          session->layout->manifest_dir);
		return fail_advising(err, "Run this on a control-plane node that kubeadm has set up");
	}
	if (session->dry_run)
		return 0;
	if (dir_sync(&dir, err) < 0)
		return -1;
	return note_directory(session, request, verdict, err);
}

char *patches_find_current(const struct store *store, enum program program,
                           const struct admin_changes *changes)
{
	static const struct stored_kind kind = {.version = NOTE_VERSION};
	AUTO(stored_file_clear) struct stored_file note = {0};
	AUTO(dir_close) struct dir dir = {0};
	struct error ignored;

	if (program == PROGRAM_OTHER ||
	    stored_file_read(&store->records, NOTE_NAME, &kind, &note, &ignored) != LOOKUP_FOUND)
		return NULL;

	const char *directory = value_text(note.document.root, "directory");
	if (!directory || dir_open(directory, DIR_IF_EXISTS, &dir, &ignored) < 0)
		return NULL;
	for (size_t type = 0; type < LENGTH_OF(patch_types); type++) {
		AUTO_FREE char *name = file_name(program, type);

		if (!is_as_wanted(&dir, name, text_of(changes, type)))
			return NULL;
	}
	return xstrdup(directory);
}
