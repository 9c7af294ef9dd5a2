/* An open directory. Zero is one that does not exist, and reads as empty. No link to a directory is followed.
 */
#pragma once

#include <sys/stat.h>

#include "guard/base/text.h"

struct dir {
	int fd;
	/* For messages. NULL if there is no directory. */
	char *path;
};

enum dir_mode {
	DIR_IF_EXISTS,
	DIR_CREATE
};

enum lookup {
	LOOKUP_FAILED = -1,
	LOOKUP_ABSENT,
	LOOKUP_FOUND
};

/* The path is the admin's, and may lead through links. What DIR_CREATE creates is synced. */
int dir_open(const char *path, enum dir_mode mode, struct dir *dir, struct error *err);
/* Likewise, for a name within `parent`. */
int dir_open_at(const struct dir *parent, const char *name, enum dir_mode mode, struct dir *dir,
                struct error *err);
/* A new directory that is not synced: it is part of a tree for dir_sync_tree(). */
int dir_make(const struct dir *parent, const char *name, struct dir *dir, struct error *err);
void dir_close(struct dir *dir);

/* Appends the names, and sorts the list. */
int dir_list(const struct dir *dir, struct strings *names, struct error *err);
/* Describes a link itself. `status` is zero if there is no such name. */
enum lookup dir_stat(const struct dir *dir, const char *name, struct stat *status, struct error *err);
/* Whether dir_read() takes what `status` describes: a regular file that is not too large. */
bool dir_can_read(const struct stat *status);
/* Replaces `content`. It follows a link. `status` may be NULL. */
enum lookup dir_read(const struct dir *dir, const char *name, struct buffer *content, struct stat *status,
                     struct error *err);
/* Where a symbolic link leads, or NULL for anything else. The caller frees it. */
char *dir_link_target(const struct dir *dir, const char *name);
/* Why not even root can rename or remove this entry, such as "a mount point", or NULL. */
const char *dir_why_pinned(const struct dir *dir, const char *name);

/* A new file that is not synced. */
int dir_write(const struct dir *dir, const char *name, const struct buffer *content, mode_t mode,
              struct error *err);
/* Gives a file that we have just written this owner and this very mode. */
int dir_set_access(const struct dir *dir, const char *name, uid_t owner, gid_t group, mode_t mode,
                   struct error *err);
/* The flags are those of renameat2(). */
int dir_rename(const struct dir *from, const char *old, const struct dir *to, const char *new, unsigned flags,
               struct error *err);
/* Removes a file, a link or a whole tree, if it is there. It fails rather than enter another mount. */
int dir_remove(const struct dir *dir, const char *name, struct error *err);
/* Like dir_remove(), but what is pinned is left in place with a warning, and the rest is removed. */
int dir_discard(const struct dir *dir, const char *name, struct strings *warnings, struct error *err);

int dir_sync(const struct dir *dir, struct error *err);
/* Syncs a file, or a directory and all that it holds. */
int dir_sync_tree(const struct dir *dir, const char *name, struct error *err);
/* Call it before you first write into a directory that you found: an interrupted run may have just made it.
 */
int dir_sync_if_new(const struct dir *dir, struct error *err);
