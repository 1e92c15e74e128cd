#include "server.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <pmix_server.h>
#include <stdatomic.h>

#include "output.h"
#include "transport/bootstrap/session.h"

typedef struct {
    int rank, code;
} abort_request_t;

static struct {
    pmix_nspace_t job;
    pmix_proc_t self;
    atomic_bool *connected; /* for each rank, until it finalizes */
    int aborts[2];          /* a pipe of abort_request_t, from PMIx's thread */
} server;

static pmix_status_t on_connect(const pmix_proc_t *proc, void *connected, pmix_op_cbfunc_t done, void *arg)
{
    (void)proc, (void)done, (void)arg;
    atomic_store((atomic_bool *)connected, true);
    return PMIX_OPERATION_SUCCEEDED;
}

static pmix_status_t on_finalize(const pmix_proc_t *proc, void *connected, pmix_op_cbfunc_t done, void *arg)
{
    (void)proc, (void)done, (void)arg;
    atomic_store((atomic_bool *)connected, false);
    return PMIX_OPERATION_SUCCEEDED;
}

static pmix_status_t on_abort(const pmix_proc_t *proc, void *connected, int code, const char message[],
                              pmix_proc_t targets[], size_t count, pmix_op_cbfunc_t done, void *arg)
{
    const abort_request_t request = {(int)proc->rank, code};

    (void)connected, (void)message, (void)targets, (void)count;
    done(write(server.aborts[1], &request, sizeof request) == sizeof request ? PMIX_SUCCESS : PMIX_ERROR, arg);
    return PMIX_SUCCESS;
}

/* PMIx completes a fence on one node by itself, and calls this only once it has lost a rank. */
static pmix_status_t on_fence(const pmix_proc_t procs[], size_t count, const pmix_info_t info[], size_t info_count,
                              char *data, size_t length, pmix_modex_cbfunc_t done, void *arg)
{
    (void)procs, (void)count, (void)info, (void)info_count, (void)length;
    done(PMIX_ERR_PARTIAL_SUCCESS, NULL, 0, arg, free, data);
    return PMIX_SUCCESS;
}

static bool succeeded(pmix_status_t code)
{
    return code == PMIX_SUCCESS || code == PMIX_OPERATION_SUCCEEDED;
}

static void destruct(pmix_info_t *info, size_t count)
{
    for (size_t i = 0; i < count; i++)
        PMIX_INFO_DESTRUCT(&info[i]);
}

static void on_libevent_log(int severity, const char *text)
{
    enum {
        LIBEVENT_ERROR = 3
    };

    if (severity >= LIBEVENT_ERROR)
        fprintf(stderr, "commrun: libevent: %s\n", text);
}

/* PMIx closes the socket of a rank that has died before it stops watching it, and its libevent then warns. */
static void quieten_libevent(void)
{
    void (*set_log)(void (*log)(int severity, const char *text));

    *(void **)&set_log = dlsym(RTLD_DEFAULT, "event_set_log_callback");
    if (set_log)
        set_log(on_libevent_log);
}

static pmix_status_t start_library(void *hwloc_topology)
{
    static pmix_server_module_t module = {
        .client_connected = on_connect, .client_finalized = on_finalize, .abort = on_abort, .fence_nb = on_fence};
    pmix_topology_t topology = {.source = "hwloc", .topology = hwloc_topology};
    pmix_info_t info[3] = {{.key = PMIX_TOPOLOGY2, .value = {.type = PMIX_TOPO, .data.topo = &topology}}};

    PMIx_Info_load(&info[1], PMIX_SERVER_NSPACE, server.self.nspace, PMIX_STRING);
    PMIx_Info_load(&info[2], PMIX_SERVER_RANK, &server.self.rank, PMIX_PROC_RANK);
    /* The other stores keep files, which would outlast a killed commrun. */
    setenv("PMIX_MCA_gds", "hash", 1);
    quieten_libevent();
    pmix_status_t code = PMIx_server_init(&module, info, COUNT_OF(info));
    destruct(info + 1, COUNT_OF(info) - 1);
    return code;
}

/* "0,1,2" */
static char *list_ranks(int ranks)
{
    char *list = malloc((size_t)ranks * sizeof ",2147483647"), *end = list;

    for (int rank = 0; list && rank < ranks; rank++)
        end += sprintf(end, rank ? ",%d" : "%d", rank);
    return list;
}

static pmix_status_t register_job(int ranks)
{
    char host[HOST_NAME_MAX + 1] = "", *list = list_ranks(ranks), *nodes = NULL, *procs = NULL;
    const uint32_t size = (uint32_t)ranks;
    pmix_status_t code = list ? PMIX_SUCCESS : PMIX_ERR_NOMEM;

    gethostname(host, sizeof host - 1);
    if (succeeded(code))
        code = PMIx_generate_regex(host, &nodes);
    if (succeeded(code))
        code = PMIx_generate_ppn(list, &procs);
    if (succeeded(code)) {
        pmix_info_t info[5] = {0};

        PMIx_Info_load(&info[0], PMIX_JOB_SIZE, &size, PMIX_UINT32);
        PMIx_Info_load(&info[1], PMIX_UNIV_SIZE, &size, PMIX_UINT32);
        PMIx_Info_load(&info[2], PMIX_LOCAL_SIZE, &size, PMIX_UINT32);
        PMIx_Info_load(&info[3], PMIX_NODE_MAP, nodes, PMIX_REGEX);
        PMIx_Info_load(&info[4], PMIX_PROC_MAP, procs, PMIX_REGEX);
        code = PMIx_server_register_nspace(server.job, ranks, info, COUNT_OF(info), NULL, NULL);
        destruct(info, COUNT_OF(info));
    }
    for (int rank = 0; rank < ranks && succeeded(code); rank++) {
        pmix_proc_t proc;

        PMIX_LOAD_PROCID(&proc, server.job, (pmix_rank_t)rank);
        code = PMIx_server_register_client(&proc, geteuid(), getegid(), &server.connected[rank], NULL, NULL);
    }
    free(procs);
    free(nodes);
    free(list);
    return code;
}

/* Started from inside another job, the server would take that launcher's variables for its own. */
static void leave_outer_job(void)
{
    for (size_t i = 0; environ[i];) {
        char name[128];
        const bool outer = sscanf(environ[i], "%127[^=]", name) == 1 && strncmp(name, "PMIX_", 5) == 0 &&
                           strncmp(name, "PMIX_MCA_", 9) != 0 && strcmp(name, "PMIX_INSTALL_PREFIX") != 0;

        if (outer && getenv(name))
            unsetenv(name);
        else
            i++;
    }
}

bool server_open(int ranks, void *hwloc_topology)
{
    pmix_status_t code = PMIX_ERR_OUT_OF_RESOURCE;

    leave_outer_job();
    snprintf(server.self.nspace, sizeof server.self.nspace, "commrun.%d", getpid());
    snprintf(server.job, sizeof server.job, "commrun.%d.job", getpid());
    server.connected = calloc((size_t)ranks, sizeof *server.connected);
    if (server.connected && pipe2(server.aborts, O_CLOEXEC | O_NONBLOCK) == 0)
        code = start_library(hwloc_topology);
    if (succeeded(code)) {
        code = register_job(ranks);
        if (succeeded(code))
            return true;
        server_close();
    }
    output_note("cannot start the PMIx server, which needs the loopback interface: %s", PMIx_Error_string(code));
    return false;
}

void server_close(void)
{
    PMIx_server_finalize();
    free(server.connected);
}

char **server_environment(int rank)
{
    char **environment = NULL;
    pmix_proc_t proc;

    PMIX_LOAD_PROCID(&proc, server.job, (pmix_rank_t)rank);
    PMIX_ARGV_COPY(environment, environ);
    if (environment && PMIx_server_setup_fork(&proc, &environment) == PMIX_SUCCESS)
        return environment;
    server_free_environment(environment);
    return NULL;
}

void server_free_environment(char **environment)
{
    PMIX_ARGV_FREE(environment);
}

int server_fd(void)
{
    return server.aborts[0];
}

bool server_take_abort(int *rank, int *code)
{
    abort_request_t request;

    if (read(server.aborts[0], &request, sizeof request) != sizeof request)
        return false;
    *rank = request.rank;
    *code = request.code;
    return true;
}

bool server_left_open(int rank)
{
    const pmix_info_t here = {.key = PMIX_OPTIONAL, .value = {.type = PMIX_BOOL, .data.flag = true}};
    pmix_value_t *idle = NULL;
    pmix_proc_t proc;

    if (!atomic_load(&server.connected[rank]))
        return false;
    PMIX_LOAD_PROCID(&proc, server.job, (pmix_rank_t)rank);
    if (PMIx_Get(&proc, SESSION_IDLE_KEY, &here, 1, &idle) != PMIX_SUCCESS || !idle)
        return true;
    const bool left_open = !idle->data.flag;
    PMIX_VALUE_RELEASE(idle);
    return left_open;
}

void server_announce(int rank, bool died)
{
    pmix_proc_t proc;
    pmix_info_t info[] = {
        {.key = PMIX_EVENT_AFFECTED_PROC, .value = {.type = PMIX_PROC, .data.proc = &proc}},
        {.key = PMIX_EVENT_NON_DEFAULT, .value = {.type = PMIX_BOOL, .data.flag = true}},
    };

    PMIX_LOAD_PROCID(&proc, server.job, (pmix_rank_t)rank);
    PMIx_Notify_event(died ? PMIX_ERR_PROC_TERM_WO_SYNC : PMIX_EVENT_PROC_TERMINATED, &server.self, PMIX_RANGE_LOCAL,
                      info, COUNT_OF(info), NULL, NULL);
}
