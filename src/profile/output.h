/* A JSON file that all ranks of a job share. It holds one array, to which any rank appends under a file lock, and is
 * valid between any two appends. So what a rank has written needs no other rank to survive. */
#ifndef PROFILE_OUTPUT_H
#define PROFILE_OUTPUT_H

#include <comm/status.h>
#include <limits.h>

#include "base/util.h"

typedef struct {
    const char *setting; /* for error lines */
    char head[160];      /* what comes before the array's items; it names the job */
    const char *tail;    /* what comes after; no item ends like it */
    char path[PATH_MAX];
    bool renamed; /* it is not the file that was asked for */
    int fd;       /* -1 if it is not open */
} output_t;

/* These set the thread's error line on failure. */

/* For one rank of the job. Sets `path` to the absolute form of `wanted` or, if a process that still runs has used that
 * file, to a name with the job's id in it. */
comm_status_t output_choose(output_t *output, const char *wanted, uint64_t job);
/* Opens `path`, and starts the file afresh unless it is this job's already. */
comm_status_t output_open(output_t *output);
/* Adds items to the array, unless the file has been replaced. Each starts a line, and its further lines start with a
 * space or a quote. */
comm_status_t output_append(const output_t *output, const char *items, size_t length);
/* Replaces the whole file, unless that has been done. */
comm_status_t output_replace(const output_t *output, const char *text, size_t length);
/* If it was `used`, other jobs and contexts keep off the file until this process ends. */
void output_close(output_t *output, bool used);

#endif
