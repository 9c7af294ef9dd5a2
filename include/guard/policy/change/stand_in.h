/* Whether a copy of the live kube-apiserver can safely serve during a change, and that copy's manifest. */
#pragma once

#include "guard/model/component.h"

/* The stand-in's one container. */
#define STAND_IN_CONTAINER "stand-in"

#define END_WATCHES_FLAG "shutdown-watch-termination-grace-period"

/* Whether it is a kube-apiserver that lacks END_WATCHES_FLAG, and is known to be new enough for it. */
bool server_could_end_watches(const struct component *server);

/* Returns true, and appends the reason, if the two manifests rule a handover out. */
bool stand_in_is_ruled_out(const struct manifest *live, const struct manifest *next, struct buffer *why);

/* The flags whose files a running kube-apiserver reads again when they change. NULL ends it. */
extern const char *const stand_in_reloaded_flags[];

/* The MiB that must be available, if the live server takes `live_mib`. */
int64_t stand_in_memory_needed(int64_t live_mib);

/* The port on which the server takes its clients, or 0 if the flag is no port. */
int stand_in_steered_port(const struct component *live);
/* "127.0.0.1" or "::1". One socket takes only one family, so it is that of the `kubernetes` Service. */
const char *stand_in_address(const struct component *live);

struct stand_in_setting {
	const char *name;
	/* A spare one. */
	int port;
	/* A directory in the node's memory. The pod cannot start once that is gone, as after a reboot. */
	const char *scratch_dir;
};

/* Appends the manifest. */
void stand_in_write_pod(const struct manifest *live, const struct stand_in_setting *setting,
                        struct buffer *out);
