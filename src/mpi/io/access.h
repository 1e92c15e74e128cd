/* One rank's read or write, once its place is known. It goes in passes, each with data in the file's representation:
 * one pass with the program's own buffer, or as many as it takes to convert that through a bounded one. */
#ifndef MPI_IO_ACCESS_H
#define MPI_IO_ACCESS_H

#include "mpi/io/file.h"

typedef struct {
    file_t *file;
    bool writing;
    void *buffer;
    datatype_t *type;
    comm_data_t data;
    size_t position, length; /* in the view. A pass that falls short cuts the length to what has been moved */
    size_t moved;            /* of that length */
    size_t reported;         /* the same in the program's bytes, for the status */

    amount_t unit; /* of the type's signature, if it is converted; otherwise zero */
    char *stage;
} access_t;

/* Checks the buffer, and sets all but the position. After an error the access is empty. */
int access_describe(access_t *access, file_t *file, bool writing, const void *buffer, MPI_Count count,
                    datatype_t *type);
void access_clear(access_t *access);
/* Writes the status, which may be NULL, and returns `code`. An error goes to the file's handler. */
int access_report(const access_t *access, int code, MPI_Status *status);
/* For a request: an access that has begun cannot be cancelled, so it completes as usual. */
int access_cancel(request_t *request);

typedef struct {
    file_t *file;
    bool writing;
    size_t position;
    comm_data_t data;
} pass_t;

/* The pass is empty when nothing is left, and after an error. */
int access_begin_pass(access_t *access, pass_t *pass);
/* Takes the code of the pass, and returns the first error. */
int access_end_pass(access_t *access, const pass_t *pass, size_t moved, int code);

/* All passes, with no other rank's help. */
int access_run_alone(access_t *access);
/* One of them. */
int pass_run_alone(const pass_t *pass, size_t *moved);

/* All passes, with the file's other ranks. A rank that brings an error takes part too, so that all learn of it. */
int access_run_together(access_t *access, int code);
int access_start_together(const access_t *access, int code, form_t form);

#endif
