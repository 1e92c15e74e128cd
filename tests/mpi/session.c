/* Sessions: before MPI_Init, beside it, and after MPI_Finalize. */
#include <pthread.h>

#include "check.h"

static MPI_Session open_session(const char *level)
{
    MPI_Session session;
    MPI_Info info;

    OK(MPI_Info_create(&info));
    if (level)
        OK(MPI_Info_set(info, "thread_level", level));
    OK(MPI_Session_init(info, MPI_ERRORS_RETURN, &session));
    OK(MPI_Info_free(&info));
    return session;
}

static void check_value(MPI_Info info, const char *key, const char *wanted)
{
    char value[64];
    int length = sizeof value, found;

    OK(MPI_Info_get_string(info, key, &length, value, &found));
    CHECK(found && strcmp(value, wanted) == 0);
    OK(MPI_Info_free(&info));
}

static void check_level(MPI_Session session, const char *level)
{
    MPI_Info info;

    OK(MPI_Session_get_info(session, &info));
    check_value(info, "thread_level", level);
}

static MPI_Comm comm_of(MPI_Session session, const char *pset)
{
    MPI_Group group, same;
    MPI_Comm comm;

    OK(MPI_Group_from_session_pset(session, pset, &group));
    OK(MPI_Group_excl(group, 0, NULL, &same));
    OK(MPI_Comm_create_from_group(same, "test", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm));
    OK(MPI_Group_free(&same));
    OK(MPI_Group_free(&group));
    return comm;
}

static void use_and_close(MPI_Session session)
{
    MPI_Comm comm = comm_of(session, "mpi://WORLD");
    int one = 1, sum = 0;

    OK(MPI_Comm_rank(comm, &rank));
    OK(MPI_Comm_size(comm, &size));
    OK(MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, comm));
    CHECK(sum == size);
    OK(MPI_Comm_free(&comm));
    OK(MPI_Session_finalize(&session));
    CHECK(session == MPI_SESSION_NULL);
}

static void psets(MPI_Session session)
{
    char name[8];
    int count, length = 0;
    MPI_Group group;
    MPI_Info info;

    OK(MPI_Session_get_num_psets(session, MPI_INFO_NULL, &count));
    OK(MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, &length, NULL));
    CHECK(count == 2 && length == sizeof "mpi://WORLD");
    length = sizeof name;
    OK(MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 1, &length, name));
    CHECK(strcmp(name, "mpi://S") == 0);
    REFUSED(MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 2, &length, name), MPI_ERR_ARG, "n is 2");
    OK(MPI_Session_get_pset_info(session, "mpi://SELF", &info));
    check_value(info, "mpi_size", "1");
    REFUSED(MPI_Group_from_session_pset(session, "mpi://OTHER", &group), MPI_ERR_ARG, "mpi://OTHER");

    MPI_Comm comm = comm_of(session, "mpi://WORLD"), part;
    OK(MPI_Info_create(&info));
    OK(MPI_Info_set(info, "mpi_pset_name", "mpi://SELF"));
    OK(MPI_Comm_split_type(comm, MPI_COMM_TYPE_RESOURCE_GUIDED, 0, info, &part));
    OK(MPI_Comm_size(part, &count));
    CHECK(count == 1);
    OK(MPI_Info_free(&info));
    OK(MPI_Comm_free(&part));
    OK(MPI_Comm_free(&comm));
}

/* A session's buffer serves the communicators that come from it, and no others. */
static void buffers(MPI_Session session)
{
    MPI_Session other = open_session(NULL);
    MPI_Comm ours = comm_of(session, "mpi://SELF"), theirs = comm_of(other, "mpi://SELF"), copy;
    char buffer[sizeof(int) + MPI_BSEND_OVERHEAD];
    void *address;
    int value = 7, length;

    OK(MPI_Comm_dup(ours, &copy));
    OK(MPI_Session_attach_buffer(session, buffer, sizeof buffer));
    REFUSED(MPI_Bsend(&value, 1, MPI_INT, 0, 0, theirs), MPI_ERR_BUFFER, "no buffer");
    OK(MPI_Bsend(&value, 1, MPI_INT, 0, 0, copy));
    value = 0;
    OK(MPI_Recv(&value, 1, MPI_INT, 0, 0, copy, MPI_STATUS_IGNORE));
    OK(MPI_Session_detach_buffer(session, &address, &length));
    CHECK(value == 7 && address == buffer && length == sizeof buffer);
    OK(MPI_Comm_free(&copy));
    OK(MPI_Comm_free(&ours));
    OK(MPI_Comm_free(&theirs));
    OK(MPI_Session_finalize(&other));
}

/* The sender's buffer is its own again after the session's end. */
static void freed_send(void)
{
    static char buffer[1 << 20];
    MPI_Session session = open_session(NULL);
    MPI_Comm comm = comm_of(session, "mpi://WORLD");
    MPI_Request request;

    if (rank == 0) {
        OK(MPI_Isend(memset(buffer, 'x', sizeof buffer), sizeof buffer, MPI_CHAR, 1, 0, comm, &request));
        OK(MPI_Request_free(&request));
    } else if (rank == 1) {
        usleep(50000);
        OK(MPI_Recv(buffer, sizeof buffer, MPI_CHAR, 0, 0, comm, MPI_STATUS_IGNORE));
        CHECK(buffer[0] == 'x' && memcmp(buffer, buffer + 1, sizeof buffer - 1) == 0);
    }
    OK(MPI_Comm_free(&comm));
    OK(MPI_Session_finalize(&session));
    memset(buffer, 0, sizeof buffer);
}

static int handled;

static void count_error(MPI_Session *session, int *code, ...)
{
    handled += *session == MPI_SESSION_NULL && *code != MPI_SUCCESS;
}

static void bad_level(void)
{
    MPI_Session session;
    MPI_Errhandler handler;
    MPI_Info info;

    OK(MPI_Session_create_errhandler(count_error, &handler));
    OK(MPI_Info_create(&info));
    OK(MPI_Info_set(info, "thread_level", "many"));
    REFUSED(MPI_Session_init(info, handler, &session), MPI_ERR_ARG, "many");
    REFUSED(MPI_Session_init(MPI_INFO_NULL, handler, NULL), MPI_ERR_ARG, "session is NULL");
    CHECK(handled == 2);
    OK(MPI_Info_free(&info));
    OK(MPI_Errhandler_free(&handler));
}

static void *open_and_close(void *unused)
{
    for (int i = 0; i < 20; i++) {
        MPI_Session session = open_session(NULL);
        OK(MPI_Session_finalize(&session));
    }
    return unused;
}

static void sessions_first(void)
{
    pthread_t thread;
    int flag, provided;

    bad_level();
    CHECK(pthread_create(&thread, NULL, open_and_close, NULL) == 0);
    MPI_Session session = open_session(NULL);
    pthread_join(thread, NULL);
    check_level(session, "MPI_THREAD_MULTIPLE");
    psets(session);
    buffers(session);
    use_and_close(session);
    if (rank == 0) /* the others need not */
        open_and_close(NULL);
    freed_send();
    OK(MPI_Initialized(&flag));
    CHECK(!flag);
    OK(MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided));
    CHECK(provided == MPI_THREAD_MULTIPLE);
    session = open_session("MPI_THREAD_FUNNELED");
    check_level(session, "MPI_THREAD_FUNNELED");
    OK(MPI_Barrier(MPI_COMM_WORLD));
    OK(MPI_Finalize());
    use_and_close(session);
}

static void world_first(void)
{
    OK(MPI_Init(NULL, NULL));
    MPI_Session session = open_session(NULL);
    check_level(session, "MPI_THREAD_SERIALIZED");
    use_and_close(session);
    OK(MPI_Barrier(MPI_COMM_WORLD));
    OK(MPI_Finalize());
    session = open_session(NULL);
    check_level(session, "MPI_THREAD_MULTIPLE");
    buffers(session);
    use_and_close(session);
}

int main(int argc, char **argv)
{
    (void)next, (void)previous;
    if (argc > 1 && strcmp(argv[1], "world_first") == 0)
        world_first();
    else
        sessions_first();
    return 0;
}
