/* Buffered sends. */
#ifndef MPI_PT2PT_BUFFER_H
#define MPI_PT2PT_BUFFER_H

#include "mpi/pt2pt/envelope.h"

/* Copies the data and starts to send it, on account of the buffer of the communicator, its session or else the process.
 */
int buffer_send(communicator_t *comm, const envelope_t *envelope, const comm_data_t *data);
/* Detaches the buffer of a communicator or session that is about to go, if it has one. Its messages are still
 * delivered. */
void buffer_forget(const subject_t *owner);
/* In MPI_Finalize, before comm_finalize, which then delivers what is still buffered. */
void buffers_stop(void);

#endif
