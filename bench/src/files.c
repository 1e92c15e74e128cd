/* Times MPI-IO on blocks that the ranks interleave in one file, and prints "name nanoseconds" for each case: the median
 * of some calls, each as long as its slowest rank. The file is made in the folder that the first argument names.
 * A plain MPI program, so one binary runs on MPICH and on libcomm. */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    KIB = 1024,
    MIB = 1024 * KIB,
    TURNS_MAX = 101
};

typedef enum {
    WRITE_NEW, /* to an empty file */
    OVERWRITE,
    READ
} action_t;

static int rank, size;

static int compare(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;

    return (a > b) - (a < b);
}

static void measure(MPI_File file, action_t action, uint64_t *words, int block, int bytes, int turns)
{
    static const char *const names[] = {"write_new", "overwrite", "read"};
    double times[TURNS_MAX];

    for (int turn = 0; turn < turns; turn++) {
        if (action == WRITE_NEW)
            MPI_File_set_size(file, 0);
        if (action == READ)
            memset(words, 0, (size_t)bytes);
        MPI_Barrier(MPI_COMM_WORLD);
        const double start = MPI_Wtime();
        if (action == READ)
            MPI_File_read_at_all(file, 0, words, bytes, MPI_BYTE, MPI_STATUS_IGNORE);
        else
            MPI_File_write_at_all(file, 0, words, bytes, MPI_BYTE, MPI_STATUS_IGNORE);
        times[turn] = MPI_Wtime() - start;
    }
    MPI_Allreduce(MPI_IN_PLACE, times, turns, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    qsort(times, (size_t)turns, sizeof *times, compare);
    if (rank == 0)
        printf("%s/%d/%d %.0f\n", names[action], block, bytes, 1e9 * times[turns / 2]);
}

static uint64_t word_at(size_t index)
{
    return index * (uint64_t)size + (uint64_t)rank + 1;
}

/* Each rank has `bytes`, in blocks of `block`. */
static void run(const char *path, int block, int bytes, int turns)
{
    const size_t count = (size_t)bytes / sizeof(uint64_t);
    uint64_t *words = malloc((size_t)bytes);
    MPI_Datatype blocks;
    MPI_File file;

    if (!words)
        exit(1);
    for (size_t i = 0; i < count; i++)
        words[i] = word_at(i);
    MPI_Type_vector(bytes / block, block, block * size, MPI_BYTE, &blocks);
    MPI_Type_commit(&blocks);
    MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                  &file);
    MPI_File_set_view(file, (MPI_Offset)rank * block, MPI_BYTE, blocks, "native", MPI_INFO_NULL);
    for (action_t action = WRITE_NEW; action <= READ; action++)
        measure(file, action, words, block, bytes, turns);
    for (size_t i = 0; i < count; i++) {
        if (words[i] != word_at(i)) {
            fprintf(stderr, "rank %d: word %zu is wrong, with blocks of %d\n", rank, i, block);
            MPI_Abort(MPI_COMM_WORLD, 1);
        }
    }
    MPI_File_close(&file);
    MPI_Type_free(&blocks);
    free(words);
}

int main(int argc, char **argv)
{
    char path[4096];

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    snprintf(path, sizeof path, "%s/comm-bench-file", argc > 1 ? argv[1] : ".");
    run(path, 64, 4 * KIB, TURNS_MAX);
    run(path, KIB, 256 * KIB, TURNS_MAX);
    run(path, 8, MIB, 7);
    for (int block = 64; block <= MIB; block *= 4)
        run(path, block, 16 * MIB, 7);
    MPI_Finalize();
    return 0;
}
