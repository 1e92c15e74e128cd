/* killed RANK: rank 1 of two is killed while rank 0 waits for it. They meet through files in the current folder, so
 * that no launcher can report the death. */
#include <fcntl.h>
#include <signal.h>

#include "job.h"

static int allgather(const void *mine, void *all, size_t length, void *arg)
{
    static int round;
    const int rank = *(const int *)arg;
    int files[2];

    round++;
    for (int i = 0; i < 2; i++) {
        char name[32];

        snprintf(name, sizeof name, "gather.%d.%d", round, i);
        files[i] = open(name, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        CHECK(files[i] >= 0);
    }
    CHECK(write(files[rank], mine, length) == (ssize_t)length);
    for (int i = 0; i < 2; i++) {
        while (pread(files[i], (char *)all + i * length, length, 0) != (ssize_t)length)
            job_sleep(5);
        close(files[i]);
    }
    return 0;
}

int main(int argc, char **argv)
{
    comm_config_t *config;

    CHECK(argc == 2);
    int rank = argv[1][0] == '1';
    OK(comm_config_create(&config));
    OK(comm_config_set_oob(config, rank, 2, allgather, &rank));
    const job_t job = job_start(config);
    comm_config_destroy(config);

    OK(comm_barrier(job.world));
    if (rank == 1) {
        OK(comm_recv(job.world, 0, 1, NULL, 0, NULL));
        raise(SIGKILL);
    }
    OK(comm_send(job.world, 1, 1, NULL, 0));
    const double start = comm_time();
    REFUSED(comm_recv(job.world, 1, 1, NULL, 0, NULL), COMM_ERR_PEER_FAILED, "its process has ended");
    printf("error after %.2f s\n", comm_time() - start);
    OK(comm_finalize(job.context));
    return 0;
}
