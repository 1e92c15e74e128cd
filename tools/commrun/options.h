/* The command line: which programs make up the job, and how they are to run. */
#ifndef COMMRUN_OPTIONS_H
#define COMMRUN_OPTIONS_H

#include "base/util.h"
#include "binding.h"

enum {
    RANKS_MAX = 4096,
    STATUS_USAGE = 2
};

typedef struct {
    char **items; /* NAME=VALUE; a later one overrides an earlier */
    size_t count;
} variables_t;

/* One of the parts that colons separate. Its ranks follow those of the part before. */
typedef struct {
    int ranks;
    char **command;
    const char *directory;   /* NULL for commrun's own */
    variables_t variables;   /* these override the job's */
    const char *mpi_library; /* for its ranks to preload, or NULL */
} program_t;

typedef struct {
    program_t *programs;
    size_t program_count;
    int ranks; /* of all programs */
    variables_t variables;
    binding_policy_t binding;
    int universe; /* 0 if not given */
    int timeout;  /* in seconds; 0 for none */
    bool keep_going, label, verbose, refuse_oversubscription, mpi, standard_abi;
} options_t;

/* Exits after --help, --version or a mistake. The result points into `argv`, and lasts as long as the process. */
void options_parse(int argc, char **argv, options_t *options);
/* Reports a mistake on the command line. */
_Noreturn void options_refuse(const char *format, ...) PRINTF(1, 2);

#endif
