/* Certificates are made together and so expire together. One answer names them all, with one command. */
#include "guard/job/status/node_certificates.h"

#include "guard/base/file.h"
#include "guard/check/node.h"

#define WARNING_TIME (MINUTES(60) * 24 * 30)
/* The machines that make and use a certificate may disagree by this much. */
#define CLOCK_TOLERANCE MINUTES(1)

static struct node_certificate *add_file(struct node_certificates *all, const struct certificate_file *file)
{
	struct node_certificate *known = NULL;

	ARRAY_FOREACH (each, *all)
		if (streq(each->path, file->path))
			known = each;
	if (!known) {
		ARRAY_APPEND(*all, (struct node_certificate){.path = xstrdup(file->path)});
		known = &all->items[all->count - 1];
	}

	if (file->problem)
		string_replace(&known->problem, file->problem);
	known->validity.from = later(known->validity.from, file->validity.from);
	if (file->validity.until &&
	    (!known->validity.until || file->validity.until < known->validity.until)) {
		known->validity.until = file->validity.until;
		known->is_authority = file->is_authority;
	}
	return known;
}

/* chmod and chown change a file too. But a write sets its time of modification, and mv that of its directory.
 */
static bool was_replaced_since(const char *path, msec_t since)
{
	AUTO_FREE char *directory = path_beside(path, ".");
	struct stat of_file, of_directory;

	if (stat(path, &of_file) < 0 || stat(directory, &of_directory) < 0)
		return true;
	return modified_at(&of_file) > since || modified_at(&of_directory) > since;
}

const char *node_certificates_add_pod(struct node_certificates *all, const char *pod,
                                      const struct component *component, msec_t started_at)
{
	AUTO(certificate_files_clear) struct certificate_files files = {0};
	const struct node_view view = {.now = wall_now()};
	const char *changed = NULL;

	certificate_files_add_component(&files, &view, component);
	ARRAY_FOREACH (file, files) {
		struct node_certificate *known = add_file(all, file);

		strings_add_once(&known->pods, pod);
		/* A time in the future is from before the clock was set back, and no restart would outdo it.
		 */
		if (!changed && started_at && file->changed_at > started_at && file->changed_at <= view.now &&
		    was_replaced_since(known->path, started_at))
			changed = known->path;
	}
	return changed;
}

void node_certificates_add_kubeconfig(struct node_certificates *all, const char *path, bool is_kubelets)
{
	AUTO(certificate_files_clear) struct certificate_files files = {0};

	certificate_files_add_kubeconfig(&files, &(struct node_view){.now = wall_now()}, NULL, NULL, path);
	ARRAY_FOREACH (file, files)
		add_file(all, file)->is_kubelets |= is_kubelets && !file->is_authority;
}

void node_certificates_clear(struct node_certificates *all)
{
	ARRAY_FOREACH (file, *all) {
		free(file->path);
		free(file->problem);
		strings_clear(&file->pods);
	}
	ARRAY_CLEAR(*all);
}

static bool expires_before(const struct node_certificate *file, msec_t time)
{
	return file->validity.until && file->validity.until < time;
}

bool node_certificates_kubelets_has_expired(const struct node_certificates *all, msec_t now)
{
	ARRAY_FOREACH (file, *all)
		if (file->is_kubelets && expires_before(file, now))
			return true;
	return false;
}

/* The kubelet renews this one by itself, and on some distributions it never lasts a month. */
static bool is_rotated(const struct node_certificate *file)
{
	return strstr(file->path, "/kubelet-client-") != NULL;
}

/* The files that expire within some time, by what renews them. */
struct expiring {
	size_t count;
	msec_t first;
	struct buffer paths;
	/* The argument of `kubeadm certs renew`, or NULL. */
	const char *renewable;
	struct buffer others;
	bool has_kubelets, has_a_pods;
};

static void expiring_clear(struct expiring *expiring)
{
	buffer_clear(&expiring->paths);
	buffer_clear(&expiring->others);
}

static void add_expiring(struct expiring *expiring, const struct node_certificate *file)
{
	const char *name = file->is_authority ? NULL : certificate_renew_name(file->path);

	expiring->first =
	        expiring->count++ ? earlier(expiring->first, file->validity.until) : file->validity.until;
	expiring->has_a_pods |= file->pods.count > 0;
	buffer_separate(&expiring->paths, ", ");
	buffer_puts(&expiring->paths, file->path);
	if (name) {
		expiring->renewable = expiring->renewable ? "all" : name;
	} else if (file->is_kubelets && !file->is_authority) {
		expiring->has_kubelets = true;
	} else {
		buffer_separate(&expiring->others, ", ");
		buffer_puts(&expiring->others, file->path);
	}
}

static void fail_expiring(const struct expiring *expiring, const char *name, const char *verb,
                          const char *node, const char *restart, struct checks *checks)
{
	AUTO(buffer_clear) struct buffer advice = {0};
	const struct time_text date = timestamp_text(expiring->first);

	if (expiring->count == 1)
		checks_add(checks, name, CHECK_FAILED, "%s %s at %s", expiring->paths.data, verb, date.text);
	else
		checks_add(checks, name, CHECK_FAILED, "%zu certificates %s, the first at %s: %s",
		           expiring->count, verb, date.text, expiring->paths.data);

	if (expiring->renewable)
		buffer_printf(&advice, "Run 'kubeadm certs renew %s'", expiring->renewable);
	if (expiring->has_kubelets) {
		buffer_separate(&advice, ". ");
		buffer_printf(
		        &advice,
		        "Replace the kubelet's kubeconfig with the output of 'kubeadm kubeconfig user --org system:nodes --client-name system:node:%s', given your cluster's --config, and restart the kubelet",
		        text_or(node, "NODE"));
	}
	if (expiring->others.size > 0) {
		buffer_separate(&advice, ". ");
		buffer_printf(&advice, "Have %s issued anew, which kubeadm cannot do", expiring->others.data);
	}
	if (expiring->has_a_pods)
		buffer_printf(&advice, ". Then run '%s'", restart);
	checks_advise(checks, "%s", advice.data);
}

static void check_clock(const struct node_certificates *all, msec_t now, struct checks *checks)
{
	ARRAY_FOREACH (file, *all) {
		if (file->validity.from <= now + CLOCK_TOLERANCE)
			continue;
		checks_add(checks, CHECK_CLOCK, CHECK_FAILED,
		           "the clock says %s, but %s is not valid before %s", timestamp_text(now).text,
		           file->path, timestamp_text(file->validity.from).text);
		checks_advise(
		        checks,
		        "Correct the clock, as with 'timedatectl set-ntp true'. If it is right, make the certificate anew");
		return;
	}
	checks_add(checks, CHECK_CLOCK, CHECK_PASSED, "no certificate is from the future");
}

void node_certificates_check(const struct node_certificates *all, const char *node, const char *restart,
                             msec_t now, struct checks *checks)
{
	AUTO(expiring_clear) struct expiring past = {0}, soon = {0};
	const struct node_certificate *damaged = NULL;

	if (all->count == 0)
		return;
	check_clock(all, now, checks);
	ARRAY_FOREACH (file, *all) {
		if (expires_before(file, now))
			add_expiring(&past, file);
		else if (expires_before(file, now + WARNING_TIME) && !is_rotated(file))
			add_expiring(&soon, file);
		/* A pod's damaged file is for the checks of its manifest to report. */
		if (file->problem && file->pods.count == 0)
			damaged = file;
	}

	/* An admin's certificate keeps nothing on the node from working, so it explains less. */
	bool stops_the_node = past.has_a_pods || node_certificates_kubelets_has_expired(all, now);
	if (stops_the_node)
		fail_expiring(&past, CHECK_CERTIFICATE_DATES, "expired", node, restart, checks);
	else
		checks_add(checks, CHECK_CERTIFICATE_DATES, CHECK_PASSED,
		           "no certificate of a static pod or of the kubelet has expired");

	if (damaged) {
		checks_add(checks, CHECK_KUBECONFIGS, CHECK_FAILED, "%s", damaged->problem);
		checks_advise(checks, "Restore the file from a backup, or make it anew");
	} else if (past.count == 0) {
		checks_add(checks, CHECK_KUBECONFIGS, CHECK_PASSED, "no kubeconfig of the node has expired");
	} else if (!stops_the_node) {
		fail_expiring(&past, CHECK_KUBECONFIGS, "expired", node, restart, checks);
	}

	if (soon.count > 0)
		fail_expiring(&soon, CHECK_CERTIFICATE_EXPIRY, "will expire", node, restart, checks);
	else
		checks_add(checks, CHECK_CERTIFICATE_EXPIRY, CHECK_PASSED,
		           "no certificate will expire within 30 days");
}
