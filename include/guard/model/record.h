/* What we remember about one static pod. docs/disk.md gives the format, which every later release must read.
 */
#pragma once

#include <sys/types.h>

#include "guard/codec/crypto.h"
#include "guard/codec/value.h"
#include "guard/model/cutover.h"
#include "guard/model/names.h"

#define RECORD_VERSION 1

struct checksum {
	char *path; /* within the revision's directory */
	mode_t mode;
	struct digest digest; /* zero for an object's directory */
};

struct checksums {
	struct checksum *items;
	size_t count;
};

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
};

int record_parse(const struct buffer *text, struct record *parsed, struct error *err);
void record_format(const struct record *record, struct buffer *text);
struct recorded_revision *record_find(const struct record *record, int64_t revision);
/* Takes the entry's files, and replaces any entry of that number. */
void record_put(struct record *record, struct recorded_revision *entry);
void record_forget(struct record *record, int64_t revision);
void record_clear(struct record *record);

/* Parses any of our files, and refuses a format version that we do not know. */
int record_document_parse(const struct buffer *text, struct document *document, struct error *err);
