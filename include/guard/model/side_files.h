/*
 * Side files are files on the host, such as an audit policy, that change with a manifest and go back with it.
 * This is what we remember of them. docs/maintainers/formats.md gives the format.
 */
#pragma once

#include <sys/types.h>

#include "guard/codec/crypto.h"
#include "guard/codec/value.h"
#include "guard/model/names.h"

#define SIDE_FILES_VERSION 1

/* Zero is "there is no such file". */
struct file_state {
	struct digest digest;
	mode_t mode;
	uid_t owner;
	gid_t group;
};

static inline bool file_state_exists(const struct file_state *state)
{
	return state->digest.hex[0];
}

bool file_state_equal(const struct file_state *a, const struct file_state *b);

struct revision_state {
	int64_t revision;
	struct file_state state;
};

struct side_file {
	char *path;
	/* It has held an EncryptionConfiguration, so it goes back only if that was found to be safe. */
	bool holds_keys;
	/* A commit has begun to change it, and is not known to have finished. */
	bool unsettled;
	/* As the last finished commit left it or found it. */
	struct file_state current;
	/* How it should be while each revision is live. NO_REVISION is the time before the pod came. */
	ARRAY(struct revision_state) revisions;
};

/* Zero is a pod that has never had one. */
struct side_files {
	struct side_file *items;
	size_t count;
	/* The revision that the last commit was for. */
	int64_t target;
};

/* Another live pod that has a file among its own side files, and the content that it has. */
struct side_holder {
	char *pod;
	struct digest digest;
};

/* What is at a side file's path now. */
struct host_file {
	char *path;
	struct file_state state;
	struct buffer text;
	/* Why it could not be read, or NULL. */
	char *problem;
	ARRAY(struct side_holder) holders;
};

/* Zero is empty. */
struct host_files {
	struct host_file *items;
	size_t count;
};

/* These give NULL if there is none. */
const struct host_file *host_files_find(const struct host_files *files, const char *path);
struct side_file *side_files_find(const struct side_files *files, const char *path);
const struct file_state *side_file_state_in(const struct side_file *file, int64_t revision);

/* Adds or replaces the state for that revision. */
void side_file_set_state(struct side_file *file, int64_t revision, struct file_state state);
/* Whether the current state or that of a revision has this content. */
bool side_files_refer_to(const struct side_files *files, const struct digest *digest);

/* Leaves `parsed` alone on failure. */
int side_files_from_json(const struct value *root, struct side_files *parsed, struct error *err);
/* Replaces `text`. */
void side_files_format(const struct side_files *files, struct buffer *text);
/* For adding to another list, which then owns it. */
struct side_file side_file_copy(const struct side_file *file);
void side_files_clear(struct side_files *files);
void host_files_clear(struct host_files *files);
