/* A static pod's revisions as `history` shows them: when, by whom, from what, and how each ended. */
#pragma once

#include "guard/job/disk.h"
#include "guard/store/failure_file.h"
#include "guard/store/history_file.h"

enum revision_outcome {
	/* Nobody asked for a confirmation, or another installer made it live. */
	OUTCOME_UNKNOWN,
	OUTCOME_READY,
	OUTCOME_UNCONFIRMED,
	OUTCOME_ROLLED_BACK,
	OUTCOME_ON_TRIAL,
};

/* NULL for OUTCOME_UNKNOWN. */
const char *revision_outcome_name(enum revision_outcome outcome);

/* The pointers lead into the list, and any may be NULL. */
struct listed_revision {
	int64_t revision;
	bool is_live;
	bool damaged;
	enum revision_outcome outcome;
	const struct recorded_revision *recorded;
	/* When it was last installed, when a rollback last left it, and when one last returned to it. */
	const struct history_entry *installed;
	const struct history_entry *left;
	const struct history_entry *restored;
	/* Its reason is set if the outcome is that of a failed trial. */
	struct stored_failure failure;
};

/* Zero is empty. It must stay in place. */
struct revision_list {
	struct disk disk;
	struct history_file history;
	/* Those on disk, in ascending order. */
	ARRAY(struct listed_revision) revisions;
};

/* Takes no lock. A history or a failure that cannot be read is a warning. */
int revision_list_read(struct session *session, const char *pod, struct revision_list *list,
                       struct error *err);
void revision_list_clear(struct revision_list *list);
