#include "mpi/io/pointer.h"

#include "calls.h"
#include "mpi/io/agreement.h"
#include "mpi/io/posix.h"

/* Ranks of the same node reach memory from comm_alloc with no help from its owner. Any other serves if that runs out.
 */
int pointer_create_shared(file_t *file, MPI_Offset offset)
{
    void *word = &file->shared_spare;

    if (file->size > 1 && comm_alloc(layer_context, sizeof(uint64_t), &word) == COMM_OK)
        file->shared_memory = word;
    else
        word = &file->shared_spare;
    *(uint64_t *)word = (uint64_t)offset;
    const int code = error_check(comm_region_register(layer_context, word, sizeof(uint64_t),
                                                      COMM_ACCESS_READ | COMM_ACCESS_WRITE, &file->shared_region));
    file->shared_key = comm_region_key(file->shared_region);
    return code;
}

void pointer_destroy_shared(file_t *file)
{
    if (file->shared_region)
        comm_region_deregister(file->shared_region);
    comm_free(layer_context, file->shared_memory);
}

static int change_shared(const file_t *file, comm_atomic_t op, MPI_Offset operand, MPI_Offset *before)
{
    uint64_t previous = 0;
    const int code = error_check(comm_atomic(layer_context, &file->shared_key, 0, op, (uint64_t)operand, &previous));

    *before = (MPI_Offset)previous;
    return code;
}

int pointer_take_shared(const file_t *file, MPI_Offset etypes, MPI_Offset *offset)
{
    return change_shared(file, COMM_ATOMIC_ADD, etypes, offset);
}

/* Rank 0's operand counts. Its own word cannot fail it, and no rank goes on before it has been changed. */
static int change_together(const file_t *file, comm_atomic_t op, MPI_Offset operand, MPI_Offset *before)
{
    const int code = file->rank == 0 ? change_shared(file, op, operand, before) : MPI_SUCCESS;

    return code == MPI_SUCCESS ? error_check(comm_bcast(file->group, before, sizeof *before, 0)) : code;
}

int pointer_take_ordered(const file_t *file, MPI_Offset etypes, MPI_Offset *offset)
{
    MPI_Offset earlier = 0, total = 0;
    int code = error_check(comm_exscan(file->group, &etypes, &earlier, 1, COMM_INT64, COMM_SUM));

    if (code == MPI_SUCCESS)
        code = error_check(comm_reduce(file->group, &etypes, &total, 1, COMM_INT64, COMM_SUM, 0));
    if (code == MPI_SUCCESS)
        code = change_together(file, COMM_ATOMIC_ADD, total, offset);
    *offset += earlier;
    return code;
}

int pointer_rewind_shared(const file_t *file, MPI_Offset *offset)
{
    return change_together(file, COMM_ATOMIC_SWAP, 0, offset);
}

/* Where a seek leads from `*pointer`, which changes only on success. */
static int seek(const file_t *file, MPI_Offset offset, int whence, MPI_Offset *pointer)
{
    MPI_Offset from = whence == MPI_SEEK_CUR ? *pointer : 0, to;
    int code = file_check_seekable(file);

    if (whence != MPI_SEEK_SET && whence != MPI_SEEK_CUR && whence != MPI_SEEK_END)
        return error_make(MPI_ERR_ARG, "whence is %d, not MPI_SEEK_SET, MPI_SEEK_CUR or MPI_SEEK_END", whence);
    if (code == MPI_SUCCESS && whence == MPI_SEEK_END && (code = posix_size(file, &from)) == MPI_SUCCESS)
        from = view_end(&file->view, from);
    if (code != MPI_SUCCESS)
        return code;
    if (__builtin_add_overflow(from, offset, &to) || to < 0)
        return error_make(MPI_ERR_ARG, "offset is %lld, which from %lld leads out of the view", (long long)offset,
                          (long long)from);
    *pointer = to;
    return MPI_SUCCESS;
}

int mpi_file_seek(file_t *fh, MPI_Offset offset, int whence)
{
    MPI_Offset pointer = fh->pointer;
    const int code = seek(fh, offset, whence, &pointer);

    if (code == MPI_SUCCESS)
        fh->pointer = pointer;
    return code;
}

int mpi_file_seek_shared(file_t *fh, MPI_Offset offset, int whence)
{
    int code = agree_on(fh, file_check_seekable(fh), offset, "offset");
    MPI_Offset pointer, before;

    if (code != MPI_SUCCESS)
        return code;
    if (fh->rank == 0)
        code = pointer_take_shared(fh, 0, &pointer);
    if (fh->rank == 0 && code == MPI_SUCCESS && (code = seek(fh, offset, whence, &pointer)) == MPI_SUCCESS)
        code = change_shared(fh, COMM_ATOMIC_SWAP, pointer, &before);
    return agree_on(fh, code, whence, "whence");
}

int mpi_file_get_position(file_t *fh, MPI_Offset *offset)
{
    *offset = fh->pointer;
    return file_check_seekable(fh);
}

int mpi_file_get_position_shared(file_t *fh, MPI_Offset *offset)
{
    const int code = file_check_seekable(fh);

    return code == MPI_SUCCESS ? pointer_take_shared(fh, 0, offset) : code;
}
