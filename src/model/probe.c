/* Reads the probes of a manifest's containers, and fills in the API's defaults. */
#include "guard/model/probe.h"

#define PORT_MAX 65535

/* The API takes zero for "not set". */
static int64_t positive_or(const struct value *object, const char *key, int64_t otherwise)
{
	int64_t number = parse_number(text_or(value_text(object, key), ""));

	if (number <= 0 || number > INT32_MAX)
		return otherwise;
	return number;
}

static const char *copy_text(struct arena *arena, const struct value *object, const char *key)
{
	return arena_strdup(arena, text_or(value_text(object, key), NULL));
}

/* The number of a port that is given by number, or by the name of one of the container's ports; else 0. */
static int64_t find_port(const struct value *action, const struct value *container)
{
	const char *name = value_text(action, "port");

	VALUE_FOREACH (port, value_get(container, "ports"))
		if (name && streq(value_text(port, "name"), name))
			return positive_or(port, "containerPort", 0);
	return positive_or(action, "port", 0);
}

static void read_http(struct arena *arena, const struct value *action, struct probe *probe)
{
	const struct value *headers = value_get(action, "httpHeaders");
	const char *path = text_or(value_text(action, "path"), "/");

	probe->https = streq(value_text(action, "scheme"), "HTTPS");
	probe->path = arena_format(arena, "/%s", path + (path[0] == '/'));
	probe->headers = arena_alloc(arena, value_count(headers), sizeof(*probe->headers));
	VALUE_FOREACH (header, headers)
		probe->headers[probe->header_count++] = (struct probe_header){
		        .name = text_or(copy_text(arena, header, "name"), ""),
		        .value = text_or(copy_text(arena, header, "value"), ""),
		};
}

static struct probe unsupported(const char *why)
{
	return (struct probe){.kind = PROBE_UNSUPPORTED, .unsupported = why};
}

static struct probe read_probe(struct arena *arena, const struct value *spec, const struct value *container,
                               const char *key)
{
	const struct value *object = value_get(container, key);
	const struct value *action;

	if (!object)
		return (struct probe){.kind = PROBE_NONE};

	struct probe probe = {
	        .host_network = streq(value_text(spec, "hostNetwork"), "true"),
	        .timeout = SECONDS(positive_or(object, "timeoutSeconds", 1)),
	        .initial_delay = SECONDS(positive_or(object, "initialDelaySeconds", 0)),
	        .period = SECONDS(positive_or(object, "periodSeconds", 10)),
	        .success_threshold = positive_or(object, "successThreshold", 1),
	        .failure_threshold = positive_or(object, "failureThreshold", 3),
	};
	if (value_get(object, "exec")) {
		probe.kind = PROBE_UNSUPPORTED;
		probe.unsupported = "only the kubelet runs an exec probe";
		return probe;
	}
	if ((action = value_get(object, "httpGet"))) {
		probe.kind = PROBE_HTTP;
		probe.host = copy_text(arena, action, "host");
		read_http(arena, action, &probe);
	} else if ((action = value_get(object, "tcpSocket"))) {
		probe.kind = PROBE_TCP;
		probe.host = copy_text(arena, action, "host");
	} else if ((action = value_get(object, "grpc"))) {
		probe.kind = PROBE_GRPC;
		probe.service = copy_text(arena, action, "service");
	} else {
		return unsupported("the probe is of no kind that we know");
	}

	int64_t port = find_port(action, container);
	if (port == 0 || port > PORT_MAX)
		return unsupported(
		        "the probe's port is neither a port number nor the name of one of the container's ports");
	probe.port = (int)port;
	return probe;
}

static void add_container(struct pod_probes *probes, const struct value *spec, const struct value *container)
{
	struct arena *arena = &probes->arena;
	struct probed_container probed = {
	        .name = text_or(copy_text(arena, container, "name"), ""),
	        .image = text_or(copy_text(arena, container, "image"), ""),
	        .is_sidecar = streq(value_text(container, "restartPolicy"), "Always"),
	        .never_pulls = streq(value_text(container, "imagePullPolicy"), "Never"),
	        .has_post_start = value_get(value_get(container, "lifecycle"), "postStart") != NULL,
	        .startup = read_probe(arena, spec, container, "startupProbe"),
	        .readiness = read_probe(arena, spec, container, "readinessProbe"),
	        .liveness = read_probe(arena, spec, container, "livenessProbe"),
	};

	ARRAY_APPEND(probes->containers, probed);
}

void pod_probes_read(const struct manifest *manifest, struct pod_probes *probes)
{
	const struct value *spec = value_get(manifest->document.root, "spec");
	int64_t grace = parse_number(text_or(value_text(spec, "terminationGracePeriodSeconds"), "30"));

	*probes = (struct pod_probes){
	        .restarts_always = streq(text_or(value_text(spec, "restartPolicy"), "Always"), "Always"),
	        .grace_period = SECONDS(clamp(grace, 0, INT32_MAX)),
	};
	VALUE_FOREACH (container, value_get(spec, "initContainers")) {
		if (streq(value_text(container, "restartPolicy"), "Always"))
			add_container(probes, spec, container);
		else
			ARRAY_APPEND(probes->init_images,
			             text_or(copy_text(&probes->arena, container, "image"), ""));
	}
	VALUE_FOREACH (container, value_get(spec, "containers"))
		add_container(probes, spec, container);
}

void pod_probes_clear(struct pod_probes *probes)
{
	ARRAY_CLEAR(probes->containers);
	ARRAY_CLEAR(probes->init_images);
	arena_clear(&probes->arena);
}

msec_t probe_allowance(const struct probe *probe)
{
	const msec_t a_year = MINUTES(365 * 24 * 60);

	/* Both factors can be as large as a manifest likes. */
	return probe->initial_delay +
	       earlier(probe->period, a_year) * earlier(probe->failure_threshold, 1000000);
}

void probe_result_set(struct probe_result *result, enum probe_outcome outcome, const char *format, ...)
{
	va_list arguments;

	result->outcome = outcome;
	va_start(arguments, format);
	vsnprintf(result->detail, sizeof result->detail, format, arguments);
	va_end(arguments);
}
