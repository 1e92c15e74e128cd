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

/* Other kinds of launcher would start N jobs of one rank each, which looks like success. */
static comm_status_t refuse_foreign_launcher(void)
{
    static const char *const sizes[] = {"SLURM_STEP_NUM_TASKS", "PMI_SIZE"};

    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const char *size = getenv(sizes[i]);

        if (size && strtol(size, NULL, 10) > 1)
            return error_set(COMM_ERR_UNREACHABLE,
                             "started as one of %s processes by a launcher without PMIx; use srun --mpi=pmix, Open "
                             "MPI's mpirun or comm_config_set_oob, or unset %s to run alone",
                             size, sizes[i]);
    }
    return COMM_OK;
}

comm_status_t bootstrap_single_open(bootstrap_t **bootstrap)
{
    comm_status_t status = refuse_foreign_launcher();
    if (status != COMM_OK)
        return status;

    single_t *self = malloc(sizeof *self);
    if (!self)
        return error_set(COMM_ERR_NO_MEMORY, "no memory to start");
    *self = (single_t){.base = {.ops = &single_ops, .size = 1, .local_size = 1}};
    *bootstrap = &self->base;
    return COMM_OK;
}
