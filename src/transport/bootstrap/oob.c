/* Start-up through the caller's allgather. It may be called only inside comm_init, so all cards are kept.
 * Every rank makes the same calls to it whatever fails locally, or the others would wait for ever. */
#include "transport/bootstrap/kinds.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

enum {
    VOTES_ON_STACK = 4096
};

typedef struct {
    uint64_t host_id;
    uint32_t length;
    uint32_t failed; /* the card is that rank's error line */
} member_t;

typedef struct {
    bootstrap_t base;
    oob_t oob;
    member_t *members;
    char *cards; /* one every `stride` bytes */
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
    char small[VOTES_ON_STACK], vote = allocated ? 1 : 0;
    char *votes = oob->size <= VOTES_ON_STACK ? small : malloc((size_t)oob->size);
    comm_status_t status = votes ? allgather(oob, &vote, votes, 1) : COMM_ERR_NO_MEMORY;
    const char *refusal = status == COMM_OK ? memchr(votes, 0, (size_t)oob->size) : NULL;

    if (!votes || !allocated)
        status = error_set(COMM_ERR_NO_MEMORY, "no memory for the addresses of %d ranks", oob->size);
    else if (refusal)
        status = bootstrap_blame(COMM_ERR_PEER_FAILED, (int)(refusal - votes), "out of memory", ERROR_LINE_MAX);
    if (votes != small)
        free(votes);
    return status;
}

static char *card_of(const gathered_t *self, int rank)
{
    return self->cards + (size_t)rank * self->stride;
}

static comm_status_t gather_cards(gathered_t *self, const void *card, size_t length, bool failed)
{
    const int size = self->base.size;
    member_t me = {self->members[self->base.rank].host_id, (uint32_t)length, failed};
    comm_status_t status = allgather(&self->oob, &me, self->members, sizeof me);
    if (status != COMM_OK)
        return status;

    self->stride = MAX(length, 1);
    for (int rank = 0; rank < size; rank++)
        self->stride = MAX(self->stride, self->members[rank].length);
    /* The extra slot is our own card, padded. */
    self->cards = calloc((size_t)size + 1, self->stride);
    status = all_allocated(&self->oob, self->cards != NULL);
    if (status != COMM_OK)
        return status;
    memcpy(card_of(self, size), card, length);
    return allgather(&self->oob, card_of(self, size), self->cards, self->stride);
}

static comm_status_t oob_exchange(bootstrap_t *bootstrap, const void *card, size_t length)
{
    gathered_t *self = CONTAINER_OF(bootstrap, gathered_t, base);

    if (!card) {
        gather_cards(self, comm_last_error(), strlen(comm_last_error()), true);
        return COMM_ERR_PEER_FAILED;
    }
    comm_status_t status = gather_cards(self, card, length, false);
    for (int rank = 0; rank < bootstrap->size && status == COMM_OK; rank++)
        if (self->members[rank].failed)
            status = bootstrap_blame(COMM_ERR_PEER_FAILED, rank, card_of(self, rank), self->members[rank].length);
    return status;
}

static comm_status_t oob_lookup(bootstrap_t *bootstrap, int rank, bool wait, void **card, size_t *length)
{
    (void)wait;
    const gathered_t *self = CONTAINER_OF(bootstrap, gathered_t, base);

    return bootstrap_copy_card(card_of(self, rank), self->members[rank].length, card, length);
}

static uint64_t oob_node_of(bootstrap_t *bootstrap, int rank)
{
    return CONTAINER_OF(bootstrap, gathered_t, base)->members[rank].host_id;
}

static void oob_close(bootstrap_t *bootstrap)
{
    gathered_t *self = CONTAINER_OF(bootstrap, gathered_t, base);

    free(self->cards);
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

comm_status_t bootstrap_oob_open(const oob_t *oob, uint64_t host_id, bootstrap_t **bootstrap)
{
    const member_t me = {.host_id = host_id};
    gathered_t *self = malloc(sizeof *self);
    member_t *members = calloc((size_t)oob->size, sizeof *members);
    comm_status_t status = all_allocated(oob, self && members);

    if (status == COMM_OK)
        status = allgather(oob, &me, members, sizeof me);
    if (status == COMM_OK && members[oob->rank].host_id != host_id)
        status = error_set(COMM_ERR_INVALID, "the allgather did not put this process's bytes at rank %d", oob->rank);
    if (status != COMM_OK) {
        free(members);
        free(self);
        return status;
    }
    *self = (gathered_t){.base = {&oob_ops, oob->rank, oob->size, 0}, .oob = *oob, .members = members};
    for (int rank = 0; rank < oob->size; rank++)
        self->base.local_size += members[rank].host_id == host_id;
    *bootstrap = &self->base;
    return COMM_OK;
}
