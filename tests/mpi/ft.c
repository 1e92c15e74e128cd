/* Going on after ranks have been killed. Run under commrun --keep-going, with five ranks or to replace one with three.
 */
#include <signal.h>

#include "check.h"

/* Once every other rank has said that it is ready for that. */
static void kill_rank(MPI_Comm comm, int victim)
{
    int own, count;

    OK(MPI_Comm_rank(comm, &own));
    OK(MPI_Comm_size(comm, &count));
    if (own != victim) {
        OK(MPI_Send(NULL, 0, MPI_INT, victim, 99, comm));
        return;
    }
    for (int other = 0; other < count; other++)
        if (other != victim)
            OK(MPI_Recv(NULL, 0, MPI_INT, other, 99, comm, MPI_STATUS_IGNORE));
    raise(SIGKILL);
}

/* By their ranks in MPI_COMM_WORLD. */
static void check_members(int (*get)(MPI_Comm, MPI_Group *), MPI_Comm comm, int count, const int *ranks)
{
    MPI_Group world, wanted, found;
    int result;

    OK(get(comm, &found));
    OK(MPI_Comm_group(MPI_COMM_WORLD, &world));
    OK(MPI_Group_incl(world, count, ranks, &wanted));
    OK(MPI_Group_compare(found, wanted, &result));
    CHECK(result == MPI_IDENT);
    OK(MPI_Group_free(&world));
    OK(MPI_Group_free(&wanted));
    OK(MPI_Group_free(&found));
}

/* The receives stay pending through every way of completing them, and keep their order. */
static void interrupted(MPI_Request requests[2], const int values[2])
{
    MPI_Status statuses[2];
    int flag, index, count, indices[2];

    REFUSED(MPI_Wait(&requests[1], MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED_PENDING, "rank 4");
    REFUSED(MPI_Test(&requests[0], &flag, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED_PENDING, "");
    CHECK(!flag);
    REFUSED(MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED_PENDING, "");
    REFUSED(MPI_Waitsome(2, requests, &count, indices, statuses), MPI_ERR_IN_STATUS, "");
    REFUSED(MPI_Testall(2, requests, &flag, statuses), MPI_ERR_IN_STATUS, "");
    CHECK(!flag);
    REFUSED(MPI_Waitall(2, requests, statuses), MPI_ERR_IN_STATUS, "");
    REFUSED(statuses[1].MPI_ERROR, MPIX_ERR_PROC_FAILED_PENDING, "");
    REFUSED(MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED, "");
    check_members(MPIX_Comm_failure_get_acked, MPI_COMM_WORLD, 0, NULL);
    OK(MPIX_Comm_failure_ack(MPI_COMM_WORLD));
    OK(MPI_Testall(2, requests, &flag, statuses));
    CHECK(!flag);
    OK(MPI_Send(NULL, 0, MPI_INT, 1, 1, MPI_COMM_WORLD));
    OK(MPI_Waitall(2, requests, statuses));
    CHECK(values[0] == 10 && values[1] == 11 && statuses[1].MPI_SOURCE == 1);
}

static void wildcards(void)
{
    MPI_Request requests[2];
    int values[2] = {10, 11};

    for (int i = 0; i < 2 && rank == 0; i++) {
        values[i] = 0;
        OK(MPI_Irecv(&values[i], 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &requests[i]));
    }
    kill_rank(MPI_COMM_WORLD, 4);
    if (rank == 0)
        interrupted(requests, values);
    if (rank == 1)
        OK(MPI_Recv(NULL, 0, MPI_INT, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    for (int i = 0; i < 2 && rank == 1; i++)
        OK(MPI_Send(&values[i], 1, MPI_INT, 0, 0, MPI_COMM_WORLD));
}

/* Only rank 0 has acknowledged the failure at first. */
static void agreement(void)
{
    int flag = ~(1 << rank);

    REFUSED(MPIX_Comm_agree(MPI_COMM_WORLD, &flag), MPIX_ERR_PROC_FAILED, "");
    CHECK(flag == ~0xf);
    check_members(MPIX_Comm_get_failed, MPI_COMM_WORLD, 1, (int[]){4});
    OK(MPIX_Comm_failure_ack(MPI_COMM_WORLD));
    flag = rank != 2;
    OK(MPIX_Comm_agree(MPI_COMM_WORLD, &flag));
    CHECK(flag == 0);
}

/* Shrinking leaves the old communicator usable, and revoking that leaves the new one. */
static MPI_Comm shrink_and_revoke(void)
{
    MPI_Comm four;

    OK(MPIX_Comm_shrink(MPI_COMM_WORLD, &four));
    check_members(MPI_Comm_group, four, 4, (int[]){0, 1, 2, 3});
    OK(MPI_Sendrecv(NULL, 0, MPI_INT, rank ^ 1, 0, NULL, 0, MPI_INT, rank ^ 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    OK(MPI_Barrier(four));
    if (rank == 3)
        OK(MPIX_Comm_revoke(MPI_COMM_WORLD));
    REFUSED(MPI_Recv(NULL, 0, MPI_INT, 3, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED, "MPIX_Comm_shrink");
    return four;
}

static void two_sides(MPI_Comm four)
{
    MPI_Comm side, inter, rest;
    int flag = ~(1 << rank), sum = 0;

    OK(MPI_Comm_split(four, rank / 2, rank, &side));
    OK(MPI_Intercomm_create(side, 0, four, rank < 2 ? 2 : 0, 0, &inter));
    OK(MPIX_Comm_agree(inter, &flag));
    CHECK(flag == (rank < 2 ? ~0xc : ~0x3));
    kill_rank(four, 0);
    if (rank == 2) {
        REFUSED(MPI_Recv(NULL, 0, MPI_INT, 0, 0, inter, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED, "");
        OK(MPIX_Comm_revoke(inter));
    } else {
        REFUSED(MPI_Recv(NULL, 0, MPI_INT, 1, 0, inter, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED, "");
    }
    OK(MPIX_Comm_shrink(inter, &rest));
    check_members(rank < 2 ? MPI_Comm_group : MPI_Comm_remote_group, rest, 1, (int[]){1});
    OK(MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, rest));
    CHECK(sum == (rank < 2 ? 5 : 1));
    check_members(MPIX_Comm_get_failed, MPI_COMM_WORLD, 2, (int[]){4, 0});
    check_members(MPIX_Comm_failure_get_acked, MPI_COMM_WORLD, 1, (int[]){4});
    OK(MPI_Comm_free(&rest));
    OK(MPI_Comm_free(&inter));
    OK(MPI_Comm_free(&side));
}

static void deaths(void)
{
    CHECK(size == 5);
    wildcards();
    agreement();
    MPI_Comm four = shrink_and_revoke();
    two_sides(four);
    OK(MPI_Comm_free(&four));
}

/* ---- A dead rank is replaced ---- */

static char *program;

static void work_together(MPI_Comm inter, bool high)
{
    MPI_Comm all;
    int one = 1, sum = 0;

    OK(MPI_Intercomm_merge(inter, high, &all));
    OK(MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, all));
    CHECK(sum == 3);
    OK(MPI_Comm_disconnect(&all));
    OK(MPI_Comm_disconnect(&inter));
}

static void spare(void)
{
    MPI_Comm parent;

    OK(MPI_Comm_get_parent(&parent));
    work_together(parent, true);
}

static void replacement(void)
{
    char text[MPI_MAX_ERROR_STRING];
    MPI_Comm rest, inter;
    int length;

    kill_rank(MPI_COMM_WORLD, 0);
    const int code = MPI_Reduce(&rank, &length, 1, MPI_INT, MPI_SUM, 1, MPI_COMM_WORLD);
    if (rank == 1) {
        REFUSED(code, MPIX_ERR_PROC_FAILED, "in MPI_COMM_WORLD");
        OK(MPI_Error_string(code, text, &length));
        CHECK(!strstr(text, "WORLD, in"));
        OK(MPIX_Comm_revoke(MPI_COMM_WORLD));
    }
    OK(MPIX_Comm_shrink(MPI_COMM_WORLD, &rest));
    OK(MPI_Comm_spawn(program, (char *[]){"spare", NULL}, 1, MPI_INFO_NULL, 0, rest, &inter, MPI_ERRCODES_IGNORE));
    work_together(inter, false);
    OK(MPI_Comm_free(&rest));
}

int main(int argc, char **argv)
{
    static const mpi_case_t cases[] = {
        {"deaths", deaths, false}, {"replacement", replacement, true}, {"spare", spare, true}};

    program = argv[0];
    return mpi_main(argc, argv, argc > 2 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, cases, COUNT_OF(cases));
}
