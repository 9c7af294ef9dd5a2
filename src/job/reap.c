#include "guard/job/reap.h"

#include "guard/job/look.h"
#include "guard/kube/actions.h"
#include "guard/policy/installer.h"

struct candidate {
	const struct pod *pod;
	char *reason;
};

struct selection {
	const struct reap_rules *rules;
	msec_t now;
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

/* An installer that matches no filter may still be the one that replaced another. */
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
	const struct pod *a = ((const struct candidate *)first)->pod,
	                 *b = ((const struct candidate *)second)->pod;

	return COMPARE(a->created_at, b->created_at) ?: strcmp(a->namespace, b->namespace) ?: strverscmp(a->name, b->name);
}

static int gather(struct session *session, const char *labels, struct deadline deadline,
                  struct selection *selection, struct error *err)
{
	const struct reap_rules *rules = selection->rules;
	const struct pod_sink sink = {.add = sink_add, .reset = sink_reset, .context = selection};
	AUTO_FREE char *installers = xformat(INSTALLER_SELECTOR "%s%s", labels ? "," : "", labels ?: "");

	if (look_at_pods(session, NULL, rules->stuck_installers ? installers : labels, &sink, deadline, err) <
	    0)
		return -1;
	ARRAY_FOREACH (pod, selection->pods) {
		AUTO(buffer_clear) struct buffer reason = {0};

		if ((!rules->stuck_installers || reap_is_stuck_installer(*pod, &selection->pods, &reason)) &&
		    reap_matches(rules, *pod, selection->now, &reason))
			ARRAY_APPEND(selection->candidates, (struct candidate){*pod, TAKE(reason).data});
	}
	ARRAY_SORT(selection->candidates, oldest_first);
	return 0;
}

static void post_event(struct session *session, const struct candidate *candidate, struct deadline deadline)
{
	const struct pod *pod = candidate->pod;
	AUTO_FREE char *message = xformat("Evicted by installer-guard reap: %.900s", candidate->reason);

	session_post_event(
	        session,
	        &(struct event){
	                .namespace = pod->namespace,
	                .object = {.api_version = "v1", .kind = "Pod", .name = pod->name, .uid = pod->uid},
	                .component = "installer-guard",
	                .host = pod->node,
	                .reason = "Reaped",
	                .message = message},
	        deadline);
}

/* Returns the state. `remark` receives what there is to say besides why the pod matched. */
static int evict(struct session *session, const struct pod *pod, struct buffer *remark,
                 struct deadline deadline, struct error *err)
{
	switch (kube_evict(session->client, pod, remark, deadline, err)) {
	case ANSWER_OK:
		return STATE_EVICTED;
	case ANSWER_NOT_FOUND:
		buffer_puts(remark, "deleted or re-created since it was listed");
		return STATE_GONE;
	case ANSWER_PROTECTED:
		return STATE_REFUSED;
	default:
		report_blame(session->report, pod->namespace, pod->name);
		return -1;
	}
}

int reap(struct session *session, const struct reap_rules *rules, const char *labels, int64_t max_evictions,
         struct deadline deadline, struct outcomes *outcomes, struct error *err)
{
	AUTO(selection_clear) struct selection selection = {.rules = rules, .now = wall_now()};
	int64_t evicted = 0;

	if (gather(session, labels, deadline, &selection, err) < 0)
		return -1;
	ARRAY_FOREACH (candidate, selection.candidates) {
		const struct pod *pod = candidate->pod;
		const char *protection = reap_protection(rules, pod)
		                                 ?: evicted >= max_evictions
		                                    ? "over --max-evictions for this run"
		                                    : NULL;
		AUTO(buffer_clear) struct buffer reason = {0};
		int state = protection         ? STATE_PROTECTED
		            : session->dry_run ? STATE_WOULD_EVICT
		                               : evict(session, pod, &reason, deadline, err);

		if (state < 0)
			return -1;
		buffer_puts(&reason, protection ?: "");
		buffer_separate(&reason, "; matched: ");
		buffer_puts(&reason, candidate->reason);
		outcomes_add(outcomes, session->report,
		             &(struct notice){(enum state)state, pod->namespace, pod->name, reason.data});
		evicted += state == STATE_EVICTED || state == STATE_WOULD_EVICT;
		if (state == STATE_EVICTED)
			post_event(session, candidate, deadline);
	}
	return 0;
}
