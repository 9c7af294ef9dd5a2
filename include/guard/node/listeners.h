/* The TCP sockets that listen on a port in our network namespace, and whose they are. All is read from /proc.
 */
#pragma once

#include <netinet/in.h>
#include <sys/types.h>

#include "guard/model/probe.h"

struct listener {
	char address[INET6_ADDRSTRLEN]; /* an IPv4 address is written as one, even for an IPv6 socket */
	int64_t inode;
};

struct listeners {
	struct listener *items;
	size_t count;
};

/* Returns false if the kernel's table cannot be read. */
bool listeners_read(int port, struct listeners *listeners);
void listeners_clear(struct listeners *listeners);

bool listener_is_wildcard(const struct listener *listener);
bool listener_is_loopback(const struct listener *listener);

/*
 * Whether every one of the sockets is held by the containers whose first processes are given. It is
 * LISTENER_UNKNOWN if there are no sockets, or if we may not look, as without CAP_SYS_PTRACE.
 */
enum probe_listener listeners_owner(const struct listeners *listeners, const pid_t *pids, size_t count);

/* Zero is "not known". The kernel cuts a name to 15 bytes. */
struct process_name {
	pid_t pid;
	char name[16];
};

struct process_name process_name_of(pid_t pid);
/* Whether the process has the name of this executable, as far as the kernel keeps it. */
bool process_is_named(const struct process_name *process, const char *executable);
/* A process that holds the socket. It is zero if we may not look, or if that is in another PID namespace. */
struct process_name listener_holder(const struct listener *listener);
