/*
 * How a comm_access_t travels to a region that cannot be mapped: as segments, each one frame that stands on its own.
 * A channel delivers frames once and in order whatever happens to its lanes, and the owner applies and answers them in
 * that order. So an accumulate is never repeated or overtaken, and answers need no names.
 */
#ifndef PROTO_RMA_SEGMENT_H
#define PROTO_RMA_SEGMENT_H

#include "proto/rma/update.h"

/* The `kind` of a FRAME_ACCESS. */
typedef enum {
    SEGMENT_REQUEST, /* for region `id` at offset `value`, with the code in `source`; body: header, runs, operand */
    SEGMENT_ACK,     /* the next `value` segments have succeeded, and fetch nothing */
    SEGMENT_REPLY,   /* the next has ended with the status in `source`; body: its result, or the rest of that */
    SEGMENT_PART     /* body: a part of the next one's result, where the way back takes shorter frames */
} segment_kind_t;

typedef struct {
    uint64_t expected;
    uint32_t length;
    uint32_t run_count; /* 0 for bytes in one piece */
} segment_header_t;

/* The most that a segment's header, runs and bytes take together. */
#define SEGMENT_MAX (32 * KIB)

enum {
    SEGMENT_WINDOW = 128 /* unanswered ones to one peer, which bounds what it holds for us */
};

_Static_assert(sizeof(update_code_t) == sizeof(int32_t) && sizeof(comm_blocks_t) == 32, "both travel as they are");

#endif
