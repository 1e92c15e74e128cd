/* crowd ROUNDS: in one process, several listeners take clients while as many others cancel in mid-approach. They
 * all reuse each other's descriptor numbers. */
#include <pthread.h>

#include "pair.h"

enum {
    THREADS = 3
};

static long rounds;

static void *meet(void *arg)
{
    comm_context_t *host = lone_context(NULL, NULL), *client = lone_context(NULL, NULL);
    comm_listener_t *listener;
    unsigned *seed = arg;

    OK(comm_listen(host, NULL, &listener));
    for (long round = 0; round < rounds; round++) {
        comm_group_t *ours, *theirs;
        comm_request_t *request;

        OK(comm_iconnect(comm_self(client), comm_listener_address(listener), &theirs, &request));
        if (rand_r(seed) % 2) {
            for (const double end = comm_time() + rand_r(seed) % 3000 / 1e6; comm_time() < end;)
                comm_progress(client);
            OK(comm_cancel(request));
            CHECK(comm_wait(&request, NULL) == COMM_ERR_CANCELED);
        } else {
            OK(comm_accept(comm_self(host), listener, -1, &ours));
            OK(comm_wait(&request, NULL));
            CHECK(comm_size(ours) == 2 && comm_rank(theirs) == 1);
            OK(comm_group_free(ours));
            OK(comm_group_free(theirs));
        }
    }
    OK(comm_finalize(host));
    OK(comm_finalize(client));
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[THREADS];
    unsigned seeds[THREADS];

    CHECK(argc == 2);
    rounds = strtol(argv[1], NULL, 10);
    for (unsigned i = 0; i < THREADS; i++) {
        seeds[i] = i + 1;
        CHECK(pthread_create(&threads[i], NULL, meet, &seeds[i]) == 0);
    }
    for (unsigned i = 0; i < THREADS; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    return 0;
}
