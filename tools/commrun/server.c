#include "server.h"

#include <fcntl.h>
#include <limits.h>
#include <pmix_server.h>
#include <pthread.h>
#include <stdatomic.h>

#include "output.h"
#include "quirks.h"
#include "transport/bootstrap/session.h"

enum {
    ANSWER_SECONDS = 2
};

typedef struct {
    int rank, code;
} abort_request_t;

/* PMIx may read it after the call has returned. */
typedef struct {
    pmix_proc_t proc;
    pmix_info_t info[2];
} announcement_t;

static struct {
    pmix_nspace_t job;
    pmix_proc_t self;
    atomic_bool *connected; /* for each rank, until it finalizes */
    int aborts[2];          /* a pipe of abort_request_t, from PMIx's thread */
    pthread_t asker;        /* the thread of server_left_open */
    bool asking;
    int asked_rank;
    bool left_open;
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
    quirks_quieten_libevent();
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

/* The maps are plain lists, because PMIx_generate_regex overruns a buffer on a long host name. */
static pmix_status_t register_job(int ranks)
{
    char host[HOST_NAME_MAX + 1] = "", *list = list_ranks(ranks);
    const uint32_t size = (uint32_t)ranks;
    pmix_status_t code = list ? PMIX_SUCCESS : PMIX_ERR_NOMEM;

    gethostname(host, sizeof host);
    if (succeeded(code)) {
        pmix_info_t info[5] = {0};

        PMIx_Info_load(&info[0], PMIX_JOB_SIZE, &size, PMIX_UINT32);
        PMIx_Info_load(&info[1], PMIX_UNIV_SIZE, &size, PMIX_UINT32);
        PMIx_Info_load(&info[2], PMIX_LOCAL_SIZE, &size, PMIX_UINT32);
        PMIx_Info_load(&info[3], PMIX_NODE_MAP, host, PMIX_STRING);
        PMIx_Info_load(&info[4], PMIX_PROC_MAP, list, PMIX_STRING);
        code = PMIx_server_register_nspace(server.job, ranks, info, COUNT_OF(info), NULL, NULL);
        destruct(info, COUNT_OF(info));
    }
    for (int rank = 0; rank < ranks && succeeded(code); rank++) {
        pmix_proc_t proc;

        PMIX_LOAD_PROCID(&proc, server.job, (pmix_rank_t)rank);
        code = PMIx_server_register_client(&proc, geteuid(), getegid(), &server.connected[rank], NULL, NULL);
    }
    free(list);
    return code;
}

/* Started from inside another job, the server and the ranks would take that launcher's variables for their own. */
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
    unsetenv("PMI_FD");
    unsetenv("PMI_PORT");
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
    if (succeeded(code))
        code = register_job(ranks);
    if (!succeeded(code))
        output_note("cannot start the PMIx server, which needs the loopback interface: %s", PMIx_Error_string(code));
    return succeeded(code);
}

static bool set_variable(char ***environment, const char *name, size_t length, const char *value)
{
    char *copy = strndup(name, length);
    pmix_status_t code = PMIX_ERR_NOMEM;

    if (copy)
        PMIX_SETENV(code, copy, value, environment);
    free(copy);
    return code == PMIX_SUCCESS;
}

static bool set_variables(char ***environment, const variables_t *variables)
{
    for (size_t i = 0; i < variables->count; i++) {
        const char *item = variables->items[i];
        const size_t length = strcspn(item, "=");

        if (!set_variable(environment, item, length, item + length + 1))
            return false;
    }
    return true;
}

/* Adds `length` bytes of `item` to a list that colons separate. */
static bool extend_variable(char ***environment, const char *name, const char *item, int length, bool in_front)
{
    const size_t name_length = strlen(name);
    const char *old = "";
    char *value;

    for (char **at = *environment; *at; at++)
        if (strncmp(*at, name, name_length) == 0 && (*at)[name_length] == '=')
            old = *at + name_length + 1;
    const char *colon = *old ? ":" : "";
    if ((in_front ? asprintf(&value, "%.*s%s%s", length, item, colon, old)
                  : asprintf(&value, "%s%s%.*s", old, colon, length, item)) < 0)
        return false;
    const bool set = set_variable(environment, name, name_length, value);
    free(value);
    return set;
}

/* Only preloading beats a program's DT_RPATH. The library comes last there, after any profiler, and its folder answers
 * for its other name, libmpich.so.12. */
static bool preload(char ***environment, const char *library)
{
    return extend_variable(environment, "LD_PRELOAD", library, (int)strlen(library), false) &&
           extend_variable(environment, "LD_LIBRARY_PATH", library, (int)(strrchr(library, '/') - library), true);
}

char **server_environment(int rank, const options_t *options, const program_t *program)
{
    char **environment = NULL;
    pmix_proc_t proc;

    PMIX_LOAD_PROCID(&proc, server.job, (pmix_rank_t)rank);
    PMIX_ARGV_COPY(environment, environ);
    const bool ready =
        environment && (!program->directory || set_variable(&environment, "PWD", strlen("PWD"), program->directory)) &&
        set_variables(&environment, &options->variables) && set_variables(&environment, &program->variables) &&
        (!program->mpi_library || preload(&environment, program->mpi_library));
    if (ready && PMIx_server_setup_fork(&proc, &environment) == PMIX_SUCCESS)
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

static void *ask_left_open(void *unused)
{
    const pmix_info_t here = {.key = PMIX_OPTIONAL, .value = {.type = PMIX_BOOL, .data.flag = true}};
    pmix_value_t *idle = NULL;
    pmix_proc_t proc;

    PMIX_LOAD_PROCID(&proc, server.job, (pmix_rank_t)server.asked_rank);
    server.left_open = PMIx_Get(&proc, SESSION_IDLE_KEY, &here, 1, &idle) != PMIX_SUCCESS || !idle || !idle->data.flag;
    if (idle)
        PMIX_VALUE_RELEASE(idle);
    return unused;
}

/* While PMIx does not answer, a rank's status of 0 is believed. */
bool server_left_open(int rank)
{
    struct timespec until;

    if (!atomic_load(&server.connected[rank]) || (server.asking && pthread_tryjoin_np(server.asker, NULL) != 0))
        return false;
    server.asked_rank = rank;
    server.asking = pthread_create(&server.asker, NULL, ask_left_open, NULL) == 0;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += ANSWER_SECONDS;
    if (!server.asking || pthread_timedjoin_np(server.asker, NULL, &until) != 0)
        return false;
    server.asking = false;
    return server.left_open;
}

static void on_announced(pmix_status_t code, void *announcement)
{
    (void)code;
    free(announcement);
}

void server_announce(int rank, bool died)
{
    announcement_t *news = malloc(sizeof *news);

    if (!news) /* the lanes notice a death too */
        return;
    PMIX_LOAD_PROCID(&news->proc, server.job, (pmix_rank_t)rank);
    news->info[0] =
        (pmix_info_t){.key = PMIX_EVENT_AFFECTED_PROC, .value = {.type = PMIX_PROC, .data.proc = &news->proc}};
    news->info[1] = (pmix_info_t){.key = PMIX_EVENT_NON_DEFAULT, .value = {.type = PMIX_BOOL, .data.flag = true}};
    if (PMIx_Notify_event(died ? PMIX_ERR_PROC_TERM_WO_SYNC : PMIX_EVENT_PROC_TERMINATED, &server.self,
                          PMIX_RANGE_LOCAL, news->info, COUNT_OF(news->info), on_announced, news) != PMIX_SUCCESS)
        free(news);
}
