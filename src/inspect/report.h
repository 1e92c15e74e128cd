/* A diagnosis in words, for stall reports and comm-top. Its length does not grow with the job. */
#ifndef INSPECT_REPORT_H
#define INSPECT_REPORT_H

#include <stdio.h>

#include "inspect/diagnosis.h"

/* One line that counts the ranks in each state. */
void report_census(FILE *out, const snapshot_t *snapshots, int size);
/* A line for each cause, and then the ranks concerned with their last calls. Nothing if no rank is blocked. */
void report_causes(FILE *out, const diagnosis_t *diagnosis, const char *indent);
/* The whole report, which the caller frees. NULL if no snapshot has a new stall, or when out of memory. */
char *report_stall(const snapshot_t *snapshots, int size, nanos_t settled);

#endif
