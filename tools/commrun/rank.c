#include "rank.h"

#include <errno.h>

#include "output.h"
#include "terminal.h"

rank_name_t rank_name(int world, int rank)
{
    rank_name_t name;

    snprintf(name.text, sizeof name.text, world ? "rank %u of spawn %u" : "rank %u", (unsigned)rank, (unsigned)world);
    return name;
}

static int report_failure(const world_t *world, const program_t *program, int rank, int error, bool exec_failed)
{
    const char *name = program->command[0];
    const bool is_here = world->number == 0 && error == ENOENT && access(name, X_OK) == 0;

    if (!exec_failed) {
        output_note("cannot start %s: %s%s", rank_name(world->number, rank).text, strerror(error),
                    error == EMFILE ? "; see ulimit -n" : "");
        return EXIT_FAILURE;
    }
    output_note("cannot run '%s': %s%s", name, strerror(error),
                is_here && program->directory   ? "; with -wdir, give its full path"
                : is_here && !strchr(name, '/') ? "; put ./ before its name"
                                                : "");
    return error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

/* Spawned ranks are not bound, since the first ones have been given every core. */
int rank_start(world_t *world, const options_t *options, const program_t *program)
{
    const int rank = world->started++;
    child_t *process = &world->ranks[rank].process;
    spawn_params_t params = {
        .command = program->command, .directory = program->directory, .reads_input = world->number == 0 && rank == 0};
    char cpus[128] = "";
    bool exec_failed = false;
    int error = ENOMEM;

    params.environment = world_take_environment(world, rank, options, program);
    if (params.environment)
        error = output_connect(world->number, rank, params.output);
    if (error == 0) {
        if (world->number == 0)
            params.cpus = binding_cpus(&options->binding, rank, world->size, &params.cpus_size, cpus, sizeof cpus);
        error = spawn_start(&params, process, &exec_failed);
        CPU_FREE(params.cpus);
        close(params.output[0]);
        close(params.output[1]);
    }
    world_free_environment(params.environment);
    if (error != 0)
        return report_failure(world, program, rank, error, exec_failed);
    world->running++;
    if (params.reads_input)
        terminal_share(process->pid);
    if (options->verbose)
        output_note("%s (pid %d) runs %s %s%s", rank_name(world->number, rank).text, process->pid, program->command[0],
                    cpus[0] ? "on processors " : "unbound", cpus);
    return 0;
}

void rank_signal_all(const world_t *world, int first, int number)
{
    for (int rank = first; rank < world->size; rank++)
        spawn_signal(&world->ranks[rank].process, number);
}
