/* comm-info: prints what comm_query reports. It knows no topic by name, so new ones appear by themselves. */
#include <comm/comm.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "check.h"

enum {
    EXIT_ERROR = 1,
    EXIT_USAGE = 2
};

typedef struct {
    bool verbose;
    comm_config_t *config; /* the settings printed, if any */
    char topic[32];        /* the latest heading printed */
} printer_t;

static const char usage[] =
    "Usage: comm-info [OPTION]... [TOPIC]...\n"
    "   or: LAUNCHER comm-info check\n"
    "Prints what libcomm can do on this host, and how it is set.\n"
    "Topics include versions, devices, limits, settings and algorithms; the default is all.\n"
    "With check, tests every pair of the job's hosts on every lane, and says what is wrong or slow.\n"
    "\n"
    "  -v, --verbose  explain each setting, with its default and allowed values\n"
    "  -h, --help     print this text\n"
    "  -V, --version  print the version\n";

static void print_fact(const comm_fact_t *fact, void *arg)
{
    printer_t *printer = arg;
    const bool setting = fact->origin[0] != '\0';
    const char *note = setting ? fact->origin : fact->help;

    if (setting && (printer->config || comm_config_create(&printer->config) == COMM_OK))
        (void)comm_config_set(printer->config, fact->name, fact->value);
    if (strcmp(printer->topic, fact->topic) != 0) {
        printf("%s%s:\n", printer->topic[0] ? "\n" : "", fact->topic);
        snprintf(printer->topic, sizeof printer->topic, "%s", fact->topic);
    }
    printf("  %-22s %-*s%s%s\n", fact->name, note[0] ? 14 : 0, fact->value[0] ? fact->value : "(none)",
           note[0] ? " " : "", note);
    if (setting && printer->verbose)
        printf("      %s\n      Allowed: %s. Default: %s.\n", fact->help, fact->allowed,
               fact->fallback[0] ? fact->fallback : "none");
}

static int print_topic(printer_t *printer, const char *topic)
{
    const comm_status_t status = comm_query(NULL, topic, print_fact, printer);

    if (fflush(stdout) != 0 || ferror(stdout)) {
        perror("comm-info: cannot write");
        return EXIT_ERROR;
    }
    if (status == COMM_OK)
        return 0;
    fprintf(stderr, "comm-info: %s\n", comm_last_error());
    return status == COMM_ERR_UNSUPPORTED ? EXIT_USAGE : EXIT_ERROR;
}

static int gather_alone(const void *mine, void *all, size_t length, void *arg)
{
    (void)arg;
    memcpy(all, mine, length);
    return 0;
}

/* Only comm_init knows all that it refuses, such as a device that is not here. It runs as a job of one whatever the
 * launcher, repeats no warning, and does not read the file again, which may be a pipe. */
static int try_settings(comm_config_t *config)
{
    comm_context_t *context;

    if (comm_config_set(config, "LOG", "none") == COMM_OK && comm_config_set(config, "CONFIG_FILE", "") == COMM_OK &&
        comm_config_set_oob(config, 0, 1, gather_alone, NULL) == COMM_OK && comm_init(config, &context) == COMM_OK &&
        comm_finalize(context) == COMM_OK)
        return 0;
    fprintf(stderr, "comm-info: %s\n", comm_last_error());
    return EXIT_ERROR;
}

static bool is_flag(const char *word, const char *brief, const char *full)
{
    return strcmp(word, brief) == 0 || strcmp(word, full) == 0;
}

int main(int argc, char **argv)
{
    printer_t printer = {0};
    int topics = 0;

    for (int i = 1; i < argc; i++) {
        if (argv[i][0] != '-') {
            argv[topics++] = argv[i];
        } else if (is_flag(argv[i], "-v", "--verbose")) {
            printer.verbose = true;
        } else if (is_flag(argv[i], "-h", "--help")) {
            return fputs(usage, stdout) == EOF;
        } else if (is_flag(argv[i], "-V", "--version")) {
            return puts("comm-info (libcomm) " COMM_VERSION_STRING) == EOF;
        } else {
            fprintf(stderr, "comm-info: unknown option %s; try comm-info --help\n", argv[i]);
            return EXIT_USAGE;
        }
    }
    if (topics == 1 && strcmp(argv[0], "check") == 0)
        return check_main();

    int status = topics ? 0 : print_topic(&printer, NULL);
    for (int i = 0; i < topics && status == 0; i++)
        status = print_topic(&printer, argv[i]);
    if (status == 0 && printer.config)
        status = try_settings(printer.config);
    comm_config_destroy(printer.config);
    return status;
}
