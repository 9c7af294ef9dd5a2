/* Which objects an EncryptionConfiguration can read. tests/e2e has a real etcd, and a real API server. */
#include "guard/check/keyring.h"
#include "support.h"

#define SECRET "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8="
#define OTHER_SECRET "AQECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8="
#define KEY(provider, name, secret) "{" provider ": {keys: [{name: " name ", secret: '" secret "'}]}}"
#define BOX(name) KEY("secretbox", name, SECRET)
#define PLAIN "{identity: {}}"
#define RULE(resources, providers) "{resources: [" resources "], providers: [" providers "]},"
#define BOXED(name) "k8s:enc:secretbox:v1:" name ":..."
/* The nonce, and the first block of a Secret under SECRET. */
#define GCM_VALUE                                                                                            \
	"k8s:enc:aesgcm:v1:a:nonce-of-12b\xf9\xe3\x7f\x09\xca\xaa\x30\x9c\x81\x6e\x01\x25\x92\x93\xcf\x83"

/* With no rules, the server has no configuration. */
static struct keyring ring_with(const char *rules)
{
	AUTO(buffer_clear) struct buffer text = {0}, config = {0};
	AUTO(manifest_clear) struct manifest manifest = {0};
	struct error err;

	buffer_printf(
	        &text,
	        "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec: {volumes: [{name: v, hostPath: {path: /absent}}], containers: [{name: a, volumeMounts: [{name: v, mountPath: /keys}], command: [kube-apiserver, %s]}]}",
	        rules ? "--encryption-provider-config=/keys/config" : "-v=1");
	buffer_printf(&config, "kind: EncryptionConfiguration\nresources: [%s]", text_or(rules, ""));
	assert_int_equal(manifest_parse(&text, &manifest, &err), 0);

	AUTO(component_clear) struct component server = component_of(&manifest);
	struct bundle_file file = {.name = "/absent/config", .content = config};
	return keyring_of(&server, &(struct bundle_files){&file, 1});
}

TEST(what_can_be_read)
{
	static const struct {
		const char *name, *rules, *path, *value;
		bool reads;
	} rows[] = {
	        {"no configuration", NULL, "secrets/a/b", "k8s", true},
	        {"and an encrypted value", NULL, "secrets/a/b", BOXED("a"), false},
	        {"a second key", RULE("secrets", BOX("a") "," BOX("b")), "secrets/a/b", BOXED("b"), true},
	        {"a longer name", RULE("secrets", BOX("a")), "secrets/a/b", BOXED("ab"), false},
	        {"no identity", RULE("secrets", BOX("a")), "secrets/a/b", "k8s", false},
	        {"another resource", RULE("secrets", BOX("a")), "configmaps/a/b", "k8s", true},
	        {"two rules add up", RULE("secrets", BOX("a")) RULE("secrets", PLAIN), "secrets/a/b", "k8s",
	         true},
	        {"a name before a wildcard", RULE("events", PLAIN) RULE("'*.*'", BOX("a")), "events/a/b",
	         BOXED("a"), false},
	        {"the core group", RULE("'*.'", BOX("a")), "minions/a", BOXED("a"), true},
	        {"is not every group", RULE("'*.'", BOX("a")), "deployments/a/b", BOXED("a"), false},
	        {"a built-in group", RULE("'*.apps'", BOX("a")), "deployments/a/b", BOXED("a"), true},
	        {"may not be the object's", RULE("'*.apps'", BOX("a")), "jobs/a/b", "k8s", true},
	        {"an odd place", RULE("endpoints", BOX("a")), "services/endpoints/a/b", BOXED("a"), true},
	        {"a custom resource", RULE("pandas.example.com", BOX("a")), "example.com/pandas/a",
	         BOXED("a"), true},
	        {"of the same name", RULE("secrets.example.com", BOX("a")), "secrets/a/b", BOXED("a"), false},
	        {"KMS", RULE("secrets", "{kms: {apiVersion: v2, name: a}}"), "secrets/a/b",
	         "k8s:enc:kms:v2:a:.", true},
	        {"is v1 by default", RULE("secrets", "{kms: {name: a}}"), "secrets/a/b", "k8s:enc:kms:v2:a:.",
	         false},
	        {"a short key", RULE("secrets", KEY("aescbc", "a", "AAAA") "," PLAIN), "secrets/a/b", "k8s",
	         false},
	        {"AES-GCM", RULE("secrets", KEY("aesgcm", "a", SECRET)), "secrets/a/b", GCM_VALUE, true},
	        {"with another secret", RULE("secrets", KEY("aesgcm", "a", OTHER_SECRET)), "secrets/a/b",
	         GCM_VALUE, false},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(keyring_clear) struct keyring ring = ring_with(row->rules);
		const struct etcd_entry entry = {.value = row->value, .value_size = strlen(row->value)};

		expect_number(row->name, keyring_reads(&ring, row->path, &entry), row->reads);
	}
}

TEST(who_can_read_what_another_writes)
{
	static const struct {
		const char *name, *reader, *writer;
		bool covers;
	} rows[] = {
	        {"encryption is turned on", NULL, RULE("secrets", BOX("a") "," PLAIN), false},
	        {"for reading only", NULL, RULE("secrets", PLAIN "," BOX("a")), true},
	        {"and off", RULE("secrets", BOX("a")), NULL, false},
	        {"with identity", RULE("secrets", BOX("a") "," PLAIN), NULL, true},
	        {"a key is added", RULE("secrets", BOX("a")), RULE("secrets", BOX("a") "," BOX("b")), true},
	        {"and then used", RULE("secrets", BOX("a") "," BOX("b")),
	         RULE("secrets", BOX("b") "," BOX("a")), true},
	        {"both at once", RULE("secrets", BOX("a")), RULE("secrets", BOX("b") "," BOX("a")), false},
	        {"a new secret", RULE("secrets", BOX("a")),
	         RULE("secrets", KEY("secretbox", "a", OTHER_SECRET)), false},
	        {"one more resource", RULE("secrets", BOX("a")), RULE("secrets, configmaps", BOX("a")),
	         false},
	        {"all of them", RULE("secrets", BOX("a")), RULE("'*.*'", BOX("a")), false},
	        {"and fewer", RULE("'*.*'", BOX("a") "," PLAIN), RULE("secrets", BOX("a")), true},
	};

	ARRAY_FOREACH (row, ROWS(rows)) {
		AUTO(keyring_clear)
		struct keyring reader = ring_with(row->reader), writer = ring_with(row->writer);

		expect_number(row->name, keyring_covers(&reader, &writer), row->covers);
	}
}

TEST(where_the_resources_lie)
{
	AUTO(keyring_clear)
	struct keyring ring = ring_with(RULE("secrets, nodes, pandas.example.com, '*.apps'", PLAIN));
	AUTO(strings_clear) struct strings places = {0};
	AUTO(buffer_clear) struct buffer joined = {0};

	keyring_add_places(&ring, &places);
	strings_join(&places, "|", &joined);
	assert_string_equal(joined.data, "secrets/|minions/|pandas/|example.com/pandas/|");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(what_can_be_read),
	        cmocka_unit_test(who_can_read_what_another_writes),
	        cmocka_unit_test(where_the_resources_lie),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
