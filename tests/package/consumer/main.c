/* A user's program for two ranks, valid as C and as C++. */
#include <comm/comm.h>
#include <stdio.h>
#include <stdlib.h>

/* The library has these names inside. It must neither clash with them nor call them. */
#ifdef __cplusplus
extern "C" {
#endif
void map_get(void)
{
    abort();
}

void peer_get(void)
{
    abort();
}

void settings_resolve(void)
{
    abort();
}
#ifdef __cplusplus
}
#endif

static void check(comm_status_t status)
{
    if (status != COMM_OK) {
        fprintf(stderr, "%s\n", comm_last_error());
        exit(1);
    }
}

int main(void)
{
    comm_context_t *context;
    int theirs = -1;
    int sum = 0;

    check(comm_init(NULL, &context));
    comm_group_t *world = comm_world(context);
    const int rank = comm_rank(world);
    const int mine = 20 + rank;
    check(comm_sendrecv(world, 1 - rank, 0, &mine, sizeof mine, 1 - rank, 0, &theirs, sizeof theirs, NULL));
    check(comm_allreduce(world, &mine, &sum, 1, COMM_INT32, COMM_SUM));
    check(comm_finalize(context));
    return theirs == 21 - rank && sum == 41 ? 0 : 1;
}
