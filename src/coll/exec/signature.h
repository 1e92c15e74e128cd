/* What members must agree on in a call, and the record of recent calls by which they find where they did not. */
#ifndef COLL_EXEC_SIGNATURE_H
#define COLL_EXEC_SIGNATURE_H

#include <comm/types.h>
#include <string.h>

#include "coll/sched/call.h"

/* It crosses the wire as it is. */
typedef struct {
    uint64_t length; /* 0 where members do not know each other's; the sum where all know all */
    int32_t root;
    uint32_t op;
    uint8_t kind, purpose, type, forced;
    uint32_t lengths; /* a hash of them, where all know all */
} signature_t;

_Static_assert(sizeof(signature_t) == 24 && offsetof(signature_t, kind) == 16, "history_add knows the layout");

enum {
    HISTORY_CALLS = 16
};

typedef struct {
    uint64_t started; /* calls so far; call n is at n % HISTORY_CALLS */
    struct {
        uint64_t hash; /* of this call and all before it */
        signature_t signature;
    } calls[HISTORY_CALLS];
} history_t;

/* The `length` and `lengths` of a call with uneven blocks. */
uint32_t signature_of_lengths(const coll_call_t *call, int members, uint64_t *length);

/* A bijection in each argument, so a single difference always changes the hash. Cheaper than hash_mix. */
static inline uint64_t signature_fold(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ (hash >> 32);
}

/* Records the next call, and returns the running hash that follows `hash`. */
static ALWAYS_INLINE uint64_t history_add(history_t *history, uint64_t hash, const coll_call_t *call, int members)
{
    const size_t at = history->started++ % HISTORY_CALLS;
    /* The signature as three words, which costs a fraction of filling in its fields and reading them back. */
    uint64_t words[3] = {call->length, (uint32_t)call->root,
                         call->kind | (uint64_t)call->purpose << 8 | (uint64_t)call->forced << 24};

    if (call->kernel) {
        words[1] |= (uint64_t)call->kernel->signature << 32;
        words[2] |= (uint64_t)call->kernel->type << 16;
    }
    if (UNLIKELY(coll_is_uneven(call->kind))) {
        uint64_t length;

        words[2] |= (uint64_t)signature_of_lengths(call, members, &length) << 32;
        words[0] = length;
    }
    hash = signature_fold(signature_fold(signature_fold(hash, words[0]), words[1]), words[2]);
    history->calls[at].hash = hash;
#pragma GCC unroll 3
    for (size_t i = 0; i < COUNT_OF(words); i++) /* one by one, for the reason at COPY_FIELD */
        memcpy((char *)&history->calls[at].signature + i * sizeof *words, &words[i], sizeof *words);
    return hash;
}

/* The first call that both remember and that differs, itself or in what came before it. False if there is none. */
bool history_diverges(const history_t *a, const history_t *b, uint64_t *sequence);

static inline const signature_t *history_latest(const history_t *history)
{
    return &history->calls[(history->started - 1) % HISTORY_CALLS].signature;
}

typedef struct {
    char text[128];
} signature_text_t;

/* "allreduce", or a layer's word for it or for its label. Any signature is safe here and below. */
signature_text_t signature_name(const comm_group_t *group, const signature_t *signature);
/* "allreduce(8 bytes, COMM_DOUBLE, COMM_SUM)", or the same in a layer's words. */
signature_text_t signature_text(const comm_group_t *group, const signature_t *signature);
/* The first thing in which they differ, such as "the root"; NULL if they do not. */
const char *signature_difference(const signature_t *a, const signature_t *b);

#endif
