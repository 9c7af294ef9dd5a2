/* Which manifests are rehearsed, by what pod, and what comes of it. */
#include "guard/policy/change/rehearsal.h"
#include "guard/policy/change/rehearsal_config.h"
#include "guard/policy/change/rehearsal_manifest.h"
#include "support.h"

static struct manifest manifest_with(const char *spec, const char *containers)
{
	AUTO(buffer_clear) struct buffer text = {0};
	struct manifest manifest = {0};
	struct error err;

	buffer_printf(
	        &text,
	        "apiVersion: v1\nkind: Pod\nmetadata: {name: real, uid: x, labels: {tier: control-plane}}\n"
	        "spec: {hostPID: true, priorityClassName: system-node-critical, %s, containers: [%s]}",
	        spec, containers);
	if (manifest_parse(&text, &manifest, &err) < 0)
		fail_msg("%s: %s", containers, err.message);
	return manifest;
}

#define ON_NODE "hostNetwork: true, volumes: [{name: v, hostPath: {path: /h}}]"
#define WITH_INIT "volumes: [{name: v}], initContainers: [{name: i}]"
#define CONTAINER(members) "{name: main, image: img, " members "}"
#define MOUNTS(path) "volumeMounts: [{name: v, mountPath: " path "}]"
#define FROM(source) "env: [{name: V, valueFrom: {" source ": {}}}]"

TEST(what_can_be_rehearsed)
{
	static const struct {
		const char *containers, *program, *obstacle;
	} table[] = {
	        {CONTAINER("command: [etcd, --name=a]"), "etcd", NULL},
	        {CONTAINER("command: [/usr/bin/kube-apiserver], args: [--v=2]"), "kube-apiserver", NULL},
	        {CONTAINER("command: [sleep]") "," CONTAINER("command: [kube-scheduler]"), "kube-scheduler",
	         NULL},
	        {CONTAINER("command: [etcd], " MOUNTS("/var/lib/etcd-data")), "etcd", NULL},
	        {CONTAINER("command: [etcd], " MOUNTS("/var/lib/etcd")), "etcd", NULL},
	        {CONTAINER("command: [/opt/bin/etcd], " MOUNTS("/opt/b")), "etcd", NULL},
	        {CONTAINER("command: [etcd, '--name=$(V)'], " FROM("fieldRef")), "etcd", NULL},
	        {CONTAINER("command: [etcd], " FROM("resourceFieldRef")), "etcd", NULL},
	        {CONTAINER("command: [kube-apiserver, --emulated-version=1.33, --versions]"),
	         "kube-apiserver", NULL},

	        {CONTAINER("args: [etcd]"), NULL, "no container's command"},
	        {CONTAINER("command: [sh, -c, etcd]"), NULL, "no container's command"},
	        {CONTAINER("command: [my-etcd]"), NULL, "no container's command"},
	        {CONTAINER("command: ['etcd --name=a']"), NULL, "no container's command"},
	        {"{name: main, command: [etcd]}", NULL, "no image"},
	        {CONTAINER("command: [etcd, grpc-proxy, start]"), NULL, "no container's command"},
	        {CONTAINER("command: [etcd], args: [-version=false]"), NULL, "--version of its own"},
	        {CONTAINER("command: [kube-apiserver, --version=v1.34.3-x]"), NULL, "--version of its own"},
	        {CONTAINER("command: [etcd, '$(V)']"), NULL, "whole flag"},
	        {CONTAINER("command: [etcd, '--ver$(V)=false']"), NULL, "whole flag"},
	        {CONTAINER("command: [etcd, '--name=$(V)'], " FROM("resourceFieldRef")), NULL,
	         "only the real pod"},
	        {CONTAINER("command: [/opt/bin/etcd], " MOUNTS("/opt/")), NULL, "from a volume"},
	        {CONTAINER("command: [etcd], " MOUNTS("/usr/local/bin")), NULL, "from a volume"},
	        {CONTAINER("command: [etcd], " MOUNTS("/usr/bin/etcd")), NULL, "from a volume"},
	        {CONTAINER("command: [./etcd]"), NULL, "from a volume"},
	};

	ARRAY_FOREACH (row, ROWS(table)) {
		AUTO(manifest_clear) struct manifest manifest = manifest_with(WITH_INIT, row->containers);
		AUTO(component_clear) struct component component = component_of(&manifest);
		const char *obstacle = rehearsal_flags_obstacle(&component);

		if (row->program)
			expect_text(row->containers, program_info(component.program)->name, row->program);
		expect_part(row->containers, text_or(obstacle, "none"), text_or(row->obstacle, "none"));
	}
}

TEST(the_pod_has_only_the_image_the_flags_and_the_environment)
{
	AUTO(manifest_clear)
	struct manifest manifest = manifest_with(
	        WITH_INIT,
	        CONTAINER(
	                "command: [etcd, --a], args: [--b], imagePullPolicy: Never, ports: [{hostPort: 1}], "
	                "securityContext: {privileged: true}, lifecycle: {postStart: {}}, livenessProbe: {}, "
	                "env: [{name: A, value: b}, {name: V, valueFrom: {resourceFieldRef: {}}}], " MOUNTS(
	                        "/data")));
	AUTO(component_clear) struct component component = component_of(&manifest);
	AUTO(buffer_clear) struct buffer text = {0};

	rehearsal_write_flags_pod(&component, "other", &text);
	AUTO_FREE char *pod = read_compact(text.data);
	assert_string_equal(pod, "{apiVersion:'v1',kind:'Pod',"
	                         "metadata:{name:'other',namespace:'installer-guard-rehearsal'},"
	                         "spec:{restartPolicy:'Never',terminationGracePeriodSeconds:1,"
	                         "hostNetwork:true,dnsPolicy:'Default',"
	                         "containers:[{name:'rehearsal',image:'img',imagePullPolicy:'Never',"
	                         "command:['etcd','--version','--a','--b'],env:[{name:'A',value:'b'}],"
	                         "securityContext:{readOnlyRootFilesystem:true,"
	                         "allowPrivilegeEscalation:false}}]}}");
}

TEST(how_long_each_stage_is_waited_for)
{
	static const struct {
		const char *name;
		bool has_sandbox, never_pulls;
		enum image_presence image;
		int image_absent_at, now;
		enum rehearsal_outcome outcome;
	} table[] = {
	        {"not picked up yet", false, false, IMAGE_PRESENT, 0, 24, REHEARSAL_PENDING},
	        {"no kubelet", false, false, IMAGE_PRESENT, 0, 25, REHEARSAL_SKIPPED},
	        {"no kubelet to pull", false, false, IMAGE_ABSENT, 25, 25, REHEARSAL_SKIPPED},
	        {"never pulled", false, true, IMAGE_ABSENT, 0, 0, REHEARSAL_NO_IMAGE},
	        {"need not be pulled", false, true, IMAGE_PRESENT, 0, 0, REHEARSAL_PENDING},
	        {"pulling", true, false, IMAGE_ABSENT, 59, 59, REHEARSAL_PENDING},
	        {"not pulled", true, false, IMAGE_ABSENT, 60, 60, REHEARSAL_NO_IMAGE},
	        {"pulled late", true, false, IMAGE_PRESENT, 59, 88, REHEARSAL_PENDING},
	        {"never ends", true, false, IMAGE_PRESENT, 0, 30, REHEARSAL_SKIPPED},
	};
	const struct sandbox sandbox = {0};

	ARRAY_FOREACH (row, ROWS(table)) {
		AUTO(manifest_clear)
		struct manifest manifest = manifest_with(
		        ON_NODE, row->never_pulls ? CONTAINER("command: [etcd], imagePullPolicy: Never")
		                                  : CONTAINER("command: [etcd]"));
		AUTO(component_clear) struct component component = component_of(&manifest);
		const struct rehearsal_evidence evidence = {
		        .sandbox = row->has_sandbox ? &sandbox : NULL,
		        .image = row->image,
		        .image_absent_at = SECONDS(row->image_absent_at),
		};

		expect_number(row->name,
		              rehearsal_judge_flags(&component, &evidence, NULL, SECONDS(row->now)).outcome,
		              row->outcome);
	}
}

TEST(which_exits_are_the_manifests_fault)
{
	static const struct {
		const char *message;
		int code;
		enum rehearsal_outcome outcome;
	} table[] = {
	        {"passed", 0, REHEARSAL_PASSED},
	        {"refused", 1, REHEARSAL_FAILED},
	        {"etcd refused", 2, REHEARSAL_FAILED},
	        {"exec: \"etcd\": executable file not found in $PATH", 128, REHEARSAL_FAILED},
	        {"exec: \"/etcd\": stat /etcd: no such file or directory", 128, REHEARSAL_FAILED},
	        {"failed to create shim task: no such file or directory", 128, REHEARSAL_SKIPPED},
	        {"killed", 137, REHEARSAL_SKIPPED},
	        {"CRI-O lost the code", -1, REHEARSAL_SKIPPED},
	};
	const struct component component = {.program = PROGRAM_ETCD, .image = "img"};

	ARRAY_FOREACH (row, ROWS(table)) {
		struct runtime_container container = {
		        .state = RUNTIME_STATE_EXITED,
		        .has_status = true,
		        .exit_code = row->code,
		        .message = row->message,
		};
		const struct sandbox sandbox = {.containers = {.items = &container, .count = 1}};
		const struct rehearsal_evidence evidence = {.sandbox = &sandbox, .image = IMAGE_PRESENT};

		expect_number(row->message, rehearsal_judge_flags(&component, &evidence, NULL, 0).outcome,
		              row->outcome);
		container.state = RUNTIME_STATE_RUNNING;
		expect_number(row->message, rehearsal_judge_flags(&component, &evidence, NULL, 0).outcome,
		              REHEARSAL_PENDING);
	}
}

/* CRI-O keeps no container that it failed to create, so only the kubelet knows why. */
TEST(which_complaints_of_the_kubelet_are_the_manifests_fault)
{
	static const struct {
		const char *complaint;
		enum rehearsal_outcome outcome;
	} table[] = {
	        {"unable to start container process: exec: \\\"etcd\\\": executable file not found in $PATH",
	         REHEARSAL_FAILED},
	        {"container create failed: executable file `etcd` not found in $PATH", REHEARSAL_FAILED},
	        {"container create failed: no space left on device", REHEARSAL_PENDING},
	        {"exec: \\\"conmon\\\": executable file not found in $PATH", REHEARSAL_PENDING},
	};
	const struct component component = {.program = PROGRAM_ETCD, .image = "img"};
	const struct sandbox sandbox = {0};
	const struct rehearsal_evidence evidence = {.sandbox = &sandbox, .image = IMAGE_PRESENT};

	ARRAY_FOREACH (row, ROWS(table))
		expect_number(row->complaint,
		              rehearsal_judge_flags(&component, &evidence, row->complaint, 0).outcome,
		              row->outcome);
}

TEST(what_is_not_started_for_real)
{
	static const struct {
		const char *spec, *containers, *obstacle;
	} table[] = {
	        {ON_NODE, CONTAINER("command: [etcd], " MOUNTS("/data")), NULL},
	        {ON_NODE, CONTAINER("command: [kube-apiserver, --cloud-provider=external]"), NULL},
	        {"hostNetwork: true, volumes: [{name: v, emptyDir: {}}]",
	         CONTAINER("command: [etcd], " MOUNTS("/tmp")), NULL},

	        {"hostNetwork: false", CONTAINER("command: [etcd]"), "node's network"},
	        {ON_NODE ", initContainers: [{name: i}]", CONTAINER("command: [etcd]"), "init container"},
	        {"hostNetwork: true, volumes: [{name: v, emptyDir: {}}]",
	         CONTAINER("command: [etcd], " MOUNTS("/tmp")) ", {name: other}", "another container"},
	        {"hostNetwork: true, volumes: [{name: v, nfs: {}}]",
	         CONTAINER("command: [etcd], " MOUNTS("/data")), "neither"},
	        {ON_NODE, CONTAINER("command: [etcd], " MOUNTS("/data, subPathExpr: x")), "subPathExpr"},
	        {ON_NODE, CONTAINER("command: [etcd], envFrom: [{}]"), "variables"},
	        {ON_NODE, CONTAINER("command: [etcd, -config-file, /e]"), "--config-file"},
	        {ON_NODE,
	         CONTAINER("command: [etcd], env: [{name: ETCD_CONFIG_FILE, valueFrom: {fieldRef: {}}}]"),
	         "--config-file"},
	        {ON_NODE, CONTAINER("command: [etcd, --proxy=on]"), "proxy"},
	        {ON_NODE, CONTAINER("command: [kube-apiserver, --service-account-signing-endpoint=/s]"),
	         "signer"},
	        {ON_NODE, CONTAINER("command: [kube-scheduler], " MOUNTS("/var/run/secrets")), "token"},
	        {ON_NODE, CONTAINER("command: [kube-controller-manager, --cloud-provider=aws]"), "cloud"},
	};

	ARRAY_FOREACH (row, ROWS(table)) {
		AUTO(manifest_clear) struct manifest manifest = manifest_with(row->spec, row->containers);
		AUTO(component_clear) struct component component = component_of(&manifest);

		expect_part(row->containers, text_or(rehearsal_start_obstacle(&manifest, &component), "none"),
		            text_or(row->obstacle, "none"));
	}
}

/* The pod that would really run, as read_compact() gives it. */
static char *real_pod(const char *spec, const char *containers)
{
	static struct rehearsal_mount mounts[] = {{"/pki", "/etc/pki", true}, {"/conf", "/etc/conf", false}};
	const struct rehearsal_setting setting = {
	        .name = "other",
	        .files_dir = "/run/files",
	        .port = 1,
	        .etcd_client_port = 2,
	        .etcd_peer_port = 3,
	        .mounts = {mounts, LENGTH_OF(mounts)},
	};
	AUTO(manifest_clear) struct manifest manifest = manifest_with(spec, containers);
	AUTO(component_clear) struct component component = component_of(&manifest);
	AUTO(buffer_clear) struct buffer text = {0};

	rehearsal_write_real_pod(&manifest, &component, &setting, &text);
	return read_compact(text.data);
}

TEST(a_real_pod_has_only_the_fields_that_we_allow)
{
	AUTO_FREE char *pod = real_pod(
	        ON_NODE ", securityContext: {runAsUser: 5, sysctls: [{}]}, futureField: 1",
	        CONTAINER(
	                "command: [kube-scheduler, --v=2], ports: [{hostPort: 1}], resources: {limits: {cpu: 1}}, "
	                "securityContext: {privileged: true, runAsGroup: 6}, lifecycle: {postStart: {}}, "
	                "livenessProbe: {}, " MOUNTS("/data")) ", {name: sidecar}");

	assert_string_equal(
	        pod,
	        "{apiVersion:'v1',kind:'Pod',metadata:{name:'other',namespace:'installer-guard-rehearsal'},"
	        "spec:{restartPolicy:'Never',terminationGracePeriodSeconds:1,hostNetwork:true,"
	        "dnsPolicy:'Default',securityContext:{runAsUser:5},activeDeadlineSeconds:120,"
	        "volumes:[{name:'v0',hostPath:{path:'/run/files',type:'Directory'}},"
	        "{name:'v1',emptyDir:{medium:'Memory',sizeLimit:'256Mi'}},"
	        "{name:'v2',hostPath:{path:'/etc/pki',type:'Directory'}},"
	        "{name:'v3',hostPath:{path:'/etc/conf',type:'File'}}],"
	        "containers:[{name:'rehearsal',image:'img',imagePullPolicy:'Never',"
	        "volumeMounts:[{name:'v0',mountPath:'/.rehearsal/files',readOnly:true},"
	        "{name:'v1',mountPath:'/.rehearsal/memory',readOnly:false},"
	        "{name:'v2',mountPath:'/pki',readOnly:true},{name:'v3',mountPath:'/conf',readOnly:true}],"
	        "command:['kube-scheduler','--bind-address=127.0.0.1','--secure-port=1',"
	        "'--cert-dir=/.rehearsal/memory/certificates','--authentication-skip-lookup=true','--v=2'],"
	        "env:[],securityContext:{runAsGroup:6,readOnlyRootFilesystem:true,"
	        "allowPrivilegeEscalation:false}}]}}");
}

TEST(a_real_pod_has_the_manifests_dns_policy_and_no_other)
{
	AUTO_FREE char *pod = real_pod(ON_NODE ", dnsPolicy: None, dnsConfig: {nameservers: [ns]}",
	                               CONTAINER("command: [kube-scheduler]"));

	expect_part("DNS", pod,
	            "hostNetwork:true,dnsPolicy:'None',dnsConfig:{nameservers:['ns']},securityContext");
}

TEST(nothing_live_is_left_on_a_command_line)
{
	static const struct {
		const char *members, *expected;
	} table[] = {
	        {"command: [kube-apiserver, --etcd-servers=LIVE, --etcd-servers, LIVE, --v=2]",
	         "'--etcd-servers=https://127.0.0.1:2'"},
	        {"command: [kube-apiserver, --etcd_servers=LIVE]", "'--etcd-servers=https://127.0.0.1:2'"},
	        {"command: [kube-apiserver], args: [--etcd-servers-overrides=/events#LIVE, --v=2]",
	         "none','--v=2']"},
	        {"command: [kube-apiserver, --etcd-keyfile=LIVE, --etcd-certfile=LIVE]",
	         "keyfile=/.rehearsal/files/etcd.key"},
	        {"command: [kube-apiserver, --audit-log-path=LIVE]", "path=/.rehearsal/memory/audit.log"},
	        {"command: [kube-apiserver, --audit-log-path, '-', --v=2]", "none','--v=2']"},
	        {"command: [kube-apiserver, --audit-webhook-mode=blocking-strict]", "mode=batch"},
	        {"command: [kube-apiserver, --audit-webhook-mode=typo]", "mode=typo"},
	        {"command: [kube-apiserver, --advertise-address=10.0.0.1]",
	         "etcd.key','--advertise-address=10.0.0.1']"},
	        {"command: [kube-apiserver, --bind-address=LIVE, --secure-port=LIVE, --debug-socket-path=LIVE]",
	         "port=1"},
	        {"command: [kube-scheduler, --master=LIVE, --log-file=LIVE]", "master=https://127.0.0.1:0"},
	        {"command: [kube-scheduler, --cert-dir=/data/tls], " MOUNTS("/data"),
	         "port=1','--authentication-skip-lookup=true','--cert-dir=/data/tls'"},
	        {"command: [etcd, -data-dir, LIVE, --wal-dir=LIVE, --log-outputs=LIVE]",
	         "data-dir=/.rehearsal/memory/data"},
	        {"command: [etcd, --initial-cluster=LIVE, --discovery=LIVE, --discovery-srv=LIVE]",
	         "cluster=rehearsal=http://127.0.0.1:3"},
	        {"command: [etcd, '--listen-client-urls=https://LIVE', --listen-metrics-urls=LIVE]",
	         "listen-client-urls=https://127.0.0.1:2"},
	        {"command: [etcd], env: [{name: ETCD_LISTEN_PEER_URLS, value: 'https://LIVE'}]",
	         "listen-peer-urls=https://127.0.0.1:3"},
	        {"command: [etcd, --discovery=LIVE], env: [{name: ETCD_DISCOVERY, value: LIVE}]", "env:[]"},
	        {"command: [etcd], env: [{name: ETCD_NAME, value: LIVE}, {name: ETCD_NAMES, value: a}]",
	         "env:[{name:'ETCD_NAMES'"},
	        /* etcd refuses this, and must get the chance to. */
	        {"command: [etcd, --name=LIVE], env: [{name: ETCD_NAME, value: a}]",
	         "env:[{name:'ETCD_NAME'"},
	};

	ARRAY_FOREACH (row, ROWS(table)) {
		AUTO_FREE char *container = xformat(CONTAINER("%s"), row->members);
		AUTO_FREE char *pod = real_pod(ON_NODE, container);

		expect_part(row->members, pod, row->expected);
		expect_text(row->members, text_or(strstr(pod, "LIVE"), "none"), "none");
	}
}

TEST(a_configuration_leads_nowhere)
{
	static const struct {
		const char *flag, *file, *copy, *kubeconfig, *obstacle;
	} table[] = {
	        {"kubeconfig",
	         "clusters: [{cluster: {server: 'https://a', proxy-url: 'http://b', certificate-authority: ca}}]",
	         "{clusters:[{cluster:{server:'https://127.0.0.1:0',proxy-url:'http://127.0.0.1:0',certificate-authority:'ca'}}]}",
	         NULL, NULL},
	        {"kubeconfig", "clusters: [{cluster: &c {server: a}}, {cluster: {<<: *c}}]",
	         "{clusters:[{cluster:{server:'https://127.0.0.1:0'}},{cluster:{server:'https://127.0.0.1:0'}}]}",
	         NULL, NULL},
	        {"audit-webhook-config-file", "users: [{user: {exec: {command: aws}, token: t}}]",
	         "{users:[{user:{token:'t'}}]}", NULL, NULL},
	        {"tracing-config-file", "kind: T", "{endpoint:'127.0.0.1:0',kind:'T'}", NULL, NULL},
	        {"tracing-config-file", "endpoint: a", "{endpoint:'127.0.0.1:0'}", NULL, NULL},
	        {"config", "clientConnection: {kubeconfig: /k}", NULL, "/k", NULL},
	        {"authorization-config", "authorizers: [{webhook: {connectionInfo: {kubeConfigFile: /k}}}]",
	         NULL, "/k", NULL},
	        {"egress-selector-config-file",
	         "egressSelections: [{name: cluster, connection: {udsName: /s}}]",
	         "{egressSelections:[{name:'cluster',connection:{udsName:'/.rehearsal/files/no-socket'}}]}",
	         NULL, NULL},
	        {"egress-selector-config-file",
	         "egressSelections: [{name: etcd, connection: {proxyProtocol: Direct}}]", NULL, NULL, NULL},
	        {"egress-selector-config-file",
	         "egressSelections: [{name: etcd, connection: {proxyProtocol: GRPC}}]", NULL, NULL, "proxy"},
	};

	ARRAY_FOREACH (row, ROWS(table)) {
		AUTO(buffer_clear) struct buffer text = {0};
		AUTO(document_clear) struct document file = {0};
		AUTO(rehearsal_config_clear) struct rehearsal_config config = {0};
		struct error err;

		buffer_puts(&text, row->file);
		expect_number(row->file, document_parse(&text, &file, NULL, &err), 0);
		rehearsal_cut_off(row->flag, file.root, &config);

		AUTO_FREE char *copy = config.copy.size ? read_compact(config.copy.data) : NULL;
		expect_text(row->file, text_or(copy, "none"), text_or(row->copy, "none"));
		expect_text(row->file, config.kubeconfigs.count ? config.kubeconfigs.items[0] : "none",
		            text_or(row->kubeconfig, "none"));
		expect_part(row->file, text_or(config.obstacle, "none"), text_or(row->obstacle, "none"));
	}
}

TEST(an_exit_that_we_may_have_caused_refuses_nothing)
{
	static const struct {
		const char *complaint;
		int code;
		enum rehearsal_outcome outcome;
	} table[] = {
	        {"unknown admission plugin", 1, REHEARSAL_FAILED},
	        {"--election-timeout should be at least 5 times", 1, REHEARSAL_FAILED},
	        {"open /pki/key: permission denied", 1, REHEARSAL_FAILED},
	        {"open /copy: permission denied", 1, REHEARSAL_SKIPPED},
	        {"mkdir /certs: read-only file system", 1, REHEARSAL_SKIPPED},
	        {"listen tcp 127.0.0.1:40000: bind: address already in use", 1, REHEARSAL_SKIPPED},
	        {"dial tcp 127.0.0.1:0: connection refused", 1, REHEARSAL_SKIPPED},
	        {"PostStartHook failed: timed out waiting for the condition", 1, REHEARSAL_SKIPPED},
	        {"killed", 137, REHEARSAL_SKIPPED},
	        {"stopped", 0, REHEARSAL_SKIPPED},
	        {NULL, 1, REHEARSAL_SKIPPED},
	};
	const struct component component = {.program = PROGRAM_API_SERVER, .image = "img"};
	const struct strings replaced = {(char *[]){"/copy"}, 1};

	ARRAY_FOREACH (row, ROWS(table)) {
		const struct runtime_container container = {.exit_code = row->code};

		expect_number(
		        text_or(row->complaint, "no log"),
		        rehearsal_judge_early_exit(&component, &container, row->complaint, &replaced).outcome,
		        row->outcome);
	}
}

TEST(how_long_a_check_must_fail)
{
	enum answer {
		PASSES,
		FAILS,
		FAILS_SLOWLY,
		FAILS_FOR_CERTAIN
	};
	/* There is a round each second. The first `starting` ones are those of a server that forbids
	 * everything. */
	static const struct {
		const char *name;
		int starting, readiness;
		enum answer answer;
		enum rehearsal_outcome outcome;
		int second;
	} table[] = {
	        {"good", 0, 200, PASSES, REHEARSAL_PASSED, 0},
	        {"slow to read its roles", 14, 200, PASSES, REHEARSAL_PASSED, 14},
	        {"a refused certificate", 0, 401, FAILS_FOR_CERTAIN, REHEARSAL_FAILED, 0},
	        {"no Node authorizer", 5, 200, FAILS, REHEARSAL_FAILED, 7},
	        {"no RBAC", 0, 403, FAILS, REHEARSAL_FAILED, 15},
	        {"short of CPU", 0, 200, FAILS_SLOWLY, REHEARSAL_PENDING, 60},
	        {"never ready", 0, 500, FAILS, REHEARSAL_PENDING, 60},
	        {"not ready, with nothing to compare", 0, 403, PASSES, REHEARSAL_PENDING, 60},
	};

	ARRAY_FOREACH (row, ROWS(table)) {
		struct rehearsal_streak streak = {0};
		enum rehearsal_outcome outcome = REHEARSAL_PENDING;
		int second = -1;

		while (outcome == REHEARSAL_PENDING && second < 60) {
			AUTO(checks_clear) struct checks answers = {0};
			bool starts = ++second < row->starting;
			enum answer answer = starts ? FAILS : row->answer;
			const struct rehearsal_round round = {starts ? 403 : row->readiness, &answers,
			                                      answer == FAILS_SLOWLY};

			checks_add(&answers, "a", answer == PASSES ? CHECK_PASSED : CHECK_FAILED, "why")
			        ->is_certain = answer == FAILS_FOR_CERTAIN;
			outcome = rehearsal_judge_round(&streak, &round, SECONDS(second)).outcome;
		}
		expect_number(row->name, outcome, row->outcome);
		expect_number(row->name, second, row->second);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(what_can_be_rehearsed),
	        cmocka_unit_test(the_pod_has_only_the_image_the_flags_and_the_environment),
	        cmocka_unit_test(how_long_each_stage_is_waited_for),
	        cmocka_unit_test(which_exits_are_the_manifests_fault),
	        cmocka_unit_test(which_complaints_of_the_kubelet_are_the_manifests_fault),
	        cmocka_unit_test(what_is_not_started_for_real),
	        cmocka_unit_test(a_real_pod_has_only_the_fields_that_we_allow),
	        cmocka_unit_test(a_real_pod_has_the_manifests_dns_policy_and_no_other),
	        cmocka_unit_test(nothing_live_is_left_on_a_command_line),
	        cmocka_unit_test(a_configuration_leads_nowhere),
	        cmocka_unit_test(an_exit_that_we_may_have_caused_refuses_nothing),
	        cmocka_unit_test(how_long_a_check_must_fail),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
