/* Plays both ends of each connection on paper, from the files that the two programs would read. */
#include "node_clients.h"

#include "guard/check/addresses.h"
#include "guard/check/certificate_files.h"
#include "node_flags.h"

static void advise_renewal(struct inspection *inspection, const struct certificate_file *file)
{
	const char *name = file->is_authority ? NULL : certificate_renew_name(file->path);

	if (name)
		checks_advise(inspection->checks, "Put a good one there, as 'kubeadm certs renew %s' does",
		              name);
	else
		checks_advise(inspection->checks, "Correct the flag, or replace the file");
}

void inspect_certificates(struct inspection *inspection)
{
	AUTO(certificate_files_clear) struct certificate_files files = {0};

	certificate_files_add_component(&files, inspection->node, &inspection->component);
	ARRAY_FOREACH (file, files) {
		const char *subject = flag_subject(inspection, file->flag, file->problem);

		if (inspection_others_write(inspection, file->path))
			continue;
		inspection->has_judged |= !file->is_unread;
		if (file->is_unread) {
			inspection_doubt(inspection, subject, "--%s cannot be checked: %s", file->flag,
			                 file->problem);
			checks_advise(inspection->checks, "See that it is the right file");
		} else if (file->problem) {
			inspection_fail(inspection, subject, "--%s: %s", file->flag, file->problem);
			checks_advise(inspection->checks,
			              "Name a certificate in PEM, together with its own key if it has one");
		}
	}
}

void inspect_certificate_dates(struct inspection *inspection)
{
	AUTO(certificate_files_clear) struct certificate_files files = {0};
	msec_t now = inspection->node->now;

	certificate_files_add_component(&files, inspection->node, &inspection->component);
	ARRAY_FOREACH (file, files) {
		const char *what = file->is_authority ? "authority" : "certificate";

		if (file->certificates.count == 0 || inspection_others_write(inspection, file->path))
			continue;
		inspection->has_judged = true;
		if (file->validity.until < now) {
			inspection_fail(inspection, file->path, "--%s: the %s in %s expired at %s",
			                file->flag, what, file->path,
			                timestamp_text(file->validity.until).text);
			advise_renewal(inspection, file);
		} else if (file->validity.from > now + MINUTES(1)) {
			inspection_fail(inspection, file->path, "--%s: the %s in %s is not valid before %s",
			                file->flag, what, file->path,
			                timestamp_text(file->validity.from).text);
			checks_advise(
			        inspection->checks,
			        "This node's clock says %s: correct it, or that of the machine that made the file",
			        timestamp_text(now).text);
		}
	}
}

/* One end of a connection. A list of certificates is empty if there is none, or if we cannot read it. */
struct party {
	/* What messages call the certificate that it presents, and the authorities that it trusts. */
	const char *certificate_name, *authorities_name;
	struct certificates certificate, authorities;
};

struct client {
	struct party party;
	/* The file or the flag that has its addresses. */
	const char *name;
	struct addresses dialled;
	/* The name that it expects in the server's certificate, if not the host that it dials. */
	const char *server_name;
};

struct clients {
	struct client *items;
	size_t count;
};

static void party_clear(struct party *party)
{
	certificates_clear(&party->certificate);
	certificates_clear(&party->authorities);
}

static void clients_clear(struct clients *clients)
{
	ARRAY_FOREACH (client, *clients) {
		party_clear(&client->party);
		addresses_clear(&client->dialled);
	}
	ARRAY_CLEAR(*clients);
}

/* The other programs read the side files too. What they have is never hidden as a recent change. */
static struct node_view view_for(const struct inspection *inspection, const struct component *component)
{
	struct node_view view = *inspection->node;

	if (component != &inspection->component)
		view.ignores_changes_after = 0;
	return view;
}

static const char *read_flag(struct inspection *inspection, const struct component *component,
                             const char *flag, struct certificates *certificates)
{
	const struct node_view view = view_for(inspection, component);
	const char *path = component_flag(component, flag);
	AUTO_FREE char *host_path = component_host_path(component, path);

	if (component != &inspection->component || !inspection_others_write(inspection, host_path))
		node_read_certificates(&view, component, (struct pem){.file = path}, certificates);
	return arena_format(&inspection->arena, "%s's --%s=%.200s", program_info(component->program)->name,
	                    flag, text_or(path, ""));
}

static struct party read_server(struct inspection *inspection, const struct component *server)
{
	bool is_etcd = server->program == PROGRAM_ETCD;
	struct party party = {0};

	/* With certificates for single names, the server chooses one as the client connects. */
	if (!component_flag(server, "tls-sni-cert-key"))
		party.certificate_name = read_flag(
		        inspection, server, is_etcd ? "cert-file" : "tls-cert-file", &party.certificate);
	party.authorities_name = read_flag(inspection, server, is_etcd ? "trusted-ca-file" : "client-ca-file",
	                                   &party.authorities);
	return party;
}

static void add_etcd_client(struct inspection *inspection, const struct component *api_server,
                            struct clients *clients)
{
	struct client client = {.name = "kube-apiserver's --etcd-servers"};
	struct party *party = &client.party;

	addresses_add_flag(&client.dialled, api_server, "etcd-servers");
	party->certificate_name = read_flag(inspection, api_server, "etcd-certfile", &party->certificate);
	party->authorities_name = read_flag(inspection, api_server, "etcd-cafile", &party->authorities);
	ARRAY_APPEND(*clients, client);
}

static void add_kubeconfig(struct inspection *inspection, const struct component *component, const char *path,
                           struct clients *clients)
{
	const struct node_view view = view_for(inspection, component);
	AUTO(kube_config_clear) struct kube_config config = {0};
	struct address address = {0};

	if (!node_read_kubeconfig(&view, component, path, &config) || config.proxy_url ||
	    !address_parse_url(config.server, &address))
		return;

	const char *name = arena_format(&inspection->arena, "%.200s", path);
	struct client client = {.party = {.certificate_name = name, .authorities_name = name},
	                        .name = name,
	                        .server_name = arena_strdup(&inspection->arena, config.tls_server_name)};
	ARRAY_APPEND(client.dialled, address);
	node_read_certificates(&view, component, config.authority, &client.party.authorities);
	/* A client with a token gets in even if its certificate is refused. */
	if (!config.token && !config.token_file)
		node_read_certificates(&view, component, config.certificate, &client.party.certificate);
	ARRAY_APPEND(*clients, client);
}

static void find_clients(struct inspection *inspection, struct clients *clients)
{
	static const char *const kubeconfigs[] = {"admin.conf", "kubelet.conf", "controller-manager.conf",
	                                          "scheduler.conf"};
	const struct node_view *node = inspection->node;
	const struct component *api_server = control_plane_find(&inspection->neighbours, PROGRAM_API_SERVER);

	if (inspection->component.program == PROGRAM_ETCD && api_server && api_server->host_network)
		add_etcd_client(inspection, api_server, clients);
	if (inspection->component.program != PROGRAM_API_SERVER || !node->manifest_dir)
		return;

	AUTO_FREE char *above = xformat("%s/..", node->manifest_dir);
	AUTO_FREE char *directory = realpath(above, NULL);
	for (size_t i = 0; directory && i < LENGTH_OF(kubeconfigs); i++)
		add_kubeconfig(inspection, NULL,
		               arena_format(&inspection->arena, "%s/%s", directory, kubeconfigs[i]), clients);
}

/* Whether a connection to `dialled` goes straight to the server, with nothing in between. */
static bool reaches(const struct address *dialled, const struct component *server)
{
	AUTO(addresses_clear) struct addresses listened = addresses_listened_on(server);
	const struct address *listener = addresses_serving(&listened, dialled);

	return server->host_network && listener && listener->tls == dialled->tls &&
	       IS_ONE_OF(listener->flag, "bind-address", "listen-client-urls") &&
	       address_owner(dialled) == ADDRESS_OURS;
}

void inspect_local_clients(struct inspection *inspection)
{
	AUTO(addresses_clear) struct addresses listened = addresses_listened_on(&inspection->component);
	AUTO(clients_clear) struct clients clients = {0};
	bool is_etcd = inspection->component.program == PROGRAM_ETCD;

	if (listened.incomplete)
		return;
	find_clients(inspection, &clients);
	ARRAY_FOREACH (client, clients) {
		size_t lost = 0;

		ARRAY_FOREACH (address, client->dialled) {
			if (!reaches(address, &inspection->live))
				continue;
			inspection->has_judged = true;
			lost += !reaches(address, &inspection->component);
		}
		if (lost == 0 || lost < client->dialled.count || client->dialled.incomplete)
			continue;
		inspection_fail(inspection, client->name,
		                "%s uses %s://%s, where by %s the program would no longer listen",
		                client->name, client->dialled.items[0].tls ? "https" : "http",
		                address_text(&inspection->arena, &client->dialled.items[0]),
		                is_etcd ? "--listen-client-urls" : "--bind-address and --secure-port");
		checks_advise(inspection->checks, "Keep listening there until the clients have moved");
	}
}

static void inspect_signature(struct inspection *inspection, const struct party *presenter,
                              const struct party *verifier, bool is_server)
{
	const char *subject = arena_format(&inspection->arena, "%s to %s", presenter->certificate_name,
	                                   verifier->authorities_name);

	if (presenter->certificate.count == 0 || verifier->authorities.count == 0)
		return;
	inspection->has_judged = true;
	if (certificate_is_foreign(&presenter->certificate, &verifier->authorities)) {
		inspection_fail(inspection, subject, "the certificate of %s is not signed by the CA of %s",
		                presenter->certificate_name, verifier->authorities_name);
		checks_advise(inspection->checks,
		              "Name the right files. To move to a new CA, first have everyone trust both");
	} else if (is_server ? !certificate_is_for_servers(&presenter->certificate)
	                     : !certificate_is_for_clients(&presenter->certificate)) {
		inspection_fail(inspection, subject, "the certificate of %s is not for use by a %s",
		                presenter->certificate_name, is_server ? "server" : "client");
		checks_advise(inspection->checks, "Name one whose extended key usage has %s",
		              is_server ? "serverAuth" : "clientAuth");
	}
}

static void inspect_name(struct inspection *inspection, const struct party *server, const char *host,
                         const char *user)
{
	if (server->certificate.count == 0 || certificate_names(&server->certificate, host))
		return;
	inspection_fail(
	        inspection, arena_format(&inspection->arena, "%s at %s", server->certificate_name, host),
	        "the certificate of %s lacks %s, which %s uses", server->certificate_name, host, user);
	checks_advise(inspection->checks, "Make one that has it among its subject alternative names");
}

/*
 * A name or another machine's address may lead to a balancer with a certificate of its own. If the live
 * certificate would do for this client, it was made for it, and the next one must do as well.
 */
static bool is_served_by(const struct client *client, const char *host, const struct certificates *live)
{
	return live->count > 0 && certificate_names(live, host) &&
	       !certificate_is_foreign(live, &client->party.authorities);
}

static void inspect_connections(struct inspection *inspection, const struct clients *clients,
                                const struct component *server)
{
	AUTO(party_clear) struct party party = read_server(inspection, server);
	AUTO(certificates_clear) struct certificates live = {0};
	bool is_ours = server == &inspection->component && server->program == PROGRAM_API_SERVER;
	char service[INET6_ADDRSTRLEN];

	if (is_ours)
		node_read_certificates(
		        inspection->present, &inspection->live,
		        (struct pem){.file = component_flag(&inspection->live, "tls-cert-file")}, &live);

	ARRAY_FOREACH (client, *clients) {
		ARRAY_FOREACH (address, client->dialled) {
			const char *host = text_or(client->server_name, address->host);

			if (!address->tls ||
			    (!reaches(address, server) && !is_served_by(client, host, &live)))
				continue;
			inspect_signature(inspection, &party, &client->party, true);
			if (client->party.authorities.count > 0)
				inspect_name(inspection, &party, host, client->name);
			inspect_signature(inspection, &client->party, &party, false);
			if (is_ours && client->party.certificate.count > 0 &&
			    is_empty(component_flag(server, "client-ca-file"))) {
				inspection_fail(
				        inspection, "--client-ca-file",
				        "without --client-ca-file, the certificate of %s is not accepted",
				        client->name);
				checks_advise(inspection->checks, "Put the flag back");
			}
		}
	}
	if (live.count > 0 && first_service_address(&inspection->live, service) &&
	    certificate_names(&live, service))
		inspect_name(inspection, &party, service, "every pod");
}

/* An etcd member presents one certificate to its peers, who trust the authorities that it trusts. */
static void inspect_peer_certificate(struct inspection *inspection)
{
	const struct component *etcd = &inspection->component;
	AUTO(addresses_clear) struct addresses advertised = {0};
	AUTO(party_clear) struct party party = {0};

	addresses_add_flag(&advertised, etcd, "initial-advertise-peer-urls");
	party.certificate_name = read_flag(inspection, etcd, "peer-cert-file", &party.certificate);
	party.authorities_name = read_flag(inspection, etcd, "peer-trusted-ca-file", &party.authorities);
	ARRAY_FOREACH (address, advertised) {
		if (!address->tls)
			continue;
		inspect_signature(inspection, &party, &party, true);
		inspect_name(inspection, &party, address->host, "--initial-advertise-peer-urls");
	}
}

/* The API server presents one certificate to aggregated servers, and tells them which CA to trust for it. */
static void inspect_front_proxy_certificate(struct inspection *inspection)
{
	const struct component *api_server = &inspection->component;
	AUTO(party_clear) struct party party = {0};

	party.certificate_name =
	        read_flag(inspection, api_server, "proxy-client-cert-file", &party.certificate);
	party.authorities_name =
	        read_flag(inspection, api_server, "requestheader-client-ca-file", &party.authorities);
	inspect_signature(inspection, &party, &party, false);
}

void inspect_certificate_trust(struct inspection *inspection)
{
	const struct component *component = &inspection->component;
	const struct component *server =
	        control_plane_find(&inspection->neighbours, program_info(component->program)->needs);
	AUTO(clients_clear) struct clients others = {0}, itself = {0};

	find_clients(inspection, &others);
	inspect_connections(inspection, &others, component);
	if (component->program == PROGRAM_ETCD)
		inspect_peer_certificate(inspection);
	if (component->program == PROGRAM_API_SERVER)
		inspect_front_proxy_certificate(inspection);
	if (!server || !component->host_network)
		return;

	if (component->program == PROGRAM_API_SERVER)
		add_etcd_client(inspection, component, &itself);
	else if (!component_flag(component, "config") && !component_flag(component, "master"))
		add_kubeconfig(inspection, component, component_flag(component, "kubeconfig"), &itself);
	inspect_connections(inspection, &itself, server);
}

/* Appends a file of the pod's, and returns whether it could be read. */
static bool append_file(const struct inspection *inspection, const char *path, struct buffer *out)
{
	AUTO(node_file_clear)
	struct node_file file = node_file_find(inspection->node, &inspection->component, path);
	AUTO(buffer_clear) struct buffer text = {0};
	struct error ignored;

	if (inspection_others_write(inspection, file.host_path) || node_file_read(&file, &text, &ignored) < 0)
		return false;
	buffer_printf(out, "%s\n", buffer_text(&text));
	return true;
}

/* The server starts with such keys, and old tokens still work, so neither a rehearsal nor a trial sees it. */
void inspect_token_keys(struct inspection *inspection)
{
	const char *flag = "service-account-signing-key-file",
	           *path = component_flag(&inspection->component, flag);
	AUTO(buffer_clear) struct buffer signer = {0}, verifiers = {0};

	ARRAY_FOREACH (other, inspection->component.flags)
		if (streq(other->name, "service-account-key-file") &&
		    !append_file(inspection, other->value, &verifiers))
			return;
	if (verifiers.size == 0 || !append_file(inspection, path, &signer))
		return;
	inspection->has_judged = true;
	if (!key_is_foreign(&signer, &verifiers))
		return;
	inspection_fail(
	        inspection, flag_subject(inspection, flag, path),
	        "--%s names %.300s, whose public key is in no --service-account-key-file, so every new token would be refused",
	        flag, path);
	checks_advise(inspection->checks, "Add a --service-account-key-file for it, and keep the old one");
}
