/* Follows a context of a kubeconfig to its cluster and its user, and reads those as client-go does. */
#include "guard/kube/kubeconfig.h"

#include "guard/base/file.h"
#include "guard/codec/crypto.h"
#include "guard/codec/json_write.h"

/* A context, a cluster or a user. */
struct section {
	const char *kind; /* such as "user" */
	const char *list; /* such as "users" */
	const char *name;
	/* Set by find_section(). */
	const char *path; /* of the file that defines it */
	const struct value *body;

	struct reader in;
};

/* Looks for the section in one file. `others` receives the names that it has instead. */
static int find_in_file(const struct kubeconfig_file *file, struct section *section, struct strings *others,
                        struct error *err)
{
	VALUE_FOREACH (entry, read_array(&section->in, file->document.root, section->list, VALUE_OBJECT)) {
		const char *name = value_text(entry, "name");

		if (!streq(name, section->name)) {
			strings_add(others, text_or(name, ""));
			continue;
		}
		if (section->path)
			return fail(err, FAILURE_INPUT, "line %u: a second %s is named %s", entry->line,
			            section->kind, name);
		section->path = file->path;
		section->body = read_object(&section->in, entry, section->kind);
	}
	return reader_finish(&section->in, err);
}

static int find_section(const struct kubeconfig_file *files, size_t count, struct section *section,
                        struct error *err)
{
	AUTO(strings_clear) struct strings others = {0};
	AUTO(buffer_clear) struct buffer known = {0};

	for (size_t i = 0; i < count && !section->path; i++)
		if (find_in_file(&files[i], section, &others, err) < 0)
			return fail_within(err, "kubeconfig %s", files[i].path);
	if (section->path)
		return 0;
	strings_join(&others, ", ", &known);
	return fail(err, FAILURE_INPUT, "kubeconfig %s%s: no %s is named \"%.200s\" (it has: %.400s)",
	            files[0].path, count > 1 ? " and those merged with it" : "", section->kind, section->name,
	            text_or(known.data, "none"));
}

/* A relative path starts at the directory of the file that holds it. Gives NULL for NULL. */
static const char *resolve_path(struct section *section, const char *path)
{
	if (!path)
		return NULL;

	AUTO_FREE char *resolved = path_beside(section->path, path);
	return arena_strdup(section->in.arena, resolved);
}

/* Reads `key`, which names a file, or `key`-data. */
static int read_pem(struct section *section, const char *key, struct pem *pem, struct error *err)
{
	AUTO_FREE char *data_key = xformat("%s-data", key);
	AUTO(buffer_clear) struct buffer decoded = {0};
	const char *encoded = read_string(&section->in, section->body, data_key);

	pem->file = resolve_path(section, read_string(&section->in, section->body, key));
	if (!encoded)
		return 0;
	if (pem->file)
		return fail(err, FAILURE_INPUT, "it has both %s and %s", key, data_key);
	if (!base64_decode(encoded, &decoded) || !strstr(decoded.data, "-----BEGIN ")) {
		unsigned line = value_get(section->body, data_key)->line;

		if (strstr(encoded, "OMITTED") || strstr(encoded, "REDACTED"))
			return fail(
			        err, FAILURE_INPUT,
			        "line %u: %s is not PEM in base64 (kubectl config view leaves it out without --raw)",
			        line, data_key);
		return fail(err, FAILURE_INPUT, "line %u: %s is not PEM in base64", line, data_key);
	}
	pem->data = arena_strdup(section->in.arena, decoded.data);
	return 0;
}

static int read_cluster(struct section *cluster, struct kube_config *config, struct error *err)
{
	config->server = read_string(&cluster->in, cluster->body, "server");
	config->tls_server_name = read_string(&cluster->in, cluster->body, "tls-server-name");
	config->proxy_url = read_string(&cluster->in, cluster->body, "proxy-url");
	config->insecure = read_bool(&cluster->in, cluster->body, "insecure-skip-tls-verify");
	if (read_pem(cluster, "certificate-authority", &config->authority, err) < 0)
		return -1;
	if (!config->server)
		return fail(err, FAILURE_INPUT, "it has no server");
	if (config->insecure && pem_is_set(&config->authority))
		return fail(err, FAILURE_INPUT,
		            "it has both a certificate-authority and insecure-skip-tls-verify");
	VALUE_FOREACH (entry, read_array(&cluster->in, cluster->body, "extensions", VALUE_OBJECT)) {
		struct json_writer writer = {0};

		if (!streq(value_text(entry, "name"), "client.authentication.k8s.io/exec") ||
		    !value_get(entry, "extension"))
			continue;
		json_put_value(&writer, NULL, value_get(entry, "extension"));
		buffer_clear(&config->exec.cluster_extension);
		config->exec.cluster_extension = writer.out;
	}
	return 0;
}

/* To pass over a key here would be to act as someone else than the file says. */
static int refuse_other_keys(const struct value *object, const char *const *supported, struct error *err)
{
	VALUE_FOREACH (member, object) {
		bool empty = member->type == VALUE_NULL || (member->size == 0 && !member->first);

		if (!empty && !is_one_of(member->key, supported))
			return fail(err, FAILURE_INPUT,
			            "line %u: \"%.60s\" is not supported, and could change who we act as",
			            member->line, member->key);
	}
	return 0;
}

static int read_exec(struct section *user, const struct value *exec, struct exec_plugin *plugin,
                     struct error *err)
{
	static const char *const supported[] = {
	        "apiVersion",         "command", "args", "env", "installHint", "interactiveMode",
	        "provideClusterInfo", NULL};
	struct reader *in = &user->in;
	const char *command = read_string(in, exec, "command");
	const char *mode = read_string(in, exec, "interactiveMode");

	plugin->api_version = read_string(in, exec, "apiVersion");
	if (!command)
		return fail(err, FAILURE_INPUT, "line %u: exec has no command", exec->line);
	if (!IS_ONE_OF(plugin->api_version, "client.authentication.k8s.io/v1",
	               "client.authentication.k8s.io/v1beta1"))
		return fail(err, FAILURE_INPUT,
		            "line %u: exec's apiVersion is \"%.60s\", not client.authentication.k8s.io/v1",
		            exec->line, text_or(plugin->api_version, ""));
	if (!mode || streq(mode, "IfAvailable"))
		plugin->interactive = INTERACTIVE_IF_AVAILABLE;
	else if (streq(mode, "Never"))
		plugin->interactive = INTERACTIVE_NEVER;
	else if (streq(mode, "Always"))
		plugin->interactive = INTERACTIVE_ALWAYS;
	else
		return fail(err, FAILURE_INPUT,
		            "line %u: exec's interactiveMode must be Never, IfAvailable or Always",
		            exec->line);

	/* A bare name is looked up in PATH. */
	plugin->command = command;
	if (strchr(command, '/'))
		plugin->command = resolve_path(user, command);
	plugin->install_hint = read_string(in, exec, "installHint");
	plugin->wants_cluster = read_bool(in, exec, "provideClusterInfo");
	VALUE_FOREACH (argument, read_array(in, exec, "args", VALUE_STRING))
		strings_add(&plugin->arguments, argument->text);
	VALUE_FOREACH (variable, read_array(in, exec, "env", VALUE_OBJECT)) {
		const char *name = text_or(read_string(in, variable, "name"), "");
		const char *value = text_or(read_string(in, variable, "value"), "");

		ARRAY_APPEND(plugin->environment, xformat("%s=%s", name, value));
	}
	return refuse_other_keys(exec, supported, err);
}

static int read_user(struct section *user, struct kube_config *config, struct error *err)
{
	static const char *const supported[] = {"client-certificate",
	                                        "client-certificate-data",
	                                        "client-key",
	                                        "client-key-data",
	                                        "token",
	                                        "tokenFile",
	                                        "exec",
	                                        "extensions",
	                                        NULL};
	const struct value *exec = read_object(&user->in, user->body, "exec");

	config->token = read_string(&user->in, user->body, "token");
	config->token_file = resolve_path(user, read_string(&user->in, user->body, "tokenFile"));
	if (refuse_other_keys(user->body, supported, err) < 0)
		return -1;
	if (read_pem(user, "client-certificate", &config->certificate, err) < 0)
		return -1;
	if (read_pem(user, "client-key", &config->key, err) < 0)
		return -1;

	bool has_certificate = pem_is_set(&config->certificate);
	if (has_certificate != pem_is_set(&config->key))
		return fail(err, FAILURE_INPUT,
		            "it needs both a client-certificate and a client-key, but has only one");
	/* As in kubectl, credentials in the file win over a plugin. */
	if (!exec || has_certificate || config->token || config->token_file)
		return 0;
	return read_exec(user, exec, &config->exec, err);
}

typedef int section_reader(struct section *section, struct kube_config *config, struct error *err);

static int fail_in_section(const struct section *section, struct error *err)
{
	return fail_within(err, "kubeconfig %s: %s \"%.200s\"", section->path, section->kind, section->name);
}

static int load_section(const struct kubeconfig_file *files, size_t count, struct section *section,
                        section_reader *read_section, struct kube_config *config, struct error *err)
{
	if (find_section(files, count, section, err) < 0)
		return -1;

	int result = read_section(section, config, err);
	/* A field of the wrong type reads as absent, so it is the cause of any other complaint. */
	if (reader_finish(&section->in, err) < 0 || result < 0)
		return fail_in_section(section, err);
	return 0;
}

int kubeconfig_resolve(const struct kubeconfig_file *files, size_t count, const char *context_name,
                       struct kube_config *config, struct error *err)
{
	const struct reader in = {.arena = &config->arena};
	struct section context = {.kind = "context", .list = "contexts", .name = context_name, .in = in};
	struct section cluster = {.kind = "cluster", .list = "clusters", .in = in};
	struct section user = {.kind = "user", .list = "users", .in = in};

	for (size_t i = 0; i < count; i++) {
		const char *kind = value_text(files[i].document.root, "kind");

		if (!is_empty(kind) && !streq(kind, "Config"))
			return fail(err, FAILURE_INPUT, "%s is a %.60s, not a kubeconfig", files[i].path,
			            kind);
		if (is_empty(context.name))
			context.name = value_text(files[i].document.root, "current-context");
	}
	if (is_empty(context.name))
		return fail(err, FAILURE_INPUT, "kubeconfig %s has no current-context", files[0].path);
	if (find_section(files, count, &context, err) < 0)
		return -1;
	config->origin = arena_format(&config->arena, "context \"%s\" of %s", context.name, context.path);
	config->namespace = read_string(&context.in, context.body, "namespace");
	cluster.name = text_or(read_string(&context.in, context.body, "cluster"), "");
	user.name = read_string(&context.in, context.body, "user");
	if (reader_finish(&context.in, err) < 0)
		return fail_in_section(&context, err);

	if (load_section(files, count, &cluster, read_cluster, config, err) < 0)
		return -1;
	if (!user.name)
		return 0;
	return load_section(files, count, &user, read_user, config, err);
}
