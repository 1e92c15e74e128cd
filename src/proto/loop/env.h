/* What every module may read: who this process is, its settings, and its ways to the outside. Only the engine writes
 * it, during start-up. */
#ifndef PROTO_LOOP_ENV_H
#define PROTO_LOOP_ENV_H

#include "base/error.h"
#include "base/remains.h"
#include "proto/loop/loop.h"
#include "proto/loop/tap.h"
#include "transport/bootstrap.h"
#include "transport/host.h"

/* A process. `job` is random and differs between the contexts of one process. */
typedef struct {
    uint64_t job;
    int32_t rank;
    uint32_t zero;
} proc_t;

typedef struct {
    loop_t *loop;
    proc_t self;
    uint64_t secret; /* part of our address; a peer shows it to be let in */
    bootstrap_t *bootstrap;
    host_t *host;
    log_t log;
    settings_t settings;
    bool traced;        /* we were started under a debugger, which may hold us for any time */
    bool observed;      /* rank 0 wants a profile or a trace */
    tap_t *tap;         /* NULL unless one is being recorded */
    remains_t *remains; /* takes the memory of handles that end; NULL until finalize */
} env_t;

static inline bool proc_equal(proc_t a, proc_t b)
{
    return a.job == b.job && a.rank == b.rank;
}

/* For a map. Job ids are random, so the keys of two jobs overlap with negligible odds. */
static inline uint64_t proc_key(proc_t proc)
{
    return proc.job + (uint32_t)proc.rank;
}

/* A rank of our own job. */
static inline proc_t env_proc(const env_t *env, int rank)
{
    return (proc_t){.job = env->self.job, .rank = rank};
}

static inline bool env_in_job(const env_t *env, proc_t proc)
{
    return proc.job == env->self.job && proc.rank >= 0 && proc.rank < env->bootstrap->size;
}

#endif
