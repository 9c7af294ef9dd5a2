/* All is read from files of /proc that the sandbox of our units leaves readable. */
#include "guard/node/kubelet_process.h"

#include <glob.h>
#include <openssl/pem.h>
#include <unistd.h>

#include "guard/base/file.h"
#include "guard/base/limits.h"
#include "guard/kube/config.h"

/* In /proc/PID/stat, the start time is this many fields after the name. */
#define START_TIME_FIELD 20

static bool read_of_process(const char *process, const char *file, struct buffer *text)
{
	AUTO_FREE char *path = xformat("%s/%s", process, file);
	struct error ignored;

	return file_read(path, LIMIT_OBJECT, text, &ignored) == 0 && text->size > 0;
}

static struct kubelet_process read_if_kubelet(const char *process)
{
	AUTO(buffer_clear) struct buffer stat = {0}, status = {0}, words = {0};
	struct kubelet_process kubelet = {0};

	if (!read_of_process(process, "stat", &stat) || !after_prefix(strchr(stat.data, ' '), " (kubelet) "))
		return kubelet;
	/* Any user can call a process "kubelet". That of a nested cluster has a second process id. */
	AUTO_FREE char *one_id = xformat("\nNSpid:\t%s\n", basename(process));
	if (!read_of_process(process, "status", &status) || !strstr(status.data, "\nUid:\t0\t0\t") ||
	    !strstr(status.data, one_id))
		return kubelet;
	/* One that has exited has no command line. */
	if (!read_of_process(process, "cmdline", &words))
		return kubelet;

	kubelet.pid = parse_number(basename(process));
	for (const char *word = words.data; word < words.data + words.size; word += strlen(word) + 1)
		strings_add(&kubelet.arguments, word);

	const char *field = strrchr(stat.data, ')');
	int64_t ticks = 0;
	for (int i = 0; field && i < START_TIME_FIELD; i++)
		field = strchr(field + 1, ' ');
	if (field && scan_number(field + 1, &ticks))
		kubelet.age = boottime_now() - SECONDS(ticks) / sysconf(_SC_CLK_TCK);
	return kubelet;
}

struct kubelet_process kubelet_process_find(void)
{
	AUTO(globfree) glob_t processes = {0};
	struct kubelet_process kubelet = {0};

	glob("/proc/[0-9]*", GLOB_NOSORT, NULL, &processes);
	for (size_t i = 0; i < processes.gl_pathc && !kubelet.pid; i++) {
		kubelet = read_if_kubelet(processes.gl_pathv[i]);
		if (strings_contain(&kubelet.arguments, "--version"))
			kubelet_process_clear(&kubelet);
	}
	return kubelet;
}

void kubelet_process_clear(struct kubelet_process *kubelet)
{
	strings_clear(&kubelet->arguments);
	*kubelet = (struct kubelet_process){0};
}

const char *kubelet_process_flag(const struct kubelet_process *kubelet, const char *flag)
{
	const struct strings *words = &kubelet->arguments;
	const char *value = NULL;

	for (size_t i = 0; i < words->count; i++) {
		const char *rest = after_prefix(words->items[i], flag);

		if (after_prefix(rest, "="))
			value = rest + 1;
		else if (streq(rest, "") && i + 1 < words->count)
			value = words->items[i + 1];
	}
	return value;
}

const char *kubelet_kubeconfig(const struct kubelet_process *kubelet)
{
	/* OpenShift's kubelet.conf is no kubeconfig, so the file that it uses instead comes before that. */
	const char *const paths[] = {kubelet_process_flag(kubelet, "--kubeconfig"),
	                             "/var/lib/kubelet/kubeconfig", "/etc/kubernetes/kubelet.conf"};

	for (size_t i = 0; i < LENGTH_OF(paths); i++)
		if (paths[i] && paths[i][0] == '/' && access(paths[i], F_OK) == 0)
			return paths[i];
	return NULL;
}

char *kubelet_node_name(const struct kubelet_process *kubelet)
{
	const char *override = kubelet_process_flag(kubelet, "--hostname-override");
	const char *kubeconfig = kubelet_kubeconfig(kubelet);
	AUTO(kube_config_clear) struct kube_config config = {0};
	AUTO(buffer_clear) struct buffer pem = {0};
	struct error ignored;
	char subject[300] = "";

	if (!is_empty(override))
		return xstrdup(override);
	if (!kubeconfig || kube_config_load(kubeconfig, NULL, &config, &ignored) < 0)
		return NULL;
	if (config.certificate.data)
		buffer_puts(&pem, config.certificate.data);
	else if (config.certificate.file)
		file_read(config.certificate.file, LIMIT_CREDENTIAL, &pem, &ignored);

	BIO *input = BIO_new_mem_buf(buffer_text(&pem), -1);
	X509 *certificate = PEM_read_bio_X509(input, NULL, NULL, "");
	if (certificate)
		X509_NAME_get_text_by_NID(X509_get_subject_name(certificate), NID_commonName, subject,
		                          sizeof subject);
	X509_free(certificate);
	BIO_free(input);
	return xstrdup(after_prefix(subject, "system:node:"));
}
