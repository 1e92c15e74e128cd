/* Reductions in every form, with predefined operators and the program's. */
#include <complex.h>
#include <pthread.h>
#include <stddef.h>

#include "forms.h"

enum {
    RANKS_MAX = 8,
    GAP = -1
};

/* An element of two ints: together, and with a gap after each. */
static MPI_Datatype layouts[2];
static pthread_t main_thread;

/* An element is a decimal number and the power of ten above it, so that the result spells out the order. */
static void append(void *left, void *right, int *count, MPI_Datatype *type)
{
    const int step = *type == layouts[0] ? 1 : 2, *a = left;
    int *b = right;

    CHECK(*type == layouts[step - 1] && pthread_equal(pthread_self(), main_thread));
    for (int i = 0; i < *count; i++, a += 2 * step, b += 2 * step) {
        b[0] += a[0] * b[step];
        b[step] *= a[step];
    }
}

static int digit(int member, int index)
{
    return 1 + (member + index) % 9;
}

static int number(int first, int members, int index)
{
    int result = 0;

    for (int member = first; member < first + members; member++)
        result = 10 * result + digit(member, index);
    return result;
}

typedef enum {
    REDUCE,
    ALLREDUCE,
    BLOCK,
    SCATTER,
    SCAN,
    EXSCAN,
    KINDS
} kind_t;

static int call(const place_t *place, kind_t kind, const void *in, void *out, int count, MPI_Datatype type, MPI_Op op)
{
    const int counts[RANKS_MAX] = {count, count, count, count, count, count, count, count};

    switch (kind) {
    case REDUCE:
        return IN_FORM(Reduce, Ireduce, in, out, count, type, op, place->root, place->comm);
    case ALLREDUCE:
        return IN_FORM(Allreduce, Iallreduce, in, out, count, type, op, place->comm);
    case BLOCK:
        return IN_FORM(Reduce_scatter_block, Ireduce_scatter_block, in, out, count, type, op, place->comm);
    case SCATTER:
        return IN_FORM(Reduce_scatter, Ireduce_scatter, in, out, counts, type, op, place->comm);
    case SCAN:
        return IN_FORM(Scan, Iscan, in, out, count, type, op, place->comm);
    default:
        return IN_FORM(Exscan, Iexscan, in, out, count, type, op, place->comm);
    }
}

/* With MPI_MAXLOC an element is a pair with padding instead, which is the program's. */
static void reduce(const place_t *place, kind_t kind, int each, MPI_Op op)
{
    const bool scatters = kind == BLOCK || kind == SCATTER, locates = op == MPI_MAXLOC;
    const bool in_place = !place->inter && rank % 3 != 1 && (kind != REDUCE || place->is_root);
    const int step = locates ? 2 : 1 + rank % 2, count = each * (scatters ? place->peers : 1);
    const int total = count * (scatters ? place->size : 1);
    const int members = kind == SCAN ? rank + 1 : kind == EXSCAN ? rank : place->peers;
    const size_t bytes = (size_t)(total * 2 * step) * sizeof(int) + 1;
    int *in = memset(malloc(bytes), GAP, bytes), *out = in_place ? in : memset(malloc(bytes), GAP, bytes);

    for (int i = 0, *element = in; i < total; i++, element += 2 * step) {
        if (locates)
            memcpy(element, &(long){digit(rank, i)}, sizeof(long));
        else
            element[0] = digit(rank, i);
        element[step] = locates ? rank : 10;
    }
    OK(call(place, kind, in_place ? MPI_IN_PLACE : in, out, count, locates ? MPI_LONG_INT : layouts[step - 1], op));
    for (int i = 0; i < count && members && (kind != REDUCE || place->is_root); i++) {
        const int index = i + (scatters ? place->rank * count : 0), *element = out + 2 * step * i;
        int best = place->first_peer;

        for (int member = best; member < place->first_peer + members; member++)
            best = digit(member, index) > digit(best, index) ? member : best;
        CHECK(locates ? element[0] == digit(best, index) && element[2] == best
                      : element[0] == number(place->first_peer, members, index));
        CHECK(step == 1 || element[3] == GAP);
    }
    if (!in_place)
        free(out);
    free(in);
}

static void reduce_all(const place_t *place)
{
    MPI_Op op;

    OK(MPI_Op_create(append, false, &op));
    for (kind_t kind = 0; kind < (place->inter ? SCAN : KINDS); kind++) {
        reduce(place, kind, 2, op);
        reduce(place, kind, form == NONBLOCKING ? 5000 : 0, op);
        reduce(place, kind, 7, MPI_MAXLOC);
    }
    OK(MPI_Op_free(&op));
}

static void reductions(void)
{
    MPI_Datatype parts[] = {MPI_INT, make_spaced()};

    main_thread = pthread_self();
    for (int i = 0; i < 2; i++) {
        OK(MPI_Type_contiguous(2, parts[i], &layouts[i]));
        OK(MPI_Type_commit(&layouts[i]));
    }
    everywhere(reduce_all);
    for (int i = 0; i < 2; i++)
        OK(MPI_Type_free(&layouts[i]));
    OK(MPI_Type_free(&parts[1]));
}

#define EXPECT(T, type, op, own, wanted)                                                                               \
    do {                                                                                                               \
        T value = (own);                                                                                               \
        OK(MPI_Allreduce(MPI_IN_PLACE, &value, 1, type, op, MPI_COMM_WORLD));                                          \
        CHECK(value == (wanted));                                                                                      \
    } while (0)

static void predefined(void)
{
    MPI_Datatype spaced = make_spaced();
    double pair[] = {rank >> 1, rank};
    int ints[] = {1, GAP, 2}, others[] = {3, 0, 4};

    EXPECT(bool, MPI_C_BOOL, MPI_LXOR, true, size % 2);
    EXPECT(unsigned short, MPI_UNSIGNED_SHORT, MPI_MAX, rank ? 1 : 60000, 60000);
    EXPECT(long double, MPI_LONG_DOUBLE, MPI_SUM, 1 + 0x1p-58L, size * (1 + 0x1p-58L));
    EXPECT(double complex, MPI_C_DOUBLE_COMPLEX, MPI_PROD, rank ? 1 : 2 + I, 2 + I);
    EXPECT(__int128, MPI_INTEGER16, MPI_MIN, -((__int128)rank << 70), -((__int128)(size - 1) << 70));
#ifdef __SIZEOF_FLOAT128__
    EXPECT(__float128, MPI_REAL16, MPI_SUM, (__float128)1 + 0x1p-100, size * ((__float128)1 + 0x1p-100));
#endif
    OK(MPI_Allreduce(MPI_IN_PLACE, pair, 1, MPI_2DOUBLE_PRECISION, MPI_MAXLOC, MPI_COMM_WORLD));
    CHECK((int)pair[0] == (size - 1) / 2 && pair[1] == 2 * pair[0]);
    OK(MPI_Reduce_local(others, ints, 2, spaced, MPI_PROD));
    OK(MPI_Allreduce(MPI_IN_PLACE, ints, 2, spaced, MPI_SUM, MPI_COMM_WORLD));
    CHECK(ints[0] == 3 * size && ints[1] == GAP && ints[2] == 8 * size);
    /* With nothing to reduce, nothing has to agree. */
    OK(MPI_Allreduce(NULL, NULL, 0, rank ? MPI_INT : MPI_DOUBLE, rank ? MPI_SUM : MPI_MAX, MPI_COMM_WORLD));
    OK(MPI_Type_free(&spaced));
}

static void add(void *left, void *right, MPI_Count *count, MPI_Datatype *type)
{
    CHECK(*type == MPI_INT);
    for (MPI_Count i = 0; i < *count; i++)
        ((int *)right)[i] += ((int *)left)[i];
}

/* More than libcomm has operators, and they end while this process waits for something else. */
static void many_pending(void)
{
    enum {
        PENDING = 1100
    };
    static MPI_Request requests[PENDING];
    static int values[PENDING];
    int commutes;
    MPI_Op op;

    OK(MPI_Op_create_c(add, true, &op));
    OK(MPI_Op_commutative(op, &commutes));
    for (int i = 0; i < PENDING; i++) {
        values[i] = i;
        OK(MPI_Iallreduce(MPI_IN_PLACE, &values[i], 1, MPI_INT, op, MPI_COMM_WORLD, &requests[i]));
    }
    OK(MPI_Op_free(&op));
    OK(MPI_Barrier(MPI_COMM_WORLD));
    for (int i = 0; i < PENDING; i++) {
        OK(MPI_Wait(&requests[i], MPI_STATUS_IGNORE));
        CHECK(commutes && values[i] == i * size);
    }
}

static void errors(void)
{
    double in = 1, out;
    MPI_Op sum = MPI_SUM;
    MPI_Comm comm;

    OK(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
    REFUSED(MPI_Allreduce(&in, &out, 1, MPI_DOUBLE, MPI_BAND, comm), MPI_ERR_OP,
            "MPI_BAND, which does not reduce MPI_DOUBLE");
    REFUSED(MPI_Scan(&in, &out, 1, MPI_DOUBLE, MPI_REPLACE, comm), MPI_ERR_OP, "MPI_REPLACE");
    REFUSED(MPI_Exscan(&in, &in, 1, MPI_DOUBLE, MPI_SUM, comm), MPI_ERR_BUFFER, "MPI_IN_PLACE");
    REFUSED(MPI_Allreduce(&in, &in, 1, MPI_DOUBLE, MPI_SUM, comm), MPI_ERR_BUFFER, "MPI_IN_PLACE");
    REFUSED(MPI_Reduce(MPI_IN_PLACE, NULL, 1, MPI_DOUBLE, MPI_SUM, 0, comm), MPI_ERR_BUFFER,
            rank ? "sendbuf" : "recvbuf");
    REFUSED(MPI_Reduce_scatter(&in, &out, NULL, MPI_DOUBLE, MPI_SUM, comm), MPI_ERR_ARG, "recvcounts");
    OK(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));
    REFUSED(MPI_Op_free(&sum), MPI_ERR_OP, "MPI_SUM");
    if (size > 1)
        REFUSED(MPI_Allreduce(&in, &out, 1, MPI_DOUBLE, rank ? MPI_SUM : MPI_MAX, comm), MPI_ERR_NOT_SAME,
                "rank 0 called MPI_Allreduce(8 bytes, MPI_DOUBLE, MPI_MAX)");
    OK(MPI_Comm_free(&comm));
}

int main(int argc, char **argv)
{
    static const mpi_case_t cases[] = {{"reductions", reductions, false},
                                       {"predefined", predefined, false},
                                       {"many_pending", many_pending, false},
                                       {"errors", errors, false}};

    return mpi_main(argc, argv, MPI_THREAD_MULTIPLE, cases, COUNT_OF(cases));
}
