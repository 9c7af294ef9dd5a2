/* Users, privileges, profiles, sysctls, and which namespaces a pod may share with its host. */
#include "internal.h"

#include <ctype.h>

#define POD_SECCOMP "seccomp.security.alpha.kubernetes.io/pod"
#define CONTAINER_SECCOMP "container.seccomp.security.alpha.kubernetes.io/"
#define CONTAINER_APPARMOR "container.apparmor.security.beta.kubernetes.io/"

static void check_profile(struct review *review, const struct field *profile)
{
	const struct field *file = field_get(profile, "localhostProfile");

	if (!streq(field_text(profile, "type"), "Localhost")) {
		if (file->present)
			refuse(review, file, "goes only with the type Localhost: remove it");
	} else if (!file->present || streq(profile->key, "appArmorProfile")) {
		require(review, file);
	}
}

/* What a pod's security context has in common with a container's. */
static void check_any_context(struct review *review, const struct field *context)
{
	const struct field *seccomp = field_get(context, "seccompProfile"),
	                   *apparmor = field_get(context, "appArmorProfile");
	const struct field *apparmor_name = field_get(apparmor, "localhostProfile");

	expect_range(review, field_get(context, "runAsUser"), 0, INT32_MAX);
	expect_range(review, field_get(context, "runAsGroup"), 0, INT32_MAX);

	check_profile(review, seccomp);
	expect_format(review, field_get(seccomp, "localhostProfile"), FORMAT_INNER_PATH);
	check_profile(review, apparmor);
	if (isspace((unsigned char)apparmor_name->text[0]) || has_suffix(apparmor_name->text, " "))
		refuse(review, apparmor_name, "starts or ends with a space: remove it");
}

void check_container_security(struct review *review, const struct field *context)
{
	const struct field *escalation = field_get(context, "allowPrivilegeEscalation"),
	                   *proc = field_get(context, "procMount");

	check_any_context(review, context);
	expect_not_empty(review, proc);
	if (streq(proc->text, "Unmasked") && !field_is_false(review->spec, "hostUsers"))
		object_to(review, error_from(review, 30), proc,
		          "Unmasked needs spec.hostUsers to be false: set that, or remove this");

	if (!streq(escalation->text, "false"))
		return;
	if (field_is_true(context, "privileged"))
		refuse(review, escalation, "cannot be false in a privileged container: remove it");
	FIELD_FOREACH (capability, field_get(field_get(context, "capabilities"), "add"))
		if (streq(capability->text, "CAP_SYS_ADMIN"))
			refuse(review, escalation,
			       "cannot be false in a container with CAP_SYS_ADMIN: remove it");
}

static bool is_ipc_sysctl(const char *name)
{
	return IS_ONE_OF(name, "kernel.sem", "kernel.shmall", "kernel.shmmax", "kernel.shmmni",
	                 "kernel.shm_rmid_forced", "kernel.msgmax", "kernel.msgmnb", "kernel.msgmni",
	                 "kernel.shm", "kernel.msg") ||
	       after_prefix(name, "fs.mqueue.");
}

static void check_sysctls(struct review *review, const struct field *sysctls)
{
	AUTO(field_index_clear) struct field_index names = {0};

	FIELD_FOREACH (sysctl, sysctls) {
		const struct field *name = field_get(sysctl, "name");
		char *dotted = arena_strdup(review->arena, name->text);

		expect_format(review, name, FORMAT_SYSCTL_NAME);
		expect_unique(review, &names, name, "sysctl");
		if (strchr(name->text, '/') && !kubelet_is_at_least(review, 25))
			refuse(review, name, "a kubelet before 1.25 allows no '/' in it: use '.'");

		for (char *slash = strchr(dotted, '/'); slash; slash = strchr(slash, '/'))
			*slash = '.';
		if (field_is_true(review->spec, "hostNetwork") && after_prefix(dotted, "net."))
			object_to(review, error_from(review, 29), name,
			          "a pod with hostNetwork cannot set it: set it on the node");
		if (field_is_true(review->spec, "hostIPC") && is_ipc_sysctl(dotted))
			object_to(review, error_from(review, 29), name,
			          "a pod with hostIPC cannot set it: set it on the node");
	}
}

static void check_namespaces(struct review *review, const struct field *spec)
{
	if (field_is_true(spec, "shareProcessNamespace") && field_is_true(spec, "hostPID"))
		refuse(review, field_get(spec, "shareProcessNamespace"),
		       "cannot go with hostPID: keep only one of them");
	if (!field_is_false(spec, "hostUsers"))
		return;

	FIELD_FOREACH (member, spec) {
		if (!streq(member->text, "true"))
			continue;
		if (streq(member->key, "hostNetwork"))
			object_to(review, error_before(review, KUBELET_HEEDS_FEATURE_GATES), member,
			          "cannot go with hostUsers: false; remove one of them");
		if (IS_ONE_OF(member->key, "hostPID", "hostIPC"))
			refuse(review, member, "cannot go with hostUsers: false; remove one of them");
	}
}

/* An annotation that names a profile must agree with the field that replaced it, where both are given. */
static void check_profile_annotation(struct review *review, const struct field *annotation,
                                     const struct field *profile)
{
	const char *type = field_text(profile, "type"), *file = after_prefix(annotation->text, "localhost/");
	bool agrees = true;

	if (streq(type, "Unconfined"))
		agrees = streq(annotation->text, "unconfined");
	if (streq(type, "RuntimeDefault"))
		agrees = IS_ONE_OF(annotation->text, "runtime/default", "docker/default");
	if (streq(type, "Localhost"))
		agrees = streq(file, field_text(profile, "localhostProfile"));
	if (!agrees)
		refuse(review, annotation, "disagrees with %s on line %u: remove the annotation",
		       profile->key, profile->line);
}

static void check_seccomp_annotation(struct review *review, const struct field *annotation,
                                     const struct field *owner)
{
	const char *file = after_prefix(annotation->text, "localhost/");

	if (file)
		expect_text_format(review, SEVERITY_ERROR, annotation, file, FORMAT_INNER_PATH);
	else if (!IS_ONE_OF(annotation->text, "runtime/default", "docker/default", "unconfined"))
		refuse(review, annotation, "must be runtime/default, unconfined or localhost/FILE");
	if (owner)
		check_profile_annotation(review, annotation,
		                         field_get(field_get(owner, "securityContext"), "seccompProfile"));
}

static void check_apparmor_annotation(struct review *review, const struct field *annotation,
                                      const struct field *container)
{
	if (!container) {
		refuse(review, annotation, "the pod has no container of that name: correct or remove it");
		return;
	}
	if (!IS_ONE_OF(annotation->text, "", "runtime/default", "unconfined") &&
	    !after_prefix(annotation->text, "localhost/"))
		refuse(review, annotation, "must be runtime/default, unconfined or localhost/PROFILE");

	const struct field *profile = field_get(field_get(container, "securityContext"), "appArmorProfile");
	if (!profile->present)
		profile = field_get(field_get(review->spec, "securityContext"), "appArmorProfile");
	check_profile_annotation(review, annotation, profile);
}

void check_pod_security(struct review *review)
{
	const struct field *context = field_get(review->spec, "securityContext");

	check_any_context(review, context);
	expect_range(review, field_get(context, "fsGroup"), 0, INT32_MAX);
	FIELD_FOREACH (group, field_get(context, "supplementalGroups"))
		expect_range(review, group, 0, INT32_MAX);
	expect_not_empty(review, field_get(context, "fsGroupChangePolicy"));
	expect_not_empty(review, field_get(context, "supplementalGroupsPolicy"));
	EXPECT_CHOICE(review, field_get(context, "seLinuxChangePolicy"), "MountOption", "Recursive");
	check_sysctls(review, field_get(context, "sysctls"));
	check_namespaces(review, review->spec);
	check_operating_system(review);

	FIELD_FOREACH (annotation, field_get(review->metadata, "annotations")) {
		const char *seccomp_of = after_prefix(annotation->key, CONTAINER_SECCOMP);
		const char *apparmor_of = after_prefix(annotation->key, CONTAINER_APPARMOR);

		if (streq(annotation->key, POD_SECCOMP))
			check_seccomp_annotation(review, annotation, review->spec);
		if (seccomp_of)
			check_seccomp_annotation(review, annotation,
			                         field_index_find(&review->containers, seccomp_of));
		if (apparmor_of)
			check_apparmor_annotation(review, annotation,
			                          field_index_find(&review->containers, apparmor_of));
	}
}
