/* Views and data representations. */
#include <stdint.h>

#include "file.h"

static MPI_Datatype two_blocks(int first, int length, int second)
{
    MPI_Datatype type;

    OK(MPI_Type_indexed(2, (int[]){length, 1}, (int[]){first, second}, MPI_INT, &type));
    OK(MPI_Type_commit(&type));
    return type;
}

/* It frees the type. */
static int set_view(MPI_File file, MPI_Datatype filetype)
{
    const int code = MPI_File_set_view(file, 0, MPI_INT, filetype, "native", MPI_INFO_NULL);

    OK(MPI_Type_free(&filetype));
    return code;
}

static void odd_views(void)
{
    const char *name = scratch_name();
    MPI_File file = open_scratch(name, NULL),
             reader = open_file(name, MPI_MODE_RDONLY, HINTS("romio_cb_read", "enable"));
    char datarep[MPI_MAX_DATAREP_STRING];
    MPI_Datatype etype, filetype;
    int numbers[8] = {0, 1, 2, 3, 4, 5, 6, 7};
    MPI_Status status;
    MPI_Offset disp;

    OK(MPI_File_write_at_all(file, 0, numbers, rank ? 0 : 8, MPI_INT, &status));
    REFUSED(set_view(file, two_blocks(-1, 1, 2)), MPI_ERR_IO, "negative");
    REFUSED(set_view(reader, two_blocks(3, 1, 0)), MPI_ERR_IO, "decrease");
    REFUSED(set_view(file, two_blocks(0, 3, rank ? 3 : 1)), MPI_ERR_IO, "overlap");
    REFUSED(MPI_File_set_view(file, -2, MPI_INT, MPI_INT, "native", MPI_INFO_NULL), MPI_ERR_ARG, "disp is -2");
    REFUSED(MPI_File_set_view(file, 0, MPI_INT, MPI_SHORT, "native", MPI_INFO_NULL), MPI_ERR_ARG, "etypes");
    REFUSED(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "xdr", MPI_INFO_NULL), MPI_ERR_UNSUPPORTED_DATAREP, "xdr");
    OK(MPI_File_get_view(file, &disp, &etype, &filetype, datarep));
    CHECK(disp == 0 && etype == MPI_BYTE && filetype == MPI_BYTE && strcmp(datarep, "native") == 0);

    OK(set_view(reader, two_blocks(0, 3, 1)));
    OK(MPI_File_read_all(reader, numbers, 8, MPI_INT, &status));
    CHECK(memcmp(numbers, (int[]){0, 1, 2, 1, 3, 4, 5, 4}, sizeof numbers) == 0);
    OK(MPI_File_get_view(reader, &disp, &etype, &filetype, datarep));
    OK(MPI_Type_size(filetype, numbers));
    CHECK(etype == MPI_INT && numbers[0] == 4 * sizeof(int));
    OK(MPI_Type_free(&filetype));

    OK(MPI_Type_contiguous(0, MPI_INT, &filetype));
    OK(MPI_Type_commit(&filetype));
    OK(set_view(file, filetype));
    OK(MPI_File_read_all(file, numbers, 1, MPI_INT, &status));
    CHECK(count_in(&status, MPI_INT) == 0);
    REFUSED(MPI_File_write(file, numbers, 1, MPI_INT, &status), MPI_ERR_IO, "empty");
    OK(MPI_File_close(&reader));
    OK(MPI_File_close(&file));
}

/* Rounds pass over what lies between. */
static void far_apart(void)
{
    MPI_File file = open_scratch(scratch_name(), HINTS("cb_buffer_size", "64"));
    int numbers[3] = {rank, rank + 100, rank + 200}, back[3];
    MPI_Datatype filetype;

    OK(MPI_Type_create_hvector(3, 1, (MPI_Aint)5 << 30, MPI_INT, &filetype));
    OK(MPI_Type_commit(&filetype));
    OK(MPI_File_set_view(file, rank * (MPI_Offset)sizeof(int), MPI_INT, filetype, "native", MPI_INFO_NULL));
    OK(MPI_Type_free(&filetype));
    OK(MPI_File_write_at_all(file, 0, numbers, 3, MPI_INT, MPI_STATUS_IGNORE));
    OK(MPI_File_read_at(file, 0, back, 3, MPI_INT, MPI_STATUS_IGNORE));
    CHECK(memcmp(back, numbers, sizeof back) == 0);
    OK(MPI_File_close(&file));
}

/* In blocks of 16, the file counts down from -1. */
static long long_at(int index)
{
    return -1 - (index / 16 * size + rank) * 16 - index % 16;
}

/* A long has four bytes there, so the filetype is scaled. Rank 0 has data for more passes than the rest. */
static void external32_longs(void)
{
    const int count = rank ? 16 : 600000;
    const char *name = scratch_name();
    MPI_File file = open_scratch(name, NULL);
    long *numbers = malloc((size_t)count * sizeof *numbers);
    unsigned char bytes[256];
    MPI_Status status;
    MPI_Aint extent;

    for (int i = 0; i < count; i++)
        numbers[i] = long_at(i);
    view_blocks(file, MPI_LONG, 16, 16, "external32");
    OK(MPI_File_get_type_extent(file, MPI_LONG, &extent));
    CHECK(extent == 4);
    OK(MPI_File_write_at_all(file, 0, numbers, count, MPI_LONG, &status));
    CHECK(count_in(&status, MPI_LONG) == count && contents_of(name, bytes, sizeof bytes) == sizeof bytes);
    for (int i = 0; i < 16 * size; i++)
        CHECK(memcmp(&bytes[4 * i], (unsigned char[]){255, 255, 255, (unsigned char)(255 - i)}, 4) == 0);
    memset(numbers, 0, (size_t)count * sizeof *numbers);
    OK(MPI_File_read_at_all(file, 0, numbers, count, MPI_LONG, &status));
    for (int i = 0; i < count; i++)
        CHECK(numbers[i] == long_at(i));
    OK(MPI_File_close(&file));
    free(numbers);
}

/* The file ends inside an element of the second pair. */
static void external32_cut_short(void)
{
    MPI_File file = open_scratch(scratch_name(), NULL);
    struct {
        long value;
        int index;
    } pairs[2] = {{-1, 2}, {-3, 4}};
    MPI_Status status;
    int elements;

    OK(MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "internal", MPI_INFO_NULL));
    OK(MPI_File_write_at_all(file, 0, pairs, rank ? 0 : 2, MPI_LONG_INT, &status));
    OK(MPI_File_set_size(file, 14));
    pairs[0].index = pairs[1].index = (int)(pairs[0].value = pairs[1].value = 9);
    OK(MPI_File_read_at(file, 0, pairs, 2, MPI_LONG_INT, &status));
    OK(MPI_Get_elements(&status, MPI_LONG_INT, &elements));
    CHECK(elements == 3 && pairs[0].value == -1 && pairs[0].index == 2 && pairs[1].value == -3 && pairs[1].index == 9);
    OK(MPI_File_close(&file));
}

/* The extents of one type of each constructor, made of longs. */
static void external32_extents(void)
{
    const int lengths[] = {2, 1}, places[] = {1, 5}, block[] = {MPI_DISTRIBUTE_BLOCK}, six[] = {6};
    const MPI_Aint bytes[] = {0, 50}, wanted[] = {12, 24, 58, 20, 54, 24, 58, 51, 24, 24, 70, 4};
    MPI_File file = open_scratch(scratch_name(), NULL);
    MPI_Datatype types[COUNT_OF(wanted)];
    MPI_Aint extent;

    OK(MPI_Type_contiguous(3, MPI_LONG, &types[0]));
    OK(MPI_Type_vector(2, 1, 5, MPI_LONG, &types[1]));
    OK(MPI_Type_create_hvector(2, 2, 50, MPI_LONG, &types[2]));
    OK(MPI_Type_indexed(2, lengths, places, MPI_LONG, &types[3]));
    OK(MPI_Type_create_hindexed(2, lengths, bytes, MPI_LONG, &types[4]));
    OK(MPI_Type_create_indexed_block(2, 2, places, MPI_LONG, &types[5]));
    OK(MPI_Type_create_hindexed_block(2, 2, bytes, MPI_LONG, &types[6]));
    OK(MPI_Type_create_struct(2, lengths, bytes, (MPI_Datatype[]){MPI_LONG, MPI_CHAR}, &types[7]));
    OK(MPI_Type_create_subarray(1, six, lengths, places, MPI_ORDER_C, MPI_LONG, &types[8]));
    OK(MPI_Type_create_darray(2, 1, 1, six, block, (int[]){3}, lengths, MPI_ORDER_C, MPI_LONG, &types[9]));
    OK(MPI_Type_create_resized(MPI_LONG, 0, 70, &types[10]));
    OK(MPI_Type_dup(MPI_LONG, &types[11]));
    OK(MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "external32", MPI_INFO_NULL));
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        OK(MPI_File_get_type_extent(file, types[i], &extent));
        CHECK(extent == wanted[i]);
        OK(MPI_Type_free(&types[i]));
    }
    OK(MPI_File_close(&file));
}

/* The representation "wide" keeps an int in eight bytes, and has no negative ones. */

static int widen(void *buffer, MPI_Datatype type, int count, void *stored, MPI_Offset position, void *calls)
{
    ++*(int *)calls;
    for (int i = 0; i < count; i++)
        if ((((int64_t *)stored)[i] = ((int *)buffer)[position + i]) < 0 || type != MPI_INT)
            return 7;
    return MPI_SUCCESS;
}

static int narrow(void *buffer, MPI_Datatype type, int count, void *stored, MPI_Offset position, void *calls)
{
    (void)type, (void)calls;
    for (int i = 0; i < count; i++)
        ((int *)buffer)[position + i] = (int)((int64_t *)stored)[i];
    return MPI_SUCCESS;
}

static int wide_extent(MPI_Datatype type, MPI_Aint *extent, void *calls)
{
    (void)calls;
    *extent = type == MPI_INT ? 8 : MPI_UNDEFINED;
    return MPI_SUCCESS;
}

static void own_representation(void)
{
    static int calls;
    const int count = 600000;
    const char *name = scratch_name();
    MPI_File file = open_scratch(name, NULL);
    int *numbers = malloc((size_t)count * sizeof *numbers);
    int64_t stored[100];
    MPI_Status status;

    OK(MPI_Register_datarep("wide", narrow, widen, wide_extent, &calls));
    REFUSED(MPI_Register_datarep("wide", narrow, widen, wide_extent, NULL), MPI_ERR_DUP_DATAREP, "wide");
    REFUSED(MPI_Register_datarep_c("native", NULL, NULL, wide_extent, NULL), MPI_ERR_DUP_DATAREP, "native");
    REFUSED(MPI_File_set_view(file, 0, MPI_CHAR, MPI_CHAR, "wide", MPI_INFO_NULL), MPI_ERR_VALUE_TOO_LARGE, "MPI_CHAR");
    view_blocks(file, MPI_INT, 100, 100, "wide");
    for (int i = 0; i < count; i++)
        numbers[i] = i + rank;
    OK(MPI_File_write_at_all(file, 0, numbers, count, MPI_INT, &status));
    CHECK(calls > 1 && contents_of(name, stored, sizeof stored) == sizeof stored && stored[99] == 99);
    memset(numbers, 0, (size_t)count * sizeof *numbers);
    OK(MPI_File_read_at(file, 0, numbers, count, MPI_INT, &status));
    for (int i = 0; i < count; i++)
        CHECK(numbers[i] == i + rank);
    REFUSED(MPI_File_write_at_all(file, 0, &(int){rank - 1}, 1, MPI_INT, &status), MPI_ERR_CONVERSION, "returned 7");
    CHECK(count_in(&status, MPI_INT) == 0);
    OK(MPI_File_close(&file));
    free(numbers);
}

int main(int argc, char **argv)
{
    static const mpi_case_t cases[] = {
        {"odd_views", odd_views, false},
        {"far_apart", far_apart, false},
        {"external32_longs", external32_longs, false},
        {"external32_cut_short", external32_cut_short, false},
        {"external32_extents", external32_extents, false},
        {"own_representation", own_representation, false},
    };

    return mpi_main(argc, argv, MPI_THREAD_SINGLE, cases, COUNT_OF(cases));
}
