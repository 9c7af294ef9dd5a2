/*
 * The grammar of an image's name: [HOST[:PORT]/]PATH[:TAG][@DIGEST]. The kubelet loads a pod whose image
 * breaks it, but never starts that container, and reports InvalidImageName. Where its versions differ, we
 * take the most lenient.
 */
#include "internal.h"

#include <ctype.h>

#define DIGITS "0123456789"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define HEX DIGITS "abcdef"

enum {
	LONGEST_PATH = 255,
	LONGEST_TAG = 128,
	ID_LENGTH = 64,
};

static bool consists_of(const char *text, const char *characters)
{
	return *text && !text[strspn(text, characters)];
}

/* A name or an IPv6 address in brackets, and maybe a port. */
static bool is_registry(const char *text)
{
	if (*text == '[') {
		size_t length = strspn(text + 1, HEX "ABCDEF:");

		if (length == 0 || text[1 + length] != ']')
			return false;
		text += length + 2;
	} else {
		for (;; text++) {
			size_t length = strspn(text, LOWER UPPER DIGITS "-");

			if (length == 0 || text[0] == '-' || text[length - 1] == '-')
				return false;
			text += length;
			if (*text != '.')
				break;
		}
	}
	return !*text || (*text == ':' && consists_of(text + 1, DIGITS));
}

/* Words of lower-case letters and digits, with "/", ".", "_", "__" or any number of dashes between two. */
static bool is_path(const char *text)
{
	for (;;) {
		size_t length = strspn(text, LOWER DIGITS);

		if (length == 0)
			return false;
		text += length;
		if (!*text)
			return true;

		if (after_prefix(text, "__"))
			text += 2;
		else if (strchr("/._", *text))
			text++;
		else
			text += strspn(text, "-");
	}
}

static bool is_digest(const char *text)
{
	static const struct {
		const char *prefix;
		size_t digits;
	} algorithms[] = {{"sha256:", 64}, {"sha384:", 96}, {"sha512:", 128}, {"blake3:", 64}};

	for (size_t i = 0; i < LENGTH_OF(algorithms); i++) {
		const char *hash = after_prefix(text, algorithms[i].prefix);

		if (hash)
			return consists_of(hash, HEX) && strlen(hash) == algorithms[i].digits;
	}
	return false;
}

static bool is_tag(const char *text)
{
	return consists_of(text, LOWER UPPER DIGITS "_.-") && !strchr(".-", *text) &&
	       strlen(text) <= LONGEST_TAG;
}

/* What is wrong with the name and what cures it, or NULL. It cuts `name` into its parts. */
static const char *find_fault(char *name)
{
	if (strstr(name, "://"))
		return "write the registry with no scheme such as https://";
	if (strpbrk(name, "${<"))
		return "fill in the placeholder, as nothing expands it";
	if (strlen(name) == ID_LENGTH && consists_of(name, HEX))
		return "write sha256: before an image's ID";

	char *digest = name;
	strsep(&digest, "@");
	if (digest && !is_digest(digest))
		return "after the '@', write sha256: and all 64 digits of the digest, in lower case";

	/* A colon before the last slash starts a port. */
	char *tag = strrchr(name, '/') ?: name;
	strsep(&tag, ":");
	if (tag && !is_tag(tag))
		return "after the ':', write a tag of up to 128 letters, digits, '_', '.' and '-', which starts with neither of the last two";

	char *slash = strchr(name, '/'), *path = name;
	if (slash) {
		*slash = '\0';
		if (is_registry(name))
			path = slash + 1;
		else
			*slash = '/';
	}
	if (!is_path(path))
		return "write it like registry.example:5000/path/name:tag, with the path in lower case";
	if (strlen(path) > LONGEST_PATH)
		return "use a path of up to 255 characters";
	return NULL;
}

static bool has_outer_space(const char *text)
{
	if (after_prefix(text, "\u00a0") || has_suffix(text, "\u00a0"))
		return true;
	return isspace((unsigned char)text[0]) || isspace((unsigned char)text[strlen(text) - 1]);
}

void check_image_name(struct review *review, const struct field *image)
{
	require(review, image);
	if (is_empty(image->text))
		return;
	if (has_outer_space(image->text)) {
		refuse(review, image, "starts or ends with a space: remove it");
		return;
	}

	/* The name is not quoted, since a URL in its place may hold a password. */
	const char *fault = find_fault(arena_strdup(review->arena, image->text));
	if (fault)
		refuse_loaded(review, image,
		              arena_format(review->arena, "is not a valid image name: %s", fault));
}
