/*
 * "installer-guard-steer PORT PID INODE" steers new TCP connections for PORT to the listening socket INODE of
 * process PID. It exits with 0 once that has begun, and goes on in the background until PID ends or it gets
 * SIGTERM. Until then it keeps open every descriptor that it was given, but for the standard three. With
 * "--check" alone, it only finds out whether the kernel accepts the BPF program.
 *
 * It is a program of its own so that it can outlive installer-guard, and so that only it needs libbpf and
 * CAP_BPF. A failure is one line on standard output, which installer-guard quotes.
 */
#include <bpf/libbpf.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "guard/node/steering.h"

/* steer.bpf.c, compiled. */
extern const char bpf_object_start[], bpf_object_end[];
__asm__(".pushsection .rodata\n"
        ".balign 8\n"
        "bpf_object_start: .incbin \"steer.bpf.o\"\n"
        "bpf_object_end:\n"
        ".popsection");

static _Noreturn void die(const char *what)
{
	printf("%s: %s\n", what, strerror(errno));
	exit(EXIT_FAILURE);
}

static long number_from(const char *text, long most)
{
	char *end;
	long number = strtol(text, &end, 10);

	errno = EINVAL;
	if (*end || number < 1 || number > most)
		die(text);
	return number;
}

static struct bpf_object *load_program(void)
{
	libbpf_set_print(NULL);

	struct bpf_object *object =
	        bpf_object__open_mem(bpf_object_start, (size_t)(bpf_object_end - bpf_object_start), NULL);
	if (!object || bpf_object__load(object) < 0)
		die("the kernel refuses a BPF sk_lookup program, which needs Linux 5.9, CAP_BPF and CAP_NET_ADMIN");
	return object;
}

/* The number under which the process has the socket open. */
static int find_descriptor(long pid, long inode)
{
	char path[64], wanted[64];
	const struct dirent *entry;

	snprintf(path, sizeof path, "/proc/%ld/fd", pid);
	snprintf(wanted, sizeof wanted, "socket:[%ld]", inode);
	DIR *descriptors = opendir(path);
	if (!descriptors)
		die(path);

	while ((entry = readdir(descriptors))) {
		char target[64] = {0};

		if (readlinkat(dirfd(descriptors), entry->d_name, target, sizeof target - 1) > 0 &&
		    strcmp(target, wanted) == 0) {
			int number = (int)strtol(entry->d_name, NULL, 10);

			closedir(descriptors);
			return number;
		}
	}
	errno = ENOENT;
	die("cannot find the stand-in's socket");
}

/* We keep no copy of the socket, or it would stay in the map, and listen on, after its owner has closed it.
 */
static void put_in_map(const struct bpf_object *object, uint32_t port, int process, int descriptor)
{
	long copy = syscall(SYS_pidfd_getfd, process, descriptor, 0);
	uint64_t value = (uint64_t)copy;

	if (copy < 0)
		die("cannot get the stand-in's socket, which needs CAP_SYS_PTRACE");
	if (bpf_map__update_elem(bpf_object__find_map_by_name(object, "stand_ins"), &port, sizeof port,
	                         &value, sizeof value, BPF_ANY) < 0)
		die("the kernel cannot steer to the stand-in's socket");
	close((int)copy);
}

/* The lock tells others our process id, and is gone however we end. */
static void take_lock(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW, 0600);

	if (fd < 0)
		die(path);
	if (fcntl(fd, F_SETLK, &(struct flock){.l_type = F_WRLCK}) < 0)
		die("another process steers this port");
}

/* Only the child returns. The parent exits with 0 when a byte is written to the result, or else with 1. */
static int go_into_background(void)
{
	int ends[2];
	char byte;

	if (pipe(ends) < 0)
		die("cannot create a pipe");
	pid_t child = fork();
	if (child < 0)
		die("cannot start a process");
	if (child > 0) {
		close(ends[1]);
		_exit(read(ends[0], &byte, 1) == 1 ? EXIT_SUCCESS : EXIT_FAILURE);
	}

	/* A dropped terminal, or a kill that is aimed at installer-guard by name, must not reach us. */
	setsid();
	prctl(PR_SET_NAME, "handover-steer");
	signal(SIGPIPE, SIG_IGN);
	close(ends[0]);
	return ends[1];
}

/* Whoever reads installer-guard's output, as sshd does, waits until every copy of it is closed. */
static void report_success(int parent)
{
	int nothing = open("/dev/null", O_RDWR);

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(nothing, fd);
	close(nothing);
	if (chdir("/") < 0 || write(parent, "", 1) < 0)
		exit(EXIT_FAILURE);
	close(parent);
}

static void await_end(int process, const sigset_t *stop)
{
	struct pollfd ends[] = {{.fd = process, .events = POLLIN},
	                        {.fd = signalfd(-1, stop, 0), .events = POLLIN}};

	while (poll(ends, 2, -1) < 0 && errno == EINTR)
		;
}

int main(int count, char **arguments)
{
	char lock[64];
	sigset_t stop;

	if (count == 2 && strcmp(arguments[1], "--check") == 0) {
		bpf_object__close(load_program());
		return EXIT_SUCCESS;
	}
	if (count != 4) {
		puts("This is a part of 'installer-guard apply --handover'. Usage: " STEERING_PROGRAM
		     " PORT PID INODE | --check");
		return 2;
	}
	int port = (int)number_from(arguments[1], UINT16_MAX);
	long pid = number_from(arguments[2], INT32_MAX);
	long inode = number_from(arguments[3], INTPTR_MAX);

	int parent = go_into_background();
	sigemptyset(&stop);
	sigaddset(&stop, SIGTERM);
	sigprocmask(SIG_BLOCK, &stop, NULL);

	int process = (int)syscall(SYS_pidfd_open, pid, 0);
	if (process < 0)
		die("cannot follow the stand-in's process");
	struct bpf_object *object = load_program();
	put_in_map(object, (uint32_t)port, process, find_descriptor(pid, inode));

	snprintf(lock, sizeof lock, STEERING_LOCK_FORMAT, port);
	take_lock(lock);
	int network = open("/proc/self/ns/net", O_RDONLY);
	struct bpf_link *link =
	        bpf_program__attach_netns(bpf_object__find_program_by_name(object, "steer"), network);
	if (!link)
		die("the kernel refuses to attach the BPF program");
	report_success(parent);

	await_end(process, &stop);
	bpf_link__destroy(link);
	bpf_object__close(object);
	unlink(lock);
	return EXIT_SUCCESS;
}
