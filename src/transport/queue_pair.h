/*
 * Remote memory in a network card's hardware: reliable queue pairs that carry writes, reads and atomics, and the
 * regions that they reach. They stand apart from the device's endpoints, so a refused access breaks no lane. What is
 * closed here is closed when the call returns, with no help from the peer. Calls are serialised with the device's own,
 * are allowed inside its events, and leave the thread's error line alone.
 */
#ifndef TRANSPORT_QUEUE_PAIR_H
#define TRANSPORT_QUEUE_PAIR_H

#include "transport/device.h"

#define QP_COPY_MAX (8 * KIB) /* the longest write or read of a buffer that is not pinned */

typedef struct queue_pair queue_pair_t;
typedef struct qp_region qp_region_t; /* a local buffer that peers may reach */
typedef struct qp_pin qp_pin_t;       /* a local buffer that the card may use in place */

typedef struct {
    uint8_t bytes[128];
} qp_address_t;

typedef enum {
    QP_WRITE,
    QP_READ,
    QP_ADD,
    QP_COMPARE_SWAP
} qp_opcode_t;

typedef struct qp_work {
    qp_opcode_t opcode;
    uint64_t address, key; /* in the peer's region */
    void *buffer;
    size_t length;
    qp_pin_t *pin; /* covers the buffer, or is NULL */
    uint64_t operand, expected, previous;
    /* Runs inside the device's progress. COMM_OK: it has taken effect. After an error the queue pair is of no further
     * use, and the work may still take effect until the peer's end is destroyed. */
    void (*done)(struct qp_work *work, comm_status_t status);
} qp_work_t;

typedef struct qp_ops {
    /* NULL on failure. */
    queue_pair_t *(*create)(device_t *device, qp_address_t *address);
    /* Each end connects to the other's address before either posts. */
    bool (*connect)(queue_pair_t *pair, const qp_address_t *peer);
    /* From now on nothing that comes by it reaches our memory. Its pending work is dropped, and `done` does not run. */
    void (*destroy)(queue_pair_t *pair);
    /* COMM_PENDING; COMM_ERR_LIMIT until some of this pair's work is done; or an error, as for `done`. */
    comm_status_t (*post)(queue_pair_t *pair, qp_work_t *work);

    /* NULL on failure, or if the card lacks the `atomics` asked for. Those are atomic only among themselves. */
    qp_region_t *(*open_region)(device_t *device, void *buffer, size_t length, bool atomics, uint64_t *key);
    /* From now on work with its key fails, until the card gives that key to another region. */
    void (*close_region)(device_t *device, qp_region_t *region);
    /* After a `create`. Cheap for a buffer seen before. NULL if it has to be copied. Peers can reach it too, and
     * its key may be that of a closed region. */
    qp_pin_t *(*pin)(device_t *device, void *buffer, size_t length);
    void (*unpin)(device_t *device, qp_pin_t *pin);
} qp_ops_t;

/* Whether work with one key might get through with the other. Atomics may have a key of their own, in the upper half.
 */
static inline bool qp_keys_match(uint64_t a, uint64_t b)
{
    const uint32_t low_a = (uint32_t)a, low_b = (uint32_t)b, high_a = (uint32_t)(a >> 32), high_b = (uint32_t)(b >> 32);
    const bool two_a = high_a && high_a != UINT32_MAX, two_b = high_b && high_b != UINT32_MAX;

    return low_a == low_b || (two_a && (high_a == high_b || high_a == low_b)) || (two_b && high_b == low_a);
}

#endif
