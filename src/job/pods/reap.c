/* Lists the pods once, picks the candidates, and evicts them one by one up to the limit. */
#include "guard/job/pods/reap.h"

#include "guard/job/look.h"
#include "guard/kube/actions.h"
#include "guard/policy/guard/installer.h"

struct candidate {
	const struct pod *pod;
	/* The filters that it matched. */
	char *reason;
};

struct selection {
	const struct reap_rules *rules;
	msec_t now;
	/* It owns the candidates' pods. */
	struct pod_set pods;
	ARRAY(struct candidate) candidates;
};

static void selection_clear(struct selection *selection)
{
	ARRAY_FOREACH (candidate, selection->candidates)
		free(candidate->reason);
	ARRAY_CLEAR(selection->candidates);
	pod_set_clear(&selection->pods);
}

/* Only pods that match are held in memory. But any installer may be the one that has replaced another. */
static void sink_add(void *context, struct pod **pod)
{
	struct selection *selection = context;
	AUTO(buffer_clear) struct buffer reason = {0};

	if (selection->rules->stuck_installers ||
	    reap_matches(selection->rules, *pod, selection->now, &reason))
		pod_set_put(&selection->pods, pod);
}

static void sink_reset(void *selection)
{
	selection_clear(selection);
}

static int oldest_first(const void *first, const void *second)
{
	const struct pod *a = ((const struct candidate *)first)->pod;
	const struct pod *b = ((const struct candidate *)second)->pod;

	if (a->created_at != b->created_at)
		return COMPARE(a->created_at, b->created_at);
	if (!streq(a->namespace, b->namespace))
		return strcmp(a->namespace, b->namespace);
	return strverscmp(a->name, b->name);
}

static int select_candidates(struct session *session, const char *labels, struct deadline deadline,
                             struct selection *selection, struct error *err)
{
	const struct reap_rules *rules = selection->rules;
	const struct pod_sink sink = {.add = sink_add, .reset = sink_reset, .context = selection};
	AUTO(buffer_clear) struct buffer selector = {0};

	if (rules->stuck_installers)
		buffer_puts(&selector, INSTALLER_SELECTOR);
	if (labels) {
		buffer_separate(&selector, ",");
		buffer_puts(&selector, labels);
	}
	if (look_at_pods(session, NULL, selector.data, &sink, deadline, err) < 0)
		return -1;

	ARRAY_FOREACH (pod, selection->pods) {
		AUTO(buffer_clear) struct buffer reason = {0};

		if (rules->stuck_installers && !reap_is_stuck_installer(*pod, &selection->pods, &reason))
			continue;
		if (!reap_matches(rules, *pod, selection->now, &reason))
			continue;
		ARRAY_APPEND(selection->candidates,
		             (struct candidate){.pod = *pod, .reason = TAKE(reason).data});
	}
	ARRAY_SORT(selection->candidates, oldest_first);
	return 0;
}

/* `remark` is what there is to say besides why the pod matched. It may be NULL. */
static void conclude(struct session *session, const struct candidate *candidate, enum state state,
                     const char *remark, struct outcomes *outcomes)
{
	AUTO(buffer_clear) struct buffer reason = {0};

	if (remark)
		buffer_printf(&reason, "%s; matched: ", remark);
	buffer_puts(&reason, candidate->reason);

	const struct notice notice = {
	        .state = state,
	        .namespace = candidate->pod->namespace,
	        .pod = candidate->pod->name,
	        .reason = reason.data,
	};
	outcome_report(session->report, &notice);
	outcomes_add(outcomes, &notice);
}

static void post_event(struct session *session, const struct candidate *candidate, struct deadline deadline)
{
	const struct pod *pod = candidate->pod;
	AUTO_FREE char *message = xformat("Evicted by installer-guard reap: %.900s", candidate->reason);
	const struct event event = {
	        .namespace = pod->namespace,
	        .object = {.api_version = "v1", .kind = "Pod", .name = pod->name, .uid = pod->uid},
	        .component = "installer-guard",
	        .host = pod->node,
	        .reason = "Reaped",
	        .message = message,
	};

	session_post_event(session, &event, deadline);
}

static void conclude_eviction(struct session *session, const struct candidate *candidate,
                              const struct eviction *eviction, struct deadline deadline,
                              struct outcomes *outcomes)
{
	if (eviction->result == EVICTION_REFUSED) {
		conclude(session, candidate, STATE_REFUSED, eviction->refusal.message, outcomes);
		return;
	}
	if (eviction->result == EVICTION_GONE && !eviction->in_doubt) {
		conclude(session, candidate, STATE_GONE, "deleted or re-created since it was listed",
		         outcomes);
		return;
	}

	const char *remark = NULL;
	if (eviction->result == EVICTION_GONE)
		remark = "the answer to our eviction was lost, and the pod is gone";
	conclude(session, candidate, STATE_EVICTED, remark, outcomes);
	post_event(session, candidate, deadline);
}

int reap(struct session *session, const struct reap_request *request, struct deadline deadline,
         struct outcomes *outcomes, struct error *err)
{
	AUTO(selection_clear) struct selection selection = {.rules = &request->rules, .now = wall_now()};
	int64_t evictions = 0;

	if (select_candidates(session, request->labels, deadline, &selection, err) < 0)
		return -1;

	ARRAY_FOREACH (candidate, selection.candidates) {
		const struct pod *pod = candidate->pod;
		const char *protection = reap_protection(&request->rules, pod);
		struct eviction eviction;

		if (!protection && evictions >= request->max_evictions)
			protection = "over --max-evictions for this run";
		if (protection) {
			conclude(session, candidate, STATE_PROTECTED, protection, outcomes);
			continue;
		}
		if (session->dry_run) {
			conclude(session, candidate, STATE_WOULD_EVICT, NULL, outcomes);
			evictions++;
			continue;
		}

		if (kube_evict(session->client, pod, deadline, &eviction, err) < 0) {
			report_blame(session->report, pod->namespace, pod->name);
			return -1;
		}
		conclude_eviction(session, candidate, &eviction, deadline, outcomes);
		/* The limit is a promise, so what may have been an eviction counts as one. */
		if (eviction.result == EVICTION_DONE || eviction.in_doubt)
			evictions++;
	}
	return 0;
}
