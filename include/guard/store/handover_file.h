/*
 * The node's open handover, as one file among the records. As with a trial, the process that runs it holds a
 * lock on the file, so a file with no lock is a handover whose process is gone. docs/maintainers/formats.md
 * has the format.
 */
#pragma once

#include "guard/base/clock.h"
#include "guard/codec/crypto.h"
#include "guard/store/store.h"

enum handover_phase {
	/* The stand-in is starting, and has no clients yet. */
	HANDOVER_STARTING,
	/* New connections go to the stand-in. */
	HANDOVER_SERVING,
	/* They go to the real server again. The stand-in and the EndpointSlice may be left. */
	HANDOVER_CLEANING_UP,
};

const char *handover_phase_name(enum handover_phase phase);

/* What another process needs to finish a handover. Zero is none. */
struct stored_handover {
	struct arena arena;
	const char *pod;
	enum handover_phase phase;
	/* The wall clock. */
	msec_t started_at;
	/* The name of the stand-in's pod. */
	const char *stand_in;
	/* The manifest of which it is a copy. */
	struct digest manifest;
	/* The port that is steered. */
	int port;
	/* The EndpointSlice that we add in the namespace "default", or NULL. */
	const char *slice;

	/* How the first process saw the node. The last two may be NULL. */
	const char *node, *manifest_dir, *runtime_endpoint, *kubeconfig, *context;

	/* This is not stored, but found by reading: no process runs it. */
	bool is_abandoned;
};

void stored_handover_clear(struct stored_handover *stored);

/* Fills a zeroed one, which the caller clears. It needs no lock, and disturbs none. */
enum lookup handover_file_read(const struct store *store, struct stored_handover *stored, struct error *err);

/* These two are for use under the store's lock. `*lock` is -1, or our hold on the handover until it is
 * closed. */

/* Writes the file durably, and takes it. */
int handover_file_write(struct store *store, const struct stored_handover *stored, int *lock,
                        struct error *err);
/* Takes a handover over. `*lock` stays -1 if it is gone, or another process runs it. */
int handover_file_adopt(const struct store *store, int *lock, struct error *err);

/* For the process that holds it. It needs no other lock. */
int handover_file_remove(const struct store *store, struct error *err);
