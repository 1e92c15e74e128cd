/*
 * Even PMIx_Get_nb can block: it first reads the store that some servers share with their clients, under a lock that
 * a stopped server may be holding. So requests that must not block are issued by a thread, which lasts only while
 * there are some in its queue.
 */
#include "transport/bootstrap/fetch.h"

#include <pthread.h>

#include "base/list.h"
#include "base/system.h"
#include "transport/bootstrap.h"
#include "transport/bootstrap/events.h"

/* A wait looks this often whether the launcher is still there. */
#define WAIT_SLICE (100 * MILLISECOND)
#define QUIESCE_TIME (2 * SECOND)

typedef enum {
    FETCH_QUEUED,
    FETCH_ISSUED,
    FETCH_CANCELED, /* while PMIx had it, so the answer frees it */
    FETCH_ANSWERED
} fetch_state_t;

struct fetch {
    list_t link; /* in `queued` or `issued` */
    fetch_state_t state;
    fetch_params_t params; /* PMIx reads these until it answers */
    pmix_info_t info[2];
    size_t info_count;
    nanos_t tested_at, waited;
    uint64_t answers_seen; /* `fetches.answers` when `waited` was 0 */
    pmix_status_t code;
    pmix_value_t *value;
};

/* The lock covers every request too. It is never held across a call that waits for PMIx. */
static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    list_t queued, issued;
    uint64_t answers; /* so far, to any request */
    bool thread_running;
} fetches = {.lock = PTHREAD_MUTEX_INITIALIZER,
             .queued = {&fetches.queued, &fetches.queued},
             .issued = {&fetches.issued, &fetches.issued}};

void fetch_open(void)
{
    system_cond_init(&fetches.changed);
}

static bool wait_for_change(nanos_t deadline)
{
    return system_cond_wait(&fetches.changed, &fetches.lock, deadline);
}

/* With the lock held. */
static void release(fetch_t *fetch)
{
    if (fetch->state == FETCH_ISSUED) {
        fetch->state = FETCH_CANCELED;
        return;
    }
    list_remove(&fetch->link);
    if (fetch->value)
        PMIX_VALUE_RELEASE(fetch->value);
    free(fetch);
}

static void on_answer(pmix_status_t code, pmix_value_t *value, void *arg)
{
    fetch_t *fetch = arg;

    pthread_mutex_lock(&fetches.lock);
    fetches.answers++;
    if (fetch->state == FETCH_CANCELED) {
        release(fetch);
    } else {
        fetch->state = FETCH_ANSWERED;
        fetch->code = code == PMIX_SUCCESS ? PMIX_ERR_NOT_FOUND : code;
        if (code == PMIX_SUCCESS && value) {
            PMIX_VALUE_CREATE(fetch->value, 1);
            fetch->code = fetch->value ? PMIx_Value_xfer(fetch->value, value) : PMIX_ERR_NOMEM;
        }
        pthread_cond_broadcast(&fetches.changed);
    }
    pthread_mutex_unlock(&fetches.lock);
    /* PMIx 4 gives the value away; later versions lend it. */
    if (value && bootstrap_version()[0] == '4')
        PMIX_VALUE_RELEASE(value);
}

/* With the lock held, which it releases meanwhile. */
static void issue(fetch_t *fetch)
{
    const fetch_params_t *params = &fetch->params;

    fetch->state = FETCH_ISSUED;
    list_remove(&fetch->link);
    list_append(&fetches.issued, &fetch->link);
    pthread_mutex_unlock(&fetches.lock);
    const pmix_status_t code = PMIx_Get_nb(&params->proc, params->key, fetch->info_count ? fetch->info : NULL,
                                           fetch->info_count, on_answer, fetch);
    if (code != PMIX_SUCCESS)
        on_answer(code, NULL, fetch);
    pthread_mutex_lock(&fetches.lock);
}

static void *issue_queued(void *unused)
{
    pthread_mutex_lock(&fetches.lock);
    while (!list_empty(&fetches.queued))
        issue(CONTAINER_OF(fetches.queued.next, fetch_t, link));
    fetches.thread_running = false;
    pthread_cond_broadcast(&fetches.changed);
    pthread_mutex_unlock(&fetches.lock);
    return unused;
}

/* With the lock held. */
static bool run_thread(void)
{
    pthread_t thread;

    if (!fetches.thread_running && system_start_thread(&thread, issue_queued, NULL) == 0) {
        pthread_detach(thread);
        fetches.thread_running = true;
    }
    return fetches.thread_running;
}

fetch_t *fetch_start(const fetch_params_t *params, bool may_block)
{
    fetch_t *fetch = malloc(sizeof *fetch);

    if (!fetch)
        return NULL;
    *fetch = (fetch_t){.state = FETCH_QUEUED, .params = *params, .tested_at = system_now()};
    if (params->immediate)
        PMIx_Info_load(&fetch->info[fetch->info_count++], PMIX_IMMEDIATE, &params->immediate, PMIX_BOOL);
    /* PMIx 4.2 ignores PMIX_GET_REFRESH_CACHE for a rank on this node. But it keeps its copies outside any scope, so
     * naming one takes the request to the server. */
    if (params->fresh)
        PMIx_Info_load(&fetch->info[fetch->info_count++], PMIX_DATA_SCOPE, &(pmix_scope_t){PMIX_LOCAL}, PMIX_SCOPE);
    pthread_mutex_lock(&fetches.lock);
    fetch->answers_seen = fetches.answers;
    list_append(&fetches.queued, &fetch->link);
    if (may_block) {
        issue(fetch);
    } else if (!run_thread()) {
        release(fetch);
        fetch = NULL;
    }
    pthread_mutex_unlock(&fetches.lock);
    return fetch; // NOLINT(clang-analyzer-unix.Malloc): an answer frees only a request that was canceled
}

/* With the lock held. */
static pmix_status_t test(fetch_t *fetch)
{
    const nanos_t now = system_now();

    /* A long gap counts only in part: the whole job may have been suspended, and the launcher with it. */
    fetch->waited += MIN(now - fetch->tested_at, SECOND);
    fetch->tested_at = now;
    /* A launcher that answers other requests is working through a backlog. */
    if (fetch->answers_seen != fetches.answers) {
        fetch->answers_seen = fetches.answers;
        fetch->waited = 0;
    }
    if (fetch->state == FETCH_ANSWERED && fetch->code == PMIX_SUCCESS)
        return PMIX_SUCCESS;
    if (events_launcher_lost())
        return PMIX_ERR_LOST_CONNECTION;
    if (fetch->state == FETCH_ANSWERED)
        return fetch->code;
    return fetch->waited < fetch->params.patience ? PMIX_OPERATION_IN_PROGRESS : PMIX_ERR_TIMEOUT;
}

pmix_status_t fetch_finish(fetch_t *fetch, bool wait, pmix_value_t **value)
{
    pmix_status_t code;

    pthread_mutex_lock(&fetches.lock);
    while ((code = test(fetch)) == PMIX_OPERATION_IN_PROGRESS && wait)
        wait_for_change(fetch->tested_at + WAIT_SLICE);
    if (code == PMIX_SUCCESS) {
        *value = fetch->value;
        fetch->value = NULL;
    }
    if (code != PMIX_OPERATION_IN_PROGRESS)
        release(fetch);
    pthread_mutex_unlock(&fetches.lock);
    return code;
}

void fetch_cancel(fetch_t *fetch)
{
    pthread_mutex_lock(&fetches.lock);
    release(fetch);
    pthread_mutex_unlock(&fetches.lock);
}

bool fetch_quiesce(void)
{
    const nanos_t deadline = system_now() + QUIESCE_TIME;

    pthread_mutex_lock(&fetches.lock);
    while (fetches.thread_running && wait_for_change(deadline))
        continue;
    const bool idle = !fetches.thread_running;
    pthread_mutex_unlock(&fetches.lock);
    return idle;
}
