/* How jobs start and end, well and badly: life SCENARIO. */
#include "rank.h"

#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

static comm_context_t *start(void)
{
    comm_context_t *context = NULL;

    OK(comm_init(NULL, &context));
    CHECK(comm_rank(comm_world(context)) == launched_rank());
    return context;
}

static void start_fails(comm_status_t status, const char *words)
{
    comm_context_t *context = NULL;

    REFUSED(comm_init(NULL, &context), status, words);
    CHECK(!context);
}

static void plain(void)
{
    comm_context_t *context = start();

    pass_round(context, 1);
    OK(comm_finalize(context));
}

static int count_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    int count = 0;

    CHECK(folder);
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static void contexts(void)
{
    plain();
    const int descriptors = count_descriptors();
    comm_context_t *older = start();
    for (int i = 0; i < 10; i++) {
        comm_context_t *newer = start();

        pass_round(newer, 100 * i);
        pass_round(older, -100 * i);
        OK(comm_finalize(older));
        older = newer;
    }
    OK(comm_finalize(older));
    CHECK(count_descriptors() == descriptors);
}

static void bad_setting(void)
{
    if (launched_rank() == 1) {
        setenv("COMM_EAGER_LIMIT", "plenty", 1);
        start_fails(COMM_ERR_CONFIG, "plenty");
        unsetenv("COMM_EAGER_LIMIT");
    } else {
        start_fails(COMM_ERR_PEER_FAILED, "rank 1 ");
        CHECK(strstr(comm_last_error(), "EAGER_LIMIT"));
    }
    plain();
}

/* Nearly all of them go to the launcher. */
static size_t bytes_written(void)
{
    char text[1024] = "";
    FILE *file = fopen("/proc/self/io", "r");

    CHECK(file && fread(text, 1, sizeof text - 1, file) > 0 && fclose(file) == 0 && strstr(text, "wchar:"));
    return strtoull(strstr(text, "wchar:") + strlen("wchar:"), NULL, 10);
}

static size_t bytes_written_in(int rounds)
{
    const size_t before = bytes_written();

    for (int round = 0; round < rounds; round++)
        plain();
    return bytes_written() - before;
}

/* Late rounds cost what early ones do. They see neither the addresses nor the errors of rounds long past, and a
 * context that has been open all along still finds its peers. */
static void repeated(void)
{
    enum {
        ROUNDS = 20
    };
    comm_context_t *first = start();

    bytes_written_in(ROUNDS);
    bad_setting();
    const size_t early = bytes_written_in(ROUNDS);
    bytes_written_in(8 * ROUNDS);
    const size_t later = bytes_written_in(ROUNDS);
    CHECK(early > 0 && later <= early + early / 4);
    bad_setting();
    pass_round(first, 0);
    OK(comm_finalize(first));
}

/* Open MPI 4.1 can lose the first request of a rank that connects while another leaves. So under it, all stay until the
 * ranks from `first` on have been. */
static void stay_for_latecomers(int first)
{
    char flag[32];

    snprintf(flag, sizeof flag, "been %d", launched_rank());
    post(flag);
    for (int rank = first; rank < 3 && getenv("OMPI_COMM_WORLD_SIZE"); rank++) {
        snprintf(flag, sizeof flag, "been %d", rank);
        await(flag);
    }
}

/* Rank 0 hears of the death as it waits; the others come when all that is over. */
static void survive_rank_1(void)
{
    if (launched_rank() > 1)
        await("noticed");
    start_fails(COMM_ERR_PEER_FAILED, "rank 1 ");
    post("noticed");
    stay_for_latecomers(2);
}

static void killed_before_init(void)
{
    if (launched_rank() == 1)
        raise(SIGKILL);
    survive_rank_1();
}

static void *kill_soon(void *unused)
{
    job_sleep(100);
    raise(SIGKILL);
    return unused;
}

static void killed_in_init(void)
{
    pthread_t killer;

    /* Open MPI 4.1 can crash over a rank that dies while connecting, so there it is the second comm_init. */
    if (getenv("OMPI_COMM_WORLD_SIZE"))
        plain();
    if (launched_rank() == 1) {
        CHECK(pthread_create(&killer, NULL, kill_soon, NULL) == 0);
        start();
    }
    survive_rank_1();
}

static void one_init_too_few(void)
{
    plain();
    if (launched_rank() != 1)
        survive_rank_1();
}

static void late(void)
{
    setenv("COMM_INIT_TIMEOUT", "200ms", 1);
    if (launched_rank() != 0)
        await("given up");
    start_fails(COMM_ERR_TIMEOUT, launched_rank() == 0 ? "ranks 1, 2 did not reach" : "did not reach");
    post("given up");
    stay_for_latecomers(1);
}

/* What a rank published in an earlier round must not make it look present. */
static void late_after_many(void)
{
    for (int round = 0; round < 12; round++)
        plain();
    late();
}

static void unanswered(void)
{
    setenv("COMM_INIT_TIMEOUT", "200ms", 1);
    printf("pid %d\n", getpid());
    CHECK(fflush(stdout) == 0);
    await("stopped");
    start_fails(COMM_ERR_TIMEOUT, "launcher");
    start_fails(COMM_ERR_UNREACHABLE, "launcher");
    post("given up");
    pause();
}

static void aborts(void)
{
    comm_context_t *context = start();

    if (launched_rank() == 1)
        comm_abort(context, 42);
    pause();
}

static void no_finalize(void)
{
    start();
    if (launched_rank() == 1)
        _exit(0);
    pause();
}

static void quick_exit_after_finalize(void)
{
    plain();
    _exit(passed());
}

/* Twice, since a job of one must not claim its parent's place for the next time. */
static void alone(void)
{
    for (int round = 0; round < 2; round++) {
        comm_context_t *context;

        OK(comm_init(NULL, &context));
        CHECK(comm_size(comm_world(context)) == 1);
        OK(comm_finalize(context));
    }
}

/* A socket of the program's own lies where its parent had the launcher's. */
static void alone_with_socket(void)
{
    const char *number = getenv("PMI_FD");
    int ends[2];

    CHECK(number && socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && dup2(ends[0], (int)strtol(number, NULL, 10)) > 0);
    alone();
}

static void forks(void)
{
    int status;

    plain();
    if (fork() == 0) {
        alone();
        exit(0);
    }
    CHECK(wait(&status) > 0 && status == 0);
    plain();
}

static comm_context_t *open_at_exit;

static void finalize_now(void)
{
    OK(comm_finalize(open_at_exit));
}

static void finalizes_at_exit(void)
{
    CHECK(atexit(finalize_now) == 0);
    open_at_exit = start();
}

/* The script kills rank 1 while it waits for the answer to its greeting. */
static void greets_late(void)
{
    printf("pid %d\n", getpid());
    printf("rank %d is %d\n", launched_rank(), getpid());
    CHECK(fflush(stdout) == 0);
    await(launched_rank() == 1 ? "stopped" : "continued");
    start_fails(COMM_ERR_PEER_FAILED, "rank 1 ");
}

static void run_command(void)
{
    const char *command = getenv("COMMAND");

    CHECK(command && system(command) == 0); // NOLINT(cert-env33-c): that is what programs do
}

/* Runs $COMMAND with a context open, and with none. */
static void parent(void)
{
    comm_context_t *context = start();

    pass_round(context, 0);
    run_command();
    pass_round(context, 1);
    OK(comm_finalize(context));
    run_command();
    plain();
}

static void hold(void)
{
    pass_round(start(), 0);
    printf("pid %d\n", getpid());
    fflush(stdout);
    pause();
}

/* Rank 0 waits in a second init, which the others never enter, when the script kills the launcher. */
static void orphaned(void)
{
    comm_context_t *context = start();

    pass_round(context, 0);
    if (launched_rank() == 0) {
        post("ready");
        start_fails(COMM_ERR_UNREACHABLE, "launcher");
        post("noticed");
    }
    await("noticed");
    pass_round(context, 1);
    OK(comm_finalize(context));
}

/* Each rank is busy in another way when the script kills the launcher, and would be so for ever. */
static void busy(void)
{
    if (launched_rank() == 3)
        setenv("COMM_PROGRESS", "manual", 1);
    comm_context_t *context = start();

    pass_round(context, 0);
    printf("pid %d\n", getpid());
    fflush(stdout);
    for (volatile unsigned long turns = 0;; turns++) {
        if (launched_rank() == 1)
            (void)comm_recv(comm_self(context), 0, 0, NULL, 0, NULL);
        else if (launched_rank() > 1)
            pause();
    }
}

/* The launcher is killed when the context that asked to exit has been finalized, and another is still open. */
static void exit_setting_has_ended(void)
{
    comm_context_t *context = start();

    setenv("COMM_LAUNCHER_LOST", "exit", 1);
    plain();
    printf("pid %d\n", getpid());
    fflush(stdout);
    await("warned");
    OK(comm_finalize(context));
}

int main(int argc, char **argv)
{
#define SCENARIO(name) #name, name
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {
        {SCENARIO(plain)},
        {SCENARIO(contexts)},
        {SCENARIO(bad_setting)},
        {SCENARIO(killed_before_init)},
        {SCENARIO(killed_in_init)},
        {SCENARIO(one_init_too_few)},
        {SCENARIO(late)},
        {SCENARIO(aborts)},
        {SCENARIO(no_finalize)},
        {SCENARIO(quick_exit_after_finalize)},
        {SCENARIO(forks)},
        {SCENARIO(hold)},
        {SCENARIO(orphaned)},
        {SCENARIO(unanswered)},
        {SCENARIO(busy)},
        {SCENARIO(late_after_many)},
        {SCENARIO(repeated)},
        {SCENARIO(exit_setting_has_ended)},
        {SCENARIO(greets_late)},
        {SCENARIO(parent)},
        {SCENARIO(alone)},
        {SCENARIO(alone_with_socket)},
        {SCENARIO(finalizes_at_exit)},
    };

    for (size_t i = 0; argc == 2 && i < JOB_COUNT(scenarios); i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].run();
            return passed();
        }
    }
    return 2;
}
