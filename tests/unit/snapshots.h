/* Snapshots for table tests, written in a few words. */
#pragma once

#include "guard/model/snapshot.h"

/*
 * Each revision N has a manifest of its own with the label N. All the members are optional.
 */
struct node_text {
	/*
	 * The directories, ascending: "4 5! 6~ 7-". '!' is damaged, '~' holds other content than was
	 * recorded, the kubelet would drop '-', and a trial has undone 'u'.
	 */
	const char *disk;
	/* The recorded revisions, each perhaps with the one live before it, and 'f' if it was found or 'c' if
	 * it was confirmed: "4f 6<4c". */
	const char *record;
	/* What we last made live, and what we had begun to. */
	int64_t last, pending;
	bool pending_is_rollback;
	/* "6" is the manifest of revision 6, and "6*" an edit of it. "?" is no Pod. NULL is none. */
	const char *live;
	/* The live revision's directory was written after we last made anything live. */
	bool rewritten;
	int64_t last_known_good, confirmed;
	/* The live manifest has the annotations of a fallback from this revision; and one that we remember.
	 */
	int64_t fell_back_from, failed;
};

/* Reads the node as the store would, but with every revision examined. The pod is "etcd". */
void snapshot_from(const struct node_text *node, struct snapshot *snapshot);
/* The manifest of a pod of that name. A `variant` other than 0 changes the Pod. */
void manifest_text_of(const char *pod, int64_t label, char variant, struct buffer *text);
