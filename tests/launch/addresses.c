/* A launcher's bootstrap without an engine above it: addresses [death]. */
#include "rank.h"

#include <dirent.h>
#include <signal.h>

#include "base/error.h"
#include "transport/bootstrap.h"

enum {
    ADDRESS_MAX = 9 * 1024,
    ROUNDS = 30 /* long enough for keys to be used again */
};

static size_t write_address(char *address, int rank, int round)
{
    const size_t length = (rank + round) % 3 == 1 ? ADDRESS_MAX - (size_t)rank : 100 + (size_t)rank;

    for (size_t i = 0; i < length; i++)
        address[i] = (char)hash_mix(hash_mix(rank, round), i);
    return length;
}

/* In a job on one node, a lookup is never pending. */
static void check_address(bootstrap_t *bootstrap, int rank, int round)
{
    char expected[ADDRESS_MAX];
    void *address;
    size_t length;

    OK(bootstrap->ops->lookup(bootstrap, rank, false, &address, &length));
    CHECK(length == write_address(expected, rank, round) && memcmp(address, expected, length) == 0);
    CHECK(bootstrap->ops->node_of(bootstrap, rank) == bootstrap->ops->node_of(bootstrap, bootstrap->rank));
    free(address);
}

/* In every seventh round, rank 1 has no address to give. */
static bootstrap_t *start(int round)
{
    char address[ADDRESS_MAX];
    bootstrap_t *bootstrap;
    settings_t settings;

    settings_defaults(&settings);
    OK(bootstrap_open(NULL, &settings, (host_place_t){0}, &bootstrap));
    CHECK(bootstrap->rank == launched_rank() && bootstrap->local_size == bootstrap->size);
    const bool refuses = round % 7 == 1 && bootstrap->rank == 1;
    error_format("no luck");
    const comm_status_t status =
        bootstrap->ops->exchange(bootstrap, refuses ? NULL : address, write_address(address, bootstrap->rank, round));
    if (round % 7 == 1) {
        CHECK(status == COMM_ERR_PEER_FAILED);
        CHECK(strcmp(comm_last_error(), refuses ? "no luck" : "world rank 1 could not start: no luck") == 0);
    } else {
        OK(status);
        check_address(bootstrap, (bootstrap->rank + 1) % bootstrap->size, round);
    }
    return bootstrap;
}

static unsigned long long signal_set(const char *task, const char *field)
{
    char text[4096] = "";

    snprintf(text, sizeof text, "/proc/self/task/%s/status", task);
    FILE *file = fopen(text, "r");
    CHECK(file && fread(text, 1, sizeof text - 1, file) > 0 && strstr(text, field));
    fclose(file);
    /* Only the standard signals: the C library takes a real-time one with the first thread. */
    return strtoull(strstr(text, field) + strlen(field), NULL, 16) & 0x7fffffff;
}

static uint64_t own_signal_state(const char *self)
{
    return hash_mix(hash_mix(signal_set(self, "SigCgt:"), signal_set(self, "SigIgn:")), signal_set(self, "SigBlk:"));
}

static void check_other_threads_block_signals(const char *self)
{
    const unsigned long long wanted = 1U << (SIGINT - 1) | 1U << (SIGUSR1 - 1) | 1U << (SIGPIPE - 1);
    DIR *tasks = opendir("/proc/self/task");
    int others = 0;

    CHECK(tasks);
    for (const struct dirent *task; (task = readdir(tasks));) {
        if (task->d_name[0] != '.' && strcmp(task->d_name, self) != 0) {
            CHECK((signal_set(task->d_name, "SigBlk:") & wanted) == wanted);
            others++;
        }
    }
    CHECK(others > 0);
    closedir(tasks);
}

static void await_death(bootstrap_t *bootstrap)
{
    int dead;

    while ((dead = bootstrap->ops->next_death(bootstrap)) < 0)
        job_sleep(10);
    CHECK(dead == 1 && bootstrap->ops->next_death(bootstrap) == -1);
    check_address(bootstrap, 1, 0);
}

int main(int argc, char **argv)
{
    char self[16];

    snprintf(self, sizeof self, "%d", getpid());
    const uint64_t signals = own_signal_state(self);
    bootstrap_t *first = start(0);
    CHECK(own_signal_state(self) == signals);
    check_other_threads_block_signals(self);

    if (argc > 1 && strcmp(argv[1], "death") == 0) {
        if (first->rank == 1)
            raise(SIGKILL);
        await_death(first);
    } else {
        for (int round = 1; round <= ROUNDS; round++) {
            bootstrap_t *later = start(round);
            later->ops->close(later);
        }
        check_address(first, 0, 0);
        CHECK(first->ops->next_death(first) == -1);
    }
    first->ops->close(first);
    return passed();
}
