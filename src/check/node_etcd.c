/* The rehearsal gives kube-apiserver an etcd of its own, so it cannot show a wrong address of the real one.
 */
#include "guard/check/node_etcd.h"

#include "guard/check/flags.h"
#include "guard/etcd/client.h"

/* The live way gets less time, so that an etcd which is merely slow is not held against the new way. */
#define TIME_FOR_NEW_WAY SECONDS(5)
#define TIME_FOR_LIVE_WAY SECONDS(1)

static const char *const credential_flags[] = {"etcd-cafile", "etcd-certfile", "etcd-keyfile"};

static char *servers_of(const struct component *api_server)
{
	AUTO(strings_clear) struct strings urls = {0};
	AUTO(buffer_clear) struct buffer list = {0};

	component_flag_items(api_server, "etcd-servers", &urls);
	strings_join(&urls, ",", &list);
	return xstrdup(buffer_text(&list));
}

static bool has_same_way(const struct component *next, const struct component *live)
{
	AUTO_FREE char *next_servers = servers_of(next);
	AUTO_FREE char *live_servers = servers_of(live);

	for (size_t i = 0; i < LENGTH_OF(credential_flags); i++)
		if (!streq(component_flag(next, credential_flags[i]),
		           component_flag(live, credential_flags[i])))
			return false;
	return streq(next_servers, live_servers);
}

/* Why the server might get an answer where we get none, or NULL. */
static const char *our_handicap(const struct manifest *manifest, const struct component *api_server,
                                const struct node_view *node, const struct etcd_access *access)
{
	const struct value *spec = value_get(manifest->document.root, "spec");
	AUTO(strings_clear) struct strings urls = {0};

	if (value_get(spec, "hostAliases") || value_get(spec, "dnsConfig"))
		return "the pod resolves names in its own way";
	if (value_count(value_get(spec, "containers")) > 1 || value_first(value_get(spec, "initContainers")))
		return "another container of the pod may lead to etcd";
	if (component_flag(api_server, "egress-selector-config-file"))
		return "the server may use a proxy";
	for (size_t i = 0; i < LENGTH_OF(credential_flags); i++) {
		AUTO(node_file_clear)
		struct node_file file =
		        node_file_find(node, api_server, component_flag(api_server, credential_flags[i]));

		if (file.side_file)
			return "its credentials come with --file, and are not on the node yet";
	}
	component_flag_items(api_server, "etcd-servers", &urls);
	if (access->endpoints.count < urls.count)
		return "we cannot try each of its addresses";
	return NULL;
}

/* Leaves `silence` with no code if etcd answers. */
static int knock(const struct etcd_access *access, msec_t time, struct error *silence, struct error *err)
{
	AUTO(etcd_client_clear) struct etcd_client client = {0};

	*silence = (struct error){0};
	if (etcd_connect(access, monotonic_now() + time, &client, err) < 0)
		return error_keep(err, silence);
	return 0;
}

int check_etcd_servers(const struct manifest *manifest, const struct node_view *node, struct checks *checks,
                       struct error *err)
{
	AUTO(component_clear) struct component next = component_of(manifest);
	AUTO(component_clear) struct component live = component_of(node->live);
	struct error silence, live_silence;

	if (next.program != PROGRAM_API_SERVER || !flags_are_known(&next) || !next.host_network ||
	    has_same_way(&next, &live))
		return 0;

	AUTO(etcd_access_clear) struct etcd_access access = etcd_access_of(NULL, &next);
	AUTO(etcd_access_clear) struct etcd_access live_access = etcd_access_of(NULL, &live);
	if (knock(&access, TIME_FOR_NEW_WAY, &silence, err) < 0)
		return -1;
	if (!silence.code) {
		checks_add(checks, CHECK_ETCD_SERVERS, CHECK_PASSED, "etcd answers at --etcd-servers");
		return 0;
	}

	const char *doubt = our_handicap(manifest, &next, node, &access);
	if (!doubt && knock(&live_access, TIME_FOR_LIVE_WAY, &live_silence, err) < 0)
		return -1;
	if (!doubt && live_silence.code)
		doubt = "etcd does not answer by the live flags either";

	checks_add(checks, CHECK_ETCD_SERVERS, doubt ? CHECK_NOT_SEEN : CHECK_FAILED,
	           "--etcd-servers leads to no etcd: %s", silence.message);
	checks_set_subject(checks, "--etcd-servers");
	if (doubt)
		checks_advise(checks, "That may be no fault, as %s", doubt);
	else
		checks_advise(
		        checks,
		        "Correct the address, its scheme, or the files of --etcd-cafile, --etcd-certfile and --etcd-keyfile");
	return 0;
}
