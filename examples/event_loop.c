/* Rank 0 serves a pipe and libcomm from one epoll set, with no timer.  commrun -n 3 event_loop */
#include "check.h"

#include <sys/epoll.h>
#include <unistd.h>

typedef struct {
    comm_group_t *world;
    comm_request_t *request;
    int value, sum, missing;
} inbox_t;

static void expect_next(inbox_t *inbox)
{
    check(comm_irecv(inbox->world, COMM_ANY_SOURCE, 0, &inbox->value, sizeof inbox->value, &inbox->request));
}

static void take_messages(comm_context_t *context, inbox_t *inbox)
{
    comm_status_t status;

    check(comm_progress(context));
    while (inbox->missing > 0 && (status = comm_test(&inbox->request, NULL)) != COMM_PENDING) {
        check(status);
        inbox->sum += inbox->value;
        if (--inbox->missing > 0)
            expect_next(inbox);
    }
}

static int serve(comm_context_t *context, int size)
{
    inbox_t inbox = {.world = comm_world(context), .missing = size - 1};
    const int set = epoll_create1(0);
    int own[2];
    int news;
    char letter = 0;

    check(comm_context_fd(context, &news));
    if (set < 0 || pipe(own) != 0 || write(own[1], "!", 1) != 1 ||
        epoll_ctl(set, EPOLL_CTL_ADD, own[0], &(struct epoll_event){EPOLLIN, {.fd = own[0]}}) != 0 ||
        epoll_ctl(set, EPOLL_CTL_ADD, news, &(struct epoll_event){EPOLLIN, {.fd = news}}) != 0)
        return 1;
    if (inbox.missing > 0)
        expect_next(&inbox);
    for (take_messages(context, &inbox); inbox.missing > 0 || !letter; take_messages(context, &inbox)) {
        struct epoll_event event;
        const comm_status_t armed = comm_context_arm(context);
        if (armed != COMM_PENDING)
            check(armed);
        /* With news in hand already, only glance at the other descriptors. */
        if (epoll_wait(set, &event, 1, armed == COMM_OK ? -1 : 0) == 1 && event.data.fd == own[0] &&
            read(own[0], &letter, 1) != 1)
            return 1;
    }
    printf("The pipe said %c and the other ranks add up to %d\n", letter, inbox.sum);
    return inbox.sum != size * (size - 1) / 2;
}

int main(void)
{
    comm_context_t *context;
    check(comm_init(NULL, &context));
    comm_group_t *world = comm_world(context);
    const int rank = comm_rank(world);
    int failed = 0;

    if (rank == 0) {
        failed = serve(context, comm_size(world));
    } else {
        usleep(20000 * (unsigned)rank);
        check(comm_send(world, 0, 0, &rank, sizeof rank));
    }
    check(comm_finalize(context));
    return failed;
}
