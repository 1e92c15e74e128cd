/* Real devices on the loopback, with a record of their events. */
#ifndef TESTS_TRANSPORT_FIXTURE_H
#define TESTS_TRANSPORT_FIXTURE_H

#include <criterion/criterion.h>

#include "base/error.h"
#include "transport/device.h"

typedef struct {
    device_t *device;
    uint32_t received; /* packets, which must be those of end_send in order */
    int failures;
    bool refused;
    bool lossy;        /* any packet may be missing */
    endpoint_t *relay; /* if set, each packet is followed at once by one on this endpoint */
} end_t;

typedef struct {
    device_op_t op;
    comm_status_t status;
    int calls;
    uint32_t header[DEVICE_HEADER_MAX / sizeof(uint32_t)];
} tracked_t;

#define PATTERN_SIZE (4 * MIB)
extern uint8_t pattern[PATTERN_SIZE];

void end_open(end_t *end);
/* Unless it is closed already. */
void end_close(end_t *end);
endpoint_t *end_connect(end_t *from, const end_t *to);
void end_send(endpoint_t *endpoint, uint32_t number, size_t length, tracked_t *tracked);

device_op_t *track(tracked_t *tracked);

unsigned end_progress(end_t *end);
/* Progresses every open end once, and sleeps if all are idle: so a lost wake-up runs into the test's time-out. */
void ends_turn(void);
#define RUN_UNTIL(condition)                                                                                           \
    while (!(condition))                                                                                               \
    ends_turn()

#endif
