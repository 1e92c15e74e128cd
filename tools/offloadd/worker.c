/* A worker: it answers the service's command with its address, accepts its owner, and runs tasks until that has gone.
 * If the owner goes in the middle of a task, the service kills it. */
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "offloadd.h"

/* An answer waits here for an owner that is not running. One that asks again has taken the answer of a lap ago. */
typedef struct {
    comm_request_t *send;
    answer_t answer;
} outbox_t;

static command_t command;
static comm_context_t *context;
static outbox_t *outboxes;

/* Returns the size of the answer. */
static size_t run_task(comm_group_t *owner, const question_t *question, size_t size, answer_t *answer)
{
    comm_offload_task_t task = {.operation = question->operation,
                                .arguments = question->arguments,
                                .length = size - QUESTION_HEAD,
                                .reply = answer->body,
                                .reply_capacity = question->reply_capacity,
                                .worker_id = command.id,
                                .group_id = command.group_id,
                                .context = context};
    comm_status_t status;

    domain_describe(&task);
    if (size < QUESTION_HEAD || question->plugin[WIRE_NAME_MAX - 1] || task.reply_capacity > sizeof answer->body)
        status = offload_fail(COMM_ERR_INVALID, "the task is malformed");
    else if (question->plugin[0])
        status = plugins_run(question->plugin, &task);
    else
        status = domain_control(owner, &task);
    return answer_finish(answer, status, task.reply_length);
}

static comm_status_t serve(comm_group_t *owner)
{
    static question_t question;
    comm_status_t status = COMM_OK;
    comm_info_t info;

    for (size_t turn = 0; status == COMM_OK; turn = (turn + 1) % command.depth) {
        outbox_t *outbox = &outboxes[turn];
        status = comm_recv(owner, WIRE_CLIENT, TAG_QUESTION, &question, sizeof question, &info);
        if (status == COMM_OK)
            status = comm_wait(&outbox->send, NULL);
        if (status != COMM_OK)
            break;
        const size_t size = run_task(owner, &question, info.length, &outbox->answer);
        status = comm_isend(owner, WIRE_CLIENT, TAG_ANSWER, &outbox->answer, size, &outbox->send);
    }
    return status;
}

static comm_status_t start(size_t size, comm_listener_t **listener)
{
    comm_status_t status = setup_worker(&command, size);

    if (status == COMM_OK && !(outboxes = calloc(command.depth, sizeof *outboxes)))
        status = offload_no_memory();
    if (status == COMM_OK)
        status = open_context((position_t){0, 1}, NULL, NULL, &context);
    return status == COMM_OK ? setup_listen(context, listener) : status;
}

int worker_main(void)
{
    started_t started = {.pid = getpid()};
    comm_listener_t *listener = NULL;
    comm_group_t *owner;

    /* A service that died before the first call has hung up by the second. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const ssize_t size = recv(WIRE_PARENT_FD, &command, sizeof command, 0);
    if (size < (ssize_t)COMMAND_HEAD || poll(&(struct pollfd){.fd = WIRE_PARENT_FD}, 1, 0) != 0) {
        note("--worker is for a service to use");
        return EXIT_FAILURE;
    }
    prctl(PR_SET_NAME, "comm-worker");
    comm_status_t status = start((size_t)size, &listener);
    started.id = command.id;
    if (status == COMM_OK)
        snprintf(started.address, sizeof started.address, "%s", comm_listener_address(listener));
    answer_parent(status, &started, offsetof(started_t, address) + strlen(started.address));
    close(WIRE_PARENT_FD);
    if (status != COMM_OK)
        _exit(EXIT_FAILURE);

    status = comm_accept(comm_self(context), listener, -1, &owner);
    comm_listener_close(listener);
    if (status == COMM_OK)
        status = serve(owner);
    if (status == COMM_ERR_PEER_CLOSED) {
        plugins_close();
        comm_finalize(context);
        return EXIT_SUCCESS;
    }
    if (status != COMM_ERR_PEER_FAILED)
        note("worker %" PRIu64 ": %s", command.id, comm_last_error());
    _exit(status == COMM_ERR_PEER_FAILED ? EXIT_SUCCESS : EXIT_FAILURE);
}
