/* --mpi: where the MPI library is, which the ranks load in place of the one that their program was built for. */
#ifndef COMMRUN_PRELOAD_H
#define COMMRUN_PRELOAD_H

/* Its path, which lasts as long as the process. Exits if it is missing, or if the loader could not be told of it. */
const char *preload_find_mpi(void);

#endif
