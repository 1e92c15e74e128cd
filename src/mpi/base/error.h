/* Error codes. One made here holds its class, and leads MPI_Error_string to a line that names the call and the cause.
 */
#ifndef MPI_BASE_ERROR_H
#define MPI_BASE_ERROR_H

#include <comm/status.h>

#include "mpi/base/object.h"

/* The text follows the name of the current call. It names the argument: "dest is 7, and the communicator has 4 ranks".
 */
COLD int error_make(int class, const char *format, ...) PRINTF(2, 3);
COLD int error_no_memory(void);
/* For a libcomm call that has just failed on this thread: its line, with the class that goes with `status`. */
COLD int error_of_status(comm_status_t status);
/* For a handle that object_find does not know. `name` is the argument's. */
COLD int error_bad_handle(kind_t kind, handle_t handle, const char *name);

/* The result of a libcomm call as a code. */
static inline int error_check(comm_status_t status)
{
    return LIKELY(status == COMM_OK) ? MPI_SUCCESS : error_of_status(status);
}

/* Of any code, the program's own too. -1 if it is not one. */
int error_class(int code);
/* The value of MPI_LASTUSEDCODE. */
extern int error_last_used;

#endif
