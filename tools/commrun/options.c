#include "options.h"

#include <ctype.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "flags.h"
#include "hosts.h"
#include "preload.h"

typedef struct {
    char **next; /* the words not yet read, up to a NULL */
    options_t *options;
    program_t *program; /* the one being read */
    const char *word;   /* the flag being read, as it was typed */
    const char *directory;
    int per_node, slots; /* each stands in for a missing -n */
} parser_t;

void options_refuse(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    fputs("commrun: ", stderr);
    vfprintf(stderr, format, args);
    fputs("\n", stderr);
    va_end(args);
    exit(STATUS_USAGE);
}

static void *allocated(void *memory)
{
    if (!memory) {
        perror("commrun");
        exit(EXIT_FAILURE);
    }
    return memory;
}

_Noreturn static void print_and_exit(const char *text)
{
    exit(fputs(text, stdout) == EOF || fflush(stdout) == EOF);
}

static char *take_value(parser_t *parser)
{
    if (!*parser->next)
        options_refuse("%s needs a value; see commrun --help", parser->word);
    return *parser->next++;
}

static int number_of(const parser_t *parser, const char *text, int least, int most)
{
    char *end;
    const long value = strtol(text, &end, 10);

    if (end == text || *end != '\0' || value < least || value > most)
        options_refuse("%s takes a number from %d to %d, not '%s'", parser->word, least, most, text);
    return (int)value;
}

/* `name` is NAME=VALUE, or else the value is the next word. */
static void add_variable(parser_t *parser, variables_t *variables, const char *name)
{
    const char *value = strchr(name, '=') ? NULL : take_value(parser);
    char *item;

    if (name[0] == '=' || name[0] == '\0')
        options_refuse("%s needs the name of a variable, not '%s'", parser->word, name);
    if (asprintf(&item, "%s%s%s", name, value ? "=" : "", value ? value : "") < 0)
        item = NULL;
    variables->items = allocated(realloc(variables->items, (variables->count + 1) * sizeof *variables->items));
    variables->items[variables->count++] = allocated(item);
}

static const char *directory_of(const parser_t *parser, const char *path)
{
    char *absolute = realpath(path, NULL);
    struct stat about;

    if (!absolute || stat(absolute, &about) != 0 || !S_ISDIR(about.st_mode) || access(absolute, X_OK) != 0)
        options_refuse("%s: '%s' is not a directory that can be entered", parser->word, path);
    return absolute;
}

/* LEVEL[:MODIFIER]..., where commas may separate the modifiers too. */
static void read_placement(parser_t *parser, char *text, binding_level_t *level)
{
    options_t *options = parser->options;
    const char *name = strsep(&text, ":");

    if (strcasecmp(name, "ppr") == 0 && text && strcasestr(text, ":node")) {
        parser->per_node = number_of(parser, strsep(&text, ":"), 1, RANKS_MAX);
        name = strsep(&text, ":");
    }
    if (*name && !binding_find_level(name, level))
        options_refuse("%s takes none, hwthread, core, l1cache, l2cache, l3cache, numa, socket or node, not '%s'",
                       parser->word, name);
    for (const char *modifier; (modifier = strsep(&text, ":,"));) {
        if (strncasecmp(modifier, "pe=", strlen("pe=")) == 0)
            options->binding.width = number_of(parser, modifier + strlen("pe="), 1, RANKS_MAX);
        else if (strcasecmp(modifier, "hwtcpus") == 0)
            options->binding.hwthreads = true;
        else if (strcasecmp(modifier, "oversubscribe") == 0 || strcasecmp(modifier, "nooversubscribe") == 0)
            options->refuse_oversubscription = tolower(modifier[0]) == 'n';
        else if (strcasecmp(modifier, "overload-allowed") != 0 && strcasecmp(modifier, "if-supported") != 0)
            options_refuse("%s takes PE=N, HWTCPUS, OVERSUBSCRIBE or NOOVERSUBSCRIBE after its colon, not '%s'",
                           parser->word, modifier);
    }
}

static void apply_switch(const parser_t *parser, flag_t flag)
{
    options_t *options = parser->options;

    switch (flag) {
    case FLAG_HELP:
        print_and_exit(flags_help);
    case FLAG_VERSION:
        print_and_exit("commrun " COMM_VERSION_STRING "\n");
    case FLAG_VERBOSE:
        options->verbose = true;
        break;
    case FLAG_KEEP_GOING:
        options->keep_going = true;
        break;
    case FLAG_MPI:
    case FLAG_MPI_ABI:
        options->mpi = true;
        options->standard_abi |= flag == FLAG_MPI_ABI;
        break;
    case FLAG_LABEL:
        options->label = true;
        break;
    case FLAG_NO_BIND:
        options->binding.bind_to = LEVEL_NONE;
        break;
    case FLAG_HWTHREADS:
        options->binding.hwthreads = true;
        break;
    case FLAG_OVERSUBSCRIBE:
    case FLAG_NO_OVERSUBSCRIBE:
        options->refuse_oversubscription = flag == FLAG_NO_OVERSUBSCRIBE;
        break;
    default:
        break;
    }
}

static void apply_value(parser_t *parser, flag_t flag, char *value)
{
    options_t *options = parser->options;
    program_t *program = parser->program;

    switch (flag) {
    case FLAG_RANKS:
        program->ranks = number_of(parser, value, 1, RANKS_MAX);
        break;
    case FLAG_RANKS_PER_NODE:
        parser->per_node = number_of(parser, value, 1, RANKS_MAX);
        break;
    case FLAG_HOSTS:
        parser->slots = hosts_check_list(value);
        break;
    case FLAG_HOST_FILE:
        parser->slots = hosts_check_file(value);
        break;
    case FLAG_EXPORT:
        if (strchr(value, '=')) /* a name alone asks for a variable that the ranks inherit anyway */
            add_variable(parser, program == options->programs ? &options->variables : &program->variables, value);
        break;
    case FLAG_ENV:
        add_variable(parser, &program->variables, value);
        break;
    case FLAG_GLOBAL_ENV:
        add_variable(parser, &options->variables, value);
        break;
    case FLAG_DIRECTORY:
        program->directory = directory_of(parser, value);
        break;
    case FLAG_GLOBAL_DIRECTORY:
        parser->directory = directory_of(parser, value);
        break;
    case FLAG_BIND_TO:
        read_placement(parser, value, &options->binding.bind_to);
        break;
    case FLAG_MAP_BY:
        read_placement(parser, value, &options->binding.map_by);
        break;
    case FLAG_CPUS_PER_RANK:
        options->binding.width = number_of(parser, value, 1, RANKS_MAX);
        break;
    case FLAG_UNIVERSE:
        options->universe = number_of(parser, value, 1, INT_MAX);
        break;
    case FLAG_TIMEOUT:
        options->timeout = number_of(parser, value, 0, INT_MAX);
        break;
    default:
        break;
    }
}

static void read_flag(parser_t *parser)
{
    char *word = *parser->next++, *value;
    flag_t flag = flags_find(word, &value);

    parser->word = word;
    /* -k may lead a cluster of short flags, as in -kn4. */
    while (flag == FLAG_UNKNOWN && word[1] == 'k' && word[2] && strchr("knhV", word[2])) {
        parser->options->keep_going = true;
        word++; /* the k stands where flags_find expects the dash */
        flag = flags_find(word, &value);
    }
    if (flag == FLAG_UNKNOWN)
        options_refuse("unknown option '%s'; %s", parser->word, flags_advice(parser->word));
    if (flag >= FLAG_RANKS)
        apply_value(parser, flag, value ? value : take_value(parser));
    else if (value)
        options_refuse("'%s' takes no value; see commrun --help", parser->word);
    else
        apply_switch(parser, flag);
}

static bool is_flag(const char *word)
{
    return word && word[0] == '-' && word[1] != '\0';
}

/* Whether the words after a colon are options with a number of ranks. If not, the colon is an argument, as in
 * `cut -d : -f 1`. */
static bool starts_program(char **words)
{
    for (char **word = words; is_flag(*words) && *word && strcmp(*word, ":") != 0; word++) {
        char *value;

        if (!is_flag(*word) || flags_find(*word, &value) != FLAG_RANKS)
            continue;
        value = value ? value : word[1];
        if (value && isdigit((unsigned char)value[0]))
            return true;
    }
    return false;
}

/* Leaves `next` at the following program's options. False if there is none. */
static bool skip_arguments(parser_t *parser)
{
    for (char **word = parser->next + 1; *word; word++) {
        if (strcmp(*word, ":") != 0 || !word[1])
            continue;
        if (starts_program(word + 1)) {
            *word = NULL;
            parser->next = word + 1;
            return true;
        }
        if (strcmp(word[1], "-n") == 0 || strcmp(word[1], "-np") == 0 || strncmp(word[1], "./", 2) == 0)
            fprintf(stderr, "commrun: ': %s' goes to %s as arguments; another program needs ': -n N PROGRAM'\n",
                    word[1], *parser->next);
    }
    return false;
}

/* True if another follows. */
static bool read_program(parser_t *parser)
{
    program_t *program = parser->program = &parser->options->programs[parser->options->program_count++];

    while (is_flag(*parser->next) && strcmp(*parser->next, "--") != 0)
        read_flag(parser);
    const bool literal = is_flag(*parser->next);
    parser->next += literal;
    if (!*parser->next || strcmp(*parser->next, ":") == 0)
        options_refuse("no program to run; see commrun --help");
    if (program->ranks == 0)
        program->ranks = parser->per_node ? parser->per_node : parser->slots;
    if (program->ranks == 0)
        options_refuse("give the number of ranks with -n; see commrun --help");
    program->command = parser->next;
    parser->options->ranks += program->ranks;
    if (parser->options->ranks > RANKS_MAX)
        options_refuse("a job has at most %d ranks", RANKS_MAX);
    return !literal && skip_arguments(parser);
}

/* 0 if the variable holds none. */
static int number_in(const char *variable)
{
    const char *text = getenv(variable);
    const long number = text ? strtol(text, NULL, 10) : 0;

    return (int)MIN(MAX(number, 0), INT_MAX);
}

void options_parse(int argc, char **argv, options_t *options)
{
    parser_t parser = {.next = argv + (argc > 0), .options = options};
    char why[PRELOAD_WHY_MAX];

    *options = (options_t){.programs = allocated(calloc((size_t)argc + 1, sizeof *options->programs)),
                           .timeout = number_in("MPIEXEC_TIMEOUT"),
                           .universe = number_in("MPIEXEC_UNIVERSE_SIZE")};
    while (read_program(&parser))
        continue;
    for (program_t *program = options->programs; program < options->programs + options->program_count; program++) {
        if (!program->directory)
            program->directory = parser.directory;
        if (!preload_choose(options, program, why))
            options_refuse("--mpi: %s", why);
    }
}
