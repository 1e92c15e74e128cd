#include "request.h"

#include <signal.h>
#include <sys/stat.h>

#include "hosts.h"
#include "output.h"
#include "preload.h"
#include "rank.h"

static pmix_status_t check_directives(const pmix_info_t info[], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const bool hosts = PMIX_CHECK_KEY(&info[i], PMIX_HOST) && info[i].value.type == PMIX_STRING;

        if (hosts && !hosts_are_here(info[i].value.data.string))
            return PMIX_ERR_JOB_FAILED_TO_MAP;
        if (!hosts && PMIX_INFO_IS_REQUIRED(&info[i]))
            return PMIX_ERR_NOT_SUPPORTED;
    }
    return PMIX_SUCCESS;
}

/* The program points into `app`, which PMIx keeps until it has the answer. */
static pmix_status_t read_app(const pmix_app_t *app, program_t *program)
{
    if (app->maxprocs < 1 || !app->cmd || !app->argv || !app->argv[0])
        return PMIX_ERR_BAD_PARAM;
    *program = (program_t){.ranks = app->maxprocs, .command = app->argv, .directory = app->cwd};
    for (char **item = app->env; item && *item; item++, program->variables.count++)
        if (!strchr(*item, '='))
            return PMIX_ERR_BAD_PARAM;
    program->variables.items = app->env;
    if (strcmp(app->cmd, app->argv[0]) != 0) {
        char *command = strdup(app->cmd);

        if (!command)
            return PMIX_ERR_NOMEM;
        free(app->argv[0]);
        app->argv[0] = command;
    }
    return check_directives(app->info, app->ninfo);
}

pmix_status_t request_spawn(const pmix_proc_t *parent, const pmix_info_t info[], size_t info_count,
                            const pmix_app_t apps[], size_t count, pmix_spawn_cbfunc_t answer, void *arg)
{
    program_t *programs = count ? calloc(count, sizeof *programs) : NULL;
    pmix_status_t code = programs ? check_directives(info, info_count) : count ? PMIX_ERR_NOMEM : PMIX_ERR_BAD_PARAM;
    int64_t ranks = 0;

    (void)parent;
    for (size_t i = 0; i < count && code == PMIX_SUCCESS; i++) {
        ranks += apps[i].maxprocs;
        code = ranks > RANKS_MAX ? PMIX_ERR_JOB_INSUFFICIENT_RESOURCES : read_app(&apps[i], &programs[i]);
    }
    if (code == PMIX_SUCCESS && !world_begin(programs, count, answer, arg))
        code = PMIX_ERR_NOMEM;
    if (code != PMIX_SUCCESS)
        free(programs);
    return code;
}

static pmix_status_t start_program(world_t *world, const options_t *options, program_t *program)
{
    char why[PRELOAD_WHY_MAX];
    struct stat about;
    int status = 0;

    if (program->directory && (stat(program->directory, &about) != 0 || !S_ISDIR(about.st_mode)))
        return PMIX_ERR_JOB_WDIR_NOT_FOUND;
    if (!preload_choose(options, program, why)) {
        output_note("--mpi: %.400s", why);
        return PMIX_ERR_JOB_FAILED_TO_LAUNCH;
    }
    for (int i = 0; i < program->ranks && status == 0; i++)
        status = rank_start(world, options, program);
    return status == 0                   ? PMIX_SUCCESS
           : status == STATUS_NOT_FOUND  ? PMIX_ERR_JOB_EXE_NOT_FOUND
           : status == STATUS_CANNOT_RUN ? PMIX_ERR_JOB_APP_NOT_EXECUTABLE
                                         : PMIX_ERR_JOB_FAILED_TO_LAUNCH;
}

void request_serve(world_t *world, const options_t *options)
{
    pmix_status_t code = world->status;

    for (size_t i = 0; i < world->program_count && code == PMIX_SUCCESS; i++)
        code = start_program(world, options, &world->programs[i]);
    if (code != PMIX_SUCCESS) {
        world->stillborn = true;
        rank_signal_all(world, 0, SIGKILL);
    }
    free(world->programs);
    world->programs = NULL;
    world->answer(code, code == PMIX_SUCCESS ? world->name : NULL, world->answer_arg);
}
