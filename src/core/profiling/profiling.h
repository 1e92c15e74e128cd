/* A context's COMM_PROFILE and COMM_TRACE, and how their files are written at finalize or when the rank is ended. */
#ifndef CORE_PROFILING_PROFILING_H
#define CORE_PROFILING_PROFILING_H

#include "core/profiling/salvage.h"
#include "core/progress/observe.h"
#include "profile/collect.h"
#include "profile/output.h"

typedef struct profiling {
    comm_context_t *context;
    bool summary;            /* a profile was asked for; it goes to standard error unless `profile` is open */
    output_t profile, trace; /* a path is empty if there is no such file */
    nanos_t origin;          /* see trace_writer_t */
    record_t record;
    collect_t collect;
    salvage_t salvage;
    bool recording, collecting, salvaging; /* which of those three have been set up */
    bool started, saved;
} profiling_t;

/* These are for comm_finalize, and do nothing unless there is a profile or a trace. */

/* Under the lock, before the groups are freed. */
void profiling_stop(comm_context_t *context);
/* Under the lock, after the barrier: brings the ranks' figures together. */
void profiling_collect(comm_context_t *context);
/* Without the lock, before the engine goes: writes what this rank has to write, and frees it all. */
void profiling_end(comm_context_t *context);

/* The `save` of its salvage. */
void profiling_save(salvage_t *salvage, bool culprit);

#endif
