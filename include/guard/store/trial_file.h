/*
 * Open trials, as files `<pod>.<checksum>.trial` among the records. The process that runs a trial holds a
 * lock on its file, so a file with no lock is a trial whose process is gone. A trial whose manifest is not
 * live is void. Beside each lies `<pod>.<checksum>.change`, which outlives only a trial that has failed.
 */
#pragma once

#include "guard/model/change.h"
#include "guard/store/store.h"

/* A trial that this process runs. Zero is none. */
struct trial_file {
	char *path;
	int fd;
};

struct found_trial {
	char *name;
	/* If its code is set, the file could not be read, and `trial` is zero. */
	struct error unreadable;
	struct stored_trial trial;
	/* No process runs it. */
	bool abandoned;
};

struct found_trials {
	struct found_trial *items;
	size_t count;
};

/* Lists the trials of one pod or, for NULL, of all. It needs no lock, and disturbs none. */
int trial_files_find(const struct store *store, const char *pod, struct found_trials *found,
                     struct error *err);
void found_trials_clear(struct found_trials *found);

/*
 * Under the store's lock: stores the trial and its change durably, in place of any of the same manifest, and
 * takes it.
 */
int trial_file_create(struct store *store, const struct stored_trial *trial,
                      const struct stored_change *change, struct trial_file *file, struct error *err);
/* Under the store's lock: takes a trial over. `file` stays zero if it is gone, or another process runs it. */
int trial_file_adopt(const struct store *store, const char *name, struct trial_file *file, struct error *err);
/* Under the store's lock: ends the pod's trials and forgets their changes, whoever runs them, except `kept`.
 * That may be zero. */
int trial_files_end(const struct store *store, const char *pod, const struct trial_file *kept,
                    struct error *err);

/* False once a later install or rollback has ended the trial. */
bool trial_file_is_open(const struct trial_file *file);
/* Ends our trial durably, unless another run has already. It needs no lock. */
int trial_file_end(struct trial_file *file, struct error *err);
/* Lets go of the trial, which stays open for `resume`. */
void trial_file_release(struct trial_file *file);

/* Reads the change that made this manifest live. One that cannot be read is absent: it must stop no repair.
 */
bool change_file_read(const struct store *store, const char *pod, const struct digest *manifest,
                      struct stored_change *change);
/* The change of an open trial, with that trial's rules. A trial that was stored without one is given one. */
void trial_read_change(const struct store *store, const struct stored_trial *trial,
                       struct stored_change *change);
/* Under the store's lock: replaces it durably. */
int change_file_write(struct store *store, const char *pod, const struct digest *manifest,
                      const struct stored_change *change, struct error *err);
