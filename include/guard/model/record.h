/* What we remember about one static pod. model/record_format.h reads and writes it. */
#pragma once

#include <sys/types.h>

#include "guard/codec/crypto.h"
#include "guard/codec/value.h"
#include "guard/model/cutover.h"
#include "guard/model/names.h"

/* With no more than this, a record is well within what any release can read. */
#define RECORD_MOST_REVISIONS 1000
#define RECORD_MOST_CHECKSUMS 20000

struct checksum {
	char *path; /* within the revision's directory */
	mode_t mode;
	struct digest digest; /* zero for an object's directory */
};

struct checksums {
	struct checksum *items;
	size_t count;
};

/* The caller clears the copy. */
struct checksums checksums_copy(const struct checksums *checksums);
void checksums_clear(struct checksums *checksums);

/* A number alone does not name content: a cluster restored from a backup uses numbers again. */
struct version {
	int64_t revision;
	struct digest manifest;
};

/* Zero is no version. */
static inline bool version_is_set(const struct version *version)
{
	return version->manifest.hex[0];
}

static inline bool version_equal(const struct version *a, const struct version *b)
{
	return a->revision == b->revision && digest_equal(&a->manifest, &b->manifest);
}

enum source {
	SOURCE_OPERATOR, /* we installed it from the cluster */
	SOURCE_MANIFEST, /* we installed it from a file */
	SOURCE_FOUND,    /* someone else had made it live */
};

const char *source_name(enum source source);

struct recorded_revision {
	struct version version, previous;
	enum source source;
	msec_t installed_at, confirmed_at;
	struct checksums files;
};

/* Our making a manifest live. */
struct activation {
	struct version version;
	bool rollback;
	struct cutover cutover;
};

/* Zero is an empty record. */
struct record {
	ARRAY(struct recorded_revision) revisions;
	struct activation last;    /* the last that we finished */
	struct activation pending; /* one that we began; the live manifest tells whether it happened */
	struct version confirmed;  /* the last that was confirmed ready, */
	msec_t confirmed_mtime;    /* and the time on its manifest then */
	/* Only in a spare record: the checksum of the file that could not be replaced. */
	struct digest stands_in_for;
};

/* The caller clears the copy. */
struct record record_copy(const struct record *record);
/*
 * Keeps the record within its limits. It drops the checksums of the oldest revisions, and then the revisions,
 * which stay usable like those of another installer.
 */
void record_trim(struct record *record);
/* NULL if the record has no revision of that number. */
struct recorded_revision *record_find(const struct record *record, int64_t revision);
/* Takes the entry's files, and replaces any entry of that number. */
void record_put(struct record *record, struct recorded_revision *entry);
/* Drops the entry of that number, if there is one. */
void record_forget(struct record *record, int64_t revision);
void record_clear(struct record *record);
