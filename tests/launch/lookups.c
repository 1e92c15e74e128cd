/* Lookups that must not block, on the PMIx bootstrap alone: lookups SCENARIO. In all but `nodes`, the script stops the
 * launcher when all ranks are ready, and continues or kills it when all have asked. A call that blocks hangs the test.
 */
#include "rank.h"

#include "transport/bootstrap/entry.h"
#include "transport/bootstrap/events.h"
#include "transport/bootstrap/kinds.h"
#include "transport/bootstrap/session.h"

typedef struct {
    int rank;
    char host[64];
} address_t;

static bootstrap_t *start(prefetch_t prefetch)
{
    address_t address = {.rank = launched_rank()};
    bootstrap_t *bootstrap;
    settings_t settings;

    settings_defaults(&settings);
    CHECK(gethostname(address.host, sizeof address.host - 1) == 0);
    OK(bootstrap_pmix_open(&settings, prefetch, &bootstrap));
    OK(bootstrap->ops->exchange(bootstrap, &address, sizeof address));
    return bootstrap;
}

static comm_status_t look_up(bootstrap_t *bootstrap, int rank, bool wait)
{
    const bootstrap_ops_t *ops = bootstrap->ops;
    char host[64] = "";
    size_t length;
    void *bytes;
    const comm_status_t status = ops->lookup(bootstrap, rank, wait, &bytes, &length);

    if (status == COMM_OK) {
        const address_t *address = bytes;

        CHECK(length == sizeof *address && address->rank == rank && gethostname(host, sizeof host - 1) == 0);
        CHECK((strcmp(host, address->host) == 0) ==
              (ops->node_of(bootstrap, rank) == ops->node_of(bootstrap, bootstrap->rank)));
        free(bytes);
    }
    return status;
}

static comm_status_t poll_for(bootstrap_t *bootstrap, int rank)
{
    comm_status_t status;

    while ((status = look_up(bootstrap, rank, false)) == COMM_PENDING)
        job_sleep(1);
    return status;
}

static void post_as_rank(const char *word)
{
    char flag[32];

    snprintf(flag, sizeof flag, "%s.%d", word, launched_rank());
    post(flag);
}

static void await_stop(void)
{
    post_as_rank("ready");
    await("stopped");
}

/* For long enough that an answer would have come, and that next_death asks the launcher again where it has to. */
static void keep_asking(bootstrap_t *bootstrap, comm_status_t expected)
{
    for (int round = 0; round < 30; round++, job_sleep(10)) {
        for (int rank = 0; rank < bootstrap->size; rank++)
            CHECK(rank == bootstrap->rank || look_up(bootstrap, rank, false) == expected);
        CHECK(bootstrap->ops->next_death(bootstrap) == -1);
        CHECK(bootstrap->ops->node_of(bootstrap, 0) == bootstrap->ops->node_of(bootstrap, bootstrap->rank));
    }
    post_as_rank("asked");
}

/* A server drops the data of a rank that has left, so none leaves before all are done. */
static void finish(bootstrap_t *bootstrap)
{
    CHECK(events_fence(false, NEVER) == PMIX_SUCCESS);
    bootstrap->ops->close(bootstrap);
}

static void prefetched(void)
{
    bootstrap_t *bootstrap = start(PREFETCH_AUTO);

    await_stop();
    keep_asking(bootstrap, COMM_OK);
    finish(bootstrap);
}

/* A lookup that waits may also take over one that is pending. */
static void pending(void)
{
    bootstrap_t *bootstrap = start(PREFETCH_NONE);

    await_stop();
    keep_asking(bootstrap, COMM_PENDING);
    for (int rank = 0; rank < bootstrap->size; rank++) {
        OK(rank % 2 ? poll_for(bootstrap, rank) : look_up(bootstrap, rank, true));
        OK(look_up(bootstrap, rank, false));
    }
    finish(bootstrap);
}

/* Closing cancels lookups, both those that PMIx has and those that it has not been given yet. */
static void closed(void)
{
    bootstrap_t *staying = start(PREFETCH_NONE), *closing[] = {start(PREFETCH_NONE), start(PREFETCH_NONE)};

    await_stop();
    for (int i = 0; i < 2; i++) {
        for (int rank = 0; rank < staying->size; rank++)
            CHECK(look_up(closing[i], rank, false) >= COMM_OK);
        job_sleep(50 * i);
        closing[i]->ops->close(closing[i]);
    }
    post_as_rank("asked");
    for (int rank = 0; rank < staying->size; rank++)
        OK(poll_for(staying, rank));
    finish(staying);
}

static void lost(void)
{
    bootstrap_t *bootstrap = start(PREFETCH_NONE);

    await_stop();
    keep_asking(bootstrap, COMM_PENDING);
    for (int rank = 0; rank < bootstrap->size; rank++)
        if (rank != bootstrap->rank)
            REFUSED(poll_for(bootstrap, rank), COMM_ERR_UNREACHABLE, "launcher");
    bootstrap->ops->close(bootstrap);
}

/* Asks PMIx itself for the address that a rank published in its first exchange. */
static fetch_t *start_fetch(int rank, bool immediate, nanos_t patience)
{
    pmix_key_t key;

    entry_key(0, false, key);
    const fetch_params_t params = session_fetch_params((pmix_rank_t)rank, key, immediate, patience);
    fetch_t *fetch = fetch_start(&params, false);
    CHECK(fetch);
    return fetch;
}

static void fetch_succeeds(int rank, bool immediate)
{
    pmix_value_t *value;

    CHECK(fetch_finish(start_fetch(rank, immediate, NEVER), true, &value) == PMIX_SUCCESS);
    PMIX_VALUE_RELEASE(value);
}

/* A lookup outlasts its patience while others get answers, and times out once they do not. */
static void backlog(void)
{
    bootstrap_t *bootstrap = start(PREFETCH_NONE);
    const int next = (bootstrap->rank + 1) % bootstrap->size;
    pmix_value_t *value;

    await_stop();
    fetch_t *slow = start_fetch(next, false, 20 * MILLISECOND);
    job_sleep(40);
    fetch_succeeds(bootstrap->rank, false); /* PMIx has this one without the launcher */
    CHECK(fetch_finish(slow, false, &value) == PMIX_OPERATION_IN_PROGRESS);
    CHECK(fetch_finish(slow, true, &value) == PMIX_ERR_TIMEOUT);
    post_as_rank("asked");
    finish(bootstrap);
}

/* On two hosts, which take the ranks in turn. Only a large job has lookups pending, and only for the other host. */
static void nodes(void)
{
    bootstrap_t *bootstrap = start(PREFETCH_AUTO);
    const int size = bootstrap->size, count = MIN(size, 16);
    int waiting = 0;

    for (int rank = 0; rank < size; rank++)
        CHECK(bootstrap->ops->node_of(bootstrap, rank) == bootstrap->ops->node_of(bootstrap, rank % 2));
    /* The exchange has brought the other host's addresses to this one's server. */
    fetch_succeeds((bootstrap->rank + 1) % size, true);
    for (int i = 0; i < count; i++) {
        const int rank = (bootstrap->rank + i) % size;
        const comm_status_t status = look_up(bootstrap, rank, false);

        CHECK(status == COMM_OK || (status == COMM_PENDING && size > SMALL_JOB && i % 2));
        waiting += status == COMM_PENDING;
    }
    for (int i = 0; i < count && waiting; i++)
        OK(poll_for(bootstrap, (bootstrap->rank + i) % size));
    finish(bootstrap);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {{"prefetched", prefetched}, {"pending", pending}, {"closed", closed}, {"lost", lost},
                     {"backlog", backlog},       {"nodes", nodes}};

    for (size_t i = 0; argc == 2 && i < JOB_COUNT(scenarios); i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].run();
            return passed();
        }
    }
    return 2;
}
