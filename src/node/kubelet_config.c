/* As in the kubelet, a flag outranks the drop-in files, and those outrank the configuration file. */
#include "guard/node/kubelet_config.h"

#include <fts.h>
#include <glob.h>

#include "guard/base/file.h"
#include "guard/base/limits.h"
#include "guard/codec/document.h"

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

/* The flag's last value, if that is an absolute path. `words` are separated by NULs. */
static const char *path_flag(const struct buffer *words, const char *flag)
{
	const char *end = words->data + words->size;
	const char *value = NULL;

	for (const char *word = words->data; word < end; word += strlen(word) + 1) {
		const char *rest = after_prefix(word, flag);

		if (rest && rest + 1 < end && (*rest == '=' || *rest == '\0'))
			value = rest + 1;
	}
	return after_prefix(value, "/") ? value : NULL;
}

/* Any user can call a process "kubelet", and the kubelet of a nested cluster means other files by its paths.
 */
static bool is_this_nodes_kubelet(const char *process)
{
	AUTO_FREE char *name_path = xformat("%s/comm", process);
	AUTO_FREE char *mounts_path = xformat("%s/ns/mnt", process);
	AUTO_FREE char *status_path = xformat("%s/status", process);
	AUTO(buffer_clear) struct buffer name = {0}, status = {0};
	struct stat theirs, ours;
	struct error ignored;

	if (file_read(name_path, LIMIT_OBJECT, &name, &ignored) < 0 || !streq(name.data, "kubelet\n"))
		return false;
	if (file_read(status_path, LIMIT_OBJECT, &status, &ignored) < 0 ||
	    !strstr(buffer_text(&status), "\nUid:\t0\t0\t"))
		return false;
	if (stat(mounts_path, &theirs) < 0 || stat("/proc/self/ns/mnt", &ours) < 0)
		return false;
	return theirs.st_ino == ours.st_ino;
}

static char *ask_command_line(const char *process)
{
	AUTO_FREE char *file = xformat("%s/cmdline", process);
	AUTO(buffer_clear) struct buffer words = {0};
	struct error ignored;
	char *path = NULL;

	if (file_read(file, LIMIT_OBJECT, &words, &ignored) < 0 || words.size == 0)
		return NULL;

	const char *given = path_flag(&words, "--pod-manifest-path");
	const char *configuration = path_flag(&words, "--config");
	const char *drop_ins = path_flag(&words, "--config-dir");
	if (given)
		return xstrdup(given);
	if (configuration)
		read_configuration(configuration, &path);
	if (drop_ins)
		read_drop_ins(drop_ins, &path);
	return path;
}

char *kubelet_static_pod_path(void)
{
	static const char *const usual_files[] = {
	        "/var/lib/kubelet/config.yaml",
	        "/etc/kubernetes/kubelet-config.yaml",
	        "/etc/kubernetes/kubelet.conf",
	};
	AUTO(globfree) glob_t processes = {0};
	char *path = NULL;

	glob("/proc/[0-9]*", GLOB_NOSORT, NULL, &processes);
	for (size_t i = 0; i < processes.gl_pathc && !path; i++)
		if (is_this_nodes_kubelet(processes.gl_pathv[i]))
			path = ask_command_line(processes.gl_pathv[i]);
	for (size_t i = 0; i < LENGTH_OF(usual_files) && !path; i++)
		read_configuration(usual_files[i], &path);
	return path;
}
