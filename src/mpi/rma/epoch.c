/*
 * Epochs. A fence is a flush and a barrier. Post and complete are empty messages in the window's group, so a rank's
 * failure ends any wait for them. A lock is libcomm's. MPI_Win_lock_all takes that of a rank whose memory is not mapped
 * only at the first access, so that it costs nothing for the ranks that an epoch leaves alone.
 */
#include <stdlib.h>

#include "calls.h"
#include "mpi/group/group.h"
#include "mpi/pt2pt/envelope.h"
#include "mpi/request/request.h"
#include "mpi/rma/window.h"

static int first_error(int code, int later)
{
    return code == MPI_SUCCESS ? later : code;
}

static int check_assertion(int assertion)
{
    const int known = MPI_MODE_NOCHECK | MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOPRECEDE | MPI_MODE_NOSUCCEED;

    return assertion & ~known ? error_make(MPI_ERR_ASSERT, "assert is %d", assertion) : MPI_SUCCESS;
}

/* Errors if the access epoch is later in epoch_t than `latest`. */
static int check_epoch(const window_t *win, epoch_t latest)
{
    static const char *const calls[] = {[EPOCH_FENCE] = "MPI_Win_fence",
                                        [EPOCH_START] = "MPI_Win_start",
                                        [EPOCH_LOCK] = "MPI_Win_lock",
                                        [EPOCH_LOCK_ALL] = "MPI_Win_lock_all"};
    const epoch_t epoch = win->epoch;

    return epoch <= latest ? MPI_SUCCESS : error_make(MPI_ERR_RMA_SYNC, "the epoch of %s has not ended", calls[epoch]);
}

static int check_unexposed(const window_t *win)
{
    return win->posted ? error_make(MPI_ERR_RMA_SYNC, "the epoch of MPI_Win_post has not ended") : MPI_SUCCESS;
}

static int check_begun(bool begun, const char *call)
{
    return begun ? MPI_SUCCESS : error_make(MPI_ERR_RMA_SYNC, "there is no epoch of %s to end", call);
}

int window_check_idle(const window_t *win)
{
    const int code = check_epoch(win, EPOCH_MAY_FENCE);

    return code == MPI_SUCCESS ? check_unexposed(win) : code;
}

static void set_epoch(window_t *win, epoch_t epoch)
{
    atomic_store_explicit(&win->epoch, epoch, memory_order_release);
}

static void set_state(window_t *win, int rank, target_state_t state)
{
    atomic_store_explicit(&win->targets[rank].state, state, memory_order_release);
}

/* ---- Active target ---- */

/* A blocking barrier first spins on its own flags for microseconds, while the ranks that it waits for may be waiting
 * for us to serve their accesses. */
static comm_status_t meet(const window_t *win)
{
    comm_request_t *request;

    if (win->flavor == MPI_WIN_FLAVOR_ALLOCATE || win->flavor == MPI_WIN_FLAVOR_SHARED)
        return comm_barrier(win->group);
    const comm_status_t status = comm_ibarrier(win->group, &request);
    return status == COMM_OK ? comm_wait(&request, NULL) : status;
}

int mpi_win_fence(int assertion, window_t *win)
{
    int code = check_assertion(assertion);

    if (code != MPI_SUCCESS || (code = check_epoch(win, EPOCH_FENCE)) != MPI_SUCCESS ||
        (code = check_unexposed(win)) != MPI_SUCCESS)
        return code;
    code = window_flush_all(win);
    set_epoch(win, assertion & MPI_MODE_NOSUCCEED ? EPOCH_NONE : EPOCH_MAY_FENCE);
    return first_error(code, error_check(meet(win)));
}

/* The caller frees `*ranks`, after an error too. */
static int locate(const window_t *win, const group_t *group, int assertion, int **ranks)
{
    *ranks = malloc(((size_t)group->size + 1) * sizeof **ranks);
    if (!*ranks)
        return error_no_memory();
    const int code = check_assertion(assertion);
    return code == MPI_SUCCESS ? group_locate(group, win->group, 0, win->size, *ranks) : code;
}

/* After a rank's failure these two still begin their epochs, since the other ranks wait for them to end. */
int mpi_win_post(group_t *group, int assertion, window_t *win)
{
    int *ranks = NULL;
    int code = check_unexposed(win);

    if (code == MPI_SUCCESS)
        code = locate(win, group, assertion, &ranks);
    if (code == MPI_SUCCESS && !(win->posted = calloc((size_t)group->size + 1, sizeof(comm_request_t *))))
        code = error_no_memory();
    if (code == MPI_SUCCESS) {
        win->posted_count = group->size;
        for (int i = 0; i < group->size; i++) {
            comm_status_t status = comm_irecv(win->group, ranks[i], TAG_COMPLETE, NULL, 0, &win->posted[i]);
            if (status == COMM_OK && !(assertion & MPI_MODE_NOCHECK))
                status = comm_send(win->group, ranks[i], TAG_POST, NULL, 0);
            code = first_error(code, error_check(status));
        }
    }
    free(ranks);
    return code;
}

int mpi_win_start(group_t *group, int assertion, window_t *win)
{
    int *ranks = NULL;
    int code = check_epoch(win, EPOCH_MAY_FENCE);

    if (code != MPI_SUCCESS || (code = locate(win, group, assertion, &ranks)) != MPI_SUCCESS) {
        free(ranks);
        return code;
    }
    for (int i = 0; i < group->size; i++) {
        if (!(assertion & MPI_MODE_NOCHECK))
            code = first_error(code, error_check(comm_recv(win->group, ranks[i], TAG_POST, NULL, 0, NULL)));
        set_state(win, ranks[i], TARGET_OPEN);
    }
    win->started = ranks;
    win->started_count = group->size;
    set_epoch(win, EPOCH_START);
    return code;
}

int mpi_win_complete(window_t *win)
{
    int code = check_begun(win->epoch == EPOCH_START, "MPI_Win_start");

    if (code != MPI_SUCCESS)
        return code;
    for (const int *rank = win->started; rank < win->started + win->started_count; rank++) {
        code = first_error(code, window_flush(win, *rank));
        code = first_error(code, error_check(comm_send(win->group, *rank, TAG_COMPLETE, NULL, 0)));
        set_state(win, *rank, TARGET_CLOSED);
    }
    free(win->started);
    set_epoch(win, EPOCH_NONE);
    return code;
}

int mpi_win_wait(window_t *win)
{
    int code = check_begun(win->posted != NULL, "MPI_Win_post");

    if (code != MPI_SUCCESS)
        return code;
    code = error_check(comm_wait_all((size_t)win->posted_count, win->posted, NULL));
    free(win->posted);
    win->posted = NULL;
    return code;
}

int mpi_win_test(window_t *win, int *flag)
{
    *flag = true;
    requests_progress();
    for (int i = 0; win->posted && *flag && i < win->posted_count; i++)
        *flag = comm_request_peek(win->posted[i], NULL) != COMM_PENDING;
    return *flag ? mpi_win_wait(win) : MPI_SUCCESS;
}

/* ---- Passive target ---- */

static int lock_target(window_t *win, int rank, comm_lock_t mode, bool unchecked)
{
    const int code = unchecked ? MPI_SUCCESS : error_check(comm_lock(layer_context, &win->offers[rank].lock, mode));

    set_state(win, rank, code != MPI_SUCCESS ? TARGET_CLOSED : unchecked ? TARGET_OPEN : TARGET_LOCKED);
    return code;
}

static int unlock_target(window_t *win, int rank)
{
    const bool locked = win->targets[rank].state == TARGET_LOCKED;
    const int code = window_flush(win, rank);

    set_state(win, rank, TARGET_CLOSED);
    if (locked)
        return first_error(code, error_check(comm_unlock(layer_context, &win->offers[rank].lock)));
    window_fence_stores();
    return code;
}

int window_open(window_t *win, int rank)
{
    int code = MPI_SUCCESS;

    if (win->epoch == EPOCH_MAY_FENCE || win->epoch == EPOCH_FENCE) {
        set_epoch(win, EPOCH_FENCE);
        return code;
    }
    if (win->epoch != EPOCH_LOCK_ALL)
        return error_make(MPI_ERR_RMA_SYNC, "no access epoch includes rank %d of %s", rank, window_label(win).text);
    pthread_mutex_lock(&win->locking);
    if (win->targets[rank].state == TARGET_CLOSED)
        code = lock_target(win, rank, COMM_LOCK_SHARED, win->unchecked);
    pthread_mutex_unlock(&win->locking);
    return code;
}

/* Threads may lock different ranks at once. */
static int join_lock_epoch(window_t *win, int rank)
{
    layer_lock();
    const int code = win->epoch == EPOCH_LOCK ? MPI_SUCCESS : check_epoch(win, EPOCH_MAY_FENCE);
    const bool locked = code == MPI_SUCCESS && win->targets[rank].state != TARGET_CLOSED;
    if (code == MPI_SUCCESS && !locked) {
        set_state(win, rank, TARGET_LOCKING);
        set_epoch(win, EPOCH_LOCK);
        win->locks++;
    }
    layer_unlock();
    return locked ? error_make(MPI_ERR_RMA_SYNC, "rank %d of %s is locked already", rank, window_label(win).text)
                  : code;
}

static void leave_lock_epoch(window_t *win)
{
    layer_lock();
    if (--win->locks == 0)
        set_epoch(win, EPOCH_NONE);
    layer_unlock();
}

int mpi_win_lock(int lock_type, int rank, int assertion, window_t *win)
{
    int code = check_assertion(assertion);

    if (code == MPI_SUCCESS && lock_type != MPI_LOCK_SHARED && lock_type != MPI_LOCK_EXCLUSIVE)
        code = error_make(MPI_ERR_LOCKTYPE, "lock_type is %d", lock_type);
    if (code != MPI_SUCCESS || rank == MPI_PROC_NULL || (code = window_check_rank(win, rank, "rank")) != MPI_SUCCESS ||
        (code = join_lock_epoch(win, rank)) != MPI_SUCCESS)
        return code;
    code = lock_target(win, rank, lock_type == MPI_LOCK_SHARED ? COMM_LOCK_SHARED : COMM_LOCK_EXCLUSIVE,
                       assertion & MPI_MODE_NOCHECK);
    if (code != MPI_SUCCESS)
        leave_lock_epoch(win);
    return code;
}

int mpi_win_unlock(int rank, window_t *win)
{
    if (rank == MPI_PROC_NULL)
        return MPI_SUCCESS;
    int code = window_check_rank(win, rank, "rank");
    if (code != MPI_SUCCESS)
        return code;
    if (win->epoch != EPOCH_LOCK || win->targets[rank].state < TARGET_OPEN)
        return error_make(MPI_ERR_RMA_SYNC, "MPI_Win_lock has not locked rank %d of %s", rank, window_label(win).text);
    code = unlock_target(win, rank);
    leave_lock_epoch(win);
    window_poll();
    return code;
}

static int unlock_targets(window_t *win)
{
    int code = MPI_SUCCESS;

    for (int rank = 0; rank < win->size; rank++)
        if (win->targets[rank].state != TARGET_CLOSED)
            code = first_error(code, unlock_target(win, rank));
    set_epoch(win, EPOCH_NONE);
    return code;
}

int mpi_win_lock_all(int assertion, window_t *win)
{
    int code = check_assertion(assertion);

    if (code != MPI_SUCCESS || (code = check_epoch(win, EPOCH_MAY_FENCE)) != MPI_SUCCESS)
        return code;
    win->unchecked = assertion & MPI_MODE_NOCHECK;
    set_epoch(win, EPOCH_LOCK_ALL);
    for (int rank = 0; code == MPI_SUCCESS && !win->unchecked && rank < win->size; rank++)
        if (rank == win->rank || win->targets[rank].base)
            code = lock_target(win, rank, COMM_LOCK_SHARED, false);
    if (code != MPI_SUCCESS)
        unlock_targets(win);
    return code;
}

int mpi_win_unlock_all(window_t *win)
{
    const int code = check_begun(win->epoch == EPOCH_LOCK_ALL, "MPI_Win_lock_all");

    window_poll();
    return code == MPI_SUCCESS ? unlock_targets(win) : code;
}
