/*
 * Completing accesses. libcomm keeps track of them, so a window only counts them, to know whom it need not flush.
 * A count rises after its access has started, and a flush covers what it had read before it began. So a thread never
 * takes another's unfinished flush for its own.
 */
#include <stdlib.h>

#include "calls.h"
#include "mpi/request/request.h"
#include "mpi/rma/window.h"

enum {
    UNFLUSHED_MAX = 4096, /* to one target, which bounds the memory of an epoch */
    CALLS_PER_POLL = 64
};

typedef struct kept {
    struct kept *next;
    datatype_t *type;
} kept_t;

static uint32_t count_up(_Atomic uint32_t *count)
{
    if (UNLIKELY(layer_threaded))
        return atomic_fetch_add(count, 1) + 1;
    const uint32_t next = atomic_load_explicit(count, memory_order_relaxed) + 1;
    atomic_store_explicit(count, next, memory_order_relaxed);
    return next;
}

/* False when out of memory. */
static bool keep(target_t *target, const datatype_t *type)
{
    if (LIKELY(!type || object_is_predefined(type)))
        return true;
    kept_t *kept = malloc(sizeof *kept);
    if (!kept)
        return false;
    layer_lock();
    *kept = (kept_t){target->kept, object_hold((datatype_t *)type)};
    target->kept = kept;
    layer_unlock();
    return true;
}

int window_note_access(window_t *win, int rank, const datatype_t *one, const datatype_t *other)
{
    target_t *target = &win->targets[rank];
    const bool kept = keep(target, one) && keep(target, other);
    const uint32_t issued = count_up(&target->issued);

    count_up(&win->issued);
    if (LIKELY(kept && issued - atomic_load_explicit(&target->flushed, memory_order_relaxed) < UNFLUSHED_MAX))
        return MPI_SUCCESS;
    return window_flush(win, rank);
}

static NOINLINE int flush_issued(window_t *win, int rank, uint32_t issued)
{
    target_t *target = &win->targets[rank];

    layer_lock();
    kept_t *kept = target->kept;
    target->kept = NULL;
    layer_unlock();
    const int code = error_check(comm_flush(layer_context, &win->offers[rank].lock));
    atomic_store_explicit(&target->flushed, issued, memory_order_release);
    for (kept_t *next; kept; kept = next) {
        next = kept->next;
        object_release(kept->type);
        free(kept);
    }
    return code;
}

int window_flush(window_t *win, int rank)
{
    const uint32_t issued = win->targets[rank].issued;

    return issued == win->targets[rank].flushed ? MPI_SUCCESS : flush_issued(win, rank, issued);
}

int window_flush_all(window_t *win)
{
    const uint32_t issued = win->issued;
    int first = MPI_SUCCESS;

    if (issued == win->flushed)
        return first;
    for (int rank = 0; rank < win->size; rank++) {
        const int code = window_flush(win, rank);
        first = first == MPI_SUCCESS ? code : first;
    }
    atomic_store_explicit(&win->flushed, issued, memory_order_release);
    return first;
}

void window_poll(void)
{
    static _Thread_local unsigned calls __attribute__((tls_model("initial-exec")));

    if (UNLIKELY(++calls % CALLS_PER_POLL == 0))
        requests_progress();
}

static int flush_one(window_t *win, int rank)
{
    const epoch_t epoch = win->epoch;

    if (UNLIKELY((unsigned)rank >= (unsigned)win->size))
        return rank == MPI_PROC_NULL ? MPI_SUCCESS : window_bad_rank(win, rank, "rank");
    if (UNLIKELY(epoch != EPOCH_LOCK_ALL && (epoch != EPOCH_LOCK || win->targets[rank].state < TARGET_OPEN)))
        return error_make(MPI_ERR_RMA_SYNC, "rank %d of %s is not locked", rank, window_label(win).text);
    window_poll();
    return window_flush(win, rank);
}

static int flush_all(window_t *win)
{
    if (UNLIKELY(win->epoch < EPOCH_LOCK))
        return error_make(MPI_ERR_RMA_SYNC, "no rank is locked");
    window_poll();
    return window_flush_all(win);
}

/* A store through a mapping is complete at its target only once later loads cannot pass it. */
int mpi_win_flush(int rank, window_t *win)
{
    window_fence_stores();
    return flush_one(win, rank);
}

int mpi_win_flush_all(window_t *win)
{
    window_fence_stores();
    return flush_all(win);
}

int mpi_win_flush_local(int rank, window_t *win)
{
    return flush_one(win, rank);
}

int mpi_win_flush_local_all(window_t *win)
{
    return flush_all(win);
}

int mpi_win_sync(window_t *win)
{
    (void)win;
    window_poll();
    window_fence_stores();
    return MPI_SUCCESS;
}
