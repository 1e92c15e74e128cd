/* Start-up through a launcher's PMIx server: each rank publishes its address, all fence, and each
 * fetches those of its peers, at once in a small job and otherwise at first use. */
#include "transport/bootstrap/kinds.h"

#include "base/error.h"
#include "base/map.h"
#include "base/system.h"
#include "transport/bootstrap/events.h"
#include "transport/bootstrap/session.h"

enum {
    MISSING_NAMED = 8
};

/* A fence that a death cuts short ends before the launcher says whose it was. */
#define DEATH_NOTICE_DELAY (500 * MILLISECOND)
/* After a time-out: how long to spend on finding out which ranks are missing, and on one of another node. */
#define PROBE_TIME (5 * SECOND)
#define PROBE_PATIENCE (500 * MILLISECOND)
/* A lookup gives up after COMM_PEER_TIMEOUT, but no sooner than this: a slow launcher says nothing about the peer. */
#define SHORTEST_LOOKUP (30 * SECOND)

/* The first byte of what a rank publishes. Its address follows, or else its error line. */
typedef enum {
    ENTRY_ADDRESS,
    ENTRY_FAILED,    /* in its own set-up */
    ENTRY_TIMED_OUT, /* waiting for others */
    ENTRY_PEER_ENDED /* another ended meanwhile */
} entry_kind_t;

typedef struct {
    bootstrap_t base;
    prefetch_t prefetch;
    nanos_t timeout, deadline; /* of the exchange */
    nanos_t lookup_patience;
    size_t deaths_seen;
    launcher_watch_t watch;
    pmix_key_t key;
    map_t entries; /* by rank: the pmix_value_t that it published */
    map_t fetches; /* by rank: the fetch_t that is under way */
} client_t;

static client_t *client_of(bootstrap_t *bootstrap)
{
    return CONTAINER_OF(bootstrap, client_t, base);
}

static bool is_local(const client_t *self, int rank)
{
    return session_node_of(rank) == session_node_of(self->base.rank);
}

static pmix_status_t publish(const client_t *self, entry_kind_t kind, const void *bytes, size_t length)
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

static void publish_error(const client_t *self, entry_kind_t kind)
{
    publish(self, kind, comm_last_error(), strlen(comm_last_error()));
}

/* Makes sure that `entries` has that rank's. Unless told to `wait`, it may give PMIX_OPERATION_IN_PROGRESS. */
static pmix_status_t fetch_entry(client_t *self, int rank, bool wait, bool immediate, nanos_t patience)
{
    const uint64_t index = (uint64_t)rank;
    pmix_value_t *value;

    if (map_get(&self->entries, index))
        return PMIX_SUCCESS;
    fetch_t *fetch = map_get(&self->fetches, index);
    if (!fetch) {
        const fetch_params_t params = session_fetch_params((pmix_rank_t)rank, self->key, immediate, patience);

        if (!(fetch = fetch_start(&params, wait)))
            return PMIX_ERR_NOMEM;
        if (!wait && !map_put(&self->fetches, index, fetch)) {
            fetch_cancel(fetch);
            return PMIX_ERR_NOMEM;
        }
    }
    const pmix_status_t code = fetch_finish(fetch, wait, &value);
    if (code != PMIX_OPERATION_IN_PROGRESS)
        map_remove(&self->fetches, index);
    if (code != PMIX_SUCCESS || map_put(&self->entries, index, value))
        return code;
    PMIX_VALUE_RELEASE(value);
    return PMIX_ERR_NOMEM;
}

/* Takes the result of fetch_entry, and gives the error of a rank that published one. `address` may be NULL. */
static comm_status_t read_entry(const client_t *self, int rank, pmix_status_t code, void **address, size_t *length)
{
    if (code == PMIX_OPERATION_IN_PROGRESS)
        return COMM_PENDING;
    if (code != PMIX_SUCCESS) {
        error_format("cannot get the address of rank %d", rank);
        const comm_status_t status = session_error(code, comm_last_error());
        return status == COMM_ERR_TIMEOUT ? COMM_ERR_UNREACHABLE : status;
    }

    const pmix_value_t *value = map_get(&self->entries, (uint64_t)rank);
    const pmix_byte_object_t *entry = &value->data.bo;
    if (value->type != PMIX_BYTE_OBJECT || entry->size == 0)
        return error_set(COMM_ERR_IO, "rank %d published a malformed address", rank);
    if (entry->bytes[0] == ENTRY_FAILED)
        return bootstrap_peer_error(COMM_ERR_PEER_FAILED, rank, entry->bytes + 1, entry->size - 1);
    if (entry->bytes[0] != ENTRY_ADDRESS)
        return error_set(entry->bytes[0] == ENTRY_TIMED_OUT ? COMM_ERR_TIMEOUT : COMM_ERR_PEER_FAILED, "%.*s",
                         (int)MIN(entry->size - 1, ERROR_LINE_MAX), entry->bytes + 1);
    return address ? bootstrap_copy_address(entry->bytes + 1, entry->size - 1, address, length) : COMM_OK;
}

static comm_status_t client_lookup(bootstrap_t *bootstrap, int rank, bool wait, void **address, size_t *length)
{
    client_t *self = client_of(bootstrap);

    return read_entry(self, rank, fetch_entry(self, rank, wait, false, self->lookup_patience), address, length);
}

/* For a rank that may have published nothing. A server would wait for a local rank to do so, unless told not to. */
static comm_status_t probe(client_t *self, int rank, bool local)
{
    const pmix_status_t code = fetch_entry(self, rank, true, local, local ? SESSION_LOCAL_PATIENCE : PROBE_PATIENCE);

    return read_entry(self, rank, code, NULL, NULL);
}

static comm_status_t report_missing(client_t *self)
{
    const nanos_t stop = system_now() + PROBE_TIME;
    char list[MISSING_NAMED * sizeof ", 2147483647"] = "";
    int rank = 0, missing = 0;

    for (; rank < self->base.size && missing < MISSING_NAMED && system_now() < stop; rank++) {
        const comm_status_t status = probe(self, rank, is_local(self, rank));
        const size_t used = strlen(list);

        if (status == COMM_ERR_TIMEOUT) /* that rank has timed out too, and has named them already */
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

/* A rank that gave up and then ended has said why, which tells more than that it ended. */
static comm_status_t published_error(client_t *self, int rank)
{
    const comm_status_t status = probe(self, rank, true);

    return status == COMM_ERR_TIMEOUT || status == COMM_ERR_PEER_FAILED ? status : COMM_OK;
}

static comm_status_t explain_fence(client_t *self, pmix_status_t code)
{
    comm_status_t status = COMM_OK;

    if (code == PMIX_ERR_TIMEOUT)
        return report_missing(self);
    const int ended = events_first_ended(DEATH_NOTICE_DELAY);
    if (ended >= 0) {
        status = published_error(self, ended);
        if (status != COMM_OK)
            return status;
        return error_set(COMM_ERR_PEER_FAILED, "rank %d ended before all ranks had reached comm_init", ended);
    }
    for (int rank = 0; rank < MIN(self->base.size, SMALL_JOB) && status == COMM_OK; rank++)
        status = published_error(self, rank);
    return status != COMM_OK ? status : session_error(code, "cannot exchange addresses");
}

static bool collects(const client_t *self)
{
    return self->prefetch == PREFETCH_AUTO && self->base.size <= SMALL_JOB;
}

/* Fetching every address also shows whether a rank could not start. A large job over many nodes cannot afford that,
 * and gets the same error from lookup. Sending an event instead deadlocks Open MPI 4.1's daemons. */
static comm_status_t prefetch_entries(client_t *self)
{
    const bool all = collects(self) || self->base.local_size == self->base.size;
    comm_status_t status = COMM_OK;

    for (int rank = 0; rank < self->base.size && status == COMM_OK && self->prefetch == PREFETCH_AUTO; rank++) {
        if (all)
            status = client_lookup(&self->base, rank, true, NULL, NULL);
        else if (is_local(self, rank))
            fetch_entry(self, rank, true, true, SESSION_LOCAL_PATIENCE);
    }
    return status;
}

/* Goes through the fence all the same, so that the next comm_init finds the ranks in step. */
static void announce_failure(const client_t *self)
{
    publish_error(self, ENTRY_FAILED);
    events_fence(collects(self), self->deadline);
}

static comm_status_t client_exchange(bootstrap_t *bootstrap, const void *address, size_t length)
{
    client_t *self = client_of(bootstrap);
    comm_status_t status = COMM_ERR_PEER_FAILED;
    pmix_status_t code = address ? publish(self, ENTRY_ADDRESS, address, length) : PMIX_SUCCESS;

    if (code != PMIX_SUCCESS)
        status = session_error(code, "cannot publish this rank's address");
    if (!address || code != PMIX_SUCCESS) {
        announce_failure(self);
        return status;
    }
    code = events_fence(collects(self), self->deadline);
    if (code == PMIX_SUCCESS)
        return prefetch_entries(self);

    /* A late rank may still complete the fence. It must learn that this one has given up, and why. */
    status = explain_fence(self, code);
    publish_error(self, status == COMM_ERR_TIMEOUT ? ENTRY_TIMED_OUT : ENTRY_PEER_ENDED);
    return status;
}

static uint64_t client_node_of(bootstrap_t *bootstrap, int rank)
{
    (void)bootstrap;
    return session_node_of(rank);
}

static int client_next_death(bootstrap_t *bootstrap)
{
    events_poll();
    return events_next_death(&client_of(bootstrap)->deaths_seen);
}

static void client_abort(bootstrap_t *bootstrap, int exit_code)
{
    (void)bootstrap;
    PMIx_Abort(exit_code, "comm_abort was called", NULL, 0);
}

static void client_close(bootstrap_t *bootstrap)
{
    client_t *self = client_of(bootstrap);
    size_t cursor = 0;

    events_unwatch_launcher(&self->watch);
    for (fetch_t *fetch; (fetch = map_next(&self->fetches, &cursor));)
        fetch_cancel(fetch);
    cursor = 0;
    for (pmix_value_t *value; (value = map_next(&self->entries, &cursor));)
        PMIX_VALUE_RELEASE(value);
    map_destroy(&self->fetches);
    map_destroy(&self->entries);
    session_leave();
    free(self);
}

static const bootstrap_ops_t client_ops = {
    .exchange = client_exchange,
    .lookup = client_lookup,
    .node_of = client_node_of,
    .next_death = client_next_death,
    .abort = client_abort,
    .close = client_close,
};

comm_status_t bootstrap_pmix_open(const settings_t *settings, prefetch_t prefetch, bootstrap_t **bootstrap)
{
    const nanos_t now = system_now(), timeout = settings->init_timeout;
    client_t draft = {.prefetch = prefetch,
                      .timeout = timeout,
                      .lookup_patience = settings->peer_timeout ? MAX(settings->peer_timeout, SHORTEST_LOOKUP) : NEVER,
                      .deadline = timeout && timeout < NEVER - now ? now + timeout : NEVER};
    uint32_t round;
    comm_status_t status = session_join(draft.deadline, &draft.base, &round);
    if (status != COMM_OK)
        return status;

    draft.base.ops = &client_ops;
    snprintf(draft.key, sizeof draft.key, "comm.address.%u", round);
    client_t *self = malloc(sizeof *self);
    if (!self) {
        status = error_set(COMM_ERR_NO_MEMORY, "no memory to start");
        announce_failure(&draft);
        session_leave();
        return status;
    }
    *self = draft;
    self->watch = (launcher_watch_t){.log = {settings->log, self->base.rank},
                                     .exits = settings->launcher_lost == LAUNCHER_LOST_EXIT};
    events_watch_launcher(&self->watch);
    *bootstrap = &self->base;
    return COMM_OK;
}
