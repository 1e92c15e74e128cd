/* Opening and closing files, their pointers, and the forms of an access. */
#include "file.h"

#include <pthread.h>
#include <sys/stat.h>

static MPI_Offset position_of(MPI_File file, bool shared)
{
    MPI_Offset offset;

    OK((shared ? MPI_File_get_position_shared : MPI_File_get_position)(file, &offset));
    return offset;
}

static void opening(void)
{
    const int bad_modes[] = {0,
                             MPI_MODE_RDONLY | MPI_MODE_RDWR,
                             MPI_MODE_RDONLY | MPI_MODE_CREATE,
                             MPI_MODE_RDONLY | MPI_MODE_EXCL,
                             MPI_MODE_RDWR | MPI_MODE_SEQUENTIAL,
                             MPI_MODE_RDWR | 1 << 20};
    const int creating = MPI_MODE_WRONLY | MPI_MODE_CREATE | MPI_MODE_EXCL;
    const char *name = scratch_name();
    char prefixed[80];
    struct stat status;
    MPI_File file, other;

    for (size_t i = 0; i < COUNT_OF(bad_modes); i++)
        REFUSED(MPI_File_open(MPI_COMM_WORLD, name, bad_modes[i], MPI_INFO_NULL, &file), MPI_ERR_AMODE, "amode");
    if (size > 1)
        REFUSED(MPI_File_open(MPI_COMM_WORLD, name, rank ? MPI_MODE_RDWR : creating, MPI_INFO_NULL, &file),
                MPI_ERR_NOT_SAME, "amode");
    REFUSED(MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_RDWR, MPI_INFO_NULL, &file), MPI_ERR_NO_SUCH_FILE, name);
    CHECK(file == MPI_FILE_NULL);
    REFUSED(MPI_File_delete(name, MPI_INFO_NULL), MPI_ERR_NO_SUCH_FILE, "No such file or directory");
    REFUSED(MPI_File_open(MPI_COMM_WORLD, ".", MPI_MODE_RDONLY, MPI_INFO_NULL, &file), MPI_ERR_BAD_FILE, "directory");
    REFUSED(MPI_File_open(MPI_COMM_NULL, name, creating, MPI_INFO_NULL, &file), MPI_ERR_COMM, "comm");
    REFUSED(MPI_File_close(&file), MPI_ERR_FILE, "MPI_FILE_NULL");

    snprintf(prefixed, sizeof prefixed, "ufs:%s", name);
    file = open_file(prefixed, creating, HINTS("file_perm", "0600"));
    CHECK(stat(name, &status) == 0 && (status.st_mode & 0777) == 0600);
    REFUSED(MPI_File_open(MPI_COMM_WORLD, name, creating, MPI_INFO_NULL, &other), MPI_ERR_FILE_EXISTS, name);
    REFUSED(MPI_File_read(file, prefixed, 1, MPI_BYTE, MPI_STATUS_IGNORE), MPI_ERR_ACCESS, "MPI_MODE_WRONLY");
    OK(MPI_File_close(&file));
    if (size > 1) /* only the last rank's host lacks it */
        REFUSED(
            MPI_File_open(MPI_COMM_WORLD, rank == size - 1 ? "absent" : name, MPI_MODE_RDONLY, MPI_INFO_NULL, &file),
            MPI_ERR_NO_SUCH_FILE, "\"absent\"");

    file = open_file(name, MPI_MODE_RDONLY | MPI_MODE_DELETE_ON_CLOSE, NULL);
    REFUSED(MPI_File_write_all(file, name, 1, MPI_BYTE, MPI_STATUS_IGNORE), MPI_ERR_READ_ONLY, name);
    REFUSED(MPI_File_set_size(file, 0), MPI_ERR_READ_ONLY, name);
    const int here = open(".", O_RDONLY);
    CHECK(chdir("/") == 0);
    OK(MPI_File_close(&file));
    CHECK(fchdir(here) == 0 && close(here) == 0 && file == MPI_FILE_NULL && access(name, F_OK) != 0);
}

static bool has_hint(MPI_File file, const char *key, const char *wanted)
{
    char value[64] = "";
    MPI_Info info;
    int found;

    OK(MPI_File_get_info(file, &info));
    OK(MPI_Info_get_string(info, key, &(int){sizeof value}, value, &found));
    OK(MPI_Info_free(&info));
    return strcmp(value, wanted) == 0;
}

static void sizes_and_hints(void)
{
    const char *name = scratch_name();
    MPI_File file = open_scratch(name, HINTS("cb_buffer_size", "4096", "cb_nodes", "1", "unknown", "1"));
    MPI_Info info = info_of(HINTS("cb_buffer_size", "much", "collective_buffering", "false"));
    MPI_Offset length;

    OK(MPI_File_set_info(file, info));
    OK(MPI_Info_free(&info));
    CHECK(has_hint(file, "cb_buffer_size", "4096") && has_hint(file, "cb_nodes", "1") && has_hint(file, "unknown", ""));
    CHECK(has_hint(file, "filename", name) && has_hint(file, "romio_cb_write", "disable"));

    OK(MPI_File_preallocate(file, 5000));
    OK(MPI_File_preallocate(file, 10));
    OK(MPI_File_get_size(file, &length));
    CHECK(length == 5000);
    OK(MPI_File_set_size(file, 7));
    OK(MPI_File_get_size(file, &length));
    CHECK(length == 7);
    REFUSED(MPI_File_set_size(file, rank ? 7 : -1), MPI_ERR_ARG, "size is -1");
    if (size > 1)
        REFUSED(MPI_File_set_size(file, rank), MPI_ERR_NOT_SAME, "size is 0 at one rank");
    OK(MPI_File_close(&file));
}

static void individual_pointer(void)
{
    MPI_File file = open_scratch(scratch_name(), NULL);
    int numbers[8] = {1, 2, 3, 4, 5};
    MPI_Offset offset;
    MPI_Status status;

    view_blocks(file, MPI_INT, 2, 2, "native");
    OK(MPI_File_write_all(file, numbers, 4, MPI_INT, &status));
    CHECK(position_of(file, false) == 4 && position_of(file, true) == 0);
    OK(MPI_File_get_byte_offset(file, 3, &offset));
    CHECK(offset == (2 * size + 2 * rank + 1) * (MPI_Offset)sizeof(int));
    OK(MPI_File_seek(file, -3, MPI_SEEK_END));
    OK(MPI_File_read(file, numbers, 8, MPI_INT, &status));
    CHECK(count_in(&status, MPI_INT) == 3 && position_of(file, false) == 4);
    CHECK(numbers[0] == 2 && numbers[2] == 4 && numbers[3] == 4);

    REFUSED(MPI_File_seek(file, -5, MPI_SEEK_CUR), MPI_ERR_ARG, "offset is -5");
    REFUSED(MPI_File_seek(file, 0, -77), MPI_ERR_ARG, "whence");
    REFUSED(MPI_File_read_at(file, -1, numbers, 1, MPI_INT, &status), MPI_ERR_ARG, "offset is -1");
    REFUSED(MPI_File_write_at(file, INT64_MAX / 2, numbers, 1, MPI_INT, &status), MPI_ERR_ARG, "beyond any file");
    REFUSED(MPI_File_write(file, numbers, 3, MPI_BYTE, &status), MPI_ERR_TYPE, "etypes of 4");
    REFUSED(MPI_File_write_all(file, numbers, rank ? 1 : -1, MPI_INT, &status), MPI_ERR_COUNT, "count is -1");
    CHECK(position_of(file, false) == 4);
    OK(MPI_File_close(&file));
}

enum {
    THREADS = 3,
    RECORDS = 50 /* of each thread */
};

typedef struct {
    MPI_File file;
    int first;
} writer_t;

static void *write_records(void *arg)
{
    const writer_t *writer = arg;
    MPI_Request request;

    for (int number = writer->first; number < writer->first + RECORDS; number++) {
        OK(MPI_File_iwrite_shared(writer->file, (int[]){number, ~number}, 2, MPI_INT, &request));
        OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    }
    return NULL;
}

static void in_threads(void *(*run)(void *), MPI_File file)
{
    pthread_t threads[THREADS];
    writer_t writers[THREADS];

    for (int i = 0; i < THREADS; i++) {
        writers[i] = (writer_t){file, (rank * THREADS + i) * RECORDS};
        CHECK(pthread_create(&threads[i], NULL, run, &writers[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
}

static void shared_pointer(void)
{
    const int total = size * THREADS * RECORDS;
    MPI_File file = open_scratch(scratch_name(), NULL);
    int *seen = calloc((size_t)total, sizeof *seen), record[2];
    MPI_Status status;

    OK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
    in_threads(write_records, file);
    OK(MPI_File_seek_shared(file, 0, MPI_SEEK_END));
    CHECK(position_of(file, true) == 2 * total);
    OK(MPI_File_seek_shared(file, -2 * total, MPI_SEEK_CUR));
    for (;;) {
        OK(MPI_File_read_shared(file, record, 2, MPI_INT, &status));
        if (count_in(&status, MPI_INT) == 0)
            break;
        CHECK(record[0] == ~record[1] && record[0] >= 0 && record[0] < total);
        seen[record[0]]++;
    }
    OK(MPI_Allreduce(MPI_IN_PLACE, seen, total, MPI_INT, MPI_SUM, MPI_COMM_WORLD));
    for (int i = 0; i < total; i++)
        CHECK(seen[i] == 1);
    REFUSED(MPI_File_seek_shared(file, -1, MPI_SEEK_SET), MPI_ERR_ARG, "offset is -1");
    OK(MPI_File_close(&file));
    free(seen);
}

/* Rank r writes r letters in each ordered call. */
static void appending_in_sequence(void)
{
    const char *name = scratch_name();
    char own[26], wanted[1024] = "", found[sizeof wanted] = "";
    MPI_Status status;

    memset(own, 'a' + rank, sizeof own);
    for (int turn = 0; turn < 2; turn++) {
        MPI_File file =
            open_file(name, MPI_MODE_WRONLY | MPI_MODE_CREATE | MPI_MODE_APPEND | MPI_MODE_SEQUENTIAL, NULL);
        REFUSED(MPI_File_write(file, own, 1, MPI_CHAR, &status), MPI_ERR_UNSUPPORTED_OPERATION, "MPI_MODE_SEQUENTIAL");
        REFUSED(MPI_File_seek_shared(file, 0, MPI_SEEK_SET), MPI_ERR_UNSUPPORTED_OPERATION, "MPI_MODE_SEQUENTIAL");
        REFUSED(MPI_File_set_view(file, 0, MPI_CHAR, MPI_CHAR, "native", MPI_INFO_NULL), MPI_ERR_ARG, "disp");
        if (rank == size - 1)
            OK(MPI_File_write_shared(file, "#", 1, MPI_CHAR, &status));
        OK(MPI_File_set_view(file, MPI_DISPLACEMENT_CURRENT, MPI_CHAR, MPI_CHAR, "native", MPI_INFO_NULL));
        OK(MPI_File_write_ordered_begin(file, own, rank, MPI_CHAR));
        REFUSED(MPI_File_write_ordered_begin(file, own, rank, MPI_CHAR), MPI_ERR_IO, "has begun already");
        REFUSED(MPI_File_write_all_end(file, own, &status), MPI_ERR_IO, "no such split");
        OK(MPI_File_write_ordered_end(file, own, &status));
        CHECK(count_in(&status, MPI_CHAR) == rank);
        OK(MPI_File_close(&file));
        wanted[strlen(wanted)] = '#';
        for (int other = 0; other < size; other++)
            memset(wanted + strlen(wanted), 'a' + other, (size_t)other);
    }
    CHECK(contents_of(name, found, sizeof found) == strlen(wanted) && strcmp(found, wanted) == 0);
    MPI_File file = open_file(name, MPI_MODE_RDONLY | MPI_MODE_APPEND | MPI_MODE_DELETE_ON_CLOSE, NULL);
    CHECK(position_of(file, false) == (MPI_Offset)strlen(wanted));
    OK(MPI_File_close(&file));
}

/* Each rank starts only once the one before has returned from all its calls, and waits for the last first. */
static void nonblocking_in_turn(void)
{
    MPI_File file = open_scratch(scratch_name(), HINTS("cb_buffer_size", "40"));
    int numbers[3][60], back[3][60];
    MPI_Request requests[3];
    MPI_Status status;

    for (int i = 0; i < 180; i++)
        numbers[i / 60][i % 60] = i * size + rank;
    view_blocks(file, MPI_INT, 1, 1, "native");
    if (rank > 0)
        OK(MPI_Recv(NULL, 0, MPI_INT, previous, 0, MPI_COMM_WORLD, &status));
    for (int i = 0; i < 3; i++)
        OK(MPI_File_iwrite_all(file, numbers[i], 60, MPI_INT, &requests[i]));
    CHECK(position_of(file, false) == 180);
    if (next > 0)
        OK(MPI_Send(NULL, 0, MPI_INT, next, 0, MPI_COMM_WORLD));
    OK(MPI_File_read_at_all(file, 0, back, 180, MPI_INT, &status));
    CHECK(memcmp(back, numbers, sizeof back) == 0);
    for (int i = 2; i >= 0; i--) {
        OK(MPI_Wait(&requests[i], &status));
        CHECK(count_in(&status, MPI_INT) == 60);
    }

    if (rank == 0) {
        REFUSED(MPI_File_iread_all(file, back, 1, MPI_DATATYPE_NULL, requests), MPI_ERR_TYPE, "datatype");
    } else {
        OK(MPI_File_iread_all(file, back, 1, MPI_INT, requests));
        REFUSED(MPI_Wait(requests, &status), MPI_ERR_TYPE, "at rank 0 of the file's group, datatype");
    }
    OK(MPI_File_close(&file));
}

enum {
    PIECES = 200
};

static void *write_and_read_whole(void *arg)
{
    const writer_t *writer = arg;
    int numbers[PIECES];

    for (int turn = 0; turn < 10; turn++) {
        for (int i = 0; i < PIECES; i++)
            numbers[i] = writer->first + turn;
        OK(MPI_File_write_at(writer->file, 0, numbers, PIECES, MPI_INT, MPI_STATUS_IGNORE));
        OK(MPI_File_read_at(writer->file, 0, numbers, PIECES, MPI_INT, MPI_STATUS_IGNORE));
        for (int i = 0; i < PIECES; i++)
            CHECK(numbers[i] == numbers[0]);
    }
    return NULL;
}

/* All threads of all ranks access the same scattered pieces. */
static void atomic_mode(void)
{
    MPI_File file = open_scratch(scratch_name(), NULL);
    MPI_Datatype spaced;
    int flag;

    OK(MPI_Type_create_resized(MPI_INT, 0, 5000, &spaced));
    OK(MPI_Type_commit(&spaced));
    OK(MPI_File_set_view(file, 0, MPI_INT, spaced, "native", MPI_INFO_NULL));
    OK(MPI_File_set_atomicity(file, 7));
    OK(MPI_File_get_atomicity(file, &flag));
    CHECK(flag == 1);
    in_threads(write_and_read_whole, file);
    OK(MPI_Type_free(&spaced));
    OK(MPI_File_close(&file));
}

int main(int argc, char **argv)
{
    static const mpi_case_t cases[] = {
        {"opening", opening, false},
        {"sizes_and_hints", sizes_and_hints, false},
        {"individual_pointer", individual_pointer, false},
        {"shared_pointer", shared_pointer, false},
        {"appending_in_sequence", appending_in_sequence, false},
        {"nonblocking_in_turn", nonblocking_in_turn, false},
        {"atomic_mode", atomic_mode, false},
    };

    return mpi_main(argc, argv, MPI_THREAD_MULTIPLE, cases, COUNT_OF(cases));
}
