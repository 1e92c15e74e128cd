/* comm-bench's command line. */
#ifndef BENCH_OPTIONS_H
#define BENCH_OPTIONS_H

#include "bench.h"

enum {
    OPTIONS_MAX_CASES = 256
};

typedef struct {
    const bench_case_t *cases[OPTIONS_MAX_CASES];
    size_t case_count;
    size_t smallest, largest; /* `largest` is 0 unless given */
    size_t iterations;        /* 0: as many as fill `seconds` */
    double seconds;
    bool check, comm_alloc, csv;
} options_t;

/* Ends the process after --help or --version, and with status 2 at a mistake. */
void options_parse(int argc, char **argv, options_t *options);

#endif
