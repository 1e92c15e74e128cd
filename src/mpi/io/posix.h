/* The system calls on a file. They go on after a signal or a short count, and their errors name the file and the
 * system's reason. */
#ifndef MPI_IO_POSIX_H
#define MPI_IO_POSIX_H

#include "mpi/io/file.h"

/* `doing` completes "cannot", and `reason` is an errno. */
COLD int posix_error(const char *doing, const char *name, int reason);

/* A name without any prefix for a file system, such as "ufs:". */
const char *posix_path(const char *name);

/* Only the `first` rank to open the file creates it. */
int posix_open(file_t *file, bool first);
int posix_close(file_t *file);
int posix_sync(file_t *file);

/* `moved` is set on failure too. A read that succeeds is short only at the end of the file. */
int posix_move(file_t *file, bool writing, MPI_Offset offset, void *bytes, size_t length, size_t *moved);

int posix_size(const file_t *file, MPI_Offset *size);
int posix_truncate(file_t *file, MPI_Offset size);
int posix_allocate(file_t *file, MPI_Offset size);

/* Keeps conflicting atomic accesses, of any process or thread, out of a range. A thread holds one range at most. */
int posix_lock(file_t *file, bool writing, range_t range);
int posix_unlock(file_t *file);

#endif
