/* --mpi: which of the MPI libraries a rank loads, in place of the one that its program was built for. */
#ifndef COMMRUN_PRELOAD_H
#define COMMRUN_PRELOAD_H

#include <limits.h>

#include "options.h"

enum {
    PRELOAD_WHY_MAX = 3 * PATH_MAX
};

/* Sets the program's `mpi_library`, if the options ask for one. False, with the reason in `why`, if the library is
 * missing or the loader cannot be given it. */
bool preload_choose(const options_t *options, program_t *program, char why[PRELOAD_WHY_MAX]);

#endif
