#include "support.h"

#include "guard/model/manifest_compare.h"

static const char valid[] = "apiVersion: v1\n"
                            "kind: Pod\n"
                            "metadata:\n"
                            "  name: etcd\n"
                            "  labels: {revision: '7'}\n"
                            "spec:\n"
                            "  hostNetwork: true\n"
                            "  volumes: [{name: data, hostPath: {path: /data}}]\n"
                            "  containers:\n"
                            "  - name: main\n"
                            "    image: etcd\n"
                            "    args: [a, b]\n"
                            "    env: [{name: PORT, value: '2379'}]\n"
                            "    volumeMounts: [{name: data, mountPath: /data}]\n";

/* Reads the valid manifest after one edit. */
static int read_edited(const char *old, const char *new, struct manifest *manifest, struct error *err)
{
	AUTO(buffer_clear) struct buffer text = {0};

	assert_non_null(strstr(valid, old));
	buffer_puts(&text, valid);
	buffer_replace_all(&text, old, new);
	return manifest_parse(&text, manifest, err) < 0 ? -1 : manifest_validate(manifest, err);
}

TEST(identity_is_read)
{
	AUTO(manifest_clear) struct manifest manifest = {0};

	assert_int_equal(read_edited("args", "arg", &manifest, &(struct error){0}), 0);
	assert_string_equal(manifest.name, "etcd");
	assert_string_equal(manifest.namespace, "default");
	assert_string_equal(manifest.revision_label, "7");
}

TEST(what_is_no_pod_with_containers_is_refused_with_line_and_cause)
{
	static const struct {
		const char *old, *new, *line, *cause;
	} rows[] = {
	        {"apiVersion: v1", "apiVersion: apps/v1", "line 1:", "apps/v1"},
	        {"apiVersion: v1", "---\n---\napiVersion: v1", "line 3:", "---"},
	        {"apiVersion: v1", "{apiVersion: v1", "line 1:", "JSON"},
	        {"kind: Pod", "kind: Deployment", "line 2:", "Deployment"},
	        {"kind: Pod\n", "", "line 1:", "kind"},
	        {"  name: etcd\n", "", "line 3:", "metadata.name"},
	        {"  containers:", "  initContainers:", "line 6:", "spec.containers"},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(manifest_clear) struct manifest manifest = {0};
		struct error err;

		expect_number(row->new, read_edited(row->old, row->new, &manifest, &err), -1);
		expect_part(row->new, err.message, row->line);
		expect_part(row->new, err.message, row->cause);
	}
}

TEST(no_rule_of_admission_applies_to_a_stored_revision)
{
	static const struct {
		const char *old, *new;
	} rows[] = {
	        {"true", "'true'"},
	        {"    image: etcd\n", ""},
	        {"[a, b]", "[a?b, .inf, \"\\/\"]"},
	        {"apiVersion", "%YAML 1.2\n---\napiVersion"},
	        {"  hostNetwork", "  serviceAccountName: a\n  <<:\n  hostNetwork"},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(manifest_clear) struct manifest manifest = {0};

		expect_number(row->new, read_edited(row->old, row->new, &manifest, &(struct error){0}), 0);
	}
}

TEST(keys_are_resolved_as_the_kubelet_resolves_them)
{
	static const struct {
		const char *labels, *revision;
	} rows[] = {
	        {"{revision: a, revision: b}", "b"},
	        {"{other: é:, revision: a:}", "a:"},
	        {"{revision: a}\n  labels: {other: b}", NULL},
	        {"{<<: {revision: a}, revision: b}", "b"},
	        {"{revision: a, <<: {revision: b}}", "b"},
	        {"{<<: [{revision: a}, {revision: b}]}", "a"},
	        {"{revision: \"it\\'s é\\'\", other: 'a\\'}", "it's é'"},
	        {"{revision: a}\nspec: {containers: [{}]}\n---\n[", "a"},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(manifest_clear) struct manifest manifest = {0};

		expect_number(row->labels,
		              read_edited("{revision: '7'}", row->labels, &manifest, &(struct error){0}), 0);
		expect_text(row->labels, manifest.revision_label, row->revision);
	}
}

TEST(repeated_json_objects_are_merged)
{
	AUTO(buffer_clear) struct buffer text = {0};
	AUTO(manifest_clear) struct manifest manifest = {0};

	buffer_puts(&text, "{'apiVersion': 'v1', 'kind': 'Pod', 'metadata': {}, 'metadata': {'name': 'a'},"
	                   "'metadata': {'namespace': 'n'}, 'metadata': {'name': 'b'}}");
	buffer_replace_all(&text, "'", "\"");
	assert_int_equal(manifest_parse(&text, &manifest, &(struct error){0}), 0);
	assert_string_equal(manifest.name, "b");
	assert_string_equal(manifest.namespace, "n");
}

TEST(which_edits_leave_the_pod_the_same)
{
	static const struct {
		const char *old, *new;
		bool same_name, same_pod;
	} rows[] = {
	        {"spec:", "# a comment\nspec:", true, true},
	        {"\n", "\r\n", true, true},
	        {"true", "yes", true, true},
	        {"apiVersion: v1\nkind: Pod", "kind: \"Pod\"\napiVersion: v1", true, true},
	        {"    args", "    resources: {}\n    command:\n    args", true, true},
	        {"    args", "    ports: []\n    args", true, false},
	        {"  hostNetwork", "  resources: {}\n  hostNetwork", true, false},
	        {"  hostNetwork", "  nodeSelector: {}\n  hostNetwork", true, false},
	        {"  hostNetwork", "  restartPolicy: Always\n  hostNetwork", true, true},
	        {"  hostNetwork", "  restartPolicy: Never\n  hostNetwork", true, false},
	        {"    args", "    terminationMessagePolicy: File\n    args", true, true},
	        {"hostNetwork: true", "hostNetwork: false", true, false},
	        {"[a, b]", "[b, a]", true, false},
	        {"[a, b]", "[a, b, c]", true, false},
	        {"  hostNetwork: true\n", "", true, false},
	        {"hostPath: {path: /data}", "emptyDir: {}", true, false},
	        {"name: etcd", "name: etcd\n  namespace: other", false, false},
	};
	AUTO(manifest_clear) struct manifest original = {0};

	assert_int_equal(read_edited("spec", "spec", &original, &(struct error){0}), 0);
	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(manifest_clear) struct manifest edited = {0};

		expect_number(row->new, read_edited(row->old, row->new, &edited, &(struct error){0}), 0);
		expect_number(row->new, manifest_same_name(&original, &edited), row->same_name);
		expect_number(row->new, manifest_same_pod(&original, &edited), row->same_pod);
		expect_number(row->new, manifest_same_pod(&edited, &original), row->same_pod);
	}
}

TEST(names_that_would_leave_a_directory_are_refused)
{
	static const struct {
		const char *name;
		bool label, subdomain, key;
	} rows[] = {
	        {"a-1", true, true, true},       {"a.b", false, true, true},   {"A_b", false, false, true},
	        {".env", false, false, true},    {"-a", false, false, true},   {"a..b", false, false, true},
	        {"", false, false, false},       {".", false, false, false},   {"..", false, false, false},
	        {"..data", false, false, false}, {"a/b", false, false, false}, {"a\n", false, false, false},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		expect_number(row->name, is_dns_label(row->name), row->label);
		expect_number(row->name, is_dns_subdomain(row->name), row->subdomain);
		expect_number(row->name, is_file_key(row->name), row->key);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(identity_is_read),
	        cmocka_unit_test(what_is_no_pod_with_containers_is_refused_with_line_and_cause),
	        cmocka_unit_test(no_rule_of_admission_applies_to_a_stored_revision),
	        cmocka_unit_test(keys_are_resolved_as_the_kubelet_resolves_them),
	        cmocka_unit_test(repeated_json_objects_are_merged),
	        cmocka_unit_test(which_edits_leave_the_pod_the_same),
	        cmocka_unit_test(names_that_would_leave_a_directory_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
