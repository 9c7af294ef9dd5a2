/* What the labels of a manifest say of its peers, and of kubeadm. */
#include "support.h"

#include "guard/policy/change/change.h"
#include "guard/policy/change/peers.h"

#define HEAD "apiVersion: v1\nkind: Pod\nmetadata:\n"
#define NAME "  name: other\n"
#define SPEC(image) "spec: {containers: [{name: main, image: " image "}]} # kept\n"

static void read_bundle(const char *text, struct bundle *bundle)
{
	struct buffer copy = {0};
	struct error err = {0};

	buffer_puts(&copy, text);
	if (bundle_read_plain(bundle, &copy, &err) < 0)
		fail_msg("%s", err.message);
}

TEST(the_peers_and_kubeadms_section)
{
	static const struct {
		const char *live, *next, *selector, *section;
	} rows[] = {
	        {"component: etcd, tier: control-plane", "", "component=etcd", "etcd.local"},
	        {"", "component: kube-apiserver", "component=kube-apiserver", "none"},
	        {"component: etcd", "component: kube-scheduler", "component=etcd", "none"},
	        {"component: kms, tier: control-plane", "", "component=kms", "none"},
	        {"component: 'a,b', tier: control-plane", "", "none", "none"},
	        {"component: haproxy", "component: haproxy", "none", "none"},
	        {"k8s-app: kube-apiserver", "k8s-app: kube-apiserver", "", "none"},
	        {"", "k8s-app: etcd", "", "none"},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO_FREE char *live_text = xformat(HEAD NAME "  labels: {%s}\n" SPEC("a"), row->live);
		AUTO_FREE char *next_text = xformat(HEAD NAME "  labels: {%s}\n" SPEC("a"), row->next);
		AUTO(bundle_clear) struct bundle live = {0}, next = {0};

		read_bundle(live_text, &live);
		read_bundle(next_text, &next);

		AUTO_FREE char *selector = peers_selector(&live.main, &next.main);
		expect_text(row->live, selector ? selector : "none", row->selector);
		expect_text(row->live, text_or(kubeadm_section(&live.main), "none"), row->section);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(the_peers_and_kubeadms_section),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
