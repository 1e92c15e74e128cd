/* comm-offloadd: its options, and what a service and a worker both need. */
#include <getopt.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "offloadd.h"

options_t options = {.max_workers = 64};

static _Noreturn void help(void)
{
    puts("Usage: comm-offloadd [OPTION]...\n"
         "Starts and reaps offload workers for programs that know its address, which it prints.\n"
         "\n"
         "  -l, --listen HOST[:PORT]  the address or interface to listen on (default loopback)\n"
         "  -n, --max-workers N       run at most N workers at once (default 64)\n"
         "  -p, --plugins FOLDER      the service's own plugins, besides those that ship\n"
         "  -e, --allow-env PREFIX    let clients set variables whose names start so; may be repeated\n"
         "  -v, --verbose             say when workers start and end\n"
         "  -h, --help                print this text\n"
         "  -V, --version             print the version");
    exit(0);
}

static _Noreturn void refuse(const char *word, const char *complaint)
{
    note("'%s' %s; see comm-offloadd --help", word, complaint);
    exit(2);
}

static void take_option(int letter, const char *word)
{
    char *end;

    switch (letter) {
    case 'l':
        options.listen = optarg;
        break;
    case 'n':
        options.max_workers = strtoul(optarg, &end, 10);
        if (*end || options.max_workers < 1 || options.max_workers > WIRE_WORKERS_MAX)
            refuse(optarg, "is not a number of workers from 1 to 1024");
        break;
    case 'p':
        options.plugins = optarg;
        break;
    case 'e':
        if (options.allowed_count == MAX_ALLOWED)
            refuse(optarg, "is one prefix too many");
        options.allowed[options.allowed_count++] = optarg;
        break;
    case 'v':
        options.verbose = true;
        break;
    case 'P':
        options.private = true;
        break;
    case 'W':
        options.worker = true;
        break;
    case 'h':
        help();
    case 'V':
        puts("comm-offloadd " COMM_VERSION_STRING);
        exit(0);
    default:
        refuse(word, letter == ':' ? "needs a value" : "is not an option");
    }
}

static void parse_options(int argc, char **argv)
{
    static const struct option names[] = {
        {"listen", required_argument, NULL, 'l'},  {"max-workers", required_argument, NULL, 'n'},
        {"plugins", required_argument, NULL, 'p'}, {"allow-env", required_argument, NULL, 'e'},
        {"verbose", no_argument, NULL, 'v'},       {"private", no_argument, NULL, 'P'},
        {"worker", no_argument, NULL, 'W'},        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},       {0}};

    for (int at = 1, letter; (letter = getopt_long(argc, argv, "+:l:n:p:e:vhV", names, NULL)) != -1; at = optind)
        take_option(letter, argv[at]);
    if (optind < argc)
        refuse(argv[optind], "is not an option");
}

void note(const char *format, ...)
{
    char line[2 * WIRE_LINE_MAX];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    fprintf(stderr, "comm-offloadd: %s\n", line);
}

static int gather_alone(const void *mine, void *all, size_t length, void *arg)
{
    (void)arg;
    memmove(all, mine, length);
    return 0;
}

comm_status_t open_context(position_t position, comm_oob_allgather_fn allgather, void *arg, comm_context_t **context)
{
    comm_config_t *config;
    comm_status_t status = comm_config_create(&config);

    if (status != COMM_OK)
        return status;
    status = comm_config_set(config, "PROGRESS", "auto");
    /* Waiting for a client is no stall. */
    if (status == COMM_OK && !allgather)
        status = comm_config_set(config, "STALL_REPORT", "0");
    if (status == COMM_OK)
        status = comm_config_set_oob(config, position.rank, position.size, allgather ? allgather : gather_alone, arg);
    if (status == COMM_OK)
        status = comm_init(config, context);
    comm_config_destroy(config);
    return status;
}

void answer_parent(comm_status_t status, const void *body, size_t length)
{
    answer_t answer = {0};

    if (status == COMM_OK)
        memcpy(answer.body, body, length);
    send(WIRE_PARENT_FD, &answer, answer_finish(&answer, status, length), MSG_NOSIGNAL);
}

int main(int argc, char **argv)
{
    parse_options(argc, argv);
    if (options.worker)
        return worker_main();

    char *arguments[argc + 2];
    arguments[0] = argv[0];
    arguments[1] = "--worker";
    memcpy(arguments + 2, argv + 1, (size_t)argc * sizeof *argv);
    options.worker_arguments = arguments;
    return service_main();
}
