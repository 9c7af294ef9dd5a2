/* Finds out whose a lock is. flock(2) has no call for that, so /proc is the only witness. */
#include "lock_holder.h"

#include <glob.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "guard/base/file.h"
#include "guard/base/text.h"

bool is_trusted_user(uid_t user)
{
	return user == 0 || user == geteuid();
}

/* What follows `prefix` on each line of a file that has it. A file that cannot be read has no lines. */
static void read_lines(const char *path, const char *prefix, struct strings *lines)
{
	AUTO(close_stream) FILE *stream = fopen(path, "re");
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;

	while (stream && getline(&line, &capacity, stream) > 0)
		if (after_prefix(line, prefix))
			strings_add(lines, after_prefix(line, prefix));
}

static enum lock_holder weightier(enum lock_holder a, enum lock_holder b)
{
	return a > b ? a : b;
}

/* By the real user, which a set-user-ID program that inherits the lock does not change. */
static enum lock_holder judge_process(int64_t pid)
{
	AUTO_FREE char *path = xformat("/proc/%lld/status", (long long)pid);
	AUTO(strings_clear) struct strings lines = {0};
	int64_t user;

	read_lines(path, "Uid:\t", &lines);
	if (lines.count != 1 || !scan_number(lines.items[0], &user))
		return HOLDER_UNSEEN;
	if (is_trusted_user((uid_t)user))
		return HOLDER_TRUSTED;
	return HOLDER_OTHER_USER;
}

/* /proc/locks names the process that took each lock. Reading it needs no privilege. */
static enum lock_holder find_taker(const struct stat *locked)
{
	AUTO_FREE char *file = xformat(" %02x:%02x:%llu ", major(locked->st_dev), minor(locked->st_dev),
	                               (unsigned long long)locked->st_ino);
	AUTO(strings_clear) struct strings lines = {0};
	enum lock_holder holder = HOLDER_UNSEEN;

	/* As in "1: FLOCK  ADVISORY  WRITE 4711 fd:00:1234 0 EOF". A process that only waits has "->" too. */
	read_lines("/proc/locks", "", &lines);
	ARRAY_FOREACH (line, lines) {
		char *after_pid = strstr(*line, file);

		if (!after_pid || !strstr(*line, ": FLOCK "))
			continue;
		*after_pid = '\0';
		holder = weightier(holder, judge_process(parse_number(strrchr(*line, ' ') + 1)));
	}
	return holder;
}

/*
 * The taker may have ended and left the lock to another process, as after `flock 9` in a shell. Then only the
 * descriptors of all processes tell. To read those of another user needs CAP_SYS_PTRACE.
 */
static enum lock_holder find_heir(const struct stat *locked)
{
	AUTO_FREE char *inode = xformat(":%llu ", (unsigned long long)locked->st_ino);
	AUTO(globfree) glob_t descriptors = {0};
	enum lock_holder holder = HOLDER_UNSEEN;

	if (glob("/proc/[0-9]*/fdinfo/*", GLOB_NOSORT, NULL, &descriptors) != 0)
		return HOLDER_UNSEEN;
	for (size_t i = 0; i < descriptors.gl_pathc; i++) {
		const char *info = descriptors.gl_pathv[i];
		AUTO(strings_clear) struct strings locks = {0};

		read_lines(info, "lock:", &locks);
		ARRAY_FOREACH (lock, locks) {
			struct stat status;
			int64_t pid;

			if (!strstr(*lock, ": FLOCK ") || !strstr(*lock, inode))
				continue;
			if (!scan_number(after_prefix(info, "/proc/"), &pid))
				continue;

			/* On Btrfs, the device in that line is not the one that stat() gives. */
			AUTO_FREE char *link = xformat("/proc/%lld/fd%s", (long long)pid, strrchr(info, '/'));
			if (stat(link, &status) == 0 && status.st_dev == locked->st_dev)
				holder = weightier(holder, judge_process(pid));
		}
	}
	return holder;
}

enum lock_holder lock_find_holder(int fd)
{
	struct stat locked;

	if (fstat(fd, &locked) < 0)
		return HOLDER_UNSEEN;

	enum lock_holder taker = find_taker(&locked);
	if (taker != HOLDER_UNSEEN)
		return taker;
	return find_heir(&locked);
}
