/* As in the kubelet, a flag outranks the drop-in files, and those outrank the configuration file. */
#include "guard/node/kubelet_config.h"

#include <fts.h>

#include "guard/base/file.h"
#include "guard/base/limits.h"
#include "guard/codec/document.h"
#include "guard/node/kubelet_process.h"

/* Sets `*path` if the file is a KubeletConfiguration with a staticPodPath. */
static void read_configuration(const char *file, char **path)
{
	AUTO(buffer_clear) struct buffer text = {0};
	AUTO(document_clear) struct document document = {0};
	struct error ignored;

	if (file_read(file, LIMIT_OBJECT, &text, &ignored) < 0)
		return;
	if (document_parse(&text, &document, NULL, &ignored) < 0)
		return;

	const char *value = value_text(document.root, "staticPodPath");
	if (is_empty(value) || !streq(value_text(document.root, "kind"), "KubeletConfiguration"))
		return;
	free(*path);
	*path = path_beside(file, value);
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* The kubelet takes a subdirectory's files where its name sorts, and follows no link to a directory. */
static void read_drop_ins(const char *directory, char **path)
{
	FTS *tree = fts_open((char *[]){(char *)directory, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, by_name);

	if (!tree)
		return;
	for (const FTSENT *entry = fts_read(tree); entry; entry = fts_read(tree))
		if ((entry->fts_info == FTS_F || entry->fts_info == FTS_SL) &&
		    has_suffix(entry->fts_name, ".conf"))
			read_configuration(entry->fts_path, path);
	fts_close(tree);
}

/* The flag's value, if that is an absolute path. */
static const char *path_flag(const struct kubelet_process *kubelet, const char *flag)
{
	const char *value = kubelet_process_flag(kubelet, flag);

	return after_prefix(value, "/") ? value : NULL;
}

char *kubelet_static_pod_path(void)
{
	static const char *const usual_files[] = {
	        "/var/lib/kubelet/config.yaml",
	        "/etc/kubernetes/kubelet-config.yaml",
	        "/etc/kubernetes/kubelet.conf",
	};
	AUTO(kubelet_process_clear) struct kubelet_process kubelet = kubelet_process_find();
	const char *given = path_flag(&kubelet, "--pod-manifest-path");
	const char *configuration = path_flag(&kubelet, "--config");
	const char *drop_ins = path_flag(&kubelet, "--config-dir");
	char *path = NULL;

	if (given)
		return xstrdup(given);
	if (configuration)
		read_configuration(configuration, &path);
	if (drop_ins)
		read_drop_ins(drop_ins, &path);
	for (size_t i = 0; i < LENGTH_OF(usual_files) && !path; i++)
		read_configuration(usual_files[i], &path);
	return path;
}
