/* How a collective call on a file ends alike at all ranks: if any has failed, the rest get the class and the cause of
 * the lowest one that has. No rank has the result before all have begun. */
#ifndef MPI_IO_AGREEMENT_H
#define MPI_IO_AGREEMENT_H

#include "mpi/io/file.h"

typedef struct {
    /* Each becomes the greatest of all ranks'. */
    struct {
        int64_t failure; /* how many ranks are not below the one that has failed, or 0 */
        int64_t value, inverse;
    } greatest;
    struct {
        int class;
        char cause[MPI_MAX_ERROR_STRING];
    } report;
    int code; /* this rank's own */
} agreement_t;

/* The steps of a nonblocking one. Each follows the end of the request before it; the second may leave none. */
comm_status_t agreement_begin(agreement_t *agreement, const file_t *file, int code, int64_t value,
                              comm_request_t **request);
comm_status_t agreement_spread(agreement_t *agreement, const file_t *file, comm_request_t **request);
int agreement_result(const agreement_t *agreement, const file_t *file);

/* A blocking one. The second also checks that all ranks have the same value of the argument `name`. */
int agree(file_t *file, int code);
int agree_on(file_t *file, int code, int64_t value, const char *name);

#endif
