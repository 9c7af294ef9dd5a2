/* The members that every Kubernetes object starts with. */
#include "guard/kube/object.h"

void object_begin(struct json_writer *json, const struct object_header *header)
{
	json_begin_object(json, NULL);
	json_put_string(json, "apiVersion", header->api_version);
	json_put_string(json, "kind", header->kind);
	json_begin_object(json, "metadata");
	json_put_string(json, "namespace", header->namespace);
	json_put_string(json, "name", header->name);
	json_end_object(json);
}
