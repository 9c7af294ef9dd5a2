/* src/check asks most of these questions. Here they are put to what is live, and not to a change. */
#include "status_node.h"

#include "guard/base/file.h"
#include "guard/check/addresses.h"
#include "guard/check/encryption.h"
#include "guard/check/host.h"
#include "guard/check/node.h"
#include "guard/job/life/kubeadm.h"

#define CHECK_NODE_ADDRESS "node-address"
#define CHECK_ETCD_DATABASE "etcd-database"
#define CHECK_LOST_FLAGS "lost-flags"

#define HOST_BUDGET SECONDS(1)

static int check_the_host(const struct session *session, struct node_status *status, struct error *err)
{
	AUTO(strings_clear) struct strings directories = {0};
	const char *endpoint = text_or(session->runtime_endpoint, getenv("CONTAINER_RUNTIME_ENDPOINT"));
	struct host host = {
	        .node = session->node,
	        .kubelet = &status->kubelet,
	        .directories = &directories,
	        .runtime = session->runtime,
	        .runtime_is_unwanted = streq(endpoint, "none"),
	        .runtime_problem = text_or(status->runtime_problem.message, NULL),
	        .static_sandboxes = &status->static_sandboxes,
	};

	ARRAY_FOREACH (each, status->pods) {
		const struct pod_status *pod = *each;
		AUTO_FREE char *data =
		        component_host_path(&pod->component, component_flag(&pod->component, "data-dir"));

		if (data)
			strings_add(&directories, data);
		if (pod->run.on_node == POD_NOT_STARTED && !(pod->run.sandbox && pod->run.sandbox->ready))
			host.lacks_sandbox |= pod->snapshot.live.exists;
	}
	strings_add(&directories, session->layout->manifest_dir);
	return check_host(&host, monotonic_now() + HOST_BUDGET, &status->checks, err);
}

/* The addresses that the pod takes for its node's, and that the node does not have. */
static void find_lost_addresses(const struct pod_status *pod, struct strings *lost)
{
	AUTO(addresses_clear) struct addresses named = {0};

	if (!pod->component.host_network || !flags_are_known(&pod->component))
		return;
	named = addresses_listened_on(&pod->component);
	/* A probe may reach the node through NAT, so its address counts only if the program runs and is not
	 * reached. */
	for (size_t i = 0; pod->probes && i < pod->spec.containers.count; i++) {
		struct address probed = {0};

		address_set_host(&probed, text_or(pod->spec.containers.items[i].liveness.host, ""));
		if (pod->run.on_node == POD_UNREADY && !pod->is_starting &&
		    pod->probes[i].failure == FAILED_UNREACHABLE)
			ARRAY_APPEND(named, probed);
	}
	ARRAY_FOREACH (address, named)
		if (address_owner(address) == ADDRESS_FOREIGN)
			strings_add_once(lost, address->host);
}

/* An address that only one new manifest names is that manifest's mistake, which its own check reports. */
static bool was_the_nodes(const struct node_status *status, const struct pod_status *pod, const char *address)
{
	ARRAY_FOREACH (other, status->pods)
		if (*other != pod &&
		    streq(component_flag(&(*other)->component, "advertise-address"), address))
			return true;
	return wall_now() - modified_at(&pod->snapshot.live.status) > LONG_AGO;
}

static void check_node_address(struct node_status *status)
{
	ARRAY_FOREACH (pod, status->pods) {
		AUTO(strings_clear) struct strings lost = {0}, present = {0};
		AUTO(buffer_clear) struct buffer list = {0};

		find_lost_addresses(*pod, &lost);
		if (lost.count == 0 || !was_the_nodes(status, *pod, lost.items[0]))
			continue;
		node_addresses(&present);
		strings_join(&present, ", ", &list);
		checks_add(&status->checks, CHECK_NODE_ADDRESS, CHECK_FAILED,
		           "the control plane was set up for the address %s, but the node now has %.200s",
		           lost.items[0], text_or(list.data, "none that we can see"));
		checks_advise(
		        &status->checks,
		        "Give the node %s again, as with 'ip address add %s dev INTERFACE', and make that permanent. To move instead, the manifests, the kubeconfigs, the certificates and etcd's list of members all need the new address",
		        lost.items[0], lost.items[0]);
		return;
	}
	checks_add(&status->checks, CHECK_NODE_ADDRESS, CHECK_PASSED,
	           "the node has the address that its pods use");
}

/* A ~/.kube/config is a copy that `kubeadm certs renew` leaves as it is, and it would outrank admin.conf. */
static struct command_line restart_command(const struct session *session, const struct node_status *status)
{
	AUTO_FREE char *copy = xformat("%s/.kube/config", text_or(getenv("HOME"), "~"));
	struct stat ignored;

	if (!status->admin_kubeconfig || stat(copy, &ignored) < 0)
		return our_command(session->layout, "restart --stale");
	return our_command(session->layout, "restart --stale --kubeconfig %s",
	                   shell_word(status->admin_kubeconfig).text);
}

/* When the pod's program last started, if that was from the live manifest; else 0. */
static msec_t program_started_at(const struct pod_status *pod)
{
	const char *name = text_or(value_text(pod->component.container, "name"), "");
	const struct runtime_container *container = pod->run.is_current && pod->run.sandbox->ready
	                                                    ? sandbox_container(pod->run.sandbox, name)
	                                                    : NULL;

	return container ? container->started_at : 0;
}

static void check_certificates(const struct session *session, struct node_status *status)
{
	const struct command_line restart = restart_command(session, status);
	AUTO(buffer_clear) struct buffer stale = {0};

	ARRAY_FOREACH (each, status->pods) {
		struct pod_status *pod = *each;

		pod->newer_certificate = node_certificates_add_pod(&status->certificates, pod->snapshot.name,
		                                                   &pod->component, program_started_at(pod));
		if (!pod->newer_certificate)
			continue;
		buffer_separate(&stale, "; ");
		buffer_printf(&stale, "%s is older than %s", pod->snapshot.name, pod->newer_certificate);
	}
	if (status->admin_kubeconfig) {
		AUTO_FREE char *super_admin = path_beside(status->admin_kubeconfig, "super-admin.conf");

		node_certificates_add_kubeconfig(&status->certificates, status->admin_kubeconfig, false);
		node_certificates_add_kubeconfig(&status->certificates, super_admin, false);
	}
	if (status->is_on_node && kubelet_kubeconfig(&status->kubelet))
		node_certificates_add_kubeconfig(&status->certificates, kubelet_kubeconfig(&status->kubelet),
		                                 true);
	node_certificates_check(&status->certificates, session->node, restart.text, wall_now(),
	                        &status->checks);

	if (stale.size > 0) {
		checks_add(&status->checks, CHECK_STALE_PODS, CHECK_FAILED,
		           "a pod may still use a certificate that has been replaced: %s", stale.data);
		checks_advise(&status->checks, "Run '%s'", restart.text);
	} else if (status->certificates.count > 0 && status->static_sandboxes.seen) {
		checks_add(&status->checks, CHECK_STALE_PODS, CHECK_PASSED,
		           "no pod is older than its certificates");
	}
}

/* What bbolt, the write-ahead log and raft say as they give up on damaged files. */
static bool tells_of_damage(const char *line)
{
	static const char *const signs[] = {
	        "failed to open database",
	        "cannot open database",
	        "invalid database",
	        "freepages: ",
	        "invalid freelist page",
	        "invalid page type",
	        "already freed",
	        "Page expected to be",
	        "checksum error",
	        "crc mismatch",
	        "cannot unmarshal",
	        "failed to unmarshal",
	        "failed to recover v3 backend",
	        "recovering backend from snapshot",
	        "raft log corrupted",
	        "fatal error: fault",
	};

	/* They say some of that about a good file too, and Go says it about a flag that holds JSON. */
	if (!line || strcasestr(line, "permission denied") || strstr(line, "timeout") ||
	    strstr(line, "cannot allocate memory") || strstr(line, "json: "))
		return false;
	for (size_t i = 0; i < LENGTH_OF(signs); i++)
		if (strstr(line, signs[i]))
			return true;
	return false;
}

/* The pod must be stopped first, or the kubelet would start an empty cluster in the emptied directory. */
static void check_database(const struct layout *layout, const struct pod_status *pod, struct checks *checks)
{
	const struct component *etcd = &pod->component;
	AUTO_FREE char *data = component_host_path(etcd, component_flag(etcd, "data-dir"));
	const char *name = text_or(component_flag(etcd, "name"), "default");
	const char *url =
	        text_or(component_flag(etcd, "initial-advertise-peer-urls"), "http://localhost:2380");
	AUTO_FREE char *member = xformat("%s=%s", name, url);

	if (etcd->program != PROGRAM_ETCD || !pod->own_crash || !data || !tells_of_damage(pod->log_line))
		return;
	checks_add(checks, CHECK_ETCD_DATABASE, CHECK_FAILED, "its database in %s is damaged: %.600s", data,
	           pod->log_line);
	checks_advise(
	        checks,
	        "Run '%s', and move %s aside. If the other members have a quorum, replace this one: 'etcdctl member remove' and 'member add' there, and the flags that it prints here. Otherwise restore a snapshot: 'etcdutl snapshot restore SNAPSHOT --data-dir %s --name %s --initial-cluster %s --initial-advertise-peer-urls %s'. Then run '%s'",
	        our_command(layout, "stop %s", shell_word(pod->snapshot.name).text).text, data,
	        shell_word(data).text, shell_word(name).text, shell_word(member).text, shell_word(url).text,
	        our_command(layout, "start %s", shell_word(pod->snapshot.name).text).text);
}

static void check_lost_flags(const struct layout *layout, const struct pod_status *pod, struct checks *checks)
{
	AUTO_FREE char *command = kubeadm_restore_command(layout, pod->snapshot.name, &pod->lost);
	AUTO(buffer_clear) struct buffer names = {0}, advice = {0};

	if (pod->lost.names.count == 0)
		return;
	strings_join(&pod->lost.names, ", ", &names);
	checks_add(checks, CHECK_LOST_FLAGS, CHECK_FAILED,
	           "%s was rewritten, as by 'kubeadm upgrade', and has lost %s", pod->snapshot.live_name,
	           names.data);
	if (command)
		buffer_printf(&advice, "To put that back: '%s'", command);
	if (pod->lost.others.count > 0) {
		buffer_separate(&advice, ". ");
		buffer_printf(&advice, "'%s' shows what must be put back by hand",
		              our_command(layout, "diff %s", shell_word(pod->snapshot.name).text).text);
	}
	checks_advise(checks, "%s", buffer_text(&advice));
}

/* This needs no revision from before the flag or the key was lost. */
static void check_decryption(const struct layout *layout, const struct pod_status *pod, struct checks *checks)
{
	static const char *const signs[] = {"tried to read encrypted data", "no matching prefix found",
	                                    "no matching key was found"};

	if (pod->component.program != PROGRAM_API_SERVER || !pod->run.is_current || !pod->log_line)
		return;
	for (size_t i = 0; i < LENGTH_OF(signs); i++) {
		if (!strstr(pod->log_line, signs[i]))
			continue;
		checks_add(checks, CHECK_ENCRYPTION, CHECK_FAILED,
		           "it cannot decrypt what etcd holds: %.400s", pod->log_line);
		checks_advise(
		        checks,
		        "Its --encryption-provider-config must name a file with every key that was ever used: '%s'",
		        our_command(layout, "edit %s", shell_word(pod->snapshot.name).text).text);
		return;
	}
}

static bool can_stop_the_pod(const struct pod_status *pod, const struct check *answer)
{
	if (streq(answer->name, CHECK_LOST_FLAGS))
		return strings_contain(&pod->lost.names, "--encryption-provider-config");
	return answer->result == CHECK_FAILED && !streq(answer->name, CHECK_AUDIT_LOG);
}

static void check_manifest_on_node(const struct session *session, const struct pod_status *pod,
                                   const struct manifest *manifest, struct checks *checks)
{
	const struct node_view node = {
	        .now = wall_now(),
	        .manifest_dir = session->layout->manifest_dir,
	        .live = manifest,
	        .live_runs = pod->run.on_node == POD_WELL,
	        .live_is_down = pod->run.on_node == POD_FAILING,
	};

	check_node(manifest, &node, checks);
}

/* Whether the manifest before this one is without the fault, which the change has then brought in. */
static bool came_with_the_change(const struct session *session, const struct pod_status *pod)
{
	const struct examined_revision *before = snapshot_find_examined(&pod->snapshot, pod->rollback_target);
	AUTO(checks_clear) struct checks answers = {0};

	if (!before || !before->manifest.name ||
	    IS_ONE_OF(pod->fault->name, CHECK_ETCD_DATABASE, CHECK_LOST_FLAGS, CHECK_ENCRYPTION))
		return false;
	check_manifest_on_node(session, pod, &before->manifest, &answers);
	return !checks_find(&answers, pod->fault->name, CHECK_FAILED);
}

/* One answer that has passed stands for all pods. A fault between a client and its server is found twice. */
static bool is_known(const struct checks *checks, const struct check *answer)
{
	ARRAY_FOREACH (known, checks->list)
		if (streq(known->name, answer->name) && known->result == answer->result &&
		    (answer->result == CHECK_PASSED || has_suffix(known->reason, answer->reason)))
			return true;
	return false;
}

static void check_pod(const struct session *session, struct node_status *status, struct pod_status *pod)
{
	check_lost_flags(session->layout, pod, &pod->checks);
	check_decryption(session->layout, pod, &pod->checks);
	check_database(session->layout, pod, &pod->checks);
	/* Anywhere else, as in a pod or on a copy of a node's files, what a manifest names would seem
	 * missing. */
	if (status->is_on_node)
		check_manifest_on_node(session, pod, &pod->snapshot.live.manifest, &pod->checks);

	ARRAY_FOREACH (answer, pod->checks.list) {
		/* The dates have one answer for the whole node. */
		if (streq(answer->name, CHECK_CERTIFICATE_DATES))
			continue;
		if (!pod->fault && can_stop_the_pod(pod, answer))
			pod->fault = answer;
		if (is_known(&status->checks, answer))
			continue;
		if (answer->result != CHECK_PASSED)
			answer->reason = arena_format(&pod->checks.arena, "%s: %s", pod->snapshot.name,
			                              answer->reason);
		checks_add_copy(&status->checks, answer);
	}
	pod->fault_is_new = pod->fault && came_with_the_change(session, pod);
}

int status_check_node(const struct session *session, struct node_status *status, struct error *err)
{
	if (status->is_on_node) {
		if (check_the_host(session, status, err) < 0)
			return -1;
		check_node_address(status);
	}
	check_certificates(session, status);
	ARRAY_FOREACH (pod, status->pods)
		if ((*pod)->snapshot.live.manifest.name)
			check_pod(session, status, *pod);
	return 0;
}
