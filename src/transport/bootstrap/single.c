/* A job of one process. */
#include "transport/bootstrap/kinds.h"

#include <stdlib.h>

#include "base/error.h"

typedef struct {
    bootstrap_t base;
    void *address;
    size_t length;
} single_t;

static comm_status_t single_exchange(bootstrap_t *bootstrap, const void *address, size_t length)
{
    single_t *self = CONTAINER_OF(bootstrap, single_t, base);

    return address ? bootstrap_copy_address(address, length, &self->address, &self->length) : COMM_ERR_PEER_FAILED;
}

static comm_status_t single_lookup(bootstrap_t *bootstrap, int rank, bool wait, void **address, size_t *length)
{
    const single_t *self = CONTAINER_OF(bootstrap, single_t, base);

    (void)wait;
    (void)rank;
    return bootstrap_copy_address(self->address, self->length, address, length);
}

static uint64_t single_node_of(bootstrap_t *bootstrap, int rank)
{
    (void)bootstrap;
    (void)rank;
    return 0;
}

static void single_close(bootstrap_t *bootstrap)
{
    single_t *self = CONTAINER_OF(bootstrap, single_t, base);

    free(self->address);
    free(self);
}

static const bootstrap_ops_t single_ops = {
    .exchange = single_exchange,
    .lookup = single_lookup,
    .node_of = single_node_of,
    .next_death = bootstrap_no_death,
    .abort = bootstrap_no_abort,
    .close = single_close,
};

comm_status_t bootstrap_single_open(bootstrap_t **bootstrap)
{
    single_t *self = malloc(sizeof *self);

    if (!self)
        return error_set(COMM_ERR_NO_MEMORY, "no memory to start");
    *self = (single_t){.base = {.ops = &single_ops, .size = 1, .local_size = 1, .launcher = BOOTSTRAP_ALONE}};
    *bootstrap = &self->base;
    return COMM_OK;
}
