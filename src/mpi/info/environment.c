/* How this process was started, for MPI_INFO_ENV and MPI_Info_create_env. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "calls.h"
#include "mpi/env/runtime.h"
#include "mpi/info/info.h"

/* The command, a terminator, and its arguments with spaces between them; cut to fit. */
typedef struct {
    char text[MPI_MAX_INFO_VAL + 2];
    size_t length;
} command_t;

static void read_command(command_t *command, int argc, char *const argv[])
{
    const size_t room = MPI_MAX_INFO_VAL;

    for (int i = 0; argv && i < argc && argv[i] && command->length < room; i++) {
        const size_t size = MIN(strlen(argv[i]) + 1, room - command->length);
        memcpy(command->text + command->length, argv[i], size);
        command->length += size;
    }
    const int fd = command->length ? -1 : open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        const ssize_t length = read(fd, command->text, room);
        command->length = (size_t)MAX(length, 0);
        close(fd);
    }
    for (size_t at = strlen(command->text) + 1; at + 1 < command->length; at++)
        if (!command->text[at])
            command->text[at] = ' ';
}

static int describe_process(info_t *info, int argc, char *const argv[])
{
    command_t command = {0};
    char folder[MPI_MAX_INFO_VAL + 1];
    struct utsname host;
    const bool named = uname(&host) == 0;

    read_command(&command, argc, argv);
    const char *arguments = command.text + strlen(command.text) + 1;
    const info_pair_t pairs[] = {{"command", command.length ? command.text : NULL},
                                 {"argv", arguments[0] ? arguments : NULL},
                                 {"host", named ? host.nodename : NULL},
                                 {"arch", named ? host.machine : NULL},
                                 {"wdir", getcwd(folder, sizeof folder)}};
    return info_add(info, pairs, COUNT_OF(pairs));
}

int mpi_info_create_env(int argc, char *argv[], info_t **info)
{
    int code = mpi_info_create(info);

    if (code == MPI_SUCCESS && (code = describe_process(*info, argc, argv)) != MPI_SUCCESS)
        object_release(*info);
    return code;
}

int info_describe_job(void)
{
    info_t *info = object_find(KIND_INFO, HANDLE_VALUE(MPI_INFO_ENV));
    char size[16];
    int level;

    mpi_query_thread(&level);
    snprintf(size, sizeof size, "%d", comm_size(comm_world(layer_context)));
    const info_pair_t pairs[] = {{"maxprocs", size}, {"thread_level", thread_level_name(level)}};
    const int code = describe_process(info, 0, NULL);
    return code == MPI_SUCCESS ? info_add(info, pairs, COUNT_OF(pairs)) : code;
}
