/* Start-up through a launcher's PMIx server: each rank publishes its address, all fence, and each
 * fetches those of its peers, at once in a small job and otherwise at first use. */
#include "transport/bootstrap/kinds.h"

#include "base/error.h"
#include "base/map.h"
#include "base/system.h"
#include "transport/bootstrap/entry.h"
#include "transport/bootstrap/events.h"
#include "transport/bootstrap/session.h"

enum {
    MISSING_NAMED = 8,
    COLLECTED_JOB = 4096 /* up to this size, each node can afford a copy of every address */
};

/* A fence that a death cuts short ends before the launcher says whose it was. */
#define DEATH_NOTICE_DELAY (500 * MILLISECOND)
/* After a time-out: how long to spend on finding out which ranks are missing, and on one of another node. */
#define PROBE_TIME (5 * SECOND)
#define PROBE_PATIENCE (500 * MILLISECOND)
/* A lookup gives up after COMM_PEER_TIMEOUT, but no sooner than this: a slow launcher says nothing about the peer. */
#define SHORTEST_LOOKUP (30 * SECOND)

typedef struct {
    bootstrap_t base;
    prefetch_t prefetch;
    nanos_t timeout, deadline; /* of the exchange */
    nanos_t lookup_patience;
    size_t deaths_seen;
    launcher_watch_t watch;
    uint32_t round;
    bool slot;     /* see entry.h */
    map_t entries; /* by rank: the entry_t that it published */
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

static void publish_error(const client_t *self, entry_kind_t kind)
{
    entry_publish(self->round, self->slot, kind, comm_last_error(), strlen(comm_last_error()));
}

typedef struct {
    bool wait; /* otherwise the result may be PMIX_OPERATION_IN_PROGRESS */
    bool immediate;
    nanos_t patience;
} ask_t;

/* Starts the fetch, unless it is under way, and tries to finish it. */
static pmix_status_t ask(client_t *self, int rank, ask_t how, bool slot, entry_t **entry)
{
    fetch_t *fetch = map_get(&self->fetches, (uint64_t)rank);
    pmix_value_t *value;
    pmix_key_t key;

    if (!fetch) {
        entry_key(self->round, slot, key);
        fetch_params_t params = session_fetch_params((pmix_rank_t)rank, key, how.immediate, how.patience);

        params.fresh = slot;
        if (!(fetch = fetch_start(&params, how.wait)))
            return PMIX_ERR_NOMEM;
        if (!how.wait && !map_put(&self->fetches, (uint64_t)rank, fetch)) {
            fetch_cancel(fetch);
            return PMIX_ERR_NOMEM;
        }
    }
    pmix_status_t code = fetch_finish(fetch, how.wait, &value);
    if (code != PMIX_OPERATION_IN_PROGRESS)
        map_remove(&self->fetches, (uint64_t)rank);
    if (code == PMIX_SUCCESS) {
        code = entry_copy(value, self->round, entry);
        PMIX_VALUE_RELEASE(value);
    }
    return code;
}

/* Makes sure that `entries` has that rank's. */
static pmix_status_t fetch_entry(client_t *self, int rank, ask_t how)
{
    entry_t *entry;

    if (map_get(&self->entries, (uint64_t)rank))
        return PMIX_SUCCESS;
    pmix_status_t code = ask(self, rank, how, self->slot, &entry);
    /* Slots are read only during the exchange, which waits. */
    if (code == PMIX_SUCCESS && entry->kind == ENTRY_OVERSIZE) {
        free(entry);
        code = ask(self, rank, how, false, &entry);
    }
    if (code != PMIX_SUCCESS || map_put(&self->entries, (uint64_t)rank, entry))
        return code;
    free(entry);
    return PMIX_ERR_NOMEM;
}

/* Takes the result of fetch_entry, and gives the error of a rank that published one. `address` may be NULL. */
static comm_status_t read_entry(const client_t *self, int rank, pmix_status_t code, void **address, size_t *length)
{
    if (code == PMIX_OPERATION_IN_PROGRESS)
        return COMM_PENDING;
    if (code != PMIX_SUCCESS) {
        error_format("cannot get the address of world rank %d", rank);
        const comm_status_t status = session_error(code, comm_last_error());
        return status == COMM_ERR_TIMEOUT ? COMM_ERR_UNREACHABLE : status;
    }

    const entry_t *entry = map_get(&self->entries, (uint64_t)rank);
    if (entry->kind == ENTRY_FAILED)
        return bootstrap_peer_error(COMM_ERR_PEER_FAILED, rank, entry->bytes, entry->length);
    if (entry->kind != ENTRY_ADDRESS)
        return error_set(entry->kind == ENTRY_TIMED_OUT ? COMM_ERR_TIMEOUT : COMM_ERR_PEER_FAILED, "%.*s",
                         (int)MIN(entry->length, ERROR_LINE_MAX), entry->bytes);
    return address ? bootstrap_copy_address(entry->bytes, entry->length, address, length) : COMM_OK;
}

static comm_status_t client_lookup(bootstrap_t *bootstrap, int rank, bool wait, void **address, size_t *length)
{
    client_t *self = client_of(bootstrap);

    return read_entry(self, rank, fetch_entry(self, rank, (ask_t){wait, false, self->lookup_patience}), address,
                      length);
}

/* For a rank that may have published nothing. A server would wait for a local rank to do so, unless told not to. */
static comm_status_t probe(client_t *self, int rank, bool local)
{
    const pmix_status_t code =
        fetch_entry(self, rank, (ask_t){true, local, local ? SESSION_LOCAL_PATIENCE : PROBE_PATIENCE});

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
    return error_set(COMM_ERR_TIMEOUT, "world rank%s %s%s did not reach comm_init within COMM_INIT_TIMEOUT (%g s)",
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
        return error_set(COMM_ERR_PEER_FAILED, "world rank %d ended before all ranks had reached comm_init", ended);
    }
    for (int rank = 0; rank < MIN(self->base.size, SMALL_JOB) && status == COMM_OK; rank++)
        status = published_error(self, rank);
    return status != COMM_OK ? status : session_error(code, "cannot exchange addresses");
}

/* Whether the fence brings all addresses to each node's server. Otherwise every lookup is a round trip between two of
 * the launcher's daemons, and the first all-to-all on a few hundred hosts swamps them. */
static bool collects(const client_t *self)
{
    const bool one_node = self->base.local_size == self->base.size;

    return self->prefetch == PREFETCH_AUTO && self->base.size <= (one_node ? SMALL_JOB : COLLECTED_JOB);
}

/* Fetching every address also shows whether a rank could not start. A large job over many nodes cannot afford that,
 * and gets the same error from lookup. Sending an event instead deadlocks Open MPI 4.1's daemons. */
static comm_status_t prefetch_entries(client_t *self)
{
    const bool all = self->base.size <= SMALL_JOB || self->base.local_size == self->base.size;
    comm_status_t status = COMM_OK;

    for (int rank = 0; rank < self->base.size && status == COMM_OK && self->prefetch == PREFETCH_AUTO; rank++) {
        if (all)
            status = client_lookup(&self->base, rank, true, NULL, NULL);
        else if (is_local(self, rank))
            fetch_entry(self, rank, (ask_t){true, true, SESSION_LOCAL_PATIENCE});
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
    pmix_status_t code =
        address ? entry_publish(self->round, self->slot, ENTRY_ADDRESS, address, length) : PMIX_SUCCESS;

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
    for (entry_t *entry; (entry = map_next(&self->entries, &cursor));)
        free(entry);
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
    client_t draft = {.prefetch = prefetch,
                      .timeout = settings->init_timeout,
                      .lookup_patience = settings->peer_timeout ? MAX(settings->peer_timeout, SHORTEST_LOOKUP) : NEVER,
                      .deadline = bootstrap_deadline(settings)};
    comm_status_t status = session_join(draft.deadline, &draft.base, &draft.round);
    if (status != COMM_OK)
        return status;

    draft.base.ops = &client_ops;
    draft.slot = prefetch == PREFETCH_AUTO && draft.base.local_size == draft.base.size && entry_has_slot(draft.round);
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
