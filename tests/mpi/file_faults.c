/* Files on a system that fails. Some functions of this program stand in for the C library's. */
#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "file.h"

enum {
    BLOCK = 64,
    LENGTH = 512 * 1024 /* of each rank's data */
};

/* For this thread alone, since libcomm's own use descriptors too. */
static _Thread_local struct {
    bool stammer;          /* transfers are interrupted and short in turn */
    int read, sync, close; /* the errno of the next */
    size_t refused;        /* the size of aligned allocations that fail */
    const char *host;
    int transfers;
    long last; /* the descriptor of the last write */
} faults;

static ssize_t transfer(long number, int descriptor, const void *bytes, size_t length, off_t offset)
{
    if (++faults.transfers % 2 && faults.stammer) {
        errno = EINTR;
        return -1;
    }
    return syscall(number, descriptor, bytes, faults.stammer ? length / 3 + 1 : length, offset);
}

static int fail_once(int *reason, long result)
{
    if (!*reason)
        return (int)result;
    errno = *reason;
    *reason = 0;
    return -1;
}

ssize_t pread(int descriptor, void *bytes, size_t length, off_t offset) /* NOLINT(readability-inconsistent-*) */
{
    return faults.read ? fail_once(&faults.read, 0) : transfer(SYS_pread64, descriptor, bytes, length, offset);
}

ssize_t pwrite(int descriptor, const void *bytes, size_t length, off_t offset) /* NOLINT(readability-inconsistent-*) */
{
    faults.last = descriptor;
    return transfer(SYS_pwrite64, descriptor, bytes, length, offset);
}

int fsync(int descriptor) /* NOLINT(readability-inconsistent-*) */
{
    (void)descriptor;
    return fail_once(&faults.sync, 0);
}

int close(int descriptor) /* NOLINT(readability-inconsistent-*) */
{
    return fail_once(descriptor == faults.last ? &faults.close : &(int){0}, syscall(SYS_close, descriptor));
}

void *aligned_alloc(size_t alignment, size_t length) /* NOLINT(readability-inconsistent-*) */
{
    void *memory;

    alignment = alignment < sizeof memory ? sizeof memory : alignment;
    return length != faults.refused && posix_memalign(&memory, alignment, length) == 0 ? memory : NULL;
}

int gethostname(char *name, size_t room) /* NOLINT(readability-inconsistent-*) */
{
    struct utsname system;

    CHECK(uname(&system) == 0);
    snprintf(name, room, "%s", faults.host ? faults.host : system.nodename);
    return 0;
}

static unsigned char data[LENGTH], back[LENGTH];

static MPI_File open_interleaved(const char *name, const char *const *hints)
{
    MPI_File file = open_file(name, MPI_MODE_RDWR | MPI_MODE_CREATE, hints);

    for (size_t i = 0; i < LENGTH; i++)
        data[i] = (unsigned char)(1 + (i + 7 * (size_t)rank) % 251);
    view_blocks(file, MPI_BYTE, BLOCK, BLOCK, "native");
    return file;
}

static void delete_file(const char *name)
{
    if (rank == 0)
        OK(MPI_File_delete(name, MPI_INFO_NULL));
}

static void check_written(MPI_File file, int length)
{
    MPI_Status status;

    memset(back, 0, LENGTH);
    OK(MPI_File_read_at_all(file, 0, back, length, MPI_BYTE, &status));
    CHECK(count_in(&status, MPI_BYTE) == length && memcmp(back, data, (size_t)length) == 0);
}

static int transfers_since(int before)
{
    int total = faults.transfers - before;

    OK(MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD));
    return total;
}

/* Interleaved blocks make one call for each window, and a rank's own stretch one call of its own. */
static void gathering(void)
{
    const char *name = scratch_name();
    MPI_File file = open_interleaved(name, HINTS("cb_buffer_size", "131072"));
    int before = faults.transfers;

    OK(MPI_File_write_all(file, data, LENGTH, MPI_BYTE, MPI_STATUS_IGNORE));
    CHECK(transfers_since(before) == size * LENGTH / 131072);
    before = faults.transfers;
    check_written(file, LENGTH);
    CHECK(transfers_since(before) <= size * LENGTH / 131072);
    OK(MPI_File_set_view(file, (MPI_Offset)rank * LENGTH, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL));
    before = faults.transfers;
    OK(MPI_File_write_all(file, data, LENGTH, MPI_BYTE, MPI_STATUS_IGNORE));
    CHECK(faults.transfers == before + 1);
    OK(MPI_File_close(&file));
    delete_file(name);
}

/* The last rank seems to have a host of its own, so it is the second aggregator. */
static void two_hosts(void)
{
    const char *name = scratch_name();

    faults.host = next ? NULL : "elsewhere";
    MPI_File file = open_interleaved(name, HINTS("cb_buffer_size", "65536", "cb_nodes", "2"));
    const int before = faults.transfers;
    faults.host = NULL;
    OK(MPI_File_write_all(file, data, LENGTH, MPI_BYTE, MPI_STATUS_IGNORE));
    check_written(file, LENGTH);
    CHECK(faults.transfers - before == (rank && next ? 0 : size * LENGTH / 65536));
    OK(MPI_File_close(&file));
    delete_file(name);
}

/* The second aggregator gets no window, so only the first one's is written. */
static void no_memory(void)
{
    const int window = size * 100 * BLOCK;
    const char *name = scratch_name();
    char text[16];
    MPI_Status status;

    snprintf(text, sizeof text, "%d", window);
    MPI_File file = open_interleaved(name, HINTS("cb_buffer_size", text, "romio_cb_read", "enable"));
    faults.refused = rank == 1 ? (size_t)window : 0;
    REFUSED(MPI_File_write_at_all(file, 0, data, LENGTH, MPI_BYTE, &status), MPI_ERR_NO_MEM, "allocation");
    CHECK(count_in(&status, MPI_BYTE) == window / size);
    check_written(file, window / size);
    OK(MPI_File_set_size(file, (MPI_Offset)size * LENGTH));
    REFUSED(MPI_File_read_at_all(file, 0, back, LENGTH, MPI_BYTE, &status), MPI_ERR_NO_MEM, "allocation");
    faults.refused = 0;
    OK(MPI_File_write_at_all(file, 0, data, LENGTH, MPI_BYTE, &status));
    check_written(file, LENGTH);
    OK(MPI_File_close(&file));
    delete_file(name);
}

static void interruptions(void)
{
    const char *name = scratch_name();
    MPI_File file = open_interleaved(name, NULL);

    faults.stammer = true;
    OK(MPI_File_write(file, data, 1000, MPI_BYTE, MPI_STATUS_IGNORE));
    OK(MPI_File_write_all(file, data + 1000, LENGTH - 1000, MPI_BYTE, MPI_STATUS_IGNORE));
    check_written(file, LENGTH);
    faults.stammer = false;
    OK(MPI_File_close(&file));
    delete_file(name);
}

static int raised;

static void note_error(MPI_File *file, int *code, ...)
{
    (void)file, (void)code;
    raised++;
}

static void late_errors(void)
{
    const char *name = scratch_name();
    MPI_File file = open_interleaved(name, HINTS("romio_cb_read", "enable"));
    MPI_Errhandler handler;
    MPI_Request request;

    OK(MPI_File_create_errhandler(note_error, &handler));
    OK(MPI_File_set_errhandler(file, handler));
    OK(MPI_Errhandler_free(&handler));
    OK(MPI_File_write_all(file, data, LENGTH, MPI_BYTE, MPI_STATUS_IGNORE));
    faults.read = rank == 0 ? EIO : 0;
    OK(MPI_File_iread_at_all(file, 0, back, LENGTH, MPI_BYTE, &request));
    REFUSED(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_IO, "Input/output error");

    /* Rank 0 has written the others' data too. */
    faults.sync = rank == 0 ? EDQUOT : 0;
    REFUSED(MPI_File_sync(file), MPI_ERR_QUOTA, name);
    REFUSED(MPI_File_close(&file), MPI_ERR_QUOTA, "quota exceeded");
    CHECK(file == MPI_FILE_NULL && raised == 3);

    for (int closing = 0; closing < 2; closing++) {
        file = open_interleaved(name, NULL);
        OK(MPI_File_write(file, data, 1, MPI_BYTE, MPI_STATUS_IGNORE));
        *(closing ? &faults.close : &faults.sync) = rank == size - 1 ? ENOSPC : 0;
        REFUSED(MPI_File_close(&file), MPI_ERR_NO_SPACE, closing ? "cannot close" : "cannot sync");
    }
    delete_file(name);
}

/* With room for less than one rank's data, whatever the status counts has to be in the file. */
static void run_out_of_room(const char *reason)
{
    const char *name = scratch_name();

    for (int way = 0; way < 4; way++) {
        MPI_File file = open_interleaved(
            name, HINTS("cb_buffer_size", "20000", "romio_cb_write", way == 3 ? "disable" : "automatic"));
        MPI_Request request;
        MPI_Status status;
        MPI_Offset position;

        if (way == 0) {
            REFUSED(MPI_File_write(file, data, LENGTH, MPI_BYTE, &status), MPI_ERR_NO_SPACE, reason);
            OK(MPI_File_get_position(file, &position));
            CHECK(position == count_in(&status, MPI_BYTE));
        } else if (way == 1) {
            OK(MPI_File_iwrite_all(file, data, LENGTH, MPI_BYTE, &request));
            REFUSED(MPI_Wait(&request, &status), MPI_ERR_NO_SPACE, reason);
        } else { /* the last rank has nothing, and is told too */
            REFUSED(MPI_File_write_all(file, data, next ? LENGTH : 0, MPI_BYTE, &status), MPI_ERR_NO_SPACE, name);
        }
        const int written = count_in(&status, MPI_BYTE);
        CHECK(written < LENGTH && (written > 0 || !next));
        REFUSED(MPI_File_preallocate(file, (MPI_Offset)size * LENGTH), MPI_ERR_NO_SPACE, reason);
        check_written(file, written);
        OK(MPI_File_set_size(file, 0));
        OK(MPI_File_close(&file));
    }
    delete_file(name);
}

static void size_limit(void)
{
    struct rlimit limit;

    CHECK(signal(SIGXFSZ, SIG_IGN) != SIG_ERR && getrlimit(RLIMIT_FSIZE, &limit) == 0);
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){LENGTH / 2 + 11, limit.rlim_max}) == 0);
    run_out_of_room("File too large");
    CHECK(setrlimit(RLIMIT_FSIZE, &limit) == 0);
}

/* jobs.sh runs it in a small tmpfs. */
static void full_disk(void)
{
    run_out_of_room("No space left on device");
}

int main(int argc, char **argv)
{
    static const mpi_case_t cases[] = {
        {"gathering", gathering, false},         {"two_hosts", two_hosts, false},     {"no_memory", no_memory, false},
        {"interruptions", interruptions, false}, {"late_errors", late_errors, false}, {"size_limit", size_limit, false},
        {"full_disk", full_disk, true},
    };

    return mpi_main(argc, argv, MPI_THREAD_SINGLE, cases, COUNT_OF(cases));
}
