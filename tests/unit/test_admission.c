/* The wording of findings, and what depends on the version. tests/e2e/lint/test_differential.py checks the
 * verdicts. */
#include "support.h"

#include "guard/lint/admission.h"
#include "guard/model/quantity.h"

/* Members of the first container and of the spec, in YAML's flow style, each with a comma after it. */
struct parts {
	const char *container, *spec;
};

/* Every finding, one to a line, as "severity: line N: path: message". */
static char *judge(struct parts parts, int version)
{
	AUTO(admission_clear) struct admission admission = {0};
	AUTO(buffer_clear) struct buffer text = {0};
	AUTO(manifest_clear) struct manifest manifest = {0};
	struct buffer found = {0};

	buffer_printf(
	        &text,
	        "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec: {%s\n  containers: [{%s name: c, image: i}]}\n",
	        text_or(parts.spec, ""), text_or(parts.container, ""));
	if (admission_parse(&text, &manifest, &admission))
		admission_judge(&manifest, &(struct kubelet){.version = version}, &admission);
	buffer_puts(&found, "");
	ARRAY_FOREACH (diagnostic, admission.diagnostics) {
		AUTO_FREE char *line = diagnostic_text(diagnostic);

		buffer_separate(&found, "\n");
		buffer_printf(&found, "%s: %s", severity_name(diagnostic->severity), line);
	}
	return found.data;
}

TEST(one_mistake_gives_one_finding_with_its_field_and_cure)
{
	static const struct {
		struct parts parts;
		const char *start, *cure;
	} rows[] = {
	        {{.container = "arg: [a],"},
	         "warning: line 5: spec.containers[0].arg: ",
	         "did you mean args?"},
	        {{.container = "hostNetwork: true,"},
	         "warning: line 5: spec.containers[0].hostNetwork: ",
	         "indent it less"},
	        {{.container = "resources: {}, limits: {},"},
	         "warning: line 5: spec.containers[0].limits: ",
	         "under resources"},
	        {{.container = "t\u0443: true,"}, "warning: line 5: ", "a Cyrillic letter (U+0443)"},
	        {{.container = "args: [a, {--flag: b}],"},
	         "error: line 5: spec.containers[0].args[1]: ",
	         "quotes"},
	        {{.container = "env: [{name: A, value: yes}],"},
	         "error: line 5: spec.containers[0].env[0].value: ",
	         "quotes"},
	        {{.container = "ports: [80],"}, "error: line 5: spec.containers[0].ports[0]: ", "mapping"},
	        {{.container = "ports: [{containerPort: '80'}],"},
	         "error: line 5: spec.containers[0].ports[0].containerPort: ",
	         "without quotes"},
	        {{.container = "livenessProbe: {tcpSocket: {port: '80'}},"},
	         "error: line 5: spec.containers[0].livenessProbe.tcpSocket.port: ",
	         "without quotes"},
	        {{.container = "livenessProbe: {tcpSocket: {port: web}},"},
	         "warning: line 5: ",
	         "no port named"},
	        {{.container = "resources: {limits: {memory: 512m}},"},
	         "warning: line 5: ",
	         "did you mean Mi?"},
	        {{.container = "resources: {limits: {memroy: 1}},"},
	         "error: line 5: ",
	         "did you mean memory?"},
	        {{.container = "imagePullPolicy: \"Never\\0\","}, "error: line 5: ", "did you mean Never?"},
	        {{.container = "volumeMounts: [{name: date, mountPath: /a}],",
	          .spec = "volumes: [{name: data, emptyDir: {}}],"},
	         "error: line 5: spec.containers[0].volumeMounts[0].name: ",
	         "did you mean data?"},
	        {{.container = "volumeMounts: [{name: a, mountPath: /a}],", .spec = "volumes: {name: a},"},
	         "error: line 4: spec.volumes: ",
	         "'- '"},
	        {{.spec = "volumes: [{name: a}],"}, "warning: line 4: spec.volumes[0]: ", "hostPath"},
	        {{.spec = "initContainers: [{name: c, image: i}],"},
	         "error: line 4: spec.initContainers[0].name: ",
	         "line 5"},
	        {{.spec = "priority: 1, priorityClassName: system-node-critical,"},
	         "warning: line 4: ",
	         "2000001000"},
	        {{.container = "command: [etcd, '--name=\"a\"'],"},
	         "warning: line 5: spec.containers[0].command[1]: ",
	         "quotes"},
	        {{.container = "command: [etcd, --name=a, data-dir=/a],"},
	         "warning: line 5: spec.containers[0].command[2]: ",
	         "'--'"},
	        {{.container = "command: [etcd --name=a],"},
	         "warning: line 5: spec.containers[0].command[0]: ",
	         "item of its own"},
	        {{.container = "args: [--a=b\u200b],"},
	         "warning: line 5: spec.containers[0].args[0]: ",
	         "zero-width space (U+200B)"},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO_FREE char *found = judge(row->parts, KUBELET_UNKNOWN);

		expect_part(row->start, found, row->start);
		expect_part(row->start, found, row->cure);
		expect_text(found, strchr(found, '\n'), NULL);
	}
}

TEST(what_people_mean_gives_no_finding)
{
	static const struct parts rows[] = {
	        {"command: [/bin/bash, -c, '--a b \u2013 c'],", NULL},
	        {"command: [etcd, --name, a, '--prefix=$(A)', --log-file=/a, --prefix=oidc:, '--cert-file=/$(A)/a'],",
	         NULL},
	        {"command: [etcd, --cert-file=/a/b/c], volumeMounts: [{name: a, mountPath: /a/}],",
	         "volumes: [{name: a, emptyDir: {}}],"},
	        {"command: [other, serve, --config=/in/the/image, '--motd=a, b'],", NULL},
	        {"resources: {requests: {cpu: 0.1, memory: 1Gi}, limits: {cpu: 100m, memory: 1073741824}},",
	         NULL},
	        {"args: null, ports: [],", "priority: 0,"},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO_FREE char *found = judge(*row, KUBELET_UNKNOWN);

		expect_text(row->container, found, "");
	}
}

TEST(a_rule_is_an_error_only_in_its_versions)
{
	static const struct {
		struct parts parts;
		int first, last;
	} rows[] = {
	        {{.spec = "imagePullSecrets: [{name: a}],"}, 34, 38},
	        {{.spec = "schedulingGates: [{name: a}],"}, 26, 38},
	        {{.spec = "resourceClaims: [{name: a}],"}, 26, 38},
	        {{.spec = "resourceClaims: [{name: a, source: {}}],"}, 26, 38},
	        {{.spec = "resourceClaims: [{name: a, source: {resourceClaimName: b}}],"}, 31, 38},
	        {{.spec = "hostUsers: maybe,"}, 25, 38},
	        {{.spec = "os: {name: linux},"}, 24, 24},
	        {{.spec = "initContainers: [{name: a, image: i, restartPolicy: Always, livenessProbe: {grpc: {port: 1}}}],"},
	         24,
	         27},
	        {{.spec = "dnsPolicy: Unheard,"}, 24, 37},
	        {{.spec = "volumes: [{name: a, hostPath: {path: /a, type: Folder}}],"}, 24, 37},
	        {{.spec = "tolerations: [{key: a, operator: Gt, value: '1'}],"}, 24, 34},
	        {{.spec = "schedulingGroup: a,"}, 36, 38},
	        {{.spec = "workloadRef: a,"}, 35, 35},
	        {{.container = "livenessProbe: {httpGet: {port: 1, protocol: 2}},"}, 37, 38},
	        {{.container = "livenessProbe: {httpGet: {port: 1, protocol: HTTP3}},"}, 0, 0},
	        {{.container = "lifecycle: {preStop: {sleep: {seconds: 1}}},"}, 24, 28},
	        {{.container = "env: [{name: 1a}],"}, 24, 34},
	        {{.container = "securityContext: {procMount: Unmasked},"}, 30, 38},
	};

	ARRAY_FOREACH (row, ROWS(rows))
		for (int version = KUBELET_OLDEST; version <= 38; version++) {
			AUTO_FREE char *found = judge(row->parts, version);
			AUTO_FREE char *name =
			        xformat("1.%d: %s", version, text_or(row->parts.spec, row->parts.container));

			expect_number(name, strstr(found, "error: ") != NULL,
			              version >= row->first && version <= row->last);
		}
}

TEST(with_no_version_only_what_every_kubelet_drops_is_called_dropped)
{
	static const struct {
		const char *spec;
		int version;
		const char *why;
	} rows[] = {
	        {"serviceAccountName: a", KUBELET_UNKNOWN, NULL},
	        {"serviceAccountName: a", 34, "line 4: spec.serviceAccountName: "},
	        {"serviceAccountName: a, hostPID: 1", KUBELET_UNKNOWN, "line 4: spec.hostPID: "},
	        {"misspelt: a", 34, NULL},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(manifest_clear) struct manifest manifest = {0};
		AUTO(buffer_clear) struct buffer text = {0};

		buffer_printf(
		        &text,
		        "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec: {containers: [{name: c, image: i}], %s}",
		        row->spec);
		assert_int_equal(manifest_parse(&text, &manifest, &(struct error){0}), 0);

		AUTO_FREE char *why =
		        admission_why_dropped(&manifest, &(struct kubelet){.version = row->version});
		if (row->why)
			expect_part(row->spec, why, row->why);
		else
			expect_text(row->spec, why, NULL);
	}
}

TEST(quantities)
{
	static const struct {
		const char *text;
		int64_t thousandths; /* or -1 if it is refused */
	} rows[] = {
	        {"1", 1000},       {"0.1", 100},       {"100m", 100},    {"1n", 1},
	        {"1.0001", 1001},  {"1.5Ki", 1536000}, {"1e3", 1000000}, {"1E-3", 1},
	        {" 1k ", 1000000}, {"Mi", 0},          {"", -1},         {"1K", -1},
	        {"1 Gi", -1},      {"1e", -1},         {"1.2.3", -1},    {"Ei", -1},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		long double thousandths = -1;

		expect_number(row->text, quantity_parse(row->text, &thousandths), row->thousandths >= 0);
		expect_number(row->text, (int64_t)thousandths, row->thousandths);
	}
}

TEST(a_pod_that_never_runs_may_still_be_loaded)
{
	static const struct {
		const char *metadata, *container, *why;
		bool is_loaded;
	} rows[] = {
	        {"", "image: 'etcd:'", "spec.containers[0].image: is not a valid image name", true},
	        {"annotations: {kubernetes.io/config.mirror: },", "image: i", "config.mirror", true},
	        {"", "image: ' etcd'", "space", false},
	        {"", "image: 'etcd:', tty: 1", "line 4", false},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(manifest_clear) struct manifest manifest = {0};
		AUTO(buffer_clear) struct buffer text = {0};

		buffer_printf(
		        &text,
		        "apiVersion: v1\nkind: Pod\nmetadata: {%s name: a}\nspec: {containers: [{name: c, %s}]}",
		        row->metadata, row->container);
		assert_int_equal(manifest_parse(&text, &manifest, &(struct error){0}), 0);

		AUTO_FREE char *why = admission_why_dropped(&manifest, &(struct kubelet){0});
		expect_part(row->container, why, row->why);
		expect_number(row->container, admission_may_load(&manifest), row->is_loaded);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(a_pod_that_never_runs_may_still_be_loaded),
	        cmocka_unit_test(one_mistake_gives_one_finding_with_its_field_and_cure),
	        cmocka_unit_test(what_people_mean_gives_no_finding),
	        cmocka_unit_test(a_rule_is_an_error_only_in_its_versions),
	        cmocka_unit_test(with_no_version_only_what_every_kubelet_drops_is_called_dropped),
	        cmocka_unit_test(quantities),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
