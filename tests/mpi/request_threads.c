/* Messages and requests at MPI_THREAD_MULTIPLE. */
#include <pthread.h>

#include "check.h"

enum {
    THREADS = 4,
    ROUNDS = 100,
    LONG = 30000
};

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

static void in_threads(void *(*run)(void *index))
{
    static int indexes[THREADS];
    pthread_t threads[THREADS];

    for (int i = 0; i < THREADS; i++) {
        indexes[i] = i;
        CHECK(pthread_create(&threads[i], NULL, run, &indexes[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
}

/* With one buffer, a flush would wait for other threads' messages too, and two ranks' flushes for each other. */
static MPI_Comm buffered[THREADS];

/* A flush is a staged request, which any thread's wait may carry on. */
static void *exchange(void *index)
{
    static int buffers[THREADS][2][LONG];
    const int tag = *(int *)index;
    int *out = buffers[tag][0], *in = buffers[tag][1];
    MPI_Request requests[3];

    for (int round = 0; round < ROUNDS; round++) {
        const int count = round % 4 < 2 ? 1 : LONG;
        out[count - 1] = round + tag;
        OK(MPI_Irecv(in, LONG, MPI_INT, previous, tag, buffered[tag], &requests[0]));
        OK((round % 2 ? MPI_Isend : MPI_Ibsend)(out, count, MPI_INT, next, tag, buffered[tag], &requests[1]));
        OK(MPI_Comm_iflush_buffer(buffered[tag], &requests[2]));
        if (round % 3 == 0)
            OK(MPI_Request_free(&requests[2]));
        OK(MPI_Waitall(3, requests, MPI_STATUSES_IGNORE));
        CHECK(in[count - 1] == round + tag);
    }
    return NULL;
}

static void exchanges(void)
{
    for (int i = 0; i < THREADS; i++) {
        OK(MPI_Comm_dup(WORLD, &buffered[i]));
        OK(MPI_Comm_attach_buffer(buffered[i], MPI_BUFFER_AUTOMATIC, 0));
    }
    in_threads(exchange);
    for (int i = 0; i < THREADS; i++) {
        OK(MPI_Comm_detach_buffer(buffered[i], &(void *){NULL}, &(int){0}));
        OK(MPI_Comm_free(&buffered[i]));
    }
    OK(MPI_Barrier(WORLD));
}

static void *claim(void *index)
{
    MPI_Message message;
    MPI_Status status;
    int in[THREADS], count;

    for (int round = 0; round < ROUNDS; round++) {
        const int length = 1 + *(int *)index;
        OK(MPI_Send((int[THREADS]){length}, length, MPI_INT, next, round, WORLD));
        OK(MPI_Mprobe(previous, MPI_ANY_TAG, WORLD, &message, &status));
        OK(MPI_Get_count(&status, MPI_INT, &count));
        OK(MPI_Mrecv(in, count, MPI_INT, &message, IGNORE));
        CHECK(in[0] == count);
    }
    return NULL;
}

static void claims(void)
{
    in_threads(claim);
    OK(MPI_Barrier(WORLD));
}

static MPI_Request shared[2];
static int parts[2][THREADS];

static void *mark(void *index)
{
    const int own = *(int *)index;
    int flag = 0;

    parts[0][own] = own + rank;
    OK(MPI_Pready(own, shared[0]));
    while (!flag)
        OK(MPI_Parrived(shared[1], own, &flag));
    CHECK(parts[1][own] == own + previous);
    return NULL;
}

static void partitions(void)
{
    OK(MPI_Psend_init(parts[0], THREADS, 1, MPI_INT, next, 1, WORLD, MPI_INFO_NULL, &shared[0]));
    OK(MPI_Precv_init(parts[1], THREADS, 1, MPI_INT, previous, 1, WORLD, MPI_INFO_NULL, &shared[1]));
    for (int round = 0; round < 5; round++) {
        memset(parts, 0xff, sizeof parts);
        OK(MPI_Startall(2, shared));
        in_threads(mark);
        OK(MPI_Waitall(2, shared, MPI_STATUSES_IGNORE));
    }
    for (int i = 0; i < 2; i++)
        OK(MPI_Request_free(&shared[i]));
}

static void *end_later(void *arg)
{
    usleep(20000);
    OK(MPI_Grequest_complete(shared[0]));
    usleep(20000);
    OK(MPI_Cancel(&shared[1]));
    usleep(20000);
    OK(MPI_Send(NULL, 0, MPI_INT, rank, 2, WORLD));
    return arg;
}

/* Rank 0's waits can only be ended by its other thread, since all other ranks go on to MPI_Finalize. */
static void woken_by_a_thread(void)
{
    MPI_Request requests[2];
    MPI_Status status;
    pthread_t thread;
    int index, flag;

    if (rank != 0)
        return;
    OK(MPI_Grequest_start(NULL, NULL, NULL, NULL, &shared[0]));
    OK(MPI_Irecv(NULL, 0, MPI_INT, next, 1, WORLD, &shared[1]));
    memcpy(requests, shared, sizeof requests);
    CHECK(pthread_create(&thread, NULL, end_later, NULL) == 0);
    OK(MPI_Waitany(2, requests, &index, IGNORE));
    OK(MPI_Wait(&requests[1], &status));
    OK(MPI_Test_cancelled(&status, &flag));
    OK(MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 2, WORLD, IGNORE));
    CHECK(index == 0 && flag && pthread_join(thread, NULL) == 0);
}

int main(int argc, char **argv)
{
    static const mpi_case_t cases[] = {
        {"exchanges", exchanges, false},
        {"claims", claims, false},
        {"partitions", partitions, false},
        {"woken_by_a_thread", woken_by_a_thread, false},
    };

    return mpi_main(argc, argv, MPI_THREAD_MULTIPLE, cases, COUNT_OF(cases));
}
