/* The rules, by the part of a Pod that they judge. Each is in the file of that name. */
#pragma once

#include "review.h"

/* Looks at each container's image, command line and mounts. */
void give_advice(struct review *review);

/* Init containers too. Fills review->containers. */
void check_containers(struct review *review);

/* Refuses values of the wrong type, warns of fields that this kubelet does not know, and returns the rest. */
const struct field *decode_pod(struct review *review, const struct value *root);

/* Refuses, anywhere below `parent`, a required field that is empty and a value outside its enumeration. */
void check_required_and_choices(struct review *review, const struct field *parent);

/* A container's env and envFrom. */
void check_environment(struct review *review, const struct field *container);

/* The fieldRef or resourceFieldRef of one file of a downwardAPI volume. */
void check_downward_file(struct review *review, const struct field *file);

/* The image of a container. */
void check_image_name(struct review *review, const struct field *image);

/* All but the annotations that name a security profile, which security.c judges. */
void check_metadata(struct review *review);

/* Refuses what the named operating system lacks. */
void check_operating_system(struct review *review);

/* For a container that may have them: a main container or a sidecar. */
void check_probes_and_hooks(struct review *review, const struct field *container);

/* Objects to each Secret, ConfigMap, service account or other API object that the Pod refers to. */
void check_references(struct review *review);

/* Fills review->claims. */
void check_resource_claims(struct review *review);
void check_container_resources(struct review *review, const struct field *resources);
/* The overhead, and the requests and limits of the pod as a whole. */
void check_pod_resources(struct review *review);

/* Selectors, affinity, tolerations, spread constraints, gates and priority. */
void check_scheduling(struct review *review);

void check_container_security(struct review *review, const struct field *context);
/* Needs review->containers. */
void check_pod_security(struct review *review);

/* Applies those of each topic in turn. */
void check_spec(struct review *review);

/* Fills review->volumes. */
void check_volumes(struct review *review);
/* A container's volumeMounts and volumeDevices. */
void check_mounts(struct review *review, const struct field *container);
