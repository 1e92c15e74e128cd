/* A file's life, and the calls on the whole of it. */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "calls.h"
#include "mpi/base/argument.h"
#include "mpi/base/errhandler.h"
#include "mpi/comm/communicator.h"
#include "mpi/group/group.h"
#include "mpi/io/agreement.h"
#include "mpi/io/pointer.h"
#include "mpi/io/posix.h"
#include "mpi/io/two_phase.h"

int file_check_access(const file_t *file, bool writing)
{
    if (writing && file->amode & MPI_MODE_RDONLY)
        return error_make(MPI_ERR_READ_ONLY, "\"%s\" was opened with MPI_MODE_RDONLY", file->name);
    if (!writing && file->amode & MPI_MODE_WRONLY)
        return error_make(MPI_ERR_ACCESS, "\"%s\" was opened with MPI_MODE_WRONLY", file->name);
    return MPI_SUCCESS;
}

int file_check_seekable(const file_t *file)
{
    if (file->amode & MPI_MODE_SEQUENTIAL)
        return error_make(MPI_ERR_UNSUPPORTED_OPERATION, "\"%s\" was opened with MPI_MODE_SEQUENTIAL", file->name);
    return MPI_SUCCESS;
}

/* ---- Opening ---- */

static int check_amode(int amode)
{
    const int directions = MPI_MODE_RDONLY | MPI_MODE_WRONLY | MPI_MODE_RDWR, direction = amode & directions;
    const int creation = MPI_MODE_CREATE | MPI_MODE_EXCL;
    const int others = MPI_MODE_DELETE_ON_CLOSE | MPI_MODE_UNIQUE_OPEN | MPI_MODE_SEQUENTIAL | MPI_MODE_APPEND;
    const char *fault = NULL;

    if (amode & ~(directions | creation | others))
        fault = "has bits that are no modes of a file";
    else if (!direction || direction & (direction - 1))
        fault = "needs exactly one of MPI_MODE_RDONLY, MPI_MODE_WRONLY and MPI_MODE_RDWR";
    else if (direction == MPI_MODE_RDONLY && amode & creation)
        fault = "cannot have MPI_MODE_RDONLY with MPI_MODE_CREATE or MPI_MODE_EXCL";
    else if (direction == MPI_MODE_RDWR && amode & MPI_MODE_SEQUENTIAL)
        fault = "cannot have MPI_MODE_RDWR with MPI_MODE_SEQUENTIAL";
    return fault ? error_make(MPI_ERR_AMODE, "amode is %#x, and %s", (unsigned)amode, fault) : MPI_SUCCESS;
}

static void destroy(object_t *object)
{
    file_t *file = (file_t *)object;

    view_clear(&file->view);
    pthread_mutex_destroy(&file->atomic_mutex);
    object_release(file->subject.errhandler);
    two_phase_destroy(file->two_phase);
    free(file->surveys);
    free(file->aggregators.ranks);
    free(file->doomed);
    free(file->name);
    free(file);
}

/* Gives up the program's reference. Requests may hold the rest of the file for longer. */
static void dismantle(file_t *file)
{
    (void)posix_close(file);
    pointer_destroy_shared(file);
    comm_group_release(file->group);
    file->group = NULL;
    file->shared_key = comm_region_key(NULL);
    object_release(file);
}

static int set_name(file_t *file, const char *filename)
{
    const char *slash = filename ? strrchr(filename, '/') : NULL;
    char name[MPI_MAX_OBJECT_NAME];

    if (!filename)
        return argument_pointer(false, "filename");
    if (!(file->name = strdup(filename)))
        return error_no_memory();
    snprintf(name, sizeof name, "the file %s", slash ? slash + 1 : filename);
    return error_check(comm_group_set_name(file->group, name));
}

/* The program may change its directory before it closes the file. */
static int doom(file_t *file)
{
    const char *path = posix_path(file->name);
    char *directory = *path == '/' ? strdup("") : getcwd(NULL, 0);

    if (!directory || asprintf(&file->doomed, "%s/%s", directory, path + (*path == '/')) < 0)
        file->doomed = NULL;
    const int code = file->doomed ? MPI_SUCCESS : posix_error("find the directory of", file->name, errno);
    free(directory);
    return code;
}

static int open_first(file_t *file, MPI_Offset *start)
{
    int code = file->amode & MPI_MODE_DELETE_ON_CLOSE ? doom(file) : MPI_SUCCESS;

    if (code == MPI_SUCCESS)
        code = posix_open(file, true);
    if (code == MPI_SUCCESS && file->amode & MPI_MODE_APPEND)
        code = posix_size(file, start);
    return code == MPI_SUCCESS ? pointer_create_shared(file, *start) : code;
}

static int open_everywhere(file_t *file)
{
    struct {
        MPI_Offset pointer;
        comm_key_t key;
    } start = {0};
    int code = agree(file, file->rank == 0 ? open_first(file, &start.pointer) : MPI_SUCCESS);

    start.key = file->shared_key;
    if (code == MPI_SUCCESS)
        code = error_check(comm_bcast(file->group, &start, sizeof start, 0));
    if (code != MPI_SUCCESS)
        return code;
    file->pointer = start.pointer;
    file->shared_key = start.key;
    return agree(file, file->rank == 0 ? MPI_SUCCESS : posix_open(file, false));
}

/* A rank with no memory for the file frees the group, and so the others fail too. */
static int create(const communicator_t *comm, int amode, file_t **file)
{
    comm_group_t *group;
    const int code = error_check(comm_group_dup(comm->native, &group));

    if (code != MPI_SUCCESS)
        return code;
    file_t *new = *file = object_create(KIND_FILE, sizeof *new, destroy);
    if (!new) {
        comm_group_free(group);
        return error_no_memory();
    }
    errhandler_inherit(&new->subject, &errhandler_no_file);
    pthread_mutex_init(&new->atomic_mutex, NULL);
    new->group = group;
    new->rank = comm->rank;
    new->size = comm->size;
    new->amode = amode;
    new->descriptor = -1;
    new->view = view_of_bytes();
    return MPI_SUCCESS;
}

int mpi_file_open(communicator_t *comm, const char *filename, int amode, info_t *info, MPI_File *fh)
{
    file_t *file = NULL;

    call_raise_on(&errhandler_no_file);
    if (!fh)
        return argument_pointer(false, "fh");
    *fh = MPI_FILE_NULL;
    if (!comm)
        return error_make(MPI_ERR_COMM, "comm is not a communicator");
    int code = communicator_check_intra(comm, "comm");
    if (code == MPI_SUCCESS)
        code = create(comm, amode, &file);
    if (!file)
        return code;
    code = set_name(file, filename);
    if (code == MPI_SUCCESS)
        code = file_reserve(file);
    code = agree_on(file, code == MPI_SUCCESS ? check_amode(amode) : code, amode, "amode");
    if (code == MPI_SUCCESS)
        code = hints_start(file, info);
    if (code == MPI_SUCCESS)
        code = open_everywhere(file);
    if (code == MPI_SUCCESS)
        *fh = HANDLE_OF(MPI_File, KIND_FILE, file);
    else
        dismantle(file);
    return code;
}

/* ---- Closing ---- */

int mpi_file_sync(file_t *fh)
{
    file_drain(fh);
    return agree(fh, posix_sync(fh));
}

static int delete_path(const char *path, const char *name)
{
    return unlink(path) == 0 ? MPI_SUCCESS : posix_error("delete", name, errno);
}

/* The file is closed, and the handle null, even after an error. */
int mpi_file_close(MPI_File *fh)
{
    file_t *file = fh ? object_find(KIND_FILE, HANDLE_VALUE(*fh)) : NULL;

    if (!file || !file->group) {
        call_raise_on(&errhandler_no_file);
        return fh ? error_bad_handle(KIND_FILE, HANDLE_VALUE(*fh), "fh") : argument_pointer(false, "fh");
    }
    call_raise_on(&file->subject);
    file_drain(file);
    const bool deleting = file->amode & MPI_MODE_DELETE_ON_CLOSE;
    const int synced = deleting ? MPI_SUCCESS : posix_sync(file), closed = posix_close(file);
    int code = agree(file, synced == MPI_SUCCESS ? closed : synced);
    if (deleting) {
        const int deleted = agree(file, file->doomed ? delete_path(file->doomed, file->name) : MPI_SUCCESS);
        code = code == MPI_SUCCESS ? deleted : code;
    }
    dismantle(file);
    *fh = MPI_FILE_NULL;
    return code;
}

int mpi_file_delete(const char *filename, info_t *info)
{
    (void)info;
    call_raise_on(&errhandler_no_file);
    return filename ? delete_path(posix_path(filename), filename) : argument_pointer(false, "filename");
}

/* ---- Its size and its modes ---- */

/* The first agreement keeps the change from overtaking any rank's earlier accesses, and the second its later ones. */
static int resize(file_t *file, MPI_Offset size, int (*change)(file_t *file, MPI_Offset size))
{
    int code = size < 0 ? error_make(MPI_ERR_ARG, "size is %lld", (long long)size) : file_check_access(file, true);

    code = agree_on(file, code == MPI_SUCCESS ? file_check_seekable(file) : code, size, "size");
    return code == MPI_SUCCESS ? agree(file, file->rank == 0 ? change(file, size) : MPI_SUCCESS) : code;
}

int mpi_file_set_size(file_t *fh, MPI_Offset size)
{
    return resize(fh, size, posix_truncate);
}

int mpi_file_preallocate(file_t *fh, MPI_Offset size)
{
    return resize(fh, size, posix_allocate);
}

int mpi_file_get_size(file_t *fh, MPI_Offset *size)
{
    return posix_size(fh, size);
}

int mpi_file_get_group(file_t *fh, group_t **group)
{
    if (!fh->group)
        return error_make(MPI_ERR_FILE, "fh has been closed");
    return group_from_native(fh->group, 0, fh->size, 0, group);
}

int mpi_file_get_amode(file_t *fh, int *amode)
{
    *amode = fh->amode;
    return MPI_SUCCESS;
}

int mpi_file_set_atomicity(file_t *fh, int flag)
{
    const int code = agree_on(fh, MPI_SUCCESS, flag != 0, "flag");

    if (code == MPI_SUCCESS)
        fh->atomic = flag != 0;
    return code;
}

int mpi_file_get_atomicity(file_t *fh, int *flag)
{
    *flag = fh->atomic;
    return MPI_SUCCESS;
}
