/* Looks over the disk for what is damaged, doubled or lately changed. Changes nothing. */
#pragma once

#include "guard/store/snapshot.h"

struct finding {
	char *path, *problem;
	bool harmful; /* content is missing or changed, as opposed to a stray file or a mode */
};

struct findings {
	struct finding *items;
	size_t count;
};

void findings_add(struct findings *findings, const char *dir, const char *name, const char *problem,
                  bool harmful);
const struct finding *findings_first_harmful(const struct findings *findings);
void findings_clear(struct findings *findings);

/* The checksums of a revision's manifests and objects, as they are now. */
int inspect_checksums(const struct store *store, const char *pod, int64_t revision,
                      struct checksums *checksums, struct error *err);
/* Compares a revision's directory with our record. With none, only its manifest can be judged. */
int inspect_revision(const struct store *store, const struct snapshot *pod, int64_t revision,
                     struct findings *findings, struct error *err);
/* All that differs from what was installed, for the live manifest and its revision. */
int inspect_drift(const struct store *store, const struct snapshot *pod, struct findings *findings,
                  struct error *err);

/* The other files that the kubelet loads and that define the same pod. */
int inspect_duplicates(const struct store *store, const char *own_name, const struct manifest *manifest,
                       struct strings *paths, struct error *err);
/* The files that the kubelet runs and that we cannot manage, as their names do not end in ".yaml". */
int inspect_other_manifests(const struct store *store, struct strings *paths, struct error *err);
/* The names that --pod could take. */
int inspect_static_pods(const struct store *store, struct strings *names, struct error *err);

/* When the live manifest and each revision's directory were last written to. */
struct last_write {
	char *path;
	ino_t inode;
	msec_t changed_at;
};

struct last_writes {
	struct last_write *items;
	size_t count;
};

int inspect_last_writes(const struct store *store, const char *pod, int64_t except_revision,
                        struct last_writes *last_writes, struct error *err);
bool last_writes_contain(const struct last_writes *last_writes, const struct last_write *last_write);
void last_writes_clear(struct last_writes *last_writes);
