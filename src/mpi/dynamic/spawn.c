/* Spawning, and a spawned job's way to its parents. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "calls.h"
#include "mpi/base/argument.h"
#include "mpi/dynamic/bridge.h"
#include "mpi/dynamic/dynamic.h"
#include "mpi/info/info.h"

/* What a comm_program_t points to. */
typedef struct {
    const char **words;
    char file[PATH_MAX], directory[MPI_MAX_INFO_VAL + 1], hosts[MPI_MAX_INFO_VAL + 1];
} strings_t;

typedef struct {
    size_t count;
    comm_program_t *programs;
    strings_t *strings;
} plan_t;

/* Writes the absolute path of the first such program in a list of folders that colons separate. */
static bool search(const char *folders, const char *command, char file[PATH_MAX])
{
    char here[PATH_MAX] = "";
    struct stat about;

    for (size_t length; folders && *folders; folders += length + (folders[length] == ':')) {
        const bool relative = folders[0] != '/';

        length = strcspn(folders, ":");
        if (relative && !getcwd(here, sizeof here))
            continue;
        if (snprintf(file, PATH_MAX, "%s%s%.*s/%s", relative ? here : "", relative ? "/" : "", (int)length, folders,
                     command) < PATH_MAX &&
            stat(file, &about) == 0 && S_ISREG(about.st_mode) && access(file, X_OK) == 0)
            return true;
    }
    return false;
}

static int describe(const char *command, char *argv[], int maxprocs, info_t *info, comm_program_t *program,
                    strings_t *strings)
{
    char path[MPI_MAX_INFO_VAL + 1];
    size_t count = 0;

    if (!command || !command[0])
        return error_make(MPI_ERR_ARG, "a command is %s", command ? "empty" : "NULL");
    if (maxprocs < 1)
        return error_make(MPI_ERR_ARG, "maxprocs is %d", maxprocs);
    while (argv && argv[count])
        count++;
    if (!(strings->words = calloc(count + 2, sizeof *strings->words)))
        return error_no_memory();
    *program = (comm_program_t){.command = strings->words,
                                .ranks = maxprocs,
                                .directory = info_find(info, "wdir", strings->directory) ? strings->directory : NULL,
                                .hosts = info_find(info, "host", strings->hosts) ? strings->hosts : NULL};
    const bool found =
        !strchr(command, '/') && (search(info_find(info, "path", path) ? path : NULL, command, strings->file) ||
                                  search(getenv("PATH"), command, strings->file) ||
                                  search(program->directory ? program->directory : ".", command, strings->file));
    strings->words[0] = found ? strings->file : command;
    for (size_t i = 0; i < count; i++)
        strings->words[i + 1] = argv[i];
    return MPI_SUCCESS;
}

static int make_plan(plan_t *plan, int count, char *commands[], char **argvs[], const int maxprocs[],
                     const MPI_Info infos[])
{
    if (count < 1)
        return error_make(MPI_ERR_ARG, "count is %d", count);
    if (!commands || !maxprocs || !infos)
        return argument_pointer(false, !commands ? "commands" : !maxprocs ? "maxprocs" : "infos");
    plan->programs = calloc((size_t)count, sizeof *plan->programs);
    plan->strings = calloc((size_t)count, sizeof *plan->strings);
    int code = plan->programs && plan->strings ? MPI_SUCCESS : error_no_memory();
    for (size_t i = 0; plan->programs && plan->strings && i < (size_t)count && code == MPI_SUCCESS; i++) {
        void *info;

        plan->count++;
        code = argument_object(KIND_INFO, HANDLE_VALUE(infos[i]), true, "an info", &info);
        if (code == MPI_SUCCESS)
            code = describe(commands[i], argvs ? argvs[i] : NULL, maxprocs[i], info, &plan->programs[i],
                            &plan->strings[i]);
    }
    return code;
}

static void free_plan(plan_t *plan)
{
    for (size_t i = 0; i < plan->count; i++)
        free(plan->strings[i].words);
    free(plan->strings);
    free(plan->programs);
}

static comm_status_t spawn_planned(comm_group_t *rooted, const void *arg, comm_group_t **joined)
{
    const plan_t *plan = arg;

    return comm_spawn(rooted, plan->count, plan->programs, joined);
}

/* The others learn from the root whether its arguments are sound, and how long `errcodes` is. */
static int share_plan(const communicator_t *comm, int root, const plan_t *plan, int code, int64_t *ranks)
{
    int64_t summary[2] = {error_class(code), 0};

    for (size_t i = 0; i < plan->count && code == MPI_SUCCESS; i++)
        summary[1] += plan->programs[i].ranks;
    const comm_status_t status = comm_bcast(comm->native, summary, sizeof summary, root);
    if (code != MPI_SUCCESS || status != COMM_OK)
        return code != MPI_SUCCESS ? code : error_of_status(status);
    *ranks = summary[1];
    return summary[0] == MPI_SUCCESS ? MPI_SUCCESS
                                     : error_make((int)summary[0], "the call has failed at the root, rank %d of %s",
                                                  root, communicator_label(comm).text);
}

int mpi_comm_spawn_multiple(int count, char *commands[], char **argvs[], const int maxprocs[], const MPI_Info infos[],
                            int root, communicator_t *comm, communicator_t **intercomm, int errcodes[])
{
    plan_t plan = {0};
    int64_t ranks = 0;
    int code = bridge_check_root(comm, root);

    if (code != MPI_SUCCESS)
        return code;
    if (comm->rank == root)
        code = make_plan(&plan, count, commands, argvs, maxprocs, infos);
    code = share_plan(comm, root, &plan, code, &ranks);
    if (code == MPI_SUCCESS)
        code =
            bridge_intercomm(comm, (side_t){comm->native, root, true}, spawn_planned, &plan, MPI_ERR_SPAWN, intercomm);
    for (int64_t i = 0; errcodes && i < ranks; i++)
        errcodes[i] = code;
    free_plan(&plan);
    return code;
}

int mpi_comm_spawn(const char *command, char *argv[], int maxprocs, MPI_Info info, int root, communicator_t *comm,
                   communicator_t **intercomm, int errcodes[])
{
    return mpi_comm_spawn_multiple(1, (char *[]){(char *)command}, &argv, &maxprocs, &info, root, comm, intercomm,
                                   errcodes);
}

/* ---- In the new job ---- */

static comm_status_t take_joined(comm_group_t *world, const void *parents, comm_group_t **joined)
{
    (void)world;
    *joined = *(comm_group_t *const *)parents;
    return COMM_OK;
}

int parent_start(void)
{
    comm_group_t *parents = NULL;
    communicator_t *parent = NULL;
    int code = error_check(comm_join_parent(layer_context, &parents));

    if (code == MPI_SUCCESS && parents)
        code = bridge_intercomm(NULL, (side_t){comm_world(layer_context), 0, false}, take_joined, &parents,
                                MPI_ERR_OTHER, &parent);
    communicator_parent = parent;
    return code == MPI_SUCCESS && parent ? mpi_comm_set_name(parent, "MPI_COMM_PARENT") : code;
}

int mpi_comm_get_parent(communicator_t **parent)
{
    *parent = communicator_parent;
    return MPI_SUCCESS;
}
