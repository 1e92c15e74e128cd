/* An address: all that a peer needs to reach a context. A description of its network devices follows the fixed part. */
#ifndef PROTO_CHANNEL_ADDRESS_H
#define PROTO_CHANNEL_ADDRESS_H

#include "proto/loop/env.h"
#include "transport/device.h"

enum {
    ADDRESS_SHM = 1,     /* it takes channels through shared memory */
    ADDRESS_MANUAL = 2,  /* it has no service thread, or is under a debugger */
    ADDRESS_CROWDED = 4, /* it had no room for some IP addresses, which may be the only ones that reach a peer */
    ADDRESS_OBSERVED = 8 /* it wants a profile or a trace */
};

typedef struct {
    uint32_t version, flags;
    proc_t proc; /* during start-up only rank 0's job id counts */
    uint64_t secret;
    uint64_t credit; /* what each rank of its job may send eagerly without asking */
    struct {
        uint64_t host, segment, doorbell;
    } shm;
} address_t;

#define ADDRESS_MAX ((size_t)LIMIT_LANES * (DEVICE_ADDRESS_MAX + 64) + 128)

/* Reads the fixed part. Failures set the thread's error line. */
comm_status_t address_parse(const void *bytes, size_t length, address_t *address);
bool address_shares_memory(const env_t *env, const address_t *address);

#endif
