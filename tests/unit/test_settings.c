/* The edits of `set`, in each way that a manifest may be written. */
#include "support.h"

#include "guard/base/encoding.h"
#include "guard/base/file.h"
#include "guard/base/limits.h"
#include "guard/model/settings.h"

#define HEAD                                                                                                 \
	"apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec:\n  containers:\n  - name: main\n    image: i\n"
#define COMMAND "    command:\n    - kube-apiserver\n"
#define JSON_HEAD "{\"apiVersion\": \"v1\", \"kind\": \"Pod\", \"metadata\": {\"name\": \"p\"},\n \"spec\": "

/* `line` is "OPTION ARGUMENT" any number of times, with ';' between. */
static int edit(const char *line, struct buffer *text, struct error *err)
{
	static const char *const options[] = {"unset ", "flag ", "drop ", "add ", "mount ", "image "};
	AUTO(settings_clear) struct settings settings = {0};
	AUTO_FREE char *copy = xstrdup(line);
	char *rest = copy;

	for (const char *each; (each = strsep(&rest, ";"));)
		for (enum setting_kind kind = 0; kind < SETTING_KINDS; kind++)
			if (after_prefix(each, options[kind]) &&
			    settings_parse(&settings, kind, after_prefix(each, options[kind]), err) < 0)
				return -1;
	assert_true(settings.list.count > 0);
	return settings_apply(&settings, text, err);
}

static struct buffer saved_as(const char *start, const char *head, const char *text, const char *newline,
                              const char *encoding)
{
	AUTO(buffer_clear) struct buffer utf8 = {0};
	struct buffer saved = {0};

	buffer_printf(&utf8, "%s%s%s", start, text[0] == '{' ? JSON_HEAD : head, text);
	buffer_replace_all(&utf8, "\n", newline);
	assert_true(encoding_convert(&utf8, "UTF-8", encoding, &saved));
	return saved;
}

static const struct {
	const char *line, *before, *after;
} edits[] = {
        {"flag v=2", COMMAND, COMMAND "    - --v=2\n"},
        {"flag v=2", COMMAND "    - --a # é\n    # - --b\n    tty: true",
         COMMAND "    - --a # é\n    - --v=2\n    # - --b\n    tty: true"},
        {"flag v=2", COMMAND "    - --a", COMMAND "    - --a\n    - --v=2"},
        {"flag v=2", COMMAND "    -   --v=1 # why\n", COMMAND "    -   --v=2 # why\n"},
        {"flag v=2", COMMAND "    - '--v=1'\n", COMMAND "    - '--v=2'\n"},
        {"flag v=2", COMMAND "    - \"-v=1\"\n", COMMAND "    - \"-v=2\"\n"},
        {"flag v=2", COMMAND "    - >-\n      --v=1\n\n    - --b\n", COMMAND "    - --v=2\n\n    - --b\n"},
        {"flag v=2", COMMAND "    - --v\n    - \"1\"\n", COMMAND "    - --v\n    - \"2\"\n"},
        {"flag a=true", COMMAND "    - --a\n    - x\n", COMMAND "    - --a\n    - \"true\"\n"},
        {"flag a=-x", COMMAND "    - --a\n    - x\n", COMMAND "    - --a=-x\n"},
        {"flag a=/log", COMMAND "    - --a\n    - \"-\"\n", COMMAND "    - --a\n    - \"/log\"\n"},
        {"flag a=true", COMMAND "    - --a\n", COMMAND "    - --a\n"},
        {"flag a=false", COMMAND "    - --a\n    - --ab=1\n", COMMAND "    - --a=false\n    - --ab=1\n"},
        {"flag a=", COMMAND "    - --a=1\n", COMMAND "    - --a=\n"},
        {"flag a-b=2", COMMAND "    - --a_b=1\n", COMMAND "    - --a_b=2\n"},
        {"flag a=x: y #'\"", COMMAND, COMMAND "    - \"--a=x: y #'\\\"\"\n"},
        {"flag v=3", COMMAND "    - --v=1\n    - --b\n    - --v=2\n", COMMAND "    - --v=3\n    - --b\n"},
        {"flag i=new;flag i=old", COMMAND "    - --i=old\n", COMMAND "    - --i=new\n    - --i=old\n"},
        {"flag v=2;flag a=2", COMMAND "    - --a=1\n    args:\n      - --b\n",
         COMMAND "    - --a=2\n    args:\n      - --b\n      - --v=2\n"},
        {"flag v=2", "    args:\n    - manager\n", "    args:\n    - manager\n    - --v=2\n"},
        {"flag v=2", "    command: [/go-runner, --log-file=/l, /bin/kube-apiserver]\n",
         "    command: [/go-runner, --log-file=/l, /bin/kube-apiserver, --v=2]\n"},
        {"flag a=1,2", "    command: [etcd, --a=1] # c\n", "    command: [etcd, \"--a=1,2\"] # c\n"},
        {"flag v=2", "    command: [\n      etcd, # c\n      --a,\n    ]\n",
         "    command: [\n      etcd, # c\n      --a,\n      --v=2,\n    ]\n"},
        {"unset a", COMMAND "    - --a=1 # its own\n    # next\n    - --b\n",
         COMMAND "    # next\n    - --b\n"},
        {"unset a", COMMAND "    - --a\n    - x\n    - --a=2\n", COMMAND},
        {"unset a", COMMAND "    - --ab\n", COMMAND "    - --ab\n"},
        {"unset a", COMMAND "    args: # c\n    - --a\n", COMMAND "    args: [] # c\n"},
        {"unset a", "    command: [etcd, --a, x, --b]\n", "    command: [etcd, --b]\n"},
        {"unset a", "    command: [ etcd, --a ]\n    args: [--a]\n", "    command: [ etcd ]\n    args: []\n"},
        {"add p=B,C", COMMAND "    - --p=A,C\n", COMMAND "    - --p=A,C,B\n"},
        {"add p=A", COMMAND "    - --p=A\n    - --p=B\n", COMMAND "    - --p=A\n    - --p=B\n"},
        {"add tls-sni-cert-key=c,d", COMMAND "    - --tls-sni-cert-key=a,b\n",
         COMMAND "    - --tls-sni-cert-key=a,b\n    - --tls-sni-cert-key=c,d\n"},
        {"add p=A", COMMAND, COMMAND "    - --p=A\n"},
        {"add p=A", COMMAND "    - --p=\n", COMMAND "    - --p=A\n"},
        {"add feature-gates=A=true", COMMAND "    - --feature-gates=A=false,AB=false\n",
         COMMAND "    - --feature-gates=A=true,AB=false\n"},
        {"drop p=A", COMMAND "    - --p=AB,A,C\n    - --p=A\n", COMMAND "    - --p=AB,C\n"},
        {"drop feature-gates=A", COMMAND "    - --feature-gates=A=false\n", COMMAND},
        {"mount /a/B_c/;mount /log:rw", "  hostNetwork: true\n",
         "    volumeMounts:\n    - mountPath: /a/B_c\n      name: a-b-c\n      readOnly: true\n"
         "    - mountPath: /log\n      name: log\n  hostNetwork: true\n  volumes:\n"
         "  - hostPath:\n      path: /a/B_c\n      type: DirectoryOrCreate\n    name: a-b-c\n"
         "  - hostPath:\n      path: /log\n      type: DirectoryOrCreate\n    name: log\n"},
        {"mount /a:rw", "    volumeMounts: []\n  volumes:\n    - {name: a, emptyDir: {}} # c\n",
         "    volumeMounts: [{\"mountPath\": \"/a\", \"name\": \"a-2\"}]\n  volumes:\n"
         "    - {name: a, emptyDir: {}} # c\n"
         "    - hostPath:\n        path: /a\n        type: DirectoryOrCreate\n      name: a-2\n"},
#define MOUNTED(more)                                                                                        \
	"    volumeMounts: [{name: v, mountPath: /a" more "}]\n  volumes: [{name: v, hostPath: {path: /a}}]\n"
        {"mount /a;mount /a/b:rw", MOUNTED(""), MOUNTED("")},
        {"mount /a:rw", MOUNTED(", readOnly: true"), MOUNTED(", readOnly: false")},
        {"mount /a:ro", MOUNTED(""), MOUNTED(", \"readOnly\": true")},
        {"flag v=2;unset a;mount /m:rw",
         "{\"containers\": [{\n  \"command\": [\n    \"etcd\",\n    \"--a\",\n    \"--b\"\n  ]\n}]}}\n",
         "{\"containers\": [{\n  \"command\": [\n    \"etcd\",\n    \"--b\",\n    \"--v=2\"\n  ],\n"
         "  \"volumeMounts\": [{\"mountPath\": \"/m\", \"name\": \"m\"}]\n}], "
         "\"volumes\": [{\"hostPath\": {\"path\": \"/m\", \"type\": \"DirectoryOrCreate\"}, \"name\": \"m\"}]}}\n"},
};

TEST(each_edit_keeps_every_other_byte_and_is_made_once)
{
	static const struct {
		const char *start, *newline, *encoding;
	} forms[] = {{"", "\n", "UTF-8"},
	             {"", "\r\n", "UTF-8"},
	             {BYTE_ORDER_MARK, "\r\n", "UTF-8"},
	             {BYTE_ORDER_MARK, "\r\n", "UTF-16LE"}};

	ARRAY_FOREACH (row, ROWS(edits)) {
		ARRAY_FOREACH (form, ROWS(forms)) {
			AUTO(buffer_clear)
			struct buffer text =
			        saved_as(form->start, HEAD, row->before, form->newline, form->encoding);
			AUTO(buffer_clear)
			struct buffer expected =
			        saved_as(form->start, HEAD, row->after, form->newline, form->encoding);
			struct error err = {0};

			for (int run = 0; run < 2; run++) {
				if (edit(row->line, &text, &err) < 0)
					fail_msg("%s on %s: %s", row->line, row->before, err.message);
				expect_text(row->line, text.data, expected.data);
				assert_true(buffer_equal(&text, &expected));
			}
		}
	}
}

TEST(what_cannot_be_done_safely_is_refused)
{
	static const struct {
		const char *line, *text, *cause;
	} rows[] = {
	        {"flag v=2", "    command: [/bin/sh, -c, exec etcd]\n", "shell"},
	        {"unset v", "    command: [tini, --, bash, -ec]\n    args: [etcd --v=1]\n", "shell"},
	        {"flag v=2", "    args: [-c, etcd]\n", "shell"},
	        {"flag v=2", "", "does not show"},
	        {"flag name=b", "    command: [etcd]\n    env: [{name: ETCD_NAME, value: a}]\n", "ETCD_*"},
	        {"flag name=b", "    command: [etcd, --config-file=/c]\n", "ignores"},
	        {"flag v=2", "    command: &c [etcd]\n  - {name: b, image: i, command: *c}\n", "anchor"},
	        {"mount /a",
	         "    volumeMounts: [{name: v, mountPath: /a}]\n  volumes: [{name: v, hostPath: {path: /b}}]\n",
	         "already has /b"},
	        {"flag --v=2", COMMAND, "no dashes"},
	        {"flag \u2013v=2", COMMAND, "not the name"},
	        {"flag v", COMMAND, "no value"},
	        {"unset v=2", COMMAND, "has a value"},
	        {"flag v=2\r", COMMAND, "control character"},
	        {"add p=A, B", COMMAND, "space"},
	        {"add p=", COMMAND, "empty"},
	        {"flag v=2;unset v", COMMAND, "contradict"},
	        {"flag p=A;add p=B", COMMAND, "contradict"},
	        {"add p=A;drop p=A", COMMAND, "contradict"},
	        {"add feature-gates=A=true,A=false", COMMAND, "contradict"},
	        {"mount /a;mount /a/:rw", COMMAND, "contradict"},
	        {"mount a", COMMAND, "absolute"},
	        {"mount /", COMMAND, "absolute"},
	        {"mount /a/../b", COMMAND, "absolute"},
	        {"mount /a:/b", COMMAND, "PATH[:rw]"},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(buffer_clear) struct buffer text = saved_as("", HEAD, row->text, "\n", "UTF-8");
		struct error err = {0};

		expect_number(row->line, edit(row->line, &text, &err), -1);
		expect_number(row->line, err.code, FAILURE_INPUT);
		expect_part(row->line, err.message, row->cause);
	}
}

TEST(a_flag_that_is_set_and_unset_leaves_kubeadms_bytes)
{
	static const char *const pods[] = {"etcd", "kube-apiserver", "kube-controller-manager",
	                                   "kube-scheduler"};

	ARRAY_FOREACH (pod, ROWS(pods)) {
		AUTO_FREE char *path = xformat("tests/data/manifests/kubeadm/%s.yaml", *pod);
		AUTO(buffer_clear) struct buffer original = {0}, text = {0};
		struct error err = {0};

		assert_int_equal(file_read(path, LIMIT_OBJECT, &original, &err), 0);
		buffer_puts(&text, original.data);
		assert_int_equal(edit("flag new=1;add list=a,b", &text, &err), 0);
		expect_part(*pod, text.data, "\n    - --new=1\n    - --list=a,b\n");
		assert_int_equal(edit("unset new;drop list=b,a", &text, &err), 0);
		expect_text(*pod, text.data, original.data);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(each_edit_keeps_every_other_byte_and_is_made_once),
	        cmocka_unit_test(what_cannot_be_done_safely_is_refused),
	        cmocka_unit_test(a_flag_that_is_set_and_unset_leaves_kubeadms_bytes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
