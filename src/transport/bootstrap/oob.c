/* Start-up through the caller's allgather. It may be called only inside comm_init, so all addresses are kept.
 * Every rank makes the same calls to it whatever fails locally, or the others would wait for ever. */
#include "transport/bootstrap/kinds.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

enum {
    FLAGS_ON_STACK = 4096
};

typedef struct {
    host_place_t place; /* its name stands for the node */
    uint32_t length;
    uint32_t failed; /* its error line comes instead of its address */
} member_t;

typedef struct {
    bootstrap_t base;
    oob_t oob;
    member_t *members;
    char *addresses; /* one every `stride` bytes */
    size_t stride;
} gathered_t;

static comm_status_t allgather(const oob_t *oob, const void *mine, void *all, size_t length)
{
    int code = oob->allgather(mine, all, length, oob->arg);

    return code == 0 ? COMM_OK : error_set(COMM_ERR_IO, "the allgather given to comm_config_set_oob returned %d", code);
}

/* Succeeds on every rank, if all of them got their memory, or on none. */
static comm_status_t all_allocated(const oob_t *oob, bool allocated)
{
    char small[FLAGS_ON_STACK], flag = allocated ? 1 : 0;
    char *flags = oob->size <= FLAGS_ON_STACK ? small : malloc((size_t)oob->size);
    comm_status_t status = flags ? allgather(oob, &flag, flags, 1) : COMM_ERR_NO_MEMORY;
    const char *failure = status == COMM_OK ? memchr(flags, 0, (size_t)oob->size) : NULL;

    if (!flags || !allocated)
        status = error_set(COMM_ERR_NO_MEMORY, "no memory for the addresses of %d ranks", oob->size);
    else if (failure)
        status = bootstrap_peer_error(COMM_ERR_PEER_FAILED, (int)(failure - flags), "out of memory", ERROR_LINE_MAX);
    if (flags != small)
        free(flags);
    return status;
}

static char *address_of(const gathered_t *self, int rank)
{
    return self->addresses + (size_t)rank * self->stride;
}

static comm_status_t gather_addresses(gathered_t *self, const void *address, size_t length, bool failed)
{
    const int size = self->base.size;
    member_t me = {self->members[self->base.rank].place, (uint32_t)length, failed};
    comm_status_t status = allgather(&self->oob, &me, self->members, sizeof me);
    if (status != COMM_OK)
        return status;

    self->stride = MAX(length, 1);
    for (int rank = 0; rank < size; rank++)
        self->stride = MAX(self->stride, self->members[rank].length);
    /* The extra slot is our own address, padded. */
    self->addresses = calloc((size_t)size + 1, self->stride);
    status = all_allocated(&self->oob, self->addresses != NULL);
    if (status != COMM_OK)
        return status;
    memcpy(address_of(self, size), address, length);
    return allgather(&self->oob, address_of(self, size), self->addresses, self->stride);
}

static comm_status_t oob_exchange(bootstrap_t *bootstrap, const void *address, size_t length)
{
    gathered_t *self = CONTAINER_OF(bootstrap, gathered_t, base);

    if (!address) {
        gather_addresses(self, comm_last_error(), strlen(comm_last_error()), true);
        return COMM_ERR_PEER_FAILED;
    }
    comm_status_t status = gather_addresses(self, address, length, false);
    for (int rank = 0; rank < bootstrap->size && status == COMM_OK; rank++)
        if (self->members[rank].failed)
            status =
                bootstrap_peer_error(COMM_ERR_PEER_FAILED, rank, address_of(self, rank), self->members[rank].length);
    return status;
}

static comm_status_t oob_lookup(bootstrap_t *bootstrap, int rank, bool wait, void **address, size_t *length)
{
    const gathered_t *self = CONTAINER_OF(bootstrap, gathered_t, base);

    (void)wait;
    return bootstrap_copy_address(address_of(self, rank), self->members[rank].length, address, length);
}

static uint64_t oob_node_of(bootstrap_t *bootstrap, int rank)
{
    return CONTAINER_OF(bootstrap, gathered_t, base)->members[rank].place.name;
}

static void oob_close(bootstrap_t *bootstrap)
{
    gathered_t *self = CONTAINER_OF(bootstrap, gathered_t, base);

    free(self->addresses);
    free(self->members);
    free(self);
}

static const bootstrap_ops_t oob_ops = {
    .exchange = oob_exchange,
    .lookup = oob_lookup,
    .node_of = oob_node_of,
    .next_death = bootstrap_no_death,
    .abort = bootstrap_no_abort,
    .close = oob_close,
};

/* Ranks that can share memory are on one node whatever their host names, so each takes the name of the first. */
static comm_status_t gather_places(const oob_t *oob, host_place_t place, member_t *members)
{
    member_t me = {.place = place};
    const comm_status_t status = allgather(oob, &me, members, sizeof me);
    const member_t *first = members;

    if (status != COMM_OK)
        return status;
    if (members[oob->rank].place.memory != place.memory)
        return error_set(COMM_ERR_INVALID, "the allgather did not put this process's bytes at world rank %d",
                         oob->rank);
    while (first->place.memory != place.memory)
        first++;
    me.place.name = first->place.name;
    return allgather(oob, &me, members, sizeof me);
}

comm_status_t bootstrap_oob_open(const oob_t *oob, host_place_t place, bootstrap_t **bootstrap)
{
    gathered_t *self = malloc(sizeof *self);
    member_t *members = calloc((size_t)oob->size, sizeof *members);
    comm_status_t status = all_allocated(oob, self && members);

    if (status == COMM_OK)
        status = gather_places(oob, place, members);
    if (status != COMM_OK) {
        free(members);
        free(self);
        return status;
    }
    *self =
        (gathered_t){.base = {.ops = &oob_ops, .rank = oob->rank, .size = oob->size}, .oob = *oob, .members = members};
    for (int rank = 0; rank < oob->size; rank++)
        self->base.local_size += members[rank].place.name == members[oob->rank].place.name;
    *bootstrap = &self->base;
    return COMM_OK;
}
