/* Seeded random views, buffers, hints and calls, against an array that stands for the file. Every rank draws the same
 * numbers, and so knows what all the others do. */
#include <stdint.h>

#include "file.h"

enum {
    RANKS_MAX = 8,
    TILE_MAX = 3000, /* in bytes, as all here */
    TILES = 6,
    FILE_MAX = (TILES + 1) * TILE_MAX,
    UNTOUCHED = 0xee
};

static uint64_t state;

static int draw(int bound)
{
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (int)((state >> 33) % (uint64_t)bound);
}

/* Each byte of a tile belongs to one rank, or to none. */
typedef struct {
    int displacement, tile;
    int counts[RANKS_MAX];
    int places[RANKS_MAX][TILE_MAX];
} views_t;

static views_t views;
static unsigned char model[FILE_MAX];
static int model_size;

static void draw_views(void)
{
    const int longest = 1 << draw(9), regular = draw(2), holes = draw(2);

    memset(views.counts, 0, sizeof views.counts);
    views.displacement = draw(TILE_MAX);
    views.tile = 1 + draw(TILE_MAX);
    for (int at = 0, turn = 0; at < views.tile; turn++) {
        const int owner = regular ? turn % (size + holes) : draw(size + holes);
        for (int left = regular ? longest : 1 + draw(longest); left && at < views.tile; left--, at++)
            if (owner < size)
                views.places[owner][views.counts[owner]++] = at;
    }
}

static int offset_of(int owner, int position)
{
    const int count = views.counts[owner];

    return views.displacement + position / count * views.tile + views.places[owner][position % count];
}

static void set_view(MPI_File file)
{
    static const char *const modes[] = {"automatic", "enable", "enable", "disable"};
    char window[16], aggregators[16];
    MPI_Datatype bytes, tile;

    snprintf(window, sizeof window, "%d", 200 + draw(1 << draw(15)));
    snprintf(aggregators, sizeof aggregators, "%d", 1 + draw(size));
    const char *mode = modes[draw(4)];
    MPI_Info info = info_of(
        HINTS("cb_buffer_size", window, "cb_nodes", aggregators, "romio_cb_read", mode, "romio_cb_write", mode));
    OK(MPI_Type_create_indexed_block(views.counts[rank], 1, views.places[rank], MPI_BYTE, &bytes));
    OK(MPI_Type_create_resized(bytes, 0, views.tile, &tile));
    OK(MPI_Type_commit(&tile));
    OK(MPI_File_set_view(file, views.displacement, MPI_BYTE, tile, draw(4) ? "native" : "external32", info));
    OK(MPI_File_set_atomicity(file, draw(8) == 0));
    OK(MPI_Type_free(&bytes));
    OK(MPI_Type_free(&tile));
    OK(MPI_Info_free(&info));
}

/* Returns the bytes moved. The type goes while a nonblocking call still needs it. */
static int call(MPI_File file, bool writing, int position, unsigned char *buffer, int length, int spacing)
{
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Datatype type;
    MPI_Status status;

    OK(MPI_Type_create_resized(MPI_BYTE, 0, spacing, &type));
    OK(MPI_Type_commit(&type));
    OK(MPI_File_seek(file, position, MPI_SEEK_SET));
#define EITHER(before, after, ...)                                                                                     \
    OK(writing ? MPI_File_##before##write##after(file, __VA_ARGS__) : MPI_File_##before##read##after(file, __VA_ARGS__))
    switch (draw(10)) {
    case 0:
        EITHER(, , buffer, length, type, &status);
        break;
    case 1:
        EITHER(, _at, position, buffer, length, type, &status);
        break;
    case 2:
        EITHER(i, , buffer, length, type, &request);
        break;
    case 3:
        EITHER(i, _at_c, position, buffer, length, type, &request);
        break;
    case 4:
        EITHER(, _all, buffer, length, type, &status);
        break;
    case 5:
        EITHER(, _at_all, position, buffer, length, type, &status);
        break;
    case 6:
        EITHER(i, _all, buffer, length, type, &request);
        break;
    case 7:
        EITHER(i, _at_all, position, buffer, length, type, &request);
        break;
    case 8:
        EITHER(, _all_begin, buffer, length, type);
        EITHER(, _all_end, buffer, &status);
        break;
    default:
        EITHER(, _at_all_begin, position, buffer, length, type);
        EITHER(, _at_all_end, buffer, &status);
    }
    OK(MPI_Type_free(&type));
    if (request != MPI_REQUEST_NULL)
        OK(MPI_Wait(&request, &status));
    return count_in(&status, MPI_BYTE);
}

static void access_once(MPI_File file, const char *name)
{
    static unsigned char buffer[2 * FILE_MAX], wanted[2 * FILE_MAX], found[FILE_MAX];
    const bool writing = draw(2);
    int position = 0, length = 0, spacing = 1, moved = 0;

    memset(wanted, UNTOUCHED, sizeof wanted);
    for (int owner = 0; owner < size; owner++) {
        const int most = TILES * views.counts[owner], from = draw(most / 2 + 1), apart = 1 + draw(2);
        const int count = draw(6) ? draw(most - from + 1) : 0;
        for (int i = 0; i < count; i++) {
            const int offset = offset_of(owner, from + i);
            if (writing) {
                model[offset] = (unsigned char)draw(256);
                model_size = offset < model_size ? model_size : offset + 1;
            }
            if (owner == rank && offset < model_size)
                wanted[moved++ * apart] = model[offset];
        }
        if (owner == rank)
            position = from, length = count, spacing = apart;
    }
    memset(buffer, UNTOUCHED, sizeof buffer);
    if (writing)
        memcpy(buffer, wanted, sizeof buffer);
    CHECK(call(file, writing, position, buffer, length, spacing) == moved);
    CHECK(memcmp(buffer, wanted, sizeof buffer) == 0);
    CHECK(contents_of(name, found, sizeof found) == (size_t)model_size &&
          memcmp(found, model, (size_t)model_size) == 0);
}

static void random_accesses(void)
{
    const char *one = getenv("COMMTEST_SEED"), *many = getenv("COMMTEST_SEEDS"), *name = scratch_name();
    const uint64_t first = one ? strtoull(one, NULL, 0) : 0, count = one ? 1 : many ? strtoull(many, NULL, 0) : 40;
    MPI_File file = open_scratch(name, NULL);

    CHECK(size <= RANKS_MAX);
    for (uint64_t seed = first; seed < first + count; seed++) {
        if (rank == 0)
            fprintf(stderr, "seed %llu\n", (unsigned long long)seed);
        state = seed;
        model_size = 0;
        memset(model, 0, sizeof model);
        OK(MPI_File_set_size(file, 0));
        for (int turn = 0; turn < 8; turn++) {
            if (turn % 4 == 0) {
                draw_views();
                set_view(file);
            }
            access_once(file, name);
        }
    }
    OK(MPI_File_close(&file));
}

int main(int argc, char **argv)
{
    static const mpi_case_t cases[] = {{"random_accesses", random_accesses, false}};

    return mpi_main(argc, argv, MPI_THREAD_SINGLE, cases, COUNT_OF(cases));
}
