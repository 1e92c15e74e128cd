/* For libraries built on this one: errors and requests of their own, which programs handle like any others. */
#ifndef COMM_LAYER_H
#define COMM_LAYER_H

#include <comm/request.h>

COMM_BEGIN_DECLS

/* Sets this thread's comm_last_error, which may be among the arguments, and returns `status`. A long line is cut. */
comm_status_t comm_set_last_error(comm_status_t status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* May rewrite `info`, and `line`, which has room for `capacity` bytes and holds the cause of any failure. It runs on
 * any thread and under the library's lock, so it must be quick and must not call the library. */
typedef void (*comm_filter_fn)(comm_info_t *info, char *line, size_t capacity, void *arg);

/* Turns a receive into the request of an operation that the message answers. `filter` runs once, as the receive ends
 * or now if it has, and decides what completing the request gives. The request can no longer be canceled. `arg` stays
 * the caller's. Needs no memory. Errors: COMM_ERR_UNSUPPORTED unless it is from comm_irecv and has no filter yet. */
comm_status_t comm_request_filter(comm_request_t *request, comm_filter_fn filter, void *arg);

COMM_END_DECLS

#endif
