#include "transport/bootstrap/events.h"

#include <pthread.h>
#include <unistd.h>

#include "base/map.h"
#include "base/system.h"
#include "transport/bootstrap.h"

#define QUERY_INTERVAL (250 * MILLISECOND)

/* A call whose answer comes on PMIx's thread, perhaps after its caller has given up. */
typedef struct {
    bool pending;
    pmix_status_t code;
} call_t;

/* What PMIx's thread tells the others. */
static struct {
    pmix_proc_t self; /* these three never change once open */
    int size;
    bool undelivered; /* this launcher's events do not arrive */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool lost;       /* the launcher is gone */
    int first_ended; /* a rank, or -1 */
    list_t watches;
    bool warned; /* of its loss */
    int *dead;
    size_t count;
    call_t fence, subscription;
    call_t query;
    nanos_t next_query;
    unsigned job_watchers;
    map_t ended_jobs; /* a set, of the hashes of their names */
} events = {.lock = PTHREAD_MUTEX_INITIALIZER, .first_ended = -1, .watches = {&events.watches, &events.watches}};

/* With the lock held. False once the deadline has passed or nothing more can come. */
static bool wait_for_change(nanos_t deadline)
{
    return !events.lost && system_cond_wait(&events.changed, &events.lock, deadline);
}

/* With the lock held. */
static void record_end(const pmix_proc_t *proc, bool died)
{
    /* Without memory the report is dropped, and the spawn times out. */
    if (events.job_watchers)
        (void)map_put(&events.ended_jobs, hash_text(0, proc->nspace), &events);
    if (!PMIX_CHECK_NSPACE(proc->nspace, events.self.nspace) || proc->rank >= (pmix_rank_t)events.size ||
        proc->rank == events.self.rank)
        return;
    const int rank = (int)proc->rank;
    if (events.first_ended < 0)
        events.first_ended = rank;
    for (size_t i = 0; i < events.count; i++)
        if (events.dead[i] == rank)
            return;
    /* Without memory the report is dropped; the lanes notice a death too. */
    int *grown = died ? realloc(events.dead, (events.count + 1) * sizeof *grown) : NULL;
    if (grown) {
        events.dead = grown;
        grown[events.count++] = rank;
    }
}

/* With the lock held. */
static void act_on_loss(void)
{
    if (!events.lost || list_empty(&events.watches))
        return;
    LIST_EACH (node, &events.watches) {
        const launcher_watch_t *watch = CONTAINER_OF(node, launcher_watch_t, link);

        if (watch->exits) {
            log_line(&watch->log, LOG_ERROR, "the launcher has gone, so this rank exits (COMM_LAUNCHER_LOST=exit)");
            /* Not exit: the program's threads are running, and may hold locks that its exit handlers need. */
            _exit(EXIT_FAILURE);
        }
    }
    if (!events.warned)
        log_line(&CONTAINER_OF(events.watches.next, launcher_watch_t, link)->log, LOG_WARN,
                 "the launcher has gone, and this rank runs on; COMM_LAUNCHER_LOST=exit would end it");
    events.warned = true;
}

void events_watch_launcher(launcher_watch_t *watch)
{
    pthread_mutex_lock(&events.lock);
    list_append(&events.watches, &watch->link);
    act_on_loss();
    pthread_mutex_unlock(&events.lock);
}

void events_unwatch_launcher(launcher_watch_t *watch)
{
    pthread_mutex_lock(&events.lock);
    list_remove(&watch->link);
    pthread_mutex_unlock(&events.lock);
}

void events_note_launcher_lost(void)
{
    pthread_mutex_lock(&events.lock);
    events.lost = true;
    act_on_loss();
    pthread_mutex_unlock(&events.lock);
}

bool events_launcher_lost(void)
{
    pthread_mutex_lock(&events.lock);
    const bool lost = events.lost;
    pthread_mutex_unlock(&events.lock);
    return lost;
}

void events_watch_jobs(bool on)
{
    pthread_mutex_lock(&events.lock);
    if (on) {
        events.job_watchers++;
    } else if (--events.job_watchers == 0) {
        map_destroy(&events.ended_jobs);
        events.ended_jobs = (map_t){0};
    }
    pthread_mutex_unlock(&events.lock);
}

bool events_job_has_ended(const char *name)
{
    pthread_mutex_lock(&events.lock);
    const bool ended = map_get(&events.ended_jobs, hash_text(0, name)) != NULL;
    pthread_mutex_unlock(&events.lock);
    return ended;
}

int events_next_death(size_t *cursor)
{
    pthread_mutex_lock(&events.lock);
    const int rank = *cursor < events.count ? events.dead[(*cursor)++] : -1;
    pthread_mutex_unlock(&events.lock);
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
    pthread_mutex_lock(&events.lock);
    if (code == PMIX_ERR_LOST_CONNECTION)
        events.lost = true;
    else if (proc)
        record_end(proc, code != PMIX_EVENT_PROC_TERMINATED && code != PMIX_EVENT_JOB_END);
    act_on_loss();
    pthread_cond_broadcast(&events.changed);
    pthread_mutex_unlock(&events.lock);
    /* The chain goes on, since an MPI in this process may have handlers too. */
    if (next)
        next(PMIX_SUCCESS, NULL, 0, NULL, NULL, arg);
}

static void on_done(pmix_status_t code, void *arg)
{
    pthread_mutex_lock(&events.lock);
    *(call_t *)arg = (call_t){.code = code};
    pthread_cond_broadcast(&events.changed);
    pthread_mutex_unlock(&events.lock);
}

static void on_subscribed(pmix_status_t code, size_t id, void *arg)
{
    (void)id;
    on_done(code, arg);
}

void events_open(const pmix_proc_t *self, int size, nanos_t deadline)
{
    static pmix_status_t codes[] = {
        PMIX_ERR_LOST_CONNECTION,      PMIX_ERR_PROC_ABORTED,
        PMIX_ERR_PROC_ABORTED_BY_SIG,  PMIX_ERR_PROC_TERM_WO_SYNC,
        PMIX_ERR_PROC_KILLED_BY_CMD,   PMIX_ERR_PROC_FAILED_TO_START,
        PMIX_ERR_PROC_REQUESTED_ABORT, PMIX_ERR_EXIT_NONZERO_TERM,
        PMIX_EVENT_PROC_TERMINATED,    PMIX_EVENT_JOB_END,
    };

    system_cond_init(&events.changed);
    events.self = *self;
    events.size = size;
    events.undelivered = getenv("OMPI_MCA_orte_enable_recovery") != NULL;
    events.subscription.pending = true;
    /* A launcher without events still runs jobs, so a refusal is no error. */
    if (PMIx_Register_event_handler(codes, COUNT_OF(codes), NULL, 0, on_event, on_subscribed, &events.subscription) < 0)
        return;
    pthread_mutex_lock(&events.lock);
    while (events.subscription.pending && wait_for_change(deadline))
        continue;
    pthread_mutex_unlock(&events.lock);
}

/* Open MPI 4.1 wraps each row in a pmix_info_t. */
static const pmix_proc_info_t *table_row(const pmix_data_array_t *table, size_t index)
{
    if (table->type != PMIX_INFO)
        return table->type == PMIX_PROC_INFO ? (const pmix_proc_info_t *)table->array + index : NULL;
    const pmix_value_t *value = &((const pmix_info_t *)table->array)[index].value;
    return value->type == PMIX_PROC_INFO ? value->data.pinfo : NULL;
}

static void on_table(pmix_status_t code, pmix_info_t *info, size_t count, void *arg, pmix_release_cbfunc_t release,
                     void *release_arg)
{
    const bool valid = code == PMIX_SUCCESS && count > 0 && info->value.type == PMIX_DATA_ARRAY;
    const pmix_data_array_t *table = valid ? info->value.data.darray : NULL;

    pthread_mutex_lock(&events.lock);
    for (size_t i = 0; table && i < table->size; i++) {
        const pmix_proc_info_t *row = table_row(table, i);

        if (row && row->state > PMIX_PROC_STATE_ERROR && row->state != PMIX_PROC_STATE_MIGRATING)
            record_end(&row->proc, true);
    }
    pthread_mutex_unlock(&events.lock);
    on_done(code, arg);
    if (release)
        release(release_arg);
}

/* Asks for the state of every rank, without waiting for the answer. Events are not enough: Open MPI 5 keeps none
 * for a rank that connects later, and PMIx 4.2 refuses to deliver those of Open MPI 4.1. */
static void query_ranks(void)
{
    static char *keys[] = {PMIX_QUERY_PROC_TABLE, NULL};
    static pmix_info_t qualifiers[] = {
        {.key = PMIX_NSPACE, .value = {.type = PMIX_STRING, .data.string = events.self.nspace}},
        {.key = PMIX_QUERY_REFRESH_CACHE, .value = {.type = PMIX_BOOL, .data.flag = true}},
    };
    static pmix_query_t query = {keys, qualifiers, COUNT_OF(qualifiers)};
    const nanos_t now = system_now();

    pthread_mutex_lock(&events.lock);
    const bool due = events.size <= SMALL_JOB && now >= events.next_query && !events.query.pending &&
                     events.query.code == PMIX_SUCCESS;
    if (due) {
        events.query.pending = true;
        events.next_query = now + QUERY_INTERVAL;
    }
    pthread_mutex_unlock(&events.lock);
    const pmix_status_t code = due ? PMIx_Query_info_nb(&query, 1, on_table, &events.query) : PMIX_SUCCESS;
    if (code != PMIX_SUCCESS)
        on_done(code, &events.query);
}

void events_poll(void)
{
    if (events.undelivered)
        query_ranks();
}

/* With the lock held. Waits for the fence, if `fence`, or else for a rank to end. */
static pmix_status_t wait_for_fence_or_end(bool fence, nanos_t deadline)
{
    while ((!fence || events.fence.pending) && events.first_ended < 0) {
        const nanos_t now = system_now();

        if (events.lost || now >= deadline)
            return events.lost ? PMIX_ERR_LOST_CONNECTION : PMIX_ERR_TIMEOUT;
        if (wait_for_change(MIN(deadline, now + QUERY_INTERVAL)))
            continue;
        pthread_mutex_unlock(&events.lock);
        query_ranks();
        pthread_mutex_lock(&events.lock);
    }
    return events.fence.pending ? PMIX_ERR_PARTIAL_SUCCESS : PMIX_SUCCESS;
}

pmix_status_t events_fence(bool collect, nanos_t deadline)
{
    static pmix_info_t info; /* PMIx may read it until the fence ends */

    pthread_mutex_lock(&events.lock);
    /* A fence that an earlier init gave up on would count this rank twice. */
    pmix_status_t code = wait_for_fence_or_end(true, deadline);
    if (code == PMIX_SUCCESS && events.first_ended >= 0)
        code = PMIX_ERR_PARTIAL_SUCCESS;
    if (code == PMIX_SUCCESS)
        events.fence.pending = true;
    pthread_mutex_unlock(&events.lock);
    if (code != PMIX_SUCCESS)
        return code;

    PMIx_Info_load(&info, PMIX_COLLECT_DATA, &collect, PMIX_BOOL);
    code = PMIx_Fence_nb(NULL, 0, &info, 1, on_done, &events.fence);
    if (code != PMIX_SUCCESS)
        on_done(code == PMIX_OPERATION_SUCCEEDED ? PMIX_SUCCESS : code, &events.fence);

    pthread_mutex_lock(&events.lock);
    code = wait_for_fence_or_end(true, deadline);
    if (code == PMIX_SUCCESS)
        code = events.fence.code;
    pthread_mutex_unlock(&events.lock);
    return code;
}

int events_first_ended(nanos_t patience)
{
    const nanos_t deadline = system_now() + patience;

    pthread_mutex_lock(&events.lock);
    wait_for_fence_or_end(false, deadline);
    int rank = events.first_ended;
    pthread_mutex_unlock(&events.lock);
    return rank;
}
