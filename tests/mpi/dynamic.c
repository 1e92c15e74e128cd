/* Ports, spawning and names. The program is its own child, which runs the case that it is given. */
#include <limits.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "check.h"

static char self[PATH_MAX];

/* Every member tells each remote one who it is. */
static void check_intercomm(MPI_Comm comm, int local_rank, int remote_size)
{
    int inter, own, count, ranks[16];

    OK(MPI_Comm_test_inter(comm, &inter));
    OK(MPI_Comm_rank(comm, &own));
    OK(MPI_Comm_remote_size(comm, &count));
    CHECK(inter && own == local_rank && count == remote_size);
    OK(MPI_Allgather(&own, 1, MPI_INT, ranks, 1, MPI_INT, comm));
    for (int i = 0; i < count; i++)
        CHECK(ranks[i] == i);
}

static void check_intracomm(MPI_Comm comm, int own_rank, int count)
{
    int own, sum = 0;

    OK(MPI_Comm_rank(comm, &own));
    OK(MPI_Allreduce(&own, &sum, 1, MPI_INT, MPI_SUM, comm));
    CHECK(own == own_rank && sum == count * (count - 1) / 2);
}

static MPI_Info info_of(const char *key, const char *value)
{
    MPI_Info info;

    OK(MPI_Info_create(&info));
    OK(MPI_Info_set(info, key, value));
    return info;
}

/* The roots are the last ranks of the even and the odd side. */
static void ports(void)
{
    char port[MPI_MAX_PORT_NAME] = "";
    MPI_Comm side, joined;
    int own, count;

    OK(MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &side));
    OK(MPI_Comm_rank(side, &own));
    OK(MPI_Comm_size(side, &count));
    const bool root = own == count - 1, serves = rank % 2 == 0;
    if (root && serves) {
        OK(MPI_Open_port(MPI_INFO_NULL, port));
        CHECK(strstr(port, "//127.0.0.1:"));
        OK(MPI_Publish_name("ocean", MPI_INFO_NULL, port));
        REFUSED(MPI_Publish_name("ocean", MPI_INFO_NULL, port), MPI_ERR_SERVICE, "already");
    }
    OK(MPI_Barrier(MPI_COMM_WORLD));
    if (root && !serves)
        OK(MPI_Lookup_name("ocean", MPI_INFO_NULL, port));
    OK((serves ? MPI_Comm_accept : MPI_Comm_connect)(root ? port : NULL, MPI_INFO_NULL, count - 1, side, &joined));
    check_intercomm(joined, own, size - count);
    OK(MPI_Comm_disconnect(&joined));
    CHECK(joined == MPI_COMM_NULL);

    MPI_Info hurry = info_of("timeout", "0.1");
    if (!serves)
        REFUSED(MPI_Comm_connect(port, hurry, count - 1, side, &joined), MPI_ERR_PORT, "in time");
    OK(MPI_Info_free(&hurry));
    OK(MPI_Barrier(MPI_COMM_WORLD));
    if (root && serves) {
        REFUSED(MPI_Unpublish_name("ocean", MPI_INFO_NULL, "other"), MPI_ERR_SERVICE, "another port");
        OK(MPI_Unpublish_name("ocean", MPI_INFO_NULL, port));
        REFUSED(MPI_Lookup_name("ocean", MPI_INFO_NULL, port), MPI_ERR_NAME, "not published");
        OK(MPI_Close_port(port));
        REFUSED(MPI_Close_port(port), MPI_ERR_PORT, "");
    }
    OK(MPI_Barrier(MPI_COMM_WORLD));
    REFUSED((serves ? MPI_Comm_accept : MPI_Comm_connect)(port, MPI_INFO_NULL, count - 1, side, &joined), MPI_ERR_PORT,
            "");
    REFUSED(MPI_Comm_connect(port, MPI_INFO_NULL, count, side, &joined), MPI_ERR_ROOT, "");
    OK(MPI_Comm_free(&side));
}

static void port_of_choice(void)
{
    char port[MPI_MAX_PORT_NAME], again[MPI_MAX_PORT_NAME], number[8] = "";
    MPI_Info info = info_of("ip_address", "lo");

    OK(MPI_Open_port(info, port));
    OK(MPI_Info_free(&info));
    CHECK(sscanf(port, "comm://127.0.0.1:%7[0-9]", number) == 1);
    info = info_of("ip_port", number);
    REFUSED(MPI_Open_port(info, again), MPI_ERR_PORT, "");
    OK(MPI_Info_set(info, "ip_address", "no-such-device"));
    REFUSED(MPI_Open_port(info, again), MPI_ERR_PORT, "no-such-device");
    OK(MPI_Info_free(&info));
    OK(MPI_Close_port(port));
}

/* The socket is quiet afterwards. */
static void join(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int fd = socket(AF_UNIX, SOCK_STREAM, 0), id = getpid();
    const int listener = fd;
    MPI_Comm joined;
    char byte;

    OK(MPI_Bcast(&id, 1, MPI_INT, 0, MPI_COMM_WORLD));
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "libcomm-test-join-%d", id);
    CHECK(rank != 0 || (bind(fd, (struct sockaddr *)&address, sizeof address) == 0 && listen(fd, 1) == 0));
    OK(MPI_Barrier(MPI_COMM_WORLD));
    CHECK(rank != 0 || (fd = accept(listener, NULL, NULL)) >= 0);
    CHECK(rank != 1 || connect(fd, (struct sockaddr *)&address, sizeof address) == 0);
    if (rank < 2) {
        OK(MPI_Comm_join(fd, &joined));
        check_intercomm(joined, 0, 1);
        CHECK(write(fd, "x", 1) == 1 && read(fd, &byte, 1) == 1 && byte == 'x');
        OK(MPI_Comm_disconnect(&joined));
    }
    if (rank == 0) {
        REFUSED(MPI_Comm_join(fd, &joined), MPI_ERR_OTHER, "fd: ");
        close(listener);
    }
    close(fd);
}

static MPI_Comm get_parent(void)
{
    MPI_Comm parent;

    OK(MPI_Comm_get_parent(&parent));
    CHECK(parent != MPI_COMM_NULL);
    return parent;
}

enum {
    LONG = 1 << 20
};

/* Disconnecting completes the message, whose requests have both been freed. */
static void child_reports(void)
{
    static char buffer[LONG];
    char folder[PATH_MAX];
    MPI_Comm parent = get_parent();
    MPI_Request request;
    int *application, *universe, known, parents;

    OK(MPI_Comm_remote_size(parent, &parents));
    check_intercomm(parent, rank, parents);
    OK(MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &application, &known));
    CHECK(known && *application == (rank > 0));
    OK(MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_UNIVERSE_SIZE, &universe, &known));
    CHECK(known && *universe > size);
    CHECK(getcwd(folder, sizeof folder) && (strcmp(folder, "/") == 0) == (rank > 0));
    OK(MPI_Irecv(buffer, LONG, MPI_CHAR, rank ? MPI_PROC_NULL : 0, 0, parent, &request));
    OK(MPI_Request_free(&request));
    OK(MPI_Comm_disconnect(&parent));
    CHECK(rank || (buffer[0] == 'x' && memcmp(buffer, buffer + 1, LONG - 1) == 0));
    OK(MPI_Comm_get_parent(&parent));
    CHECK(parent == MPI_COMM_NULL);
}

static void spawn_multiple(void)
{
    static char buffer[LONG];
    char folder[PATH_MAX], *argv[] = {"child_reports", NULL};
    MPI_Comm children;
    MPI_Request request;
    int codes[3] = {-1, -1, -1};

    OK(MPI_Comm_get_parent(&children));
    CHECK(children == MPI_COMM_NULL);
    snprintf(folder, sizeof folder, "%.*s", (int)(strrchr(self, '/') - self), self);
    MPI_Info info = info_of("path", folder);
    OK(MPI_Info_set(info, "wdir", "/"));
    OK(MPI_Info_set(info, "host", "localhost"));
    if (rank == size - 1)
        OK(MPI_Comm_spawn_multiple(2, (char *[]){self, strrchr(self, '/') + 1}, (char **[]){argv, argv}, (int[]){1, 2},
                                   (MPI_Info[]){MPI_INFO_NULL, info}, size - 1, MPI_COMM_WORLD, &children, codes));
    else
        OK(MPI_Comm_spawn_multiple(-1, NULL, NULL, NULL, NULL, size - 1, MPI_COMM_WORLD, &children, codes));
    OK(MPI_Info_free(&info));
    CHECK(codes[0] == MPI_SUCCESS && codes[2] == MPI_SUCCESS);
    check_intercomm(children, rank, 3);
    OK(MPI_Isend(memset(buffer, 'x', LONG), LONG, MPI_CHAR, rank ? MPI_PROC_NULL : 0, 0, children, &request));
    OK(MPI_Request_free(&request));
    OK(MPI_Comm_disconnect(&children));
    memset(buffer, 0, LONG);
}

static void spawn_fails(void)
{
    MPI_Comm children;
    int codes[2] = {MPI_SUCCESS, MPI_SUCCESS};

    REFUSED(MPI_Comm_spawn("no-such-program", MPI_ARGV_NULL, 2, MPI_INFO_NULL, 1, MPI_COMM_WORLD, &children, codes),
            MPI_ERR_SPAWN, "no-such-program");
    REFUSED(codes[1], MPI_ERR_SPAWN, "");
    REFUSED(MPI_Comm_spawn("true", MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children, codes), MPI_ERR_SPAWN,
            "ended before");
    REFUSED(MPI_Comm_spawn("true", MPI_ARGV_NULL, -1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children, codes), MPI_ERR_ARG,
            "");
}

/* ---- Two jobs of two, which have a parent in common and have never met ---- */

static void use_groups(MPI_Comm across, bool first)
{
    MPI_Group local, remote, children, all;
    MPI_Comm made;
    int count;

    OK(MPI_Comm_group(across, &local));
    OK(MPI_Comm_remote_group(across, &remote));
    OK(MPI_Intercomm_create_from_groups(local, 0, remote, 0, "sides", MPI_INFO_NULL, MPI_ERRORS_RETURN, &made));
    OK(MPI_Comm_compare(made, across, &count));
    CHECK(count == MPI_CONGRUENT);
    OK(MPI_Comm_free(&made));

    /* All in an order that mixes the jobs. */
    OK(MPI_Group_union(first ? local : remote, first ? remote : local, &children));
    OK(MPI_Group_size(children, &count));
    OK(MPI_Group_incl(children, 5, (int[]){count - 1, 0, count - 3, count - 2, count - 4}, &all));
    int own;
    OK(MPI_Group_rank(all, &own));
    OK(MPI_Comm_create_from_group(all, "mixed", MPI_INFO_NULL, MPI_ERRORS_RETURN, &made));
    CHECK((own == MPI_UNDEFINED) == (made == MPI_COMM_NULL));
    if (made != MPI_COMM_NULL) {
        check_intracomm(made, own, 5);
        OK(MPI_Comm_free(&made));
    }
    OK(MPI_Group_free(&all));
    OK(MPI_Group_free(&children));
    OK(MPI_Group_free(&remote));
    OK(MPI_Group_free(&local));
}

/* The parents and the first children are one side, and the second children the other. */
static void meet(MPI_Comm side, int leader, MPI_Comm peers, int remote_leader, bool first)
{
    MPI_Comm across, all;
    int own, count, others;

    OK(MPI_Comm_rank(side, &own));
    OK(MPI_Comm_size(side, &count));
    OK(MPI_Intercomm_create(side, leader, peers, remote_leader, 5, &across));
    OK(MPI_Comm_remote_size(across, &others));
    check_intercomm(across, own, first ? 2 : others);
    OK(MPI_Intercomm_merge(across, !first, &all));
    check_intracomm(all, first ? own : others + own, count + others);
    OK(MPI_Comm_free(&all));
    use_groups(across, first);
    OK(MPI_Comm_disconnect(&across));
}

static void child_first(void)
{
    MPI_Comm side;

    OK(MPI_Intercomm_merge(get_parent(), true, &side));
    meet(side, 1, MPI_COMM_NULL, 0, true);
    OK(MPI_Comm_free(&side));
}

static void child_second(void)
{
    meet(MPI_COMM_WORLD, 1, get_parent(), 0, false);
}

static void strangers(void)
{
    MPI_Comm first, second = MPI_COMM_NULL, side;

    OK(MPI_Comm_spawn(self, (char *[]){"child_first", NULL}, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &first,
                      MPI_ERRCODES_IGNORE));
    if (rank == 1)
        OK(MPI_Comm_spawn(self, (char *[]){"child_second", NULL}, 2, MPI_INFO_NULL, 0, MPI_COMM_SELF, &second,
                          MPI_ERRCODES_IGNORE));
    OK(MPI_Intercomm_merge(first, false, &side));
    meet(side, 1, second, 1, true);
    OK(MPI_Comm_free(&side));
    OK(MPI_Comm_free(&first));
    if (rank == 1)
        OK(MPI_Comm_free(&second));
}

int main(int argc, char **argv)
{
    static const mpi_case_t cases[] = {{"ports", ports, false},
                                       {"port_of_choice", port_of_choice, false},
                                       {"join", join, false},
                                       {"spawn_multiple", spawn_multiple, false},
                                       {"spawn_fails", spawn_fails, false},
                                       {"strangers", strangers, false},
                                       {"child_reports", child_reports, true},
                                       {"child_first", child_first, true},
                                       {"child_second", child_second, true}};

    CHECK(realpath("/proc/self/exe", self) != NULL);
    return mpi_main(argc, argv, MPI_THREAD_SINGLE, cases, COUNT_OF(cases));
}
