/*
 * Who made which revision live, and when, as `<pod>.history` among the records. It is only for people to
 * read: no decision rests on it, so nothing that is wrong with it may stop a change.
 */
#pragma once

#include "guard/model/author.h"
#include "guard/model/snapshot.h"
#include "guard/store/store.h"

#define HISTORY_SUFFIX ".history"

/* One time that a revision went live. */
struct history_entry {
	/* The wall clock. */
	msec_t at;
	struct author author;
	struct version version;
	/* A trial followed. */
	bool tried;
	/* It was a rollback. If that left a revision, and not an edit, `left` is set. */
	bool is_rollback;
	struct version left;
};

/* Zero is empty. */
struct history_file {
	struct arena arena;
	/* The oldest first. */
	ARRAY(struct history_entry) entries;
};

/* With no file, `history` stays empty. Refuses a format version that this release does not know. */
int history_file_read(const struct store *store, const char *pod, struct history_file *history,
                      struct error *err);
void history_file_clear(struct history_file *history);

/*
 * Gives the file's text with one more entry, for a commit to stage. `text` stays empty if there is nothing to
 * write: the entry is there from a run that was interrupted, or the file is unfit, which adds a warning.
 */
void history_file_extend(const struct store *store, const struct snapshot *snapshot,
                         const struct history_entry *entry, struct buffer *text, struct strings *warnings);

/* Under the store's lock: forgets all but the revisions that are `kept`. A full disk is only a warning. */
int history_file_prune(struct store *store, const char *pod, const struct revisions *kept,
                       struct strings *warnings, struct error *err);
