/* Telling launchers apart, and PMI-1 against a launcher that is a thread, which echoes rank 0's entry for every rank.
 */
#include <criterion/criterion.h>
#include <criterion/redirect.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "transport/bootstrap.h"

enum {
    RANKS = 7,
    PARTS = 256,
    SLURM_LINE_MAX = 1024
};

static struct {
    int fd, value_max;
    const char *mapping;
    const char *upon, *instead; /* what it answers to a request with those words; NULL hangs up */
    char parts[PARTS][SLURM_LINE_MAX];
} mock = {.value_max = 1024, .mapping = "(vector,(0,1,1))"};

static settings_t settings;

static void answer(const char *request, char *line, size_t size)
{
    const char *key = strstr(request, "key="), *value = strstr(request, " value=");
    char name[64] = "";

    if (key)
        sscanf(key, "key=%63s", name);
    char *part = mock.parts[strchr(name, '-') ? strtoul(strrchr(name, '-') + 1, NULL, 10) % PARTS : 0];
    if (strstr(request, "cmd=init "))
        snprintf(line, size, "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=0\n");
    else if (strstr(request, "cmd=get_maxes"))
        snprintf(line, size, "cmd=maxes kvsname_max=256 keylen_max=64 vallen_max=%d\n", mock.value_max);
    else if (strstr(request, "cmd=get_my_kvsname"))
        snprintf(line, size, "cmd=my_kvsname rc=0 kvsname=%0200d\n", 7);
    else if (value && sscanf(value, " value=%1023s", part) == 1)
        snprintf(line, size, "cmd=put_result rc=%d\n", strlen(part) >= (size_t)mock.value_max);
    else if (key)
        snprintf(line, size, "cmd=get_result rc=0 value=%s msg=success\n", name[0] == 'P' ? mock.mapping : part);
    else
        snprintf(line, size, strstr(request, "barrier_in") ? "cmd=barrier_out\n" : "cmd=finalize_ack\n");
}

static void *serve(void *unused)
{
    FILE *requests = fdopen(mock.fd, "r");
    char request[SLURM_LINE_MAX], line[2 * SLURM_LINE_MAX];

    while (fgets(request, sizeof request, requests) && strchr(request, '\n')) {
        const char *text = mock.upon && strstr(request, mock.upon) ? mock.instead : line;

        if (!text)
            break;
        answer(request, line, sizeof line);
        /* In two pieces, as a stream may deliver it. */
        const size_t half = strlen(text) / 2;
        send(mock.fd, text, half, MSG_NOSIGNAL);
        send(mock.fd, text + half, strlen(text) - half, MSG_NOSIGNAL);
    }
    fclose(requests);
    return unused;
}

static void reset(void)
{
    clearenv();
    settings_defaults(&settings);
}

static comm_status_t open_under_mock(bootstrap_t **bootstrap)
{
    pthread_t thread;
    char number[16];
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        abort();
    mock.fd = ends[0];
    snprintf(number, sizeof number, "%d", ends[1]);
    setenv("PMI_FD", number, 1);
    setenv("PMI_RANK", "0", 0);
    setenv("PMI_SIZE", "7", 0);
    if (pthread_create(&thread, NULL, serve, NULL) != 0 || pthread_detach(thread) != 0)
        abort();
    return bootstrap_open(NULL, &settings, (host_place_t){0}, bootstrap);
}

/* A process has one connection for life. */
static bool holds_in_child(bool (*check)(const void *row), const void *row)
{
    int status;

    if (fork() == 0)
        _exit(!check(row));
    return wait(&status) > 0 && status == 0;
}

TestSuite(pmi, .init = reset);

static bool address_survives(const void *value_max)
{
    unsigned char address[1500];
    bootstrap_t *bootstrap;
    bool same = true;

    mock.value_max = *(const int *)value_max;
    for (size_t i = 0; i < sizeof address; i++)
        address[i] = (unsigned char)hash_mix(1, i);
    for (size_t length = 0; length <= sizeof address && same; length += length < 16 ? 1 : 371) {
        void *copy = NULL;
        size_t copied;

        if ((length ? bootstrap_open(NULL, &settings, (host_place_t){0}, &bootstrap) : open_under_mock(&bootstrap)) !=
            COMM_OK)
            return false;
        same = bootstrap->ops->exchange(bootstrap, address, length) == COMM_OK &&
               bootstrap->ops->lookup(bootstrap, RANKS - 1, false, &copy, &copied) == COMM_OK && copied == length &&
               memcmp(copy, address, length) == 0;
        free(copy);
        bootstrap->ops->close(bootstrap);
    }
    return same;
}

Test(pmi, an_address_is_cut_to_fit_values_and_lines)
{
    static const int limits[] = {16, 17, 1024, 1 << 20};

    for (size_t i = 0; i < COUNT_OF(limits); i++)
        cr_expect(holds_in_child(address_survives, &limits[i]), "%d", limits[i]);
}

static bool maps_so(const void *row)
{
    const char *const *texts = row;
    bootstrap_t *bootstrap;
    int local = 0;

    mock.mapping = texts[0];
    if (open_under_mock(&bootstrap) != COMM_OK)
        return false;
    for (int rank = 0; rank < RANKS; rank++) {
        if (bootstrap->ops->node_of(bootstrap, rank) != (uint64_t)(texts[1][rank] - '0'))
            return false;
        local += texts[1][rank] == texts[1][0];
    }
    return bootstrap->local_size == local;
}

Test(pmi, nodes_come_from_the_mapping)
{
    static const char *const rows[][2] = {
        {"(vector,(0,1,1))", "0000000"},
        {"(vector,(0,2,1))", "0101010"},
        {"(vector,(0,2,2),(2,1,1))", "0011200"},
        {"(vector,(1,1,3),(0,2000000000,2000000000))", "1110000"},
        {"", "0123456"},
        {"(vector)", "0123456"},
        {"(vector,(0,1,0))", "0123456"},
        {"(vector,(0,1,2),(1,", "0123456"},
    };

    for (size_t i = 0; i < COUNT_OF(rows); i++)
        cr_expect(holds_in_child(maps_so, rows[i]), "%s", rows[i][0]);
}

typedef struct {
    const char *upon, *instead;
    comm_status_t status;
    const char *words;
} fault_t;

static bool fails_so(const void *row)
{
    const fault_t *fault = row;
    bootstrap_t *bootstrap;

    mock.upon = fault->upon;
    mock.instead = fault->instead;
    settings.log = LOG_NONE;
    if (fault->status == COMM_ERR_TIMEOUT)
        settings.init_timeout = 50 * MILLISECOND;
    comm_status_t status = open_under_mock(&bootstrap);
    if (status == COMM_OK)
        status = bootstrap->ops->exchange(bootstrap, "address", 7);
    if (status != fault->status || !strstr(comm_last_error(), fault->words))
        return false;
    /* A late answer must not pass for that to a later request. */
    return status != COMM_ERR_TIMEOUT || (bootstrap_open(NULL, &settings, (host_place_t){0}, &bootstrap) == COMM_OK &&
                                          bootstrap->ops->exchange(bootstrap, "address", 7) == COMM_ERR_UNREACHABLE);
}

Test(pmi, a_faulty_launcher_gives_an_error)
{
    static char endless[8192];
    const fault_t faults[] = {
        {"cmd=init", NULL, COMM_ERR_UNREACHABLE, "gone"},
        {"cmd=init", "cmd=response_to_init rc=-1\n", COMM_ERR_IO, "rc=-1"},
        {"cmd=init", "HTTP/1.1 400\n", COMM_ERR_IO, "HTTP"},
        {"cmd=init", memset(endless, 'x', sizeof endless - 1), COMM_ERR_IO, "longer than"},
        {"get_maxes", "cmd=maxes vallen_max=1\n", COMM_ERR_IO, "vallen_max=1"},
        {"get_my_kvsname", "cmd=my_kvsname\n", COMM_ERR_IO, "my_kvsname"},
        {"cmd=put", "cmd=put_result rc=-1 msg=full\n", COMM_ERR_IO, "full"},
        {"barrier_in", NULL, COMM_ERR_UNREACHABLE, "gone"},
        {"barrier_in", "", COMM_ERR_TIMEOUT, "not all 7 ranks"},
        {"-0-3-0", "cmd=get_result rc=-1 value=unknown\n", COMM_ERR_UNREACHABLE, "address of world rank 3"},
        {"-0-3-", "cmd=get_result value=A00000000000000000000000000000000\n", COMM_ERR_UNREACHABLE, "rank 3"},
        {"-0-3-0", "cmd=get_result value=A123.\n", COMM_ERR_IO, "garbled"},
        {"-0-3-0", "cmd=get_result value=.\n", COMM_ERR_IO, "garbled"},
        {"-0-3-0", "cmd=get_result value=E6e6f.\n", COMM_ERR_PEER_FAILED, "rank 3 could not start: no"},
    };

    for (size_t i = 0; i < COUNT_OF(faults); i++)
        cr_expect(holds_in_child(fails_so, &faults[i]), "%s: %s", faults[i].upon, faults[i].words);
}

Test(pmi, losing_the_launcher_ends_a_rank_that_asks_for_it, .exit_code = 1, .init = cr_redirect_stderr)
{
    bootstrap_t *bootstrap;

    settings.launcher_lost = LAUNCHER_LOST_EXIT;
    cr_assert_eq(open_under_mock(&bootstrap), COMM_OK);
    shutdown(mock.fd, SHUT_WR);
    pause();
}

static comm_status_t open_with(const char *name, const char *value)
{
    bootstrap_t *bootstrap;

    clearenv();
    setenv(name, value, 1);
    const comm_status_t status = bootstrap_open(NULL, &settings, (host_place_t){0}, &bootstrap);
    if (status == COMM_OK) {
        cr_expect_eq(bootstrap->size, 1);
        bootstrap->ops->close(bootstrap);
    }
    return status;
}

Test(pmi, one_of_several_processes_is_never_silently_alone, .init = cr_redirect_stderr)
{
    static const char *const sizes[] = {"SLURM_STEP_NUM_TASKS", "PMI_SIZE", "OMPI_COMM_WORLD_SIZE",
                                        "MV2_COMM_WORLD_SIZE", "JSM_NAMESPACE_SIZE"};

    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        cr_expect_eq(open_with(sizes[i], "4"), COMM_ERR_UNREACHABLE);
        cr_expect(strstr(comm_last_error(), "--mpi=pmix") && strstr(comm_last_error(), sizes[i]));
        cr_expect_eq(open_with(sizes[i], "1"), COMM_OK);
    }
    cr_expect_eq(open_with("PMI_PORT", "nonsense"), COMM_ERR_UNREACHABLE);
    /* A batch script has this one, and is a single process. */
    cr_expect_eq(open_with("SLURM_NTASKS", "4"), COMM_OK);
    cr_expect(!getenv("LIBCOMM_CLAIMS"));
    cr_expect_eq(open_with("PALS_RANKID", "0"), COMM_OK);

    char line[256] = "";
    cr_expect(fgets(line, sizeof line, cr_get_redirected_stderr()) && strstr(line, "job of one") &&
              strstr(line, "PALS_RANKID"));
}
