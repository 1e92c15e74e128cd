/* The life of a job: start the ranks, watch them, judge how each ends, and end the rest when one fails. */
#ifndef COMMRUN_JOB_H
#define COMMRUN_JOB_H

#include <stdbool.h>

typedef struct {
    int ranks;
    bool keep_going, bind;
    char **command;
} job_options_t;

/* Returns commrun's exit status. */
int job_run(const job_options_t *options);

#endif
