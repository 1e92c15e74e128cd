#include "children.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "offload/spawn.h"

typedef enum {
    CHILD_STARTING,
    CHILD_RUNNING,
    CHILD_REFUSED, /* it could not start; its owner's answer has the reason */
    CHILD_STOPPING
} stage_t;

typedef struct {
    pid_t pid;
    stage_t stage; /* in all but CHILD_RUNNING, its owner awaits an answer */
    uint64_t id, group_id;
    client_t *owner; /* NULL once that has gone */
    int socket;      /* -1 once it has answered */
    double deadline; /* when to kill it, or 0 */
    bool killed;
    size_t refusal; /* the size of that answer */
} child_t;

static child_t children[WIRE_WORKERS_MAX];
static size_t count;

static child_t *find(uint64_t id)
{
    for (size_t i = 0; i < count; i++)
        if (children[i].id == id)
            return &children[i];
    return NULL;
}

static void end(child_t *child)
{
    kill(child->pid, SIGKILL);
    child->killed = true;
    child->deadline = 0;
}

static comm_status_t start(client_t *client, size_t size)
{
    static uint64_t last_id;
    const spawn_t spawn = {
        .path = "/proc/self/exe", .arguments = options.worker_arguments, .blocks_signals = options.private};
    command_t *command = &client->command;

    if (count == options.max_workers)
        return offload_fail(COMM_ERR_LIMIT,
                            "the service runs its limit of %zu workers; see comm-offloadd --max-workers", count);
    if (find(command->id))
        return offload_fail(COMM_ERR_INVALID, "the service has a worker %" PRIu64 " already", command->id);
    while (!command->id || find(command->id))
        command->id = ++last_id;
    child_t *child = &children[count];
    *child = (child_t){.id = command->id,
                       .group_id = command->group_id,
                       .owner = client,
                       .deadline = comm_time() + WIRE_TIMEOUT_MS / 1e3};
    const comm_status_t status = spawn_start(&spawn, &child->socket, &child->pid);
    if (status != COMM_OK)
        return status;
    count++;
    if (send(child->socket, command, size, MSG_NOSIGNAL | MSG_DONTWAIT) < 0)
        end(child);
    if (options.verbose)
        note("worker %" PRIu64 " (pid %d) starts", child->id, child->pid);
    return COMM_PENDING;
}

/* One that is not there has been reaped already. */
static comm_status_t stop(const client_t *client)
{
    child_t *child = find(client->command.id);

    if (!child || child->owner != client || child->pid != client->command.pid)
        return COMM_OK;
    child->stage = CHILD_STOPPING;
    child->deadline = comm_time() + WIRE_GRACE_MS / 1e3;
    if (client->command.kind == COMMAND_KILL)
        end(child);
    return COMM_PENDING;
}

static size_t list(client_t *client)
{
    size_t length = 0;

    for (const child_t *child = children; child < children + count; child++) {
        if (!client->command.group_id || child->group_id == client->command.group_id) {
            memcpy(client->answer.body + length, &child->id, sizeof child->id);
            length += sizeof child->id;
        }
    }
    return length;
}

void children_obey(client_t *client, size_t size)
{
    const command_t *command = &client->command;
    comm_status_t status = COMM_OK;
    size_t length = 0;

    if (size < COMMAND_HEAD || command->version != WIRE_VERSION || command->kind > COMMAND_LIST)
        status = offload_fail(COMM_ERR_UNSUPPORTED,
                              "the service, of libcomm " COMM_VERSION_STRING ", does not understand this client");
    else if (command->kind == COMMAND_START)
        status = start(client, size);
    else if (command->kind == COMMAND_LIST)
        length = list(client);
    else
        status = stop(client);
    if (status != COMM_PENDING)
        client_answer(client, status, length);
}

void children_disown(const client_t *client)
{
    for (child_t *child = children; child < children + count; child++) {
        if (child->owner == client) {
            child->owner = NULL;
            end(child);
        }
    }
}

static void hang_up(child_t *child)
{
    if (child->socket >= 0)
        close(child->socket);
    child->socket = -1;
}

static void hear(child_t *child)
{
    client_t *owner = child->owner;
    const ssize_t size = owner ? recv(child->socket, &owner->answer, sizeof owner->answer, MSG_DONTWAIT) : 0;

    if (size < 0 && errno == EAGAIN)
        return;
    hang_up(child);
    if (size < (ssize_t)ANSWER_HEAD)
        return;
    if (owner->answer.status == COMM_OK) {
        child->stage = CHILD_RUNNING;
        child->deadline = 0;
        client_answer(owner, COMM_OK, (size_t)size - ANSWER_HEAD);
    } else {
        child->stage = CHILD_REFUSED;
        child->refusal = (size_t)size;
    }
}

/* A refusal is passed on only now, so that its owner finds the place and the id free again. */
static void bury(child_t *child, int how)
{
    char fate[WIRE_LINE_MAX];

    if (child->socket >= 0)
        hear(child);
    hang_up(child);
    if (WIFSIGNALED(how))
        snprintf(fate, sizeof fate, "was killed by signal %d (%s)", WTERMSIG(how), strsignal(WTERMSIG(how)));
    else
        snprintf(fate, sizeof fate, "ended with status %d", WEXITSTATUS(how));
    if (options.verbose || (how && !child->killed && child->stage != CHILD_REFUSED))
        note("worker %" PRIu64 " (pid %d) %s", child->id, child->pid, fate);

    if (child->owner && child->stage != CHILD_RUNNING) {
        comm_status_t status = COMM_OK;
        if (child->stage == CHILD_REFUSED) {
            status = answer_read(&child->owner->answer, child->refusal, fate);
            comm_set_last_error(status, "%s", fate);
        } else if (child->stage == CHILD_STARTING && child->killed) {
            status = offload_fail(COMM_ERR_TIMEOUT, "the worker did not start in %d s", WIRE_TIMEOUT_MS / 1000);
        } else if (child->stage == CHILD_STARTING) {
            status = offload_fail(COMM_ERR_PEER_FAILED, "the worker %s as it started", fate);
        }
        client_answer(child->owner, status, 0);
    }
    *child = children[--count];
}

void children_tend(void)
{
    const double now = comm_time();
    int how;

    for (child_t *child = children; child < children + count; child++) {
        if (child->socket >= 0)
            hear(child);
        if (child->deadline > 0 && now >= child->deadline)
            end(child);
    }
    for (pid_t pid; (pid = waitpid(-1, &how, WNOHANG)) > 0;)
        for (size_t i = 0; i < count; i++)
            if (children[i].pid == pid)
                bury(&children[i], how);
}

size_t children_watch(struct pollfd *fds, int *timeout_ms)
{
    size_t watched = 0;

    *timeout_ms = -1;
    for (const child_t *child = children; child < children + count; child++) {
        if (child->socket >= 0)
            fds[watched++] = (struct pollfd){.fd = child->socket, .events = POLLIN};
        if (child->deadline > 0)
            *timeout_ms = 250;
    }
    return watched;
}

void children_reap_all(void)
{
    for (int how; count && waitpid(children[0].pid, &how, 0) > 0;)
        bury(&children[0], how);
}
