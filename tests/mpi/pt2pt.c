/* Sends, receives and probes in every mode, on intra- and intercommunicators. */
#include "check.h"

enum {
    LONG = 100000 /* ints; too many to go eagerly */
};

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

static int out[2 * LONG], in[2 * LONG];

static void fill(int salt)
{
    for (int i = 0; i < 2 * LONG; i++) {
        out[i] = i * 7 + salt;
        in[i] = -1;
    }
}

/* `count` ints have arrived side by side, from a sender who took them `stride` apart. */
static bool holds(int count, int stride, int salt)
{
    bool right = in[count] == -1;

    for (int i = 0; i < count; i++)
        right &= in[i] == i * stride * 7 + salt;
    return right;
}

static bool describes(const MPI_Status *status, int source, int tag, int ints)
{
    int count, cancelled;

    OK(MPI_Get_count(status, MPI_INT, &count));
    OK(MPI_Test_cancelled(status, &cancelled));
    return status->MPI_SOURCE == source && status->MPI_TAG == tag && count == ints && !cancelled;
}

static MPI_Datatype every_other_int(void)
{
    MPI_Datatype type;

    OK(MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &type));
    OK(MPI_Type_commit(&type));
    return type;
}

static const struct {
    __typeof__(MPI_Send) *blocking;
    __typeof__(MPI_Isend) *nonblocking, *persistent;
} modes[] = {{MPI_Send, MPI_Isend, MPI_Send_init},
             {MPI_Ssend, MPI_Issend, MPI_Ssend_init},
             {MPI_Rsend, MPI_Irsend, MPI_Rsend_init},
             {MPI_Bsend, MPI_Ibsend, MPI_Bsend_init}};

/* Every mode in every form. A strided type is freed as soon as MPI has it. */
static void exchange_all(MPI_Comm comm, int to, int from)
{
    static const int counts[] = {0, 3, LONG};
    MPI_Request requests[2];
    MPI_Status status;

    OK(MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0));
    for (int turn = 0; turn < 4 * 3 * 3 * 2; turn++) {
        const int mode = turn % 4, form = turn / 4 % 3, count = counts[turn / 12 % 3], stride = 1 + turn / 36;
        MPI_Datatype type = stride == 1 ? MPI_INT : every_other_int();
        fill(turn);
        OK(MPI_Irecv(in, LONG, MPI_INT, turn % 5 ? from : MPI_ANY_SOURCE, turn % 7 ? turn : MPI_ANY_TAG, comm,
                     requests));
        OK(MPI_Barrier(WORLD));
        requests[1] = MPI_REQUEST_NULL;
        if (form == 0)
            OK(modes[mode].blocking(out, count, type, to, turn, comm));
        else
            OK((form == 1 ? modes[mode].nonblocking : modes[mode].persistent)(out, count, type, to, turn, comm,
                                                                              &requests[1]));
        if (stride > 1)
            OK(MPI_Type_free(&type));
        if (form == 2)
            OK(MPI_Start(&requests[1]));
        OK(MPI_Wait(&requests[0], &status));
        OK(MPI_Wait(&requests[1], IGNORE));
        CHECK(describes(&status, from, turn, count) && holds(count, stride, turn));
        CHECK((requests[1] != MPI_REQUEST_NULL) == (form == 2));
        if (form == 2)
            OK(MPI_Request_free(&requests[1]));
    }
    OK(MPI_Buffer_detach(&(void *){NULL}, &(int){0}));
}

static void all_modes(void)
{
    exchange_all(WORLD, next, previous);
}

static void intercommunicator(void)
{
    MPI_Comm side, inter;
    MPI_Status status;
    int remote;

    if (size == 1)
        return;
    OK(MPI_Comm_split(WORLD, rank == 0, 0, &side));
    OK(MPI_Intercomm_create(side, 0, WORLD, rank == 0, 5, &inter));
    OK(MPI_Comm_remote_size(inter, &remote));
    if (size == 2)
        exchange_all(inter, 0, 0);
    REFUSED(MPI_Send(out, 1, MPI_INT, remote, 1, inter), MPI_ERR_RANK, "remote group");
    if (rank != 0)
        OK(MPI_Send(&rank, 1, MPI_INT, 0, 1, inter));
    for (int i = 0; rank == 0 && i < remote; i++) {
        OK(MPI_Probe(MPI_ANY_SOURCE, 1, inter, &status));
        OK(MPI_Recv(in, 1, MPI_INT, status.MPI_SOURCE, 1, inter, &status));
        CHECK(describes(&status, in[0] - 1, 1, 1));
    }
    OK(MPI_Comm_free(&inter));
    OK(MPI_Comm_free(&side));
}

static void sendrecv(void)
{
    MPI_Datatype strided = every_other_int();
    MPI_Request request;
    MPI_Status status;

    for (int count = 1; count <= LONG; count += LONG - 1) {
        fill(rank);
        OK(MPI_Sendrecv(out, count, MPI_INT, next, 1, in, LONG, MPI_INT, previous, 1, WORLD, &status));
        CHECK(describes(&status, previous, 1, count) && holds(count, 1, previous));
        OK(MPI_Isendrecv(out, count, strided, next, 2, in, LONG, MPI_INT, previous, MPI_ANY_TAG, WORLD, &request));
        OK(MPI_Wait(&request, &status));
        CHECK(describes(&status, previous, 2, count) && holds(count, 2, previous));
        OK(MPI_Sendrecv_replace(out, count, strided, next, 3, previous, 3, WORLD, &status));
        CHECK(out[2 * count - 2] == 14 * (count - 1) + previous && out[1] == 7 + rank);
        OK(MPI_Isendrecv_replace(out, count, strided, previous, 4, next, 4, WORLD, &request));
        OK(MPI_Wait(&request, &status));
        CHECK(describes(&status, next, 4, count) && out[2 * count - 2] == 14 * (count - 1) + rank);
    }
    OK(MPI_Type_free(&strided));
}

static void no_process(void)
{
    MPI_Status statuses[5];
    MPI_Request request;
    MPI_Message message;
    int flag;

    OK(MPI_Send(out, 1, MPI_INT, MPI_PROC_NULL, 1, WORLD));
    OK(MPI_Bsend(out, 1, MPI_INT, MPI_PROC_NULL, 1, WORLD));
    OK(MPI_Recv(in, 1, MPI_INT, MPI_PROC_NULL, 1, WORLD, &statuses[0]));
    OK(MPI_Sendrecv(out, 1, MPI_INT, MPI_PROC_NULL, 1, in, 1, MPI_INT, MPI_PROC_NULL, 1, WORLD, &statuses[1]));
    OK(MPI_Irecv(in, 1, MPI_INT, MPI_PROC_NULL, 1, WORLD, &request));
    OK(MPI_Wait(&request, &statuses[2]));
    OK(MPI_Improbe(MPI_PROC_NULL, 1, WORLD, &flag, &message, &statuses[3]));
    CHECK(flag && message == MPI_MESSAGE_NO_PROC);
    OK(MPI_Mrecv(in, 1, MPI_INT, &message, &statuses[4]));
    for (size_t i = 0; i < COUNT_OF(statuses); i++)
        CHECK(describes(&statuses[i], MPI_PROC_NULL, MPI_ANY_TAG, 0));
}

/* The claimed messages outlive their communicator's handle. */
static void matched_probes(void)
{
    MPI_Message first, second;
    MPI_Request requests[3];
    MPI_Status status;
    MPI_Comm comm;
    int flag;

    fill(1);
    OK(MPI_Comm_dup(WORLD, &comm));
    OK(MPI_Improbe(previous, 1, comm, &flag, &first, &status));
    CHECK(!flag);
    OK(MPI_Barrier(WORLD));
    OK(MPI_Isend(out, LONG, MPI_INT, next, 1, comm, &requests[0]));
    OK(MPI_Issend(out, 2, MPI_INT, next, 1, comm, &requests[1]));
    OK(MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &first, &status));
    CHECK(describes(&status, previous, 1, LONG));
    while (!flag)
        OK(MPI_Improbe(previous, 1, comm, &flag, &second, &status));
    OK(MPI_Iprobe(previous, 1, comm, &flag, IGNORE));
    CHECK(!flag && describes(&status, previous, 1, 2));
    OK(MPI_Comm_free(&comm));
    REFUSED(MPI_Mrecv(in, 1, MPI_INT, &second, &status), MPI_ERR_TRUNCATE, "MPI_Mrecv");
    CHECK(second == MPI_MESSAGE_NULL && holds(1, 1, 1));
    OK(MPI_Imrecv(in, LONG, MPI_INT, &first, &requests[2]));
    OK(MPI_Waitall(3, requests, MPI_STATUSES_IGNORE));
    CHECK(holds(LONG, 1, 1));
}

static void buffers(void)
{
    static char room[2 * (sizeof(int) * LONG + MPI_BSEND_OVERHEAD)];
    MPI_Request flush;
    MPI_Comm comm;
    void *address;
    int length, flag;

    fill(2);
    OK(MPI_Comm_dup(WORLD, &comm));
    REFUSED(MPI_Bsend(out, 1, MPI_INT, next, 1, comm), MPI_ERR_BUFFER, "no buffer");
    OK(MPI_Comm_attach_buffer(comm, room, sizeof room));
    REFUSED(MPI_Comm_attach_buffer(comm, room, 1), MPI_ERR_BUFFER, "already");
    REFUSED(MPI_Bsend(out, 1, MPI_INT, next, 1, WORLD), MPI_ERR_BUFFER, "no buffer");
    OK(MPI_Bsend(out, LONG, MPI_INT, next, 1, comm));
    OK(MPI_Comm_iflush_buffer(comm, &flush));
    OK(MPI_Bsend(out, LONG, MPI_INT, next, 2, comm));
    REFUSED(MPI_Bsend(out, 1, MPI_INT, next, 3, comm), MPI_ERR_BUFFER, "0 of them free");
    fill(3);
    OK(MPI_Test(&flush, &flag, IGNORE));
    CHECK(!flag);
    OK(MPI_Barrier(WORLD));
    OK(MPI_Recv(in, LONG, MPI_INT, previous, 1, comm, IGNORE));
    OK(MPI_Wait(&flush, IGNORE)); /* which does not wait for the later message */
    CHECK(holds(LONG, 1, 2));
    OK(MPI_Bsend(out, LONG, MPI_INT, next, 3, comm));
    OK(MPI_Recv(in, LONG, MPI_INT, previous, 3, comm, IGNORE));
    CHECK(holds(LONG, 1, 3));
    OK(MPI_Recv(in, LONG, MPI_INT, previous, 2, comm, IGNORE));
    OK(MPI_Comm_detach_buffer(comm, &address, &length));
    CHECK(holds(LONG, 1, 2) && address == room && length == sizeof room);

    OK(MPI_Comm_attach_buffer(comm, MPI_BUFFER_AUTOMATIC, 0));
    OK(MPI_Bsend(out, LONG, MPI_INT, next, 4, comm));
    OK(MPI_Irecv(in, LONG, MPI_INT, previous, 4, comm, &flush));
    OK(MPI_Comm_free(&comm));
    OK(MPI_Wait(&flush, IGNORE));
    CHECK(holds(LONG, 1, 3));
}

/* Two with one envelope match by the order of their init calls, and neither matches an ordinary receive. */
static void partitions(void)
{
    MPI_Request requests[4];
    MPI_Status statuses[4];
    int flag;

    for (int i = 0; i < 2; i++) {
        OK(MPI_Psend_init(&out[i * LONG / 2], 4, LONG / 8, MPI_INT, next, 9, WORLD, MPI_INFO_NULL, &requests[i]));
        OK(MPI_Precv_init(&in[i * LONG / 2], 2, LONG / 4, MPI_INT, previous, 9, WORLD, MPI_INFO_NULL,
                          &requests[2 + i]));
    }
    REFUSED(MPI_Pready(0, requests[0]), MPI_ERR_REQUEST, "not been started");
    for (int round = 0; round < 2; round++) {
        OK(MPI_Startall(4, requests));
        fill(round);
        OK(MPI_Barrier(WORLD));
        OK(MPI_Pready_range(0, 3, requests[1]));
        OK(MPI_Pready_list(3, (int[]){3, 0, 2}, requests[0]));
        REFUSED(MPI_Pready(2, requests[0]), MPI_ERR_ARG, "ready already");
        REFUSED(MPI_Pready(4, requests[0]), MPI_ERR_ARG, "no partition 4");
        REFUSED(MPI_Pready(0, requests[2]), MPI_ERR_REQUEST, "not a partitioned send");
        for (flag = 0; !flag;)
            OK(MPI_Parrived(requests[3], 1, &flag));
        OK(MPI_Parrived(requests[2], 0, &flag));
        CHECK(!flag && in[LONG - 1] == 7 * (LONG - 1) + round);
        OK(MPI_Barrier(WORLD));
        OK(MPI_Pready(1, requests[0]));
        OK(MPI_Waitall(4, requests, statuses));
        CHECK(holds(LONG, 1, round) && describes(&statuses[3], previous, 9, LONG / 2));
    }
    for (int i = 0; i < 4; i++)
        OK(MPI_Request_free(&requests[i]));
}

/* Each of the fast paths, and the general way. */
static void errors(void)
{
    MPI_Datatype type, freed;
    MPI_Request request;
    MPI_Status status;

    REFUSED(MPI_Send(out, 1, MPI_INT, size, 1, WORLD), MPI_ERR_RANK, "MPI_Send: invalid rank: dest is");
    REFUSED(MPI_Isend(out, 1, MPI_INT, size, 1, WORLD, &request), MPI_ERR_RANK, "MPI_Isend");
    REFUSED(MPI_Recv(in, 1, MPI_INT, size, 1, WORLD, IGNORE), MPI_ERR_RANK, "source is");
    REFUSED(MPI_Recv(in, 1, MPI_INT, -77, 1, WORLD, &status), MPI_ERR_RANK, "source is -77");
    REFUSED(MPI_Irecv(in, 1, MPI_INT, size, 1, WORLD, &request), MPI_ERR_RANK, "MPI_Irecv");
    REFUSED(MPI_Sendrecv(out, 1, MPI_INT, 0, 1, in, 1, MPI_INT, size, 1, WORLD, IGNORE), MPI_ERR_RANK, "source is");
    REFUSED(MPI_Send(NULL, 1, MPI_INT, 0, 1, WORLD), MPI_ERR_BUFFER, "buf is NULL");
    REFUSED(MPI_Recv(NULL, 1, MPI_INT, 0, 1, WORLD, &status), MPI_ERR_BUFFER, "buf is NULL");
    REFUSED(MPI_Send(out, -1, MPI_INT, 0, 1, WORLD), MPI_ERR_COUNT, "count is -1");
    REFUSED(MPI_Send(out, 1, MPI_INT, 0, MPI_ANY_TAG, WORLD), MPI_ERR_TAG, "tag is");
    REFUSED(MPI_Send(out, 1, MPI_INT, MPI_ANY_SOURCE, 1, WORLD), MPI_ERR_RANK, "dest is");
    REFUSED(MPI_Send(out, 1, (MPI_Datatype)0, 0, 1, WORLD), MPI_ERR_TYPE, "datatype");
    REFUSED(MPI_Send(out, 1, MPI_INT, 0, 1, (MPI_Comm)0), MPI_ERR_COMM, "comm");
    REFUSED(MPI_Isend(out, 1, MPI_INT, 0, 1, WORLD, NULL), MPI_ERR_ARG, "request is NULL");
    type = every_other_int();
    for (int i = 0; i < 2; i++)
        OK(MPI_Send(out, 5, MPI_BYTE, next, 2, WORLD));
    REFUSED(MPI_Recv(in, 2, type, previous, 2, WORLD, IGNORE), MPI_ERR_TYPE, "inside an element");
    OK(MPI_Irecv(in, 2, type, previous, 2, WORLD, &request));
    OK(MPI_Type_free(&type));
    REFUSED(MPI_Wait(&request, IGNORE), MPI_ERR_TYPE, "5 bytes");
    OK(MPI_Type_contiguous(2, MPI_INT, &type));
    REFUSED(MPI_Send(out, 1, type, 0, 1, WORLD), MPI_ERR_TYPE, "commit");
    OK(MPI_Type_commit(&type));
    for (int i = 0; i < 3; i++)
        OK(MPI_Send(out, 1, type, next, 1, WORLD));
    freed = type;
    OK(MPI_Type_free(&type));
    REFUSED(MPI_Send(out, 1, freed, 0, 1, WORLD), MPI_ERR_TYPE, "datatype");
    REFUSED(MPI_Recv(in, 1, MPI_INT, previous, 1, WORLD, IGNORE), MPI_ERR_TRUNCATE, "MPI_Recv");
    REFUSED(MPI_Recv(in, 1, MPI_INT, previous, 1, WORLD, &status), MPI_ERR_TRUNCATE, "8 bytes");
    CHECK(describes(&status, previous, 1, 1));
    REFUSED(MPI_Sendrecv(NULL, 0, MPI_INT, MPI_PROC_NULL, 1, in, 1, MPI_INT, previous, 1, WORLD, &status),
            MPI_ERR_TRUNCATE, "MPI_Sendrecv");
}

int main(int argc, char **argv)
{
    static const mpi_case_t cases[] = {
        {"all_modes", all_modes, false},
        {"intercommunicator", intercommunicator, false},
        {"sendrecv", sendrecv, false},
        {"no_process", no_process, false},
        {"matched_probes", matched_probes, false},
        {"buffers", buffers, false},
        {"partitions", partitions, false},
        {"errors", errors, false},
    };

    return mpi_main(argc, argv, MPI_THREAD_SINGLE, cases, COUNT_OF(cases));
}
