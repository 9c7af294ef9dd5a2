/* CRI leaves the content of a verbose status to the runtime. We read what `crictl info` shows as "config". */
#include "guard/node/runtime_settings.h"

#include "guard/codec/document.h"
#include "guard/node/grpc.h"
#include "runtime_info.pb-c.h"

static void read_config(const char *json, struct runtime_settings *settings)
{
	AUTO(buffer_clear) struct buffer text = {0};
	AUTO(document_clear) struct document config = {0};
	struct error ignored;

	buffer_puts(&text, json);
	if (document_parse_json(&text, &config, &ignored) < 0)
		return;
	string_replace(&settings->pause_image, text_or(value_text(config.root, "sandboxImage"), NULL));

	const struct value *containerd = value_get(config.root, "containerd");
	const char *name = text_or(value_text(containerd, "defaultRuntimeName"), "");
	const struct value *runc = value_get(value_get(containerd, "runtimes"), name);
	if (!streq(value_text(runc, "runtimeType"), "io.containerd.runc.v2"))
		return;
	settings->cgroup_driver = streq(value_text(value_get(runc, "options"), "SystemdCgroup"), "true")
	                                  ? "systemd"
	                                  : "cgroupfs";
}

int runtime_read_settings(const struct runtime *runtime, msec_t deadline, struct runtime_settings *settings,
                          struct error *err)
{
	AUTO(grpc_answer_clear) struct grpc_answer status = {0}, config = {0};
	Info__Request message = INFO__REQUEST__INIT;
	struct grpc_request request = {
	        .unix_socket = runtime_socket(runtime),
	        .authority = "localhost",
	        .method = "runtime.v1.RuntimeService/RuntimeConfig",
	        .message = &message.base,
	        .answer_type = &info__answer__descriptor,
	        .deadline = deadline,
	};

	if (!runtime_present(runtime))
		return 0;
	if (grpc_call(&request, &config, err) < 0)
		return -1;
	request.method = "runtime.v1.RuntimeService/Status";
	message.verbose = true;
	if (grpc_call(&request, &status, err) < 0)
		return -1;

	const Info__Answer *answer = status.message;
	for (size_t i = 0; status.outcome == GRPC_OK && i < answer->n_info; i++)
		if (streq(answer->info[i]->key, "config"))
			read_config(answer->info[i]->value, settings);
	if (config.outcome != GRPC_UNIMPLEMENTED)
		settings->cgroup_driver = NULL;
	return 0;
}

void runtime_settings_clear(struct runtime_settings *settings)
{
	free(settings->pause_image);
	*settings = (struct runtime_settings){0};
}
