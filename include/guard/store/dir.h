/* An open directory. Zero is one that does not exist, and reads as empty. No link to a directory is followed.
 */
#pragma once

#include <sys/stat.h>

#include "guard/base/text.h"

struct dir {
	int fd;
	char *path; /* for messages; NULL if there is no directory */
};

enum dir_mode {
	DIR_IF_EXISTS,
	DIR_CREATE
};

/* The path is the admin's, and may lead through links. What DIR_CREATE creates is synced. */
int dir_open(const char *path, enum dir_mode mode, struct dir *dir, struct error *err);
int dir_open_at(const struct dir *parent, const char *name, enum dir_mode mode, struct dir *dir,
                struct error *err);
/* A new directory that is not synced: it is part of a tree for dir_sync_tree(). */
int dir_make(const struct dir *parent, const char *name, struct dir *dir, struct error *err);
void dir_close(struct dir *dir);

/* Appends the names, sorted. */
int dir_list(const struct dir *dir, struct strings *names, struct error *err);
/* These return 1, or 0 if there is no such name. dir_stat() describes a link itself; dir_read() follows it.
 */
int dir_stat(const struct dir *dir, const char *name, struct stat *status, struct error *err);
int dir_read(const struct dir *dir, const char *name, struct buffer *content, struct stat *status,
             struct error *err);

/* A new file that is not synced. */
int dir_write(const struct dir *dir, const char *name, const struct buffer *content, mode_t mode,
              struct error *err);
int dir_rename(const struct dir *from, const char *old, const struct dir *to, const char *new, unsigned flags,
               struct error *err);
/* Removes a file, a link or a whole tree, if it is there. */
int dir_remove(const struct dir *dir, const char *name, struct error *err);
int dir_sync(const struct dir *dir, struct error *err);
/* Syncs a file, or a directory and all that it holds. */
int dir_sync_tree(const struct dir *dir, const char *name, struct error *err);
