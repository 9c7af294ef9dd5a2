/* From 1.34 the kubelet drops a static pod that refers to an API object. An older one loads it, to little
 * avail. */
#include "internal.h"

#define USE_HOST_PATH "put the files on the node, and mount them with hostPath"

enum {
	REFUSES_REFERENCES = 34,
	REFUSES_TRUST_BUNDLES = 29,
	REFUSES_CLAIMS = 33,
};

struct source {
	const char *key, *object;
};

/* The volume sources and projections that always refer to an object. */
static const struct source sources[] = {
        {"azureFile", "a Secret"},
        {"clusterTrustBundle", "a ClusterTrustBundle"},
        {"configMap", "a ConfigMap"},
        {"csi", "a CSIDriver"},
        {"ephemeral", "a PersistentVolumeClaim"},
        {"glusterfs", "Endpoints"},
        {"persistentVolumeClaim", "a PersistentVolumeClaim"},
        {"podCertificate", "a PodCertificateRequest"},
        {"secret", "a Secret"},
        {"serviceAccountToken", "a service account"},
};

static void object_to_reference(struct review *review, const struct field *field, int since,
                                const char *object, const char *cure)
{
	object_to(review, error_from(review, since), field,
	          "a static pod cannot refer to %s, and a kubelet from 1.%d on drops one that does: %s",
	          object, since, cure);
}

/* A reference with no name refers to nothing. */
static void check_named(struct review *review, const struct field *reference, const char *object,
                        const char *cure)
{
	if (!is_empty(field_text(reference, "name")))
		object_to_reference(review, reference, REFUSES_REFERENCES, object, cure);
}

static void check_source(struct review *review, const struct field *source)
{
	int since = streq(source->key, "clusterTrustBundle") ? REFUSES_TRUST_BUNDLES : REFUSES_REFERENCES;

	for (size_t i = 0; i < LENGTH_OF(sources); i++)
		if (streq(source->key, sources[i].key))
			object_to_reference(review, source, since, sources[i].object, USE_HOST_PATH);
	check_named(review, field_get(source, "secretRef"), "a Secret", USE_HOST_PATH);
}

static void check_volume(struct review *review, const struct field *volume)
{
	FIELD_FOREACH (source, volume)
		check_source(review, source);
	FIELD_FOREACH (projection, field_get(field_get(volume, "projected"), "sources")) {
		if (!projection->first)
			object_to(review, error_from(review, REFUSES_REFERENCES), projection,
			          "projects nothing: remove it");
		FIELD_FOREACH (source, projection)
			check_source(review, source);
	}
}

static void check_environments(struct review *review, const struct field *containers)
{
	const char *cure = "give the values in env";

	FIELD_FOREACH (container, containers) {
		FIELD_FOREACH (source, field_get(container, "envFrom")) {
			check_named(review, field_get(source, "configMapRef"), "a ConfigMap", cure);
			check_named(review, field_get(source, "secretRef"), "a Secret", cure);
		}
		FIELD_FOREACH (variable, field_get(container, "env")) {
			const struct field *source = field_get(variable, "valueFrom");

			check_named(review, field_get(source, "configMapKeyRef"), "a ConfigMap", cure);
			check_named(review, field_get(source, "secretKeyRef"), "a Secret", cure);
		}
	}
}

void check_references(struct review *review)
{
	const struct field *spec = review->spec, *claims = field_get(spec, "resourceClaims");
	const struct field *account = field_get(spec, "serviceAccountName");

	if (is_empty(account->text))
		account = field_get(spec, "serviceAccount");
	expect_format_unless_empty(review, account, FORMAT_DNS_SUBDOMAIN);
	if (!is_empty(account->text))
		object_to_reference(review, account, REFUSES_REFERENCES, "a service account",
		                    "remove it, and mount a kubeconfig with hostPath");

	FIELD_FOREACH (secret, field_get(spec, "imagePullSecrets"))
		check_named(review, secret, "a Secret",
		            "give the registry's credentials to the node's runtime");
	if (claims->first)
		object_to_reference(review, claims, REFUSES_CLAIMS, "a ResourceClaim", "remove it");
	FIELD_FOREACH (volume, field_get(spec, "volumes"))
		check_volume(review, volume);
	check_environments(review, field_get(spec, "initContainers"));
	check_environments(review, field_get(spec, "containers"));
}
