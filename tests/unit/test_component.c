/* Which program a manifest runs, as the distributions write it, and what its flags and paths are. */
#include "support.h"

#include "guard/base/file.h"
#include "guard/base/limits.h"
#include "guard/model/component.h"

/* A manifest and its component. */
struct sample {
	struct manifest manifest;
	struct component component;
};

static void sample_clear(struct sample *sample)
{
	component_clear(&sample->component);
	manifest_clear(&sample->manifest);
}

/* The arguments are members of the metadata and of the spec, in YAML's flow style. */
static struct sample sample_of(const char *metadata, const char *spec)
{
	AUTO(buffer_clear) struct buffer text = {0};
	struct sample sample = {0};
	struct error err = {0};

	buffer_printf(&text, "apiVersion: v1\nkind: Pod\nmetadata: {%s}\nspec: {%s}\n", metadata, spec);
	if (manifest_parse(&text, &sample.manifest, &err) < 0)
		fail_msg("%s: %s", text.data, err.message);
	sample.component = component_of(&sample.manifest);
	return sample;
}

#define ONLY(container) "containers: [{name: main, " container "}]"

TEST(kubeadms_manifests)
{
	static const struct {
		enum program program;
		const char *file_flag;
		struct release release;
	} rows[] = {
	        {PROGRAM_ETCD, "cert-file", {3, 6}},
	        {PROGRAM_API_SERVER, "tls-cert-file", {1, 34}},
	        {PROGRAM_CONTROLLER_MANAGER, "kubeconfig", {1, 34}},
	        {PROGRAM_SCHEDULER, "kubeconfig", {1, 34}},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		const char *name = program_info(row->program)->name;
		AUTO_FREE char *path = xformat("tests/data/manifests/kubeadm/%s.yaml", name);
		AUTO(buffer_clear) struct buffer text = {0};
		AUTO(sample_clear) struct sample sample = {0};

		assert_int_equal(file_read(path, MIB(1), &text, &(struct error){0}), 0);
		assert_int_equal(manifest_parse(&text, &sample.manifest, &(struct error){0}), 0);
		sample.component = component_of(&sample.manifest);

		const char *file = component_flag(&sample.component, row->file_flag);
		AUTO_FREE char *host_path = component_host_path(&sample.component, file);
		expect_number(name, sample.component.program, row->program);
		expect_number(name, sample.component.launch, LAUNCH_DIRECT);
		expect_number(name, sample.component.host_network, true);
		expect_part(name, host_path, "/etc/kubernetes/");
		expect_text(name, host_path, file);
		expect_number(name, component_release(&sample.component).major, row->release.major);
		expect_number(name, component_release(&sample.component).minor, row->release.minor);
	}
}

TEST(the_program_and_how_it_is_started)
{
	static const struct {
		const char *name, *metadata, *spec;
		enum program program;
		enum launch launch;
		const char *container, *level; /* the second is the value of --v */
	} rows[] = {
	        {"no labels", "name: db", ONLY("command: [/usr/bin/etcd, --v=2]"), PROGRAM_ETCD,
	         LAUNCH_DIRECT, "main", "2"},
	        {"kOps", "name: kube-apiserver, labels: {k8s-app: kube-apiserver}",
	         "containers: [{name: healthcheck, command: [/healthcheck, --v=9]}, {name: kube-apiserver, command: [/go-runner], "
	         "args: [--log-file=/var/log/a.log, --also-stdout, /usr/local/bin/kube-apiserver, --v=2]}]",
	         PROGRAM_API_SERVER, LAUNCH_WRAPPED, "kube-apiserver", "2"},
	        {"go-runner's flag as two words", "name: a",
	         ONLY("command: [/go-runner, --log-file, /a.log, kube-scheduler, --v=2]"), PROGRAM_SCHEDULER,
	         LAUNCH_WRAPPED, "main", "2"},
	        {"kOps' etcd", "name: etcd-manager-main, labels: {k8s-app: etcd-manager-main}",
	         "containers: [{name: etcd-manager, command: [/bin/sh, -c, 'exec /etcd-manager --v=6']}]",
	         PROGRAM_OTHER, LAUNCH_HIDDEN, "etcd-manager", NULL},
	        {"OpenShift's etcd", "name: etcd, labels: {app: etcd, k8s-app: etcd}",
	         "containers: [{name: etcdctl, command: [/bin/bash, -c, sleep]}, {name: etcd, command: [/bin/sh, -c, 'exec etcd --v=2']}]",
	         PROGRAM_ETCD, LAUNCH_HIDDEN, "etcd", NULL},
	        {"OpenShift's scheduler", "name: openshift-kube-scheduler",
	         "containers: [{name: kube-scheduler, command: [hyperkube, kube-scheduler], args: [--v=2]}]",
	         PROGRAM_SCHEDULER, LAUNCH_HIDDEN, "kube-scheduler", NULL},
	        {"the image's entry point", "name: a, labels: {component: kube-apiserver}",
	         ONLY("args: [--v=2]"), PROGRAM_API_SERVER, LAUNCH_HIDDEN, "main", NULL},
	        {"the command outranks a label", "name: etcd, labels: {component: etcd}",
	         ONLY("command: [kube-scheduler]"), PROGRAM_SCHEDULER, LAUNCH_DIRECT, "main", NULL},
	        {"a proxy is no member", "name: proxy", ONLY("command: [etcd, grpc-proxy, start, --v=2]"),
	         PROGRAM_OTHER, LAUNCH_DIRECT, "main", "2"},
	        {"a name that only starts alike", "name: etcd-backup", ONLY("command: [etcdctl, --v=2]"),
	         PROGRAM_OTHER, LAUNCH_DIRECT, "main", "2"},
	        {"no containers", "name: a", "", PROGRAM_OTHER, LAUNCH_HIDDEN, NULL, NULL},
	        {"wrong types", "name: a, labels: [a]",
	         "containers: [{command: [{a: b}], volumeMounts: a}, 1]", PROGRAM_OTHER, LAUNCH_HIDDEN, NULL,
	         NULL},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(sample_clear) struct sample sample = sample_of(row->metadata, row->spec);

		expect_number(row->name, sample.component.program, row->program);
		expect_number(row->name, program_of(&sample.manifest), row->program);
		expect_number(row->name, sample.component.launch, row->launch);
		expect_text(row->name, value_text(sample.component.container, "name"), row->container);
		expect_text(row->name, component_flag(&sample.component, "v"), row->level);
	}
	assert_int_equal(program_of(&(struct manifest){0}), PROGRAM_OTHER);
}

TEST(what_a_program_needs)
{
	assert_true(program_needs(PROGRAM_SCHEDULER, PROGRAM_API_SERVER));
	assert_true(program_needs(PROGRAM_SCHEDULER, PROGRAM_ETCD));
	assert_false(program_needs(PROGRAM_ETCD, PROGRAM_API_SERVER));
	assert_false(program_needs(PROGRAM_ETCD, PROGRAM_ETCD));
	assert_false(program_needs(PROGRAM_SCHEDULER, PROGRAM_OTHER));
}

TEST(the_value_of_a_flag)
{
	static const struct {
		const char *container, *value, *items;
	} rows[] = {
	        {"command: [etcd, --data-dir, /a, --b]", "/a", "/a"},
	        {"command: [etcd, -data-dir], args: [/a]", "/a", "/a"},
	        {"command: [etcd, --data-dir, --b]", "true", "true"},
	        {"command: [etcd, '--data-dir=']", "", ""},
	        {"command: [etcd, --data-dir=a=b, --data-directory=c]", "a=b", "a=b"},
	        {"command: [etcd, --data-dir=a, '--data-dir=b,c']", "b,c", "b c"},
	        {"command: [kube-apiserver, --data-dir=a, '--data-dir=b,,c']", "b,,c", "a b c"},
	        {"command: [kube-apiserver, --data_dir=a]", "a", "a"},
	        {"command: [etcd, --data_dir=a]", NULL, ""},
	        {"command: [etcd], env: [{name: ETCD_DATA_DIR, value: a}, {name: ETCD_DATA_DIR, value: b}]",
	         "b", "b"},
	        {"command: [etcd, --data-dir=a], env: [{name: ETCD_DATA_DIR, value: b}]", "a", "a"},
	        {"command: [etcd], env: [{name: ETCD_DATA_DIR, value: ''}]", NULL, ""},
	        {"command: [kube-apiserver], env: [{name: ETCD_DATA_DIR, value: a}]", NULL, ""},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO_FREE char *spec = xformat(ONLY("%s"), row->container);
		AUTO(sample_clear) struct sample sample = sample_of("name: a", spec);
		AUTO(strings_clear) struct strings items = {0};
		AUTO(buffer_clear) struct buffer joined = {0};

		component_flag_items(&sample.component, "data-dir", &items);
		strings_join(&items, " ", &joined);
		expect_text(row->container, component_flag(&sample.component, "data-dir"), row->value);
		expect_text(row->container, buffer_text(&joined), row->items);
	}
}

TEST(where_a_server_stores_its_keys)
{
	static const char *const rows[][2] = {
	        {"--profiling", "/registry/"},   {"--etcd-prefix=/one", "/one/"},
	        {"--etcd-prefix=one/", "/one/"}, {"--etcd-prefix=//one//two//", "/one/two/"},
	        {"--etcd-prefix=/", "/"},        {"--etcd-prefix=", "/"},
	};

	for (size_t i = 0; i < LENGTH_OF(rows); i++) {
		AUTO_FREE char *spec = xformat(ONLY("command: [kube-apiserver, '%s']"), rows[i][0]);
		AUTO(sample_clear) struct sample sample = sample_of("name: api", spec);
		AUTO_FREE char *root = component_storage_root(&sample.component);

		assert_string_equal(root, rows[i][1]);
	}
}

TEST(where_a_path_is_on_the_host)
{
	static const struct {
		const char *path, *host_path;
	} rows[] = {
	        {"/pki/ca.crt", "/host/pki/ca.crt"},
	        {"/pki", "/host/pki"},
	        {"//pki/./etcd/../ca.crt", "/host/pki/ca.crt"},
	        {"/pki/etcd/ca.crt", "/other/ca.crt"},
	        {"/pki/etcd2", "/host/pki/etcd2"},
	        {"/pki/scratch/a", NULL},
	        {"/policy.yaml", "/other/audit/policy.yaml"},
	        {"/rootfs/etc", "/etc"},
	        {"/by-name/a", NULL},
	        {"/lost/a", NULL},
	        {"/pki2/ca.crt", NULL},
	        {"pki/ca.crt", NULL},
	        {NULL, NULL},
	};
	AUTO(sample_clear)
	struct sample sample = sample_of(
	        "name: a",
	        ONLY("command: [etcd], volumeMounts: [{name: b, mountPath: /pki/etcd}, "
	             "{name: a, mountPath: /pki/, readOnly: true}, {name: empty, mountPath: /pki/scratch}, "
	             "{name: b, mountPath: /policy.yaml, subPath: audit/policy.yaml}, {name: root, mountPath: /rootfs}, "
	             "{name: b, mountPath: /by-name, subPathExpr: $(POD)}, {name: lost, mountPath: /lost}]") ", volumes: [{name: a, hostPath: {path: /host/pki/, type: Directory}}, {name: b, hostPath: {path: /other}}, "
	                                                                                                     "{name: root, hostPath: {path: /}}, {name: empty, emptyDir: {}}]");

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO_FREE char *host_path = component_host_path(&sample.component, row->path);

		expect_text(text_or(row->path, "none"), host_path, row->host_path);
	}
	assert_true(component_mount_of(&sample.component, "/pki/a")->read_only);
	assert_string_equal(component_mount_of(&sample.component, "/pki/a")->host_path_type, "Directory");
	assert_false(component_mount_of(&sample.component, "/pki/scratch/a")->read_only);
}

TEST(the_release_is_in_the_tag)
{
	static const struct {
		const char *image;
		struct release release;
	} rows[] = {
	        {"registry.example/etcd:3.5.21-0", {3, 5}},
	        {"registry.example:5000/etcd:v1.34.3_vmware.1", {1, 34}},
	        {"registry.example:5000/etcd:v3.6@sha256:12.34", {3, 6}},
	        {"10.0.0.1:5000/etcd", {0, 0}},
	        {"etcd@sha256:12.34", {0, 0}},
	        {"etcd:latest", {0, 0}},
	        {"etcd:3", {0, 0}},
	        {"", {0, 0}},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO_FREE char *spec = xformat(ONLY("command: [etcd], image: '%s'"), row->image);
		AUTO(sample_clear) struct sample sample = sample_of("name: a", spec);

		expect_number(row->image, component_release(&sample.component).major, row->release.major);
		expect_number(row->image, component_release(&sample.component).minor, row->release.minor);
	}
	assert_true(release_is_before((struct release){1, 9}, (struct release){1, 10}));
	assert_true(release_is_before((struct release){2, 9}, (struct release){3, 0}));
	assert_false(release_is_before((struct release){1, 34}, (struct release){1, 34}));
	assert_false(release_is_before((struct release){0}, (struct release){1, 34}));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(kubeadms_manifests),
	        cmocka_unit_test(the_program_and_how_it_is_started),
	        cmocka_unit_test(what_a_program_needs),
	        cmocka_unit_test(the_value_of_a_flag),
	        cmocka_unit_test(where_a_server_stores_its_keys),
	        cmocka_unit_test(where_a_path_is_on_the_host),
	        cmocka_unit_test(the_release_is_in_the_tag),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
