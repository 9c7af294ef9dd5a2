/* A container's name, image, ports and restart policy, and what sets an init container apart. */
#include "internal.h"

#include <inttypes.h>

/* Go trims Unicode's spaces too, of which people paste only the no-break space. */
/* With hostNetwork, every port is one of the host's, whether it says so or not. */
static void check_host_port(struct review *review, const struct field *port, struct field_index *taken)
{
	const struct field *number = field_get(port, "hostPort");

	if (number->number == 0 && field_is_true(review->spec, "hostNetwork"))
		number = field_get(port, "containerPort");
	if (number->number == 0)
		return;

	const char *protocol = text_or(field_text(port, "protocol"), "TCP");
	const char *address = arena_format(review->arena, "%s/%s/%" PRId64, protocol,
	                                   field_text(port, "hostIP"), number->number);
	const struct field *earlier = field_index_add(taken, address, number);
	if (earlier)
		refuse(review, number,
		       "line %u takes the host's port %" PRId64 " already: change or remove one of them",
		       earlier->line, number->number);
}

static void check_ports(struct review *review, const struct field *ports, struct field_index *host_ports)
{
	AUTO(field_index_clear) struct field_index names = {0};

	FIELD_FOREACH (port, ports) {
		expect_format_unless_empty(review, field_get(port, "name"), FORMAT_PORT_NAME);
		expect_unique(review, &names, field_get(port, "name"), "port");
		require_range(review, field_get(port, "containerPort"), 1, UINT16_MAX);
		expect_range(review, field_get(port, "hostPort"), 0, UINT16_MAX);
		check_host_port(review, port, host_ports);
	}
}

static void check_resize_policy(struct review *review, const struct field *policies)
{
	AUTO(field_index_clear) struct field_index resources = {0};

	FIELD_FOREACH (policy, policies) {
		const struct field *restart = field_get(policy, "restartPolicy");

		EXPECT_CHOICE(review, field_get(policy, "resourceName"), "cpu", "memory");
		expect_unique(review, &resources, field_get(policy, "resourceName"), "policy");
		EXPECT_CHOICE(review, restart, "NotRequired", "RestartContainer");
		if (streq(restart->text, "RestartContainer") &&
		    streq(field_text(review->spec, "restartPolicy"), "Never"))
			object_to(review, error_from(review, 28), restart,
			          "must be NotRequired in a pod whose restartPolicy is Never");
	}
}

static void check_any_container(struct review *review, const struct field *container,
                                struct field_index *host_ports)
{
	const struct field *name = field_get(container, "name");

	expect_format(review, name, FORMAT_DNS_LABEL);
	expect_unique(review, &review->containers, name, "container");
	check_image_name(review, field_get(container, "image"));
	check_ports(review, field_get(container, "ports"), host_ports);
	check_environment(review, container);
	check_mounts(review, container);
	check_container_resources(review, field_get(container, "resources"));
	check_resize_policy(review, field_get(container, "resizePolicy"));
	check_container_security(review, field_get(container, "securityContext"));
}

static void check_main_container(struct review *review, const struct field *container)
{
	const struct field *restart = field_get(container, "restartPolicy");

	check_probes_and_hooks(review, container);
	if (restart->present)
		object_to(
		        review, error_before(review, KUBELET_HEEDS_FEATURE_GATES), restart,
		        "a kubelet up to 1.34 allows it only in an init container: move it to the pod's spec");
	if (!field_is_true(review->spec, "hostNetwork"))
		return;

	FIELD_FOREACH (port, field_get(container, "ports")) {
		const struct field *host_port = field_get(port, "hostPort");

		if (host_port->number != 0 && host_port->number != field_number(port, "containerPort"))
			refuse(review, host_port, "with hostNetwork it must equal containerPort: remove it");
	}
}

static void check_init_container(struct review *review, const struct field *container)
{
	const struct field *restart = field_get(container, "restartPolicy"),
	                   *resize = field_get(container, "resizePolicy");

	if (resize->first)
		object_to(review, error_before(review, KUBELET_HEEDS_FEATURE_GATES), resize,
		          "a kubelet up to 1.34 does not allow it in an init container: remove it");
	if (streq(restart->text, "Always")) {
		check_probes_and_hooks(review, container);
		return;
	}

	if (restart->present)
		object_to(
		        review, error_before(review, KUBELET_HEEDS_FEATURE_GATES), restart,
		        "a kubelet up to 1.34 allows only Always in an init container: change or remove it");
	else if (field_get(container, "restartPolicyRules")->first)
		refuse(review, restart, "is missing, and restartPolicyRules need it: add it, or remove them");
	FIELD_FOREACH (member, container)
		if (IS_ONE_OF(member->key, "lifecycle", "livenessProbe", "readinessProbe", "startupProbe"))
			refuse(review, member,
			       "an init container can have it only as a sidecar, with restartPolicy Always: remove it");
}

void check_containers(struct review *review)
{
	AUTO(field_index_clear) struct field_index shared_host_ports = {0};

	FIELD_FOREACH (container, field_get(review->spec, "containers")) {
		check_any_container(review, container, &shared_host_ports);
		check_main_container(review, container);
	}

	/* Init containers run one at a time, so each has the host's ports to itself. */
	FIELD_FOREACH (container, field_get(review->spec, "initContainers")) {
		AUTO(field_index_clear) struct field_index host_ports = {0};

		check_any_container(review, container, &host_ports);
		check_init_container(review, container);
	}
}
