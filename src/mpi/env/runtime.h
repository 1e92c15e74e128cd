/*
 * The libcomm context that MPI_Init and all sessions share. Starting and ending one are collective over the job, while
 * a process may open and close any number of sessions by itself. So the first user starts it, and it lasts until
 * MPI_Finalize or, if a session is open then or there is no such call, until the process exits.
 */
#ifndef MPI_ENV_RUNTIME_H
#define MPI_ENV_RUNTIME_H

#include "mpi/base/call.h"

/* `level` is the thread level that is wanted, and then the one that is given: the first user decides whether
 * MPI_THREAD_MULTIPLE is to be had. */
int runtime_enter(int *level);
/* With `stop_if_last`, the last user ends the context. Otherwise it only waits for the messages that are under way. */
int runtime_leave(bool stop_if_last);

/* What MPI_APPNUM or MPI_UNIVERSE_SIZE points to, or NULL if the launcher does not tell. */
const int *runtime_job_attribute(int keyval);

/* A level's name in an info object. */
const char *thread_level_name(int level);
/* False if it is no such name. */
bool thread_level_find(const char *name, int *level);

#endif
