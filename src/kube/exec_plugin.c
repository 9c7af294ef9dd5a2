/* The plugin is told what we want in KUBERNETES_EXEC_INFO, and answers on its standard output. */
#include "exec_plugin.h"

#include <fcntl.h>
#include <unistd.h>

#include "guard/base/file.h"
#include "guard/base/limits.h"
#include "guard/base/process.h"
#include "guard/codec/crypto.h"
#include "guard/codec/document.h"
#include "guard/codec/json_write.h"

void exec_credential_clear(struct exec_credential *credential)
{
	free(credential->token);
	free(credential->certificate);
	free(credential->key);
	*credential = (struct exec_credential){0};
}

/* Describes the cluster, for a plugin that has provideClusterInfo. */
static int put_cluster(struct json_writer *json, const struct kube_config *config, struct error *err)
{
	AUTO(buffer_clear) struct buffer authority = {0};
	AUTO(buffer_clear) struct buffer encoded = {0};

	if (config->authority.data)
		buffer_puts(&authority, config->authority.data);
	if (config->authority.file && file_read(config->authority.file, LIMIT_OBJECT, &authority, err) < 0)
		return -1;
	base64_encode(&authority, &encoded);
	json_begin_object(json, "cluster");
	json_put_string(json, "server", config->server);
	if (authority.size > 0)
		json_put_string(json, "certificate-authority-data", encoded.data);
	if (config->tls_server_name)
		json_put_string(json, "tls-server-name", config->tls_server_name);
	if (config->proxy_url)
		json_put_string(json, "proxy-url", config->proxy_url);
	if (config->insecure)
		json_put_bool(json, "insecure-skip-tls-verify", true);
	/* The extension is JSON already. The text of a value that is no string is written as it is. */
	json_put_value(json, "config",
	               &(struct value){.text = text_or(config->exec.cluster_extension.data, "null")});
	json_end_object(json);
	return 0;
}

/* Applies NAME=value. */
static void set_variable(struct strings *environment, const char *assignment)
{
	size_t name_size = strcspn(assignment, "=") + 1;

	ARRAY_FOREACH (existing, *environment)
		if (strncmp(*existing, assignment, name_size) == 0) {
			string_replace(existing, assignment);
			return;
		}
	strings_add(environment, assignment);
}

static int build_environment(const struct kube_config *config, bool interactive, struct strings *environment,
                             struct error *err)
{
	AUTO(json_writer_clear) struct json_writer info = {0};

	buffer_puts(&info.out, "KUBERNETES_EXEC_INFO=");
	json_begin_object(&info, NULL);
	json_put_string(&info, "apiVersion", config->exec.api_version);
	json_put_string(&info, "kind", "ExecCredential");
	json_begin_object(&info, "spec");
	json_put_bool(&info, "interactive", interactive);
	if (config->exec.wants_cluster && put_cluster(&info, config, err) < 0)
		return -1;
	json_end_object(&info);
	json_end_object(&info);

	for (char **inherited = environ; *inherited; inherited++)
		strings_add(environment, *inherited);
	ARRAY_FOREACH (assignment, config->exec.environment)
		set_variable(environment, *assignment);
	set_variable(environment, info.out.data);
	strings_add(environment, NULL);
	return 0;
}

static int start(const struct kube_config *config, int output_fd, pid_t *pid, struct error *err)
{
	const struct exec_plugin *plugin = &config->exec;
	bool interactive = plugin->interactive != INTERACTIVE_NEVER && isatty(STDIN_FILENO);
	AUTO(strings_clear) struct strings arguments = {0};
	AUTO(strings_clear) struct strings environment = {0};
	AUTO(close_fd) int input_fd = -1;

	if (plugin->interactive == INTERACTIVE_ALWAYS && !interactive)
		return fail(err, FAILURE_INPUT,
		            "its interactiveMode is Always, but standard input is not a terminal");
	/* Our standard input may be a manifest, or meant for a command. The plugin must not consume it. */
	if (!interactive)
		input_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
	if (build_environment(config, interactive, &environment, err) < 0)
		return -1;
	strings_add(&arguments, plugin->command);
	ARRAY_FOREACH (argument, plugin->arguments)
		strings_add(&arguments, *argument);
	strings_add(&arguments, NULL);
	if (process_start(arguments.items, environment.items, input_fd, output_fd, pid, err) == 0)
		return 0;
	err->code = FAILURE_INPUT;
	if (plugin->install_hint)
		error_advise(err, "%s", plugin->install_hint);
	return -1;
}

static int run(const struct kube_config *config, msec_t until, struct buffer *output, struct error *err)
{
	int ends[2];
	int exit_code;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return fail_errno(err, FAILURE_GENERAL, "cannot create a pipe");

	AUTO(close_fd) int read_fd = ends[0];
	AUTO(close_fd) int write_fd = ends[1];
	if (start(config, write_fd, &pid, err) < 0)
		return -1;
	close_fd(&write_fd);

	if (process_collect(pid, read_fd, LIMIT_CREDENTIAL, until, output, &exit_code, err) < 0) {
		if (err->code < FAILURE_SIGNAL)
			err->code = FAILURE_API;
		return -1;
	}
	if (exit_code != 0)
		return fail(err, FAILURE_API, "it exited with %d", exit_code);
	return 0;
}

static int read_credential(const struct buffer *output, const char *api_version,
                           struct exec_credential *credential, struct error *err)
{
	AUTO(document_clear) struct document document = {0};
	AUTO(arena_clear) struct arena arena = {0};
	struct reader in = {.arena = &arena};

	if (document_parse(output, &document, NULL, err) < 0)
		return -1;
	if (!streq(value_text(document.root, "kind"), "ExecCredential") ||
	    !streq(value_text(document.root, "apiVersion"), api_version))
		return fail(err, FAILURE_API, "it is not an ExecCredential of %s", api_version);

	const struct value *status = read_object(&in, document.root, "status");
	credential->token = xstrdup(read_string(&in, status, "token"));
	credential->certificate = xstrdup(read_string(&in, status, "clientCertificateData"));
	credential->key = xstrdup(read_string(&in, status, "clientKeyData"));
	credential->expires_at = read_timestamp(&in, status, "expirationTimestamp");
	if (reader_finish(&in, err) < 0)
		return -1;

	bool has_pair = credential->certificate && credential->key;
	bool has_half_a_pair = !has_pair && (credential->certificate || credential->key);
	if (has_half_a_pair || (!has_pair && !credential->token))
		return fail(err, FAILURE_API,
		            "its status needs a token, or both clientCertificateData and clientKeyData");
	return 0;
}

int exec_plugin_run(const struct kube_config *config, msec_t until, struct exec_credential *credential,
                    struct error *err)
{
	AUTO(buffer_clear) struct buffer output = {0};

	if (run(config, until, &output, err) < 0)
		return -1;
	if (read_credential(&output, config->exec.api_version, credential, err) == 0)
		return 0;
	err->code = FAILURE_API;
	return fail_within(err, "its output");
}
