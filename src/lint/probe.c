/* Probes and hooks, which share their handlers. */
#include "internal.h"

#include <inttypes.h>

enum {
	DEFAULT_GRACE_SECONDS = 30
};

static bool declares_port(const struct field *container, const char *name)
{
	FIELD_FOREACH (port, field_get(container, "ports"))
		if (streq(field_text(port, "name"), name))
			return true;
	return false;
}

static void check_port(struct review *review, const struct field *port, const struct field *container)
{
	if (port->is_number) {
		expect_range(review, port, 1, UINT16_MAX);
		return;
	}
	expect_format(review, port, FORMAT_PORT_NAME);
	if (port->present && !declares_port(container, port->text))
		warn(review, port,
		     "the container has no port named \"%.80s\", so this can never succeed: name one in ports, or give the number",
		     port->text);
}

static void check_sleep(struct review *review, const struct field *seconds)
{
	const struct field *grace = field_get(review->spec, "terminationGracePeriodSeconds");
	int64_t longest = grace->present ? grace->number : DEFAULT_GRACE_SECONDS;

	/* The kubelet makes one second of a negative grace period. */
	if (longest < 0)
		longest = 1;
	if (seconds->number < 0 || seconds->number > longest)
		refuse(review, seconds,
		       "must be from 1 to the pod's terminationGracePeriodSeconds, which is %" PRId64,
		       longest);
	else if (seconds->number == 0)
		object_to(review, error_before(review, KUBELET_HEEDS_FEATURE_GATES), seconds,
		          "a kubelet up to 1.34 needs at least 1: change it, or remove the hook");
}

static void check_handler(struct review *review, const struct field *handler, const struct field *container)
{
	const struct field *http = field_get(handler, "httpGet");

	if (field_has(handler, "exec"))
		require(review, field_get(field_get(handler, "exec"), "command"));
	if (field_has(handler, "grpc"))
		require_range(review, field_get(field_get(handler, "grpc"), "port"), 1, UINT16_MAX);
	if (field_has(handler, "sleep"))
		check_sleep(review, field_get(field_get(handler, "sleep"), "seconds"));
	check_port(review, field_get(field_get(handler, "tcpSocket"), "port"), container);
	check_port(review, field_get(http, "port"), container);
	FIELD_FOREACH (header, field_get(http, "httpHeaders"))
		expect_format(review, field_get(header, "name"), FORMAT_HEADER_NAME);
}

static void check_probe(struct review *review, const struct field *probe, const struct field *container)
{
	const struct field *grace = field_get(probe, "terminationGracePeriodSeconds");
	const struct field *successes = field_get(probe, "successThreshold");
	bool is_readiness = streq(probe->key, "readinessProbe");

	EXPECT_ONE_MEMBER(review, probe, "exec", "httpGet", "tcpSocket", "grpc");
	check_handler(review, probe, container);
	FIELD_FOREACH (member, probe)
		if (member->is_number && member != grace)
			expect_range(review, member, 0, INT64_MAX);
	expect_range(review, grace, 1, INT64_MAX);

	if (is_readiness && grace->present)
		refuse(review, grace, "a readiness probe stops no container, and cannot have it: remove it");
	if (!is_readiness && successes->number > 1)
		refuse(review, successes, "must be 1 in a liveness or startup probe: remove it");
}

static void check_stop_signal(struct review *review, const struct field *signal)
{
	const struct field *os = field_get(review->spec, "os");

	if (!signal->present)
		return;
	expect_not_empty(review, signal);
	if (!os->present)
		refuse(review, signal, "needs spec.os.name: add that, or remove this");
	if (streq(field_text(os, "name"), "windows"))
		EXPECT_CHOICE(review, signal, "SIGKILL", "SIGTERM");
}

void check_probes_and_hooks(struct review *review, const struct field *container)
{
	const struct field *lifecycle = field_get(container, "lifecycle");

	FIELD_FOREACH (member, container)
		if (IS_ONE_OF(member->key, "livenessProbe", "readinessProbe", "startupProbe"))
			check_probe(review, member, container);

	FIELD_FOREACH (hook, lifecycle)
		if (IS_ONE_OF(hook->key, "postStart", "preStop")) {
			EXPECT_ONE_MEMBER(review, hook, "exec", "httpGet", "tcpSocket", "sleep");
			check_handler(review, hook, container);
		}
	check_stop_signal(review, field_get(lifecycle, "stopSignal"));
}
