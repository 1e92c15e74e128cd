#include "mpi/io/posix.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    NAME_SHOWN = 200 /* so that the reason has room after it */
};

static int class_of(int reason)
{
    switch (reason) {
    case ENOENT:
        return MPI_ERR_NO_SUCH_FILE;
    case EEXIST:
        return MPI_ERR_FILE_EXISTS;
    case EACCES:
    case EPERM:
        return MPI_ERR_ACCESS;
    case EROFS:
        return MPI_ERR_READ_ONLY;
    case ENOSPC:
    case EFBIG:
        return MPI_ERR_NO_SPACE;
    case EDQUOT:
        return MPI_ERR_QUOTA;
    case EBUSY:
    case ETXTBSY:
        return MPI_ERR_FILE_IN_USE;
    case ENAMETOOLONG:
    case ENOTDIR:
    case EISDIR:
    case ELOOP:
        return MPI_ERR_BAD_FILE;
    case ENOMEM:
        return MPI_ERR_NO_MEM;
    default:
        return MPI_ERR_IO;
    }
}

int posix_error(const char *doing, const char *name, int reason)
{
    const size_t length = strlen(name), cut = length - MIN(length, (size_t)NAME_SHOWN);
    char text[128];

    return error_make(class_of(reason), "cannot %s \"%s%s\": %s", doing, cut ? "..." : "", name + cut,
                      strerror_r(reason, text, sizeof text));
}

static int check_result(long result, const char *doing, const file_t *file)
{
    return result >= 0 ? MPI_SUCCESS : posix_error(doing, file->name, errno);
}

/* ROMIO's names for the file systems that can be mounted. Any other colon is part of the path. */
const char *posix_path(const char *name)
{
    static const char *const prefixes[] = {
        "ufs:", "nfs:", "xfs:", "gpfs:", "lustre:", "panfs:", "pvfs2:", "daos:", "ime:", "quobyte:", "beegfs:"};

    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strncasecmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return name + strlen(prefixes[i]);
    return name;
}

int posix_open(file_t *file, bool first)
{
    int flags = file->amode & MPI_MODE_RDONLY ? O_RDONLY : file->amode & MPI_MODE_WRONLY ? O_WRONLY : O_RDWR;
    struct stat status;

    if (first && file->amode & MPI_MODE_CREATE)
        flags |= O_CREAT | (file->amode & MPI_MODE_EXCL ? O_EXCL : 0);
    file->descriptor =
        (int)TEMP_FAILURE_RETRY(open(posix_path(file->name), flags | O_CLOEXEC, file->hints.permissions));
    if (file->descriptor < 0 || fstat(file->descriptor, &status) != 0)
        return posix_error("open", file->name, errno);
    return S_ISDIR(status.st_mode) ? posix_error("open", file->name, EISDIR) : MPI_SUCCESS;
}

/* The descriptor is gone even after EINTR. */
int posix_close(file_t *file)
{
    const int result = file->descriptor < 0 ? 0 : close(file->descriptor);

    file->descriptor = -1;
    return result == 0 || errno == EINTR ? MPI_SUCCESS : posix_error("close", file->name, errno);
}

/* EINVAL comes from a device that has nothing to sync, such as /dev/null. */
int posix_sync(file_t *file)
{
    if (atomic_exchange(&file->dirty, false) && TEMP_FAILURE_RETRY(fsync(file->descriptor)) != 0 && errno != EINVAL)
        file->sync_failure = errno;
    return file->sync_failure ? posix_error("sync", file->name, file->sync_failure) : MPI_SUCCESS;
}

int posix_move(file_t *file, bool writing, MPI_Offset offset, void *bytes, size_t length, size_t *moved)
{
    ssize_t result = 1;

    for (*moved = 0; *moved < length && result > 0; *moved += (size_t)MAX(result, 0)) {
        char *rest = (char *)bytes + *moved;
        const off_t place = offset + (off_t)*moved;
        result = TEMP_FAILURE_RETRY(writing ? pwrite(file->descriptor, rest, length - *moved, place)
                                            : pread(file->descriptor, rest, length - *moved, place));
    }
    if (writing)
        atomic_store_explicit(&file->dirty, true, memory_order_relaxed);
    if (writing && result == 0)
        return posix_error("write", file->name, ENOSPC);
    return check_result(result, writing ? "write" : "read", file);
}

/* Unlike fstat, this knows a block device's size. */
int posix_size(const file_t *file, MPI_Offset *size)
{
    *size = lseek(file->descriptor, 0, SEEK_END);
    return check_result(*size, "find the size of", file);
}

int posix_truncate(file_t *file, MPI_Offset size)
{
    file->dirty = true;
    return check_result(TEMP_FAILURE_RETRY(ftruncate(file->descriptor, size)), "resize", file);
}

int posix_allocate(file_t *file, MPI_Offset size)
{
    int reason = size ? EINTR : 0;

    file->dirty = true;
    while (reason == EINTR)
        reason = posix_fallocate(file->descriptor, 0, size);
    return reason ? posix_error("allocate space for", file->name, reason) : MPI_SUCCESS;
}

/* These locks belong to the descriptor, so closing another one for the same file does not drop them. */
static int set_lock(const file_t *file, short type, range_t range)
{
    struct flock lock = {
        .l_type = type, .l_whence = SEEK_SET, .l_start = range.start, .l_len = range.end - range.start};

    return check_result(TEMP_FAILURE_RETRY(fcntl(file->descriptor, F_OFD_SETLKW, &lock)), "lock", file);
}

int posix_lock(file_t *file, bool writing, range_t range)
{
    pthread_mutex_lock(&file->atomic_mutex);
    const int code = set_lock(file, writing ? F_WRLCK : F_RDLCK, range);
    if (code != MPI_SUCCESS)
        pthread_mutex_unlock(&file->atomic_mutex);
    return code;
}

int posix_unlock(file_t *file)
{
    const int code = set_lock(file, F_UNLCK, (range_t){0}); /* no length means all */

    pthread_mutex_unlock(&file->atomic_mutex);
    return code;
}
