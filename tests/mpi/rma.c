/* One-sided communication, on each kind of window. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#include "check.h"

enum {
    INTS = 30000,
    ROUNDS = 40,
    THREADS = 3
};

typedef enum {
    CREATED,
    ALLOCATED,
    DYNAMIC,
    SHARED,
    KINDS
} kind_t;

/* Displacements are bytes. */
static MPI_Win win;
static int *memory;
static MPI_Aint at_next, at_first;

static void open_window(kind_t kind, MPI_Info info)
{
    static _Alignas(16) int private[INTS];
    MPI_Aint own = 0;

    memory = private;
    if (kind == CREATED) {
        OK(MPI_Win_create(memory, sizeof private, 1, info, MPI_COMM_WORLD, &win));
    } else if (kind == ALLOCATED) {
        OK(MPI_Win_allocate(sizeof private, 1, info, MPI_COMM_WORLD, &memory, &win));
    } else if (kind == DYNAMIC) {
        OK(MPI_Win_create_dynamic(info, MPI_COMM_WORLD, &win));
        OK(MPI_Win_attach(win, memory, sizeof private));
        OK(MPI_Get_address(memory, &own));
    } else {
        OK(MPI_Win_allocate_shared(sizeof private, 1, info, MPI_COMM_WORLD, &memory, &win));
    }
    OK(MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN));
    memset(memory, 0, sizeof private);
    at_first = own;
    OK(MPI_Bcast(&at_first, 1, MPI_AINT, 0, MPI_COMM_WORLD));
    OK(MPI_Sendrecv(&own, 1, MPI_AINT, previous, 0, &at_next, 1, MPI_AINT, next, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    OK(MPI_Barrier(MPI_COMM_WORLD));
}

static void on_each_kind(void (*run)(void), MPI_Info info)
{
    for (kind_t kind = CREATED; kind < KINDS; kind++) {
        open_window(kind, info);
        run();
        OK(MPI_Win_free(&win));
    }
}

static MPI_Group group_of(int member)
{
    MPI_Group all, group;

    OK(MPI_Win_get_group(win, &all));
    OK(MPI_Group_incl(all, 1, &member, &group));
    OK(MPI_Group_free(&all));
    return group;
}

/* Every second int of the origin goes backwards to every third of the target. The types are freed at once. */
static void scatter_to_next(int *values, MPI_Op op)
{
    MPI_Datatype origin, target;

    OK(MPI_Type_vector(INTS / 3, 1, 2, MPI_INT, &origin));
    OK(MPI_Type_vector(INTS / 3, 1, -3, MPI_INT, &target));
    OK(MPI_Type_commit(&origin));
    OK(MPI_Type_commit(&target));
    const MPI_Aint last = at_next + (INTS - 1) * (MPI_Aint)sizeof(int);
    OK(op == MPI_OP_NULL ? MPI_Put(values, 1, origin, next, last, 1, target, win)
                         : MPI_Accumulate(values, 1, origin, next, last, 1, target, op, win));
    OK(MPI_Type_free(&origin));
    OK(MPI_Type_free(&target));
}

static void check_scattered(const int *ints, int origin, int times)
{
    for (int i = 0; i < INTS; i++)
        CHECK(ints[INTS - 1 - i] == (i % 3 ? 0 : times * (origin + i / 3 * 2)));
}

static void run_epochs(void)
{
    static int values[INTS], seen[INTS];
    MPI_Group targets = group_of(next), origins = group_of(previous);
    MPI_Request request;

    for (int i = 0; i < INTS; i++)
        values[i] = rank + i;
    OK(MPI_Win_fence(MPI_MODE_NOPRECEDE, win));
    scatter_to_next(values, MPI_OP_NULL);
    OK(MPI_Win_fence(0, win));
    check_scattered(memory, previous, 1);

    OK(MPI_Win_post(origins, 0, win));
    OK(MPI_Win_start(targets, 0, win));
    scatter_to_next(values, MPI_SUM);
    OK(MPI_Win_complete(win));
    for (int over = false; !over;)
        OK(MPI_Win_test(win, &over));
    check_scattered(memory, previous, 2);
    OK(MPI_Barrier(MPI_COMM_WORLD));

    OK(MPI_Win_lock_all(0, win));
    scatter_to_next(values, MPI_SUM);
    OK(MPI_Rget_accumulate(NULL, 0, MPI_DATATYPE_NULL, seen, INTS, MPI_INT, next, at_next, INTS, MPI_INT, MPI_NO_OP,
                           win, &request));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    check_scattered(seen, rank, 3);
    OK(MPI_Rput(values, INTS, MPI_INT, next, at_next, INTS, MPI_INT, win, &request));
    OK(MPI_Win_flush_all(win));
    OK(MPI_Get(seen, INTS, MPI_INT, next, at_next, INTS, MPI_INT, win));
    OK(MPI_Win_unlock_all(win));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    CHECK(memcmp(seen, values, sizeof seen) == 0);
    OK(MPI_Group_free(&targets));
    OK(MPI_Group_free(&origins));
}

static void epochs(void)
{
    on_each_kind(run_epochs, MPI_INFO_NULL);
}

typedef struct {
    int64_t summed, swapped;
    int guarded;
    struct {
        short value, between;
        int index;
    } pair;
    double real_pair[2];
} counters_t;

#define COUNTER(field) (at_first + (MPI_Aint)offsetof(counters_t, field))

static void run_counters(void)
{
    const counters_t *counters = (const void *)memory;
    const counters_t own = {.summed = 1, .pair = {(short)(rank + 1), -1, rank}, .real_pair = {rank + 1, -rank}};
    const int total = size * ROUNDS;
    int64_t old = 0, expected, desired;
    int guarded;

    for (int i = 0; i < ROUNDS; i++) {
        OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win));
        OK(MPI_Get(&guarded, 1, MPI_INT, 0, COUNTER(guarded), 1, MPI_INT, win));
        OK(MPI_Win_flush_local(0, win));
        guarded++;
        OK(MPI_Put(&guarded, 1, MPI_INT, 0, COUNTER(guarded), 1, MPI_INT, win));
        OK(MPI_Win_unlock(0, win));

        OK(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win));
        OK(MPI_Fetch_and_op(&own.summed, &old, MPI_INT64_T, 0, COUNTER(summed), MPI_SUM, win));
        OK(MPI_Accumulate(&own.pair, 1, MPI_SHORT_INT, 0, COUNTER(pair), 1, MPI_SHORT_INT, MPI_MAXLOC, win));
        OK(MPI_Accumulate(own.real_pair, 1, MPI_2DOUBLE_PRECISION, 0, COUNTER(real_pair), 1, MPI_2DOUBLE_PRECISION,
                          MPI_MAXLOC, win));
        OK(MPI_Win_flush(0, win));
        do {
            expected = old;
            desired = old + 1;
            OK(MPI_Compare_and_swap(&desired, &expected, &old, MPI_INT64_T, 0, COUNTER(swapped), win));
            OK(MPI_Win_flush(0, win));
        } while (old != expected);
        OK(MPI_Win_unlock(0, win));
    }
    OK(MPI_Barrier(MPI_COMM_WORLD));
    CHECK(rank || (counters->guarded == total && counters->summed == total && counters->swapped == total));
    CHECK(rank || (counters->pair.value == size && counters->pair.between == 0 && counters->pair.index == size - 1));
    CHECK(rank || (counters->real_pair[0] == size && counters->real_pair[1] == 1 - size));
}

static void counters(void)
{
    MPI_Info info;

    on_each_kind(run_counters, MPI_INFO_NULL);
    OK(MPI_Info_create(&info));
    OK(MPI_Info_set(info, "comm_nic_atomics", "true"));
    OK(MPI_Info_set(info, "alloc_shared_noncontig", "true"));
    on_each_kind(run_counters, info);
    OK(MPI_Info_free(&info));
}

/* Rank 0 makes no call until all the others have had the lock. */
static void run_busy_target(void)
{
    const int one = 1;

    while (rank == 0 && atomic_load((_Atomic int *)memory) != size - 1)
        usleep(100);
    if (rank == 0)
        return;
    OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win));
    OK(MPI_Accumulate(&one, 1, MPI_INT, 0, at_first, 1, MPI_INT, MPI_SUM, win));
    OK(MPI_Win_unlock(0, win));
}

static void busy_target(void)
{
    on_each_kind(run_busy_target, MPI_INFO_NULL);
}

static void run_refusals(void)
{
    const MPI_Aint last = at_next + (INTS - 1) * (MPI_Aint)sizeof(int);
    int ints[2] = {0};

    REFUSED(MPI_Put(ints, 1, MPI_INT, next, at_next, 1, MPI_INT, win), MPI_ERR_RMA_SYNC, "no access epoch");
    REFUSED(MPI_Win_flush(next, win), MPI_ERR_RMA_SYNC, "not locked");
    REFUSED(MPI_Win_wait(win), MPI_ERR_RMA_SYNC, "MPI_Win_post");
    REFUSED(MPI_Win_lock(-1, next, 0, win), MPI_ERR_LOCKTYPE, "lock_type");
    REFUSED(MPI_Win_fence(1, win), MPI_ERR_ASSERT, "assert");
    OK(MPI_Win_lock(MPI_LOCK_SHARED, next, 0, win));
    REFUSED(MPI_Win_lock(MPI_LOCK_SHARED, next, 0, win), MPI_ERR_RMA_SYNC, "already");
    REFUSED(MPI_Win_fence(0, win), MPI_ERR_RMA_SYNC, "MPI_Win_lock");
    REFUSED(MPI_Win_free(&win), MPI_ERR_RMA_SYNC, "MPI_Win_lock");
    OK(MPI_Get(ints, 1, MPI_INT, next, last, 1, MPI_INT, win));
    REFUSED(MPI_Get(ints, 2, MPI_INT, next, last, 2, MPI_INT, win), MPI_ERR_RMA_RANGE, "rank");
    REFUSED(MPI_Put(ints, 1, MPI_INT, next, INT64_MAX, 1, MPI_INT, win), MPI_ERR_RMA_RANGE, "rank");
    REFUSED(MPI_Put(ints, 2, MPI_INT, next, at_next, 1, MPI_INT, win), MPI_ERR_TRUNCATE, "8 bytes");
    REFUSED(MPI_Put(ints, 1, MPI_INT, size, 0, 1, MPI_INT, win), MPI_ERR_RANK, "target_rank");
    REFUSED(MPI_Accumulate(ints, 1, MPI_FLOAT, next, at_next, 1, MPI_FLOAT, MPI_BOR, win), MPI_ERR_OP, "MPI_BOR");
    REFUSED(MPI_Accumulate(ints, 1, MPI_FLOAT, next, at_next, 1, MPI_INT, MPI_SUM, win), MPI_ERR_TYPE,
            "one predefined");
    REFUSED(MPI_Accumulate(ints, 1, MPI_INT, next, at_next, 1, MPI_INT, MPI_NO_OP, win), MPI_ERR_OP, "MPI_NO_OP");
    OK(MPI_Win_unlock(next, win));
}

static void refusals(void)
{
    on_each_kind(run_refusals, MPI_INFO_NULL);
    REFUSED(MPI_Win_allocate(rank == size - 1 ? -1 : 8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &win), MPI_ERR_SIZE,
            rank == size - 1 ? "size is -1" : "could not make");
}

/* An origin must not go on using what it knew of an address that has been attached anew. */
static void attachments(void)
{
    int seen = -1;

    open_window(DYNAMIC, MPI_INFO_NULL);
    REFUSED(MPI_Win_attach(win, memory + 1, 4), MPI_ERR_RMA_ATTACH, "overlap");
    OK(MPI_Win_lock_all(0, win));
    for (int i = 0; i < 20; i++) {
        const MPI_Aint at = at_next + i * (MPI_Aint)sizeof(int);

        memory[i] = i;
        OK(MPI_Win_detach(win, memory));
        OK(MPI_Win_attach(win, memory, sizeof(int)));
        OK(i ? MPI_Win_attach(win, memory + i, sizeof(int)) : MPI_SUCCESS);
        OK(MPI_Barrier(MPI_COMM_WORLD));
        OK(MPI_Put(&i, 1, MPI_INT, next, at_next, 1, MPI_INT, win));
        OK(MPI_Win_flush(next, win));
        OK(MPI_Get(&seen, 1, MPI_INT, next, at, 1, MPI_INT, win));
        REFUSED(MPI_Put(&i, 1, MPI_INT, next, at + 4, 1, MPI_INT, win), MPI_ERR_RMA_RANGE, "attached");
        OK(MPI_Win_flush(next, win));
        OK(MPI_Barrier(MPI_COMM_WORLD));
        CHECK(seen == i && memory[0] == i);
    }
    /* One access may reach several, and changes nothing if it reaches beyond them. */
    int ints[21] = {[7] = 100}, old[20];
    REFUSED(MPI_Put(ints, 21, MPI_INT, next, at_next, 21, MPI_INT, win), MPI_ERR_RMA_RANGE, "attached");
    OK(MPI_Get_accumulate(ints, 20, MPI_INT, old, 20, MPI_INT, next, at_next, 20, MPI_INT, MPI_SUM, win));
    OK(MPI_Win_unlock_all(win));
    OK(MPI_Barrier(MPI_COMM_WORLD));
    for (int i = 1; i < 20; i++)
        CHECK(old[i] == i && memory[i] == i + ints[i]);
    REFUSED(MPI_Win_detach(win, memory + 20), MPI_ERR_BASE, "no memory is attached");
    OK(MPI_Win_free(&win));
}

static void inquiries(void)
{
    char text[MPI_MAX_INFO_VAL + 1];
    MPI_Aint *bytes, length;
    MPI_Info info;
    int *flavor, *base, flag, unit;

    open_window(SHARED, MPI_INFO_NULL);
    OK(MPI_Win_get_attr(win, MPI_WIN_SIZE, &bytes, &flag));
    OK(MPI_Win_get_attr(win, MPI_WIN_CREATE_FLAVOR, &flavor, &flag));
    OK(MPI_Win_shared_query(win, next, &length, &unit, &base));
    CHECK(*bytes == INTS * sizeof(int) && *flavor == MPI_WIN_FLAVOR_SHARED && length == *bytes && unit == 1);
    CHECK(base == memory + (ptrdiff_t)(next - rank) * INTS);
    OK(MPI_Win_set_name(win, "halo "));
    OK(MPI_Win_get_name(win, text, &flag));
    CHECK(strcmp(text, "halo") == 0 && flag == 4);
    OK(MPI_Info_create(&info));
    OK(MPI_Info_set(info, "no_locks", "true"));
    OK(MPI_Win_set_info(win, info));
    OK(MPI_Info_free(&info));
    OK(MPI_Win_get_info(win, &info));
    OK(MPI_Info_get_string(info, "no_locks", &(int){sizeof text}, text, &flag));
    CHECK(flag && strcmp(text, "true") == 0);
    OK(MPI_Info_free(&info));
    OK(MPI_Win_free(&win));
}

/* Each thread's flush has to complete its own access, whoever else is flushing. */
static void *count_up(void *index)
{
    const MPI_Aint at = at_next + *(const int *)index * (MPI_Aint)sizeof(int);
    const int one = 1;

    for (int i = 0; i < 5 * ROUNDS; i++) {
        int old = -1;

        OK(MPI_Fetch_and_op(&one, &old, MPI_INT, next, at, MPI_SUM, win));
        OK(i % 2 ? MPI_Win_flush(next, win) : MPI_Win_flush_all(win));
        CHECK(old == i);
    }
    return NULL;
}

static void run_threads(void)
{
    pthread_t threads[THREADS];
    int indexes[THREADS];

    OK(MPI_Win_lock_all(0, win));
    for (int i = 0; i < THREADS; i++) {
        indexes[i] = i;
        CHECK(pthread_create(&threads[i], NULL, count_up, &indexes[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    OK(MPI_Win_unlock_all(win));
}

static void threads(void)
{
    on_each_kind(run_threads, MPI_INFO_NULL);
}

static void dead_holder(void)
{
    pid_t holder = getpid();

    open_window(ALLOCATED, MPI_INFO_NULL);
    if (rank == 1) {
        OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win));
        OK(MPI_Send(&holder, sizeof holder, MPI_BYTE, 2, 0, MPI_COMM_WORLD));
        pause();
    } else if (rank == 2) {
        OK(MPI_Recv(&holder, sizeof holder, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
        CHECK(kill(holder, SIGKILL) == 0);
        REFUSED(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win), MPIX_ERR_PROC_FAILED, "holds the lock");
        OK(MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD));
    } else {
        OK(MPI_Recv(NULL, 0, MPI_BYTE, 2, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    }
    REFUSED(MPI_Win_free(&win), MPIX_ERR_PROC_FAILED, "");
}

int main(int argc, char **argv)
{
    static const mpi_case_t cases[] = {
        {"epochs", epochs, false},     {"counters", counters, false},       {"busy_target", busy_target, false},
        {"refusals", refusals, false}, {"attachments", attachments, false}, {"inquiries", inquiries, false},
        {"threads", threads, true},    {"dead_holder", dead_holder, true},
    };

    return mpi_main(argc, argv, argc > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, cases, COUNT_OF(cases));
}
