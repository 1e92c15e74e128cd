/* The service: one thread that never blocks on a client. Workers die with that thread, so it is the main one. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "children.h"

static comm_context_t *context;
static comm_listener_t *listener; /* NULL once a private service has its client */
static comm_request_t *accepting;
static comm_group_t *newcomer;
static client_t *clients;

void client_answer(client_t *client, comm_status_t status, size_t length)
{
    const size_t size = answer_finish(&client->answer, status, length);

    client->owed = false;
    client->broken =
        comm_isend(client->group, WIRE_CLIENT, TAG_ANSWER, &client->answer, size, &client->send) != COMM_OK;
}

static bool expect_order(client_t *client)
{
    return comm_irecv(client->group, WIRE_CLIENT, TAG_QUESTION, &client->command, sizeof client->command,
                      &client->receive) == COMM_OK;
}

/* False once the client has gone, or has asked again before its answer. */
static bool serve(client_t *client)
{
    comm_info_t info;

    if (client->broken)
        return false;
    comm_status_t status = comm_test(&client->send, NULL);
    if (status == COMM_OK)
        status = comm_test(&client->receive, &info);
    if (status != COMM_OK || client->owed)
        return status == COMM_PENDING;
    client->owed = true;
    children_obey(client, info.length);
    return expect_order(client);
}

static void dismiss(client_t **link)
{
    client_t *client = *link;

    children_disown(client);
    comm_group_free(client->group);
    comm_wait(&client->receive, NULL);
    comm_wait(&client->send, NULL);
    *link = client->next;
    free(client);
}

static void admit(comm_group_t *group)
{
    client_t *client = calloc(1, sizeof *client);

    if (!client) {
        comm_group_free(group);
        return;
    }
    client->group = group;
    client->next = clients;
    client->broken = !expect_order(client);
    clients = client;
}

/* A client that fails as it connects costs only that accept. */
static comm_status_t keep_accepting(void)
{
    const comm_status_t status = accepting ? comm_test(&accepting, NULL) : COMM_ERR_CANCELED;

    if (status == COMM_PENDING)
        return COMM_OK;
    if (status == COMM_OK)
        admit(newcomer);
    if (status == COMM_OK && options.private) {
        comm_listener_close(listener);
        listener = NULL;
        return COMM_OK;
    }
    return comm_iaccept(comm_self(context), listener, &newcomer, &accepting);
}

static bool told_to_end(int signals)
{
    struct signalfd_siginfo info;
    bool told = false;

    while (read(signals, &info, sizeof info) == sizeof info)
        told |= info.ssi_signo != SIGCHLD;
    return told;
}

/* Whether a request has ended since the loop looked at it, or a client waits to be dismissed. */
static bool has_news(void)
{
    for (const client_t *client = clients; client; client = client->next)
        if (client->broken)
            return true;
    return comm_context_arm(context) != COMM_OK;
}

static comm_status_t run(int signals, int events)
{
    enum {
        LIFELINE,
        FIXED = 3
    };
    static struct pollfd fds[FIXED + WIRE_WORKERS_MAX];
    int timeout_ms;

    fds[LIFELINE] = (struct pollfd){.fd = options.private ? WIRE_PARENT_FD : -1};
    fds[1] = (struct pollfd){.fd = signals, .events = POLLIN};
    fds[2] = (struct pollfd){.fd = events, .events = POLLIN};
    while (!told_to_end(signals) && !fds[LIFELINE].revents) {
        comm_progress(context);
        children_tend();
        const comm_status_t status = listener ? keep_accepting() : COMM_OK;
        if (status != COMM_OK)
            return status;
        for (client_t **link = &clients; *link;)
            if (serve(*link))
                link = &(*link)->next;
            else
                dismiss(link);
        if (!listener && !clients)
            break;
        const size_t watched = children_watch(fds + FIXED, &timeout_ms);
        poll(fds, FIXED + watched, has_news() ? 0 : timeout_ms);
    }
    return COMM_OK;
}

/* A private service keeps the signals blocked that it was started with: they are meant for its owner. */
static comm_status_t open_signals(int *fd)
{
    sigset_t wanted;

    signal(SIGCHLD, SIG_DFL);
    signal(SIGPIPE, SIG_IGN);
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGCHLD);
    if (!options.private) {
        sigaddset(&wanted, SIGINT);
        sigaddset(&wanted, SIGTERM);
    }
    sigprocmask(SIG_BLOCK, &wanted, NULL);
    *fd = signalfd(-1, &wanted, SFD_CLOEXEC | SFD_NONBLOCK);
    return *fd >= 0 ? COMM_OK : offload_fail(COMM_ERR_IO, "signalfd: %s", strerror(errno));
}

static comm_status_t open_service(int *signals, int *events)
{
    struct stat folder;

    if (options.plugins && (stat(options.plugins, &folder) != 0 || !S_ISDIR(folder.st_mode)))
        return offload_fail(COMM_ERR_CONFIG, "there is no plugin folder '%s'", options.plugins);
    if (options.private)
        setup_unbind();
    comm_status_t status = open_signals(signals);
    if (status == COMM_OK)
        status = open_context((position_t){0, 1}, NULL, NULL, &context);
    if (status == COMM_OK)
        status = comm_listen(context, options.listen, &listener);
    return status == COMM_OK ? comm_context_fd(context, events) : status;
}

int service_main(void)
{
    int signals, events;
    comm_status_t status = open_service(&signals, &events);
    const char *address = status == COMM_OK ? comm_listener_address(listener) : "";

    if (options.private)
        answer_parent(status, address, strlen(address));
    else if (status == COMM_OK && (puts(address) < 0 || fflush(stdout) != 0))
        status = offload_fail(COMM_ERR_IO, "cannot print the address: %s", strerror(errno));
    if (status == COMM_OK)
        status = run(signals, events);
    if (status != COMM_OK && !options.private)
        note("%s", comm_last_error());
    while (clients)
        dismiss(&clients);
    children_reap_all();
    if (context)
        comm_finalize(context);
    return status == COMM_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
