#include "support.h"

#include "guard/policy/pods/gate.h"

#define REQUIRED(terms)                                                                                      \
	"affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: "     \
	"[" terms "]}}}"
#define TEST_OF(key, op, values) "[{key: " key ", operator: " op ", values: [" values "]}]"
#define NAME(op, values) "{matchFields: " TEST_OF("metadata.name", op, values) "}"
#define LABEL(key, op, values) "{matchExpressions: " TEST_OF(key, op, values) "}"

TEST(pinned_to_this_node)
{
	/* The Node is named "node", and its hostname label is "host". */
	static const struct {
		bool pinned, pinned_without_label;
		const char *spec;
	} rows[] = {
	        {false, false, ""},
	        {true, true, REQUIRED(NAME("In", "node"))},
	        {false, false, REQUIRED(NAME("In", "host"))},
	        {false, false, REQUIRED(NAME("NotIn", "node"))},
	        {true, false, REQUIRED(LABEL(HOSTNAME_LABEL, "In", "host"))},
	        {false, false, REQUIRED(LABEL(HOSTNAME_LABEL, "In", "node"))},
	        {false, false, REQUIRED(LABEL(HOSTNAME_LABEL, "In", "host, other"))},
	        {false, false, REQUIRED(LABEL(HOSTNAME_LABEL, "NotIn", "host"))},
	        {false, false, REQUIRED(LABEL("zone", "In", "host"))},
	        {true, false, "nodeSelector: {zone: a, " HOSTNAME_LABEL ": host}"},
	        {false, false, "nodeSelector: {" HOSTNAME_LABEL ": other}"},
	        {false, false, "nodeSelector: {zone: host}"},
	        /* Terms are alternatives; what is in one term must all hold. */
	        {true, false, REQUIRED(NAME("In", "node") ", " LABEL(HOSTNAME_LABEL, "In", "host"))},
	        {false, false, REQUIRED(NAME("In", "node") ", " NAME("In", "other"))},
	        {false, false, REQUIRED(NAME("In", "node") ", " LABEL("zone", "In", "a"))},
	        {true, true, REQUIRED("{<<: [" NAME("In", "node") ", " LABEL("zone", "In", "a") "]}")},
	        {false, false,
	         "affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: "
	         "[{preference: " NAME("In", "node") "}]}}"},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(pod_free) struct pod *pod = pod_from((struct pod_text){.spec = row->spec});

		expect_number(row->spec, gate_is_pinned(pod, "node", "host"), row->pinned);
		expect_number(row->spec, gate_is_pinned(pod, "node", NULL), row->pinned_without_label);
	}
}

TEST(pinned_to_no_node)
{
	static const struct {
		bool unpinned;
		const char *spec;
	} rows[] = {
	        {true, ""},
	        {true, "nodeSelector: {zone: a}"},
	        {true, REQUIRED(LABEL(HOSTNAME_LABEL, "In", "host, other"))},
	        {true, REQUIRED(NAME("In", "node") ", " NAME("In", "other"))},
	        {true, REQUIRED(NAME("In", "node") ", " LABEL("zone", "In", "a"))},
	        {false, "nodeSelector: {" HOSTNAME_LABEL ": other}"},
	        {false, REQUIRED(NAME("In", "other"))},
	        {false, REQUIRED(NAME("In", "node") ", " LABEL(HOSTNAME_LABEL, "In", "host"))},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(pod_free) struct pod *pod = pod_from((struct pod_text){.spec = row->spec});

		expect_number(row->spec, gate_is_unpinned(pod), row->unpinned);
	}
}

TEST(our_gate_is_found_by_its_whole_name)
{
	AUTO(pod_free) struct pod *real = pod_sample("gated");
	AUTO(pod_free)
	struct pod *pod =
	        pod_from((struct pod_text){.spec = "schedulingGates: [{name: ours-too}, {name: ours}]"});
	size_t index;

	assert_true(gate_find(real, "example.com/g", &index));
	assert_false(gate_find(real, "example.com", &index));
	assert_true(gate_find(pod, "ours", &index));
	assert_int_equal(index, 1);
}

TEST(prerequisites)
{
	static const char *const malformed[] = {"",
	                                        "etcd",
	                                        "etcd=",
	                                        "=7",
	                                        "etcd=-1",
	                                        "etcd=7x",
	                                        "etcd=7=8",
	                                        "../etcd=7",
	                                        "etcd=7,other=8",
	                                        "etcd=99999999999999999999"};
	AUTO(pod_free)
	struct pod *blank =
	        pod_from((struct pod_text){.metadata = "annotations: {installer-guard/after: ''}"});
	AUTO_FREE char *too_long = xformat("%0300d=7", 0);
	struct prerequisite prerequisite;

	assert_true(prerequisite_parse("kube-apiserver-pod=12", &prerequisite));
	assert_string_equal(prerequisite.pod, "kube-apiserver-pod");
	assert_int_equal(prerequisite.revision, 12);
	ARRAY_FOREACH (text, ROWS(malformed))
		expect_number(*text, prerequisite_parse(*text, &prerequisite), false);
	assert_false(prerequisite_parse(too_long, &prerequisite));
	expect_text("an empty value is malformed, not absent", blank->annotations.after, "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(pinned_to_this_node),
	        cmocka_unit_test(pinned_to_no_node),
	        cmocka_unit_test(our_gate_is_found_by_its_whole_name),
	        cmocka_unit_test(prerequisites),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
