#include "transport/bootstrap_session.h"

#include <pthread.h>
#include <signal.h>

#include "base/error.h"
#include "base/system.h"

#define EVENT_REFUSED (PMIX_EXTERNAL_ERR_BASE - 0xc033)
#define ROUND_KEY "comm.round"
#define POLL_INTERVAL (200 * MILLISECOND)

/* A call whose answer comes on PMIx's thread, perhaps after its caller has given up. */
typedef struct {
    bool pending;
    pmix_status_t code;
} call_t;

/* Held across blocking PMIx calls, so never taken on PMIx's thread. */
static struct {
    pthread_mutex_t lock;
    pid_t owner; /* 0 until connected */
    pmix_proc_t self;
    bootstrap_t job;
    uint32_t rounds, users;
    bool must_poll;
} session = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* What PMIx's thread tells the others. */
static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool lost; /* the launcher is gone */
    int gone;  /* the first rank to end, or -1 */
    news_t *news;
    size_t count;
    call_t fence, subscription;
    size_t handler;
    nanos_t next_poll;
} inbox = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER, .gone = -1};

const char *bootstrap_version(void)
{
    const char *text = PMIx_Get_version();
    static _Thread_local char number[16];

    return sscanf(text, "%*[^0-9]%15[0-9.]", number) == 1 ? number : text;
}

comm_status_t session_error(pmix_status_t code, const char *what)
{
    switch (code) {
    case PMIX_ERR_NOMEM:
    case PMIX_ERR_OUT_OF_RESOURCE:
        return error_set(COMM_ERR_NO_MEMORY, "%s: PMIx is out of memory or descriptors", what);
    case PMIX_ERR_TIMEOUT:
        return error_set(COMM_ERR_TIMEOUT, "%s: the launcher did not answer in time", what);
    case PMIX_ERR_UNREACH:
    case PMIX_ERR_LOST_CONNECTION:
    case PMIX_ERR_COMM_FAILURE:
        return error_set(COMM_ERR_UNREACHABLE, "%s: the launcher that set PMIX_NAMESPACE is gone or out of reach",
                         what);
    case PMIX_ERR_PARTIAL_SUCCESS:
        return error_set(COMM_ERR_PEER_FAILED, "%s: a rank died, and the launcher does not say which", what);
    case PMIX_ERR_NOT_FOUND:
        return error_set(COMM_ERR_UNREACHABLE, "%s: the launcher does not have it", what);
    default:
        return error_set(COMM_ERR_IO, "%s: PMIx reports %s", what, PMIx_Error_string(code));
    }
}

/* With the inbox locked. False once the deadline has passed or nothing more can come. */
static bool inbox_wait(nanos_t deadline)
{
    const struct timespec until = {(time_t)(deadline / SECOND), (long)(deadline % SECOND)};

    return !inbox.lost && pthread_cond_clockwait(&inbox.changed, &inbox.lock, CLOCK_MONOTONIC, &until) == 0;
}

/* With the inbox locked. Waits for the fence, if `fence`, or else for a rank to end. */
static pmix_status_t inbox_await(bool fence, nanos_t deadline)
{
    while ((!fence || inbox.fence.pending) && inbox.gone < 0) {
        const nanos_t now = system_now();

        if (inbox.lost || now >= deadline)
            return inbox.lost ? PMIX_ERR_LOST_CONNECTION : PMIX_ERR_TIMEOUT;
        if (inbox_wait(MIN(deadline, now + POLL_INTERVAL)))
            continue;
        pthread_mutex_unlock(&inbox.lock);
        session_poll();
        pthread_mutex_lock(&inbox.lock);
    }
    return inbox.fence.pending ? PMIX_ERR_PARTIAL_SUCCESS : PMIX_SUCCESS;
}

static void inbox_add(news_t news)
{
    if (news.kind != NEWS_REFUSED && inbox.gone < 0)
        inbox.gone = news.rank;
    for (size_t i = 0; i < inbox.count; i++)
        if (inbox.news[i].kind == news.kind && inbox.news[i].rank == news.rank && inbox.news[i].round == news.round)
            return;
    /* Without memory the item is dropped; the lanes notice a death too. */
    news_t *grown = realloc(inbox.news, (inbox.count + 1) * sizeof *grown);
    if (grown) {
        inbox.news = grown;
        grown[inbox.count++] = news;
    }
}

bool session_next_news(size_t *cursor, news_kind_t kind, news_t *news)
{
    bool found = false;

    pthread_mutex_lock(&inbox.lock);
    while (!found && *cursor < inbox.count) {
        *news = inbox.news[(*cursor)++];
        found = news->kind == kind;
    }
    pthread_mutex_unlock(&inbox.lock);
    return found;
}

static void on_event(size_t id, pmix_status_t code, const pmix_proc_t *source, pmix_info_t info[], size_t count,
                     pmix_info_t *results, size_t result_count, pmix_event_notification_cbfunc_fn_t next, void *arg)
{
    news_t news = {.kind = code == EVENT_REFUSED ? NEWS_REFUSED : NEWS_DIED};
    const pmix_proc_t *proc = NULL;

    (void)id, (void)source, (void)results, (void)result_count;
    if (code == PMIX_EVENT_PROC_TERMINATED)
        news.kind = NEWS_EXITED;
    for (size_t i = 0; i < count; i++) {
        if (PMIX_CHECK_KEY(&info[i], PMIX_EVENT_AFFECTED_PROC) && info[i].value.type == PMIX_PROC)
            proc = info[i].value.data.proc;
        else if (PMIX_CHECK_KEY(&info[i], ROUND_KEY))
            news.round = info[i].value.data.uint32;
    }
    pthread_mutex_lock(&inbox.lock);
    if (code == PMIX_ERR_LOST_CONNECTION) {
        inbox.lost = true;
    } else if (proc && PMIX_CHECK_NSPACE(proc->nspace, session.self.nspace) &&
               proc->rank < (pmix_rank_t)session.job.size && proc->rank != session.self.rank) {
        news.rank = (int)proc->rank;
        inbox_add(news);
    }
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
    pthread_mutex_lock(&inbox.lock);
    inbox.handler = id;
    pthread_mutex_unlock(&inbox.lock);
    on_done(code, arg);
}

static void on_unsubscribed(pmix_status_t code, void *arg)
{
    (void)code, (void)arg;
}

/* A launcher without events still runs jobs, so a refusal is no error. */
static void subscribe(void)
{
    static pmix_status_t codes[] = {
        PMIX_ERR_LOST_CONNECTION,      PMIX_ERR_PROC_ABORTED,
        PMIX_ERR_PROC_ABORTED_BY_SIG,  PMIX_ERR_PROC_TERM_WO_SYNC,
        PMIX_ERR_PROC_KILLED_BY_CMD,   PMIX_ERR_PROC_FAILED_TO_START,
        PMIX_ERR_PROC_REQUESTED_ABORT, PMIX_ERR_EXIT_NONZERO_TERM,
        PMIX_EVENT_PROC_TERMINATED,    EVENT_REFUSED,
    };
    pmix_status_t code =
        PMIx_Register_event_handler(codes, COUNT_OF(codes), NULL, 0, on_event, on_subscribed, &inbox.subscription);

    if (code < 0)
        on_done(code, &inbox.subscription);
}

void session_poll(void)
{
    if (!session.must_poll)
        return;

    const nanos_t now = system_now();
    pthread_mutex_lock(&inbox.lock);
    const size_t handler = inbox.handler;
    const bool due =
        now >= inbox.next_poll && !inbox.lost && !inbox.subscription.pending && inbox.subscription.code == PMIX_SUCCESS;
    if (due) {
        inbox.subscription.pending = true;
        inbox.next_poll = now + POLL_INTERVAL;
    }
    pthread_mutex_unlock(&inbox.lock);
    if (due) {
        PMIx_Deregister_event_handler(handler, on_unsubscribed, NULL);
        subscribe();
    }
}

/* With a context still open the launcher is to see an unclean exit. A forked child owns nothing. */
static void disconnect(void)
{
    if (session.owner != getpid() || pthread_mutex_trylock(&session.lock) != 0)
        return;
    if (session.users == 0) {
        PMIx_Finalize(NULL, 0);
        session.owner = 0;
    }
    pthread_mutex_unlock(&session.lock);
}

static pmix_status_t get_count(const char *key, int *count)
{
    pmix_value_t *value;
    pmix_status_t code = session_get(PMIX_RANK_WILDCARD, key, PMIX_IMMEDIATE, &value);
    if (code != PMIX_SUCCESS)
        return code;

    if (value->type == PMIX_UINT32 && value->data.uint32 - 1 < INT32_MAX)
        *count = (int)value->data.uint32;
    else
        code = PMIX_ERR_BAD_PARAM;
    PMIX_VALUE_RELEASE(value);
    return code;
}

static comm_status_t connect_to_launcher(nanos_t deadline)
{
    sigset_t all, before;

    /* PMIx's threads inherit the mask. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pmix_status_t code = PMIx_Init(&session.self, NULL, 0);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    /* UNREACH leaves PMIx running as a job of one. */
    if (code == PMIX_ERR_UNREACH)
        PMIx_Finalize(NULL, 0);
    if (code != PMIX_SUCCESS)
        return session_error(code, "cannot connect to the launcher");

    code = get_count(PMIX_JOB_SIZE, &session.job.size);
    if (code == PMIX_SUCCESS)
        code = get_count(PMIX_LOCAL_SIZE, &session.job.local_size);
    if (code == PMIX_SUCCESS && atexit(disconnect) != 0)
        code = PMIX_ERR_NOMEM;
    if (code != PMIX_SUCCESS) {
        PMIx_Finalize(NULL, 0);
        return session_error(code, "cannot get the job's size");
    }
    session.job.rank = (int)session.self.rank;
    session.owner = getpid();
    session.must_poll = getenv("OMPI_MCA_orte_enable_recovery") != NULL;
    inbox.subscription.pending = true;
    subscribe();
    pthread_mutex_lock(&inbox.lock);
    while (inbox.subscription.pending && inbox_wait(deadline))
        continue;
    pthread_mutex_unlock(&inbox.lock);
    return COMM_OK;
}

static void mark_idle(bool idle)
{
    pmix_value_t value = {.type = PMIX_BOOL, .data.flag = idle};

    PMIx_Put(PMIX_LOCAL, SESSION_IDLE_KEY, &value);
}

comm_status_t session_join(nanos_t deadline, bootstrap_t *job, uint32_t *round)
{
    comm_status_t status = COMM_OK;

    pthread_mutex_lock(&session.lock);
    if (!session.owner)
        status = connect_to_launcher(deadline);
    else if (session.owner != getpid())
        status = error_set(COMM_ERR_INVALID, "a forked child is no rank of the job; unset PMIX_NAMESPACE to run alone");
    if (status == COMM_OK) {
        *job = session.job;
        *round = session.rounds++;
        session.users++;
        mark_idle(false); /* committed with the card */
    }
    pthread_mutex_unlock(&session.lock);
    return status;
}

void session_leave(void)
{
    pthread_mutex_lock(&session.lock);
    if (--session.users == 0 && session.owner == getpid()) {
        mark_idle(true);
        PMIx_Commit();
    }
    pthread_mutex_unlock(&session.lock);
}

pmix_status_t session_publish(const char *key, pmix_value_t *value)
{
    pmix_status_t code = PMIx_Put(PMIX_GLOBAL, key, value);

    return code == PMIX_SUCCESS ? PMIx_Commit() : code;
}

pmix_status_t session_get(pmix_rank_t rank, const char *key, const char *where, pmix_value_t **value)
{
    const int seconds = SESSION_FETCH_SECONDS;
    pmix_proc_t proc = session.self;
    pmix_info_t info = {0};

    proc.rank = rank;
    if (where)
        PMIx_Info_load(&info, where, &(bool){true}, PMIX_BOOL);
    else
        PMIx_Info_load(&info, PMIX_TIMEOUT, &seconds, PMIX_INT);
    *value = NULL;
    pmix_status_t code = PMIx_Get(&proc, key, &info, 1, value);
    return code == PMIX_SUCCESS && !*value ? PMIX_ERR_NOT_FOUND : code;
}

pmix_status_t session_fence(bool collect, nanos_t deadline)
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

int session_first_gone(nanos_t patience)
{
    const nanos_t deadline = system_now() + patience;

    pthread_mutex_lock(&inbox.lock);
    inbox_await(false, deadline);
    int rank = inbox.gone;
    pthread_mutex_unlock(&inbox.lock);
    return rank;
}

void session_refuse(uint32_t round)
{
    pmix_info_t info[2] = {0};

    PMIx_Info_load(&info[0], PMIX_EVENT_AFFECTED_PROC, &session.self, PMIX_PROC);
    PMIx_Info_load(&info[1], ROUND_KEY, &round, PMIX_UINT32);
    PMIx_Notify_event(EVENT_REFUSED, &session.self, PMIX_RANGE_NAMESPACE, info, COUNT_OF(info), NULL, NULL);
    PMIX_INFO_DESTRUCT(&info[0]);
}
