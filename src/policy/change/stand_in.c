/*
 * The stand-in runs on the live etcd, where a server with other settings can do lasting harm just by
 * starting. So it is the live manifest, with only what it takes for two servers to share a node.
 */
#include "guard/policy/change/stand_in.h"

#include <libgen.h>

#include "guard/codec/json_write.h"
#include "guard/model/rehearsal.h"

#define AUDIT_MOUNT "/.stand-in/audit"
#define SCRATCH_MOUNT "/.stand-in/scratch"
#define LEAST_MEMORY 512

/* Two servers that differ in one of these must not run at once, or the clients could not follow. */
static const struct {
	const char *flag, *what, *otherwise;
} fixed_flags[] = {
        {"encryption-provider-config", "encryption", ""},
        {"etcd-servers", "etcd", ""},
        {"etcd-servers-overrides", "etcd", ""},
        {"etcd-prefix", "etcd", "/registry"},
        {"storage-media-type", "etcd", "application/vnd.kubernetes.protobuf"},
        {"service-cluster-ip-range", "the service range", ""},
        {"secure-port", "the port", "6443"},
        {"advertise-address", "the address", ""},
        {"emulated-version", "the minor version", ""},
};

const char *const stand_in_reloaded_flags[] = {
        "encryption-provider-config",
        "authentication-config",
        "authorization-config",
        "client-ca-file",
        "requestheader-client-ca-file",
        "tls-cert-file",
        "tls-private-key-file",
        "tls-sni-cert-key",
        "etcd-certfile",
        "etcd-keyfile",
        "kubelet-client-certificate",
        "kubelet-client-key",
        "proxy-client-cert-file",
        "proxy-client-key-file",
        NULL,
};

bool server_could_end_watches(const struct component *server)
{
	const struct release release = component_release(server), first = {1, 27};

	return server->program == PROGRAM_API_SERVER && server->launch != LAUNCH_HIDDEN && release.major &&
	       !release_is_before(release, first) && !component_flag(server, END_WATCHES_FLAG);
}

static bool PRINTF_LIKE(2) because(struct buffer *why, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *text = xvformat(format, arguments);
	va_end(arguments);
	buffer_puts(why, text);
	return true;
}

/* `which` is "live" or "new". */
static bool cannot_be_steered(const struct component *server, const char *which, struct buffer *why)
{
	const char *address = text_or(component_flag(server, "bind-address"), "0.0.0.0");

	if (server->program != PROGRAM_API_SERVER || server->launch != LAUNCH_DIRECT)
		return because(why, "the %s manifest's command is not kube-apiserver", which);
	if (!server->host_network)
		return because(why, "the %s pod is not on the node's network", which);
	if (!IS_ONE_OF(address, "0.0.0.0", "::"))
		return because(
		        why,
		        "the %s server has --bind-address=%.100s, and so its calls to itself would be steered too",
		        which, address);
	if (!stand_in_steered_port(server))
		return because(why, "the %s server's --secure-port is no number", which);
	return false;
}

/* A repeated list adds up, so the last value alone would miss a change. */
static bool flag_differs(const struct component *live, const struct component *next, const char *flag,
                         const char *otherwise)
{
	AUTO(strings_clear) struct strings old_items = {0}, new_items = {0};
	AUTO(buffer_clear) struct buffer old = {0}, new = {0};

	component_flag_items(live, flag, &old_items);
	component_flag_items(next, flag, &new_items);
	strings_join(&old_items, ",", &old);
	strings_join(&new_items, ",", &new);
	return !streq(text_or(old.data, otherwise), text_or(new.data, otherwise));
}

static bool servers_conflict(const struct component *live, const struct component *next, struct buffer *why)
{
	const struct release old = component_release(live), new = component_release(next);
	const char *keys = component_flag(live, "encryption-provider-config");
	AUTO_FREE char *old_keys = component_host_path(live, keys);
	AUTO_FREE char *new_keys = component_host_path(next, keys);

	for (size_t i = 0; i < LENGTH_OF(fixed_flags); i++)
		if (flag_differs(live, next, fixed_flags[i].flag, fixed_flags[i].otherwise))
			return because(why, "it is a change of %s (--%s)", fixed_flags[i].what,
			               fixed_flags[i].flag);
	if (!streq(old_keys, new_keys))
		return because(why,
		               "it is a change of encryption (the mount of --encryption-provider-config)");

	if (streq(live->image, next->image))
		return false;
	if (!old.major || !new.major)
		return because(why,
		               "the image changes, and its tag does not show that the minor version stays");
	if (old.major != new.major || old.minor != new.minor)
		return because(why, "it is a change of the minor version (%d.%d to %d.%d)", (int)old.major,
		               (int)old.minor, (int)new.major, (int)new.minor);
	return false;
}

bool stand_in_is_ruled_out(const struct manifest *live, const struct manifest *next, struct buffer *why)
{
	AUTO(component_clear) struct component old = component_of(live), new = component_of(next);
	const struct value *spec = value_get(live->document.root, "spec");

	if (cannot_be_steered(&old, "live", why) || cannot_be_steered(&new, "new", why))
		return true;
	if (value_count(value_get(spec, "containers")) + value_count(value_get(spec, "initContainers")) > 1)
		return because(
		        why,
		        "the pod has other containers, which the stand-in might need and could not share");
	return servers_conflict(&old, &new, why);
}

/*
 * A server that fills its caches takes up to twice what it settles at. That is twice the live server's memory
 * for the stand-in, and once more for what the new server takes beyond what the old one frees.
 */
int64_t stand_in_memory_needed(int64_t live_mib)
{
	return 3 * live_mib > LEAST_MEMORY ? 3 * live_mib : LEAST_MEMORY;
}

int stand_in_steered_port(const struct component *live)
{
	const char *flag = component_flag(live, "secure-port");
	int64_t port = flag ? parse_number(flag) : program_info(PROGRAM_API_SERVER)->default_port;

	return port > 0 && port <= UINT16_MAX ? (int)port : 0;
}

const char *stand_in_address(const struct component *live)
{
	const char *ranges = text_or(component_flag(live, "service-cluster-ip-range"), "");

	return strcspn(ranges, ":") < strcspn(ranges, ",") ? "::1" : "127.0.0.1";
}

static void copy_members_except(struct json_writer *json, const struct value *object,
                                const char *const *left_out)
{
	VALUE_FOREACH (member, object)
		if (!is_one_of(member->key, left_out))
			json_put_value(json, member->key, member);
}

/* Leaves the array open, for our own items. */
static void begin_copy_of_array(struct json_writer *json, const struct value *object, const char *key)
{
	json_begin_array(json, key);
	VALUE_FOREACH (item, value_get(object, key))
		json_put_value(json, NULL, item);
}

static void PRINTF_LIKE(2) put_word(struct json_writer *json, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *word = xvformat(format, arguments);
	va_end(arguments);
	json_put_string(json, NULL, word);
}

/* The server would tell its clients the spare port, as in the address of its service-account keys. */
static void put_external_address(struct json_writer *json, const struct component *live)
{
	const char *host =
	        text_or(component_flag(live, "external-hostname"), component_flag(live, "advertise-address"));
	const char *colon = host ? strchr(host, ':') : NULL;

	if (!is_empty(host) && !colon)
		put_word(json, "--external-hostname=%s:%d", host, stand_in_steered_port(live));
	else if (colon && colon != strrchr(host, ':') && host[0] != '[')
		put_word(json, "--external-hostname=[%s]:%d", host, stand_in_steered_port(live));
}

/* Each of our flags has one value, so it overrules the manifest's by coming last. */
static void write_arguments(struct json_writer *json, const struct component *live, int port,
                            const char *audit_log)
{
	begin_copy_of_array(json, live->container, "args");
	put_word(json, "--bind-address=%s", stand_in_address(live));
	put_word(json, "--secure-port=%d", port);
	put_external_address(json, live);
	/* It would publish the spare port, and at its end withdraw the address that it shares with the real
	 * server. */
	put_word(json, "--endpoint-reconciler-type=none");
	/* When it is stopped it gets no new connections any more, and its watches should move soon. */
	put_word(json, "--shutdown-delay-duration=0s");
	if (server_could_end_watches(live))
		put_word(json, "--" END_WATCHES_FLAG "=2s");
	/* Two servers that share an audit log damage it. */
	if (audit_log)
		put_word(json, "--audit-log-path=" AUDIT_MOUNT "/stand-in-%s", strrchr(audit_log, '/') + 1);
	if (component_flag(live, "debug-socket-path"))
		put_word(json, "--debug-socket-path=");
	json_end_array(json);
}

/* From Go 1.24 a listener is Multipath TCP, to which the kernel cannot steer. */
static void write_environment(struct json_writer *json, const struct value *container)
{
	const char *settings = "multipathtcp=0";

	VALUE_FOREACH (variable, value_get(container, "env"))
		if (streq(value_text(variable, "name"), "GODEBUG"))
			settings = "$(GODEBUG),multipathtcp=0";

	begin_copy_of_array(json, container, "env");
	json_begin_object(json, NULL);
	json_put_string(json, "name", "GODEBUG");
	json_put_string(json, "value", settings);
	json_end_object(json);
	json_end_array(json);
}

static void put_mount(struct json_writer *json, const char *name, const char *path)
{
	json_begin_object(json, NULL);
	json_put_string(json, "name", name);
	json_put_string(json, "mountPath", path);
	json_end_object(json);
}

/* With this type the kubelet creates nothing, and does not start the pod if the directory is gone. */
static void put_volume(struct json_writer *json, const char *name, const char *directory)
{
	json_begin_object(json, NULL);
	json_put_string(json, "name", name);
	json_begin_object(json, "hostPath");
	json_put_string(json, "path", directory);
	json_put_string(json, "type", "Directory");
	json_end_object(json);
	json_end_object(json);
}

/*
 * With the ports the kubelet would deny the pod, and for the resources it might evict another. The probes and
 * the hooks are aimed at the real server.
 */
static void write_container(struct json_writer *json, const struct component *live, int port,
                            const char *audit_log)
{
	json_begin_object(json, NULL);
	json_put_string(json, "name", STAND_IN_CONTAINER);
	json_put_string(json, "imagePullPolicy", "Never");
	copy_members_except(json, live->container,
	                    (const char *const[]){"name", "imagePullPolicy", "args", "env", "volumeMounts",
	                                          "ports", "resources", "resizePolicy", "startupProbe",
	                                          "readinessProbe", "livenessProbe", "lifecycle",
	                                          "restartPolicy", "restartPolicyRules", NULL});
	write_arguments(json, live, port, audit_log);
	write_environment(json, live->container);

	begin_copy_of_array(json, live->container, "volumeMounts");
	put_mount(json, "stand-in-scratch", SCRATCH_MOUNT);
	if (audit_log)
		put_mount(json, "stand-in-audit", AUDIT_MOUNT);
	json_end_array(json);
	json_end_object(json);
}

void stand_in_write_pod(const struct manifest *live, const struct stand_in_setting *setting,
                        struct buffer *out)
{
	AUTO(component_clear) struct component server = component_of(live);
	AUTO_FREE char *audit_log = component_host_path(&server, component_flag(&server, "audit-log-path"));
	const struct value *spec = value_get(live->document.root, "spec");
	AUTO(json_writer_clear) struct json_writer json = {0};

	json_begin_object(&json, NULL);
	json_put_string(&json, "apiVersion", "v1");
	json_put_string(&json, "kind", "Pod");

	/* Like a rehearsal's pod it gets no mirror pod, and so no node takes it for a peer. */
	json_begin_object(&json, "metadata");
	json_put_string(&json, "name", setting->name);
	json_put_string(&json, "namespace", REHEARSAL_NAMESPACE);
	json_end_object(&json);

	/* A second start would read the files as the change has left them. */
	json_begin_object(&json, "spec");
	json_put_string(&json, "restartPolicy", "Never");
	copy_members_except(
	        &json, spec,
	        (const char *const[]){"restartPolicy", "containers", "volumes", "resources", NULL});

	json_begin_array(&json, "containers");
	write_container(&json, &server, setting->port, audit_log);
	json_end_array(&json);

	begin_copy_of_array(&json, spec, "volumes");
	put_volume(&json, "stand-in-scratch", setting->scratch_dir);
	if (audit_log)
		put_volume(&json, "stand-in-audit", dirname(audit_log));
	json_end_array(&json);

	json_end_object(&json);
	json_end_object(&json);
	buffer_append(out, json.out.data, json.out.size);
}
