/* Kubernetes' rules for names. A name that passes is also safe in a path and in a selector. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define NO_REVISION INT64_C(-1)

bool is_dns_label(const char *name);     /* namespaces, containers */
bool is_dns_subdomain(const char *name); /* nodes, pods, ConfigMaps, Secrets */
bool is_file_key(const char *key);       /* a key of a ConfigMap or Secret */
/* What --pod takes: the name of a manifest without ".yaml". */
bool is_static_pod_name(const char *name);
