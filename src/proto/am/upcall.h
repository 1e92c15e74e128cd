/* A function of the program's that is due. It waits in engine->upcalls for the layer above to run it. */
#ifndef PROTO_AM_UPCALL_H
#define PROTO_AM_UPCALL_H

#include <comm/request.h>

#include "base/list.h"

typedef struct upcall {
    list_t link;
    comm_request_t *request; /* it has ended, and `call` gets its outcome */
    /* Runs without the lock, so it reads nothing that changes. */
    void (*call)(const struct upcall *upcall, const comm_info_t *info);
    /* Afterwards, with the lock. */
    void (*release)(struct upcall *upcall);
} upcall_t;

#endif
