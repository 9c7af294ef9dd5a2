/* Which changes rule a handover out, and what a stand-in's manifest keeps of the live one. */
#include "support.h"

#include "guard/policy/change/stand_in.h"

#define IMAGE "k8s/kube-apiserver:v1.34.3"

/* `flags` are further items of the command, and the others further members, in YAML's flow style. */
struct server {
	const char *flags, *image, *container, *spec, *keys_dir;
};

static struct manifest manifest_of(struct server server)
{
	AUTO(buffer_clear) struct buffer text = {0};
	struct manifest manifest = {0};
	struct error err = {0};

	buffer_printf(
	        &text,
	        "apiVersion: v1\nkind: Pod\nmetadata: {name: kube-apiserver, namespace: kube-system, uid: a1,"
	        " labels: {component: kube-apiserver}}\nspec: {%s, priority: 2000001000,"
	        " volumes: [{name: keys, hostPath: {path: %s}}, {name: log, hostPath: {path: /var/log/a.log}}],"
	        " containers: [{name: kube-apiserver, image: '%s', command: [kube-apiserver, %s], %s"
	        " volumeMounts: [{name: keys, mountPath: /keys}, {name: log, mountPath: /audit.log}]}]}\n",
	        text_or(server.spec, "hostNetwork: true"), text_or(server.keys_dir, "/etc/keys"),
	        text_or(server.image, IMAGE), text_or(server.flags, "--v=0"), text_or(server.container, ""));
	if (manifest_parse(&text, &manifest, &err) < 0)
		fail_msg("%s: %s", text.data, err.message);
	return manifest;
}

TEST(what_rules_a_handover_out)
{
	static const struct {
		struct server live, next;
		/* NULL if it is allowed. */
		const char *why;
	} cases[] = {
	        {{0}, {.flags = "--v=2, --enable-admission-plugins=AlwaysPullImages"}, NULL},
	        {{0}, {.image = "mirror/kube-apiserver:v1.34.4"}, NULL},
	        {{0}, {.flags = "--secure-port=6443, --etcd-prefix=/registry, '--bind-address=::'"}, NULL},
	        {{.flags = "'--etcd-servers=a,b'"}, {.flags = "--etcd-servers=a, --etcd_servers, b"}, NULL},
	        {{.image = "k8s/kube-apiserver@sha256:aa"}, {.image = "k8s/kube-apiserver@sha256:aa"}, NULL},

	        {{0}, {.flags = "--encryption-provider-config=/keys/a"}, "encryption"},
	        {{.flags = "--encryption-provider-config=/keys/a"},
	         {.flags = "--encryption-provider-config=/keys/a", .keys_dir = "/etc/other"},
	         "encryption"},
	        {{.flags = "--etcd-servers=a"}, {.flags = "--etcd-servers=b, --etcd-servers=a"}, "etcd"},
	        {{0}, {.flags = "--etcd_prefix=/other"}, "etcd"},
	        {{0}, {.flags = "--service-cluster-ip-range=10.0.0.0/8"}, "the service range"},
	        {{0}, {.flags = "--secure-port=443"}, "the port"},
	        {{.flags = "'--secure-port=$(PORT)'"}, {.flags = "'--secure-port=$(PORT)'"}, "no number"},
	        {{0}, {.flags = "--advertise-address=10.0.0.2"}, "the address"},
	        {{0}, {.image = "k8s/kube-apiserver:v1.35.0"}, "1.34 to 1.35"},
	        {{0}, {.image = "k8s/kube-apiserver:latest"}, "does not show"},
	        {{0}, {.flags = "--emulated-version=1.33"}, "the minor version"},
	        {{.flags = "--bind-address=10.0.0.1"}, {0}, "live server has --bind-address"},
	        {{0}, {.flags = "--bind-address=10.0.0.1"}, "new server has --bind-address"},
	        {{0}, {.spec = "hostNetwork: false"}, "network"},
	        {{.spec = "hostNetwork: true, initContainers: [{name: a, image: b}]"},
	         {0},
	         "other containers"},
	};

	for (size_t i = 0; i < LENGTH_OF(cases); i++) {
		AUTO(manifest_clear)
		struct manifest live = manifest_of(cases[i].live), next = manifest_of(cases[i].next);
		AUTO(buffer_clear) struct buffer why = {0};
		bool is_ruled_out = stand_in_is_ruled_out(&live, &next, &why);

		if (is_ruled_out != (cases[i].why != NULL) ||
		    (is_ruled_out && !strstr(why.data, cases[i].why)))
			fail_msg("case %zu: \"%s\"", i, buffer_text(&why));
	}
}

static struct manifest stand_in_for(struct server server)
{
	const struct stand_in_setting setting = {
	        .name = "second", .port = 40000, .scratch_dir = "/run/scratch"};
	AUTO(manifest_clear) struct manifest live = manifest_of(server);
	AUTO(buffer_clear) struct buffer text = {0};
	struct manifest stand_in = {0};
	struct error err = {0};

	stand_in_write_pod(&live, &setting, &text);
	if (manifest_parse(&text, &stand_in, &err) < 0)
		fail_msg("%s: %s", text.data, err.message);
	return stand_in;
}

TEST(the_stand_in_shares_nothing_that_only_one_can_have)
{
	AUTO(manifest_clear)
	struct manifest pod = stand_in_for((struct server){
	        .flags =
	                "--secure-port=8443, --advertise-address=10.0.0.1, --audit-log-path=/audit.log, --v=3",
	        .container =
	                "ports: [{containerPort: 8443}], resources: {limits: {cpu: 1}}, livenessProbe: {},"
	                " env: [{name: GODEBUG, value: x=1}],"});
	AUTO(component_clear) struct component server = component_of(&pod);
	AUTO_FREE char *audit_log = component_host_path(&server, component_flag(&server, "audit-log-path"));
	const struct value *spec = value_get(pod.document.root, "spec");

	assert_string_equal(component_flag(&server, "v"), "3");
	assert_string_equal(component_flag(&server, "secure-port"), "40000");
	assert_string_equal(component_flag(&server, "bind-address"), "127.0.0.1");
	assert_string_equal(component_flag(&server, "external-hostname"), "10.0.0.1:8443");
	assert_string_equal(component_flag(&server, "endpoint-reconciler-type"), "none");
	assert_string_equal(component_flag(&server, END_WATCHES_FLAG), "2s");
	assert_string_equal(audit_log, "/var/log/stand-in-a.log");
	assert_string_equal(value_text(value_get(server.container, "env")->first->next, "value"),
	                    "$(GODEBUG),multipathtcp=0");
	assert_string_equal(value_text(spec, "restartPolicy"), "Never");
	assert_string_equal(value_text(spec, "priority"), "2000001000");
	assert_null(pod.uid);
	assert_null(value_get(value_get(pod.document.root, "metadata"), "labels"));
	assert_null(value_get(server.container, "ports"));
	assert_null(value_get(server.container, "resources"));
	assert_null(value_get(server.container, "livenessProbe"));
}

TEST(an_old_server_on_ipv6_that_audits_to_its_output)
{
	AUTO(manifest_clear)
	struct manifest pod = stand_in_for((struct server){
	        .image = "k8s/kube-apiserver:v1.26.0",
	        .flags =
	                "'--service-cluster-ip-range=fd00::/108,10.96.0.0/12', '--advertise-address=fd01::1',"
	                " --audit-log-path=-"});
	AUTO(component_clear) struct component server = component_of(&pod);

	assert_string_equal(component_flag(&server, "bind-address"), "::1");
	assert_string_equal(component_flag(&server, "external-hostname"), "[fd01::1]:6443");
	assert_string_equal(component_flag(&server, "audit-log-path"), "-");
	assert_null(component_flag(&server, END_WATCHES_FLAG));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(what_rules_a_handover_out),
	        cmocka_unit_test(the_stand_in_shares_nothing_that_only_one_can_have),
	        cmocka_unit_test(an_old_server_on_ipv6_that_audits_to_its_output),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
