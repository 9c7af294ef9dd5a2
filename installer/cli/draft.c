/* A draft is far from the manifest directory, where the kubelet would take an editor's backup for a pod. */
#include "cli/draft.h"

#include <unistd.h>

#include "guard/base/process.h"
#include "guard/model/bundle.h"
#include "guard/store/dir.h"

int draft_create(struct draft *draft, const char *name, const struct buffer *text, struct error *err)
{
	/* Unlike /tmp, this outlives a reboot. */
	const char *parent = text_or(getenv("TMPDIR"), "/var/tmp");
	AUTO_FREE char *directory = xformat("%s/installer-guard.XXXXXX", parent);
	AUTO(dir_close) struct dir dir = {0};

	if (!mkdtemp(directory)) {
		error_set_errno(err, FAILURE_GENERAL, "cannot create a directory in %s", parent);
		return fail_advising(err, "Name another in TMPDIR");
	}
	draft->directory = TAKE(directory);
	draft->path = xformat("%s/%s", draft->directory, name);
	if (dir_open(draft->directory, DIR_IF_EXISTS, &dir, err) < 0)
		return -1;
	return dir_write(&dir, name, text, PLAIN_FILE_MODE, err);
}

int draft_edit(const struct draft *draft, int output_fd, struct error *err)
{
	const char *editor = text_or(getenv("VISUAL"), text_or(getenv("EDITOR"), "vi"));
	/* The shell splits the editor's own arguments, and never sees the path as code. */
	AUTO_FREE char *script = xformat("%s \"$1\"", editor);
	char *const arguments[] = {"/bin/sh", "-c", script, "sh", draft->path, NULL};
	pid_t pid;

	if (process_start(arguments, environ, -1, output_fd, &pid, err) < 0)
		return -1;

	int code = process_supervise(pid);
	if (code == 0)
		return 0;
	error_set(err, FAILURE_GENERAL, "the editor '%s' ended with status %d", editor, code);
	return fail_advising(err, "Nothing was changed; VISUAL or EDITOR chooses the editor");
}

void draft_remove(const struct draft *draft)
{
	AUTO_FREE char *parent_path = NULL;
	AUTO(dir_close) struct dir parent = {0};
	struct error ignored;

	if (!draft->directory)
		return;
	parent_path = xformat("%s/..", draft->directory);
	if (dir_open(parent_path, DIR_IF_EXISTS, &parent, &ignored) == 0)
		dir_remove(&parent, basename(draft->directory), &ignored);
}

void draft_clear(struct draft *draft)
{
	free(TAKE(draft->directory));
	free(TAKE(draft->path));
}
