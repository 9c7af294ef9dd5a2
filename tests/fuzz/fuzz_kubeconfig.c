/* Merging kubeconfigs, one for each document of the input. No file is opened and no plugin is run. */
#include "guard/base/file.h"
#include "guard/codec/document.h"
#include "guard/kube/kubeconfig.h"
#include "support.h"

enum {
	MOST_FILES = 3
};

struct files {
	struct kubeconfig_file items[MOST_FILES];
	size_t count;
};

static void files_clear(struct files *files)
{
	while (files->count > 0)
		document_clear(&files->items[--files->count].document);
}

static int add_file(void *context, struct document *document, struct error *err)
{
	static char *const paths[MOST_FILES] = {"/home/admin/.kube/config", "relative/config", "config"};
	struct files *files = context;

	if (files->count == MOST_FILES)
		return fail(err, FAILURE_INPUT, "enough files");
	files->items[files->count] = (struct kubeconfig_file){paths[files->count], TAKE(*document)};
	files->count++;
	return 0;
}

static bool is_given(const struct pem *pem)
{
	REQUIRE(!pem->file || !pem->data);
	return pem->file || pem->data;
}

/* The server and the identity; NULL if the files are refused. */
static char *resolve(const struct kubeconfig_file *files, size_t count, const char *context)
{
	AUTO(kube_config_clear) struct kube_config config = {0};
	struct error err = {0};

	if (kubeconfig_resolve(files, count, context, &config, &err) < 0) {
		require_refusal(&err);
		return NULL;
	}
	REQUIRE(!is_empty(config.server) && !is_empty(config.origin));
	REQUIRE(!is_given(&config.authority) || !config.insecure);
	REQUIRE(is_given(&config.certificate) == is_given(&config.key));
	REQUIRE(!config.exec.command || !(config.token || config.token_file || is_given(&config.key)));
	return xformat("%s %s %s %s %s", config.server, config.token ?: "", config.token_file ?: "",
	               config.key.file ?: config.key.data ?: "", config.exec.command ?: "");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(buffer_clear) struct buffer text = buffer_of(data, size);
	AUTO(close_stream) FILE *input = fmemopen(text.data, text.size, "r");
	AUTO(files_clear) struct files files = {0};
	const struct json_handler handler = {.document = add_file, .context = &files};

	REQUIRE(input);
	documents_read(input, &handler, &(struct syntax){0}, &(struct error){0});
	if (files.count == 0)
		return 0;
	free(resolve(files.items, files.count, "other"));

	/* The first file to define a name wins, so later ones cannot change who we are, or where. */
	AUTO_FREE char *alone = resolve(files.items, 1, NULL),
	               *merged = resolve(files.items, files.count, NULL);
	REQUIRE(!alone || !merged || streq(alone, merged));
	return 0;
}
