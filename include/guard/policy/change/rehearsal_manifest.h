/*
 * The manifests of a rehearsal's pods. Each is built up from nothing rather than pared down, so that no field
 * which we do not know can do harm.
 */
#pragma once

#include "guard/base/clock.h"
#include "guard/model/component.h"
#include "guard/model/rehearsal.h"

/* After this long the kubelet stops a pod that runs for real, even if nobody has removed its file. */
#define REHEARSAL_LIFETIME SECONDS(120)

/* Why not even the flags can be rehearsed, or NULL. */
const char *rehearsal_flags_obstacle(const struct component *component);
/* Why a program whose flags can be rehearsed cannot be started for real, or NULL. */
const char *rehearsal_start_obstacle(const struct manifest *manifest, const struct component *component);

/* Where a pod that runs for real is put. The ports are spare ones, on 127.0.0.1. */
struct rehearsal_setting {
	const char *name;
	/* The host's directory that becomes REHEARSAL_FILES. The pod cannot start once that is gone. */
	const char *files_dir;
	/* Where the program says whether it is healthy. */
	int port;
	/* Where etcd serves: the one that is rehearsed, or the throw-away one. */
	int etcd_client_port, etcd_peer_port;
	/* The manifest's own mounts, as store/rehearsal_view has prepared them. */
	struct rehearsal_mounts mounts;
	/* kube-apiserver runs with no encryption, as its keys are with a KMS plugin. */
	bool leaves_out_encryption;
};

/* Each of these appends a manifest. The first prints the program's version, which parses every flag. */
void rehearsal_write_flags_pod(const struct component *component, const char *name, struct buffer *out);
/* This one starts the program, but away from the live ports, data and logs. */
void rehearsal_write_real_pod(const struct manifest *manifest, const struct component *component,
                              const struct rehearsal_setting *setting, struct buffer *out);
/* The throw-away etcd for a kube-apiserver. Of the node's etcd it has only the image and the executable. */
void rehearsal_write_etcd_pod(const struct component *etcd, const struct rehearsal_setting *setting,
                              struct buffer *out);
