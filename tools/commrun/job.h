/* The life of a job: start the ranks, watch them, judge how each ends, and end the rest when one fails. */
#ifndef COMMRUN_JOB_H
#define COMMRUN_JOB_H

#include "options.h"

/* Returns commrun's exit status. */
int job_run(const options_t *options);

#endif
