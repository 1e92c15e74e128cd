/* What members must agree on in a call, and the record of recent calls by which they find where they did not. */
#ifndef COLL_SIGNATURE_H
#define COLL_SIGNATURE_H

#include "coll/call.h"

/* It crosses the wire as it is. */
typedef struct {
    uint64_t length; /* 0 where members do not know each other's; the sum where all know all */
    int32_t root;
    uint32_t op;
    uint8_t kind, purpose, type, forced;
    uint32_t lengths; /* a hash of them, where all know all */
} signature_t;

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

/* Fills in what only the calls with arrays have. */
void signature_add_lengths(signature_t *signature, const coll_call_t *call, int members);

static ALWAYS_INLINE signature_t signature_of(const coll_call_t *call, int members, uint8_t forced)
{
    signature_t signature = {.length = call->length,
                             .root = call->root,
                             .op = call->kernel ? call->kernel->signature : 0,
                             .kind = (uint8_t)call->kind,
                             .purpose = (uint8_t)call->purpose,
                             .type = call->kernel ? call->kernel->type : 0,
                             .forced = forced};

    if (UNLIKELY(coll_is_uneven(call->kind))) {
        signature_t uneven = signature; /* a copy, so that the common case stays in registers */

        signature_add_lengths(&uneven, call, members);
        return uneven;
    }
    return signature;
}

/* One to one in each argument, so a single difference never cancels. Cheaper than hash_mix. */
static inline uint64_t signature_fold(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ (hash >> 32);
}

/* Records the next call, and returns the running hash that follows `hash`. */
static ALWAYS_INLINE uint64_t history_add(history_t *history, uint64_t hash, signature_t signature)
{
    const size_t at = history->started++ % HISTORY_CALLS;

    hash = signature_fold(hash, signature.length);
    hash = signature_fold(hash, (uint32_t)signature.root | (uint64_t)signature.op << 32);
    hash = signature_fold(hash, signature.kind | (uint64_t)signature.purpose << 8 | (uint64_t)signature.type << 16 |
                                    (uint64_t)signature.forced << 24 | (uint64_t)signature.lengths << 32);
    history->calls[at].hash = hash;
    history->calls[at].signature = signature;
    return hash;
}

/* The first call that both remember and that differs, itself or in what came before it. False if there is none. */
bool history_diverges(const history_t *a, const history_t *b, uint64_t *sequence);

enum {
    SIGNATURE_TEXT_MAX = 128
};

/* "allreduce(length 8, double, sum)". Any signature is safe here and below. */
const char *signature_text(const signature_t *signature, char text[SIGNATURE_TEXT_MAX]);
/* The first thing in which they differ, such as "the root"; NULL if they do not. */
const char *signature_difference(const signature_t *a, const signature_t *b);

#endif
