/* Spawning through PMIx. */
#include <errno.h>
#include <stdatomic.h>

#include "base/error.h"
#include "transport/bootstrap/ask.h"
#include "transport/bootstrap/events.h"
#include "transport/bootstrap/kinds.h"
#include "transport/bootstrap/launcher.h"

#define WHAT "cannot start the programs"

typedef struct {
    launch_t base;
    pmix_nspace_t name;
} spawned_t;

static comm_status_t check(launch_t *launch)
{
    return events_job_has_ended(CONTAINER_OF(launch, spawned_t, base)->name) ? launch_ended() : COMM_OK;
}

static void close_launch(launch_t *launch, bool joined)
{
    (void)joined;
    events_watch_jobs(false);
    free(CONTAINER_OF(launch, spawned_t, base));
}

/* The launcher has another working directory than we may have. NULL if that cannot be told, or memory has run out. */
static char *absolute_directory(const char *directory)
{
    if (directory && directory[0] == '/')
        return strdup(directory);
    char *ours = getcwd(NULL, 0), *joined = NULL;
    if (!ours || !directory)
        return ours;
    if (asprintf(&joined, "%s/%s", ours, directory) < 0)
        joined = NULL;
    free(ours);
    return joined;
}

static pmix_status_t describe(pmix_app_t *app, const comm_program_t *program, const char *address)
{
    pmix_status_t code = PMIX_SUCCESS;

    app->maxprocs = program->ranks;
    app->cmd = strdup(program->command[0]);
    app->cwd = absolute_directory(program->directory);
    if (!app->cmd || !app->cwd)
        return app->cmd && errno != ENOMEM ? PMIX_ERR_JOB_WDIR_NOT_FOUND : PMIX_ERR_NOMEM;
    for (const char *const *word = program->command; *word && code == PMIX_SUCCESS; word++)
        PMIX_ARGV_APPEND(code, app->argv, *word);
    if (code == PMIX_SUCCESS)
        PMIX_SETENV(code, PARENT_VARIABLE, address, &app->env);
    if (code != PMIX_SUCCESS || !program->hosts)
        return code;
    PMIX_INFO_CREATE(app->info, 1);
    app->ninfo = app->info ? 1 : 0;
    return app->info ? PMIx_Info_load(app->info, PMIX_HOST, program->hosts, PMIX_STRING) : PMIX_ERR_NOMEM;
}

static void on_spawned(pmix_status_t code, pmix_nspace_t name, void *ask)
{
    ask_answer(ask, code, code == PMIX_SUCCESS ? name : NULL);
}

static pmix_status_t issue(launcher_ask_t *ask, const launch_params_t *params)
{
    pmix_status_t code = PMIx_Info_load(&ask->info, PMIX_NOTIFY_COMPLETION, &(bool){true}, PMIX_BOOL);

    PMIX_APP_CREATE(ask->apps, params->count);
    if (!ask->apps)
        return PMIX_ERR_NOMEM;
    ask->app_count = params->count;
    for (size_t i = 0; i < params->count && code == PMIX_SUCCESS; i++)
        code = describe(&ask->apps[i], &params->programs[i], params->address);
    return code == PMIX_SUCCESS ? PMIx_Spawn_nb(&ask->info, 1, ask->apps, ask->app_count, on_spawned, ask) : code;
}

static comm_status_t explain(pmix_status_t code, const launch_params_t *params)
{
    static const struct {
        pmix_status_t code;
        comm_status_t status;
        const char *cause;
    } causes[] = {
        {PMIX_ERR_JOB_EXE_NOT_FOUND, COMM_ERR_IO, "the program was not found"},
        {PMIX_ERR_JOB_APP_NOT_EXECUTABLE, COMM_ERR_IO, "the program cannot be run"},
        {PMIX_ERR_JOB_WDIR_NOT_FOUND, COMM_ERR_IO, "the working directory was not found"},
        {PMIX_ERR_JOB_FAILED_TO_MAP, COMM_ERR_IO, "the launcher cannot place ranks on those hosts"},
        {PMIX_ERR_JOB_INSUFFICIENT_RESOURCES, COMM_ERR_LIMIT, "the launcher has no room for so many ranks"},
    };

    for (size_t i = 0; i < COUNT_OF(causes); i++)
        if (causes[i].code == code)
            return error_set(causes[i].status, "cannot start '%.200s'%s: %s", params->programs->command[0],
                             params->count > 1 ? " or one after it" : "", causes[i].cause);
    return ask_error(code, WHAT);
}

comm_status_t launch_start(const bootstrap_t *bootstrap, const settings_t *settings, const launch_params_t *params,
                           launch_t **launch)
{
    launcher_ask_t *ask;

    if (bootstrap->launcher == BOOTSTRAP_ALONE)
        return launch_own_commrun(params, launch);
    spawned_t *spawned = malloc(sizeof *spawned);
    const comm_status_t status =
        spawned ? ask_create(bootstrap, WHAT, &ask) : error_set(COMM_ERR_NO_MEMORY, "out of memory");
    if (status != COMM_OK) {
        free(spawned);
        return status;
    }
    *spawned = (spawned_t){.base = {check, close_launch}};
    events_watch_jobs(true); /* news of an end may come before the job's name does */
    const pmix_status_t code = ask_wait(ask, issue(ask, params), settings);
    if (code == PMIX_SUCCESS && ask->text)
        snprintf(spawned->name, sizeof spawned->name, "%s", ask->text);
    ask_release(ask);
    if (code != PMIX_SUCCESS) {
        close_launch(&spawned->base, false);
        return explain(code, params);
    }
    *launch = &spawned->base;
    return COMM_OK;
}

/* A rank's own children inherit the variable, but not its launcher. */
const char *launch_take_parent(const bootstrap_t *bootstrap)
{
    static atomic_flag taken = ATOMIC_FLAG_INIT;

    return bootstrap->launcher == BOOTSTRAP_PMIX && !atomic_flag_test_and_set(&taken) ? getenv(PARENT_VARIABLE) : NULL;
}
