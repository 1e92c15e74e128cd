/* --mpi: which of the MPI libraries a rank loads, in place of the one that its program was built for. */
#ifndef COMMRUN_PRELOAD_H
#define COMMRUN_PRELOAD_H

#include <stdbool.h>

/* Whether the program names the standard ABI's library itself. `directory` is where it starts, or NULL. */
bool preload_wants_standard_abi(const char *program, const char *directory);
/* The library's path, which lasts as long as the process. Exits if it is missing, or if the loader cannot be given it.
 */
const char *preload_find_mpi(bool standard_abi);

#endif
