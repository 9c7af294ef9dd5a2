/* Starts, finds and stops the program in steer/, which sends a port's new connections to another process. */
#pragma once

#include <sys/types.h>

#include "guard/base/text.h"

/* It lies beside our own executable. */
#define STEERING_PROGRAM "installer-guard-steer"
/* It holds a lock on this file for as long as it steers the port. */
#define STEERING_LOCK_FORMAT "/run/" STEERING_PROGRAM ".%d"
/* A connection to this address is never steered, and so reaches whoever really listens on the port. */
#define UNSTEERED_ADDRESS "127.0.0.1"

/* Fails unless the program is installed, and the kernel accepts it from us. It steers nothing. */
int steering_check(struct error *err);

struct steering_request {
	int port;
	/* The process that gets the connections, and the inode of its listening socket. */
	pid_t pid;
	int64_t inode;
	/* The steering keeps these open for as long as it lasts, even if we are killed. */
	int kept_fds[2];
};

/* Returns once connections are steered. That lasts until steering_stop(), or until the process ends. */
int steering_start(const struct steering_request *request, struct error *err);
/* The process that steers the port, or 0. */
pid_t steering_find(int port);
/* Returns once nothing steers the port. */
int steering_stop(int port, struct error *err);
