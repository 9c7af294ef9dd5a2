/* Decides what can be rehearsed without harm, and writes the pods that do it. */
#include "guard/policy/change/rehearsal_manifest.h"

#include <ctype.h>

#include "guard/codec/json_write.h"

#define ETCD_CERTIFICATE REHEARSAL_FILES "/" REHEARSAL_CERTIFICATE
#define ETCD_KEY REHEARSAL_FILES "/" REHEARSAL_KEY

/* The container's command and then its arguments. */
static void collect_words(const struct value *container, struct strings *words)
{
	VALUE_FOREACH (word, value_get(container, "command"))
		strings_add(words, text_or(word->text, ""));
	VALUE_FOREACH (word, value_get(container, "args"))
		strings_add(words, text_or(word->text, ""));
}

/* The image's PATH is not known to us, so this goes by the usual names. */
static bool may_be_searched(const char *mount, const char *program)
{
	const char *name = basename(mount);

	if (streq(name, program))
		return strstr(mount, "bin/") != NULL;
	return IS_ONE_OF(name, "bin", "sbin") || IS_ONE_OF(mount, "/usr", "/usr/local");
}

/* The rehearsal has no volumes, so it would run another program than the real pod, or none. */
static bool may_come_from_volume(const char *command, const struct value *container)
{
	if (command[0] != '/' && strchr(command, '/'))
		return true;

	VALUE_FOREACH (mount, value_get(container, "volumeMounts")) {
		AUTO_FREE char *path = xstrdup(text_or(value_text(mount, "mountPath"), ""));

		while (has_suffix(path, "/"))
			path[strlen(path) - 1] = '\0';

		const char *rest = after_prefix(command, path);
		if (rest && (rest[0] == '/' || rest[0] == '\0'))
			return true;
		if (command[0] != '/' && may_be_searched(path, command))
			return true;
	}
	return false;
}

/* Other sources name the real pod's containers, or objects in its namespace. */
static bool can_copy_variable(const struct value *variable)
{
	const struct value *source = value_get(variable, "valueFrom");

	return !source || value_get(source, "fieldRef");
}

static bool can_copy_environment(const struct value *container)
{
	VALUE_FOREACH (variable, value_get(container, "env"))
		if (!can_copy_variable(variable))
			return false;
	return value_count(value_get(container, "envFrom")) == 0;
}

const char *rehearsal_flags_obstacle(const struct component *component)
{
	const struct value *container = component->container;
	AUTO(strings_clear) struct strings words = {0};

	if (component->program == PROGRAM_OTHER || component->launch != LAUNCH_DIRECT)
		return "no container's command is etcd, kube-apiserver, kube-controller-manager or kube-scheduler";
	if (is_empty(component->image))
		return "the container has no image";

	collect_words(container, &words);
	if (words.count == 0 || may_come_from_volume(words.items[0], container))
		return "the program may come from a volume";

	/* A later --version=false would overrule ours, and the program would really start. */
	for (size_t i = 1; i < words.count; i++) {
		const char *word = words.items[i];
		const char *flag = word + strspn(word, "-");
		const char *variable = strstr(word, "$(");

		if (streq(flag, "version") || after_prefix(flag, "version="))
			return "the command has a --version of its own";
		if (variable && variable < word + strcspn(word, "="))
			return "a variable could stand for a whole flag";
		if (variable && !can_copy_environment(container))
			return "a flag may use a variable that only the real pod has";
	}
	return NULL;
}

/* Whether the variable is the one that etcd reads for the flag, as ETCD_DATA_DIR is for --data-dir. */
static bool is_variable_for(const struct value *variable, const char *flag)
{
	const char *name = after_prefix(value_text(variable, "name"), "ETCD_");

	for (; name && *name && *flag; name++, flag++)
		if (*name != (*flag == '-' ? '_' : toupper((unsigned char)*flag)))
			return false;
	return name && !*name && !*flag;
}

static bool is_on_command_line(const struct component *component, const char *name)
{
	ARRAY_FOREACH (flag, component->flags)
		if (streq(flag->name, name))
			return true;
	return false;
}

/* Unlike component_flag(), this also sees a variable whose value the kubelet supplies. */
static bool etcd_is_given(const struct component *component, const char *flag)
{
	VALUE_FOREACH (variable, value_get(component->container, "env"))
		if (is_variable_for(variable, flag))
			return true;
	return is_on_command_line(component, flag);
}

const char *rehearsal_start_obstacle(const struct manifest *manifest, const struct component *component)
{
	const struct value *spec = value_get(manifest->document.root, "spec");
	const char *cloud = text_or(component_flag(component, "cloud-provider"), "external");

	if (!component->host_network)
		return "the pod is not on the node's network";
	if (value_count(value_get(spec, "initContainers")) > 0)
		return "an init container may prepare what the program needs";
	if (value_count(value_get(component->container, "envFrom")) > 0)
		return "the container has variables that only the real pod can get";

	ARRAY_FOREACH (mount, component->mounts) {
		if (value_get(mount->mount, "subPathExpr"))
			return "a mount has a subPathExpr";
		if (!mount->host_path && !value_get(mount->volume, "emptyDir"))
			return "a volume is neither a hostPath nor an emptyDir";
		if (!mount->host_path && value_count(value_get(spec, "containers")) > 1)
			return "another container may fill a volume that the program needs";
	}

	if (component->program == PROGRAM_ETCD && etcd_is_given(component, "config-file"))
		return "etcd ignores its flags if it has a --config-file, and so could not be kept from its peers";
	if (component->program == PROGRAM_ETCD && etcd_is_given(component, "proxy"))
		return "etcd may run as a proxy";
	if (!is_empty(component_flag(component, "service-account-signing-endpoint")))
		return "it would call the signer of --service-account-signing-endpoint";
	if (component_mount_of(component, "/var/run/secrets/kubernetes.io/serviceaccount/token"))
		return "it could reach the cluster with a service account's token, and no kubeconfig";
	if (!streq(cloud, "external"))
		return "it would call the cloud of --cloud-provider";
	return NULL;
}

/* What a rehearsal changes in a command line. */
struct overrides {
	/* Flags of the manifest's that are left out. */
	struct strings dropped;
	/* Whole words, which go before the manifest's. */
	struct strings added;
};

static void overrides_clear(struct overrides *overrides)
{
	strings_clear(&overrides->dropped);
	strings_clear(&overrides->added);
}

static void drop(struct overrides *overrides, const char *flag)
{
	strings_add(&overrides->dropped, flag);
}

/* The manifest's own flag goes too, as a repeated list would add up. */
static void PRINTF_LIKE(3) set(struct overrides *overrides, const char *flag, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *value = xvformat(format, arguments);
	va_end(arguments);
	drop(overrides, flag);
	ARRAY_APPEND(overrides->added, xformat("--%s=%s", flag, value));
}

/* A cluster of one, whose own token gives it an id that no real member would accept. */
static void isolate_etcd(struct overrides *overrides, const struct rehearsal_setting *setting,
                         const char *client_scheme, const char *peer_scheme)
{
	AUTO_FREE char *client = xformat("%s://127.0.0.1:%d", client_scheme, setting->etcd_client_port);
	AUTO_FREE char *peer = xformat("%s://127.0.0.1:%d", peer_scheme, setting->etcd_peer_port);

	set(overrides, "name", "rehearsal");
	set(overrides, "data-dir", REHEARSAL_MEMORY "/data");
	set(overrides, "listen-client-urls", "%s", client);
	set(overrides, "advertise-client-urls", "%s", client);
	set(overrides, "listen-peer-urls", "%s", peer);
	set(overrides, "initial-advertise-peer-urls", "%s", peer);
	set(overrides, "initial-cluster", "rehearsal=%s", peer);
	set(overrides, "initial-cluster-state", "new");
	set(overrides, "initial-cluster-token", "%s", setting->name);
}

/* The scheme decides whether etcd loads its certificates, so it is kept. */
static const char *scheme_of(const struct component *component, const char *flag)
{
	return strstr(text_or(component_flag(component, flag), ""), "https://") ? "https" : "http";
}

static void override_etcd(struct overrides *overrides, const struct component *component,
                          const struct rehearsal_setting *setting)
{
	static const char *const outward[] = {
	        "wal-dir",
	        "listen-client-http-urls",
	        "discovery",
	        "discovery-srv",
	        "discovery-srv-name",
	        "discovery-token",
	        "discovery-endpoints",
	        "log-output",
	        "log-outputs",
	        "enable-log-rotation",
	        "enable-distributed-tracing",
	        "experimental-enable-distributed-tracing",
	};

	isolate_etcd(overrides, setting, scheme_of(component, "listen-client-urls"),
	             scheme_of(component, "listen-peer-urls"));
	set(overrides, "listen-metrics-urls", "http://127.0.0.1:%d", setting->port);
	for (size_t i = 0; i < LENGTH_OF(outward); i++)
		drop(overrides, outward[i]);
}

/* What the three programs of Kubernetes have in common. */
static void override_serving(struct overrides *overrides, const struct component *component,
                             const struct rehearsal_setting *setting)
{
	set(overrides, "bind-address", "127.0.0.1");
	set(overrides, "secure-port", "%d", setting->port);
	drop(overrides, "log-file");
	drop(overrides, "log-dir");

	/* With no certificate of its own, a program makes one. On the node, it may find that of last time. */
	const char *directory = component_flag(component, "cert-dir");
	const struct component_mount *mount = component_mount_of(component, directory);
	if (!mount || !mount->host_path)
		set(overrides, "cert-dir", REHEARSAL_MEMORY "/certificates");
}

static void override_api_server(struct overrides *overrides, const struct component *component,
                                const struct rehearsal_setting *setting)
{
	/* With these credentials, the live etcd would refuse it even if it found the way there. */
	set(overrides, "etcd-servers", "https://127.0.0.1:%d", setting->etcd_client_port);
	set(overrides, "etcd-cafile", ETCD_CERTIFICATE);
	set(overrides, "etcd-certfile", ETCD_CERTIFICATE);
	set(overrides, "etcd-keyfile", ETCD_KEY);
	drop(overrides, "etcd-servers-overrides");
	drop(overrides, "debug-socket-path");

	/* Even "-" is moved, as the logs of containers are often collected. */
	if (!is_empty(component_flag(component, "audit-log-path")))
		set(overrides, "audit-log-path", REHEARSAL_MEMORY "/audit.log");
	/* The webhook is cut off, which in a blocking mode would fail every request. */
	if (IS_ONE_OF(component_flag(component, "audit-webhook-mode"), "blocking", "blocking-strict"))
		set(overrides, "audit-webhook-mode", "batch");
	/* It would advertise our --bind-address, and the reconciler refuses a loopback address. */
	if (!component_flag(component, "advertise-address"))
		set(overrides, "endpoint-reconciler-type", "none");
	if (setting->leaves_out_encryption) {
		drop(overrides, "encryption-provider-config");
		drop(overrides, "encryption-provider-config-automatic-reload");
	}
}

/* The servers in their kubeconfigs are replaced by policy/change/rehearsal_config. */
static void override_api_client(struct overrides *overrides, const struct component *component)
{
	if (!is_empty(component_flag(component, "master")))
		set(overrides, "master", "https://" REHEARSAL_NOWHERE);
	set(overrides, "authentication-skip-lookup", "true");
}

static bool is_dropped_word(const struct component *component, const struct overrides *overrides,
                            const struct value *word)
{
	ARRAY_FOREACH (flag, component->flags)
		if (strings_contain(&overrides->dropped, flag->name) &&
		    (word == flag->word || word == flag->value_word))
			return true;
	return false;
}

/* Our words go first. At the end, a flag that lacks its value would swallow one. */
static void write_command(struct json_writer *json, const struct component *component,
                          const struct overrides *overrides)
{
	const struct value *command = value_get(component->container, "command");

	json_begin_array(json, "command");
	json_put_string(json, NULL, command->first->text);
	ARRAY_FOREACH (word, overrides->added)
		json_put_string(json, NULL, *word);
	for (const struct value *word = command->first->next; word; word = word->next)
		if (!is_dropped_word(component, overrides, word))
			json_put_string(json, NULL, text_or(word->text, ""));
	VALUE_FOREACH (word, value_get(component->container, "args"))
		if (!is_dropped_word(component, overrides, word))
			json_put_string(json, NULL, text_or(word->text, ""));
	json_end_array(json);
}

/*
 * etcd refuses to start if a flag has a variable too. So a variable whose flag we replace is left out, unless
 * the manifest has that very fault. Our flag then wins, or etcd refuses as it would for real.
 */
static bool is_dropped_variable(const struct component *component, const struct overrides *overrides,
                                const struct value *variable)
{
	ARRAY_FOREACH (flag, overrides->dropped) {
		if (!is_variable_for(variable, *flag))
			continue;

		AUTO_FREE char *start = xformat("--%s=", *flag);
		ARRAY_FOREACH (word, overrides->added)
			if (after_prefix(*word, start))
				return !is_on_command_line(component, *flag);
		return true;
	}
	return false;
}

static void write_environment(struct json_writer *json, const struct component *component,
                              const struct overrides *overrides)
{
	json_begin_array(json, "env");
	VALUE_FOREACH (variable, value_get(component->container, "env"))
		if (can_copy_variable(variable) && !is_dropped_variable(component, overrides, variable))
			json_put_value(json, NULL, variable);
	json_end_array(json);
}

static void copy_member(struct json_writer *json, const struct value *object, const char *key)
{
	const struct value *member = value_get(object, key);

	if (member)
		json_put_value(json, key, member);
}

/* Who the program runs as decides which files it can read. */
static void copy_identity(struct json_writer *json, const struct value *context)
{
	copy_member(json, context, "runAsUser");
	copy_member(json, context, "runAsGroup");
	copy_member(json, context, "seLinuxOptions");
	copy_member(json, context, "seccompProfile");
}

/* `context` is the container's own securityContext, or NULL. */
static void write_confinement(struct json_writer *json, const struct value *context)
{
	json_begin_object(json, "securityContext");
	copy_identity(json, context);
	/* We drop no capability ourselves: the official kube-apiserver has a file capability, and needs it.
	 */
	copy_member(json, context, "capabilities");
	json_put_bool(json, "readOnlyRootFilesystem", true);
	json_put_bool(json, "allowPrivilegeEscalation", false);
	json_end_object(json);
}

/* Leaves the pod's spec open. It gets no priority, so the kernel kills it first if memory runs out. */
static void begin_pod(struct json_writer *json, const char *name, const char *dns_policy)
{
	json_begin_object(json, NULL);
	json_put_string(json, "apiVersion", "v1");
	json_put_string(json, "kind", "Pod");

	json_begin_object(json, "metadata");
	json_put_string(json, "name", name);
	json_put_string(json, "namespace", REHEARSAL_NAMESPACE);
	json_end_object(json);

	json_begin_object(json, "spec");
	json_put_string(json, "restartPolicy", "Never");
	json_put_integer(json, "terminationGracePeriodSeconds", 1);
	/* A network of its own would need a CNI plugin, which a control plane must be able to do without. */
	json_put_bool(json, "hostNetwork", true);
	json_put_string(json, "dnsPolicy", text_or(dns_policy, "Default"));
}

/* The container has no ports, or the kubelet would deny it, and no resources, or it might evict a pod. */
static void begin_container(struct json_writer *json, const char *image)
{
	json_begin_array(json, "containers");
	json_begin_object(json, NULL);
	json_put_string(json, "name", "rehearsal");
	json_put_string(json, "image", image);
}

static void end_pod(struct json_writer *json, struct buffer *out)
{
	json_end_object(json);
	json_end_array(json);
	json_end_object(json);
	json_end_object(json);
	buffer_append(out, json->out.data, json->out.size);
}

static void write_volumes(struct json_writer *json, const struct rehearsal_mounts *mounts)
{
	json_begin_array(json, "volumes");
	ARRAY_FOREACH (mount, *mounts) {
		AUTO_FREE char *name = xformat("v%td", mount - mounts->items);

		json_begin_object(json, NULL);
		json_put_string(json, "name", name);
		if (mount->host_path) {
			/* With these types the kubelet creates nothing, and waits if the path is gone. */
			json_begin_object(json, "hostPath");
			json_put_string(json, "path", mount->host_path);
			json_put_string(json, "type", mount->is_directory ? "Directory" : "File");
		} else {
			json_begin_object(json, "emptyDir");
			json_put_string(json, "medium", "Memory");
			json_put_string(json, "sizeLimit", "256Mi");
		}
		json_end_object(json);
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_volume_mounts(struct json_writer *json, const struct rehearsal_mounts *mounts)
{
	json_begin_array(json, "volumeMounts");
	ARRAY_FOREACH (mount, *mounts) {
		AUTO_FREE char *name = xformat("v%td", mount - mounts->items);

		json_begin_object(json, NULL);
		json_put_string(json, "name", name);
		json_put_string(json, "mountPath", mount->path);
		json_put_bool(json, "readOnly", mount->host_path != NULL);
		json_end_object(json);
	}
	json_end_array(json);
}

/* Goes on from begin_pod() for a program that really runs, and leaves its container open. */
static void begin_running_container(struct json_writer *json, const char *image,
                                    const struct rehearsal_setting *setting)
{
	struct rehearsal_mounts mounts = {0};

	ARRAY_APPEND(mounts, (struct rehearsal_mount){REHEARSAL_FILES, setting->files_dir, true});
	ARRAY_APPEND(mounts, (struct rehearsal_mount){REHEARSAL_MEMORY, NULL, true});
	ARRAY_FOREACH (mount, setting->mounts)
		ARRAY_APPEND(mounts, *mount);

	json_put_integer(json, "activeDeadlineSeconds", REHEARSAL_LIFETIME / SECONDS(1));
	write_volumes(json, &mounts);
	begin_container(json, image);
	json_put_string(json, "imagePullPolicy", "Never");
	write_volume_mounts(json, &mounts);
	ARRAY_CLEAR(mounts);
}

/* Parsing flags reads no file, so this pod has no volumes. */
void rehearsal_write_flags_pod(const struct component *component, const char *name, struct buffer *out)
{
	AUTO(json_writer_clear) struct json_writer json = {0};
	AUTO(overrides_clear) struct overrides overrides = {0};

	strings_add(&overrides.added, "--version");
	begin_pod(&json, name, NULL);
	begin_container(&json, component->image);
	copy_member(&json, component->container, "imagePullPolicy");
	write_command(&json, component, &overrides);
	write_environment(&json, component, &overrides);
	write_confinement(&json, NULL);
	end_pod(&json, out);
}

void rehearsal_write_real_pod(const struct manifest *manifest, const struct component *component,
                              const struct rehearsal_setting *setting, struct buffer *out)
{
	const struct value *spec = value_get(manifest->document.root, "spec");
	const struct value *context = value_get(spec, "securityContext");
	AUTO(json_writer_clear) struct json_writer json = {0};
	AUTO(overrides_clear) struct overrides overrides = {0};

	if (component->program == PROGRAM_ETCD)
		override_etcd(&overrides, component, setting);
	else
		override_serving(&overrides, component, setting);
	if (component->program == PROGRAM_API_SERVER)
		override_api_server(&overrides, component, setting);
	else if (component->program != PROGRAM_ETCD)
		override_api_client(&overrides, component);

	begin_pod(&json, setting->name, value_text(spec, "dnsPolicy"));
	copy_member(&json, spec, "hostAliases");
	copy_member(&json, spec, "dnsConfig");
	json_begin_object(&json, "securityContext");
	copy_identity(&json, context);
	copy_member(&json, context, "supplementalGroups");
	copy_member(&json, context, "fsGroup");
	json_end_object(&json);

	begin_running_container(&json, component->image, setting);
	copy_member(&json, component->container, "workingDir");
	write_command(&json, component, &overrides);
	write_environment(&json, component, &overrides);
	write_confinement(&json, value_get(component->container, "securityContext"));
	end_pod(&json, out);
}

void rehearsal_write_etcd_pod(const struct component *etcd, const struct rehearsal_setting *setting,
                              struct buffer *out)
{
	AUTO(json_writer_clear) struct json_writer json = {0};
	AUTO(overrides_clear) struct overrides overrides = {0};
	const char *executable = "etcd";

	if (etcd->launch == LAUNCH_DIRECT)
		executable = value_get(etcd->container, "command")->first->text;

	/* The peer port serves keys too, so it needs the certificate as well. */
	isolate_etcd(&overrides, setting, "https", "https");
	set(&overrides, "cert-file", ETCD_CERTIFICATE);
	set(&overrides, "key-file", ETCD_KEY);
	set(&overrides, "trusted-ca-file", ETCD_CERTIFICATE);
	set(&overrides, "client-cert-auth", "true");
	set(&overrides, "peer-cert-file", ETCD_CERTIFICATE);
	set(&overrides, "peer-key-file", ETCD_KEY);
	set(&overrides, "peer-trusted-ca-file", ETCD_CERTIFICATE);
	set(&overrides, "peer-client-cert-auth", "true");
	/* A lone member need not wait long to elect itself. */
	set(&overrides, "heartbeat-interval", "10");
	set(&overrides, "election-timeout", "100");

	begin_pod(&json, setting->name, NULL);
	begin_running_container(&json, etcd->image, setting);
	json_begin_array(&json, "command");
	json_put_string(&json, NULL, executable);
	ARRAY_FOREACH (word, overrides.added)
		json_put_string(&json, NULL, *word);
	json_end_array(&json);
	write_confinement(&json, NULL);
	end_pod(&json, out);
}
