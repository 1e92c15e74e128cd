/* commrun starts the ranks of a job on this node. This file reads the command line. */
#include <fcntl.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/util.h"
#include "job.h"

enum {
    RANKS_MAX = 4096,
    STATUS_USAGE = 2,
    OPTION_NO_BIND = 256
};

static const char help[] = "Usage: commrun -n N [OPTION]... PROGRAM [ARGUMENT]...\n"
                           "Start N ranks of PROGRAM on this node.\n"
                           "\n"
                           "  -n, --ranks N     the number of ranks (also -np N)\n"
                           "  -k, --keep-going  when a rank dies, tell the others and let them run on\n"
                           "      --no-bind     do not bind ranks to cores\n"
                           "  -h, --help        print this text\n"
                           "  -V, --version     print the version\n"
                           "\n"
                           "The exit status is that of the first rank to fail, or 128 plus its signal. With\n"
                           "--keep-going, ranks lost to SIGKILL or SIGTERM do not count if another rank succeeds.\n";

PRINTF(1, 2) static int refuse(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    fputs("commrun: ", stderr);
    vfprintf(stderr, format, args);
    fputs("; see commrun --help\n", stderr);
    va_end(args);
    return STATUS_USAGE;
}

static bool parse_ranks(const char *text, int *ranks)
{
    char *end;
    long value = strtol(text, &end, 10);

    *ranks = (int)value;
    return *end == '\0' && value >= 1 && value <= RANKS_MAX;
}

/* Otherwise one of our own descriptors would take the place of a closed standard one. */
static void fill_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
            exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
    static const struct option known[] = {
        {"ranks", required_argument, NULL, 'n'},
        {"np", required_argument, NULL, 'n'},
        {"keep-going", no_argument, NULL, 'k'},
        {"no-bind", no_argument, NULL, OPTION_NO_BIND},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},
        {0},
    };
    job_options_t options = {.bind = true};

    fill_standard_descriptors();
    for (int at = optind, option; (option = getopt_long_only(argc, argv, "+:n:khV", known, NULL)) != -1; at = optind) {
        switch (option) {
        case 'n':
            if (!parse_ranks(optarg, &options.ranks))
                return refuse("-n takes a number from 1 to %d, not '%s'", RANKS_MAX, optarg);
            break;
        case 'k':
            options.keep_going = true;
            break;
        case OPTION_NO_BIND:
            options.bind = false;
            break;
        case 'h':
            return fputs(help, stdout) == EOF;
        case 'V':
            return puts("commrun " COMM_VERSION_STRING) == EOF;
        case ':':
            return refuse("%s needs a value", argv[at]);
        default:
            return refuse("unknown option '%s'", argv[at]);
        }
    }
    if (optind == argc)
        return refuse("no program to run");
    if (options.ranks == 0)
        return refuse("give the number of ranks with -n");
    options.command = argv + optind;
    return job_run(&options);
}
