/* What an install is asked to do, and what it has done so far. install.h runs it. */
#pragma once

#include "guard/job/change/fetch.h"
#include "guard/job/change/peers.h"
#include "guard/job/change/turn.h"
#include "guard/job/change/validate.h"
#include "guard/job/guard/guard.h"

struct install_request {
	/* With NO_REVISION, the manifest is a plain one, which the caller puts in the install's bundle. */
	struct revision_source source;
	/* It may be NULL. */
	const char *cert_dir;
	/* The caller has passed a plain manifest through validate_plain(), under the name `manifest_file`. */
	struct validation validation;
	const char *manifest_file;
	/* For a plain manifest, as in struct commit. */
	const struct bundle_files *side_files;
	bool is_restart;
	/* The checksum of the live manifest that the new one was made from, which must still be live; or
	 * NULL. */
	const struct digest *based_on;
	bool rehearses;
	struct guard_rules guard;
	struct peer_rules peers;
	/* Whether the revision is tried after the commit, and on what terms. */
	bool confirms;
	struct trial_rules trial;
};

/* Zero has done nothing. It must stay in place. */
struct install {
	struct session *session;
	struct install_request request;
	struct bundle bundle;

	/* Set once the revision is live or, in a dry run, once its changes are known. */
	bool committed;
	struct commit commit;
	/* The manifest that was live before. */
	char *live_path;
	struct buffer replaced_text;
	/* The state of a run whose verdict is OK. */
	enum state state;
	struct trial trial;

	/* The rest is private. */
	bool validated;
	int cert_refetches;
	struct guard guard;
	struct turn turn;
	struct trial_file trial_file;
};

static inline bool install_is_plain(const struct install *install)
{
	return install->request.source.revision == NO_REVISION;
}
