/* Data in any layout: the caller's own functions copy its pieces as they are sent or arrive, so it is never packed
 * whole. */
#ifndef COMM_DATA_H
#define COMM_DATA_H

#include <comm/request.h>

COMM_BEGIN_DECLS

typedef struct comm_data comm_data_t;

/* Both copy `length` bytes, from `offset` on in the data's packed form. Pieces come in any order and are not aligned;
 * each byte is unpacked once, but may be packed again for a resend. They run on any thread and under the library's
 * lock, so they must not call the library. */
typedef struct {
    void (*pack)(const comm_data_t *data, size_t offset, void *to, size_t length);
    void (*unpack)(const comm_data_t *data, size_t offset, const void *from, size_t length);
} comm_packer_t;

/* Calls copy this description. What it points to stays the caller's, and must last as a buffer must. */
struct comm_data {
    void *base;                  /* the bytes, or whatever `packer` needs; a send only reads them */
    size_t length;               /* when packed */
    const comm_packer_t *packer; /* NULL for bytes in one piece */
    const void *arg;             /* for `packer` */
};

/*
 * Messages of such data. They travel as ordinary messages, so any send matches any receive. All else, errors included,
 * is as for comm_send and comm_recv_masked.
 */

typedef enum {
    COMM_SEND_STANDARD,
    COMM_SEND_SYNCHRONOUS /* ends only once a receive has matched it, however short it is */
} comm_send_mode_t;

comm_status_t comm_send_data(comm_group_t *group, int dest, uint64_t tag, const comm_data_t *data,
                             comm_send_mode_t mode);
comm_status_t comm_isend_data(comm_group_t *group, int dest, uint64_t tag, const comm_data_t *data,
                              comm_send_mode_t mode, comm_request_t **request);
comm_status_t comm_recv_data(comm_group_t *group, int source, uint64_t tag, uint64_t mask, const comm_data_t *data,
                             comm_info_t *info);
comm_status_t comm_irecv_data(comm_group_t *group, int source, uint64_t tag, uint64_t mask, const comm_data_t *data,
                              comm_request_t **request);

/* Receives a message that comm_probe_masked has claimed, and sets its handle to NULL. Needs no memory, so only
 * COMM_ERR_INVALID leaves the message claimed. */
comm_status_t comm_recv_claimed(comm_message_t **message, const comm_data_t *data, comm_info_t *info);
comm_status_t comm_irecv_claimed(comm_message_t **message, const comm_data_t *data, comm_request_t **request);

COMM_END_DECLS

#endif
