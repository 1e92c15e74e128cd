/* Communicators and intercommunicators. */
#include <pthread.h>

#include "check.h"

#define WORLD MPI_COMM_WORLD

enum {
    LONG = 1 << 20,
    THREADS = 3
};

/* The ranks that messages name are `count` ranks of the world, `step` apart, and each is heard from. Frees it. */
static void verify(MPI_Comm comm, int first, int step, int count)
{
    MPI_Request requests[16];
    int inter, peers, heard;

    OK(MPI_Comm_test_inter(comm, &inter));
    OK((inter ? MPI_Comm_remote_size : MPI_Comm_size)(comm, &peers));
    CHECK(peers == count);
    for (int peer = 0; peer < peers; peer++)
        OK(MPI_Isend(&rank, 1, MPI_INT, peer, 0, comm, &requests[peer]));
    for (int peer = 0; peer < peers; peer++) {
        OK(MPI_Recv(&heard, 1, MPI_INT, peer, 0, comm, MPI_STATUS_IGNORE));
        CHECK(heard == first + peer * step);
    }
    for (int peer = 0; peer < peers; peer++)
        OK(MPI_Wait(&requests[peer], MPI_STATUS_IGNORE));
    CHECK(MPI_Comm_free(&comm) == MPI_SUCCESS && comm == MPI_COMM_NULL);
}

static int count_with(int parity)
{
    return (size + 1 - parity) / 2;
}

static int last_with(int parity)
{
    return parity + 2 * (count_with(parity) - 1);
}

/* From the last down. */
static MPI_Group group_with(int parity)
{
    MPI_Group world, group;

    OK(MPI_Comm_group(WORLD, &world));
    OK(MPI_Group_range_incl(world, 1, (int[][3]){{last_with(parity), parity, -2}}, &group));
    OK(MPI_Group_free(&world));
    return group;
}

static void verify_with(MPI_Comm comm, int parity)
{
    verify(comm, last_with(parity), -2, count_with(parity));
}

static int compared(MPI_Comm a, MPI_Comm b)
{
    int result;

    OK(MPI_Comm_compare(a, b, &result));
    return result;
}

static void making(void)
{
    MPI_Group own = group_with(rank % 2);
    MPI_Comm made[6], reversed;
    MPI_Request request;

    OK(MPI_Comm_idup(WORLD, &made[4], &request));
    OK(MPI_Comm_split(WORLD, rank % 2, -rank, &made[0]));
    OK(MPI_Comm_create(WORLD, own, &made[1]));
    OK(MPI_Comm_create_group(WORLD, own, 5, &made[2]));
    OK(MPI_Comm_create_from_group(own, "halves", MPI_INFO_NULL, MPI_ERRORS_RETURN, &made[3]));
    OK(MPI_Comm_split(WORLD, 0, -rank, &reversed));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE)); /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker): it knows no idup */
    CHECK(compared(WORLD, WORLD) == MPI_IDENT && compared(WORLD, made[4]) == MPI_CONGRUENT);
    CHECK(compared(WORLD, reversed) == MPI_SIMILAR && compared(WORLD, made[0]) == MPI_UNEQUAL);
    for (int i = 0; i < 4; i++)
        verify_with(made[i], rank % 2);
    verify(made[4], 0, 1, size);
    verify(reversed, size - 1, -1, size);
    OK(MPI_Comm_split_type(WORLD, rank ? MPI_COMM_TYPE_SHARED : MPI_UNDEFINED, 0, MPI_INFO_NULL, &made[5]));
    if (rank)
        verify(made[5], 1, 1, size - 1);
    CHECK(rank || made[5] == MPI_COMM_NULL);
    CHECK(MPI_Comm_create(WORLD, MPI_GROUP_EMPTY, &made[0]) == MPI_SUCCESS && made[0] == MPI_COMM_NULL);
    OK(MPI_Group_free(&own));
}

static void intercommunicators(void)
{
    const int parity = rank % 2;
    MPI_Group own = group_with(parity), other = group_with(!parity), remote;
    MPI_Comm half, inter, made[4];
    MPI_Request request;
    int result;

    OK(MPI_Comm_split(WORLD, parity, -rank, &half));
    /* The leaders' messages must pass this receive by. */
    OK(MPI_Irecv(&result, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &request));
    OK(MPI_Intercomm_create(half, 0, rank == last_with(parity) ? WORLD : MPI_COMM_NULL, last_with(!parity), 7, &inter));
    OK(MPI_Send(&rank, 1, MPI_INT, rank, 0, WORLD));
    CHECK(MPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_SUCCESS && result == rank);
    OK(MPI_Comm_remote_group(inter, &remote));
    CHECK(MPI_Group_compare(remote, other, &result) == MPI_SUCCESS && result == MPI_IDENT);
    OK(MPI_Comm_dup(inter, &made[0]));
    OK(MPI_Comm_create(inter, own, &made[1]));
    OK(MPI_Intercomm_create_from_groups(own, 0, other, 0, "sides", MPI_INFO_NULL, MPI_ERRORS_RETURN, &made[2]));
    for (int i = 0; i < 3; i++) {
        CHECK(compared(inter, made[i]) == MPI_CONGRUENT && compared(half, made[i]) == MPI_UNEQUAL);
        verify_with(made[i], !parity);
    }
    OK(MPI_Comm_split(inter, rank / 2, 0, &made[3]));
    if ((rank ^ 1) < size)
        verify(made[3], rank ^ 1, 0, 1);
    CHECK((rank ^ 1) < size || made[3] == MPI_COMM_NULL);
    for (int high = 0; high < 2; high++) {
        OK(MPI_Intercomm_merge(inter, parity == high, &made[0]));
        OK(MPI_Comm_rank(made[0], &result));
        CHECK(result == (last_with(parity) - rank) / 2 + (parity == high ? count_with(!parity) : 0));
        OK(MPI_Comm_free(&made[0]));
    }
    REFUSED(MPI_Comm_create_group(inter, own, 0, &made[0]), MPI_ERR_COMM, "is an intercommunicator");
    REFUSED(MPI_Comm_create(half, other, &made[0]), MPI_ERR_GROUP, "not in the communicator");
    REFUSED(MPI_Intercomm_create(half, 0, WORLD, size, 0, &made[0]), MPI_ERR_RANK, "leader");
    REFUSED(MPI_Intercomm_create_from_groups(own, 0, own, 0, "", MPI_INFO_NULL, MPI_ERRORS_RETURN, &made[0]),
            MPI_ERR_GROUP, "local one too");
    verify_with(inter, !parity);
    verify_with(half, parity);
    OK(MPI_Group_free(&remote));
    OK(MPI_Group_free(&other));
    OK(MPI_Group_free(&own));
}

static void freeing(void)
{
    static char out[LONG], in[LONG];
    MPI_Request requests[3];
    MPI_Comm comm, stale;
    int sum = 1;

    OK(MPI_Comm_dup(WORLD, &comm));
    out[LONG - 1] = (char)(rank + 1);
    OK(MPI_Irecv(in, LONG, MPI_CHAR, previous, 0, comm, &requests[0]));
    OK(MPI_Isend(out, LONG, MPI_CHAR, next, 0, comm, &requests[1]));
    OK(MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm, &requests[2]));
    stale = comm;
    OK(MPI_Comm_free(&comm));
    REFUSED(MPI_Comm_free(&stale), MPI_ERR_COMM, "freed");
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        OK(MPI_Wait(&requests[i], MPI_STATUS_IGNORE));
    CHECK(in[LONG - 1] == previous + 1 && sum == size);
    REFUSED(MPI_Comm_free(&(MPI_Comm){WORLD}), MPI_ERR_COMM, "MPI_COMM_WORLD");
    REFUSED(MPI_Comm_split(WORLD, -5, 0, &comm), MPI_ERR_ARG, "color is -5");
    REFUSED(MPI_Comm_remote_size(WORLD, &sum), MPI_ERR_COMM, "not an intercommunicator");
}

static bool has_hint(MPI_Comm comm)
{
    char value[8];
    MPI_Info info;
    int flag;

    OK(MPI_Comm_get_info(comm, &info));
    OK(MPI_Info_get(info, "mpi_assert_no_any_tag", 7, value, &flag));
    OK(MPI_Info_free(&info));
    return flag && strcmp(value, "true") == 0;
}

static void names_and_hints(void)
{
    char name[MPI_MAX_OBJECT_NAME];
    MPI_Comm comm, copy;
    MPI_Info info;
    int length;

    OK(MPI_Info_create(&info));
    OK(MPI_Info_set(info, "mpi_assert_no_any_tag", "true"));
    OK(MPI_Info_set(info, "mpi_hw_resource_type", "mpi_shared_memory"));
    OK(MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_HW_GUIDED, 0, info, &comm));
    verify(comm, 0, 1, size);
    OK(MPI_Comm_dup_with_info(WORLD, info, &comm));
    OK(MPI_Comm_set_name(comm, " solver  "));
    OK(MPI_Comm_dup(comm, &copy));
    CHECK(has_hint(comm) && !has_hint(copy));
    CHECK(MPI_Comm_get_name(comm, name, &length) == MPI_SUCCESS && length == 7 && strcmp(name, " solver") == 0);
    CHECK(MPI_Comm_get_name(copy, name, &length) == MPI_SUCCESS && length == 0);
    const int code = MPI_Allreduce(&rank, &length, 1, MPI_INT, rank ? MPI_MAX : MPI_SUM, comm);
    REFUSED(code, MPI_ERR_NOT_SAME, "MPI_Allreduce(4 bytes, MPI_INT, MPI_SUM)");
    REFUSED(code, MPI_ERR_NOT_SAME, "in  solver");
    OK(MPI_Comm_free(&copy));
    OK(MPI_Comm_free(&comm));
    OK(MPI_Info_free(&info));
}

static void *create_often(void *tag)
{
    MPI_Group group = group_with(rank % 2);
    MPI_Comm comm, copy;

    for (int round = 0; round < 5; round++) {
        OK(MPI_Comm_create_group(WORLD, group, *(int *)tag, &comm));
        OK(MPI_Comm_dup(comm, &copy));
        verify_with(comm, rank % 2);
        verify_with(copy, rank % 2);
    }
    OK(MPI_Group_free(&group));
    return NULL;
}

static void threads(void)
{
    pthread_t ids[THREADS];
    int tags[THREADS];

    for (int i = 0; i < THREADS; i++) {
        tags[i] = i;
        CHECK(pthread_create(&ids[i], NULL, create_often, &tags[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(ids[i], NULL);
}

/* Lets rank 1 go on once rank 0 has reported its stall. */
static void *release_after_report(void *pipe_end)
{
    char line[1024] = "";

    while (!strstr(line, "remote rank"))
        CHECK(fgets(line, sizeof line, pipe_end) != NULL);
    fputs(line, stdout);
    OK(MPI_Send(NULL, 0, MPI_INT, 1, 0, WORLD));
    return NULL;
}

/* On two ranks. The test's definition checks the report. */
static void stall(void)
{
    MPI_Comm inter;
    pthread_t reader;
    int ends[2];

    OK(MPI_Intercomm_create(MPI_COMM_SELF, 0, WORLD, !rank, 0, &inter));
    OK(MPI_Comm_set_name(inter, "coupler"));
    if (rank == 0) {
        CHECK(pipe(ends) == 0 && dup2(ends[1], STDERR_FILENO) >= 0);
        CHECK(pthread_create(&reader, NULL, release_after_report, fdopen(ends[0], "r")) == 0);
        OK(MPI_Probe(0, MPI_ANY_TAG, inter, MPI_STATUS_IGNORE));
        OK(MPI_Recv(NULL, 0, MPI_INT, 0, 0, inter, MPI_STATUS_IGNORE));
        pthread_join(reader, NULL);
    } else {
        OK(MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE));
        OK(MPI_Send(NULL, 0, MPI_INT, 0, 0, inter));
    }
    OK(MPI_Comm_free(&inter));
}

int main(int argc, char **argv)
{
    static const mpi_case_t cases[] = {{"making", making, false},   {"intercommunicators", intercommunicators, false},
                                       {"freeing", freeing, false}, {"names_and_hints", names_and_hints, false},
                                       {"threads", threads, false}, {"stall", stall, true}};

    return mpi_main(argc, argv, MPI_THREAD_MULTIPLE, cases, COUNT_OF(cases));
}
