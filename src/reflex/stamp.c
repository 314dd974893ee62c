/* Finds the stamp in a helper's file. The helper does not link this, so it has the marker once. */
#include "reflex/stamp.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static const off_t most_bytes = 64 * MIB;

/* Any program that looks for the marker holds it too, but followed by no version. */
static bool has_version(const struct stamp *stamp)
{
    size_t length = strnlen(stamp->version, sizeof stamp->version);
    return length < sizeof stamp->version && strspn(stamp->version, "0123456789") > 0 &&
           strchr(stamp->version, '+');
}

bool helper_image_open(struct helper_image *image, const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    struct stat status;
    *image = (struct helper_image){.bytes = MAP_FAILED};
    if (fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_size <= most_bytes) {
        image->length = (size_t)status.st_size;
        image->bytes = mmap(NULL, image->length, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);
    }
    close(file);
    if (image->bytes != MAP_FAILED) {
        char *marker = memmem(image->bytes, image->length, STAMP_MARKER, sizeof STAMP_MARKER);
        size_t offset = marker ? (size_t)(marker - image->bytes) : image->length;
        image->stamp = (struct stamp *)marker;
        if (image->length - offset >= sizeof(struct stamp) &&
            offset % _Alignof(struct stamp) == 0 && has_version(image->stamp))
            return true;
        helper_image_close(image);
    }
    errno = ENOEXEC;
    return false;
}

void helper_image_close(struct helper_image *image)
{
    munmap(image->bytes, image->length);
}
