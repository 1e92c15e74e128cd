#include "transport/bootstrap/session.h"

#include <fcntl.h>
#include <pthread.h>

#include "base/error.h"
#include "base/sanitizer.h"
#include "base/system.h"
#include "transport/bootstrap/events.h"
#include "transport/bootstrap/kinds.h"
#include "transport/os/net_socket.h"

/* Held across blocking PMIx calls, so never taken on PMIx's thread. */
static struct {
    pthread_mutex_t lock;
    pid_t owner; /* 0 until connected */
    pmix_proc_t self;
    bootstrap_t job;
    uint64_t *nodes; /* by rank; NULL if there is one node */
    uint32_t rounds, users;
    bool unreachable;
    bool exiting; /* our exit handler has run */
} session = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* For the thread in PMIx_Init, which may outlast its caller. */
static struct {
    pthread_mutex_t lock;
    pthread_cond_t answered;
    pmix_status_t answer; /* PMIX_OPERATION_IN_PROGRESS until then */
} init = {.lock = PTHREAD_MUTEX_INITIALIZER};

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

/* With the lock held. While a context is open the launcher is to see an unclean exit; a later exit handler or a
 * destructor may still finalize it. */
static void disconnect_if_over(void)
{
    if (session.exiting && session.users == 0 && fetch_quiesce()) {
        PMIx_Finalize(NULL, 0);
        session.owner = 0;
    }
}

/* A forked child must not touch the connection. */
static void on_exit_begun(void)
{
    if (session.owner != getpid() || pthread_mutex_trylock(&session.lock) != 0)
        return;
    session.exiting = true;
    disconnect_if_over();
    pthread_mutex_unlock(&session.lock);
}

/* Looks only at what the launcher gave this process when it connected. NULL if it is not there. */
static pmix_value_t *get_job_data(pmix_rank_t rank, const char *key)
{
    const pmix_info_t optional = {.key = PMIX_OPTIONAL, .value = {.type = PMIX_BOOL, .data.flag = true}};
    pmix_proc_t proc = session.self;
    pmix_value_t *value = NULL;

    proc.rank = rank;
    return PMIx_Get(&proc, key, &optional, 1, &value) == PMIX_SUCCESS ? value : NULL;
}

static pmix_status_t get_count(const char *key, int *count)
{
    pmix_value_t *value = get_job_data(PMIX_RANK_WILDCARD, key);
    pmix_status_t code = PMIX_SUCCESS;

    if (!value) {
        const fetch_params_t params = session_fetch_params(PMIX_RANK_WILDCARD, key, true, SESSION_LOCAL_PATIENCE);
        fetch_t *fetch = fetch_start(&params, true);

        code = fetch ? fetch_finish(fetch, true, &value) : PMIX_ERR_NOMEM;
    }
    if (code != PMIX_SUCCESS)
        return code;

    if (value->type == PMIX_UINT32 && value->data.uint32 - 1 < INT32_MAX)
        *count = (int)value->data.uint32;
    else
        code = PMIX_ERR_BAD_PARAM;
    PMIX_VALUE_RELEASE(value);
    return code;
}

/* One that the launcher need not give; -1 then. */
static int get_optional(pmix_rank_t rank, const char *key)
{
    pmix_value_t *value = get_job_data(rank, key);
    const int number =
        value && value->type == PMIX_UINT32 && value->data.uint32 <= INT32_MAX ? (int)value->data.uint32 : -1;

    if (value)
        PMIX_VALUE_RELEASE(value);
    return number;
}

static void describe_launch(bootstrap_t *job)
{
    const int own = get_optional(session.self.rank, PMIX_APPNUM);
    const int universe = get_optional(PMIX_RANK_WILDCARD, PMIX_UNIV_SIZE);

    job->launcher = BOOTSTRAP_PMIX;
    job->may_spawn_far = get_optional(PMIX_RANK_WILDCARD, PMIX_NUM_ALLOCATED_NODES) != 1;
    job->application = own >= 0 ? own : get_optional(PMIX_RANK_WILDCARD, PMIX_APPNUM);
    job->knows_application = job->application >= 0;
    job->universe = universe > 0 ? MAX(universe, job->size) : 0;
}

/* A hash of the rank's host name. One whose host the launcher does not name is alone on its node, which is slow but
 * safe. PMIx_Resolve_peers would take fewer calls, but in PMIx 4.2 it deadlocks on a node that it does not know. */
static uint64_t read_node(int rank)
{
    pmix_value_t *host = get_job_data((pmix_rank_t)rank, PMIX_HOSTNAME);

    if (!host)
        return hash_mix(1, (uint64_t)rank);
    const uint64_t node = hash_text(0, host->type == PMIX_STRING ? host->data.string : "");
    PMIX_VALUE_RELEASE(host);
    return node;
}

/* Done once, because any later call into PMIx could block. */
static pmix_status_t map_nodes(void)
{
    if (session.job.local_size == session.job.size || session.nodes)
        return PMIX_SUCCESS;
    session.nodes = calloc((size_t)session.job.size, sizeof *session.nodes);
    if (!session.nodes)
        return PMIX_ERR_NOMEM;
    for (int rank = 0; rank < session.job.size; rank++)
        session.nodes[rank] = read_node(rank);
    return PMIX_SUCCESS;
}

uint64_t session_node_of(int rank)
{
    return session.nodes ? session.nodes[rank] : 0;
}

static void *call_init(void *unused)
{
    /* PMIx 4.2 leaks a little, here and on the thread that it starts. */
    sanitizer_excuse_begin("comm-pmix");
    const pmix_status_t answer = PMIx_Init(&session.self, NULL, 0);
    sanitizer_excuse_end();

    pthread_mutex_lock(&init.lock);
    init.answer = answer;
    pthread_cond_signal(&init.answered);
    pthread_mutex_unlock(&init.lock);
    return unused;
}

/* PMIx_Init has no time-out, and Open MPI 4.1 can lose its request. So it runs on a thread that we can leave behind. */
static pmix_status_t init_by(nanos_t deadline)
{
    pthread_t thread;

    system_cond_init(&init.answered);
    init.answer = PMIX_OPERATION_IN_PROGRESS;
    if (system_start_thread(&thread, call_init, NULL))
        return PMIX_ERR_OUT_OF_RESOURCE;
    pthread_mutex_lock(&init.lock);
    while (init.answer == PMIX_OPERATION_IN_PROGRESS && system_cond_wait(&init.answered, &init.lock, deadline))
        continue;
    const pmix_status_t answer = init.answer;
    pthread_mutex_unlock(&init.lock);
    if (answer == PMIX_OPERATION_IN_PROGRESS) {
        pthread_detach(thread);
        return PMIX_ERR_TIMEOUT;
    }
    pthread_join(thread, NULL);
    return answer;
}

static void close_on_exec_if_to(int fd, void *port)
{
    net_address_t local, remote;

    if (net_socket_ends(fd, &local, &remote) && remote.port == *(uint16_t *)port && net_same_ip(&local, &remote))
        fcntl(fd, F_SETFD, FD_CLOEXEC);
}

/* PMIx lets the rank's children inherit its socket, which then hides the rank's death from the launcher. */
static void keep_socket_from_children(void)
{
    const char *uri = getenv("PMIX_SERVER_URI2"), *colon = uri ? strrchr(uri, ':') : NULL;
    uint16_t port = colon ? htons((uint16_t)strtoul(colon + 1, NULL, 10)) : 0;

    if (port)
        net_each_descriptor(close_on_exec_if_to, &port);
}

static comm_status_t connect_to_launcher(nanos_t deadline)
{
    pmix_status_t code =
        session.unreachable ? PMIX_ERR_UNREACH : init_by(MAX(deadline, system_now() + BOOTSTRAP_LEAST_PATIENCE));

    /* Those leave PMIx half started: finalizing it crashes, and a second init would pass for a job of one. */
    session.unreachable = code == PMIX_ERR_UNREACH || code == PMIX_ERR_TIMEOUT;
    if (code != PMIX_SUCCESS)
        return session_error(code, "cannot connect to the launcher");

    keep_socket_from_children();
    fetch_open();
    code = get_count(PMIX_JOB_SIZE, &session.job.size);
    if (code == PMIX_SUCCESS)
        code = get_count(PMIX_LOCAL_SIZE, &session.job.local_size);
    if (code == PMIX_SUCCESS)
        code = map_nodes();
    if (code == PMIX_SUCCESS && atexit(on_exit_begun) != 0)
        code = PMIX_ERR_NOMEM;
    if (code != PMIX_SUCCESS) {
        PMIx_Finalize(NULL, 0);
        return session_error(code, "cannot get the job's size and nodes");
    }
    session.job.rank = (int)session.self.rank;
    describe_launch(&session.job);
    session.owner = getpid();
    events_open(&session.self, session.job.size, deadline);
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
        mark_idle(false); /* committed with the address */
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
        disconnect_if_over();
    }
    pthread_mutex_unlock(&session.lock);
}

fetch_params_t session_fetch_params(pmix_rank_t rank, const char *key, bool immediate, nanos_t patience)
{
    fetch_params_t params = {.proc = session.self, .immediate = immediate, .patience = patience};

    params.proc.rank = rank;
    snprintf(params.key, sizeof params.key, "%s", key);
    return params;
}
