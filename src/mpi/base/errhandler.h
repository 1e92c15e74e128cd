/* Error handlers. A subject holds a reference to its own; with none, its errors are fatal. */
#ifndef MPI_BASE_ERRHANDLER_H
#define MPI_BASE_ERRHANDLER_H

#include "mpi/base/object.h"

/* Stands for MPI_FILE_NULL, which has the handler for errors of no open file, and passes it on to new ones. */
extern subject_t errhandler_no_file;

/* Gives a new subject the handler of `parent`. Its `destroy` has to release subject->errhandler. */
void errhandler_inherit(subject_t *subject, subject_t *parent);
/* Errors: the handler was made for another kind of object. NULL changes nothing. */
int errhandler_set(subject_t *subject, errhandler_t *errhandler);
/* Runs the subject's handler, or for NULL the one for errors that belong to no object. It may end the job.
 * A call that is given the handler of the object that it makes passes that handler as the subject.
 * Returns the code, which the program's own handler may have changed. */
int errhandler_run(subject_t *subject, int code);

#endif
