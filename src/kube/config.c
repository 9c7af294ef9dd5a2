/* Finds the credentials. What a kubeconfig means is in kubeconfig.c. */
#include "guard/kube/config.h"

#include <errno.h>
#include <unistd.h>

#include "guard/base/file.h"
#include "guard/base/limits.h"
#include "guard/codec/document.h"
#include "guard/kube/kubeconfig.h"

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

/* A file that we may not look at is not missing: reading it gives the better error. */
static bool is_missing(const char *path)
{
	return access(path, F_OK) < 0 && errno == ENOENT;
}

static int add_file(struct kubeconfig_files *files, const char *path, bool may_be_empty, struct error *err)
{
	AUTO(buffer_clear) struct buffer text = {0};
	struct syntax syntax = {0};
	struct document document;

	if (file_read(path, LIMIT_OBJECT, &text, err) < 0)
		return fail_within(err, "kubeconfig");
	if (document_parse(&text, &document, &syntax, err) < 0) {
		if (syntax.empty && may_be_empty)
			return 0;
		return fail_within(err, "kubeconfig %s", path);
	}
	ARRAY_APPEND(*files, (struct kubeconfig_file){.path = xstrdup(path), .document = document});
	return 0;
}

/* As kubectl does, passes over the files that are missing or empty. */
static int add_listed_files(struct kubeconfig_files *files, const char *list, struct error *err)
{
	AUTO_FREE char *copy = xstrdup(list);
	char *rest = copy;

	while (rest) {
		const char *path = strsep(&rest, ":");

		if (is_missing(path))
			continue;
		if (add_file(files, path, true, err) < 0)
			return -1;
	}
	if (files->count == 0)
		return fail(err, FAILURE_INPUT, "every file in KUBECONFIG=%s is missing or empty", list);
	return 0;
}

bool kube_in_pod(void)
{
	return !is_empty(getenv("KUBERNETES_SERVICE_HOST"));
}

static void use_service_account(struct kube_config *config)
{
	const char *host = text_or(getenv("KUBERNETES_SERVICE_HOST"), "");
	const char *port = text_or(getenv("KUBERNETES_SERVICE_PORT"), "443");
	bool bare_ipv6 = strchr(host, ':') && host[0] != '[';

	config->origin = "the pod's service account";
	if (bare_ipv6)
		config->server = arena_format(&config->arena, "https://[%s]:%s", host, port);
	else
		config->server = arena_format(&config->arena, "https://%s:%s", host, port);
	config->authority.file = SERVICE_ACCOUNT "/ca.crt";
	config->token_file = SERVICE_ACCOUNT "/token";
}

/* As in kubectl, the pod's namespace also serves a context that names none. */
static int default_to_pods_namespace(struct kube_config *config, struct error *err)
{
	AUTO(buffer_clear) struct buffer namespace = {0};

	if (config->namespace || !kube_in_pod() || access(SERVICE_ACCOUNT "/namespace", F_OK) < 0)
		return 0;
	if (file_read(SERVICE_ACCOUNT "/namespace", LIMIT_CREDENTIAL, &namespace, err) < 0)
		return -1;
	buffer_truncate(&namespace, strcspn(namespace.data, " \r\n"));
	config->namespace = arena_strdup(&config->arena, namespace.data);
	return 0;
}

/* OpenShift's kubelet.conf is no kubeconfig, so the file that it uses instead comes before that. */
static const char *nodes_own_file(void)
{
	static const char *const paths[] = {
	        "/etc/kubernetes/admin.conf",
	        "/var/lib/kubelet/kubeconfig",
	        "/etc/kubernetes/kubelet.conf",
	};

	if (geteuid() != 0 || kube_in_pod())
		return NULL;
	for (size_t i = 0; i < LENGTH_OF(paths); i++)
		if (!is_missing(paths[i]))
			return paths[i];
	return NULL;
}

static int add_default_file(struct kubeconfig_files *files, struct kube_config *config, struct error *err)
{
	AUTO_FREE char *path = xformat("%s/.kube/config", text_or(getenv("HOME"), "~"));

	if (!is_missing(path))
		return add_file(files, path, false, err);

	const char *nodes_own = nodes_own_file();
	if (nodes_own) {
		config->is_nodes_own = true;
		return add_file(files, nodes_own, false, err);
	}
	error_set(err, FAILURE_INPUT,
	          "no credentials: KUBECONFIG is not set, there is no service account, and %s does not exist",
	          path);
	return fail_advising(err, "Pass --kubeconfig FILE");
}

static int find_credentials(const char *path, const char *context, struct kube_config *config,
                            struct error *err)
{
	AUTO(files_clear) struct kubeconfig_files files = {0};
	const char *list = getenv("KUBECONFIG");

	if (path) {
		if (add_file(&files, path, false, err) < 0)
			return -1;
	} else if (!is_empty(list)) {
		if (add_listed_files(&files, list, err) < 0)
			return -1;
	} else if (!context && kube_in_pod() && access(SERVICE_ACCOUNT "/token", F_OK) == 0) {
		use_service_account(config);
		return 0;
	} else if (add_default_file(&files, config, err) < 0) {
		return -1;
	}
	return kubeconfig_resolve(files.items, files.count, context, config, err);
}

/* libcurl would find out only at the first request, and would not say which key named the file. */
static int check_pem_files(const struct kube_config *config, struct error *err)
{
	const struct {
		const char *key;
		const char *path;
	} files[] = {
	        {.key = "certificate-authority", .path = config->authority.file},
	        {.key = "client-certificate", .path = config->certificate.file},
	        {.key = "client-key", .path = config->key.file},
	};

	for (size_t i = 0; i < LENGTH_OF(files); i++) {
		if (!files[i].path || access(files[i].path, R_OK) == 0)
			continue;
		error_set_errno(err, FAILURE_INPUT, "cannot read the %s %s", files[i].key, files[i].path);
		error_prefix(err, "%s", config->origin);
		return fail_advising(err, "A relative path starts at the kubeconfig's directory");
	}
	return 0;
}

int kube_config_load(const char *path, const char *context, struct kube_config *config, struct error *err)
{
	AUTO(kube_config_clear) struct kube_config loaded = {0};

	if (find_credentials(path, context, &loaded, err) < 0 || default_to_pods_namespace(&loaded, err) < 0)
		return fail_advising(
		        err, "Correct it, or choose other credentials with --kubeconfig or --context");
	if (check_pem_files(&loaded, err) < 0)
		return -1;
	*config = TAKE(loaded);
	return 0;
}
