/*
 * The cert syncer replaces a cert's directory at any time, takes no lock, and leaves no version on disk. So
 * we stamp each directory before we fetch. One whose stamp has changed since may be newer than what we
 * fetched.
 */
#pragma once

#include "guard/codec/crypto.h"
#include "guard/model/bundle.h"
#include "guard/store/dir.h"

struct cert_stamp {
	char *path; /* within the cert directory */
	struct digest stamp;
};

/* Zero has seen no directory. */
struct cert_stamps {
	struct cert_stamp *items;
	size_t count;
};

/* Replaces `stamps` with those of all the objects in the cert directory. Needs no lock. */
void cert_stamps_take(const char *cert_dir, struct cert_stamps *stamps);
/* The stamp that the object's directory had. It is zero if there was none. */
struct digest cert_stamps_find(const struct cert_stamps *stamps, const struct bundle_object *object);
/* Whether the directory of any of these objects has been written to, created or removed since. */
bool cert_stamps_are_outdated(const struct cert_stamps *stamps, const char *cert_dir,
                              const struct bundle_objects *objects);
void cert_stamps_clear(struct cert_stamps *stamps);

/* Whether `name` has this stamp now. A rename does not change a stamp. */
bool cert_has_stamp(const struct dir *parent, const char *name, const struct digest *stamp);
/* Zero if there is no such name. */
struct digest cert_stamp_of(const struct dir *parent, const char *name);
