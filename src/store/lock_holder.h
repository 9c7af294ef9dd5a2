/* Finds out from /proc whose a busy flock is. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* In rising order of weight: of several holders, the weightiest counts. */
enum lock_holder {
	/* We cannot see it, as from a container with process IDs of its own. */
	HOLDER_UNSEEN,
	HOLDER_OTHER_USER,
	HOLDER_TRUSTED,
};

/* Root, and the user that we run as. */
bool is_trusted_user(uid_t user);
/* Who holds the lock on the file or directory that `fd` has open. */
enum lock_holder lock_find_holder(int fd);
