/*
 * What is live, whether it was edited, what the rollback target is, and what must be kept. `status`, `prune`
 * and `rollback` all ask here, so they cannot disagree. docs/rollback.md states the rules.
 */
#pragma once

#include "guard/model/component.h"
#include "guard/model/snapshot.h"

/*
 * Sets the live manifest's activation and revision from its digest, its label and the record. If we did not
 * make it live, a revision that holds the same bytes outranks the label: see history_note_copy().
 */
void history_identify_live(struct snapshot *snapshot);
/* Takes in that this revision's directory holds the live manifest's bytes, written at that time. */
void history_note_copy(struct snapshot *snapshot, int64_t revision, msec_t written_at);

/* The number that an operator would compare: the manifest's label, or else ours. May be NO_REVISION. */
int64_t history_cluster_revision(const struct snapshot *snapshot);
/* What the startup monitor says, if it wrote the live manifest; else NULL. */
const struct fallback *history_fallback(const struct snapshot *snapshot);
/* Whether the startup monitor has fallen back from this revision, which is then no rollback target. */
bool history_has_failed(const struct snapshot *snapshot, int64_t revision);
/* The live version or, after a fallback, that of the manifest which the startup monitor has annotated. */
struct version history_live_as_stored(const struct snapshot *snapshot);
/*
 * Whether neither an installer nor the startup monitor wrote the live manifest. An old revision's bytes,
 * copied over it, are an edit too.
 */
bool history_is_edited(const struct snapshot *snapshot);
/* Whether the record has nothing but the first manifest that we found, and nobody has asked us to look after
 * it. */
bool history_is_baseline(const struct snapshot *snapshot);
/* Whether the pod is an operator's, and the revision that was installed last is not one that we installed. */
bool history_is_anothers(const struct snapshot *snapshot);
/*
 * The revision that was installed before the live manifest was edited or deleted. If it was not, that is the
 * live revision. May be NO_REVISION.
 */
int64_t history_edited_from(const struct snapshot *snapshot);
/* Whether the live manifest has been confirmed ready since it was written. */
bool history_is_confirmed(const struct snapshot *snapshot);
/*
 * Whether the live manifest is the end of a change of our own: we wrote it and then confirmed it, or it is a
 * plain one that we went back to. Nothing that was written up to then is a sign of an installer at work.
 */
bool history_is_settled(const struct snapshot *snapshot);
/* The revision that we last confirmed ready, or else the startup monitor's. May be NO_REVISION. */
int64_t history_last_good(const struct snapshot *snapshot);

/*
 * The nearest usable revision behind the live manifest. Its revision may be NO_REVISION, and its digest
 * unset. A revision that has not been examined is taken to be usable. `passed_over` may be NULL; it receives
 * a sentence about each nearer revision that is not usable.
 */
struct version history_previous(const struct snapshot *snapshot, struct strings *passed_over);
/* Where `rollback` goes: to the previous revision, except that an interrupted rollback is only finished. */
struct version history_rollback_target(const struct snapshot *snapshot);
/*
 * The nearest revision behind the live manifest that was confirmed or, with none, that is not known to have
 * failed. May be NO_REVISION.
 */
int64_t history_last_working(const struct snapshot *snapshot);
/* Whether the live manifest is a revision that has been confirmed, now or when it was live before. */
bool history_has_worked(const struct snapshot *snapshot);

/* What the container runtime shows of the live manifest's program. */
enum live_sighting {
	LIVE_NOT_SEEN,
	LIVE_IMAGE_ABSENT,
	LIVE_RUNS,
};

/*
 * The release of the pod's program that has run last, or zero. A manifest with an earlier minor version is a
 * downgrade, and nothing else is. Zero for an operator's pod, whose upgrades are the operator's business.
 */
struct release history_release_that_ran(const struct snapshot *snapshot, enum live_sighting sighting);

/* A revision that the previous one or the target rests on and that has not been examined, or NO_REVISION. */
int64_t history_next_to_examine(const struct snapshot *snapshot);

/* Why `prune` must keep a revision whatever its flags say, or NULL. */
const char *history_reason_to_keep(const struct snapshot *snapshot, int64_t revision);

/* Drops from `record` the revisions that are not `on_disk`, unless a rollback starts from them. */
void history_forget_removed(const struct snapshot *snapshot, const struct revisions *on_disk,
                            struct record *record);
/* Amends `record` for a finished rollback to `target`, so that repeated rollbacks come to an end. */
void history_note_rollback(const struct snapshot *snapshot, int64_t target, struct record *record);
