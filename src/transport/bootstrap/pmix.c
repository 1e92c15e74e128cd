/* Start-up through a launcher's PMIx server: each rank publishes its card, all fence, and peers fetch at need. */
#include "transport/bootstrap/kinds.h"

#include "base/error.h"
#include "base/system.h"
#include "transport/bootstrap/inbox.h"
#include "transport/bootstrap/session.h"

enum {
    MISSING_NAMED = 8
};

/* A fence that a death cuts short ends before the launcher says whose it was. */
#define NEWS_DELAY (500 * MILLISECOND)
#define ROLL_CALL_TIME (5 * SECOND)

/* The first byte of what a rank publishes. Its card follows, or else its error line. */
typedef enum {
    ENTRY_CARD,
    ENTRY_FAILED,    /* in its own set-up */
    ENTRY_TIMED_OUT, /* waiting for others */
    ENTRY_BEREAVED   /* another ended meanwhile */
} entry_kind_t;

typedef struct {
    bootstrap_t base;
    nanos_t timeout, deadline;
    size_t deaths_seen;
    pmix_key_t key;
} launched_t;

static launched_t *launched(bootstrap_t *bootstrap)
{
    return CONTAINER_OF(bootstrap, launched_t, base);
}

static bool on_one_node(const launched_t *self)
{
    return self->base.local_size == self->base.size;
}

static pmix_status_t publish(const launched_t *self, entry_kind_t kind, const void *bytes, size_t length)
{
    char small[1 + ERROR_LINE_MAX]; /* so that running out of memory can be reported */
    char *entry = length < sizeof small ? small : malloc(1 + length);
    if (!entry)
        return PMIX_ERR_NOMEM;

    entry[0] = (char)kind;
    memcpy(entry + 1, bytes, length);
    pmix_value_t value = {.type = PMIX_BYTE_OBJECT, .data.bo = {entry, 1 + length}};
    pmix_status_t code = session_publish(self->key, &value);
    if (entry != small)
        free(entry);
    return code;
}

static void publish_error(const launched_t *self, entry_kind_t kind)
{
    publish(self, kind, comm_last_error(), strlen(comm_last_error()));
}

/* Gives the error of a rank that published one. `card` may be NULL. */
static comm_status_t fetch(const launched_t *self, int rank, reach_t reach, void **card, size_t *length)
{
    pmix_value_t *value;
    pmix_status_t code = session_get((pmix_rank_t)rank, self->key, reach, &value);
    if (code != PMIX_SUCCESS) {
        error_format("cannot get the address of rank %d", rank);
        comm_status_t status = session_error(code, comm_last_error());
        return status == COMM_ERR_TIMEOUT ? COMM_ERR_UNREACHABLE : status;
    }

    const pmix_byte_object_t *entry = &value->data.bo;
    comm_status_t status = COMM_OK;
    if (value->type != PMIX_BYTE_OBJECT || entry->size == 0)
        status = error_set(COMM_ERR_IO, "rank %d published a malformed address", rank);
    else if (entry->bytes[0] == ENTRY_FAILED)
        status = bootstrap_blame(COMM_ERR_PEER_FAILED, rank, entry->bytes + 1, entry->size - 1);
    else if (entry->bytes[0] != ENTRY_CARD)
        status = error_set(entry->bytes[0] == ENTRY_TIMED_OUT ? COMM_ERR_TIMEOUT : COMM_ERR_PEER_FAILED, "%.*s",
                           (int)MIN(entry->size - 1, ERROR_LINE_MAX), entry->bytes + 1);
    else if (card)
        status = bootstrap_copy_card(entry->bytes + 1, entry->size - 1, card, length);
    PMIX_VALUE_RELEASE(value);
    return status;
}

static uint64_t launched_node_of(bootstrap_t *bootstrap, int rank)
{
    pmix_value_t *value;
    uint64_t node = 0;

    if (on_one_node(launched(bootstrap)))
        return node;
    /* A rank of unknown place counts as a node of its own, which is slow but safe. */
    if (session_get((pmix_rank_t)rank, PMIX_HOSTNAME, REACH_PROCESS, &value) != PMIX_SUCCESS)
        return hash_mix(1, (uint64_t)rank);
    for (const char *c = value->type == PMIX_STRING ? value->data.string : ""; *c; c++)
        node = hash_mix(node, (unsigned char)*c);
    PMIX_VALUE_RELEASE(value);
    return node;
}

/* A server waits for a local rank to publish, unless told not to. */
static comm_status_t probe(launched_t *self, int rank)
{
    const bool local = launched_node_of(&self->base, rank) == launched_node_of(&self->base, self->base.rank);

    return fetch(self, rank, local ? REACH_NODE : REACH_JOB_BRIEFLY, NULL, NULL);
}

static comm_status_t name_missing(launched_t *self)
{
    const nanos_t stop = system_now() + ROLL_CALL_TIME;
    char list[MISSING_NAMED * sizeof ", 2147483647"] = "";
    int rank = 0, missing = 0;

    for (; rank < self->base.size && missing < MISSING_NAMED && system_now() < stop; rank++) {
        const comm_status_t status = probe(self, rank);
        const size_t used = strlen(list);

        if (status == COMM_ERR_TIMEOUT) /* that rank has called the roll already */
            return status;
        if (status == COMM_ERR_UNREACHABLE)
            snprintf(list + used, sizeof list - used, "%s%d", missing++ ? ", " : "", rank);
    }
    const double seconds = (double)self->timeout / (double)SECOND;
    if (missing == 0)
        return error_set(COMM_ERR_TIMEOUT, "not all %d ranks reached comm_init within COMM_INIT_TIMEOUT (%g s)",
                         self->base.size, seconds);
    return error_set(COMM_ERR_TIMEOUT, "rank%s %s%s did not reach comm_init within COMM_INIT_TIMEOUT (%g s)",
                     missing > 1 ? "s" : "", list, rank < self->base.size ? " and perhaps more" : "", seconds);
}

/* A rank that gave up and then ended has said why, and that is a better answer than its end. */
static comm_status_t last_words(const launched_t *self, int rank)
{
    const comm_status_t status = fetch(self, rank, REACH_NODE, NULL, NULL);

    return status == COMM_ERR_TIMEOUT || status == COMM_ERR_PEER_FAILED ? status : COMM_OK;
}

static comm_status_t explain_fence(launched_t *self, pmix_status_t code)
{
    comm_status_t status = COMM_OK;

    if (code == PMIX_ERR_TIMEOUT)
        return name_missing(self);
    const int gone = inbox_first_gone(NEWS_DELAY);
    if (gone >= 0) {
        status = last_words(self, gone);
        if (status != COMM_OK)
            return status;
        return error_set(COMM_ERR_PEER_FAILED, "rank %d ended before all ranks had reached comm_init", gone);
    }
    for (int rank = 0; rank < MIN(self->base.size, SMALL_JOB) && status == COMM_OK; rank++)
        status = last_words(self, rank);
    return status != COMM_OK ? status : session_error(code, "cannot exchange addresses");
}

/* A large job over many nodes cannot afford this, and gets the same error from lookup. Sending an event instead
 * deadlocks Open MPI 4.1's daemons. */
static comm_status_t check_entries(const launched_t *self)
{
    comm_status_t status = COMM_OK;

    if (self->base.size <= SMALL_JOB || on_one_node(self))
        for (int rank = 0; rank < self->base.size && status == COMM_OK; rank++)
            status = fetch(self, rank, REACH_JOB, NULL, NULL);
    return status;
}

/* Goes through the fence all the same, so that the next comm_init finds the ranks in step. */
static void refuse(const launched_t *self)
{
    publish_error(self, ENTRY_FAILED);
    inbox_fence(self->base.size <= SMALL_JOB, self->deadline);
}

static comm_status_t launched_exchange(bootstrap_t *bootstrap, const void *card, size_t length)
{
    launched_t *self = launched(bootstrap);
    comm_status_t status = COMM_ERR_PEER_FAILED;
    pmix_status_t code = card ? publish(self, ENTRY_CARD, card, length) : PMIX_SUCCESS;

    if (code != PMIX_SUCCESS)
        status = session_error(code, "cannot publish this rank's address");
    if (!card || code != PMIX_SUCCESS) {
        refuse(self);
        return status;
    }
    code = inbox_fence(bootstrap->size <= SMALL_JOB, self->deadline);
    if (code == PMIX_SUCCESS)
        return check_entries(self);

    /* A latecomer may still complete the fence, and must take this rank neither for started nor for the cause. */
    status = explain_fence(self, code);
    publish_error(self, status == COMM_ERR_TIMEOUT ? ENTRY_TIMED_OUT : ENTRY_BEREAVED);
    return status;
}

static comm_status_t launched_lookup(bootstrap_t *bootstrap, int rank, bool wait, void **card, size_t *length)
{
    (void)wait;
    return fetch(launched(bootstrap), rank, REACH_JOB, card, length);
}

static int launched_next_death(bootstrap_t *bootstrap)
{
    inbox_poll();
    return inbox_next_death(&launched(bootstrap)->deaths_seen);
}

static void launched_abort(bootstrap_t *bootstrap, int exit_code)
{
    (void)bootstrap;
    PMIx_Abort(exit_code, "comm_abort was called", NULL, 0);
}

static void launched_close(bootstrap_t *bootstrap)
{
    session_leave();
    free(launched(bootstrap));
}

static const bootstrap_ops_t launched_ops = {
    .exchange = launched_exchange,
    .lookup = launched_lookup,
    .node_of = launched_node_of,
    .next_death = launched_next_death,
    .abort = launched_abort,
    .close = launched_close,
};

comm_status_t bootstrap_pmix_open(nanos_t timeout, bootstrap_t **bootstrap)
{
    const nanos_t now = system_now();
    launched_t draft = {.timeout = timeout, .deadline = timeout && timeout < NEVER - now ? now + timeout : NEVER};
    uint32_t round;
    comm_status_t status = session_join(draft.deadline, &draft.base, &round);
    if (status != COMM_OK)
        return status;

    draft.base.ops = &launched_ops;
    snprintf(draft.key, sizeof draft.key, "comm.card.%u", round);
    launched_t *self = malloc(sizeof *self);
    if (!self) {
        status = error_set(COMM_ERR_NO_MEMORY, "no memory to start");
        refuse(&draft);
        session_leave();
        return status;
    }
    *self = draft;
    *bootstrap = &self->base;
    return COMM_OK;
}
