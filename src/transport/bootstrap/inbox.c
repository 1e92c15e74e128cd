#include "transport/bootstrap/inbox.h"

#include <pthread.h>

#include "base/system.h"
#include "transport/bootstrap.h"

#define CENSUS_INTERVAL (250 * MILLISECOND)

/* A call whose answer comes on PMIx's thread, perhaps after its caller has given up. */
typedef struct {
    bool pending;
    pmix_status_t code;
} call_t;

typedef struct {
    call_t call;
    bool abandoned; /* the answer frees it */
    pmix_value_t *value;
    pmix_proc_t proc; /* PMIx reads these three until it answers */
    pmix_key_t key;
    pmix_info_t info;
} fetch_t;

/* What PMIx's thread tells the others. */
static struct {
    pmix_proc_t self; /* these three never change once open */
    int size;
    bool events_lost;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool lost; /* the launcher is gone */
    int gone;  /* the first rank to end, or -1 */
    int *dead;
    size_t count;
    call_t fence, subscription;
    call_t census;
    nanos_t next_census;
} inbox = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER, .gone = -1};

/* With the inbox locked. False once the deadline has passed or nothing more can come. */
static bool inbox_wait(nanos_t deadline)
{
    const struct timespec until = {(time_t)(deadline / SECOND), (long)(deadline % SECOND)};

    return !inbox.lost && pthread_cond_clockwait(&inbox.changed, &inbox.lock, CLOCK_MONOTONIC, &until) == 0;
}

/* With the inbox locked. */
static void inbox_add(const pmix_proc_t *proc, bool died)
{
    if (!PMIX_CHECK_NSPACE(proc->nspace, inbox.self.nspace) || proc->rank >= (pmix_rank_t)inbox.size ||
        proc->rank == inbox.self.rank)
        return;
    const int rank = (int)proc->rank;
    if (inbox.gone < 0)
        inbox.gone = rank;
    for (size_t i = 0; i < inbox.count; i++)
        if (inbox.dead[i] == rank)
            return;
    /* Without memory the news is dropped; the lanes notice a death too. */
    int *grown = died ? realloc(inbox.dead, (inbox.count + 1) * sizeof *grown) : NULL;
    if (grown) {
        inbox.dead = grown;
        grown[inbox.count++] = rank;
    }
}

int inbox_next_death(size_t *cursor)
{
    pthread_mutex_lock(&inbox.lock);
    const int rank = *cursor < inbox.count ? inbox.dead[(*cursor)++] : -1;
    pthread_mutex_unlock(&inbox.lock);
    return rank;
}

static void on_event(size_t id, pmix_status_t code, const pmix_proc_t *source, pmix_info_t info[], size_t count,
                     pmix_info_t *results, size_t result_count, pmix_event_notification_cbfunc_fn_t next, void *arg)
{
    const pmix_proc_t *proc = NULL;

    (void)id, (void)source, (void)results, (void)result_count;
    for (size_t i = 0; i < count; i++)
        if (PMIX_CHECK_KEY(&info[i], PMIX_EVENT_AFFECTED_PROC) && info[i].value.type == PMIX_PROC)
            proc = info[i].value.data.proc;
    pthread_mutex_lock(&inbox.lock);
    if (code == PMIX_ERR_LOST_CONNECTION)
        inbox.lost = true;
    else if (proc)
        inbox_add(proc, code != PMIX_EVENT_PROC_TERMINATED);
    pthread_cond_broadcast(&inbox.changed);
    pthread_mutex_unlock(&inbox.lock);
    /* The chain goes on, since an MPI in this process may have handlers too. */
    if (next)
        next(PMIX_SUCCESS, NULL, 0, NULL, NULL, arg);
}

static void on_done(pmix_status_t code, void *arg)
{
    pthread_mutex_lock(&inbox.lock);
    *(call_t *)arg = (call_t){.code = code};
    pthread_cond_broadcast(&inbox.changed);
    pthread_mutex_unlock(&inbox.lock);
}

static void on_subscribed(pmix_status_t code, size_t id, void *arg)
{
    (void)id;
    on_done(code, arg);
}

void inbox_open(const pmix_proc_t *self, int size, nanos_t deadline)
{
    static pmix_status_t codes[] = {
        PMIX_ERR_LOST_CONNECTION,      PMIX_ERR_PROC_ABORTED,       PMIX_ERR_PROC_ABORTED_BY_SIG,
        PMIX_ERR_PROC_TERM_WO_SYNC,    PMIX_ERR_PROC_KILLED_BY_CMD, PMIX_ERR_PROC_FAILED_TO_START,
        PMIX_ERR_PROC_REQUESTED_ABORT, PMIX_ERR_EXIT_NONZERO_TERM,  PMIX_EVENT_PROC_TERMINATED,
    };

    inbox.self = *self;
    inbox.size = size;
    inbox.events_lost = getenv("OMPI_MCA_orte_enable_recovery") != NULL;
    inbox.subscription.pending = true;
    /* A launcher without events still runs jobs, so a refusal is no error. */
    if (PMIx_Register_event_handler(codes, COUNT_OF(codes), NULL, 0, on_event, on_subscribed, &inbox.subscription) < 0)
        return;
    pthread_mutex_lock(&inbox.lock);
    while (inbox.subscription.pending && inbox_wait(deadline))
        continue;
    pthread_mutex_unlock(&inbox.lock);
}

/* Open MPI 4.1 wraps each row in a pmix_info_t. */
static const pmix_proc_info_t *census_row(const pmix_data_array_t *table, size_t index)
{
    if (table->type != PMIX_INFO)
        return table->type == PMIX_PROC_INFO ? (const pmix_proc_info_t *)table->array + index : NULL;
    const pmix_value_t *value = &((const pmix_info_t *)table->array)[index].value;
    return value->type == PMIX_PROC_INFO ? value->data.pinfo : NULL;
}

static void on_census(pmix_status_t code, pmix_info_t *info, size_t count, void *arg, pmix_release_cbfunc_t release,
                      void *release_arg)
{
    const bool valid = code == PMIX_SUCCESS && count > 0 && info->value.type == PMIX_DATA_ARRAY;
    const pmix_data_array_t *table = valid ? info->value.data.darray : NULL;

    pthread_mutex_lock(&inbox.lock);
    for (size_t i = 0; table && i < table->size; i++) {
        const pmix_proc_info_t *row = census_row(table, i);

        if (row && row->state > PMIX_PROC_STATE_ERROR && row->state != PMIX_PROC_STATE_MIGRATING)
            inbox_add(&row->proc, true);
    }
    pthread_mutex_unlock(&inbox.lock);
    on_done(code, arg);
    if (release)
        release(release_arg);
}

/* Asks for the state of every rank, without waiting for the answer. Events are not enough: Open MPI 5 keeps none
 * for a rank that connects later, and PMIx 4.2 refuses to deliver those of Open MPI 4.1. */
static void take_census(void)
{
    static char *keys[] = {PMIX_QUERY_PROC_TABLE, NULL};
    static pmix_info_t qualifiers[] = {
        {.key = PMIX_NSPACE, .value = {.type = PMIX_STRING, .data.string = inbox.self.nspace}},
        {.key = PMIX_QUERY_REFRESH_CACHE, .value = {.type = PMIX_BOOL, .data.flag = true}},
    };
    static pmix_query_t query = {keys, qualifiers, COUNT_OF(qualifiers)};
    const nanos_t now = system_now();

    pthread_mutex_lock(&inbox.lock);
    const bool due = inbox.size <= SMALL_JOB && now >= inbox.next_census && !inbox.census.pending &&
                     inbox.census.code == PMIX_SUCCESS;
    if (due) {
        inbox.census.pending = true;
        inbox.next_census = now + CENSUS_INTERVAL;
    }
    pthread_mutex_unlock(&inbox.lock);
    const pmix_status_t code = due ? PMIx_Query_info_nb(&query, 1, on_census, &inbox.census) : PMIX_SUCCESS;
    if (code != PMIX_SUCCESS)
        on_done(code, &inbox.census);
}

void inbox_poll(void)
{
    if (inbox.events_lost)
        take_census();
}

/* With the inbox locked. Waits for the fence, if `fence`, or else for a rank to end. */
static pmix_status_t inbox_await(bool fence, nanos_t deadline)
{
    while ((!fence || inbox.fence.pending) && inbox.gone < 0) {
        const nanos_t now = system_now();

        if (inbox.lost || now >= deadline)
            return inbox.lost ? PMIX_ERR_LOST_CONNECTION : PMIX_ERR_TIMEOUT;
        if (inbox_wait(MIN(deadline, now + CENSUS_INTERVAL)))
            continue;
        pthread_mutex_unlock(&inbox.lock);
        take_census();
        pthread_mutex_lock(&inbox.lock);
    }
    return inbox.fence.pending ? PMIX_ERR_PARTIAL_SUCCESS : PMIX_SUCCESS;
}

static void on_fetched(pmix_status_t code, pmix_value_t *value, void *arg)
{
    fetch_t *fetch = arg;

    pthread_mutex_lock(&inbox.lock);
    if (fetch->abandoned) {
        free(fetch);
    } else {
        if (code == PMIX_SUCCESS && value) {
            PMIX_VALUE_CREATE(fetch->value, 1);
            code = fetch->value ? PMIx_Value_xfer(fetch->value, value) : PMIX_ERR_NOMEM;
        }
        fetch->call = (call_t){.code = code};
        pthread_cond_broadcast(&inbox.changed);
    }
    pthread_mutex_unlock(&inbox.lock);
    /* PMIx 4 gives the value away; later versions lend it. */
    if (value && bootstrap_version()[0] == '4')
        PMIX_VALUE_RELEASE(value);
}

pmix_status_t inbox_fetch(const pmix_proc_t *proc, const char *key, bool immediate, nanos_t patience,
                          pmix_value_t **value)
{
    const nanos_t deadline = system_now() + patience;
    fetch_t *fetch = malloc(sizeof *fetch);
    if (!fetch)
        return PMIX_ERR_NOMEM;

    *fetch = (fetch_t){.call.pending = true, .proc = *proc};
    snprintf(fetch->key, sizeof fetch->key, "%s", key);
    PMIx_Info_load(&fetch->info, PMIX_IMMEDIATE, &immediate, PMIX_BOOL);
    pmix_status_t code =
        PMIx_Get_nb(&fetch->proc, fetch->key, immediate ? &fetch->info : NULL, immediate, on_fetched, fetch);
    if (code != PMIX_SUCCESS) {
        free(fetch);
        return code;
    }

    pthread_mutex_lock(&inbox.lock);
    while (fetch->call.pending && inbox_wait(deadline))
        continue;
    if (fetch->call.pending) {
        fetch->abandoned = true;
        code = inbox.lost ? PMIX_ERR_LOST_CONNECTION : PMIX_ERR_TIMEOUT;
    } else {
        code = fetch->call.code;
        if (code == PMIX_SUCCESS)
            *value = fetch->value;
        else if (fetch->value)
            PMIX_VALUE_RELEASE(fetch->value);
        free(fetch);
    }
    pthread_mutex_unlock(&inbox.lock);
    return code;
}

pmix_status_t inbox_fence(bool collect, nanos_t deadline)
{
    static pmix_info_t info; /* PMIx may read it until the fence ends */

    pthread_mutex_lock(&inbox.lock);
    /* A fence that an earlier init gave up on would count this rank twice. */
    pmix_status_t code = inbox_await(true, deadline);
    if (code == PMIX_SUCCESS && inbox.gone >= 0)
        code = PMIX_ERR_PARTIAL_SUCCESS;
    if (code == PMIX_SUCCESS)
        inbox.fence.pending = true;
    pthread_mutex_unlock(&inbox.lock);
    if (code != PMIX_SUCCESS)
        return code;

    PMIx_Info_load(&info, PMIX_COLLECT_DATA, &collect, PMIX_BOOL);
    code = PMIx_Fence_nb(NULL, 0, &info, 1, on_done, &inbox.fence);
    if (code != PMIX_SUCCESS)
        on_done(code == PMIX_OPERATION_SUCCEEDED ? PMIX_SUCCESS : code, &inbox.fence);

    pthread_mutex_lock(&inbox.lock);
    code = inbox_await(true, deadline);
    if (code == PMIX_SUCCESS)
        code = inbox.fence.code;
    pthread_mutex_unlock(&inbox.lock);
    return code;
}

int inbox_first_gone(nanos_t patience)
{
    const nanos_t deadline = system_now() + patience;

    pthread_mutex_lock(&inbox.lock);
    inbox_await(false, deadline);
    int rank = inbox.gone;
    pthread_mutex_unlock(&inbox.lock);
    return rank;
}
