#include "options.h"

#include <ctype.h>
#include <getopt.h>
#include <string.h>

static const struct {
    const char *name;
    const bench_case_t *cases;
} families[] = {
    {"messages", bench_messages}, {"collectives", bench_collectives}, {"programs", bench_programs},
    {"remote", bench_remote},     {"progress", bench_progress},       {"joining", bench_joining},
    {"offload", bench_offload},   {"computing", bench_computing},
};

enum {
    FAMILIES = sizeof families / sizeof *families
};

static const size_t MAX_NUMBER = (size_t)1 << 40;

static _Noreturn void help(void)
{
    puts("Usage: commrun -n RANKS comm-bench [OPTION]... [CASE | FAMILY | all]...\n"
         "Measures libcomm, and checks the data. With no case it runs the family \"messages\".\n"
         "\n"
         "  -s, --sizes MIN[:MAX]  bytes, doubling from MIN: multiples of 4, such as 8:4m (the default) or 64k\n"
         "  -t, --time MS          milliseconds to spend on each size (default 50)\n"
         "  -i, --iterations N     this many steps at each size instead\n"
         "  -c, --check            write and check every word in every step, not one in each cache line\n"
         "  -a, --alloc            take buffers from comm_alloc\n"
         "      --csv              print comma-separated values\n"
         "  -h, --help             print this text\n"
         "  -V, --version          print the version");
    for (size_t i = 0; i < FAMILIES; i++) {
        printf("\n%s:\n", families[i].name);
        for (const bench_case_t *what = families[i].cases; what->name; what++)
            printf("  %-22s %s\n", what->name, what->summary);
    }
    exit(0);
}

static _Noreturn void refuse(const char *word, const char *complaint)
{
    fprintf(stderr, "comm-bench: '%s' %s; see comm-bench --help\n", word, complaint);
    exit(2);
}

/* Reads a number with an optional k, m or g, and moves `text` past it. Returns 0 if there is none, or it is huge. */
static size_t read_number(const char **text)
{
    static const char suffixes[] = "kmg";
    char *end;

    if (!isdigit((unsigned char)**text))
        return 0;
    const unsigned long long number = strtoull(*text, &end, 10);
    const char *suffix = *end ? strchr(suffixes, tolower((unsigned char)*end)) : NULL;
    const int shift = suffix ? 10 * (int)(suffix - suffixes + 1) : 0;
    *text = suffix ? end + 1 : end;
    return number > MAX_NUMBER >> shift ? 0 : (size_t)number << shift;
}

static size_t parse_count(const char *text)
{
    const char *rest = text;
    const size_t count = read_number(&rest);

    if (count == 0 || *rest)
        refuse(text, "is not a whole number from 1 to 2^40");
    return count;
}

static void parse_sizes(const char *text, options_t *options)
{
    const char *rest = text;

    options->smallest = options->largest = read_number(&rest);
    if (*rest == ':') {
        rest++;
        options->largest = read_number(&rest);
    }
    if (*rest || options->smallest == 0 || options->largest < options->smallest)
        refuse(text, "is not a size, or a rising range such as 8:4m");
    if (options->smallest % sizeof(float) != 0)
        refuse(text, "does not start at a multiple of 4 bytes");
}

static void add_cases(const char *name, options_t *options)
{
    const size_t before = options->case_count;

    for (size_t i = 0; i < FAMILIES; i++)
        for (const bench_case_t *what = families[i].cases; what->name; what++) {
            if (strcmp(name, "all") != 0 && strcmp(name, families[i].name) != 0 && strcmp(name, what->name) != 0)
                continue;
            if (options->case_count == OPTIONS_MAX_CASES)
                refuse(name, "makes more than 256 cases");
            options->cases[options->case_count++] = what;
        }
    if (options->case_count == before)
        refuse(name, "is not a case or a family");
}

void options_parse(int argc, char **argv, options_t *options)
{
    static const struct option flags[] = {
        {"sizes", required_argument, NULL, 's'},
        {"time", required_argument, NULL, 't'},
        {"iterations", required_argument, NULL, 'i'},
        {"check", no_argument, NULL, 'c'},
        {"alloc", no_argument, NULL, 'a'},
        {"csv", no_argument, NULL, 'C'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},
        {0},
    };

    *options = (options_t){.smallest = 8, .seconds = 0.05};
    while (optind < argc) {
        /* The leading '-' keeps the words in order, so this is the one that getopt is about to read. */
        const char *word = argv[optind];
        switch (getopt_long(argc, argv, "-:s:t:i:cahV", flags, NULL)) {
        case 1:
            add_cases(optarg, options);
            break;
        case 's':
            parse_sizes(optarg, options);
            break;
        case 't':
            options->seconds = (double)parse_count(optarg) / 1000;
            break;
        case 'i':
            options->iterations = parse_count(optarg);
            break;
        case 'c':
            options->check = true;
            break;
        case 'a':
            options->comm_alloc = true;
            break;
        case 'C':
            options->csv = true;
            break;
        case 'h':
            help();
        case 'V':
            puts("comm-bench " COMM_VERSION_STRING);
            exit(0);
        case ':':
            refuse(word, "needs a value");
        case -1: /* after "--" */
            while (optind < argc)
                add_cases(argv[optind++], options);
            break;
        default:
            refuse(word, "is not an option");
        }
    }
    if (options->case_count == 0)
        add_cases("messages", options);
}
