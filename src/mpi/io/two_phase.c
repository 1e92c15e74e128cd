#include "mpi/io/two_phase.h"

#include "mpi/io/posix.h"
#include "mpi/io/window.h"

#define NOWHERE INT64_MAX

typedef struct {
    int64_t next;  /* the offset of the sender's first byte after this round */
    int64_t limit; /* of the first byte that it has failed to move */
    uint32_t pieces, bytes;
} notice_t;

typedef struct {
    piece_t *items;
    size_t count, room;
} pieces_t;

typedef struct {
    comm_edge_t *edges;
    size_t count;
} edges_t;

struct two_phase {
    pass_t pass;
    size_t window_size, aggregators;
    enum {
        STEP_NONE,
        STEP_NOTICES,
        STEP_PIECES,
        STEP_DATA
    } step;           /* the last to be started */
    MPI_Offset next;  /* where the next round starts */
    MPI_Offset limit; /* this rank's, and then the lowest of all */
    int code;
    size_t first_window; /* of this round, counted from the start of the file */
    size_t exchanged;    /* bytes of the pass in earlier rounds */

    /* As a rank with data. Its pieces are in the order of the round's windows. */
    notice_t *told;
    pieces_t own;
    edges_t to_aggregators;

    /* As an aggregator. */
    notice_t *heard;
    pieces_t others;
    share_t *shares;
    edges_t to_ranks;
    window_buffer_t window;
    bool unable; /* it has no memory for this round */

    arena_t arena;
};

two_phase_t *two_phase_create(const file_t *file)
{
    const size_t ranks = (size_t)file->size;
    arena_t arena = {0};
    two_phase_t *state = arena_alloc(&arena, 1, sizeof *state);
    two_phase_t model = {.told = arena_alloc(&arena, 2 * ranks, sizeof(notice_t)),
                         .to_aggregators.edges = arena_alloc(&arena, 2 * ranks, sizeof(comm_edge_t)),
                         .shares = arena_alloc(&arena, ranks, sizeof(share_t))};

    if (!state || arena_failed(&arena)) {
        arena_free(&arena);
        return NULL;
    }
    model.heard = model.told + ranks;
    model.to_ranks.edges = model.to_aggregators.edges + ranks;
    model.arena = arena;
    *state = model;
    return state;
}

void two_phase_destroy(two_phase_t *state)
{
    if (!state)
        return;
    arena_t arena = state->arena;
    arena_free(&arena);
}

static void fail(two_phase_t *state, int code, MPI_Offset offset)
{
    state->limit = MIN(state->limit, offset);
    if (state->code == MPI_SUCCESS)
        state->code = code;
}

/* A read is cut to the file, so that the rest of the program's buffer is left alone. */
void two_phase_begin(two_phase_t *state, const pass_t *pass, MPI_Offset start, uint32_t window, int aggregators)
{
    MPI_Offset size = NOWHERE;

    state->pass = *pass;
    state->window_size = window;
    state->aggregators = (size_t)aggregators;
    state->step = STEP_NONE;
    state->next = start;
    state->limit = NOWHERE;
    state->exchanged = 0;
    state->code = pass->writing ? MPI_SUCCESS : posix_size(pass->file, &size);
    if (state->code != MPI_SUCCESS)
        state->limit = start;
    state->pass.data.length = view_count_below(&pass->file->view, pass->position, pass->data.length, size);
}

int two_phase_end(two_phase_t *state, size_t *moved)
{
    free(state->own.items);
    free(state->others.items);
    state->own = state->others = (pieces_t){0};
    window_free(&state->window);
    *moved = view_count_below(&state->pass.file->view, state->pass.position, state->exchanged, state->limit);
    return state->code;
}

static int aggregator_of(const two_phase_t *state, size_t window)
{
    return state->pass.file->aggregators.ranks[window % state->aggregators];
}

/* Of this rank's window in this round, if it is an aggregator. */
static MPI_Offset window_start(const two_phase_t *state)
{
    const size_t count = state->aggregators, own = (size_t)state->pass.file->aggregators.own;
    const size_t window = state->first_window + (own + count - state->first_window % count) % count;

    return (MPI_Offset)window * (MPI_Offset)state->window_size;
}

static bool reserve(pieces_t *pieces, size_t count)
{
    if (pieces->items && count <= pieces->room)
        return true;
    const size_t room = MAX(count, 2 * pieces->room);
    piece_t *items = realloc(pieces->items, room * sizeof *items);
    if (items)
        *pieces = (pieces_t){items, pieces->count, room};
    return items != NULL;
}

/* ---- Notices ---- */

typedef struct {
    two_phase_t *state;
    size_t start, end; /* the offsets of the window that the last run was in */
    notice_t *notice;  /* for its aggregator */
    MPI_Offset next;
} listing_t;

static bool add_run(listing_t *listing, uint32_t offset, uint32_t length)
{
    pieces_t *own = &listing->state->own;
    notice_t *notice = listing->notice;
    piece_t *last = notice->pieces ? &own->items[own->count - 1] : NULL;

    if (last && last->length == length && last->count == 1)
        last->stride = offset - last->offset;
    if (last && last->length == length && offset == last->offset + last->count * last->stride) {
        last->count++;
    } else if (reserve(own, own->count + 1)) {
        own->items[own->count++] = (piece_t){offset, length, 0, 1, notice->bytes};
        notice->pieces++;
    } else {
        fail(listing->state, error_no_memory(), (MPI_Offset)listing->start);
        return false;
    }
    notice->bytes += length;
    return true;
}

/* Returns whether that offset is still in this round. */
static bool enter_window(listing_t *listing, size_t offset)
{
    two_phase_t *state = listing->state;
    const size_t window = offset / state->window_size;

    if (window - state->first_window >= state->aggregators) {
        listing->next = (MPI_Offset)offset;
        return false;
    }
    listing->start = window * state->window_size;
    listing->end = listing->start + state->window_size;
    listing->notice = &state->told[aggregator_of(state, window)];
    return true;
}

static bool list_run(void *arg, ptrdiff_t displacement, size_t length)
{
    listing_t *listing = arg;
    size_t offset = (size_t)(listing->state->pass.file->view.displacement + displacement);

    for (size_t part; length; offset += part, length -= part) {
        if (offset >= listing->end && !enter_window(listing, offset))
            return false;
        part = MIN(length, listing->end - offset);
        if (!add_run(listing, (uint32_t)(offset - listing->start), (uint32_t)part))
            return false;
    }
    return true;
}

/* After the last round the notices are empty, and only tell how it went. */
static comm_status_t send_notices(two_phase_t *state, comm_request_t **request)
{
    const pass_t *pass = &state->pass;
    const file_t *file = pass->file;
    listing_t listing = {.state = state, .next = NOWHERE};

    state->first_window = (size_t)state->next / state->window_size;
    state->own.count = 0;
    memset(state->told, 0, (size_t)file->size * sizeof *state->told);
    nest_visit(&file->view.layout->tiled, pass->position + state->exchanged, pass->data.length - state->exchanged,
               list_run, &listing);
    for (int rank = 0; rank < file->size; rank++) {
        state->told[rank].next = listing.next;
        state->told[rank].limit = state->limit;
    }
    state->step = STEP_NOTICES;
    return comm_ialltoall(file->group, state->told, state->heard, sizeof(notice_t), request);
}

/* Returns whether the round takes place. */
static bool read_notices(two_phase_t *state)
{
    const bool over = state->next == NOWHERE;

    state->next = NOWHERE;
    state->others.count = 0;
    for (const notice_t *notice = state->heard; notice < state->heard + state->pass.file->size; notice++) {
        state->next = MIN(state->next, notice->next);
        state->limit = MIN(state->limit, notice->limit);
        state->others.count += notice->pieces;
    }
    return !over && state->limit == NOWHERE;
}

/* ---- Pieces and data ---- */

static void pack_nothing(const comm_data_t *data, size_t offset, void *to, size_t length)
{
    (void)data, (void)offset;
    memset(to, 0, length);
}

static void unpack_nothing(const comm_data_t *data, size_t offset, const void *from, size_t length)
{
    (void)data, (void)offset, (void)from, (void)length;
}

/* An aggregator with no memory still has to take part, until the next notices. */
static const comm_packer_t nothing_packer = {pack_nothing, unpack_nothing};

/* The `arg` of a slice is the whole data, and its `base` the number of bytes before it. */
static void pack_slice(const comm_data_t *data, size_t offset, void *to, size_t length)
{
    datatype_pack(data->arg, (uintptr_t)data->base + offset, to, length);
}

static void unpack_slice(const comm_data_t *data, size_t offset, const void *from, size_t length)
{
    datatype_unpack(data->arg, (uintptr_t)data->base + offset, from, length);
}

static comm_data_t slice(const comm_data_t *data, size_t offset, size_t length)
{
    static const comm_packer_t packer = {pack_slice, unpack_slice};

    if (data->packer)
        return (comm_data_t){nest_address(NULL, (ptrdiff_t)offset), length, &packer, data};
    return (comm_data_t){.base = (char *)data->base + offset, .length = length};
}

static comm_status_t exchange(const two_phase_t *state, const edges_t *sends, const edges_t *receives,
                              comm_request_t **request)
{
    const comm_call_t call = {.collective = COMM_COLLECTIVE_EXCHANGE,
                              .sends = sends->edges,
                              .send_count = sends->count,
                              .receives = receives->edges,
                              .receive_count = receives->count};

    return comm_icollective(state->pass.file->group, &call, request);
}

/* Adds an edge with `count` of the pieces from `*used` on, unless that is none. Without `pieces` they are dropped. */
static void add_edge(edges_t *edges, int peer, piece_t *pieces, size_t count, size_t *used)
{
    if (!count)
        return;
    edges->edges[edges->count++] = (comm_edge_t){
        peer, {pieces ? pieces + *used : NULL, count * sizeof *pieces, pieces ? NULL : &nothing_packer, NULL}};
    *used += count;
}

static comm_status_t send_pieces(two_phase_t *state, comm_request_t **request)
{
    size_t sent = 0, received = 0;

    state->unable = state->others.count && !(reserve(&state->others, state->others.count) &&
                                             window_allocate(&state->window, state->window_size));
    if (state->unable)
        fail(state, error_no_memory(), window_start(state));
    state->to_aggregators.count = state->to_ranks.count = 0;
    for (size_t i = 0; i < state->aggregators; i++) {
        const int rank = aggregator_of(state, state->first_window + i);
        add_edge(&state->to_aggregators, rank, state->own.items, state->told[rank].pieces, &sent);
    }
    for (int rank = 0; rank < state->pass.file->size; rank++)
        add_edge(&state->to_ranks, rank, state->unable ? NULL : state->others.items, state->heard[rank].pieces,
                 &received);
    state->step = STEP_PIECES;
    return exchange(state, &state->to_aggregators, &state->to_ranks, request);
}

/* The edges are those of the pieces, with other data. */
static comm_status_t send_data(two_phase_t *state, comm_request_t **request)
{
    for (size_t i = 0; i < state->to_aggregators.count; i++) {
        comm_edge_t *edge = &state->to_aggregators.edges[i];
        edge->data = slice(&state->pass.data, state->exchanged, state->told[edge->peer].bytes);
        state->exchanged += edge->data.length;
    }
    for (size_t i = 0; i < state->to_ranks.count; i++) {
        comm_edge_t *edge = &state->to_ranks.edges[i];
        const notice_t *notice = &state->heard[edge->peer];
        state->shares[i] = (share_t){edge->data.base, notice->pieces};
        edge->data = (comm_data_t){state->window.bytes, notice->bytes, state->unable ? &nothing_packer : &share_packer,
                                   &state->shares[i]};
    }
    state->step = STEP_DATA;
    return state->pass.writing ? exchange(state, &state->to_aggregators, &state->to_ranks, request)
                               : exchange(state, &state->to_ranks, &state->to_aggregators, request);
}

static void move_window(two_phase_t *state)
{
    MPI_Offset limit = NOWHERE;

    if (!state->others.count || state->unable)
        return;
    const int code = window_move(&state->window, state->pass.file, state->pass.writing, window_start(state),
                                 state->others.items, state->others.count, &limit);
    fail(state, code, limit);
}

comm_status_t two_phase_step(two_phase_t *state, comm_request_t **request)
{
    switch (state->step) {
    case STEP_NOTICES:
        return read_notices(state) ? send_pieces(state, request) : COMM_OK;
    case STEP_PIECES:
        if (!state->pass.writing)
            move_window(state);
        return send_data(state, request);
    case STEP_DATA:
        if (state->pass.writing)
            move_window(state);
        break;
    case STEP_NONE:
        break;
    }
    return send_notices(state, request);
}
