/*
 * Which bytes an operator's manifest gets on disk. They are the Go installer's, unless the pod that runs was
 * made from the same manifest. It must then be left running if its files are the same too, and restart if
 * they are not, as when a cluster that was restored from a backup uses a number again.
 */
#pragma once

#include "guard/model/bundle.h"
#include "guard/model/snapshot.h"

enum rerun {
	/* The live manifest is another, so there will be a new pod anyway. */
	RERUN_NONE,
	/* Nothing has changed. The live manifest keeps its bytes, whoever wrote them. */
	RERUN_SAME,
	/* Only the revision's files have changed. FILES_ANNOTATION makes the kubelet start a new pod. */
	RERUN_OTHER_FILES,
};

/* Judges the bundle's `published` manifest. The revision must have been examined, if it is on disk. */
enum rerun rerun_judge(const struct snapshot *snapshot, int64_t revision, const struct bundle *bundle);

/*
 * Gives the bundle's manifests their final bytes. `stored` has the secondary manifests that the revision's
 * directory holds now. It may be called again, and the pod's name and namespace then stay where they are in
 * memory.
 */
int rerun_choose_texts(const struct snapshot *snapshot, int64_t revision, const struct bundle_files *stored,
                       struct bundle *bundle, struct error *err);
