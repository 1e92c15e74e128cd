/* Named types, decoding, external32, the life of a type, and the calls that are refused. */
#include <complex.h>
#include <limits.h>
#include <pthread.h>
#include <stddef.h>
#include <stdint.h>
#include <wchar.h>

#include "check.h"

static bool has_bounds(MPI_Datatype type, MPI_Count bytes, MPI_Count lb, MPI_Count extent)
{
    MPI_Count got[3];

    OK(MPI_Type_size_c(type, &got[0]));
    OK(MPI_Type_get_extent_c(type, &got[1], &got[2]));
    return got[0] == bytes && got[1] == lb && got[2] == extent;
}

static bool has_name(MPI_Datatype type, const char *wanted)
{
    char name[MPI_MAX_OBJECT_NAME];
    int length;

    OK(MPI_Type_get_name(type, name, &length));
    return strcmp(name, wanted) == 0 && length == (int)strlen(wanted);
}

static void named(void)
{
    struct {
        short value;
        int index;
    } pairs[2] = {{1, 2}, {3, 4}};
    unsigned char packed[12];
    MPI_Datatype type, again;
    int position = 0;

    CHECK(has_name(MPI_DOUBLE_INT, "MPI_DOUBLE_INT") && has_name(MPI_DATATYPE_NULL, "MPI_DATATYPE_NULL"));
    CHECK(has_bounds(MPI_DOUBLE_INT, 12, 0, 16) && has_bounds(MPI_LONG_DOUBLE_INT, 20, 0, 32));
    OK(MPI_Pack(pairs, 2, MPI_SHORT_INT, packed, sizeof packed, &position, MPI_COMM_WORLD));
    CHECK(memcmp(packed, "\1\0\2\0\0\0\3\0\4\0\0\0", sizeof packed) == 0);

    OK(MPI_Type_match_size(MPI_TYPECLASS_COMPLEX, 16, &type));
    CHECK(type == MPI_COMPLEX16);
    OK(MPI_Type_get_value_index(MPI_LONG, MPI_INT, &type));
    CHECK(type == MPI_LONG_INT);
    OK(MPI_Type_get_value_index(MPI_BYTE, MPI_FLOAT, &type));
    CHECK(type == MPI_DATATYPE_NULL);

    OK(MPI_Type_create_f90_real(7, MPI_UNDEFINED, &type));
    OK(MPI_Type_create_f90_complex(7, MPI_UNDEFINED, &again));
    CHECK(has_bounds(type, 8, 0, 8) && has_bounds(again, 16, 0, 16));
    OK(MPI_Type_create_f90_real(7, MPI_UNDEFINED, &again));
    CHECK(again == type);
    OK(MPI_Type_create_f90_integer(10, &type));
    CHECK(has_bounds(type, 8, 0, 8));
}

/* The type, which this frees, decodes to `numbers`: so many integers, addresses and large counts. */
static bool decodes(MPI_Datatype type, int combiner, int integers, int addresses, int counts, const long *numbers)
{
    MPI_Count lengths[4], got_counts[12];
    MPI_Aint got_addresses[12];
    MPI_Datatype old;
    int got_integers[12], got_combiner;

    OK(MPI_Type_get_envelope_c(type, &lengths[0], &lengths[1], &lengths[2], &lengths[3], &got_combiner));
    OK(MPI_Type_get_contents_c(type, integers, addresses, counts, 1, got_integers, got_addresses, got_counts, &old));
    OK(MPI_Type_free(&type));
    bool same = got_combiner == combiner && lengths[0] == integers && lengths[1] == addresses && lengths[2] == counts &&
                lengths[3] == 1 && old == MPI_INT;
    for (int i = 0; same && i < integers; i++)
        same = got_integers[i] == *numbers++;
    for (int i = 0; same && i < addresses; i++)
        same = got_addresses[i] == *numbers++;
    for (int i = 0; same && i < counts; i++)
        same = got_counts[i] == *numbers++;
    return same;
}

static void decoding(void)
{
    const int cyclic = MPI_DISTRIBUTE_CYCLIC, order = MPI_ORDER_C;
    MPI_Datatype type;

    OK(MPI_Type_create_hvector(2, 3, 40, MPI_INT, &type));
    CHECK(decodes(type, MPI_COMBINER_HVECTOR, 2, 1, 0, (long[]){2, 3, 40}));
    OK(MPI_Type_create_hvector_c(2, 3, 40, MPI_INT, &type));
    CHECK(decodes(type, MPI_COMBINER_HVECTOR, 0, 0, 3, (long[]){2, 3, 40}));
    OK(MPI_Type_create_hindexed(2, (int[]){3, 0}, (MPI_Aint[]){-8, 9}, MPI_INT, &type));
    CHECK(decodes(type, MPI_COMBINER_HINDEXED, 3, 2, 0, (long[]){2, 3, 0, -8, 9}));
    OK(MPI_Type_create_indexed_block_c(2, 5, (MPI_Count[]){7, 1}, MPI_INT, &type));
    CHECK(decodes(type, MPI_COMBINER_INDEXED_BLOCK, 0, 0, 4, (long[]){2, 5, 7, 1}));
    OK(MPI_Type_create_resized(MPI_INT, -4, 9, &type));
    CHECK(decodes(type, MPI_COMBINER_RESIZED, 0, 2, 0, (long[]){-4, 9}));
    OK(MPI_Type_create_subarray_c(1, (MPI_Count[]){9}, (MPI_Count[]){3}, (MPI_Count[]){2}, order, MPI_INT, &type));
    CHECK(decodes(type, MPI_COMBINER_SUBARRAY, 2, 0, 3, (long[]){1, order, 9, 3, 2}));
    OK(MPI_Type_create_darray_c(4, 3, 1, (MPI_Count[]){5}, &cyclic, (int[]){2}, (int[]){4}, order, MPI_INT, &type));
    CHECK(has_bounds(type, 0, 0, 20));
    CHECK(decodes(type, MPI_COMBINER_DARRAY, 7, 0, 1, (long[]){4, 3, 1, cyclic, 2, 4, order, 5}));
}

static bool converts(const void *value, size_t bytes, MPI_Datatype type, const char *external, MPI_Aint length)
{
    char packed[32], back[32] = {0};
    MPI_Aint room, out = 0, in = 0;

    OK(MPI_Pack_external_size("external32", 1, type, &room));
    OK(MPI_Pack_external("external32", value, 1, type, packed, room, &out));
    OK(MPI_Unpack_external("external32", packed, room, &in, back, 1, type));
    return room == length && out == length && in == length && memcmp(packed, external, length) == 0 &&
           memcmp(back, value, bytes) == 0;
}

static void external32(void)
{
    static const long double quad = -1.5L; /* static, so that its padding is zero */

    CHECK(converts(&(long){-2}, sizeof(long), MPI_LONG, "\xff\xff\xff\xfe", 4));
    CHECK(converts(&(unsigned long){0xfffffffe}, sizeof(long), MPI_UNSIGNED_LONG, "\xff\xff\xff\xfe", 4));
    CHECK(converts(&(wchar_t){0xac00}, sizeof(wchar_t), MPI_WCHAR, "\xac\0", 2));
    CHECK(converts(&(float complex){1 - 2 * I}, 8, MPI_C_FLOAT_COMPLEX, "\x3f\x80\0\0\xc0\0\0\0", 8));
    CHECK(converts(&quad, 10, MPI_LONG_DOUBLE, "\xbf\xff\x80\0\0\0\0\0\0\0\0\0\0\0\0\0", 16));
    CHECK(converts((int[]){-3, -1, 7}, 12, MPI_LONG_INT, "\xff\xff\xff\xfd\0\0\0\7", 8));
}

static void huge(void)
{
    const MPI_Count blocks = (MPI_Count)1 << 40;
    MPI_Datatype type, other;
    MPI_Status status = {0};
    MPI_Count elements;
    int narrow;

    OK(MPI_Type_vector_c(blocks, 1, 2, MPI_DOUBLE_INT, &type));
    OK(MPI_Type_commit(&type));
    CHECK(has_bounds(type, 12 * blocks, 0, 32 * blocks - 16));
    OK(MPI_Type_size(type, &narrow));
    CHECK(narrow == MPI_UNDEFINED);
    OK(MPI_Status_set_elements_x(&status, MPI_BYTE, 12 * blocks - 4));
    OK(MPI_Get_elements_c(&status, type, &elements));
    CHECK(elements == 2 * blocks - 1);

    REFUSED(MPI_Type_contiguous(INT_MAX, type, &other), MPI_ERR_ARG, "would not fit");
    REFUSED(MPI_Type_indexed(1, (int[]){1}, (int[]){INT_MIN}, type, &other), MPI_ERR_ARG, "would not fit");
    REFUSED(MPI_Pack_size_c(blocks, type, MPI_COMM_WORLD, &elements), MPI_ERR_COUNT, "incount");
    REFUSED(MPI_Send(&narrow, INT_MAX, type, next, 0, MPI_COMM_WORLD), MPI_ERR_COUNT, "count");
    REFUSED(MPI_Type_get_envelope(type, &narrow, &narrow, &narrow, &narrow), MPI_ERR_TYPE, "_c");
    OK(MPI_Type_free(&type));
}

/* A type outlives its handle while another type or an operation uses it. */
static void lifetime(void)
{
    int sent[] = {1, 2, 3}, got[6] = {0}, count;
    MPI_Datatype inner, outer, stale;
    MPI_Request request;

    OK(MPI_Type_vector(3, 1, 2, MPI_INT, &inner));
    OK(MPI_Type_set_name(inner, " odd ones  "));
    OK(MPI_Type_contiguous(1, inner, &outer));
    stale = inner;
    OK(MPI_Type_free(&inner));
    REFUSED(MPI_Type_free(&stale), MPI_ERR_TYPE, "freed already");
    OK(MPI_Type_get_contents(outer, 1, 0, 1, &count, NULL, &inner));
    CHECK(has_name(inner, " odd ones") && has_name(outer, ""));
    OK(MPI_Type_free(&inner));

    OK(MPI_Type_commit(&outer));
    OK(MPI_Irecv(got, 1, outer, previous, 0, MPI_COMM_WORLD, &request));
    OK(MPI_Type_free(&outer));
    OK(MPI_Barrier(MPI_COMM_WORLD));
    OK(MPI_Send(sent, 3, MPI_INT, next, 0, MPI_COMM_WORLD));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    CHECK(memcmp(got, (int[]){1, 0, 2, 0, 3, 0}, sizeof got) == 0);
}

static int count_deletion(MPI_Datatype type, int keyval, void *value, void *deletions)
{
    (void)keyval;
    CHECK(has_bounds(type, 8, 0, 8));
    ++*(int *)deletions;
    return *(int *)value;
}

static void attributes(void)
{
    MPI_Datatype type, copy, user;
    int keyval, deletions = 0, result = MPI_SUCCESS, *value, flag;

    OK(MPI_Type_create_keyval(MPI_TYPE_DUP_FN, count_deletion, &keyval, &deletions));
    OK(MPI_Type_set_attr(MPI_DOUBLE, keyval, &result));
    OK(MPI_Type_dup(MPI_DOUBLE, &type));
    OK(MPI_Type_delete_attr(MPI_DOUBLE, keyval));
    OK(MPI_Type_dup(type, &copy));
    OK(MPI_Type_get_attr(copy, keyval, &value, &flag));
    CHECK(flag && value == &result && deletions == 1);
    OK(MPI_Type_contiguous(2, copy, &user));
    result = MPI_ERR_OTHER;
    REFUSED(MPI_Type_free(&copy), MPI_ERR_OTHER, "");
    result = MPI_SUCCESS;
    OK(MPI_Type_free(&copy));
    OK(MPI_Type_free(&type));
    CHECK(deletions == 4);
    OK(MPI_Type_free(&user));
    OK(MPI_Type_free_keyval(&keyval));
}

static void refusals(void)
{
    const int one[] = {1}, two[] = {2}, block[] = {MPI_DISTRIBUTE_BLOCK}, order = MPI_ORDER_C;
    const MPI_Aint places[] = {0, 8};
    MPI_Datatype type = MPI_INT;
    MPI_Aint bytes;
    int data[4] = {0}, position = 0;

    REFUSED(MPI_Type_free(&type), MPI_ERR_TYPE, "predefined");
    REFUSED(MPI_Type_get_contents(type, 0, 0, 0, NULL, NULL, NULL), MPI_ERR_TYPE, "named");
    REFUSED(MPI_Type_size(MPI_DATATYPE_NULL, data), MPI_ERR_TYPE, "MPI_Type_size");
    REFUSED(MPI_Type_contiguous(-1, MPI_INT, &type), MPI_ERR_COUNT, "count is -1");
    REFUSED(MPI_Type_vector(1, -1, 1, MPI_INT, &type), MPI_ERR_ARG, "blocklength is -1");
    REFUSED(MPI_Type_create_hindexed(2, (int[]){1, -2}, places, MPI_INT, &type), MPI_ERR_ARG, "blocklengths[1]");
    REFUSED(MPI_Type_indexed(1, one, NULL, MPI_INT, &type), MPI_ERR_ARG, "displacements is NULL");
    REFUSED(MPI_Type_create_struct(1, one, places, (MPI_Datatype[]){MPI_DATATYPE_NULL}, &type), MPI_ERR_TYPE,
            "types[0]");
    REFUSED(MPI_Type_create_subarray(1, two, two, one, order, MPI_INT, &type), MPI_ERR_ARG, "starts[0]");
    REFUSED(MPI_Type_create_darray(2, 0, 1, (int[]){9}, block, two, two, order, MPI_INT, &type), MPI_ERR_ARG,
            "dargs[0]");
    REFUSED(MPI_Type_create_darray(3, 0, 1, two, block, two, two, order, MPI_INT, &type), MPI_ERR_ARG, "psizes");
    REFUSED(MPI_Type_create_f90_real(99, 1, &type), MPI_ERR_ARG, "p is 99");
    REFUSED(MPI_Type_match_size(MPI_TYPECLASS_REAL, 3, &type), MPI_ERR_ARG, "size is 3");
    REFUSED(MPI_Pack_external_size("xdr", 1, MPI_INT, &bytes), MPI_ERR_UNSUPPORTED_DATAREP, "xdr");
    REFUSED(MPI_Pack(one, 1, MPI_INT, data, 3, &position, MPI_COMM_WORLD), MPI_ERR_ARG, "outsize is 3");
    REFUSED(MPI_Pack(NULL, 1, MPI_INT, data, 4, &position, MPI_COMM_WORLD), MPI_ERR_BUFFER, "inbuf");
    REFUSED(MPI_Unpack(one, 4, &position, data, 2, MPI_INT, MPI_COMM_WORLD), MPI_ERR_TRUNCATE, "insize is 4");
    OK(MPI_Type_contiguous(1, MPI_INT, &type));
    REFUSED(MPI_Pack(one, 1, type, data, 4, &position, MPI_COMM_WORLD), MPI_ERR_TYPE, "committed");
    REFUSED(MPI_Type_get_contents(type, 0, 0, 1, data, NULL, &type), MPI_ERR_ARG, "max_integers");
    CHECK(position == 0 && data[0] == 0);
    OK(MPI_Type_free(&type));
}

static void *build_on(void *shared)
{
    for (int i = 0; i < 500; i++) {
        MPI_Datatype type, inner, kind;
        int count;
        OK(MPI_Type_contiguous(i, *(MPI_Datatype *)shared, &type));
        OK(MPI_Type_commit(&type));
        OK(MPI_Type_get_contents(type, 1, 0, 1, &count, NULL, &inner));
        OK(MPI_Type_create_f90_real(1, i % 30, &kind));
        CHECK(has_bounds(type, 8 * i, 0, 12 * i) && has_bounds(kind, 4, 0, 4));
        OK(MPI_Type_free(&type));
        OK(MPI_Type_free(&inner));
    }
    return NULL;
}

static void threads(void)
{
    MPI_Datatype shared;
    pthread_t others[3];

    OK(MPI_Type_vector(2, 1, 2, MPI_INT, &shared));
    for (size_t i = 0; i < COUNT_OF(others); i++)
        CHECK(pthread_create(&others[i], NULL, build_on, &shared) == 0);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        CHECK(pthread_join(others[i], NULL) == 0);
    OK(MPI_Type_free(&shared));
}

int main(int argc, char **argv)
{
    static const mpi_case_t cases[] = {
        {"named", named, false},       {"decoding", decoding, false}, {"external32", external32, false},
        {"huge", huge, false},         {"lifetime", lifetime, false}, {"attributes", attributes, false},
        {"refusals", refusals, false}, {"threads", threads, false},
    };

    return mpi_main(argc, argv, MPI_THREAD_MULTIPLE, cases, COUNT_OF(cases));
}
