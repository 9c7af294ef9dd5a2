/* Finds listening sockets in /proc/self/net, and the processes that hold them in /proc/PID/fd. */
#include "guard/node/listeners.h"

#include <arpa/inet.h>
#include <dirent.h>
#include <errno.h>
#include <unistd.h>

#include "guard/base/file.h"

#define STATE_LISTEN "0A"
#define DIGITS_PER_WORD 8

enum column {
	COLUMN_ADDRESS = 1,
	COLUMN_STATE = 3,
	COLUMN_INODE = 9,
	COLUMN_COUNT,
};

/* The kernel prints an address as 32-bit words of the machine's own byte order, in hexadecimal. */
static void decode_address(const char *hex, int family, struct listener *listener)
{
	struct in6_addr address = {0};
	size_t words = strcspn(hex, ":") / DIGITS_PER_WORD;

	for (size_t i = 0; i < words && i < LENGTH_OF(address.s6_addr32); i++) {
		char word[DIGITS_PER_WORD + 1] = {0};

		memcpy(word, hex + i * DIGITS_PER_WORD, DIGITS_PER_WORD);
		address.s6_addr32[i] = (uint32_t)strtoul(word, NULL, 16);
	}
	if (family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(&address))
		inet_ntop(AF_INET, &address.s6_addr32[3], listener->address, sizeof listener->address);
	else
		inet_ntop(family, &address, listener->address, sizeof listener->address);
}

static bool read_table(const char *path, int family, int port, struct listeners *listeners)
{
	AUTO(close_stream) FILE *table = fopen(path, "re");
	char line[512];

	/* The first line has the titles. */
	if (!table || !fgets(line, sizeof line, table))
		return false;
	while (fgets(line, sizeof line, table)) {
		const char *columns[COLUMN_COUNT];
		char *rest = line;

		for (size_t i = 0; i < COLUMN_COUNT; i++)
			columns[i] = text_or(strtok_r(rest, " \n", &rest), "");
		/* Listeners come first, which spares us the thousands of connections of a busy API server. */
		if (!streq(columns[COLUMN_STATE], STATE_LISTEN))
			break;

		const char *colon = strchr(columns[COLUMN_ADDRESS], ':');
		if (!colon || strtol(colon + 1, NULL, 16) != port)
			continue;

		struct listener listener = {.inode = parse_number(columns[COLUMN_INODE])};
		decode_address(columns[COLUMN_ADDRESS], family, &listener);
		ARRAY_APPEND(*listeners, listener);
	}
	return true;
}

bool listeners_read(int port, struct listeners *listeners)
{
	if (!read_table("/proc/self/net/tcp", AF_INET, port, listeners))
		return false;
	/* A kernel without IPv6 has no such table. */
	read_table("/proc/self/net/tcp6", AF_INET6, port, listeners);
	return true;
}

void listeners_clear(struct listeners *listeners)
{
	ARRAY_CLEAR(*listeners);
}

bool listener_is_wildcard(const struct listener *listener)
{
	return IS_ONE_OF(listener->address, "0.0.0.0", "::");
}

bool listener_is_loopback(const struct listener *listener)
{
	return after_prefix(listener->address, "127.") || streq(listener->address, "::1");
}

struct search {
	struct listeners unclaimed;
	/* Some process was closed to us, so a socket may be the containers' although we did not find it. */
	bool incomplete;
};

static void close_directory(DIR **directory)
{
	if (*directory)
		closedir(*directory);
}

/* A process or a descriptor that has gone holds nothing. Any other failure leaves us unsure. */
static void note_failure(struct search *search)
{
	if (errno != ENOENT && errno != ESRCH)
		search->incomplete = true;
}

static void claim_sockets_of(int64_t pid, struct search *search)
{
	AUTO_FREE char *path = xformat("/proc/%lld/fd", (long long)pid);
	AUTO(close_directory) DIR *descriptors = opendir(path);
	struct listeners *unclaimed = &search->unclaimed;
	const struct dirent *entry;

	if (!descriptors) {
		note_failure(search);
		return;
	}
	while (unclaimed->count > 0 && (entry = readdir(descriptors))) {
		char target[64] = {0};
		int64_t inode;

		if (entry->d_name[0] == '.')
			continue;
		/* Unlike stat, this cannot hang on a file whose server is gone. */
		if (readlinkat(dirfd(descriptors), entry->d_name, target, sizeof target - 1) < 0)
			note_failure(search);

		const char *digits = after_prefix(target, "socket:[");
		if (!digits || !scan_number(digits, &inode))
			continue;
		for (size_t i = 0; i < unclaimed->count; i++)
			if (unclaimed->items[i].inode == inode)
				unclaimed->items[i] = unclaimed->items[--unclaimed->count];
	}
}

/* Each container has a mount namespace of its own. Returns 0 on failure. */
static ino_t mount_namespace_of(int64_t pid)
{
	AUTO_FREE char *path = xformat("/proc/%lld/ns/mnt", (long long)pid);
	struct stat status;

	if (stat(path, &status) < 0)
		return 0;
	return status.st_ino;
}

/* The server may be a child of the container's first process, as behind a shell. */
static void claim_sockets_of_container(pid_t first, struct search *search)
{
	AUTO(close_directory) DIR *processes = opendir("/proc");
	ino_t container = mount_namespace_of(first);
	const struct dirent *entry;

	if (!processes || container == 0) {
		search->incomplete = true;
		return;
	}
	claim_sockets_of(first, search);
	while (search->unclaimed.count > 0 && (entry = readdir(processes))) {
		int64_t pid = parse_number(entry->d_name);
		if (pid <= 0 || pid == first)
			continue;

		ino_t namespace = mount_namespace_of(pid);
		if (namespace == 0)
			note_failure(search);
		else if (namespace == container)
			claim_sockets_of(pid, search);
	}
}

enum probe_listener listeners_owner(const struct listeners *listeners, const pid_t *pids, size_t count)
{
	struct search search = {0};

	if (listeners->count == 0 || count == 0)
		return LISTENER_UNKNOWN;

	ARRAY_FOREACH (listener, *listeners)
		ARRAY_APPEND(search.unclaimed, *listener);
	for (size_t i = 0; i < count && search.unclaimed.count > 0; i++)
		claim_sockets_of_container(pids[i], &search);

	bool all_claimed = search.unclaimed.count == 0;
	listeners_clear(&search.unclaimed);
	if (all_claimed)
		return LISTENER_CONTAINER;
	return search.incomplete ? LISTENER_UNKNOWN : LISTENER_OTHER;
}

struct process_name process_name_of(pid_t pid)
{
	AUTO_FREE char *path = xformat("/proc/%d/comm", pid);
	AUTO(close_stream) FILE *file = fopen(path, "re");
	struct process_name process = {.pid = pid};

	if (!file || !fgets(process.name, sizeof process.name, file))
		return (struct process_name){0};
	process.name[strcspn(process.name, "\n")] = '\0';
	return process;
}

bool process_is_named(const struct process_name *process, const char *executable)
{
	return process->pid > 0 && strncmp(process->name, executable, sizeof process->name - 1) == 0;
}

struct process_name listener_holder(const struct listener *listener)
{
	AUTO(close_directory) DIR *processes = opendir("/proc");
	struct listener wanted = *listener;
	struct search search = {.unclaimed = {.items = &wanted, .count = 1}};
	const struct dirent *entry;

	while (processes && (entry = readdir(processes))) {
		int64_t pid = parse_number(entry->d_name);

		if (pid > 0)
			claim_sockets_of(pid, &search);
		if (search.unclaimed.count == 0)
			return process_name_of((pid_t)pid);
	}
	return (struct process_name){0};
}
