/*
 * Builds a `struct pod` from a Pod in JSON or YAML. The read_*() functions note a field of the wrong type and
 * go on, so pod_parse() checks for one only once, at its end.
 */
#include "guard/model/pod_parse.h"

#include "guard/base/limits.h"

struct pod_reader {
	struct reader in;
	struct pod *pod;
};

/* A pod's arrays never grow: RESERVE makes room in its arena for `most` items, and PUSH is the next one. */
#define RESERVE(reader, array, most)                                                                         \
	((array).items = arena_alloc((reader)->in.arena, most, sizeof *(array).items))
#define PUSH(array) ((array).items[(array).count++])

/* Where each kind of container is in the spec, and in the status. */
static const struct {
	const char *declared;
	const char *reported;
} container_keys[] = {
        [CONTAINER_INIT] = {"initContainers", "initContainerStatuses"},
        [CONTAINER_REGULAR] = {"containers", "containerStatuses"},
        [CONTAINER_EPHEMERAL] = {"ephemeralContainers", "ephemeralContainerStatuses"},
};

static const struct value *read_objects(struct pod_reader *reader, const struct value *parent,
                                        const char *key)
{
	return read_array(&reader->in, parent, key, VALUE_OBJECT);
}

/* Reads a time at which something happened to the pod, and keeps `newest_timestamp` up to date. */
static msec_t read_activity(struct pod_reader *reader, const struct value *parent, const char *key)
{
	msec_t time = read_timestamp(&reader->in, parent, key);

	reader->pod->newest_timestamp = later(reader->pod->newest_timestamp, time);
	return time;
}

static void read_annotations(struct pod_reader *reader, const struct value *all)
{
	struct annotations *known = &reader->pod->annotations;
	const struct {
		const char *key;
		const char **value;
	} wanted[] = {
	        {"kubernetes.io/config.mirror", &known->mirror},
	        {"kubernetes.io/config.hash", &known->config_hash},
	        {"kubernetes.io/config.seen", &known->config_seen},
	        {"argocd.argoproj.io/hook", &known->argo_hook},
	        {"helm.sh/hook", &known->helm_hook},
	        {"argocd.argoproj.io/ignore-restart-policy", &known->ignore_restart_policy},
	        {"descheduler.alpha.kubernetes.io/evict", &known->evict},
	        {"descheduler.alpha.kubernetes.io/prefer-no-eviction", &known->prefer_no_eviction},
	        {"installer-guard/after", &known->after},
	};

	for (size_t i = 0; i < LENGTH_OF(wanted); i++)
		if (value_get(all, wanted[i].key))
			*wanted[i].value = text_or(read_string(&reader->in, all, wanted[i].key), "");
}

static msec_t read_seconds(struct pod_reader *reader, const struct value *parent, const char *key)
{
	return SECONDS(clamp(read_integer(&reader->in, parent, key), 0, INT32_MAX));
}

/* When the pod's deletion was asked for, or 0. The deletionTimestamp is the end of the grace period. */
static msec_t read_deletion(struct pod_reader *reader, const struct value *metadata)
{
	if (!value_get(metadata, "deletionTimestamp"))
		return 0;

	msec_t due = read_timestamp(&reader->in, metadata, "deletionTimestamp");
	msec_t grace_period = read_seconds(reader, metadata, "deletionGracePeriodSeconds");
	return later(due - grace_period, 1);
}

static void read_metadata(struct pod_reader *reader, const struct value *metadata)
{
	struct reader *in = &reader->in;
	struct pod *pod = reader->pod;
	const struct value *labels = read_object(in, metadata, "labels");
	const struct value *owners = read_objects(reader, metadata, "ownerReferences");

	pod->name = read_string(in, metadata, "name");
	pod->namespace = text_or(read_string(in, metadata, "namespace"), "default");
	pod->uid = read_string(in, metadata, "uid");
	pod->version = read_string(in, metadata, "resourceVersion");
	pod->created_at = read_activity(reader, metadata, "creationTimestamp");
	pod->deleted_at = read_deletion(reader, metadata);
	VALUE_FOREACH (entry, read_objects(reader, metadata, "managedFields"))
		read_activity(reader, entry, "time");
	read_annotations(reader, read_object(in, metadata, "annotations"));

	RESERVE(reader, pod->labels, value_count(labels));
	VALUE_FOREACH (label, labels)
		PUSH(pod->labels) = (struct label){.key = arena_strdup(in->arena, label->key),
		                                   .value = text_or(read_scalar(in, label), "")};
	RESERVE(reader, pod->owners, value_count(owners));
	VALUE_FOREACH (owner, owners)
		PUSH(pod->owners) = (struct owner){.api_version = read_string(in, owner, "apiVersion"),
		                                   .kind = read_string(in, owner, "kind"),
		                                   .name = read_string(in, owner, "name"),
		                                   .uid = read_string(in, owner, "uid"),
		                                   .controller = read_bool(in, owner, "controller")};
}

static enum restart_policy read_restart_policy(const struct value *parent, enum restart_policy inherited)
{
	const char *policy = value_text(parent, "restartPolicy");

	/* Rules can restart a container on any exit code, whatever its policy. */
	if (value_first(value_get(parent, "restartPolicyRules")))
		return RESTART_ALWAYS;
	if (is_empty(policy))
		return inherited;
	if (streq(policy, "Never"))
		return RESTART_NEVER;
	if (streq(policy, "OnFailure"))
		return RESTART_ON_FAILURE;
	return RESTART_ALWAYS;
}

/* The one value that a term's list of requirements allows for `key`, or NULL. */
static const char *read_only_value(struct pod_reader *reader, const struct value *term, const char *list,
                                   const char *key)
{
	VALUE_FOREACH (requirement, read_objects(reader, term, list)) {
		const struct value *values = value_get(requirement, "values");

		if (streq(value_text(requirement, "key"), key) &&
		    streq(value_text(requirement, "operator"), "In") && value_count(values) == 1)
			return read_scalar(&reader->in, values->first);
	}
	return NULL;
}

static void read_scheduling(struct pod_reader *reader, const struct value *spec)
{
	struct reader *in = &reader->in;
	struct pod *pod = reader->pod;
	const struct value *gates = read_objects(reader, spec, "schedulingGates");
	const struct value *affinity = read_object(in, read_object(in, spec, "affinity"), "nodeAffinity");
	const struct value *required =
	        read_object(in, affinity, "requiredDuringSchedulingIgnoredDuringExecution");
	const struct value *terms = read_objects(reader, required, "nodeSelectorTerms");

	pod->selected_hostname = read_string(in, read_object(in, spec, "nodeSelector"), HOSTNAME_LABEL);
	RESERVE(reader, pod->gates, value_count(gates));
	VALUE_FOREACH (gate, gates)
		PUSH(pod->gates) = text_or(read_string(in, gate, "name"), "");
	RESERVE(reader, pod->placements, value_count(terms));
	VALUE_FOREACH (term, terms)
		PUSH(pod->placements) = (struct placement){
		        .node_name = read_only_value(reader, term, "matchFields", "metadata.name"),
		        .hostname = read_only_value(reader, term, "matchExpressions", HOSTNAME_LABEL)};
}

static void read_spec(struct pod_reader *reader, const struct value *spec)
{
	struct pod *pod = reader->pod;
	const struct value *readiness_gates = read_objects(reader, spec, "readinessGates");

	pod->node = read_string(&reader->in, spec, "nodeName");
	pod->restart_policy = read_restart_policy(spec, RESTART_ALWAYS);
	pod->grace_period = SECONDS(30);
	if (value_get(spec, "terminationGracePeriodSeconds"))
		pod->grace_period = read_seconds(reader, spec, "terminationGracePeriodSeconds");
	pod->priority = read_integer(&reader->in, spec, "priority");
	VALUE_FOREACH (volume, read_objects(reader, spec, "volumes"))
		pod->local_storage |= value_get(volume, "emptyDir") || value_get(volume, "hostPath");
	RESERVE(reader, pod->readiness_gates, value_count(readiness_gates));
	VALUE_FOREACH (gate, readiness_gates)
		PUSH(pod->readiness_gates) = text_or(read_string(&reader->in, gate, "conditionType"), "");
	read_scheduling(reader, spec);
}

static void read_status(struct pod_reader *reader, const struct value *status)
{
	struct reader *in = &reader->in;
	struct pod *pod = reader->pod;
	const struct value *conditions = read_objects(reader, status, "conditions");
	const char *phase = read_string(in, status, "phase");

	for (enum phase known = PHASE_PENDING; known <= PHASE_UNKNOWN; known++)
		if (streq(phase, phase_name(known)))
			pod->phase = known;
	pod->reason = read_string(in, status, "reason");
	pod->message = read_string(in, status, "message");
	read_activity(reader, status, "startTime");
	RESERVE(reader, pod->conditions, value_count(conditions));
	VALUE_FOREACH (condition, conditions) {
		read_activity(reader, condition, "lastProbeTime");
		PUSH(pod->conditions) = (struct condition){
		        .type = read_string(in, condition, "type"),
		        .status = read_string(in, condition, "status"),
		        .reason = read_string(in, condition, "reason"),
		        .message = read_string(in, condition, "message"),
		        .changed_at = read_activity(reader, condition, "lastTransitionTime")};
	}
}

static struct cause read_cause(struct pod_reader *reader, const struct value *state)
{
	read_activity(reader, state, "startedAt");
	read_activity(reader, state, "finishedAt");
	return (struct cause){.reason = read_string(&reader->in, state, "reason"),
	                      .message = read_string(&reader->in, state, "message"),
	                      .exit_code = read_integer(&reader->in, state, "exitCode")};
}

static void read_container_status(struct pod_reader *reader, const struct value *status,
                                  struct container *container)
{
	struct reader *in = &reader->in;
	const struct value *state = read_object(in, status, "state");
	const struct value *running = read_object(in, state, "running");
	const struct value *waiting = read_object(in, state, "waiting");
	const struct value *terminated = read_object(in, state, "terminated");
	const struct value *last = read_object(in, read_object(in, status, "lastState"), "terminated");

	/* Should a status claim several states, the liveliest wins. With none, the API says it is waiting. */
	if (running) {
		container->state = CONTAINER_RUNNING;
		container->current = read_cause(reader, running);
		container->started_at = read_timestamp(in, running, "startedAt");
	} else if (terminated && !waiting) {
		container->state = CONTAINER_TERMINATED;
		container->current = read_cause(reader, terminated);
		container->started_at = read_timestamp(in, terminated, "startedAt");
	} else {
		container->state = CONTAINER_WAITING;
		container->current = read_cause(reader, waiting);
	}
	container->last = read_cause(reader, last);
	container->terminated_before = last != NULL;
	container->ready = read_bool(in, status, "ready");
	container->restarts = clamp(read_integer(in, status, "restartCount"), 0, INT32_MAX);
}

static struct container *add_container(struct pod_reader *reader, enum container_kind kind,
                                       const struct value *entry)
{
	struct pod *pod = reader->pod;
	struct container *container = &PUSH(pod->containers);

	container->name = text_or(read_string(&reader->in, entry, "name"), "");
	container->kind = kind;
	container->sidecar = kind == CONTAINER_INIT && streq(value_text(entry, "restartPolicy"), "Always");
	if (kind == CONTAINER_EPHEMERAL)
		container->restart_policy = RESTART_NEVER;
	else
		container->restart_policy = read_restart_policy(entry, pod->restart_policy);
	return container;
}

/* The container that a status is about. A status that fits none gets its own, so that it is never lost. */
static struct container *container_for(struct pod_reader *reader, enum container_kind kind,
                                       const struct value *status)
{
	const char *name = value_text(status, "name");

	ARRAY_FOREACH (container, reader->pod->containers)
		if (container->kind == kind && container->state == CONTAINER_UNREPORTED &&
		    streq(container->name, name))
			return container;
	return add_container(reader, kind, status);
}

static int read_containers(struct pod_reader *reader, const struct value *spec, const struct value *status,
                           struct error *err)
{
	size_t declared = 0, reported = 0;

	for (size_t kind = 0; kind < LENGTH_OF(container_keys); kind++) {
		declared += value_count(read_objects(reader, spec, container_keys[kind].declared));
		reported += value_count(read_objects(reader, status, container_keys[kind].reported));
	}
	if (declared > LIMIT_CONTAINERS || reported > LIMIT_CONTAINERS)
		return fail_limit(err, "it has more than the limit of %d containers", LIMIT_CONTAINERS);
	RESERVE(reader, reader->pod->containers, declared + reported);
	for (enum container_kind kind = CONTAINER_INIT; kind <= CONTAINER_EPHEMERAL; kind++) {
		VALUE_FOREACH (entry, read_objects(reader, spec, container_keys[kind].declared))
			add_container(reader, kind, entry);
		VALUE_FOREACH (entry, read_objects(reader, status, container_keys[kind].reported))
			read_container_status(reader, entry, container_for(reader, kind, entry));
	}
	return 0;
}

int pod_parse(const struct value *object, struct pod **parsed, struct error *err)
{
	struct arena arena = {0};
	AUTO(pod_free) struct pod *pod = arena_alloc(&arena, 1, sizeof *pod);
	pod->arena = arena;

	struct pod_reader reader = {.in = {.arena = &pod->arena}, .pod = pod};
	const struct value *spec = read_object(&reader.in, object, "spec");
	const struct value *status = read_object(&reader.in, object, "status");

	read_metadata(&reader, read_object(&reader.in, object, "metadata"));
	read_spec(&reader, spec);
	read_status(&reader, status);
	if (!pod->name)
		return fail(err, FAILURE_INPUT, "line %u: a pod has no metadata.name", object->line);
	if (read_containers(&reader, spec, status, err) < 0)
		return fail_within(err, "pod %.253s", pod->name);
	if (reader_finish(&reader.in, err) < 0)
		return fail_within(err, "pod %.253s", pod->name);
	*parsed = TAKE(pod);
	return 0;
}
