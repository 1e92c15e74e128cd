/* The environment: bad arguments, error codes and handlers, handles as integers, memory, and the profiling names. */
#include <stdint.h>

#include "check.h"

static int barriers;

/* As a profiling library would. */
int MPI_Barrier(MPI_Comm comm)
{
    barriers++;
    return PMPI_Barrier(comm);
}

static void profiling(void)
{
    MPI_Comm copy;

    OK(MPI_Barrier(MPI_COMM_WORLD));
    OK(MPI_Comm_dup(MPI_COMM_WORLD, &copy));
    OK(MPI_Comm_free(&copy));
    CHECK(barriers == 1);
}

static void bad_arguments(void)
{
    MPI_Comm world = MPI_COMM_WORLD;
    MPI_Comm copy, stale;
    MPI_Datatype loose;
    int value = 0;

    OK(MPI_Comm_dup(world, &copy));
    stale = copy;
    OK(MPI_Comm_free(&copy));
    CHECK(copy == MPI_COMM_NULL);
    OK(MPI_Type_contiguous(1, MPI_INT, &loose));

    REFUSED(MPI_Barrier(stale), MPI_ERR_COMM, "MPI_Barrier: invalid communicator: comm is 0x");
    REFUSED(MPI_Send(&value, 1, MPI_INT, 0, 0, stale), MPI_ERR_COMM, "MPI_Send: invalid communicator: comm");
    REFUSED(MPI_Comm_rank(MPI_COMM_NULL, &value), MPI_ERR_COMM, "comm is MPI_COMM_NULL");
    REFUSED(MPI_Comm_rank((MPI_Comm)MPI_INT, &value), MPI_ERR_COMM, "not a communicator");
    REFUSED(MPI_Comm_rank(world, NULL), MPI_ERR_ARG, "MPI_Comm_rank: invalid argument: rank is NULL");
    REFUSED(MPI_Send(&value, -1, MPI_INT, 0, 0, world), MPI_ERR_COUNT, "MPI_Send: invalid count: count is -1");
    REFUSED(MPI_Send_c(&value, -1, MPI_INT, 0, 0, world), MPI_ERR_COUNT, "MPI_Send_c: ");
    REFUSED(MPI_Send(&value, 1, MPI_DATATYPE_NULL, 0, 0, world), MPI_ERR_TYPE, "datatype is MPI_DATATYPE_NULL");
    REFUSED(MPI_Send(&value, 1, loose, 0, 0, world), MPI_ERR_TYPE, "datatype");
    REFUSED(MPI_Send(&value, 1, MPI_INT, size, 0, world), MPI_ERR_RANK, "dest");
    REFUSED(MPI_Send(&value, 1, MPI_INT, 0, -7, world), MPI_ERR_TAG, "tag");
    REFUSED(MPI_Send(NULL, 1, MPI_INT, 0, 0, world), MPI_ERR_BUFFER, "buf");
    REFUSED(MPI_Recv(&value, 1, MPI_INT, size, 0, world, MPI_STATUS_IGNORE), MPI_ERR_RANK, "source");
    REFUSED(MPI_Bcast(&value, 1, MPI_INT, size, world), MPI_ERR_ROOT, "root");
    REFUSED(MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_OP_NULL, world), MPI_ERR_OP, "op is MPI_OP_NULL");
    REFUSED(MPI_Init(NULL, NULL), MPI_ERR_OTHER, "initialized already");
    OK(MPI_Type_free(&loose));

    /* No number, taken for a handle, is followed. */
    for (uint32_t i = 0, number = 1; i < 10000; i++, number = number * 1664525 + 1013904223)
        REFUSED(MPI_Comm_size(MPI_Comm_fromint((int)number), &value), MPI_ERR_COMM, "comm");
}

static struct {
    int calls, class;
    MPI_Comm comm;
} seen;

static void note_error(MPI_Comm *comm, int *code, ...)
{
    seen.calls++;
    seen.comm = *comm;
    MPI_Error_class(*code, &seen.class);
}

static void handlers(void)
{
    MPI_Errhandler handler, found;
    MPI_Comm parent, child;
    int value;

    OK(MPI_Comm_create_errhandler(note_error, &handler));
    OK(MPI_Comm_dup(MPI_COMM_WORLD, &parent));
    OK(MPI_Comm_set_errhandler(parent, handler));
    OK(MPI_Comm_split(parent, 0, 0, &child));
    OK(MPI_Comm_get_errhandler(child, &found));
    CHECK(found == handler);
    OK(MPI_Errhandler_free(&found));
    OK(MPI_Comm_free(&parent));

    REFUSED(MPI_Bcast(&value, -1, MPI_INT, 0, child), MPI_ERR_COUNT, "count");
    CHECK(seen.calls == 1 && seen.comm == child && seen.class == MPI_ERR_COUNT);
    OK(MPI_Comm_call_errhandler(child, MPI_ERR_IO));
    CHECK(seen.calls == 2 && seen.class == MPI_ERR_IO);

    /* An error of no communicator goes to MPI_COMM_SELF, once that has a handler. */
    REFUSED(MPI_Type_size(MPI_DATATYPE_NULL, &value), MPI_ERR_TYPE, "datatype");
    CHECK(seen.calls == 2);
    OK(MPI_Comm_set_errhandler(MPI_COMM_SELF, handler));
    OK(MPI_Errhandler_free(&handler));
    REFUSED(MPI_Type_size(MPI_DATATYPE_NULL, &value), MPI_ERR_TYPE, "datatype");
    CHECK(seen.calls == 3 && seen.comm == MPI_COMM_SELF);
    OK(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));
    OK(MPI_Comm_free(&child));
}

static int last_used_code(void)
{
    int *value, found;

    OK(MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_LASTUSEDCODE, &value, &found));
    CHECK(found);
    return *value;
}

static void added_codes(void)
{
    int class, code, other;

    OK(MPI_Add_error_class(&class));
    CHECK(class > MPI_ERR_LASTCODE && last_used_code() == class);
    OK(MPI_Add_error_code(class, &code));
    OK(MPI_Add_error_string(code, "the solver diverged"));
    REFUSED(code, class, "the solver diverged");
    REFUSED(MPI_Add_error_string(MPI_ERR_IO, "mine"), MPI_ERR_ARG, "errorcode");
    REFUSED(MPI_Add_error_code(code, &other), MPI_ERR_ARG, "errorclass");
    REFUSED(MPI_Remove_error_class(class), MPI_ERR_ARG, "errorclass");
    REFUSED(MPI_Remove_error_code(code), MPI_ERR_ARG, "errorcode");
    OK(MPI_Remove_error_string(code));
    OK(MPI_Remove_error_code(code));
    OK(MPI_Remove_error_class(class));
    REFUSED(MPI_Error_class(code, &other), MPI_ERR_ARG, "not an error code");
    CHECK(last_used_code() == MPI_ERR_LASTCODE);
    /* Values are used again, so a library that comes and goes makes nothing grow. */
    OK(MPI_Add_error_class(&other));
    CHECK(other == class);
}

/* The line of an old code is lost, but never its class. */
static void old_codes(void)
{
    const int code = MPI_Comm_size(MPI_COMM_NULL, &(int){0});

    for (int i = 0; i < 1000; i++)
        REFUSED(MPI_Comm_size(MPI_COMM_WORLD, NULL), MPI_ERR_ARG, "size is NULL");
    REFUSED(code, MPI_ERR_COMM, "invalid communicator");
}

static void many_handles(void)
{
    static MPI_Datatype types[10000];

    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < COUNT_OF(types); i++)
            OK(MPI_Type_contiguous((int)i, MPI_BYTE, &types[i]));
        for (size_t i = 0; i < COUNT_OF(types); i++) {
            int bytes;
            CHECK(MPI_Type_fromint(MPI_Type_toint(types[i])) == types[i]);
            OK(MPI_Type_size(types[i], &bytes));
            CHECK(bytes == (int)i);
            OK(MPI_Type_free(&types[i]));
        }
    }
}

static void inquiries(void)
{
    char text[MPI_MAX_LIBRARY_VERSION_STRING];
    int major, minor, flag, *memory;
    const double start = MPI_Wtime();

    OK(MPI_Get_version(&major, &minor));
    CHECK(major == MPI_VERSION && minor == MPI_SUBVERSION);
    OK(MPI_Get_processor_name(text, &flag));
    CHECK(flag > 0 && flag == (int)strlen(text));
    OK(MPI_Is_thread_main(&flag));
    CHECK(flag);
    OK(MPI_Alloc_mem(sizeof *memory, MPI_INFO_NULL, &memory));
    *memory = rank;
    OK(MPI_Bcast(memory, 1, MPI_INT, size - 1, MPI_COMM_WORLD));
    CHECK(*memory == size - 1);
    OK(MPI_Free_mem(memory));
    CHECK(MPI_Wtime() > start && MPI_Wtick() > 0);
}

static void tool_interface(void)
{
    char name[64], value[1024];
    int provided, count, index, length = sizeof name, scope;
    unsigned long long before, after;
    MPI_T_cvar_handle setting;
    MPI_T_pvar_handle counter;
    MPI_T_pvar_session session;

    CHECK(MPI_T_cvar_get_num(&count) == MPI_T_ERR_NOT_INITIALIZED);
    OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &provided));
    OK(MPI_T_cvar_get_num(&count));
    CHECK(MPI_T_cvar_handle_alloc(count, NULL, &setting, &count) == MPI_T_ERR_INVALID_INDEX);
    CHECK(MPI_T_cvar_get_index("COMM_NO_SUCH", &index) == MPI_T_ERR_INVALID_NAME);
    OK(MPI_T_cvar_get_index("COMM_LAUNCHER_LOST", &index));
    OK(MPI_T_cvar_get_info(index, name, &length, NULL, NULL, NULL, NULL, NULL, NULL, &scope));
    CHECK(strcmp(name, "COMM_LAUNCHER_LOST") == 0 && length == 19 && scope == MPI_T_SCOPE_READONLY);
    OK(MPI_T_cvar_handle_alloc(index, NULL, &setting, &count));
    OK(MPI_T_cvar_read(setting, value));
    CHECK(strcmp(value, "exit") == 0);
    REFUSED(MPI_T_cvar_write(setting, "continue"), MPI_T_ERR_CVAR_SET_NEVER, "tool");
    OK(MPI_T_cvar_handle_free(&setting));
    CHECK(MPI_T_cvar_read(setting, value) == MPI_T_ERR_INVALID_HANDLE);

    OK(MPI_T_pvar_session_create(&session));
    OK(MPI_T_pvar_get_index("unexpected_messages", MPI_T_PVAR_CLASS_GENERIC, &index));
    OK(MPI_T_pvar_handle_alloc(session, index, NULL, &counter, &count));
    OK(MPI_T_pvar_read(session, counter, &before));
    OK(MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF));
    OK(MPI_Probe(0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE));
    OK(MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE));
    OK(MPI_T_pvar_read(session, counter, &after));
    CHECK(after > before);
    OK(MPI_T_pvar_session_free(&session));
    OK(MPI_T_finalize());
}

/* ---- These end the job, and jobs.sh reads what they print. ---- */

static void fatal(void)
{
    OK(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL));
    if (rank == 1)
        MPI_Send(&rank, 1, MPI_INT, size, 0, MPI_COMM_WORLD);
    pause();
}

static void aborts(void)
{
    if (rank == 1) {
        printf("last words");
        MPI_Abort(MPI_COMM_WORLD, 42);
    }
    pause();
}

static void after_finalize(void)
{
    OK(MPI_Finalize());
    MPI_Barrier(MPI_COMM_WORLD);
}

static MPI_Comm named_copy(void)
{
    MPI_Comm copy;

    OK(MPI_Comm_dup(MPI_COMM_WORLD, &copy));
    OK(MPI_Comm_set_name(copy, "ocean"));
    OK(MPI_Comm_set_errhandler(copy, MPI_ERRORS_ARE_FATAL));
    return copy;
}

static void deadlock(void)
{
    MPI_Recv(&(int){0}, 1, MPI_INT, next, 77, named_copy(), MPI_STATUS_IGNORE);
}

static void mismatch(void)
{
    MPI_Allreduce(MPI_IN_PLACE, &(double){0}, 1, MPI_DOUBLE, rank ? MPI_SUM : MPI_MAX, named_copy());
}

int main(int argc, char **argv)
{
    static const mpi_case_t cases[] = {
        {"profiling", profiling, false},
        {"bad_arguments", bad_arguments, false},
        {"handlers", handlers, false},
        {"added_codes", added_codes, false},
        {"old_codes", old_codes, false},
        {"many_handles", many_handles, false},
        {"inquiries", inquiries, false},
        {"tool_interface", tool_interface, false},
        {"fatal", fatal, true},
        {"aborts", aborts, true},
        {"after_finalize", after_finalize, true},
        {"deadlock", deadlock, true},
        {"mismatch", mismatch, true},
    };

    return mpi_main(argc, argv, MPI_THREAD_SINGLE, cases, COUNT_OF(cases));
}
