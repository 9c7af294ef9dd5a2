/* Finds and reads a component's certificates. A key is read only to compare it, and is never kept. */
#include "guard/check/certificate_files.h"

#include "guard/check/flags.h"
#include "guard/kube/kubeconfig.h"

void certificate_files_clear(struct certificate_files *files)
{
	ARRAY_FOREACH (file, *files) {
		certificates_clear(&file->certificates);
		free(file->path);
		free(file->problem);
	}
	ARRAY_CLEAR(*files);
}

const char *certificate_renew_name(const char *path)
{
	static const struct {
		const char *ending, *name;
	} renewable[] = {
	        {"/apiserver.crt", "apiserver"},
	        {"/apiserver-etcd-client.crt", "apiserver-etcd-client"},
	        {"/apiserver-kubelet-client.crt", "apiserver-kubelet-client"},
	        {"/front-proxy-client.crt", "front-proxy-client"},
	        {"/etcd/server.crt", "etcd-server"},
	        {"/etcd/peer.crt", "etcd-peer"},
	        {"/etcd/healthcheck-client.crt", "etcd-healthcheck-client"},
	        {"/admin.conf", "admin.conf"},
	        {"/super-admin.conf", "super-admin.conf"},
	        {"/controller-manager.conf", "controller-manager.conf"},
	        {"/scheduler.conf", "scheduler.conf"},
	};

	for (size_t i = 0; i < LENGTH_OF(renewable); i++)
		if (has_suffix(path, renewable[i].ending))
			return renewable[i].name;
	return NULL;
}

bool node_read_kubeconfig(const struct node_view *node, const struct component *component, const char *path,
                          struct kube_config *config)
{
	AUTO_FREE char *name = xstrdup(path);
	AUTO(document_clear) struct document document = {0};
	struct error ignored;

	if (!node_file_parse(node, component, path, &document))
		return false;
	/* We refuse some kubeconfigs that client-go takes, so a failure here proves nothing. */
	return kubeconfig_resolve(&(struct kubeconfig_file){.path = name, .document = document}, 1, NULL,
	                          config, &ignored) == 0;
}

/* `file` is where `source` was found. It is not looked at if the source is embedded. */
static int read_pem(struct pem source, const struct node_file *file, struct buffer *text, struct error *err)
{
	if (!source.data)
		return node_file_read(file, text, err);
	buffer_puts(text, source.data);
	return 0;
}

bool node_read_certificates(const struct node_view *node, const struct component *component,
                            struct pem source, struct certificates *certificates)
{
	AUTO(node_file_clear) struct node_file file = node_file_find(node, component, source.file);
	AUTO(buffer_clear) struct buffer text = {0};
	struct error ignored;

	return read_pem(source, &file, &text, &ignored) == 0 &&
	       certificates_parse(&text, certificates, &ignored) == 0;
}

/* A certificate to add, and where to look for it. */
struct source {
	const struct node_view *node;
	const struct component *component;
	const char *flag;
	/* The file in which it and its key may be embedded. */
	const char *kubeconfig;
	struct pem certificate, key;
	bool is_authority;
};

static struct node_file find(const struct source *source, struct pem pem)
{
	return node_file_find(source->node, source->component, pem.data ? source->kubeconfig : pem.file);
}

static void compare_with_key(const struct source *source, struct certificate_file *added)
{
	AUTO(node_file_clear) struct node_file file = find(source, source->key);
	AUTO(buffer_clear) struct buffer key = {0};
	struct error problem;
	bool matches;

	if (read_pem(source->key, &file, &key, &problem) < 0)
		return;
	if (certificate_matches_key(&added->certificates, &key, &matches, &problem) < 0)
		added->problem =
		        xformat("%s, the key for %s, %s", file.host_path, added->path, problem.message);
	else if (!matches)
		added->problem = xformat("the certificate in %s does not match the key in %s", added->path,
		                         file.host_path);
	explicit_bzero(key.data, key.size);
}

static void add_source(struct certificate_files *files, const struct source *source)
{
	AUTO(node_file_clear) struct node_file file = find(source, source->certificate);
	AUTO(buffer_clear) struct buffer text = {0};
	struct error problem;

	if (file.presence != FILE_PRESENT || file.type != S_IFREG)
		return;

	struct certificate_file added = {.flag = source->flag,
	                                 .path = xstrdup(file.host_path),
	                                 .is_authority = source->is_authority,
	                                 .changed_at = file.changed_at};
	if (read_pem(source->certificate, &file, &text, &problem) < 0) {
		added.problem = xstrdup(problem.message);
		added.is_unread = true;
	} else if (certificates_parse(&text, &added.certificates, &problem) < 0) {
		added.problem = xformat("%s %s", added.path, problem.message);
	} else if (source->is_authority) {
		added.validity = authorities_validity(&added.certificates);
	} else {
		added.validity = certificate_validity(&added.certificates);
		compare_with_key(source, &added);
	}
	ARRAY_APPEND(*files, added);
}

void certificate_files_add_kubeconfig(struct certificate_files *files, const struct node_view *node,
                                      const struct component *component, const char *flag, const char *path)
{
	AUTO(kube_config_clear) struct kube_config config = {0};
	struct source source = {.node = node, .component = component, .flag = flag, .kubeconfig = path};

	if (!node_read_kubeconfig(node, component, path, &config))
		return;
	source.certificate = config.certificate;
	source.key = config.key;
	add_source(files, &source);

	source.certificate = config.authority;
	source.is_authority = true;
	add_source(files, &source);
}

void certificate_files_add_component(struct certificate_files *files, const struct node_view *node,
                                     const struct component *component)
{
	AUTO(flag_files_clear) struct flag_files named = flag_files_of(component);
	AUTO(strings_clear) struct strings kubeconfigs = {0};

	ARRAY_FOREACH (file, named.list) {
		/* kubeadm gives one kubeconfig to three flags. */
		if (file->kind == FILE_KIND_KUBECONFIG && !strings_contain(&kubeconfigs, file->path)) {
			strings_add(&kubeconfigs, file->path);
			certificate_files_add_kubeconfig(files, node, component, file->flag, file->path);
		} else if (file->kind == FILE_KIND_CERTIFICATE || file->kind == FILE_KIND_AUTHORITY) {
			add_source(files,
			           &(struct source){.node = node,
			                            .component = component,
			                            .flag = file->flag,
			                            .certificate = {.file = file->path},
			                            .key = {.file = file->key_path},
			                            .is_authority = file->kind == FILE_KIND_AUTHORITY});
		}
	}
}
