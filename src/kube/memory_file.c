/* A memfd, named by its link in /proc. */
#include "guard/kube/memory_file.h"

#include <sys/mman.h>
#include <unistd.h>

#include "guard/base/file.h"

int memory_file_open(struct memory_file *file, const char *text, struct error *err)
{
	if (!text)
		return 0;

	int fd = memfd_create("pem", MFD_CLOEXEC);
	if (fd < 0)
		return fail_errno(err, FAILURE_GENERAL, "cannot hold a certificate or a key in memory");

	*file = (struct memory_file){.path = xformat("/proc/self/fd/%d", fd), .fd = fd};
	if (dprintf(fd, "%s", text) < 0 || access(file->path, R_OK) < 0) {
		error_set_errno(err, FAILURE_GENERAL, "cannot hold a certificate or a key in memory, as %s",
		                file->path);
		memory_file_close(file);
		return fail_advising(err, "Mount /proc, or name files in the kubeconfig");
	}
	return 0;
}

void memory_file_close(struct memory_file *file)
{
	if (file->path)
		close_fd(&file->fd);
	free(TAKE(file->path));
}
