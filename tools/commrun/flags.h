/* The spellings of commrun's flags, which are those of Open MPI's mpirun and MPICH's mpiexec, and advice for the
 * flags of theirs that it does not take. One dash and two mean the same. */
#ifndef COMMRUN_FLAGS_H
#define COMMRUN_FLAGS_H

#include <stddef.h>

typedef enum {
    FLAG_UNKNOWN,
    FLAG_HELP,
    FLAG_VERSION,
    FLAG_VERBOSE,
    FLAG_KEEP_GOING,
    FLAG_MPI,
    FLAG_MPI_ABI,
    FLAG_LABEL,
    FLAG_NO_BIND,
    FLAG_HWTHREADS,
    FLAG_OVERSUBSCRIBE,
    FLAG_NO_OVERSUBSCRIBE,
    FLAG_ALWAYS_SO, /* asks for what commrun does anyway */
    /* The rest take a value. */
    FLAG_RANKS,
    FLAG_RANKS_PER_NODE,
    FLAG_HOSTS,
    FLAG_HOST_FILE,
    FLAG_EXPORT,
    FLAG_ENV,
    FLAG_GLOBAL_ENV,
    FLAG_ENV_LIST,
    FLAG_DIRECTORY,
    FLAG_GLOBAL_DIRECTORY,
    FLAG_BIND_TO,
    FLAG_MAP_BY,
    FLAG_CPUS_PER_RANK,
    FLAG_UNIVERSE,
    FLAG_TIMEOUT
} flag_t;

extern const char flags_help[];

/* `word` starts with a dash. `*value` is what it holds after `=`, or after the n of -n4; or else NULL. */
flag_t flags_find(char *word, char **value);
/* What to do instead of using that unknown flag. The text lasts until the next call. */
const char *flags_advice(const char *word);

#endif
