/* The operations of the two plugins that ship, and their arguments. */
#ifndef OFFLOAD_OPERATIONS_H
#define OFFLOAD_OPERATIONS_H

#include <comm/offload.h>

/* The version in each name must match the number after it. */
#define COLLECTIVES_PLUGIN "collectives:1"
#define COLLECTIVES_VERSION 1
#define REMOTE_PLUGIN "remote:1"
#define REMOTE_VERSION 1

enum {
    COLLECTIVES_ALLREDUCE, /* both take a collective_t */
    COLLECTIVES_ALLTOALL
};

typedef struct {
    comm_offload_span_t in, out;
    uint32_t type, op;
} collective_t;

enum {
    REMOTE_APPEND,  /* takes a piece_t, whose offset is ignored, and may reply with the offset of the record */
    REMOTE_SCATTER, /* takes any number */
    REMOTE_FLUSH
};

typedef struct {
    comm_offload_span_t source;
    int32_t member;
    uint32_t buffer;
    uint64_t offset;
} piece_t;

_Static_assert(COMM_OFFLOAD_MAX_PIECES * sizeof(piece_t) <= COMM_OFFLOAD_MAX_MESSAGE, "a scatter is one task");

/* 0 for anything but a type. */
static inline size_t element_size(uint32_t type)
{
    static const uint8_t sizes[] = {
        [COMM_INT8] = 1,      [COMM_INT16] = 2,      [COMM_INT32] = 4,     [COMM_INT64] = 8,
        [COMM_UINT8] = 1,     [COMM_UINT16] = 2,     [COMM_UINT32] = 4,    [COMM_UINT64] = 8,
        [COMM_FLOAT16] = 2,   [COMM_BFLOAT16] = 2,   [COMM_FLOAT] = 4,     [COMM_DOUBLE] = 8,
        [COMM_INT32_LOC] = 8, [COMM_INT64_LOC] = 16, [COMM_FLOAT_LOC] = 8, [COMM_DOUBLE_LOC] = 16};

    return type < sizeof sizes ? sizes[type] : 0;
}

#endif
