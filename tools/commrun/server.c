#include "server.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>

#include "names.h"
#include "output.h"
#include "quirks.h"
#include "request.h"
#include "transport/bootstrap/launcher.h"
#include "transport/bootstrap/session.h"

enum {
    ANSWER_SECONDS = 2
};

/* PMIx may read it after the call has returned. */
typedef struct {
    pmix_proc_t proc;
    pmix_info_t info[2];
} announcement_t;

static struct {
    pmix_proc_t self;
    int aborts[2];   /* a pipe of abort_request_t, from PMIx's thread */
    pthread_t asker; /* the thread of server_left_open */
    bool asking;
    pmix_proc_t asked;
    bool left_open;
} server;

static pmix_status_t note_state(const pmix_proc_t *proc, client_state_t state)
{
    world_t *world = worlds_find(proc->nspace);

    if (world && proc->rank < (pmix_rank_t)world->size)
        atomic_store(&world->ranks[proc->rank].state, state);
    return PMIX_OPERATION_SUCCEEDED;
}

static pmix_status_t on_connect(const pmix_proc_t *proc, void *object, pmix_op_cbfunc_t done, void *arg)
{
    (void)object, (void)done, (void)arg;
    return note_state(proc, CLIENT_CONNECTED);
}

static pmix_status_t on_finalize(const pmix_proc_t *proc, void *object, pmix_op_cbfunc_t done, void *arg)
{
    (void)object, (void)done, (void)arg;
    return note_state(proc, CLIENT_FINALIZED);
}

static pmix_status_t on_abort(const pmix_proc_t *proc, void *object, int code, const char message[],
                              pmix_proc_t targets[], size_t count, pmix_op_cbfunc_t done, void *arg)
{
    const world_t *world = worlds_find(proc->nspace);
    const abort_request_t request = {world ? world->number : 0, (int)proc->rank, code};

    (void)object, (void)message, (void)targets, (void)count;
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

static pmix_status_t start_library(void *hwloc_topology)
{
    static pmix_server_module_t module = {.client_connected = on_connect,
                                          .client_finalized = on_finalize,
                                          .abort = on_abort,
                                          .fence_nb = on_fence,
                                          .publish = names_publish,
                                          .lookup = names_lookup,
                                          .unpublish = names_unpublish,
                                          .spawn = request_spawn};
    pmix_topology_t topology = {.source = "hwloc", .topology = hwloc_topology};
    pmix_info_t info[3] = {{.key = PMIX_TOPOLOGY2, .value = {.type = PMIX_TOPO, .data.topo = &topology}}};

    PMIx_Info_load(&info[1], PMIX_SERVER_NSPACE, server.self.nspace, PMIX_STRING);
    PMIx_Info_load(&info[2], PMIX_SERVER_RANK, &server.self.rank, PMIX_PROC_RANK);
    /* The other stores keep files, which would outlast a killed commrun. */
    setenv("PMIX_MCA_gds", "hash", 1);
    quirks_quieten_libevent();
    pmix_status_t code = PMIx_server_init(&module, info, COUNT_OF(info));
    PMIX_INFO_DESTRUCT(&info[1]);
    PMIX_INFO_DESTRUCT(&info[2]);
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
    unsetenv(PARENT_VARIABLE);
}

world_t *server_open(const options_t *options, void *hwloc_topology)
{
    pmix_status_t code = PMIX_ERR_OUT_OF_RESOURCE;
    world_t *world = NULL;

    leave_outer_job();
    snprintf(server.self.nspace, sizeof server.self.nspace, "commrun.%d", getpid());
    if (worlds_open(options) && pipe2(server.aborts, O_CLOEXEC | O_NONBLOCK) == 0)
        code = start_library(hwloc_topology);
    if (code == PMIX_SUCCESS && !world_begin(options->programs, options->program_count, NULL, NULL))
        code = PMIX_ERR_NOMEM;
    /* There is no rank yet that could hold PMIx's thread up. */
    while (code == PMIX_SUCCESS && !(world = worlds_take()))
        poll(&(struct pollfd){worlds_fd(), POLLIN, 0}, 1, -1);
    if (world)
        code = world->status;
    if (code == PMIX_SUCCESS)
        return world;
    output_note("cannot start the PMIx server, which needs the loopback interface: %s", PMIx_Error_string(code));
    return NULL;
}

int server_fd(void)
{
    return server.aborts[0];
}

bool server_take_abort(abort_request_t *request)
{
    return read(server.aborts[0], request, sizeof *request) == sizeof *request;
}

static void *ask_left_open(void *unused)
{
    const pmix_info_t here = {.key = PMIX_OPTIONAL, .value = {.type = PMIX_BOOL, .data.flag = true}};
    pmix_value_t *idle = NULL;

    server.left_open =
        PMIx_Get(&server.asked, SESSION_IDLE_KEY, &here, 1, &idle) != PMIX_SUCCESS || !idle || !idle->data.flag;
    if (idle)
        PMIX_VALUE_RELEASE(idle);
    return unused;
}

/* While PMIx does not answer, a rank's status of 0 is believed. */
bool server_left_open(const world_t *world, int rank)
{
    struct timespec until;

    if (atomic_load(&world->ranks[rank].state) != CLIENT_CONNECTED ||
        (server.asking && pthread_tryjoin_np(server.asker, NULL) != 0))
        return false;
    PMIX_LOAD_PROCID(&server.asked, world->name, (pmix_rank_t)rank);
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

void server_announce(const world_t *world, int rank, bool died)
{
    announcement_t *news = malloc(sizeof *news);

    if (!news) /* the lanes notice a death too */
        return;
    PMIX_LOAD_PROCID(&news->proc, world->name, (pmix_rank_t)rank);
    news->info[0] =
        (pmix_info_t){.key = PMIX_EVENT_AFFECTED_PROC, .value = {.type = PMIX_PROC, .data.proc = &news->proc}};
    news->info[1] = (pmix_info_t){.key = PMIX_EVENT_NON_DEFAULT, .value = {.type = PMIX_BOOL, .data.flag = true}};
    if (PMIx_Notify_event(died ? PMIX_ERR_PROC_TERM_WO_SYNC : PMIX_EVENT_PROC_TERMINATED, &server.self,
                          PMIX_RANGE_LOCAL, news->info, COUNT_OF(news->info), on_announced, news) != PMIX_SUCCESS)
        free(news);
}
