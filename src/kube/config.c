/* Finds the credentials. What a kubeconfig means is in kubeconfig.c. */
#include "guard/kube/config.h"

#include <errno.h>
#include <unistd.h>

#include "guard/base/file.h"
#include "guard/base/limits.h"
#include "guard/codec/document.h"

#define SERVICE_ACCOUNT "/var/run/secrets/kubernetes.io/serviceaccount"

struct kubeconfig_files {
	struct kubeconfig_file *items;
	size_t count;
};

static void files_clear(struct kubeconfig_files *files)
{
	ARRAY_FOREACH (file, *files) {
		free(file->path);
		document_clear(&file->document);
	}
	ARRAY_CLEAR(*files);
}

void kube_config_clear(struct kube_config *config)
{
	arena_clear(&config->arena);
	strings_clear(&config->exec.arguments);
	strings_clear(&config->exec.environment);
	buffer_clear(&config->exec.cluster_extension);
	*config = (struct kube_config){0};
}

static int add_file(struct kubeconfig_files *files, const char *path, bool may_be_empty, struct error *err)
{
	AUTO(buffer_clear) struct buffer text = {0};
	struct syntax syntax = {0};
	struct document document;

	if (file_read(path, LIMIT_OBJECT, &text, err) < 0)
		return fail_within(err, "kubeconfig");
	if (document_parse(&text, &document, &syntax, err) < 0)
		return syntax.empty && may_be_empty ? 0 : fail_within(err, "kubeconfig %s", path);
	ARRAY_APPEND(*files, (struct kubeconfig_file){.path = xstrdup(path), .document = document});
	return 0;
}

/* As kubectl does, passes over the files that are missing or empty. */
static int add_listed_files(struct kubeconfig_files *files, const char *list, struct error *err)
{
	AUTO_FREE char *copy = xstrdup(list);
	char *rest = copy;

	for (const char *path; (path = strsep(&rest, ":"));) {
		bool absent = access(path, F_OK) < 0 && errno == ENOENT;

		if (!absent && add_file(files, path, true, err) < 0)
			return -1;
	}
	return files->count > 0
	               ? 0
	               : fail(err, FAILURE_INPUT, "every file in KUBECONFIG=%s is missing or empty", list);
}

static void use_service_account(const char *host, const char *port, struct kube_config *config)
{
	bool ipv6 = strchr(host, ':') && host[0] != '[';

	config->origin = "the pod's service account";
	config->server = arena_format(&config->arena, ipv6 ? "https://[%s]:%s" : "https://%s:%s", host, port);
	config->authority.file = SERVICE_ACCOUNT "/ca.crt";
	config->token_file = SERVICE_ACCOUNT "/token";
}

/* As in kubectl, the pod's namespace also serves a context that names none. */
static int default_to_pods_namespace(struct kube_config *config, struct error *err)
{
	AUTO(buffer_clear) struct buffer namespace = {0};

	if (config->namespace || is_empty(getenv("KUBERNETES_SERVICE_HOST")) ||
	    access(SERVICE_ACCOUNT "/namespace", F_OK) < 0)
		return 0;
	if (file_read(SERVICE_ACCOUNT "/namespace", LIMIT_CREDENTIAL, &namespace, err) < 0)
		return -1;
	buffer_truncate(&namespace, strcspn(namespace.data, " \r\n"));
	config->namespace = arena_strdup(&config->arena, namespace.data);
	return 0;
}

static int add_home_file(struct kubeconfig_files *files, struct error *err)
{
	AUTO_FREE char *path = xformat("%s/.kube/config", text_or(getenv("HOME"), "~"));

	if (access(path, F_OK) == 0 || errno != ENOENT)
		return add_file(files, path, false, err);
	error_set(err, FAILURE_INPUT,
	          "no credentials: KUBECONFIG is not set, there is no service account, and %s does not exist",
	          path);
	return fail_advising(err, "Pass --kubeconfig FILE");
}

static int find(const char *path, const char *context, struct kube_config *config, struct error *err)
{
	AUTO(files_clear) struct kubeconfig_files files = {0};
	const char *list = getenv("KUBECONFIG");
	const char *host = getenv("KUBERNETES_SERVICE_HOST"), *port = getenv("KUBERNETES_SERVICE_PORT");
	int result;

	if (!path && !context && is_empty(list) && !is_empty(host) &&
	    access(SERVICE_ACCOUNT "/token", F_OK) == 0) {
		use_service_account(host, text_or(port, "443"), config);
		return 0;
	}
	if (path)
		result = add_file(&files, path, false, err);
	else if (!is_empty(list))
		result = add_listed_files(&files, list, err);
	else
		result = add_home_file(&files, err);
	return result < 0 ? -1 : kubeconfig_resolve(files.items, files.count, context, config, err);
}

static int check_readable(const struct pem *pem, const char *what, struct error *err)
{
	if (!pem->file || access(pem->file, R_OK) == 0)
		return 0;
	return fail_errno(err, FAILURE_INPUT, "cannot read the %s %s", what, pem->file);
}

int kube_config_load(const char *path, const char *context, struct kube_config *config, struct error *err)
{
	AUTO(kube_config_clear) struct kube_config loaded = {0};

	if (find(path, context, &loaded, err) < 0 || default_to_pods_namespace(&loaded, err) < 0)
		return fail_advising(
		        err, "Correct it, or choose other credentials with --kubeconfig or --context");
	if (check_readable(&loaded.authority, "certificate-authority", err) < 0 ||
	    check_readable(&loaded.certificate, "client-certificate", err) < 0 ||
	    check_readable(&loaded.key, "client-key", err) < 0) {
		error_prefix(err, "%s", loaded.origin);
		return fail_advising(err, "A relative path starts at the kubeconfig's directory");
	}
	*config = TAKE(loaded);
	return 0;
}
