/* Results and error text. */
#ifndef COMM_STATUS_H
#define COMM_STATUS_H

#include <comm/types.h>

COMM_BEGIN_DECLS

typedef enum {
    COMM_OK = 0,
    COMM_PENDING = 1,      /* not finished yet; not an error */
    COMM_ERR_INVALID = -1, /* bad argument */
    COMM_ERR_NO_MEMORY = -2,
    COMM_ERR_UNSUPPORTED = -3,
    COMM_ERR_CONFIG = -4,
    COMM_ERR_UNREACHABLE = -5,
    COMM_ERR_TIMEOUT = -6, /* a limit among the settings ran out */
    COMM_ERR_TRUNCATED = -7,
    COMM_ERR_CANCELED = -8,
    COMM_ERR_PEER_FAILED = -9,
    COMM_ERR_PEER_CLOSED = -10, /* the peer freed the group or finalized */
    COMM_ERR_REVOKED = -11,
    COMM_ERR_MISMATCH = -12, /* members disagree on a collective call */
    COMM_ERR_ACCESS = -13,   /* out of bounds, not permitted, stale key or wrong token */
    COMM_ERR_LIMIT = -14,
    COMM_ERR_IO = -15
} comm_status_t;

/* A few words for any value, in static storage. */
const char *comm_strerror(comm_status_t status);

/* One line on the latest error returned to this thread: the operation, the peer, the cause, a remedy.
 * The library owns the text, which lasts until this thread's next error. */
const char *comm_last_error(void);

COMM_END_DECLS

#endif
