/* A client of PMI-1, which MPICH's mpiexec, Flux and `srun --mpi=pmi2` serve. A request is one line of key=value words
 * on a socket, and so is its answer. The caller serialises the calls. Failures set the thread's error line. */
#ifndef TRANSPORT_BOOTSTRAP_PMI_WIRE_H
#define TRANSPORT_BOOTSTRAP_PMI_WIRE_H

#include <comm/status.h>
#include <sys/types.h>

#include "base/util.h"

enum {
    PMI_KEY_MAX = 48,    /* with the terminator, as are the next two */
    PMI_STORE_MAX = 257, /* the name of the job's key-value store */
    PMI_ANSWER_MAX = 4096
};

typedef struct {
    int fd;
    ino_t inode; /* an MPI in this process may close `fd` */
    bool broken; /* a request went unanswered, so that later answers would be out of step */
    int rank, size;
    size_t value_max; /* characters that one put can hold */
    char store[PMI_STORE_MAX];
    char answer[PMI_ANSWER_MAX];
} pmi_wire_t;

/* Through PMI_PORT if `dials`, and otherwise PMI_FD. */
comm_status_t pmi_wire_open(pmi_wire_t *wire, bool dials, nanos_t deadline);
/* A value has no blank and no `=`. Other ranks see it after the next barrier. */
comm_status_t pmi_wire_put(pmi_wire_t *wire, const char *key, const char *value, size_t length, nanos_t deadline);
comm_status_t pmi_wire_barrier(pmi_wire_t *wire, nanos_t deadline);
/* `*value` lasts until the next call. It is empty if there is no such key. */
comm_status_t pmi_wire_get(pmi_wire_t *wire, const char *key, const char **value, nanos_t deadline);
/* Tells the launcher that this process ends in good order. Nothing may follow. */
comm_status_t pmi_wire_finalize(pmi_wire_t *wire, nanos_t deadline);
/* Waits for no answer, and may overlap another call. */
void pmi_wire_abort(const pmi_wire_t *wire, int exit_code);

#endif
