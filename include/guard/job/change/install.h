/* Installs a revision or a plain manifest, through every phase from the decision to the end of its trial. */
#pragma once

#include "guard/job/change/fetch.h"
#include "guard/job/change/handover.h"
#include "guard/job/change/peers.h"
#include "guard/job/change/turn.h"
#include "guard/job/change/validate.h"
#include "guard/job/guard/guard.h"
#include "guard/policy/change/change.h"

/* The pointers are borrowed. */
struct install_request {
	/* With NO_REVISION, the manifest is a plain one, which the caller puts in the install's bundle. */
	struct revision_source source;
	/* It may be NULL. */
	const char *cert_dir;
	/* Its side files are those of the change. */
	struct validation validation;
	/* What to call a plain manifest in messages, and its text as it was written, or NULL if that is
	 * linted. */
	const char *manifest_file;
	const struct buffer *typed_text;
	/* The checksum of the live manifest that the new one was made from, which must still be live; or
	 * NULL. */
	const struct digest *based_on;
	/* What the diff starts from, if that is not the live manifest. */
	const struct buffer *replaced_text;
	struct change_terms terms;
	struct guard_rules guard;
	struct peer_rules peers;
	struct checkup_options checks;
	bool rehearses;
	/* A stand-in serves while kube-apiserver is replaced. It needs `finds_out`. */
	bool hands_over;

	/*
	 * For `apply` and its like, which run on the node. They open the API server themselves unless they
	 * are offline, find the pod's peers, and refuse what is certain to fail. `install` does only as it is
	 * told.
	 */
	bool finds_out;
	bool offline;
	bool allows_downgrade;
};

/* Zero has done nothing. It must stay in place. */
struct install {
	struct session *session;
	struct install_request request;
	struct bundle bundle;
	struct change change;
	/* The answers of the checks of the node and of the rehearsal. The trial has the rest. */
	struct checks checks;

	/* Set once the revision is live or, in a dry run, once its changes are known. */
	bool committed;
	struct commit commit;
	/* The pod as it was when the change was decided, and so before the commit. */
	struct disk before;
	/* The state of a run whose verdict is OK. */
	enum state state;
	struct trial trial;
	enum handover_outcome handover_outcome;

	/* The rest is private. */
	int cert_refetches;
	/* The checks are held to what worked before an earlier run made this manifest live. */
	bool keeps_baseline;
	char *selector;
	struct guard guard;
	/* When the guard was last seen to be clear, or 0. */
	msec_t clear_at;
	msec_t decided_at;
	struct turn turn;
	struct handover *handover;
};

static inline bool install_is_plain(const struct install *install)
{
	return install->request.source.revision == NO_REVISION;
}

/* The verdict is OK if the revision is live and, if that was asked for, confirmed. */
int install_run(struct install *install, struct session *session, const struct install_request *request,
                struct deadline deadline, struct verdict *verdict, struct error *err);
void install_clear(struct install *install);
