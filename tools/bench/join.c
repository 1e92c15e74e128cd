/* The case for joining. Each rank has a second context, which is a job of its own. */
#include <string.h>

#include "bench.h"

static int gather_alone(const void *mine, void *all, size_t length, void *arg)
{
    (void)arg;
    memcpy(all, mine, length);
    return 0;
}

void bench_part(const bench_t *b, bench_apart_t *apart)
{
    comm_config_t *config;

    bench_try(comm_config_create(&config));
    bench_try(comm_config_set_oob(config, 0, 1, gather_alone, NULL));
    bench_try(comm_init(config, &apart->context));
    comm_config_destroy(config);
    if (b->rank == 0) {
        bench_try(comm_listen(apart->context, NULL, &apart->listener));
        snprintf(apart->address, sizeof apart->address, "%s", comm_listener_address(apart->listener));
    }
    bench_try(comm_bcast(b->group, apart->address, sizeof apart->address, 0));
}

comm_group_t *bench_rejoin(const bench_t *b, const bench_apart_t *apart)
{
    comm_group_t *self = comm_self(apart->context), *joined;

    bench_try(b->rank == 0 ? comm_accept(self, apart->listener, -1, &joined)
                           : comm_connect(self, apart->address, -1, &joined));
    return joined;
}

static void part(bench_t *b)
{
    b->state = bench_allocate(sizeof(bench_apart_t));
    bench_part(b, b->state);
}

static void join(bench_t *b)
{
    if (b->partner == COMM_NO_RANK || b->ranks == 1)
        return;
    comm_group_t *joined = bench_rejoin(b, b->state);
    bench_try(comm_barrier(joined));
    bench_try(comm_group_free(joined));
}

static void finalize(bench_t *b)
{
    bench_try(comm_finalize(((bench_apart_t *)b->state)->context));
}

const bench_case_t bench_joining[] = {
    {"join", join, BENCH_NO_DATA, part, finalize,
     .summary = "the first and last rank join as two jobs, pass a barrier and part"},
    {0},
};
