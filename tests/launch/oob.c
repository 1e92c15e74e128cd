/* The bootstraps that need no launcher. Ranks are threads, and their allgather is a table and a barrier. */
#include <criterion/criterion.h>
#include <pthread.h>
#include <stdio.h>

#include "base/error.h"
#include "transport/bootstrap.h"

enum {
    RANKS = 5,
    ADDRESS_STEP = 2000
};

typedef struct {
    int rank;
    bool refuses;
    int calls, failing_call;
    bootstrap_t *bootstrap;
    comm_status_t status;
    char error[ERROR_LINE_MAX];
} member_t;

/* Two nodes, of the even and the odd ranks. Rank 2 has another host name, and rank 3 shares no memory. */
static const host_place_t places[RANKS] = {{7, 70}, {8, 80}, {9, 70}, {8, 81}, {7, 70}};

static pthread_barrier_t barrier;
static const void *offered[RANKS];
static member_t members[RANKS];

static int allgather(const void *mine, void *all, size_t length, void *arg)
{
    member_t *member = arg;

    if (++member->calls == member->failing_call)
        return 17;
    offered[member->rank] = mine;
    pthread_barrier_wait(&barrier);
    for (int rank = 0; rank < RANKS; rank++)
        memcpy((char *)all + rank * length, offered[rank], length);
    pthread_barrier_wait(&barrier);
    return 0;
}

static void *start(void *arg)
{
    member_t *member = arg;
    const oob_t oob = {member->rank, RANKS, allgather, member};
    char address[RANKS * ADDRESS_STEP];

    memset(address, 'a' + member->rank, sizeof address);
    member->status = bootstrap_open(&oob, &(settings_t){0}, places[member->rank], &member->bootstrap);
    if (member->status == COMM_OK) {
        error_format("no luck");
        member->status = member->bootstrap->ops->exchange(member->bootstrap, member->refuses ? NULL : address,
                                                          member->rank * ADDRESS_STEP);
    }
    snprintf(member->error, sizeof member->error, "%s", comm_last_error());
    return NULL;
}

static void start_all(void)
{
    pthread_t threads[RANKS];

    pthread_barrier_init(&barrier, NULL, RANKS);
    for (int rank = 0; rank < RANKS; rank++) {
        members[rank].rank = rank;
        cr_assert(pthread_create(&threads[rank], NULL, start, &members[rank]) == 0);
    }
    for (int rank = 0; rank < RANKS; rank++)
        pthread_join(threads[rank], NULL);
    pthread_barrier_destroy(&barrier);
}

static void close_all(void)
{
    for (int rank = 0; rank < RANKS; rank++)
        if (members[rank].bootstrap)
            members[rank].bootstrap->ops->close(members[rank].bootstrap);
    memset(members, 0, sizeof members);
}

TestSuite(oob, .fini = close_all);

Test(oob, every_rank_gets_every_address_and_node)
{
    start_all();
    for (int i = 0; i < RANKS * RANKS; i++) {
        const int rank = i / RANKS, peer = i % RANKS;
        bootstrap_t *bootstrap = members[rank].bootstrap;
        void *address;
        size_t length;

        cr_assert(members[rank].status == COMM_OK && bootstrap->local_size == (rank % 2 ? 2 : 3));
        cr_assert(bootstrap->ops->node_of(bootstrap, peer) == 7U + peer % 2);
        cr_assert(bootstrap->ops->lookup(bootstrap, peer, true, &address, &length) == COMM_OK);
        cr_assert(length == (size_t)peer * ADDRESS_STEP &&
                  (length == 0 || ((char *)address)[length - 1] == 'a' + peer));
        free(address);
    }
}

Test(oob, a_rank_without_an_address_fails_all_with_its_reason)
{
    members[3].refuses = true;
    start_all();
    for (int rank = 0; rank < RANKS; rank++) {
        cr_assert(members[rank].status == COMM_ERR_PEER_FAILED);
        cr_assert_str_eq(members[rank].error, rank == 3 ? "no luck" : "world rank 3 could not start: no luck");
    }
}

Test(oob, each_failing_allgather_is_reported)
{
    start_all();
    for (int call = members[0].calls; call > 0; call--) {
        close_all();
        for (int rank = 0; rank < RANKS; rank++)
            members[rank].failing_call = call;
        start_all();
        cr_assert(members[0].status == COMM_ERR_IO && strstr(members[0].error, "returned 17"));
    }
}
