/* Passes the ranks' output on in whole lines. It has a thread of its own, so a slow reader never delays a signal. */
#ifndef COMMRUN_OUTPUT_H
#define COMMRUN_OUTPUT_H

#include "base/util.h"

/* For `ranks` at first, and `most` at once. With `label`, each line starts with its rank. */
bool output_open(int ranks, int most, bool label);
/* Makes that rank's stdout and stderr, which the caller closes. Returns 0 or an errno. */
int output_connect(int world, int rank, int ends[2]);
/* A line of commrun's own, on stderr, after what the ranks have written so far. */
void output_note(const char *format, ...) PRINTF(1, 2);
/* Once no rank runs: returns a descriptor that is readable when all has been passed on. That includes what the ranks'
 * children write, such as a tee, until they end or have been silent for `quiet_seconds`. */
int output_finish(int quiet_seconds);
/* False if output was lost for another reason than that its reader left. */
bool output_close(void);

#endif
