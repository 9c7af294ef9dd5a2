/* Which changes are an admin's, and so are dropped by `kubeadm upgrade`. */
#include "support.h"

#include "guard/base/file.h"
#include "guard/base/limits.h"
#include "guard/check/upgrade.h"

/* Each step makes a manifest from the one before, or from kubeadm's if it starts with '!'. It is "OLD>NEW",
 * any number of times with ';' between. */
struct row {
	const char *name, *pod;
	const char *steps[5];
	/* NULL is unknown. */
	const char *configuration;
	/* The last step is the successor. */
	bool is_lost;
	const char *settings, *others;
};

#define FLAG(text) "    image:>    - --" text "\n    image:"
#define MOUNT(path, name)                                                                                    \
	"    volumeMounts:\n>    volumeMounts:\n    - {name: " name ", mountPath: " path "}\n;"              \
	"  volumes:\n>  volumes:\n  - {name: " name ", hostPath: {path: " path "}}\n"
#define UPGRADE "!v1.34.3>v1.35.0"
#define PLUGIN "=NodeRestriction>=NodeRestriction,AlwaysPullImages"

static const struct row rows[] = {
        {"etcd as written", "etcd", {""}, "{}", false, "", ""},
        {"the API server as written", NULL, {""}, "{}", false, "", ""},
        {"the controller manager as written", "kube-controller-manager", {""}, "{}", false, "", ""},
        {"the scheduler as written", "kube-scheduler", {""}, "{}", false, "", ""},
        {"ours",
         NULL,
         {"", FLAG("v=2") ";" MOUNT("/a", "a"), PLUGIN},
         NULL,
         false,
         " --add enable-admission-plugins=AlwaysPullImages --flag v=2 --mount /a:rw",
         ""},
        {"from before the oldest",
         NULL,
         {FLAG("v=2") ";" MOUNT("/a", "a") ";" PLUGIN},
         "{}",
         false,
         " --add enable-admission-plugins=AlwaysPullImages --flag v=2 --mount /a:rw",
         ""},
        {"which only the configuration shows", NULL, {FLAG("v=2") ";" MOUNT("/a", "a")}, NULL, false, "", ""},
        {"configured too",
         NULL,
         {"", FLAG("v=2") ";" MOUNT("/a", "a")},
         "apiServer: {extraArgs: [{name: v, value: '2'}], extraVolumes: [{name: b, hostPath: /a, mountPath: /a}]}",
         false,
         "",
         ""},
        {"configured otherwise, in v1beta3",
         "etcd",
         {"", FLAG("log-level=warn")},
         "etcd: {local: {extraArgs: {log-level: debug}}}",
         false,
         " --flag log-level=warn",
         ""},
        {"configured for the next upgrade",
         NULL,
         {FLAG("v=2")},
         "apiServer: {extraArgs: {v: '3'}}",
         false,
         "",
         ""},
        {"taken back", NULL, {"", FLAG("v=2"), "!"}, "{}", false, "", ""},
        {"removed",
         NULL,
         {"", "    - --allow-privileged=true\n>"},
         "{}",
         false,
         " --unset allow-privileged",
         ""},
        {"a field", NULL, {"", "cpu: 250m>cpu: 1"}, NULL, false, "", "resources.requests.cpu"},
        {"a restart",
         NULL,
         {"", "  annotations:\n>  annotations:\n    installer-guard/restarted-at: x\n"},
         "{}",
         false,
         "",
         ""},
        {"kubeadm's own news", NULL, {"", UPGRADE ";cpu: 250m>cpu: 1;=6443>=7443"}, "{}", false, "", ""},
        {"kept by patches",
         NULL,
         {"", FLAG("v=2") ";cpu: 250m>cpu: 1", "v1.34.3>v1.35.0"},
         NULL,
         false,
         " --flag v=2",
         "resources.requests.cpu"},
        {"dropped before", NULL, {"", FLAG("v=2") ";cpu: 250m>cpu: 1", UPGRADE}, NULL, false, "", ""},

        {"lost",
         NULL,
         {"", FLAG("v=2") ";" MOUNT("/a", "a") ";" PLUGIN ";cpu: 250m>cpu: 1", UPGRADE},
         NULL,
         true,
         " --add enable-admission-plugins=AlwaysPullImages --flag v=2 --mount /a:rw",
         "resources.requests.cpu"},
        {"lost from before the oldest", NULL, {FLAG("a=x y"), UPGRADE}, NULL, true, " --flag \"a=x y\"", ""},
        {"a second issuer",
         NULL,
         {"", FLAG("service-account-issuer=b"), UPGRADE},
         NULL,
         true,
         " --add service-account-issuer=b",
         ""},
        {"kept by the configuration",
         NULL,
         {"", FLAG("v=2") ";" MOUNT("/a", "a"), UPGRADE ";" FLAG("v=2") ";" MOUNT("/a", "b")},
         NULL,
         true,
         "",
         ""},
        {"one of two gates",
         NULL,
         {FLAG("feature-gates=A=true"), "A=true>A=true,B=true", UPGRADE ";" FLAG("feature-gates=A=true")},
         NULL,
         true,
         " --add feature-gates=B=true",
         ""},
        {"another value", NULL, {"", FLAG("v=2"), "v=2>v=3"}, NULL, true, "", ""},
        {"dropped by kubeadm itself", NULL, {"", UPGRADE ";    - --secure-port=6443\n>"}, NULL, true, "", ""},
        {"the place of etcd's data",
         "etcd",
         {"", " path: /var/lib/etcd> path: /mnt/etcd", "!"},
         NULL,
         true,
         "",
         "the mount /var/lib/etcd"},
};

static void take_step(const char *step, const struct buffer *kubeadms, struct buffer *text)
{
	AUTO_FREE char *copy = xstrdup(after_prefix(step, "!") ?: step);
	char *rest = copy;

	if (step[0] == '!' || text->size == 0) {
		buffer_clear(text);
		buffer_puts(text, kubeadms->data);
	}
	for (char *new; !is_empty(new = strsep(&rest, ";"));) {
		const char *old = strsep(&new, ">");

		expect_part(step, text->data, old);
		buffer_replace_all(text, old, new);
	}
}

static void find(const struct row *row, struct admin_changes *changes)
{
	AUTO_FREE char *path =
	        xformat("tests/data/manifests/kubeadm/%s.yaml", text_or(row->pod, "kube-apiserver"));
	AUTO(buffer_clear) struct buffer kubeadms = {0}, text = {0}, settings = {0};
	AUTO(document_clear) struct document configuration = {0};
	struct manifest manifests[LENGTH_OF(row->steps)] = {0};
	const struct manifest *items[LENGTH_OF(row->steps)];
	struct lineage lineage = {.items = items};
	struct error err = {0};

	assert_int_equal(file_read(path, LIMIT_OBJECT, &kubeadms, &err), 0);
	for (; row->steps[lineage.count]; lineage.count++) {
		take_step(row->steps[lineage.count], &kubeadms, &text);
		assert_int_equal(manifest_parse(&text, &manifests[lineage.count], &err), 0);
		items[lineage.count] = &manifests[lineage.count];
	}
	buffer_puts(&settings, text_or(row->configuration, ""));
	if (row->configuration)
		assert_int_equal(document_parse(&settings, &configuration, NULL, &err), 0);

	if (row->is_lost) {
		lineage.count--;
		upgrade_has_dropped(&lineage, &manifests[lineage.count], changes);
	} else {
		upgrade_would_drop(&lineage, configuration.root, changes);
	}
	ARRAY_FOREACH (manifest, ROWS(manifests))
		manifest_clear(manifest);
}

TEST(only_an_admins_changes_are_named)
{
	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(admin_changes_clear) struct admin_changes changes = {0};
		AUTO(buffer_clear) struct buffer settings = {0}, others = {0};

		find(row, &changes);
		settings_format(&changes.settings, &settings);
		strings_join(&changes.others, ", ", &others);
		expect_text(row->name, buffer_text(&settings), row->settings);
		expect_text(row->name, buffer_text(&others), row->others);
		expect_number(row->name, changes.json_patch.size + changes.strategic_patch.size > 0,
		              changes.names.count > 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(only_an_admins_changes_are_named)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
