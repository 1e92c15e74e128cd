/* Gets a job's snapshots through one of its ranks on this host. */
#ifndef TOP_ASK_H
#define TOP_ASK_H

#include "find.h"
#include "inspect/snapshot.h"

typedef struct {
    snapshot_t *snapshots; /* checked; the caller frees them */
    int size;
} sample_t;

/* The worst that any rank gave comes last. */
typedef enum {
    ASK_ANSWERED,
    ASK_GONE,
    ASK_SILENT,
    ASK_GARBLED,
    ASK_REFUSED
} ask_result_t;

/* Tries the job's ranks in turn, until one answers. Never ASK_GONE: a job that has ended is silent too. */
ask_result_t ask_job(const local_ranks_t *ranks, uint64_t job, sample_t *sample);
const char *ask_explain(ask_result_t result);

#endif
