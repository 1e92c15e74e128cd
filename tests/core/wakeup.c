/* An event loop must wake for a message whose sender rang no doorbell, and must otherwise stay asleep. Two ranks. */
#include <poll.h>

#include "base/system.h"
#include "core/progress/context.h"
#include "job.h"

enum {
    PATIENCE_MS = 10000,
    QUIET_MS = 50,
    MOST_IDLE_WAKEUPS = 10
};

static nanos_t an_hour_ahead(void *arg)
{
    (void)arg;
    return system_now() + 3600 * SECOND;
}

/* The heartbeat's timer would wake the loop every 100 ms and so hide a lost wake-up. With the engine's clock ahead,
 * that timer is set for an hour from now. */
static int open_without_heartbeat(comm_context_t *context)
{
    int fd;

    OK(context_enter(context, __func__));
    context->engine.loop.clock = an_hour_ahead;
    loop_run_alarms(&context->engine.loop);
    context_leave(context);
    OK(comm_context_fd(context, &fd));
    return fd;
}

static void arm(comm_context_t *context)
{
    comm_status_t status;

    do
        OK(comm_progress(context));
    while ((status = comm_context_arm(context)) == COMM_PENDING);
    OK(status);
}

static bool is_readable(int fd, int timeout_ms)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, timeout_ms) == 1;
}

/* In the real race the sender reads the receiver's `asleep` flag just before it is set, and the message becomes visible
 * just after the receiver's last poll. Clearing the flag behind the loop's back has the same effect every time. A
 * second context orders the steps. */
static void missed_doorbell(const job_t *job)
{
    const job_t side = job_start(NULL);
    comm_request_t *request;

    OK(comm_sendrecv(job->world, job->next, 1, NULL, 0, job->next, 1, NULL, 0, NULL));
    if (job->rank == 0) {
        const int fd = open_without_heartbeat(job->context);
        OK(comm_irecv(job->world, 1, 2, NULL, 0, &request));
        arm(job->context);
        engine_disarm(&job->context->engine);
        OK(comm_sendrecv(side.world, 1, 1, NULL, 0, 1, 1, NULL, 0, NULL));
        CHECK(is_readable(fd, PATIENCE_MS));
        OK(comm_test(&request, NULL));
    } else {
        OK(comm_recv(side.world, 0, 1, NULL, 0, NULL));
        OK(comm_send(job->world, 0, 2, NULL, 0));
        OK(comm_send(side.world, 0, 1, NULL, 0));
    }
    OK(comm_finalize(side.context));
}

/* The timer that guards against the race must not be set again by the arm that follows it. */
static void idle_loop(const job_t *job)
{
    const job_t side = job_start(NULL);

    if (job->rank == 0) {
        const int fd = open_without_heartbeat(job->context);
        int wakeups = 0;
        for (arm(job->context); is_readable(fd, QUIET_MS); arm(job->context))
            CHECK(++wakeups <= MOST_IDLE_WAKEUPS);
    }
    OK(comm_finalize(side.context));
}

int main(int argc, char **argv)
{
    static const job_case_t cases[] = {{"missed_doorbell", missed_doorbell, false}, {"idle_loop", idle_loop, false}};

    return job_main(argc, argv, cases, JOB_COUNT(cases));
}
