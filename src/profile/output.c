#include "profile/output.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"

/* Locks are on single bytes, whether or not the file has them. */
enum {
    BYTE_WRITING,
    BYTE_IN_USE /* every process that has opened the file shares it, until that process ends */
};

static comm_status_t fail(const output_t *output, const char *reason)
{
    char path[300];

    text_copy_printable(path, sizeof path, output->path);
    return error_set(COMM_ERR_CONFIG, "%s: cannot write \"%s\": %s", output->setting, path, reason);
}

static bool set_lock(int fd, int command, short type, off_t byte)
{
    struct flock lock = {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};

    while (fcntl(fd, command, &lock) != 0)
        if (errno != EINTR)
            return false;
    return true;
}

static bool write_at(int fd, const char *text, size_t length, off_t *at)
{
    while (length) {
        const ssize_t written = pwrite(fd, text, length, *at);
        if (written < 0 && errno == EINTR)
            continue;
        if (written <= 0)
            return false;
        text += written;
        length -= (size_t)written;
        *at += written;
    }
    return true;
}

static bool has_text(const output_t *output, const char *text, off_t at)
{
    char found[sizeof output->head];
    const size_t length = strlen(text);

    return pread(output->fd, found, length, at) == (ssize_t)length && memcmp(found, text, length) == 0;
}

static bool has_head(const output_t *output)
{
    return has_text(output, output->head, 0);
}

static bool write_tail(const output_t *output, off_t at)
{
    return write_at(output->fd, output->tail, strlen(output->tail), &at) && ftruncate(output->fd, at) == 0;
}

static bool begin_writing(const output_t *output)
{
    return set_lock(output->fd, F_OFD_SETLKW, F_WRLCK, BYTE_WRITING);
}

static comm_status_t end_writing(const output_t *output, bool done)
{
    const comm_status_t status = done ? COMM_OK : fail(output, strerror(errno));

    set_lock(output->fd, F_OFD_SETLK, F_UNLCK, BYTE_WRITING);
    return status;
}

static comm_status_t open_path(output_t *output)
{
    struct stat file;

    output->fd = open(output->path, O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0666);
    if (output->fd < 0)
        return fail(output, strerror(errno));
    if (fstat(output->fd, &file) == 0 && S_ISREG(file.st_mode))
        return COMM_OK;
    close(output->fd);
    output->fd = -1;
    return fail(output, "it is not a regular file");
}

comm_status_t output_choose(output_t *output, const char *wanted, uint64_t job)
{
    char *path = output->path;

    path[0] = '\0';
    if (wanted[0] != '/' && !getcwd(path, PATH_MAX))
        return fail(output, strerror(errno));
    text_append(path, PATH_MAX, "%s%s", path[0] ? "/" : "", wanted);
    if (strlen(path) + 32 > PATH_MAX)
        return fail(output, strerror(ENAMETOOLONG));
    const comm_status_t status = open_path(output);
    if (status != COMM_OK || set_lock(output->fd, F_OFD_SETLK, F_WRLCK, BYTE_IN_USE))
        return status;
    if (errno != EAGAIN && errno != EACCES)
        return fail(output, "its file system has no locks");
    close(output->fd);
    output->fd = -1;
    char *dot = strrchr(strrchr(path, '/'), '.');
    const size_t extension = dot ? strlen(dot) : 0;
    path[strlen(path) - extension] = '\0';
    text_append(path, PATH_MAX, "-%016" PRIx64 "%s", job, wanted + strlen(wanted) - extension);
    output->renamed = true;
    return COMM_OK;
}

comm_status_t output_open(output_t *output)
{
    const comm_status_t status = output->fd < 0 ? open_path(output) : COMM_OK;
    off_t at = 0;

    if (status != COMM_OK)
        return status;
    set_lock(output->fd, F_OFD_SETLK, F_RDLCK, BYTE_IN_USE);
    return end_writing(output,
                       begin_writing(output) &&
                           (has_head(output) ||
                            (write_at(output->fd, output->head, strlen(output->head), &at) && write_tail(output, at))));
}

/* Where the array's last item ends. Without the tail, its writer was killed, and that item does not count. */
static off_t find_end(const output_t *output)
{
    const off_t start = (off_t)strlen(output->head), size = lseek(output->fd, 0, SEEK_END);
    off_t at = size - (off_t)strlen(output->tail);

    if (has_text(output, output->tail, at))
        return at;
    for (at = size - 3; at > start; at--)
        if (has_text(output, ",\n", at) && !has_text(output, ",\n ", at) && !has_text(output, ",\n\"", at))
            return at;
    return start;
}

static bool append(const output_t *output, const char *items, size_t length)
{
    const off_t end = find_end(output);
    const bool first = end == (off_t)strlen(output->head);
    off_t at = end;

    if (write_at(output->fd, ",\n", first ? 0 : 2, &at) && write_at(output->fd, items, length, &at) &&
        write_tail(output, at))
        return true;
    /* The disk is full, perhaps. What was there stays valid. */
    const int error = errno;
    write_tail(output, end);
    errno = error;
    return false;
}

comm_status_t output_append(const output_t *output, const char *items, size_t length)
{
    return end_writing(output, begin_writing(output) && (!has_head(output) || append(output, items, length)));
}

comm_status_t output_replace(const output_t *output, const char *text, size_t length)
{
    off_t at = 0;

    return end_writing(
        output, begin_writing(output) &&
                    (!has_head(output) || (write_at(output->fd, text, length, &at) && ftruncate(output->fd, at) == 0)));
}

/* The descriptor is the lock, so it stays open: one for each name that the user has given. */
void output_close(output_t *output, bool used)
{
    if (output->fd >= 0 && (output->renamed || !used))
        close(output->fd);
    output->fd = -1;
}
