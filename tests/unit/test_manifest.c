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
static int read_edited(const char *old, const char *new, struct manifest *manifest, struct strings *unknown,
                       struct error *err)
{
	AUTO(buffer_clear) struct buffer text = {0};

	assert_non_null(strstr(valid, old));
	buffer_puts(&text, valid);
	buffer_replace_all(&text, old, new);
	return manifest_parse(&text, manifest, err) < 0 ? -1 : manifest_validate(manifest, unknown, err);
}

TEST(misspelt_key_is_accepted_and_named)
{
	AUTO(manifest_clear) struct manifest manifest = {0};
	AUTO(strings_clear) struct strings unknown = {0};

	assert_int_equal(read_edited("args", "arg", &manifest, &unknown, &(struct error){0}), 0);
	assert_string_equal(manifest.name, "etcd");
	assert_string_equal(manifest.namespace, "default");
	assert_string_equal(manifest.revision_label, "7");
	assert_int_equal(unknown.count, 1);
	assert_true(strings_contain(&unknown, "line 12: spec.containers[0].arg"));
}

TEST(mistakes_are_refused_with_line_and_cause)
{
	static const struct {
		const char *old, *new, *line, *cause;
	} rows[] = {
	        {"apiVersion: v1", "apiVersion: apps/v1", "line 1:", "apps/v1"},
	        {"apiVersion: v1", "---\n---\napiVersion: v1", "line 3:", "---"},
	        {"kind: Pod", "kind: Deployment", "line 2:", "Deployment"},
	        {"kind: Pod\n", "", "line 1:", "kind"},
	        {"  name: etcd\n", "", "line ", "metadata.name"},
	        {"name: etcd", "name: ../etcd", "line ", "../etcd"},
	        {"'7'", "7", "line 5:", "metadata.labels.revision"},
	        {"true", "'true'", "line 7:", "spec.hostNetwork"},
	        {"[{name: data, hostPath", "[{name: data}, {name: data, hostPath",
	         "line 8:", "second volume"},
	        {"  containers:", "  initContainers:", "line ", "spec.containers"},
	        {"- name: main", "  name: main", "line ", "spec.containers"},
	        {"name: main", "name: Main", "line 10:", "name"},
	        {"    image: etcd\n", "", "line 10:", "image"},
	        {"  containers:\n", "  containers:\n  - {name: main, image: a}\n",
	         "line 11:", "second container"},
	        {"  containers:\n", "  initContainers: [{name: main, image: a}]\n  containers:\n", "line ",
	         "main"},
	        {"[a, b]", "[a, --flag: b]", "line 12:", "args[1]"},
	        {"[a, b]", "a b", "line 12:", "args"},
	        {"'2379'", "2379", "line 13:", "quotes"},
	        {"'2379'", "yes", "line 13:", "env[0].value"},
	        {"    args", "    image: again\n    args", "line 12:", "image"},
	        {"{name: data, mountPath", "{name: date, mountPath", "line 14:", "date"},
	        {", mountPath: /data", "", "line 14:", "mountPath"},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(manifest_clear) struct manifest manifest = {0};
		struct error err;

		expect_number(row->new, read_edited(row->old, row->new, &manifest, NULL, &err), -1);
		expect_part(row->new, err.message, row->line);
		expect_part(row->new, err.message, row->cause);
	}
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
	        {"    args", "    resources: {}\n    ports: []\n    command:\n    args", true, true},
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

	assert_int_equal(read_edited("spec", "spec", &original, NULL, &(struct error){0}), 0);
	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(manifest_clear) struct manifest edited = {0};

		expect_number(row->new, read_edited(row->old, row->new, &edited, NULL, &(struct error){0}),
		              0);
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
	        cmocka_unit_test(misspelt_key_is_accepted_and_named),
	        cmocka_unit_test(mistakes_are_refused_with_line_and_cause),
	        cmocka_unit_test(which_edits_leave_the_pod_the_same),
	        cmocka_unit_test(names_that_would_leave_a_directory_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
