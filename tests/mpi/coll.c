/* The collectives that move data, in every form, where the processes differ in layout and in being in place. */
#include "forms.h"

enum {
    RANKS_MAX = 8,
    LONG = 3000, /* ints: more than a shared slot takes of an uneven block */
    GAP = -1
};

/* Room for `room` ints for each peer, `step` apart. Uneven blocks lie backwards, before `base`. */
typedef struct {
    int *memory, *base, step, room;
    MPI_Datatype type, types[RANKS_MAX];
    int counts[RANKS_MAX], displs[RANKS_MAX], bytes[RANKS_MAX];
} buffer_t;

static buffer_t make(int step, int room, bool uneven)
{
    buffer_t buffer = {.step = step, .room = room, .type = step == 1 ? MPI_INT : make_spaced()};
    const size_t ints = (size_t)RANKS_MAX * room * step + 1;

    buffer.memory = memset(malloc(ints * sizeof(int)), GAP, ints * sizeof(int));
    buffer.base = buffer.memory + (uneven ? ints - 1 : 0);
    for (int i = 0; i < RANKS_MAX; i++) {
        buffer.types[i] = buffer.type;
        buffer.counts[i] = room;
        buffer.displs[i] = uneven ? -(i + 1) * room : i * room;
        buffer.bytes[i] = buffer.displs[i] * step * (int)sizeof(int);
    }
    return buffer;
}

static void release(buffer_t *buffer)
{
    free(buffer->memory);
    if (buffer->step != 1)
        OK(MPI_Type_free(&buffer->type));
}

static int *at(const buffer_t *buffer, int block, int index)
{
    return buffer->base + (buffer->displs[block] + index) * buffer->step;
}

static void fill(const buffer_t *buffer, int block, int count, int from, int to)
{
    for (int i = 0; i < count; i++)
        *at(buffer, block, i) = i * 100 + from * 10 + to;
}

static void expect(const buffer_t *buffer, int block, int count, int from, int to)
{
    for (int i = 0; i < buffer->room; i++)
        CHECK(*at(buffer, block, i) == (i < count ? i * 100 + from * 10 + to : GAP) &&
              (buffer->step == 1 || at(buffer, block, i)[1] == GAP));
}

typedef enum {
    BCAST,
    GATHER,
    GATHERV,
    SCATTER,
    SCATTERV,
    ALLGATHER,
    ALLGATHERV,
    ALLTOALL,
    ALLTOALLV,
    ALLTOALLW,
    KINDS
} kind_t;

static int call(const place_t *place, kind_t kind, int count, const void *from, const buffer_t *in, void *to,
                const buffer_t *out)
{
    MPI_Comm comm = place->comm;
    const int root = place->root;

    switch (kind) {
    case BCAST:
        return IN_FORM(Bcast, Ibcast, place->is_root ? (void *)from : to, count, place->is_root ? in->type : out->type,
                       root, comm);
    case GATHER:
        return IN_FORM(Gather, Igather, from, count, in->type, to, count, out->type, root, comm);
    case GATHERV:
        return IN_FORM(Gatherv, Igatherv, from, count, in->type, to, out->counts, out->displs, out->type, root, comm);
    case SCATTER:
        return IN_FORM(Scatter, Iscatter, from, count, in->type, to, count, out->type, root, comm);
    case SCATTERV:
        return IN_FORM(Scatterv, Iscatterv, from, in->counts, in->displs, in->type, to, out->room, out->type, root,
                       comm);
    case ALLGATHER:
        return IN_FORM(Allgather, Iallgather, from, count, in->type, to, count, out->type, comm);
    case ALLGATHERV:
        return IN_FORM(Allgatherv, Iallgatherv, from, count, in->type, to, out->counts, out->displs, out->type, comm);
    case ALLTOALL:
        return IN_FORM(Alltoall, Ialltoall, from, count, in->type, to, count, out->type, comm);
    case ALLTOALLV:
        return IN_FORM(Alltoallv, Ialltoallv, from, in->counts, in->displs, in->type, to, out->counts, out->displs,
                       out->type, comm);
    default:
        return IN_FORM(Alltoallw, Ialltoallw, from, in->counts, in->bytes, in->types, to, out->counts, out->bytes,
                       out->types, comm);
    }
}

static void move(const place_t *place, kind_t kind, int count, bool in_place)
{
    const bool scatters = kind == SCATTER || kind == SCATTERV, all = kind >= ALLTOALL;
    const bool one_source = scatters || kind == BCAST, addressed = scatters || all;
    const bool uneven = kind == GATHERV || kind == SCATTERV || kind == ALLGATHERV || kind >= ALLTOALLV;
    const bool receives = kind >= ALLGATHER || (one_source ? place->is_leaf : place->is_root);
    /* Uneven blocks get more room than they need. */
    buffer_t in = make(1 + rank % 2, count, uneven && addressed);
    buffer_t out = make(1 + (rank % 3 == 0), count + (uneven && !in_place), uneven && !scatters);

    in_place = kind == BCAST ? place->is_root : in_place && (kind >= ALLGATHER ? all || rank != 1 : place->is_root);
    for (int peer = 0; peer < (addressed ? place->peers : 1); peer++)
        fill(in_place && !one_source ? &out : &in, in_place && !addressed && !one_source ? rank : peer, count, rank,
             addressed ? place->first_peer + peer : 0);
    OK(call(place, kind, count, in_place && !one_source ? MPI_IN_PLACE : in.base, &in,
            in_place && one_source ? MPI_IN_PLACE : out.base, &out));
    for (int peer = 0; peer < (one_source ? 1 : place->peers); peer++)
        expect(&out, peer, receives && !(in_place && one_source) ? count : 0,
               one_source ? size - 1 : place->first_peer + peer, addressed ? rank : 0);
    release(&in);
    release(&out);
}

static void move_all(const place_t *place)
{
    OK(IN_FORM(Barrier, Ibarrier, place->comm));
    for (kind_t kind = 0; kind < KINDS; kind++) {
        move(place, kind, 0, false);
        move(place, kind, 3, false);
        move(place, kind, LONG, false);
        if (!place->inter)
            move(place, kind, form == BLOCKING ? LONG : 3, true);
    }
}

static void moves(void)
{
    everywhere(move_all);
}

/* On a ring of one or two, both neighbours are the same process. The second dimension has none. */
static void neighbours(void)
{
    buffer_t in = make(2, 5, true), out = make(1, 5, true);
    MPI_Aint from[4], to[4];
    MPI_Comm grid;

    OK(MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){size, 1}, (int[]){true, false}, false, &grid));
    for (int i = 0; i < 4; i++) {
        fill(&in, i, 5, rank, i);
        OK(MPI_Get_address(at(&in, i, 0), &from[i]));
        OK(MPI_Get_address(at(&out, i, 0), &to[i]));
    }
    for (int i = 0; i < 3 * FORMS; i++) {
        form = i / 3;
        memset(out.memory, GAP, (size_t)RANKS_MAX * 5 * sizeof(int));
        if (i % 3 == 0)
            OK(IN_FORM(Neighbor_allgatherv, Ineighbor_allgatherv, at(&in, 3, 0), 5, in.type, out.base, out.counts,
                       out.displs, out.type, grid));
        else if (i % 3 == 1)
            OK(IN_FORM(Neighbor_alltoallv, Ineighbor_alltoallv, in.base, in.counts, in.displs, in.type, out.base,
                       out.counts, out.displs, out.type, grid));
        else
            OK(IN_FORM(Neighbor_alltoallw, Ineighbor_alltoallw, MPI_BOTTOM, in.counts, from, in.types, MPI_BOTTOM,
                       out.counts, to, out.types, grid));
        for (int block = 0; block < 4; block++)
            expect(&out, block, block < 2 ? 5 : 0, block ? next : previous, i % 3 ? !block : 3);
    }
    OK(MPI_Comm_free(&grid));
    release(&in);
    release(&out);
}

static void any_order(void)
{
    MPI_Datatype spaced = make_spaced();
    MPI_Request requests[2];
    MPI_Comm comm;
    int values[2][3];

    OK(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
    for (int i = 0; i < 2; i++)
        OK(MPI_Bcast_init(values[i], 2, spaced, 0, comm, MPI_INFO_NULL, &requests[i]));
    OK(MPI_Type_free(&spaced));
    OK(MPI_Comm_free(&comm));
    for (int round = 0; round < 20; round++) {
        for (int i = 0; i < 2; i++)
            values[i][2] = rank ? GAP : 2 * round + i;
        OK(MPI_Start(&requests[rank % 2]));
        OK(MPI_Start(&requests[!(rank % 2)]));
        for (int i = 0; i < 2; i++) {
            OK(MPI_Wait(&requests[i], MPI_STATUS_IGNORE));
            CHECK(values[i][2] == 2 * round + i);
        }
    }
    for (int i = 0; i < 2; i++)
        OK(MPI_Request_free(&requests[i]));
}

static void errors(void)
{
    int in[2 * RANKS_MAX] = {0}, out[2 * RANKS_MAX], ones[RANKS_MAX] = {1, 1, 1, 1, 1, 1, 1, 1};
    MPI_Comm world = MPI_COMM_WORLD;

    for (form = BLOCKING; form < FORMS; form++) {
        REFUSED(IN_FORM(Bcast, Ibcast, in, 1, MPI_INT, size, world), MPI_ERR_ROOT, "root is");
        REFUSED(IN_FORM(Bcast, Ibcast, NULL, 1, MPI_INT, 0, world), MPI_ERR_BUFFER, "buffer is NULL");
        REFUSED(IN_FORM(Gather, Igather, in, -1, MPI_INT, out, 1, MPI_INT, 0, world), MPI_ERR_COUNT, "sendcount");
        REFUSED(IN_FORM(Alltoall, Ialltoall, in, 1, MPI_INT, out, 1, MPI_DATATYPE_NULL, world), MPI_ERR_TYPE,
                "recvtype");
        REFUSED(IN_FORM(Alltoall, Ialltoall, in, 1, MPI_INT, in, 1, MPI_INT, world), MPI_ERR_BUFFER, "MPI_IN_PLACE");
        REFUSED(IN_FORM(Allgather, Iallgather, in, 2, MPI_INT, out, 1, MPI_INT, world), MPI_ERR_TRUNCATE, "8 bytes");
        REFUSED(IN_FORM(Allgatherv, Iallgatherv, in, 1, MPI_INT, out, ones, NULL, MPI_INT, world), MPI_ERR_ARG,
                "displs");
        REFUSED(IN_FORM(Neighbor_alltoall, Ineighbor_alltoall, in, 1, MPI_INT, out, 1, MPI_INT, world),
                MPI_ERR_TOPOLOGY, "comm");
    }
}

/* Not legal, but other MPIs allow it, and mpi4py's own tests do it. The first round also makes the twin. */
static void interleaved(void)
{
    MPI_Request requests[3];
    MPI_Comm copy;

    OK(MPI_Comm_dup(MPI_COMM_WORLD, &copy));
    for (int early = 0; early < size; early++) {
        int sums[COUNT_OF(requests)];

        if (rank != early)
            OK(MPI_Barrier(copy));
        for (size_t i = 0; i < COUNT_OF(requests); i++) {
            sums[i] = (int)i;
            OK(MPI_Iallreduce(MPI_IN_PLACE, &sums[i], 1, MPI_INT, i == 1 ? MPI_MAX : MPI_SUM, copy, &requests[i]));
        }
        if (rank == early)
            OK(MPI_Barrier(copy));
        OK(MPI_Waitall(COUNT_OF(requests), requests, MPI_STATUSES_IGNORE));
        CHECK(sums[0] == 0 && sums[1] == 1 && sums[2] == 2 * size);
    }
    OK(MPI_Comm_free(&copy));
}

/* On the root's side of an intercommunicator, the other ranks need no type or operator. */
static void bystanders(void)
{
    const bool last = rank == size - 1, idle = rank != 0 && !last;
    const int root = last ? 0 : idle ? MPI_PROC_NULL : MPI_ROOT;
    MPI_Datatype type = idle ? MPI_DATATYPE_NULL : MPI_INT;
    int value = rank == 0 ? 7 : 0, sum = 0;
    MPI_Comm side, inter;

    if (size < 3)
        return;
    OK(MPI_Comm_split(MPI_COMM_WORLD, last, 0, &side));
    OK(MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, last ? 0 : size - 1, 0, &inter));
    OK(MPI_Bcast(&value, 1, type, root, inter));
    OK(MPI_Reduce(&value, &sum, 1, type, idle ? MPI_OP_NULL : MPI_SUM, root, inter));
    CHECK(sum == (rank == 0 ? 7 : 0));
    OK(MPI_Comm_free(&inter));
    OK(MPI_Comm_free(&side));
}

static void mismatch(void)
{
    int in[2] = {0}, out[2 * RANKS_MAX];
    MPI_Comm ring;

    if (size == 1)
        return;
    OK(MPI_Cart_create(MPI_COMM_WORLD, 1, &size, (int[]){true}, false, &ring));
    REFUSED(rank ? MPI_Allgather(in, 1, MPI_INT, out, 1, MPI_INT, ring)
                 : MPI_Neighbor_allgather(in, 1, MPI_INT, out, 1, MPI_INT, ring),
            MPI_ERR_NOT_SAME, "rank 0 called MPI_Neighbor_allgather(");
    OK(MPI_Comm_free(&ring));
}

int main(int argc, char **argv)
{
    static const mpi_case_t cases[] = {{"moves", moves, false},           {"neighbours", neighbours, false},
                                       {"any_order", any_order, false},   {"interleaved", interleaved, false},
                                       {"bystanders", bystanders, false}, {"errors", errors, false},
                                       {"mismatch", mismatch, false}};

    return mpi_main(argc, argv, MPI_THREAD_SINGLE, cases, COUNT_OF(cases));
}
