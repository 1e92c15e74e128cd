/*
 * A farm that counts primes with workers that come and go. Run it with no launcher:
 *
 *     task_farm            listens, and starts workers of its own
 *     task_farm ADDRESS    is one more worker
 *
 * Every worker dies in its fourth task. The farm gives that task to another, and starts a replacement.
 */
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

enum {
    TASKS = 20,
    TASK_SIZE = 50000,
    PRIMES = 78498, /* below a million */
    CREW = 3,
    PLACES = 8,
    DOOR = PLACES, /* the index of the accept among the requests */
    LIFE = 4
};

typedef struct {
    comm_group_t *groups[PLACES + 1]; /* one for each worker, so that a death touches no other */
    comm_request_t *requests[PLACES + 1];
    int tasks[PLACES], answers[PLACES];
    int waiting[TASKS], waiting_count;
} farm_t;

static int count_primes(int from, int to)
{
    int count = 0;

    for (int number = from; number < to; number++) {
        int factor = 2;
        while (factor * factor <= number && number % factor)
            factor++;
        count += number > 1 && factor * factor > number;
    }
    return count;
}

/* Until the farm has closed. */
static void work(comm_group_t *self, const char *address)
{
    comm_group_t *farm;
    comm_status_t status = comm_connect(self, address, -1, &farm);

    for (int task, taken = 1; status == COMM_OK; taken++) {
        status = comm_recv(farm, 0, 0, &task, sizeof task, NULL);
        if (status != COMM_OK)
            break;
        if (taken == LIFE)
            raise(SIGKILL);
        const int answer = count_primes(task * TASK_SIZE, (task + 1) * TASK_SIZE);
        status = comm_send(farm, 0, 0, &answer, sizeof answer);
    }
    require(status == COMM_ERR_PEER_CLOSED || status == COMM_ERR_UNREACHABLE, comm_last_error());
}

static void start_worker(const comm_listener_t *listener)
{
    char *words[] = {"task_farm", (char *)comm_listener_address(listener), NULL};

    require(posix_spawn(NULL, "/proc/self/exe", NULL, NULL, words, environ) == 0, "cannot start a worker");
}

static void seat_newcomer(farm_t *farm)
{
    size_t place = 0;

    while (place < PLACES && farm->groups[place])
        place++;
    if (place < PLACES)
        farm->groups[place] = farm->groups[DOOR];
    else
        check(comm_group_free(farm->groups[DOOR]));
}

/* If a send fails, so does its receive, and the loss is dealt with there. */
static void deal(farm_t *farm)
{
    for (size_t i = 0; i < PLACES && farm->waiting_count; i++) {
        if (!farm->groups[i] || farm->requests[i])
            continue;
        farm->tasks[i] = farm->waiting[--farm->waiting_count];
        check(comm_irecv(farm->groups[i], 1, 0, &farm->answers[i], sizeof(int), &farm->requests[i]));
        comm_send(farm->groups[i], 1, 0, &farm->tasks[i], sizeof(int));
    }
}

static void run_farm(comm_context_t *context)
{
    static farm_t farm;
    comm_listener_t *listener;
    int primes = 0, lost = 0;

    check(comm_listen(context, NULL, &listener));
    printf("Workers can join at %s\n", comm_listener_address(listener));
    for (; farm.waiting_count < TASKS; farm.waiting_count++)
        farm.waiting[farm.waiting_count] = farm.waiting_count;
    for (int i = 0; i < CREW; i++)
        start_worker(listener);

    for (int done = 0; done < TASKS; deal(&farm)) {
        size_t i;

        if (!farm.requests[DOOR])
            check(comm_iaccept(comm_self(context), listener, &farm.groups[DOOR], &farm.requests[DOOR]));
        const comm_status_t status = comm_wait_any(PLACES + 1, farm.requests, -1, &i, NULL);
        if (i == DOOR) {
            check(status);
            seat_newcomer(&farm);
        } else if (status == COMM_OK) {
            primes += farm.answers[i];
            done++;
        } else {
            farm.waiting[farm.waiting_count++] = farm.tasks[i];
            check(comm_group_free(farm.groups[i]));
            farm.groups[i] = NULL;
            start_worker(listener);
            lost++;
        }
    }
    require(primes == PRIMES, "the answer is wrong");
    printf("%d primes below %d; %d workers died on the way\n", primes, TASKS * TASK_SIZE, lost);
}

int main(int argc, char **argv)
{
    comm_context_t *context;

    check(comm_init(NULL, &context));
    if (argc > 1)
        work(comm_self(context), argv[1]);
    else
        run_farm(context);
    check(comm_finalize(context)); /* closes the listener and the groups, which sends the workers home */
    while (wait(NULL) > 0)
        continue;
    return 0;
}
