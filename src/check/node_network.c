/* Compares the addresses in a manifest with each other, and with the node's. */
#include "node_network.h"

#include <strings.h>

#include "guard/check/addresses.h"
#include "guard/check/certificate_files.h"
#include "guard/model/probe.h"

/* The probes of the container that runs the program. */
struct program_probes {
	struct pod_probes all;
	struct named_probe {
		const char *name;
		const struct probe *probe;
		/* The host is empty for the pod's own address. */
		struct address address;
	} items[3];
	size_t count;
};

static void program_probes_clear(struct program_probes *probes)
{
	pod_probes_clear(&probes->all);
}

static void add_probe(struct program_probes *probes, const char *name, const struct probe *probe)
{
	if (probe->kind != PROBE_HTTP && probe->kind != PROBE_TCP)
		return;

	struct named_probe *added = &probes->items[probes->count++];
	*added = (struct named_probe){
	        .name = name, .probe = probe, .address = {.port = probe->port, .tls = probe->https}};
	address_set_host(&added->address, text_or(probe->host, ""));
}

static void read_probes(const struct inspection *inspection, struct program_probes *probes)
{
	pod_probes_read(inspection->manifest, &probes->all);
	ARRAY_FOREACH (container, probes->all.containers) {
		if (!streq(container->name, value_text(inspection->component.container, "name")))
			continue;
		add_probe(probes, "startupProbe", &container->startup);
		add_probe(probes, "livenessProbe", &container->liveness);
		add_probe(probes, "readinessProbe", &container->readiness);
		return;
	}
}

static void advise_own_address(struct inspection *inspection)
{
	AUTO(strings_clear) struct strings addresses = {0};
	AUTO(buffer_clear) struct buffer list = {0};

	node_addresses(&addresses);
	strings_join(&addresses, ", ", &list);
	checks_advise(
	        inspection->checks,
	        "If this is another node's manifest, start from this node's. Otherwise use one of its addresses: %.200s",
	        text_or(list.data, "it has only loopback"));
}

/*
 * An address that the node does not have may still lead to it, through NAT or as a virtual address. Whoever
 * set that up has also put it into the server's certificate.
 */
static void inspect_outward_address(struct inspection *inspection, const char *what,
                                    const struct address *address, const char *certificate_flag)
{
	AUTO(certificates_clear) struct certificates certificate = {0};
	const struct pem source = {.file = component_flag(&inspection->component, certificate_flag)};
	const char *subject = arena_format(&inspection->arena, "%s=%s", what, address->host);

	if (address_owner(address) != ADDRESS_FOREIGN)
		return;
	if (!node_read_certificates(inspection->node, &inspection->component, source, &certificate) ||
	    certificate_names(&certificate, address->host)) {
		inspection_doubt(inspection, subject, "%s names %s, which is not an address of this node",
		                 what, address->host);
		checks_advise(inspection->checks, "That is right only behind NAT, or for a virtual address");
		return;
	}
	inspection_fail(
	        inspection, subject,
	        "%s names %s, which is neither an address of this node nor in the certificate of --%s", what,
	        address->host, certificate_flag);
	advise_own_address(inspection);
}

/* What etcd tells others to dial, where it must listen for them, and what it presents there. */
static const struct {
	const char *advertises, *listens, *certificate;
} etcd_sides[] = {
        {"advertise-client-urls", "listen-client-urls", "cert-file"},
        {"initial-advertise-peer-urls", "listen-peer-urls", "peer-cert-file"},
};

void inspect_addresses(struct inspection *inspection)
{
	const struct component *component = &inspection->component;
	AUTO(addresses_clear) struct addresses listened = addresses_listened_on(component);
	AUTO(program_probes_clear) struct program_probes probes = {0};
	bool is_etcd = component->program == PROGRAM_ETCD;

	inspection->has_judged = listened.count > 0;
	ARRAY_FOREACH (address, listened) {
		if (address_owner(address) != ADDRESS_FOREIGN)
			continue;
		inspection_fail(
		        inspection, flag_subject(inspection, address->flag, address->host),
		        "--%s names %s, which is not an address of this node, so nothing can listen on it",
		        address->flag, address->host);
		advise_own_address(inspection);
	}

	for (size_t i = 0; is_etcd && i < LENGTH_OF(etcd_sides); i++) {
		AUTO(addresses_clear) struct addresses advertised = {0};
		const char *flag = arena_format(&inspection->arena, "--%s", etcd_sides[i].advertises);

		addresses_add_flag(&advertised, component, etcd_sides[i].advertises);
		ARRAY_FOREACH (address, advertised)
			inspect_outward_address(inspection, flag, address, etcd_sides[i].certificate);
	}
	if (component->program == PROGRAM_API_SERVER) {
		struct address advertised = {0};

		address_set_host(&advertised, text_or(component_flag(component, "advertise-address"), ""));
		inspect_outward_address(inspection, "--advertise-address", &advertised, "tls-cert-file");
	}

	read_probes(inspection, &probes);
	ARRAY_FOREACH (probe, probes)
		inspect_outward_address(inspection, probe->name, &probe->address,
		                        is_etcd ? "cert-file" : "tls-cert-file");
}

/* Whether a process outside the control plane listens there, which may be a proxy for the program. */
static bool may_be_proxied(const struct inspection *inspection, const struct address *address)
{
	const struct value *spec = value_get(inspection->manifest->document.root, "spec");
	AUTO(addresses_clear) struct addresses live = addresses_listened_on(&inspection->live);
	struct address place = *address;
	struct process_name holder;

	if (value_count(value_get(spec, "containers")) > 1 || value_first(value_get(spec, "initContainers")))
		return true;
	if (!inspection->node || !inspection->component.host_network || addresses_serving(&live, address))
		return false;
	if (!place.is_ip)
		address_set_host(&place, "0.0.0.0");
	if (!address_is_taken(&place, &holder))
		return false;
	for (enum program program = PROGRAM_ETCD; program <= PROGRAM_SCHEDULER; program++)
		if (process_is_named(&holder, program_info(program)->name))
			return false;
	return true;
}

static void inspect_advertised_ports(struct inspection *inspection, const char *advertises,
                                     const char *listens)
{
	AUTO(addresses_clear) struct addresses advertised = {0}, listened = {0};

	addresses_add_flag(&advertised, &inspection->component, advertises);
	addresses_add_flag(&listened, &inspection->component, listens);
	if (listened.count == 0 || listened.incomplete)
		return;

	ARRAY_FOREACH (address, advertised) {
		const struct address *listener = addresses_serving(&listened, address);
		const char *text = address_text(&inspection->arena, address);
		/* Any other address may be that of a router, which forwards from one port to another. */
		bool is_ours = inspection->node && address_owner(address) == ADDRESS_OURS;

		ARRAY_FOREACH (other, listened)
			is_ours |= streq(other->host, address->host);
		if (!is_ours || (listener && listener->tls == address->tls) ||
		    may_be_proxied(inspection, address))
			continue;
		inspection_fail(inspection, flag_subject(inspection, advertises, text),
		                "--%s names %s://%s, but --%s does not listen there", advertises,
		                address->tls ? "https" : "http", text, listens);
		checks_advise(inspection->checks, "Give both flags the same scheme, address and port");
	}
}

static void inspect_port_holder(struct inspection *inspection, const struct address *address)
{
	AUTO(addresses_clear) struct addresses live = addresses_listened_on(&inspection->live);
	const char *text = address_text(&inspection->arena, address);
	const char *flag = streq(address->flag, "bind-address") ? "secure-port" : address->flag;
	const char *subject = flag_subject(inspection, flag, text);
	bool live_may_hold_it = live.incomplete && inspection->node->live;
	struct process_name holder;

	if (!address_is_taken(address, &holder))
		return;
	ARRAY_FOREACH (old, live)
		live_may_hold_it |= old->port == address->port;

	/* The old pod lets go before the new one starts. If the live one is down, an older one may linger. */
	bool is_same_program = process_is_named(&holder, program_info(inspection->component.program)->name);
	if (is_same_program && (live_may_hold_it || !inspection->node->live_runs))
		return;
	if (live_may_hold_it && (holder.pid == 0 || live.incomplete))
		return;

	if (holder.pid)
		inspection_fail(inspection, subject, "--%s needs %s, but %s (process %d) listens there", flag,
		                text, holder.name, holder.pid);
	else
		inspection_fail(inspection, subject, "--%s needs %s, but another process listens there", flag,
		                text);
	checks_advise(inspection->checks, "Stop that process, or choose another port");
}

void inspect_ports(struct inspection *inspection)
{
	const struct component *component = &inspection->component;
	AUTO(addresses_clear) struct addresses listened = addresses_listened_on(component);
	bool shares_ports = flag_is_true(component_flag(component, "permit-port-sharing")) ||
	                    flag_is_true(component_flag(component, "socket-reuse-port"));

	inspection->has_judged = listened.count > 0;
	for (size_t i = 0; component->program == PROGRAM_ETCD && i < LENGTH_OF(etcd_sides); i++)
		inspect_advertised_ports(inspection, etcd_sides[i].advertises, etcd_sides[i].listens);
	if (shares_ports)
		return;

	ARRAY_FOREACH (address, listened) {
		const struct addresses before = {.items = listened.items,
		                                 .count = (size_t)(address - listened.items)};
		const struct address *other = addresses_serving(&before, address);
		const char *text = address_text(&inspection->arena, address);

		if (other && other->is_ip && address->is_ip && !streq(other->flag, address->flag)) {
			inspection_fail(inspection, flag_subject(inspection, address->flag, text),
			                "--%s needs %s, but so does --%s", address->flag, text, other->flag);
			checks_advise(inspection->checks, "Give each a port of its own");
		} else if (inspection->node) {
			inspect_port_holder(inspection, address);
		}
	}
}

/* The listener that the probe reaches, or NULL. Without a host it asks at the pod's own address. */
static const struct address *listener_for(const struct addresses *listened, const struct address *asked)
{
	if (asked->host[0])
		return addresses_serving(listened, asked);
	ARRAY_FOREACH (listener, *listened)
		if (listener->port == asked->port && !address_is_loopback(listener))
			return listener;
	return NULL;
}

static void fail_unheard_probe(struct inspection *inspection, const struct named_probe *probe,
                               const struct addresses *listened)
{
	AUTO(buffer_clear) struct buffer places = {0};
	const char *asked =
	        arena_format(&inspection->arena, "port %d of the pod's address", probe->address.port);
	bool is_etcd = inspection->component.program == PROGRAM_ETCD;

	if (probe->address.host[0])
		asked = address_text(&inspection->arena, &probe->address);
	ARRAY_FOREACH (listener, *listened) {
		buffer_separate(&places, ", ");
		buffer_puts(&places, address_text(&inspection->arena, listener));
	}
	inspection_fail(inspection, arena_format(&inspection->arena, "%s=%s", probe->name, asked),
	                "the %s asks at %s, but by %s the program listens on %.200s", probe->name, asked,
	                is_etcd ? "--listen-metrics-urls and the other --listen flags"
	                        : "--bind-address and --secure-port",
	                text_or(places.data, "nothing"));
	checks_advise(inspection->checks, "Change the probes together with the flags");
}

/* The flag that keeps an anonymous request for `path` from the API server, or NULL. */
static const char *bars_anonymous(const struct inspection *inspection, const char *path)
{
	const struct component *component = &inspection->component;
	AUTO(document_clear) struct document config = {0};

	if (flag_is_false(component_flag(component, "anonymous-auth")))
		return "anonymous-auth";
	if (!node_file_parse(inspection->node, component, component_flag(component, "authentication-config"),
	                     &config))
		return NULL;

	const struct value *anonymous = value_get(config.root, "anonymous");
	const struct value *conditions = value_get(anonymous, "conditions");
	if (streq(value_text(anonymous, "enabled"), "false"))
		return "authentication-config";
	VALUE_FOREACH (condition, conditions)
		if (streq(value_text(condition, "path"), path))
			return NULL;
	return value_first(conditions) ? "authentication-config" : NULL;
}

static void inspect_probe_request(struct inspection *inspection, const struct named_probe *named)
{
	const struct probe *probe = named->probe;
	enum program program = inspection->component.program;
	const char *path =
	        arena_format(&inspection->arena, "%.*s", (int)strcspn(probe->path, "?"), probe->path);
	const char *subject = arena_format(&inspection->arena, "%s=%s", named->name, path);
	struct suggestion meant = {.word = path};

	/* Any path may be served, but not one that is a slip of the finger away from these. */
	suggestion_offer(&meant, program == PROGRAM_ETCD ? "/health" : "/healthz");
	suggestion_offer(&meant, "/livez");
	suggestion_offer(&meant, "/readyz");
	if (meant.best && !streq(meant.best, path) && !strchr(path + 1, '/')) {
		inspection_fail(inspection, subject, "the %s asks for %.80s, which %s does not serve",
		                named->name, path, program_info(program)->name);
		checks_advise(inspection->checks, "Ask for %s", meant.best);
		return;
	}

	for (size_t i = 0; i < probe->header_count; i++)
		if (strcasecmp(probe->headers[i].name, "Authorization") == 0)
			return;
	const char *flag = program == PROGRAM_API_SERVER ? bars_anonymous(inspection, path) : NULL;
	if (!flag)
		return;
	inspection_fail(inspection, flag_subject(inspection, flag, path),
	                "--%s turns away anonymous requests for %.80s, so the %s gets 401 and fails", flag,
	                path, named->name);
	checks_advise(
	        inspection->checks,
	        "Allow only the probes' paths: list them under anonymous.conditions in --authentication-config, and leave out --anonymous-auth");
}

static void inspect_probe(struct inspection *inspection, const struct named_probe *named,
                          const struct addresses *listened)
{
	const struct component *component = &inspection->component;
	const struct address *asked = &named->address, *listener = listener_for(listened, asked);
	const char *subject = arena_format(&inspection->arena, "%s=%d", named->name, asked->port);

	/* Another machine may answer there. Whether one should is for the check of addresses to say. */
	if (asked->host[0] &&
	    (!component->host_network || (inspection->node && address_owner(asked) != ADDRESS_OURS)))
		return;
	inspection->has_judged = true;
	if (!listener && !may_be_proxied(inspection, asked))
		fail_unheard_probe(inspection, named, listened);
	if (!listener || named->probe->kind != PROBE_HTTP)
		return;

	if (listener->tls != asked->tls) {
		inspection_fail(inspection, subject, "the %s speaks %s to port %d, where --%s serves %s",
		                named->name, asked->tls ? "HTTPS" : "HTTP", asked->port, listener->flag,
		                listener->tls ? "HTTPS" : "HTTP");
		checks_advise(inspection->checks, "Correct the probe's scheme or its port");
	} else if (listener->tls && flag_is_true(component_flag(component, "client-cert-auth")) &&
	           !streq(listener->flag, "listen-peer-urls")) {
		inspection_fail(
		        inspection, subject,
		        "the %s has no client certificate, which --client-cert-auth demands on port %d",
		        named->name, asked->port);
		checks_advise(inspection->checks, "Probe an http address of --listen-metrics-urls");
	} else {
		inspect_probe_request(inspection, named);
	}
}

void inspect_probes(struct inspection *inspection)
{
	AUTO(addresses_clear) struct addresses listened = addresses_listened_on(&inspection->component);
	AUTO(program_probes_clear) struct program_probes probes = {0};

	if (listened.incomplete)
		return;
	read_probes(inspection, &probes);
	/* The three probes mostly share a fault, and it is enough to say it once. */
	ARRAY_FOREACH (probe, probes) {
		size_t answers = inspection->checks->list.count;

		inspect_probe(inspection, probe, &listened);
		if (inspection->checks->list.count > answers)
			return;
	}
}
