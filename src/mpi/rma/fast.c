/*
 * The fast paths of the commonest accesses: one block of one type on both sides, in range, in an epoch that is open at
 * a target that has been reached before. They leave all else to the entry points.
 */
#include "base/copy.h"
#include "calls.h"
#include "mpi/op/op.h"
#include "mpi/pt2pt/shortcut.h"
#include "mpi/rma/site.h"

typedef struct {
    window_t *win;
    int rank;
    size_t offset, length;
    char *base; /* NULL unless the target is mapped */
} block_t;

static ALWAYS_INLINE bool is_buffer(const void *buffer)
{
    return buffer && buffer != MPI_IN_PLACE;
}

static ALWAYS_INLINE window_t *find_window(MPI_Win handle, int rank)
{
    window_t *win = HANDLE_VALUE(handle) >= HANDLE_DYNAMIC ? object_find(KIND_WIN, HANDLE_VALUE(handle)) : NULL;

    return LIKELY(win && (unsigned)rank < (unsigned)win->size && layer_context) ? win : NULL;
}

static ALWAYS_INLINE bool find_block(MPI_Win handle, int rank, MPI_Aint disp, int count, MPI_Datatype type,
                                     block_t *block)
{
    const size_t index = shortcut_index(HANDLE_VALUE(type));
    window_t *win = find_window(handle, rank);

    if (UNLIKELY(!win || shortcuts.type_handles[index] != HANDLE_VALUE(type)))
        return false;
    const target_t *target = &win->targets[rank];
    if (UNLIKELY(!window_is_open(win, target) || !atomic_load_explicit(&target->probed, memory_order_acquire)))
        return false;
    *block = (block_t){.win = win, .rank = rank, .base = atomic_load_explicit(&target->base, memory_order_relaxed)};
    return LIKELY(!__builtin_mul_overflow((size_t)disp, target->unit, &block->offset) &&
                  !__builtin_mul_overflow((size_t)count, shortcuts.type_sizes[index], &block->length) &&
                  block->length - 1 < target->size && block->offset <= target->size - block->length);
}

/* Does what an entry point would have done about a status or a code. */
static COLD int fail(const char *name, window_t *win, comm_status_t status, int code)
{
    call_t call;

    call_begin(&call, name);
    call.subject = &win->subject;
    return call_end(&call, status == COMM_OK ? code : error_of_status(status));
}

static int start(const char *name, window_t *win, int rank, const comm_access_t *access)
{
    const comm_status_t status = comm_iaccess(layer_context, &win->offers[rank].memory, access, NULL);
    const int code = status == COMM_OK ? window_note_access(win, rank, NULL, NULL) : MPI_SUCCESS;

    return LIKELY(status == COMM_OK && code == MPI_SUCCESS) ? code : fail(name, win, status, code);
}

/* ---- Put and get ---- */

static NOINLINE int start_copy(window_t *win, int rank, size_t offset, void *buffer, size_t length, bool gets)
{
    comm_access_t access;
    comm_data_t *data = gets ? &access.result : &access.operand;

    access_init(&access, gets ? COMM_GET : COMM_PUT, COMM_UINT8, offset);
    data->base = buffer;
    data->length = length;
    return start(gets ? "MPI_Get" : "MPI_Put", win, rank, &access);
}

static ALWAYS_INLINE int copy(const block_t *block, void *buffer, bool gets)
{
    if (!block->base)
        return start_copy(block->win, block->rank, block->offset, buffer, block->length, gets);
    copy_block(block->base + block->offset, buffer, block->length, gets);
    return MPI_SUCCESS;
}

EXPORTED int PMPI_Put(const void *origin_addr, int origin_count, MPI_Datatype origin_datatype, int target_rank,
                      MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype, MPI_Win win)
{
    block_t block;

    if (LIKELY(origin_count == target_count && origin_datatype == target_datatype && is_buffer(origin_addr) &&
               find_block(win, target_rank, target_disp, target_count, target_datatype, &block)))
        return copy(&block, (void *)origin_addr, false);
    return entry_put(origin_addr, origin_count, origin_datatype, target_rank, target_disp, target_count,
                     target_datatype, win);
}
PROFILED(MPI_Put)

EXPORTED int PMPI_Get(void *origin_addr, int origin_count, MPI_Datatype origin_datatype, int target_rank,
                      MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype, MPI_Win win)
{
    block_t block;

    if (UNLIKELY(origin_count != target_count || origin_datatype != target_datatype || !is_buffer(origin_addr) ||
                 !find_block(win, target_rank, target_disp, target_count, target_datatype, &block)))
        return entry_get(origin_addr, origin_count, origin_datatype, target_rank, target_disp, target_count,
                         target_datatype, win);
    return copy(&block, origin_addr, true);
}
PROFILED(MPI_Get)

/* ---- Accumulates of named integers and floats ---- */

static ALWAYS_INLINE bool describe(const block_t *block, const void *origin, MPI_Datatype datatype, MPI_Op handle,
                                   comm_access_t *access)
{
    const datatype_t *type = object_find(KIND_DATATYPE, HANDLE_VALUE(datatype));
    const op_t *op = object_find(KIND_OP, HANDLE_VALUE(handle));
    comm_type_t native;

    if (UNLIKELY(!type || !op || !is_buffer(origin) || !op_is_plain(op, type, &native) ||
                 block->win->offers[block->rank].flags & OFFER_NIC_ATOMICS))
        return false;
    access_init(access, COMM_ACCUMULATE, native, block->offset);
    access->op = op->native;
    access->operand.base = (void *)origin;
    access->operand.length = block->length;
    return true;
}

static ALWAYS_INLINE int accumulate(const char *name, const block_t *block, comm_access_t *access, void *result)
{
    access->result.base = result;
    access->result.length = result ? block->length : 0;
    if (!block->base)
        return start(name, block->win, block->rank, access);
    const comm_status_t status = comm_access(layer_context, &block->win->offers[block->rank].memory, access);
    return LIKELY(status == COMM_OK) ? MPI_SUCCESS : fail(name, block->win, status, MPI_SUCCESS);
}

EXPORTED int PMPI_Accumulate(const void *origin_addr, int origin_count, MPI_Datatype origin_datatype, int target_rank,
                             MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype, MPI_Op op,
                             MPI_Win win)
{
    comm_access_t access;
    block_t block;

    if (LIKELY(origin_count == target_count && origin_datatype == target_datatype &&
               find_block(win, target_rank, target_disp, target_count, target_datatype, &block) &&
               describe(&block, origin_addr, target_datatype, op, &access)))
        return accumulate("MPI_Accumulate", &block, &access, NULL);
    return entry_accumulate(origin_addr, origin_count, origin_datatype, target_rank, target_disp, target_count,
                            target_datatype, op, win);
}
PROFILED(MPI_Accumulate)

EXPORTED int PMPI_Fetch_and_op(const void *origin_addr, void *result_addr, MPI_Datatype datatype, int target_rank,
                               MPI_Aint target_disp, MPI_Op op, MPI_Win win)
{
    comm_access_t access;
    block_t block;

    if (LIKELY(is_buffer(result_addr) && find_block(win, target_rank, target_disp, 1, datatype, &block) &&
               describe(&block, origin_addr, datatype, op, &access)))
        return accumulate("MPI_Fetch_and_op", &block, &access, result_addr);
    return entry_fetch_and_op(origin_addr, result_addr, datatype, target_rank, target_disp, op, win);
}
PROFILED(MPI_Fetch_and_op)

EXPORTED int PMPI_Compare_and_swap(const void *origin_addr, const void *compare_addr, void *result_addr,
                                   MPI_Datatype datatype, int target_rank, MPI_Aint target_disp, MPI_Win win)
{
    comm_access_t access;
    block_t block;

    /* The types that have bitwise operators can be swapped. */
    if (UNLIKELY(!compare_addr || !result_addr || !find_block(win, target_rank, target_disp, 1, datatype, &block) ||
                 !describe(&block, origin_addr, datatype, MPI_BOR, &access)))
        return entry_compare_and_swap(origin_addr, compare_addr, result_addr, datatype, target_rank, target_disp, win);
    access.action = COMM_COMPARE_SWAP;
    copy_bytes(&access.expected, compare_addr, MIN(block.length, sizeof access.expected));
    return accumulate("MPI_Compare_and_swap", &block, &access, result_addr);
}
PROFILED(MPI_Compare_and_swap)

/* With nothing under way, a flush is only a fence. */
EXPORTED int PMPI_Win_flush(int rank, MPI_Win win)
{
    const window_t *window = find_window(win, rank);
    const target_t *target = window ? &window->targets[rank] : NULL;

    if (!target || target->issued != target->flushed || window->epoch < EPOCH_LOCK || target->state < TARGET_OPEN)
        return entry_win_flush(rank, win);
    window_fence_stores();
    window_poll();
    return MPI_SUCCESS;
}
PROFILED(MPI_Win_flush)
