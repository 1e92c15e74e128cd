#include "coll/trial.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    IN,
    OUT,
    GUARD = 8, /* bytes after each buffer, and between uneven blocks */
    UNTOUCHED = 0xa5,
    PERIOD = 1021 /* elements after which contributions repeat; a prime, so that no slice or block is a multiple */
};

typedef union {
    uint32_t word, matrix[3]; /* the matrix is upper triangular */
    double real;
    uint16_t bfloat;
} element_t;

static void multiply(const void *left, void *right, size_t count, comm_type_t type, void *arg)
{
    const uint32_t *a = left;
    uint32_t *b = right;

    (void)type;
    (void)arg;
    for (; count--; a += 3, b += 3) {
        b[1] = a[0] * b[1] + a[1] * b[2];
        b[0] *= a[0];
        b[2] *= a[2];
    }
}

static comm_op_t matrix_product(bool in_calls)
{
    static comm_op_t ops[2] = {COMM_SUM, COMM_SUM};
    comm_op_t *op = &ops[in_calls];

    if (*op == COMM_SUM && comm_op_create("matrix product", multiply, NULL, 3, in_calls * COMM_OP_IN_CALLS, op))
        abort();
    return *op;
}

/* ---- The reference for reductions ---- */

static uint16_t to_bfloat(float value)
{
    uint32_t bits;

    memcpy(&bits, &value, sizeof(bits));
    return (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

/* For a mean it is the whole number that the bfloat16 stands for. */
static element_t contribution(const trial_plan_t *plan, int rank, size_t index)
{
    uint64_t x = hash_mix(plan->seed + (uint64_t)rank, index % PERIOD);
    bool exact = plan->any_order || plan->kind == COLL_SCAN || plan->kind == COLL_EXSCAN;

    if (plan->flavor == TRIAL_DOUBLES)
        return (element_t){.real = (int32_t)x / (exact ? 8.0 : 7.0)};
    if (plan->flavor == TRIAL_MEAN)
        return (element_t){.word = x & 0xff};
    return (element_t){.matrix = {(uint32_t)x | 1, (uint32_t)(x >> 16), (uint32_t)(x >> 32) | 1}};
}

static element_t combine(const trial_plan_t *plan, element_t a, element_t b)
{
    if (plan->flavor == TRIAL_DOUBLES)
        b.real += a.real;
    else if (plan->flavor == TRIAL_MATRICES)
        multiply(a.matrix, b.matrix, 1, COMM_UINT32, NULL);
    else
        b.word += a.word;
    return b;
}

/* Of the first `members` ranks, in the order that coll/alg/algorithm.h promises. */
static element_t reduction(const trial_plan_t *plan, int members, size_t index)
{
    element_t values[1024];
    int seats = 1;

    while (2 * seats <= members)
        seats *= 2;
    for (int seat = 0, rank = 0; seat < seats; seat++) {
        values[seat] = contribution(plan, rank++, index);
        if (seat < members - seats)
            values[seat] = combine(plan, values[seat], contribution(plan, rank++, index));
    }
    for (int gap = 1; gap < seats; gap *= 2)
        for (int seat = 0; seat < seats; seat += 2 * gap)
            values[seat] = combine(plan, values[seat], values[seat + gap]);
    if (plan->flavor == TRIAL_MEAN)
        return (element_t){.bfloat = to_bfloat((float)values[0].word / (float)members)};
    return values[0];
}

/* ---- Contents. The same code writes a buffer before the call and compares it afterwards. ---- */

typedef struct {
    const trial_t *trial;
    bool compare, wrong;
} painter_t;

static inline void paint(painter_t *painter, const void *at, const void *bytes, size_t length)
{
    if (painter->compare)
        painter->wrong |= memcmp(at, bytes, length) != 0;
    else
        memcpy((void *)at, bytes, length);
}

/* The block that `from` has for `to`. */
static void paint_block(painter_t *painter, const void *base, size_t offset, size_t length, int from, int to)
{
    uint64_t seed = hash_mix(painter->trial->plan.seed + (uint64_t)from, (uint64_t)to), words[64];

    for (size_t done = 0; done < length; done += sizeof(words)) {
        size_t some = MIN(sizeof(words), length - done);

        for (size_t i = 0; 8 * i < some; i++)
            words[i] = (seed + done + 8 * i) * 0x9e3779b97f4a7c15U;
        paint(painter, (const char *)base + offset + done, words, some);
    }
}

/* Our own contribution if `members` is 0. */
static void paint_elements(painter_t *painter, const void *base, size_t first, size_t count, int members)
{
    const trial_t *trial = painter->trial;

    for (size_t i = 0; i < MIN(count, PERIOD); i++) {
        if (members && trial->plan.sampled && i != (size_t)trial->rank % MIN(count, PERIOD))
            continue;
        element_t value =
            members ? reduction(&trial->plan, members, first + i) : contribution(&trial->plan, trial->rank, first + i);

        if (!members && trial->plan.flavor == TRIAL_MEAN)
            value.bfloat = to_bfloat((float)value.word);
        paint(painter, (const char *)base + i * trial->unit, &value, trial->unit);
    }
    for (size_t i = PERIOD; i < count; i += PERIOD)
        paint(painter, (const char *)base + i * trial->unit, base, MIN(count - i, PERIOD) * trial->unit);
}

static bool is_uneven(coll_kind_t kind)
{
    return kind == COLL_GATHERV || kind == COLL_SCATTERV || kind == COLL_ALLGATHERV || kind == COLL_ALLTOALLV ||
           kind == COLL_REDUCE_SCATTERV;
}

static bool scatters(coll_kind_t kind)
{
    return kind == COLL_SCATTER || kind == COLL_SCATTERV || kind == COLL_REDUCE_SCATTER || kind == COLL_REDUCE_SCATTERV;
}

static bool gathers(coll_kind_t kind)
{
    return kind == COLL_GATHER || kind == COLL_GATHERV || kind == COLL_ALLGATHER || kind == COLL_ALLGATHERV;
}

static bool exchanges(coll_kind_t kind)
{
    return kind == COLL_ALLTOALL || kind == COLL_ALLTOALLV;
}

/* Whether this member has that buffer at all. */
static bool has(const trial_t *trial, int side)
{
    coll_kind_t kind = trial->plan.kind;
    bool root_only = side == IN ? kind == COLL_SCATTER || kind == COLL_SCATTERV
                                : kind == COLL_GATHER || kind == COLL_GATHERV || kind == COLL_REDUCE;

    return !root_only || trial->rank == trial->plan.root;
}

/* Whether the buffer has a block for each member. */
static bool is_shared_out(coll_kind_t kind, int side)
{
    return exchanges(kind) || (side == IN ? scatters(kind) : gathers(kind));
}

/* In elements. Of uneven blocks a quarter are empty, unless they are huge. In place, two members swap equal lengths. */
static size_t block_count(const trial_t *trial, int from, int to)
{
    const trial_plan_t *plan = &trial->plan;
    int pair = plan->in_place ? from ^ to : from * plan->size + to;
    uint64_t x = hash_mix(plan->seed, (uint64_t)(exchanges(plan->kind) ? pair : gathers(plan->kind) ? from : to));

    if (!is_uneven(plan->kind))
        return trial->count;
    return x % 4 || trial->count > 64 * MIB ? trial->count + (x >> 8) % MIN(trial->count / 2 + 1, MIB) : 0;
}

static size_t *lengths_of(const trial_t *trial, int side)
{
    return trial->arrays + (size_t)(2 * side * trial->plan.size);
}

static size_t *offsets_of(const trial_t *trial, int side)
{
    return lengths_of(trial, side) + trial->plan.size;
}

/* Where offsets are the caller's, odd ranks put the blocks in reverse, and all leave gaps. Gives the extent. */
static size_t lay_out(trial_t *trial, int side)
{
    const trial_plan_t *plan = &trial->plan;
    bool free_form = is_uneven(plan->kind) && !coll_reduces(plan->kind);
    size_t extent = 0;

    if (!is_shared_out(plan->kind, side))
        return block_count(trial, trial->rank, trial->rank) * trial->unit;
    for (int i = 0; i < plan->size; i++) {
        int peer = free_form && trial->rank % 2 ? plan->size - 1 - i : i;
        size_t count = side == IN ? block_count(trial, trial->rank, peer) : block_count(trial, peer, trial->rank);

        lengths_of(trial, side)[peer] = count;
        offsets_of(trial, side)[peer] = extent;
        extent += count * trial->unit + (free_form ? GUARD : 0);
    }
    return extent;
}

/* Blocks that are gathered or broadcast are the same for all who get them. */
static void paint_side(painter_t *painter, int side)
{
    const trial_t *trial = painter->trial;
    const trial_plan_t *plan = &trial->plan;
    const void *base = side == IN ? trial->call.in : trial->call.out;
    int rank = trial->rank, root = plan->root;
    bool addressed = scatters(plan->kind) || exchanges(plan->kind);

    if (coll_reduces(plan->kind)) {
        int members = plan->kind == COLL_SCAN ? rank + 1 : plan->kind == COLL_EXSCAN ? rank : plan->size;

        if (side == IN)
            paint_elements(painter, base, 0, trial->extents[IN] / trial->unit, 0);
        else if (members || trial->call.in == base)
            paint_elements(painter, base, offsets_of(trial, IN)[rank] / trial->unit, trial->call.length / trial->unit,
                           members);
    } else if (is_shared_out(plan->kind, side)) {
        for (int peer = 0; peer < plan->size; peer++)
            paint_block(painter, base, offsets_of(trial, side)[peer], lengths_of(trial, side)[peer],
                        side == IN ? rank : peer,
                        !addressed   ? 0
                        : side == IN ? peer
                                     : rank);
    } else if (side == OUT || plan->kind != COLL_BCAST || rank == root) {
        paint_block(painter, base, 0, trial->call.length, side == IN ? rank : root, addressed ? rank : 0);
    }
}

static bool is_in_place(const trial_t *trial)
{
    return trial->plan.kind == COLL_BCAST ||
           ((trial->plan.in_place >> trial->rank % 32 & 1) && has(trial, IN) && has(trial, OUT));
}

static void *allocate(size_t length, int byte)
{
    void *bytes = malloc(length);

    if (!bytes)
        abort();
    if (length > 64 * MIB) /* spares most page faults */
        madvise((char *)bytes - (uintptr_t)bytes % (4 * KIB), length, MADV_HUGEPAGE);
    return memset(bytes, byte, length);
}

static void place_buffers(trial_t *trial)
{
    int larger = scatters(trial->plan.kind) ? IN : OUT;
    unsigned char *at[2] = {0};

    for (int side = IN; side <= OUT; side++) {
        trial->extents[side] = lay_out(trial, side);
        if (has(trial, side) && (side == larger || !is_in_place(trial)))
            at[side] = trial->buffers[side] = allocate(trial->extents[side] + GUARD, UNTOUCHED);
    }
    if (is_in_place(trial))
        at[!larger] = at[larger] + (exchanges(trial->plan.kind) ? 0 : offsets_of(trial, larger)[trial->rank]);
    /* Buffers with nothing in them may be NULL. */
    trial->call.in = trial->extents[IN] ? at[IN] : NULL;
    trial->call.out = trial->extents[OUT] ? at[OUT] : NULL;
}

void trial_prepare(trial_t *trial, const trial_plan_t *plan, int rank)
{
    static const comm_type_t types[] = {COMM_UINT32, COMM_DOUBLE, COMM_UINT32, COMM_BFLOAT16};
    static const size_t units[] = {4, 8, 12, 2};
    coll_kind_t kind = plan->kind;
    bool rooted = (kind >= COLL_BCAST && kind <= COLL_SCATTERV) || kind == COLL_REDUCE;
    coll_call_t *call = &trial->call;

    *trial = (trial_t){.plan = *plan, .rank = rank, .call = {.kind = kind, .root = rooted ? plan->root : 0}};
    trial->type = types[plan->flavor];
    trial->op = plan->flavor == TRIAL_MATRICES ? matrix_product(plan->in_calls)
                : plan->flavor == TRIAL_MEAN   ? COMM_AVG
                                               : COMM_SUM;
    trial->unit = coll_reduces(kind) ? units[plan->flavor] : 1;
    trial->count = kind == COLL_BARRIER ? 0 : plan->length / trial->unit;
    trial->arrays = allocate(4 * (size_t)plan->size * sizeof(size_t), 0);
    call->length = kind == COLL_ALLTOALLV ? 0 : block_count(trial, rank, rank) * trial->unit;
    place_buffers(trial);
    if (is_uneven(kind) && is_shared_out(kind, IN) && has(trial, IN)) {
        call->in_lengths = lengths_of(trial, IN);
        call->in_offsets = coll_reduces(kind) ? NULL : offsets_of(trial, IN);
    }
    if (is_uneven(kind) && is_shared_out(kind, OUT) && has(trial, OUT)) {
        call->out_lengths = lengths_of(trial, OUT);
        call->out_offsets = offsets_of(trial, OUT);
    }
    if (has(trial, IN))
        paint_side(&(painter_t){.trial = trial}, IN);
}

static void pack(const comm_data_t *data, size_t offset, void *to, size_t length)
{
    if (offset + length > data->length)
        abort();
    memcpy(to, (const char *)data->arg + offset, length);
}

static void unpack(const comm_data_t *data, size_t offset, const void *from, size_t length)
{
    if (offset + length > data->length)
        abort();
    memcpy((char *)data->arg + offset, from, length);
}

static side_t hide(const trial_t *trial, int side, const void *at)
{
    static const comm_packer_t packer = {pack, unpack};
    const int owner = trial->buffers[side] ? side : !side;
    const unsigned char *buffer = trial->buffers[owner];

    return at ? (side_t){{NULL, trial->extents[owner], &packer, buffer}, (const unsigned char *)at - buffer}
              : side_of(NULL);
}

coll_call_t trial_call(trial_t *trial)
{
    coll_call_t call = trial->call;

    if (!(trial->plan.packed >> trial->rank % 32 & 1))
        return call;
    trial->options =
        (coll_options_t){hide(trial, IN, call.in), hide(trial, OUT, call.out), .in_place = is_in_place(trial)};
    call.options = &trial->options;
    call.packed = true;
    call.in = call.out = NULL;
    return call;
}

static bool is_untouched(const unsigned char *bytes, size_t length)
{
    while (length && bytes[length - 1] == UNTOUCHED)
        length--;
    return length == 0;
}

static const char *check(const trial_t *trial)
{
    painter_t painter = {.trial = trial, .compare = true};

    if (has(trial, OUT))
        paint_side(&painter, OUT);
    if (painter.wrong)
        return "the result is wrong";
    if (has(trial, IN) && !is_in_place(trial))
        paint_side(&painter, IN);
    if (painter.wrong)
        return "the input has changed";
    for (int side = IN; side <= OUT; side++)
        if (trial->buffers[side] && !is_untouched(trial->buffers[side] + trial->extents[side], GUARD))
            return "it wrote past a buffer";
    for (int peer = 0; trial->buffers[OUT] && trial->call.out_offsets && peer < trial->plan.size; peer++)
        if (!is_untouched(trial->buffers[OUT] + trial->call.out_offsets[peer] + trial->call.out_lengths[peer], GUARD))
            return "it wrote between blocks";
    if (trial->plan.kind == COLL_EXSCAN && trial->rank == 0 && !is_in_place(trial) && trial->buffers[OUT] &&
        !is_untouched(trial->buffers[OUT], trial->extents[OUT]))
        return "it wrote to the first rank's result";
    return NULL;
}

const char *trial_finish(trial_t *trial)
{
    const char *fault = check(trial);

    free(trial->buffers[IN]);
    free(trial->buffers[OUT]);
    free(trial->arrays);
    return fault;
}

const char *trial_describe(const trial_plan_t *plan)
{
    static const char *const names[COLL_KINDS] = {
        "barrier",  "bcast",     "gather", "gatherv",   "scatter",        "scatterv",        "allgather", "allgatherv",
        "alltoall", "alltoallv", "reduce", "allreduce", "reduce_scatter", "reduce_scatterv", "scan",      "exscan"};
    static char text[160];

    snprintf(text, sizeof(text), "%s of %zu bytes on %d ranks, root %d, flavor %d, in place %#x", names[plan->kind],
             plan->length, plan->size, plan->root, plan->flavor, plan->in_place);
    return text;
}
