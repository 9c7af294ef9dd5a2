/* Walks up from what everything rests on. A check that is not named here never explains, and only warns. */
#include "guard/policy/status/diagnosis.h"

/* When a check that has failed is the cause. */
enum relevance {
	ALWAYS,
	IF_A_POD_IS_DOWN,
	IF_KUBELET_IS_DOWN,
	UNLESS_ITS_CERTIFICATE_EXPIRED,
	IF_LOST_ELSEWHERE,
	UNLESS_A_PEER_RESTARTS,
};

struct cause {
	const char *check;
	const char *part;
	enum relevance relevance;
};

/* Each list ends with {0}. */
static const struct cause of_the_node[] = {
        {"disk", "the disk", ALWAYS},
        {"clock", "the clock", ALWAYS},
        {"runtime", "the container runtime", ALWAYS},
        {"swap", "the kubelet", IF_KUBELET_IS_DOWN},
        {"kubelet", "the kubelet", UNLESS_ITS_CERTIFICATE_EXPIRED},
        {"node-name", "the node's name", ALWAYS},
        {"pause-image", "the pause image", ALWAYS},
        {"cgroup-driver", "the cgroup driver", IF_A_POD_IS_DOWN},
        {"node-address", "the node's address", ALWAYS},
        {"certificate-dates", "the certificates", ALWAYS},
        {0},
};

/* These make a sound member fail its probe, or exit. */
static const struct cause before_etcds_pod[] = {
        {"etcd-membership", "etcd", ALWAYS},
        {"etcd-alarms", "etcd", ALWAYS},
        {"etcd-quorum", "etcd", IF_LOST_ELSEWHERE},
        {0},
};

static const struct cause of_etcd[] = {
        {"etcd-quorum", "etcd", ALWAYS},
        {"etcd-member", "etcd", ALWAYS},
        {"etcd-client-address", "etcd", ALWAYS},
        {0},
};

static const struct cause of_the_api_server[] = {
        {"api-admin", "the API server", ALWAYS},
        {"api-kubelet", "the API server", ALWAYS},
        {"api-secrets", "the API server", ALWAYS},
        {"kubeconfig-address", "the control plane's address", ALWAYS},
        {0},
};

/* These keep no pod of this node from running. */
static const struct cause of_the_rest[] = {
        {"etcd-peer-address", NULL, ALWAYS},
        {"etcd-peers", NULL, UNLESS_A_PEER_RESTARTS},
        {"kubeconfigs", NULL, ALWAYS},
        {"stale-pods", NULL, ALWAYS},
        {0},
};

static const struct check *failure(const struct symptoms *symptoms, const char *name)
{
	return checks_find(symptoms->checks, name, CHECK_FAILED);
}

static bool is_relevant(const struct symptoms *symptoms, enum relevance relevance)
{
	switch (relevance) {
	case IF_A_POD_IS_DOWN:
		for (size_t i = 0; i < symptoms->pod_count; i++)
			if (symptoms->pods[i].is_ill)
				return true;
		return false;
	case IF_KUBELET_IS_DOWN:
		return failure(symptoms, "kubelet");
	case UNLESS_ITS_CERTIFICATE_EXPIRED:
		return !symptoms->kubelet_certificate_has_expired;
	case IF_LOST_ELSEWHERE:
		return symptoms->quorum_is_lost_elsewhere;
	case UNLESS_A_PEER_RESTARTS:
		return !symptoms->peer_is_restarting;
	case ALWAYS:
		break;
	}
	return true;
}

/* Like the functions below, it returns whether it has found the cause. */
static bool blame_check(const struct symptoms *symptoms, const struct cause *causes, enum program stops,
                        struct diagnosis *diagnosis)
{
	for (const struct cause *cause = causes; cause->check; cause++) {
		const struct check *check = failure(symptoms, cause->check);

		if (check && is_relevant(symptoms, cause->relevance)) {
			*diagnosis = (struct diagnosis){.check = check, .part = cause->part, .stops = stops};
			return true;
		}
	}
	return false;
}

/* A pod that works has a fault only for its next start. An API server that refuses a client does not work. */
static bool blame_fault(const struct symptoms *symptoms, enum program program, struct diagnosis *diagnosis)
{
	bool refuses = program == PROGRAM_API_SERVER &&
	               (failure(symptoms, "api-admin") || failure(symptoms, "api-kubelet") ||
	                failure(symptoms, "api-secrets"));

	for (const struct suspect *pod = symptoms->pods; pod < symptoms->pods + symptoms->pod_count; pod++) {
		if (pod->program == program && pod->fault && (pod->is_ill || pod->is_starting || refuses)) {
			*diagnosis = (struct diagnosis){.check = pod->fault, .pod = pod, .stops = program};
			return true;
		}
	}
	return false;
}

static bool waits_for_another(const struct symptoms *symptoms, enum program program)
{
	for (size_t i = 0; i < symptoms->pod_count; i++)
		if (symptoms->pods[i].is_starting && program_needs(program, symptoms->pods[i].program))
			return true;
	return false;
}

static bool blame_pod(const struct symptoms *symptoms, enum program program, struct diagnosis *diagnosis)
{
	if (waits_for_another(symptoms, program))
		return false;
	for (const struct suspect *pod = symptoms->pods; pod < symptoms->pods + symptoms->pod_count; pod++) {
		if (pod->program != program || !pod->is_ill)
			continue;
		*diagnosis = (struct diagnosis){.pod = pod, .stops = program};
		if (pod->is_stale)
			diagnosis->check = failure(symptoms, "stale-pods");
		return true;
	}
	return false;
}

struct diagnosis diagnose(const struct symptoms *symptoms)
{
	static const enum program last_pods[] = {PROGRAM_CONTROLLER_MANAGER, PROGRAM_SCHEDULER,
	                                         PROGRAM_OTHER};
	struct diagnosis found = {0};

	if (blame_check(symptoms, of_the_node, PROGRAM_OTHER, &found))
		return found;

	if (blame_fault(symptoms, PROGRAM_ETCD, &found) ||
	    blame_check(symptoms, before_etcds_pod, PROGRAM_ETCD, &found) ||
	    blame_pod(symptoms, PROGRAM_ETCD, &found) || blame_check(symptoms, of_etcd, PROGRAM_ETCD, &found))
		return found;

	if (blame_fault(symptoms, PROGRAM_API_SERVER, &found) ||
	    blame_pod(symptoms, PROGRAM_API_SERVER, &found) ||
	    blame_check(symptoms, of_the_api_server, PROGRAM_API_SERVER, &found))
		return found;

	for (size_t i = 0; i < LENGTH_OF(last_pods); i++)
		if (blame_fault(symptoms, last_pods[i], &found) || blame_pod(symptoms, last_pods[i], &found))
			return found;
	blame_check(symptoms, of_the_rest, PROGRAM_OTHER, &found);
	return found;
}
