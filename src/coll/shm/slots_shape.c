/* What each call posts and takes, in how many rounds, and in which order it reduces. */
#include "coll/shm/slots.h"

/* Up to this many bytes from all members, each reads everything, which saves a second synchronisation. */
#define DIRECT_MAX (16 * KIB)
/* Two members move the same bytes either way, and only the arithmetic is halved. */
#define PAIR_DIRECT_MAX (32 * KIB)
/* A call takes about PIPELINE rounds, so that reading overlaps writing, but its chunks stay within these. */
#define CHUNK_MIN (8 * KIB)
#define CHUNK_MAX (32 * KIB)
/* What a labelled piece and all those of a slot may hold. They take that much of the ring, however short they are. */
#define LABELLED_MAX (8 * KIB)
#define LABELLED_SLOT (32 * KIB)
/* The first few rounds go through slots in any case. */
#define MAPPED_FROM (4 * CHUNK_MAX)
/* Shorter blocks are packed in behind the flag. */
#define ALIGNED_FROM ((size_t)512)

enum {
    PIPELINE = 4,
    SHORT_HEADER = 16
};

/* The order of algorithm.h. */
static void order_common(uint8_t *merges, int size)
{
    const int pairs = fold_of(size, 0).pairs;

    for (int value = 0; value < size - pairs; value++)
        merges[value < pairs ? 2 * value + 1 : value + pairs] =
            (uint8_t)((value < pairs) + __builtin_ctz(~(unsigned)value));
}

/* The order of the doubling scan: whole binary trees from the right, ever smaller, nested to the left. */
static void order_prefix(uint8_t *merges, int count)
{
    for (int start = 0, rest = count; rest;) {
        const int tree = rest & -rest;

        for (int i = 0; i < tree; i++)
            merges[start + i] = (uint8_t)(__builtin_ctz(~(unsigned)i) + (start && i == tree - 1));
        start += tree;
        rest -= tree;
    }
}

void slots_init(slots_t *slots, slots_ring_t *rings, const engine_t *engine, int rank, int size)
{
    *slots = (slots_t){.rings = rings, .engine = engine, .rank = rank, .size = size};
    /* The copier chooses the slots' stores, and needs a call or two for that. */
    slots->chooser = (chooser_t){.barred = 1U << COPY_STREAMING, .settles_slowly = true, .way = COPY_PULL};
    slots->swap = size == 2; /* a line that a core has just read is the cheapest for it to write */
    order_common(slots->merges[SLOTS_ORDER_COMMON], size);
    order_prefix(slots->merges[SLOTS_ORDER_SCAN], rank + 1);
    order_prefix(slots->merges[SLOTS_ORDER_EXSCAN], rank);
}

/* The most that one of `pieces` may have. */
static size_t piece_max(size_t pieces)
{
    return ((SLOTS_SPAN_MAX - 2 * CACHE_LINE) / pieces) & ~(CACHE_LINE - 1);
}

static bool fits_pieces(const kernel_t *kernel, int size)
{
    return kernel->size <= CACHE_LINE || kernel->size <= piece_max((size_t)size);
}

static ALWAYS_INLINE bool is_shared(const coll_call_t *call, int size)
{
    if (UNLIKELY(call->forced == FORCED_TREE + TREE_SLOTS || call->forced == FORCED_TREE + TREE_SHARES))
        return call->forced == FORCED_TREE + TREE_SHARES && fits_pieces(call->kernel, size);
    if (LIKELY(call->length <= DIRECT_MAX && call->length * (size_t)size <= DIRECT_MAX))
        return false;
    return size == 2 ? call->kind == COLL_ALLREDUCE && call->length > PAIR_DIRECT_MAX : fits_pieces(call->kernel, size);
}

static ALWAYS_INLINE bool is_taken(const coll_call_t *call, int size)
{
    switch (call->kind) {
    case COLL_REDUCE_SCATTER:
    case COLL_REDUCE_SCATTERV:
        return fits_pieces(call->kernel, size);
    case COLL_SCAN:
    case COLL_EXSCAN: /* the last member does all the work */
        return size == 2 || call->length <= SCAN_DOUBLING_MAX / (size_t)size;
    default:
        return true;
    }
}

const char *slots_algorithm(const coll_call_t *call, int size)
{
    if (!is_taken(call, size))
        return NULL;
    const bool shared = (call->kind == COLL_REDUCE || call->kind == COLL_ALLREDUCE) && is_shared(call, size);
    return tree_algorithms[shared ? TREE_SHARES : TREE_SLOTS].name;
}

static NOINLINE void list_blocks(slots_t *slots, const coll_call_t *call)
{
    size_t end = 0;

    slots->uneven = true;
    slots->block = 0;
    for (int rank = 0; rank < slots->size; rank++) {
        const size_t length = call->kernel ? call->in_lengths[rank] * call->kernel->size : call->out_lengths[rank];

        slots->blocks[rank].offset = call->kernel ? end : call->out_offsets[rank];
        slots->blocks[rank].length = length;
        slots->block = MAX(slots->block, length);
        end += length;
    }
}

static NOINLINE void plan_shares(slots_t *slots, const coll_call_t *call)
{
    const size_t unit = CACHE_LINE % call->kernel->size ? call->kernel->size : CACHE_LINE;
    const size_t all = unit * (size_t)slots->size;

    slots->block = slots->stride = (call->length + all - 1) / all * unit;
    slots->total = call->length;
    slots->each = slots->shares = true;
    slots->collects = call->kind == COLL_ALLREDUCE || slots->rank == call->root;
    slots->may_be_direct = call->kind == COLL_ALLREDUCE && slots->block >= MAPPED_FROM;
    if (slots->may_be_direct)
        direct_begin(&slots->direct, slots->peers[!slots->rank], &slots->engine->heap, call->in, call->out,
                     call->length, slots->rank == 0 ? &slots->chooser : NULL);
}

static NOINLINE void cut_into_rounds(slots_t *slots, size_t pieces)
{
    const size_t wanted = MIN(MAX(slots->block / PIPELINE, CHUNK_MIN), CHUNK_MAX) & ~(CACHE_LINE - 1);
    size_t chunk = MIN(wanted, piece_max(pieces));

    if (slots->kernel)
        chunk -= chunk % slots->kernel->size;
    slots->chunk = MIN(chunk, slots->block);
    slots->rounds = slots->block ? (slots->block + chunk - 1) / chunk : 1;
    slots->header = slots->shares ? 2 * CACHE_LINE : CACHE_LINE;
    slots->piece = round_up(slots->chunk, CACHE_LINE);
    const coll_kind_t kind = slots->call->kind;
    slots->own_apart =
        slots->rounds > 1 && slots->rank == slots->call->root && (kind == COLL_GATHER || kind == COLL_SCATTER);
    if (slots->own_apart) {
        const size_t offset = (size_t)slots->rank * slots->stride;

        slots->own = (slots_own_t){kind == COLL_GATHER ? offset : 0, kind == COLL_GATHER ? 0 : offset, slots->block};
    }
}

/* Says what moves where, and returns whether we post. */
static ALWAYS_INLINE bool choose_roles(slots_t *slots, const coll_call_t *call)
{
    const bool root = slots->rank == call->root;

    switch (call->kind) {
    case COLL_SCATTER:
    case COLL_SCATTERV:
        slots->labelled = call->kind == COLL_SCATTERV;
        slots->each = true;
        slots->stride = call->length;
        /* fall through */
    case COLL_BCAST:
        slots->first = call->root;
        slots->sources = 1;
        return root;
    case COLL_GATHER:
    case COLL_GATHERV:
        slots->labelled = call->kind == COLL_GATHERV;
        slots->spreads = true;
        slots->stride = call->length;
        slots->sources = root ? slots->size : 0;
        return !root;
    case COLL_ALLTOALLV:
        slots->labelled = slots->each = true;
        return true;
    case COLL_ALLGATHERV:
        list_blocks(slots, call);
        /* fall through */
    case COLL_ALLGATHER:
    case COLL_ALLTOALL:
        slots->each = call->kind == COLL_ALLTOALL;
        slots->spreads = true;
        slots->stride = call->length;
        return true;
    case COLL_REDUCE:
    case COLL_ALLREDUCE:
        if (is_shared(call, slots->size)) {
            plan_shares(slots, call);
        } else if (call->kind == COLL_REDUCE) {
            slots->sources = root ? slots->size : 0;
            return !root;
        }
        return true;
    case COLL_REDUCE_SCATTERV:
        list_blocks(slots, call);
        /* fall through */
    case COLL_REDUCE_SCATTER:
        slots->each = true;
        slots->stride = call->length;
        return true;
    case COLL_SCAN:
    case COLL_EXSCAN:
        slots->order = call->kind == COLL_SCAN ? SLOTS_ORDER_SCAN : SLOTS_ORDER_EXSCAN;
        slots->sources = slots->rank + (call->kind == COLL_SCAN);
        return slots->rank != slots->size - 1;
    default:
        return true;
    }
}

bool slots_begin(slots_t *slots, const coll_call_t *call, uint64_t hash)
{
    if (UNLIKELY(!is_taken(call, slots->size)))
        return false;
    slots->hash = hash;
    slots->call = call;
    slots->in = call->in;
    slots->out = call->out;
    slots->kernel = call->kernel;
    slots->packed = call->packed;
    slots->block = call->length;
    slots->stride = 0;
    slots->total = SIZE_MAX;
    slots->own.length = 0;
    slots->uneven = slots->each = slots->spreads = slots->shares = slots->collects = slots->labelled =
        slots->may_be_direct = slots->is_short = slots->own_apart = false;
    slots->order = SLOTS_ORDER_COMMON;
    slots->first = 0;
    slots->sources = slots->size;
    const bool posts = choose_roles(slots, call);
    const size_t pieces = slots->each ? (size_t)slots->size - !slots->shares : 1;

    if (UNLIKELY(slots->labelled)) {
        slots->chunk =
            pieces <= LABELLED_SLOT / LABELLED_MAX ? LABELLED_MAX : (LABELLED_SLOT / pieces) & ~(CACHE_LINE - 1);
        slots->rounds = 1;
        slots->header = SHORT_HEADER;
        slots->piece = slots->chunk + CACHE_LINE;
        slots->unsent = slots->unreceived = 0;
        slots->mismatched = COMM_NO_RANK;
    } else if (LIKELY(slots->block < ALIGNED_FROM && !slots->shares)) {
        slots->is_short = !slots->each && !slots->uneven && !slots->packed;
        slots->chunk = slots->block;
        slots->rounds = 1;
        slots->header = SHORT_HEADER;
        slots->piece = round_up(slots->block, sizeof(uint64_t));
    } else {
        cut_into_rounds(slots, pieces);
    }
    slots->span = round_up(slots->header + pieces * slots->piece, CACHE_LINE);
    slots->posted = posts ? 0 : slots->rounds;
    slots->taken = slots->collected = (slots_cursor_t){0};
    return true;
}
