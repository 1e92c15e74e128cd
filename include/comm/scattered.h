/* Messages whose bytes lie in a list of buffers or in strided blocks. They travel as ordinary messages, so any send
 * matches any receive.
 *
 * Lists and descriptions are copied; the bytes that they name stay the caller's, and a receive's must not overlap each
 * other. All else, errors included, is as for comm_send and comm_recv. */
#ifndef COMM_SCATTERED_H
#define COMM_SCATTERED_H

#include <comm/request.h>

COMM_BEGIN_DECLS

typedef struct {
    void *base; /* a send only reads it */
    size_t length;
} comm_buffer_t;

#define COMM_STRIDED_LEVELS 3

/* Blocks of `length` bytes at base + i * strides[0] + j * strides[1] + k * strides[2], with i below counts[0] and
 * running fastest. Only the first `levels` entries are read. Strides are bytes. */
typedef struct {
    void *base;
    size_t length;
    size_t levels;
    size_t counts[COMM_STRIDED_LEVELS];
    ptrdiff_t strides[COMM_STRIDED_LEVELS];
} comm_strided_t;

comm_status_t comm_send_list(comm_group_t *group, int dest, uint64_t tag, const comm_buffer_t *list, size_t count);
comm_status_t comm_isend_list(comm_group_t *group, int dest, uint64_t tag, const comm_buffer_t *list, size_t count,
                              comm_request_t **request);
comm_status_t comm_recv_list(comm_group_t *group, int source, uint64_t tag, const comm_buffer_t *list, size_t count,
                             comm_info_t *info);
comm_status_t comm_irecv_list(comm_group_t *group, int source, uint64_t tag, const comm_buffer_t *list, size_t count,
                              comm_request_t **request);

comm_status_t comm_send_strided(comm_group_t *group, int dest, uint64_t tag, const comm_strided_t *blocks);
comm_status_t comm_isend_strided(comm_group_t *group, int dest, uint64_t tag, const comm_strided_t *blocks,
                                 comm_request_t **request);
comm_status_t comm_recv_strided(comm_group_t *group, int source, uint64_t tag, const comm_strided_t *blocks,
                                comm_info_t *info);
comm_status_t comm_irecv_strided(comm_group_t *group, int source, uint64_t tag, const comm_strided_t *blocks,
                                 comm_request_t **request);

COMM_END_DECLS

#endif
