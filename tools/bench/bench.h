/* Benchmark cases, shared by comm-bench and by the race in bench/.
 *
 * A case is a row in a table and a function that makes one step. Cases are written on libcomm's interface. The race
 * compiles the same files again behind a header that maps that interface onto a rival, and defines BENCH_RIVAL;
 * a case that no rival has goes under #ifndef BENCH_RIVAL, or in a file of its own. */
#ifndef BENCH_BENCH_H
#define BENCH_BENCH_H

#include <comm/comm.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef BENCH_RIVAL
#define BENCH_TABLE(family) bench_##family
/* Each library gets arrays of its own types, so that neither pays for a conversion. */
typedef comm_request_t *bench_request_t;
typedef size_t bench_extent_t;
#endif

enum {
    BENCH_MAX_WINDOW = 64,
    BENCH_PAUSES = 4 /* a case that computes goes through this many lengths of pause, one in each step */
};

typedef enum {
    BENCH_ROUND_TRIP, /* two ranks; a step is two operations */
    BENCH_ONE_WAY,    /* two ranks; a step is one operation */
    BENCH_STREAM,     /* two ranks; a step is `window` operations, each with a block of the buffers */
    BENCH_NO_DATA,    /* all ranks, as are the rest; the size means nothing */
    BENCH_ONE_BLOCK,
    BENCH_RANK_BLOCKS /* the buffers have a block for each rank */
} bench_shape_t;

typedef struct bench bench_t;

typedef struct {
    const char *name; /* NULL ends a table */
    void (*step)(bench_t *bench);
    bench_shape_t shape;
    void (*open)(bench_t *bench); /* optional and untimed, as is `close`; every rank calls them */
    void (*close)(bench_t *bench);
    const char *summary;
    size_t largest;                       /* where comm-bench stops unless told; 0 for its usual limit */
    void (*remark)(const bench_t *bench); /* optional: prints a figure of its own at the end of the row */
} bench_case_t;

struct bench {
    comm_context_t *context;
    comm_group_t *group;
    int rank, ranks;
    size_t size; /* of one block: a multiple of 4 */

    /* Set by bench_plan. */
    const bench_case_t *what;
    int partner;       /* in cases for two ranks, which are the first and the last; COMM_NO_RANK on the others */
    size_t window;     /* messages in flight in a stream */
    size_t operations; /* in a step */
    size_t footprint;  /* of `in`, and of `out` */

    char *in, *out;
    void *state;    /* the case's own, from `open`; bench_close frees it */
    uint32_t round; /* steps made so far */
    double untimed; /* seconds of the last bench_run that the case has left out */
    bool thorough;  /* write and check every word */
    bool wrong;     /* a check has failed */
};

extern const bench_case_t BENCH_TABLE(messages)[], BENCH_TABLE(collectives)[], BENCH_TABLE(programs)[];
extern const bench_case_t BENCH_TABLE(computing)[],
    BENCH_TABLE(remote)[], bench_progress[], bench_joining[], bench_offload[];

static inline bool bench_is_for_two(const bench_case_t *what)
{
    return what->shape == BENCH_ROUND_TRIP || what->shape == BENCH_ONE_WAY || what->shape == BENCH_STREAM;
}

/* Searches a NULL-terminated list of tables. */
const bench_case_t *bench_find(const bench_case_t *const *tables, const char *name);

/* Works out what the case needs at this size. The caller then supplies `in` and `out`, and calls bench_open. */
void bench_plan(bench_t *bench, const bench_case_t *what, size_t size);
void bench_open(bench_t *bench);
void bench_close(bench_t *bench);

/* Returns the seconds taken, less those left out. Wrong data ends the process. */
double bench_run(bench_t *bench, size_t steps);

/* One step in which every word is checked. */
void bench_verify(bench_t *bench);

/* Makes each rank a job of its own, on one host, so that the first and the last can join. */
typedef struct {
    comm_context_t *context;
    comm_listener_t *listener;
    char address[256];
} bench_apart_t;

void bench_part(const bench_t *bench, bench_apart_t *apart);
comm_group_t *bench_rejoin(const bench_t *bench, const bench_apart_t *apart);

/* Zeroed, touched and aligned to a page. Running out ends the process. */
void *bench_allocate(size_t length);

double bench_now(void);

/* Sorts `values`. */
double bench_median(double *values, size_t count);

/* Prints a line and ends the process, upon which the launcher ends the job. */
_Noreturn void bench_fail(const char *format, ...) __attribute__((format(printf, 1, 2), cold));

static inline void bench_try(comm_status_t status)
{
    if (status != COMM_OK)
        bench_fail("%s", comm_last_error());
}

#endif
