#include "flags.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

const char flags_help[] =
    "Usage: commrun -n N [OPTION]... PROGRAM [ARGUMENT]... [: -n N [OPTION]... PROGRAM [ARGUMENT]...]...\n"
    "Start N ranks of each PROGRAM on this node, as one job.\n"
    "\n"
    "  -n, -np, --ranks N     the number of ranks\n"
    "      --mpi              run programs that were built for MPICH on libcomm's MPI library\n"
    "      --mpi-abi          the same, for a script or a Python that loads the standard ABI later\n"
    "  -x NAME=VALUE          set a variable; also -genv NAME VALUE, or for one program -env NAME VALUE\n"
    "  -wdir DIR              the program's working directory\n"
    "  -l, --tag-output       put the rank before each line of output\n"
    "      --timeout SECONDS  end the job after that time\n"
    "  -k, --keep-going       when a rank dies, tell the others and let them run on\n"
    "      --bind-to LEVEL    none, hwthread, core, l2cache, l3cache, numa or socket\n"
    "      --map-by LEVEL     deal ranks out to those in turn; LEVEL:PE=N gives each N cores\n"
    "      --no-bind          the same as --bind-to none\n"
    "  -v, --report-bindings  print each rank's process and processors\n"
    "  -h, --help             print this text\n"
    "  -V, --version          print the version\n"
    "\n"
    "man commrun lists the other flags of mpirun and mpiexec that it takes.\n"
    "The exit status is that of the first rank to fail, or 128 plus its signal. With\n"
    "--keep-going, ranks lost to SIGKILL or SIGTERM do not count if another rank succeeds.\n";

static const char *const spellings[] = {
    [FLAG_UNKNOWN] = "",
    [FLAG_HELP] = "help h",
    [FLAG_VERSION] = "version V",
    [FLAG_VERBOSE] = "report-bindings verbose v display-map",
    [FLAG_KEEP_GOING] = "keep-going k enable-recovery disable-auto-cleanup",
    [FLAG_MPI] = "mpi",
    [FLAG_MPI_ABI] = "mpi-abi",
    [FLAG_LABEL] = "tag-output prepend-rank label l",
    [FLAG_NO_BIND] = "no-bind bind-to-none",
    [FLAG_HWTHREADS] = "use-hwthread-cpus",
    [FLAG_OVERSUBSCRIBE] = "oversubscribe",
    [FLAG_NO_OVERSUBSCRIBE] = "nooversubscribe",
    [FLAG_ALWAYS_SO] = "allow-run-as-root envall genvall",
    [FLAG_RANKS] = "ranks np n",
    [FLAG_RANKS_PER_NODE] = "ppn npernode N",
    [FLAG_HOSTS] = "host hosts H",
    [FLAG_HOST_FILE] = "hostfile machinefile f",
    [FLAG_EXPORT] = "x",
    [FLAG_ENV] = "env",
    [FLAG_GLOBAL_ENV] = "genv",
    [FLAG_ENV_LIST] = "envlist genvlist",
    [FLAG_DIRECTORY] = "wdir wd",
    [FLAG_GLOBAL_DIRECTORY] = "gwdir",
    [FLAG_BIND_TO] = "bind-to",
    [FLAG_MAP_BY] = "map-by",
    [FLAG_CPUS_PER_RANK] = "cpus-per-proc cpus-per-rank",
    [FLAG_UNIVERSE] = "universe-size usize",
    [FLAG_TIMEOUT] = "timeout",
};

/* Only these may be abbreviated, as in version 1.0. A new flag therefore never makes an old command ambiguous. */
static const struct {
    const char *name;
    flag_t flag;
} abbreviable[] = {{"ranks", FLAG_RANKS},
                   {"keep-going", FLAG_KEEP_GOING},
                   {"no-bind", FLAG_NO_BIND},
                   {"help", FLAG_HELP},
                   {"version", FLAG_VERSION}};

static const struct {
    const char *names, *advice;
} foreign[] = {
    {"mca gmca omca pmixmca prtemca tune am", "libcomm takes variables instead, such as -x COMM_LANES=shm,eth0; "
                                              "comm-info -v settings lists them"},
    {"iface", "choose interfaces with -x COMM_LANES=shm,eth0"},
    {"cpu-set cpu-list", "choose processors with taskset -c LIST commrun ..."},
    {"rankfile rf rank-by cpu-bind binding bind-to-core bind-to-socket bycore byslot bynode npersocket",
     "place ranks with --bind-to and --map-by"},
    {"c ntasks pernode", "give the number of ranks with -n"},
    {"app configfile", "list the programs on the command line: commrun -n 1 first : -n 2 second"},
    {"output output-filename outfile-pattern errfile-pattern prepend-pattern timestamp-output merge-stderr-to-stdout",
     "label lines with --tag-output, or redirect each rank: sh -c 'exec PROGRAM >out.$PMIX_RANK'"},
    {"stdin s", "rank 0 reads the standard input; give commrun </dev/null for none"},
    {"envnone genvnone export", "ranks inherit the whole environment; start with env -i commrun -x NAME=VALUE ..."},
    {"path prefix", "set the search path with -x PATH=..."},
    {"chdir D", "use -wdir"},
    {"time t", "use --timeout SECONDS"},
    {"q quiet", "leave it out: commrun prints nothing unless something fails"},
    {"launcher launcher-exec bootstrap rmk nolocal",
     "commrun starts ranks on this node only; for others use mpirun, mpiexec or srun"},
};

/* Takes the next word of a list that blanks separate. It is empty at the end. */
static text_t take_word(const char **list)
{
    const text_t word = {*list, strcspn(*list, " ")};

    *list += word.length + (word.at[word.length] == ' ');
    return word;
}

static bool is_listed(const char *list, text_t name)
{
    for (text_t word; (word = take_word(&list)).length > 0;)
        if (word.length == name.length && memcmp(word.at, name.at, name.length) == 0)
            return true;
    return false;
}

static text_t name_of(const char *word)
{
    word += word[1] == '-' ? 2 : 1;
    return (text_t){word, strcspn(word, "=")};
}

flag_t flags_find(char *word, char **value)
{
    const text_t name = name_of(word);
    char *equals = strchr(word, '=');

    *value = equals ? equals + 1 : NULL;
    if (strcmp(word, "--v") == 0) /* an abbreviation, unlike -v */
        return FLAG_VERSION;
    for (size_t flag = 0; flag < COUNT_OF(spellings); flag++)
        if (is_listed(spellings[flag], name))
            return (flag_t)flag;
    for (size_t i = 0; i < COUNT_OF(abbreviable) && name.length > 0; i++)
        if (strncmp(abbreviable[i].name, name.at, name.length) == 0)
            return abbreviable[i].flag;
    if (word[1] != 'n' || isalpha((unsigned char)word[2]))
        return FLAG_UNKNOWN;
    *value = word + 2;
    return FLAG_RANKS;
}

static size_t common_prefix(text_t a, text_t b)
{
    size_t length = 0;

    while (length < MIN(a.length, b.length) && a.at[length] == b.at[length])
        length++;
    return length;
}

const char *flags_advice(const char *word)
{
    static char guess[64];
    const text_t name = name_of(word);
    size_t best = 2; /* fewer letters in common say nothing */

    for (size_t i = 0; i < COUNT_OF(foreign); i++)
        if (is_listed(foreign[i].names, name))
            return foreign[i].advice;
    snprintf(guess, sizeof guess, "see commrun --help");
    for (size_t flag = 0; flag < COUNT_OF(spellings); flag++) {
        const char *list = spellings[flag];

        for (text_t known; (known = take_word(&list)).length > 0;) {
            if (common_prefix(known, name) > best) {
                best = common_prefix(known, name);
                snprintf(guess, sizeof guess, "try --%.*s, or see commrun --help", TEXT_SHOWN(known));
            }
        }
    }
    return guess;
}
