/*
 * Three things keep a rehearsal's manifest from being left behind. We remove it. If we are killed, a child
 * that was started before the file existed removes it. If both die, the file's lock is free, and a sweep
 * removes it.
 */
#include "guard/store/rehearsal_file.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "guard/base/file.h"
#include "guard/model/rehearsal.h"
#include "guard/store/dir.h"

#define SCRATCH_PARENT "/run"
#define OPEN_DIRECTORIES 16

static int remove_entry(const char *path, const struct stat *status __attribute__((unused)),
                        int type __attribute__((unused)), struct FTW *place __attribute__((unused)))
{
	remove(path);
	return 0;
}

/* It follows no link, and enters no other mount. */
static void remove_scratch(const char *path)
{
	nftw(path, remove_entry, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

static void remove_files(const struct rehearsal_file *file)
{
	unlink(file->temporary_path);
	unlink(file->path);
	remove_scratch(file->scratch);
}

/* Another thread may hold a lock of libc's at the fork. This needs only malloc's, which fork() resets. */
static _Noreturn void run_janitor(const struct rehearsal_file *file, const int lifeline[2])
{
	char byte;

	/* Under another name, it outlives a kill that is aimed at the program by name. */
	prctl(PR_SET_NAME, "rehearsal-sweep");
	close(lifeline[1]);
	dup2(lifeline[0], STDIN_FILENO);
	close_range(STDIN_FILENO + 1, ~0U, 0);

	while (read(STDIN_FILENO, &byte, sizeof byte) > 0)
		;
	remove_files(file);
	_exit(0);
}

static int start_janitor(struct rehearsal_file *file, struct error *err)
{
	sigset_t all, ours;
	int lifeline[2];

	if (pipe2(lifeline, O_CLOEXEC) < 0)
		return fail_errno(err, FAILURE_GENERAL, "cannot create a pipe");

	/* The child keeps every signal blocked, and gets a process group of its own. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &ours);
	pid_t pid = fork();
	if (pid == 0)
		run_janitor(file, lifeline);
	if (pid < 0)
		error_set_errno(err, FAILURE_GENERAL, "cannot start a process");
	pthread_sigmask(SIG_SETMASK, &ours, NULL);

	close(lifeline[0]);
	if (pid < 0) {
		close(lifeline[1]);
		return -1;
	}
	setpgid(pid, pid);
	file->janitor = pid;
	file->lifeline = lifeline[1];
	return 0;
}

int rehearsal_file_open(const char *manifest_dir, struct rehearsal_file *file, struct error *err)
{
	uint32_t word;

	if (getrandom(&word, sizeof word, 0) < 0)
		return fail_errno(err, FAILURE_GENERAL, "cannot get a random number");

	/* The kubelet ignores a name that starts with a dot. */
	char *name = xformat(REHEARSAL_PREFIX "%08x", word);
	*file = (struct rehearsal_file){
	        .name = name,
	        .path = xformat("%s/%s.json", manifest_dir, name),
	        .temporary_path = xformat("%s/.%s.json", manifest_dir, name),
	        .scratch = xformat(SCRATCH_PARENT "/%s", name),
	        .lifeline = -1,
	        .lock = -1,
	};
	if (start_janitor(file, err) < 0)
		return -1;

	/* Nothing is synced: after a power cut, the less of it there is, the better. */
	file->lock = open(file->temporary_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (file->lock < 0 || flock(file->lock, LOCK_EX | LOCK_NB) < 0)
		return fail_errno(err, FAILURE_GENERAL, "cannot create a file in %s", manifest_dir);
	return 0;
}

int rehearsal_file_make_scratch(struct rehearsal_file *file, struct error *err)
{
	struct statfs parent;

	if (statfs(SCRATCH_PARENT, &parent) < 0 || parent.f_type != TMPFS_MAGIC)
		return fail(err, FAILURE_GENERAL, SCRATCH_PARENT " is not in memory");
	if (mkdir(file->scratch, 0700) < 0)
		return fail_errno(err, FAILURE_GENERAL, "cannot create %s", file->scratch);
	return 0;
}

int rehearsal_file_publish(struct rehearsal_file *file, const struct buffer *content, struct error *err)
{
	if (dprintf(file->lock, "%s", buffer_text(content)) < 0)
		return fail_errno(err, FAILURE_GENERAL, "cannot write %s", file->temporary_path);
	if (rename(file->temporary_path, file->path) < 0)
		return fail_errno(err, FAILURE_GENERAL, "cannot rename %s", file->temporary_path);
	return 0;
}

void rehearsal_file_let_go(struct rehearsal_file *file)
{
	if (!file->path)
		return;
	close_fd(&file->lock);
	close_fd(&file->lifeline);
	free(file->name);
	free(file->scratch);
	free(file->path);
	free(file->temporary_path);
	*file = (struct rehearsal_file){0};
}

void rehearsal_file_remove(struct rehearsal_file *file)
{
	pid_t janitor = file->janitor;

	if (file->path)
		remove_files(file);
	rehearsal_file_let_go(file);
	while (janitor > 0 && waitpid(janitor, NULL, 0) < 0 && errno == EINTR)
		;
}

void rehearsal_files_sweep(const char *manifest_dir)
{
	AUTO(dir_close) struct dir manifests = {0};
	AUTO(strings_clear) struct strings names = {0};
	struct error ignored;

	if (dir_open(manifest_dir, DIR_IF_EXISTS, &manifests, &ignored) < 0)
		return;
	if (dir_list(&manifests, &names, &ignored) < 0)
		return;
	ARRAY_FOREACH (name, names) {
		const char *undotted = *name + ((*name)[0] == '.');
		if (!is_rehearsal_file(undotted))
			continue;

		AUTO(close_fd)
		int fd = openat(manifests.fd, *name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
		if (fd < 0 || flock(fd, LOCK_SH | LOCK_NB) < 0)
			continue;

		int length = (int)(strlen(undotted) - strlen(".json"));
		AUTO_FREE char *scratch = xformat(SCRATCH_PARENT "/%.*s", length, undotted);
		remove_scratch(scratch);
		unlinkat(manifests.fd, *name, 0);
	}
}
