/*
 * The copy has what the checks ask for and no more. It has no webhook, APIService, CRD, pod or Service, so
 * the server that runs on it has nobody to call, and its time and memory do not depend on the cluster's size.
 */
#include "rehearsal_copy.h"

#include <sys/param.h>

#include "guard/check/keyring.h"
#include "guard/codec/self_signed.h"
#include "guard/node/control_plane.h"

/* Of each kind of RBAC. A new cluster has about 70 keys and 50 KiB of the largest. */
#define MOST_KEYS 2000
#define MOST_BYTES MIB(4)
/* The search for encryption keys reads this much in order, and as much again from the starts of namespaces.
 */
#define MOST_SEARCHED_KEYS 2000
#define MOST_SEARCHED_BYTES MIB(8)
#define MOST_SEARCHED_NAMESPACES 300
#define MOST_ENCRYPTION_KEYS 16

#define CONNECT_TIME SECONDS(2)

int rehearsal_copy_start(struct rehearsal_copy *copy, const struct session *session, msec_t deadline,
                         struct error *err)
{
	AUTO(control_plane_clear)
	struct control_plane plane = control_plane_read(session->layout->manifest_dir);
	const struct component *etcd = control_plane_find(&plane, PROGRAM_ETCD);
	AUTO(buffer_clear) struct buffer text = {0};
	struct rehearsal_setting setting = {0};
	enum image_presence image;

	if (!etcd || is_empty(etcd->image))
		return fail(err, FAILURE_GENERAL, "no static pod of this node names an image of etcd");
	if (runtime_find_image(session->runtime, etcd->image, deadline, &image, err) < 0)
		return -1;
	if (image != IMAGE_PRESENT)
		return fail(err, FAILURE_GENERAL, "etcd's image %s is not on this node", etcd->image);

	if (self_signed_create(&copy->certificate, &copy->key, err) < 0 ||
	    rehearsal_pod_prepare(&copy->pod, session, &setting, err) < 0 ||
	    rehearsal_pod_provide(&copy->pod, REHEARSAL_CERTIFICATE, &copy->certificate, err) < 0 ||
	    rehearsal_pod_provide(&copy->pod, REHEARSAL_KEY, &copy->key, err) < 0)
		return -1;

	AUTO_FREE char *url = xformat("https://127.0.0.1:%d", setting.etcd_client_port);
	AUTO_FREE char *certificate = xformat("%s/" REHEARSAL_CERTIFICATE, setting.files_dir);
	AUTO_FREE char *key = xformat("%s/" REHEARSAL_KEY, setting.files_dir);
	const struct grpc_credentials credentials = {
	        .authority_file = certificate, .certificate_file = certificate, .key_file = key};
	etcd_access_add(&copy->access, url, &credentials);
	copy->port = setting.etcd_client_port;

	rehearsal_write_etcd_pod(etcd, &setting, &text);
	return rehearsal_pod_start(&copy->pod, &text, err);
}

int rehearsal_copy_await(struct rehearsal_copy *copy, const struct session *session, msec_t deadline,
                         struct error *err)
{
	deadline = earlier(deadline, copy->pod.evidence.started_at + REHEARSAL_RUN);
	for (;;) {
		struct error silence;

		if (etcd_connect(&copy->access, deadline, &copy->client, err) == 0)
			return 0;
		if (error_keep(err, &silence) < 0 ||
		    rehearsal_pod_observe(&copy->pod, session, deadline, err) < 0)
			return -1;
		if (rehearsal_exited_container(&copy->pod.evidence)) {
			AUTO_FREE char *complaint = rehearsal_pod_complaint(&copy->pod);

			return fail(err, FAILURE_GENERAL, "the throw-away etcd has exited: %s",
			            text_or(complaint, "its log is empty"));
		}
		if (rehearsal_pod_pause(&copy->pod, session, "waiting for a throw-away etcd", deadline, err) <
		    0)
			return -1;
	}
}

struct filling {
	struct rehearsal_copy *copy;
	const struct rehearsal_source *source;
	struct etcd_client live;
	const char *root;
	msec_t deadline;

	/* What may still be read. */
	size_t keys_left, bytes_left;
	bool is_spent;
	/* The encryption keys of which the copy has a value, and the namespaces in which to look for more. */
	struct strings encryption_keys, namespaces;
};

static void filling_clear(struct filling *filling)
{
	etcd_client_clear(&filling->live);
	strings_clear(&filling->encryption_keys);
	strings_clear(&filling->namespaces);
}

static void allow(struct filling *filling, size_t keys, size_t bytes)
{
	filling->keys_left = keys;
	filling->bytes_left = bytes;
	filling->is_spent = false;
}

/* Failing is the way to end a range. */
static int spend(struct filling *filling, const struct etcd_entry *entry, struct error *err)
{
	filling->is_spent = filling->keys_left == 0 || entry->value_size > filling->bytes_left;
	if (filling->is_spent)
		return fail(err, FAILURE_GENERAL, "enough has been read");
	filling->keys_left--;
	filling->bytes_left -= entry->value_size;
	return 0;
}

static bool is_encrypted(const struct etcd_entry *entry)
{
	return entry->value_size > strlen(ENCRYPTED) &&
	       memcmp(entry->value, ENCRYPTED, strlen(ENCRYPTED)) == 0;
}

static int put(struct filling *filling, const struct etcd_entry *entry, struct error *err)
{
	filling->copy->keys++;
	return etcd_put(&filling->copy->client, entry, filling->deadline, err);
}

static int take_every_entry(void *context, const struct etcd_entry *entry, struct error *err)
{
	struct filling *filling = context;

	if (spend(filling, entry, err) < 0)
		return -1;
	if (!filling->source->only_plain || !is_encrypted(entry))
		return put(filling, entry, err);
	filling->copy->gap = "the copy lacks objects that only the KMS plugin can decrypt";
	return 0;
}

/* An encrypted value starts with "k8s:enc:PROVIDER:VERSION:NAME:". Plain values count as one more key. */
static char *encryption_key_of(const struct etcd_entry *entry)
{
	size_t size = 0;

	for (int colons = 0; is_encrypted(entry) && colons < 5 && size < MIN(entry->value_size, 300); size++)
		colons += entry->value[size] == ':';
	return xformat("%.*s", (int)size, entry->value);
}

static int take_first_of_each_key(void *context, const struct etcd_entry *entry, struct error *err)
{
	struct filling *filling = context;
	AUTO_FREE char *key = encryption_key_of(entry);

	if (spend(filling, entry, err) < 0)
		return -1;
	if (strings_contain(&filling->encryption_keys, key) ||
	    filling->encryption_keys.count == MOST_ENCRYPTION_KEYS)
		return 0;
	strings_add(&filling->encryption_keys, key);
	return put(filling, entry, err);
}

static int take_namespace(void *context, const struct etcd_entry *entry,
                          struct error *err __attribute__((unused)))
{
	struct filling *filling = context;
	AUTO_FREE char *key = xformat("%.*s", (int)entry->key_size, entry->key);

	strings_add(&filling->namespaces, basename(key));
	return 0;
}

/* Reads one object, or all under a path that ends in a slash, until the allowance is spent. */
static int read_range(struct filling *filling, const char *path, struct etcd_range range, struct error *err)
{
	AUTO_FREE char *prefix = xformat("%s%s", filling->root, path);

	range.prefix = prefix;
	range.is_exact = !has_suffix(path, "/");
	range.context = filling;
	if (etcd_range(&filling->live, &range, filling->deadline, err) < 0 && !filling->is_spent)
		return -1;
	return 0;
}

static int copy_objects(struct filling *filling, const char *path, struct error *err)
{
	allow(filling, MOST_KEYS, MOST_BYTES);
	if (read_range(filling, path, (struct etcd_range){.receive = take_every_entry}, err) < 0)
		return -1;
	if (filling->is_spent)
		filling->copy->gap = "the cluster has more roles or bindings than the copy takes";
	return 0;
}

/* A rotation that was cut short leaves the old key in the last namespaces, so those are searched first. */
static int copy_one_of_each_key(struct filling *filling, const char *path, size_t bytes, struct error *err)
{
	const struct etcd_range names = {
	        .keys_only = true, .limit = MOST_SEARCHED_KEYS, .receive = take_namespace};
	struct etcd_range values = {.receive = take_first_of_each_key};

	strings_clear(&filling->encryption_keys);
	allow(filling, MOST_SEARCHED_KEYS, bytes);
	if (read_range(filling, path, values, err) < 0)
		return -1;
	if (!filling->is_spent)
		return 0;

	allow(filling, MOST_SEARCHED_KEYS, bytes);
	if (filling->namespaces.count == 0 && read_range(filling, "namespaces/", names, err) < 0)
		return -1;

	size_t count = filling->namespaces.count;
	values.limit = 2;
	for (size_t i = 1; i <= MIN(count, MOST_SEARCHED_NAMESPACES) && !filling->is_spent; i++) {
		AUTO_FREE char *within = xformat("%s%s/", path, filling->namespaces.items[count - i]);

		if (read_range(filling, within, values, err) < 0)
			return -1;
	}
	return 0;
}

static const char *gap_in_flags(const struct component *api_server)
{
	AUTO(strings_clear) struct strings overrides = {0};

	if (strstr(text_or(component_flag(api_server, "etcd-prefix"), ""), "$("))
		return "--etcd-prefix has a variable";
	component_flag_items(api_server, "etcd-servers-overrides", &overrides);
	ARRAY_FOREACH (override, overrides)
		if (!strstr(*override, "/events#") && !strstr(*override, "/leases#"))
			return "the copy lacks what --etcd-servers-overrides keeps in another etcd";
	return NULL;
}

int rehearsal_copy_fill(struct rehearsal_copy *copy, const struct rehearsal_source *source, msec_t deadline,
                        struct error *err)
{
	static const char *const paths[] = {
	        "namespaces/kube-system", "serviceaccounts/kube-system/default",
	        "clusterroles/",          "clusterrolebindings/",
	        "roles/kube-system/",     "rolebindings/kube-system/",
	};
	AUTO(etcd_access_clear) struct etcd_access access = etcd_access_of(NULL, source->api_server);
	AUTO(etcd_access_clear) struct etcd_access live_access = etcd_access_of(NULL, source->live);
	AUTO_FREE char *root = component_storage_root(source->api_server);
	AUTO(filling_clear)
	struct filling filling = {.copy = copy, .source = source, .root = root, .deadline = deadline};
	struct error first;

	/* The new manifest's way may need a file of --file, which is not on the node yet. */
	copy->gap = gap_in_flags(source->api_server);
	if (etcd_connect(&access, earlier(deadline, monotonic_now() + CONNECT_TIME), &filling.live, err) <
	            0 &&
	    (error_keep(err, &first) < 0 ||
	     etcd_connect(&live_access, earlier(deadline, monotonic_now() + CONNECT_TIME), &filling.live,
	                  err) < 0))
		return -1;

	for (size_t i = 0; i < LENGTH_OF(paths); i++)
		if (copy_objects(&filling, paths[i], err) < 0)
			return -1;
	if (source->node) {
		AUTO_FREE char *node = xformat("minions/%s", source->node);

		if (copy_objects(&filling, node, err) < 0)
			return -1;
	}
	if (!source->wants_secrets || source->only_plain)
		return 0;
	if (copy_one_of_each_key(&filling, "secrets/", MOST_SEARCHED_BYTES, err) < 0)
		return -1;
	return copy_one_of_each_key(&filling, "configmaps/", MOST_SEARCHED_BYTES / 4, err);
}

void rehearsal_copy_clear(struct rehearsal_copy *copy)
{
	etcd_client_clear(&copy->client);
	etcd_access_clear(&copy->access);
	rehearsal_pod_clear(&copy->pod);
	buffer_clear(&copy->certificate);
	buffer_clear(&copy->key);
}
