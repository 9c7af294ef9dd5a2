/* Which manifests are rehearsed, by what pod, and what comes of it. */
#include "guard/policy/change/rehearsal.h"
#include "support.h"

static struct manifest manifest_with(const char *containers)
{
	AUTO(buffer_clear) struct buffer text = {0};
	struct manifest manifest = {0};
	struct error err;

	buffer_printf(
	        &text,
	        "apiVersion: v1\nkind: Pod\nmetadata: {name: real, uid: x, labels: {tier: control-plane}}\n"
	        "spec: {hostPID: true, volumes: [{name: v}], initContainers: [{name: i}], containers: [%s]}",
	        containers);
	if (manifest_parse(&text, &manifest, &err) < 0)
		fail_msg("%s: %s", containers, err.message);
	return manifest;
}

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
	        {CONTAINER("command: [etcd, grpc-proxy, start]"), NULL, "proxies"},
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
		AUTO(manifest_clear) struct manifest manifest = manifest_with(row->containers);
		struct rehearsal_plan plan = rehearsal_plan(&manifest);

		expect_text(row->containers, text_or(plan.program, "none"), text_or(row->program, "none"));
		expect_part(row->containers, text_or(plan.obstacle, "none"), text_or(row->obstacle, "none"));
	}
}

TEST(the_pod_has_only_the_image_the_flags_and_the_environment)
{
	AUTO(manifest_clear)
	struct manifest manifest = manifest_with(CONTAINER(
	        "command: [etcd, --a], args: [--b], imagePullPolicy: Never, ports: [{hostPort: 1}], "
	        "securityContext: {privileged: true}, lifecycle: {postStart: {}}, livenessProbe: {}, "
	        "env: [{name: A, value: b}, {name: V, valueFrom: {resourceFieldRef: {}}}], " MOUNTS(
	                "/data")));
	struct rehearsal_plan plan = rehearsal_plan(&manifest);
	AUTO(buffer_clear) struct buffer text = {0};

	rehearsal_write_pod(&plan, "other", &text);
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
		const struct rehearsal_plan plan = {
		        .program = "etcd", .image = "img", .never_pulls = row->never_pulls};
		const struct rehearsal_evidence evidence = {
		        .sandbox = row->has_sandbox ? &sandbox : NULL,
		        .image = row->image,
		        .image_absent_at = SECONDS(row->image_absent_at),
		};

		expect_number(row->name, rehearsal_judge(&plan, &evidence, SECONDS(row->now)).outcome,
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
	const struct rehearsal_plan plan = {.program = "etcd", .image = "img"};

	ARRAY_FOREACH (row, ROWS(table)) {
		struct runtime_container container = {
		        .state = RUNTIME_STATE_EXITED,
		        .has_status = true,
		        .exit_code = row->code,
		        .message = row->message,
		};
		const struct sandbox sandbox = {.containers = {.items = &container, .count = 1}};
		const struct rehearsal_evidence evidence = {.sandbox = &sandbox, .image = IMAGE_PRESENT};

		expect_number(row->message, rehearsal_judge(&plan, &evidence, 0).outcome, row->outcome);
		container.state = RUNTIME_STATE_RUNNING;
		expect_number(row->message, rehearsal_judge(&plan, &evidence, 0).outcome, REHEARSAL_PENDING);
	}
}

TEST(the_complaint_is_found_amid_the_usage_text)
{
	static const struct {
		char *lines[3];
		const char *complaint;
	} table[] = {
	        {{"Usage:", "  --flag", "Error: unknown flag"}, "Error: unknown flag"},
	        {{"Usage:", "Error: unknown flag", "  --flag"}, "Error: unknown flag"},
	        {{"flag provided but not defined", "Usage:", "  etcd [flags]"},
	         "flag provided but not defined"},
	        {{"a warning", "another", "command failed"}, "command failed"},
	};

	ARRAY_FOREACH (row, ROWS(table)) {
		const struct strings log = {.items = (char **)row->lines, .count = LENGTH_OF(row->lines)};

		expect_text(row->lines[1], rehearsal_complaint(&log), row->complaint);
	}
	assert_null(rehearsal_complaint(&(struct strings){0}));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(what_can_be_rehearsed),
	        cmocka_unit_test(the_pod_has_only_the_image_the_flags_and_the_environment),
	        cmocka_unit_test(how_long_each_stage_is_waited_for),
	        cmocka_unit_test(which_exits_are_the_manifests_fault),
	        cmocka_unit_test(the_complaint_is_found_amid_the_usage_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
