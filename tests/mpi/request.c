/* Completing, cancelling and freeing requests. */
#include "check.h"

enum {
    LONG = 100000,
    MANY = 150 /* more than one batch */
};

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

static int out[2 * LONG], in[LONG];

static int class_of(int code)
{
    int class;

    OK(MPI_Error_class(code, &class));
    return class;
}

static bool cancelled(const MPI_Status *status)
{
    int flag;

    OK(MPI_Test_cancelled(status, &flag));
    return flag;
}

static void null_and_inactive(void)
{
    MPI_Request requests[2] = {MPI_REQUEST_NULL};
    MPI_Status statuses[2];
    int flag = 0, index = 0, count = 0;

    OK(MPI_Recv_init(in, 1, MPI_INT, 0, 1, WORLD, &requests[1]));
    memset(statuses, 0x55, sizeof statuses);
    OK(MPI_Waitall(2, requests, statuses));
    for (int i = 0; i < 2; i++)
        CHECK(statuses[i].MPI_SOURCE == MPI_ANY_SOURCE && statuses[i].MPI_TAG == MPI_ANY_TAG &&
              statuses[i].MPI_ERROR == MPI_SUCCESS && !cancelled(&statuses[i]));
    OK(MPI_Testany(2, requests, &index, &flag, IGNORE));
    OK(MPI_Waitsome(2, requests, &count, (int[2]){0}, MPI_STATUSES_IGNORE));
    CHECK(flag && index == MPI_UNDEFINED && count == MPI_UNDEFINED);
    OK(MPI_Waitall(0, NULL, MPI_STATUSES_IGNORE));
    REFUSED(MPI_Cancel(&requests[1]), MPI_ERR_REQUEST, "not active");
    MPI_Request stale = requests[1];
    OK(MPI_Request_free(&requests[1]));
    REFUSED(MPI_Wait(&stale, IGNORE), MPI_ERR_REQUEST, "freed");
    REFUSED(MPI_Waitall(1, &stale, MPI_STATUSES_IGNORE), MPI_ERR_REQUEST, "freed");
    REFUSED(MPI_Request_free(&stale), MPI_ERR_REQUEST, "freed");
    REFUSED(MPI_Waitany(-1, requests, &index, IGNORE), MPI_ERR_COUNT, "count is -1");
}

typedef enum {
    WAITALL,
    WAITANY,
    WAITSOME,
    TESTALL,
    TESTANY,
    TESTSOME,
    WAYS
} way_t;

/* One call. The statuses of the requests that it completes go to their places in `all`, each with its error. */
static int complete(way_t way, MPI_Request *requests, MPI_Status *all)
{
    static MPI_Status some[MANY];
    int indices[MANY], count = 1, flag, code;

    if (way == WAITALL || way == TESTALL) {
        for (int i = 0; i < MANY; i++)
            indices[i] = requests[i] == MPI_REQUEST_NULL ? MPI_UNDEFINED : i;
        count = MANY;
        code = way == WAITALL ? MPI_Waitall(MANY, requests, some) : MPI_Testall(MANY, requests, &flag, some);
    } else if (way == WAITSOME || way == TESTSOME) {
        code = (way == WAITSOME ? MPI_Waitsome : MPI_Testsome)(MANY, requests, &count, indices, some);
    } else {
        code = way == WAITANY ? MPI_Waitany(MANY, requests, indices, some)
                              : MPI_Testany(MANY, requests, indices, &flag, some);
    }
    const bool in_status = class_of(code) == MPI_ERR_IN_STATUS;
    CHECK(code == MPI_SUCCESS || in_status == (way != WAITANY && way != TESTANY));
    int completed = 0;
    for (int i = 0; i < count; i++) {
        if (indices[i] == MPI_UNDEFINED || requests[indices[i]] != MPI_REQUEST_NULL) {
            CHECK(indices[i] == MPI_UNDEFINED || !in_status || some[i].MPI_ERROR == MPI_ERR_PENDING);
            continue;
        }
        all[indices[i]] = some[i];
        all[indices[i]].MPI_ERROR = in_status ? some[i].MPI_ERROR : code;
        completed++;
    }
    return completed;
}

/* Receives on two communicators, of which some are truncated and the last few have a wildcard. */
static void every_way(void)
{
    static MPI_Status statuses[MANY];
    MPI_Request requests[MANY];
    MPI_Comm comms[2] = {WORLD};

    for (way_t way = 0; way < WAYS; way++) {
        OK(MPI_Comm_dup(WORLD, &comms[1]));
        for (int i = 0; i < MANY; i++)
            OK(MPI_Irecv(&in[i], 1, MPI_INT, i < MANY - 9 ? previous : MPI_ANY_SOURCE, i, comms[i > 70], &requests[i]));
        for (int i = MANY; i-- > 0;)
            OK(MPI_Send((int[]){i + (int)way, 0}, 1 + (i % 29 == 3), MPI_INT, next, i, comms[i > 70]));
        OK(MPI_Comm_free(&comms[1]));
        for (int left = MANY; left > 0;)
            left -= complete(way, requests, statuses);
        for (int i = 0; i < MANY; i++)
            CHECK(in[i] == i + (int)way && statuses[i].MPI_TAG == i && statuses[i].MPI_SOURCE == previous &&
                  class_of(statuses[i].MPI_ERROR) == (i % 29 == 3 ? MPI_ERR_TRUNCATE : MPI_SUCCESS));
    }
}

static int handled;

static void count_error(MPI_Comm *comm, int *code, ...) /* NOLINT(readability-non-const-parameter) */
{
    (void)comm, (void)code;
    handled++;
}

static void handler_of_a_freed_communicator(void)
{
    MPI_Errhandler handler;
    MPI_Request requests[4];
    MPI_Comm comm;

    OK(MPI_Comm_dup(WORLD, &comm));
    OK(MPI_Comm_create_errhandler(count_error, &handler));
    OK(MPI_Comm_set_errhandler(comm, handler));
    OK(MPI_Errhandler_free(&handler));
    for (int i = 0; i < 4; i++) {
        OK(MPI_Irecv(in, 0, MPI_INT, previous, 1, i == 1 ? WORLD : comm, &requests[i]));
        OK(MPI_Send(out, i != 1, MPI_INT, next, 1, i == 1 ? WORLD : comm));
    }
    OK(MPI_Comm_free(&comm));
    REFUSED(MPI_Wait(&requests[0], IGNORE), MPI_ERR_TRUNCATE, "MPI_Wait");
    REFUSED(MPI_Waitall(4, requests, MPI_STATUSES_IGNORE), MPI_ERR_IN_STATUS, "4 bytes");
    CHECK(handled == 2 && requests[3] == MPI_REQUEST_NULL);
}

static void get_status(void)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    int flag = 0, index, count, indices[2];

    for (int i = 0; i < 2; i++)
        OK(MPI_Irecv(&in[i], 1, MPI_INT, rank, i, WORLD, &requests[i]));
    OK(MPI_Request_get_status_any(2, requests, &index, &flag, statuses));
    CHECK(!flag && index == MPI_UNDEFINED);
    OK(MPI_Send(&(int){5}, 1, MPI_INT, rank, 1, WORLD));
    while (!flag)
        OK(MPI_Request_get_status(requests[1], &flag, statuses));
    OK(MPI_Request_get_status_all(2, requests, &flag, statuses));
    OK(MPI_Request_get_status_some(2, requests, &count, indices, statuses));
    CHECK(!flag && in[1] == 5 && count == 1 && indices[0] == 1 && statuses[0].MPI_TAG == 1);
    OK(MPI_Cancel(&requests[0]));
    OK(MPI_Cancel(&requests[1])); /* too late */
    OK(MPI_Waitall(2, requests, statuses));
    CHECK(cancelled(&statuses[0]) && !cancelled(&statuses[1]) && statuses[1].MPI_TAG == 1);
}

static void cancel_and_restart(void)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];

    OK(MPI_Ssend_init(out, 1, MPI_INT, next, 1, WORLD, &requests[0]));
    OK(MPI_Recv_init(in, 1, MPI_INT, previous, 1, WORLD, &requests[1]));
    for (int i = 0; i < 2; i++) {
        OK(MPI_Start(&requests[i]));
        REFUSED(MPI_Start(&requests[i]), MPI_ERR_REQUEST, "active already");
        OK(MPI_Cancel(&requests[i]));
        OK(MPI_Wait(&requests[i], statuses));
        CHECK(cancelled(statuses));
        OK(MPI_Barrier(WORLD));
    }
    out[0] = 77;
    OK(MPI_Startall(2, requests));
    OK(MPI_Waitall(2, requests, statuses));
    CHECK(in[0] == 77 && !cancelled(&statuses[0]) && !cancelled(&statuses[1]));
    for (int i = 0; i < 2; i++)
        OK(MPI_Request_free(&requests[i]));
}

typedef struct {
    int queries, frees, cancels, code;
} counts_t;

static int query(void *state, MPI_Status *status)
{
    ((counts_t *)state)->queries++;
    OK(MPI_Status_set_tag(status, 42));
    return ((counts_t *)state)->code;
}

static int release(void *state)
{
    ((counts_t *)state)->frees++;
    return MPI_SUCCESS;
}

static int cancel(void *state, int complete)
{
    ((counts_t *)state)->cancels += complete ? 10 : 1;
    return MPI_SUCCESS;
}

static void generalized(void)
{
    counts_t counts = {0};
    MPI_Request request;
    MPI_Status status;
    int flag, tag;

    OK(MPI_Grequest_start(query, release, cancel, &counts, &request));
    OK(MPI_Cancel(&request));
    OK(MPI_Test(&request, &flag, &status));
    CHECK(!flag && counts.queries == 0);
    OK(MPI_Grequest_complete(request));
    REFUSED(MPI_Grequest_complete(request), MPI_ERR_REQUEST, "complete already");
    OK(MPI_Cancel(&request));
    OK(MPI_Request_get_status(request, &flag, &status));
    OK(MPI_Status_get_tag(&status, &tag));
    CHECK(flag && tag == 42 && counts.frees == 0);
    counts.code = MPI_ERR_IO;
    REFUSED(MPI_Wait(&request, IGNORE), MPI_ERR_IO, "");
    CHECK(counts.queries == 2 && counts.frees == 1 && counts.cancels == 11);

    OK(MPI_Grequest_start(query, release, cancel, &counts, &request));
    OK(MPI_Request_free(&(MPI_Request){request}));
    CHECK(counts.frees == 1);
    OK(MPI_Grequest_complete(request));
    CHECK(counts.frees == 2 && counts.queries == 2);
}

/* Rank 0 finalizes with a plain, a strided and a buffered send under way, and has freed all that it can. */
static void left_to_finalize(void)
{
    MPI_Datatype strided;
    MPI_Request request;
    MPI_Comm comm;

    OK(MPI_Comm_dup(WORLD, &comm));
    for (int i = 0; i < 2 * LONG; i++)
        out[i] = i;
    OK(MPI_Type_vector(LONG, 1, 2, MPI_INT, &strided));
    OK(MPI_Type_commit(&strided));
    OK(MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0));
    if (rank != 0)
        usleep(30000);
    for (int i = 0; i < 60; i++) {
        const bool plain = i % 3 != 1;
        if (rank == 0) {
            OK((i % 3 == 2 ? MPI_Ibsend : MPI_Isend)(out, plain ? LONG : 1, plain ? MPI_INT : strided, 1, i, comm,
                                                     &request));
            OK(MPI_Request_free(&request));
        } else {
            OK(MPI_Recv(in, LONG, MPI_INT, 0, i, comm, IGNORE));
            CHECK(in[LONG - 1] == (plain ? 1 : 2) * (LONG - 1));
        }
    }
    OK(MPI_Type_free(&strided));
    OK(MPI_Comm_free(&comm));
}

/* Rank 0 goes on after all others are in MPI_Finalize. */
static void orphans(void)
{
    MPI_Request requests[3];
    MPI_Status status;
    int flag;

    if (rank != 0)
        return;
    for (int other = 1; other < size; other++)
        REFUSED(MPI_Recv(in, 1, MPI_INT, other, 1, WORLD, IGNORE), MPI_ERR_OTHER, "finalized");
    OK(MPI_Irecv(in, 1, MPI_INT, 1, 1, WORLD, &requests[0]));
    OK(MPI_Irecv(in, 1, MPI_INT, MPI_ANY_SOURCE, 1, WORLD, &requests[1]));
    OK(MPI_Issend(out, 1, MPI_INT, 1, 1, WORLD, &requests[2]));
    OK(MPI_Testall(2, requests, &flag, MPI_STATUSES_IGNORE));
    CHECK(!flag);
    OK(MPI_Iprobe(1, 1, WORLD, &flag, IGNORE));
    OK(MPI_Send(out, 1, MPI_INT, 0, 1, WORLD));
    OK(MPI_Wait(&requests[1], &status));
    CHECK(!flag && status.MPI_SOURCE == 0);
    for (int i = 0; i < 3; i += 2) {
        OK(MPI_Cancel(&requests[i]));
        OK(MPI_Wait(&requests[i], &status));
        CHECK(cancelled(&status));
    }
    OK(MPI_Irecv(in, 1, MPI_INT, MPI_ANY_SOURCE, 1, WORLD, requests));
    REFUSED(MPI_Wait(requests, IGNORE), MPI_ERR_OTHER, "no other member");
}

/* One request that has ended must not keep a loop from advancing the other, which goes in stages. */
static void some_beside_an_ended_one(void)
{
    MPI_Request requests[2];
    int count = 0, indices[2];
    MPI_Comm copy;

    OK(MPI_Comm_dup(MPI_COMM_WORLD, &copy));
    OK(MPI_Isend(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, copy, &requests[0]));
    if (rank != 0)
        OK(MPI_Recv(NULL, 0, MPI_INT, previous, 0, copy, MPI_STATUS_IGNORE));
    OK(MPI_Ibarrier(copy, &requests[1]));
    if (next != 0)
        OK(MPI_Send(NULL, 0, MPI_INT, next, 0, copy));
    while (count < 2)
        OK(MPI_Request_get_status_some(2, requests, &count, indices, MPI_STATUSES_IGNORE));
    OK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
    OK(MPI_Comm_free(&copy));
}

int main(int argc, char **argv)
{
    static const mpi_case_t cases[] = {
        {"null_and_inactive", null_and_inactive, false},
        {"every_way", every_way, false},
        {"handler_of_a_freed_communicator", handler_of_a_freed_communicator, false},
        {"some_beside_an_ended_one", some_beside_an_ended_one, false},
        {"get_status", get_status, false},
        {"cancel_and_restart", cancel_and_restart, false},
        {"generalized", generalized, false},
        {"left_to_finalize", left_to_finalize, true},
        {"orphans", orphans, true},
    };

    return mpi_main(argc, argv, MPI_THREAD_SINGLE, cases, COUNT_OF(cases));
}
