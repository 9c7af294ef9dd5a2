/* What a trial tells the admin. The functions that "word" something fill in its verdict, and log nothing. */
#pragma once

#include "guard/job/change/trial.h"

void trial_report_waiting(struct trial *trial);
/* Before "ready": names the checks that have passed. */
void trial_report_checks(const struct trial *trial);
void trial_report_going_back(const struct trial *trial);
/* Stores why the revision failed, with the container's last lines. The caller frees the path, or NULL. */
char *trial_keep_failure(const struct trial *trial);
/* The same, and prints those lines. */
void trial_keep_and_show_log(const struct trial *trial);

/* The snapshot has another live manifest than the one on trial. */
void trial_word_replaced(struct trial *trial, const struct snapshot *snapshot);
/* The revision has failed, or its time is up, as of the last look. */
void trial_word_unconfirmed(struct trial *trial, const struct manifest *manifest);
/* These add to that verdict. */
void trial_word_harmful_rollback(struct trial *trial);
void trial_word_gone_forward(struct trial *trial);
void trial_word_not_undone(struct trial *trial, const struct verdict *obstacle);
void trial_word_rolled_back(struct trial *trial);
/* Says in `err` what is live after a signal or an error, and what to do about it. */
void trial_word_interrupted(const struct trial *trial, struct error *err);
