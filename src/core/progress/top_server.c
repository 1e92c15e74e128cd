#include "core/progress/top_server.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "inspect/top.h"

#define LOOK_PERIOD (50 * MILLISECOND) /* ticks may come far more often */
#define SEND_PERIOD (2 * MILLISECOND)
#define SEND_TIME_MAX (3 * SECOND) /* a client that does not read holds the others up for so long */

enum {
    BACKLOG = 64
};

static const env_t *env_of(const top_server_t *server)
{
    return server->gatherer->peers->env;
}

/* Forgets it first, so that a child that is forked meanwhile cannot close another's descriptor. */
static void close_fd(int *place)
{
    const int fd = *place;

    *place = -1;
    if (fd >= 0)
        close(fd);
}

/* True if there is more to send. */
static bool send_some(const top_server_t *server, top_client_t *client)
{
    const size_t length = (size_t)env_of(server)->bootstrap->size * sizeof(snapshot_t);
    const ssize_t sent = send(client->fd, (const char *)server->snapshots + client->sent, length - client->sent,
                              MSG_DONTWAIT | MSG_NOSIGNAL);

    if (sent < 0)
        return errno == EAGAIN || errno == EINTR;
    client->sent += (size_t)sent;
    return client->sent < length;
}

static void serve(alarm_t *alarm)
{
    top_server_t *server = CONTAINER_OF(alarm, top_server_t, alarm);
    loop_t *loop = env_of(server)->loop;
    const nanos_t now = loop_now(loop);
    bool more = false;

    for (top_client_t *client = server->clients; client < server->clients + TOP_CLIENTS; client++) {
        if (client->fd < 0 || !client->served)
            continue;
        if (now < server->give_up_at && send_some(server, client))
            more = true;
        else
            close_fd(&client->fd);
    }
    if (more) {
        alarm_set(loop, alarm, now + SEND_PERIOD);
    } else {
        free(server->snapshots);
        server->snapshots = NULL;
    }
}

static void on_gathered(void *arg, snapshot_t *snapshots, int size)
{
    top_server_t *server = arg;

    (void)size;
    server->gathering = false;
    server->snapshots = snapshots;
    server->give_up_at = loop_now(env_of(server)->loop) + SEND_TIME_MAX;
    for (size_t i = 0; i < TOP_CLIENTS; i++)
        server->clients[i].served = true;
    serve(&server->alarm);
}

/* The greeting cannot be sent to a client that has given up, so a rank that was stopped gathers nothing for those. */
static void admit(top_server_t *server, int fd, nanos_t now)
{
    const bool own = top_is_own_user(fd, geteuid());
    const top_greeting_t greeting = {SNAPSHOT_VERSION, own ? env_of(server)->bootstrap->size : 0};
    top_client_t *place = server->clients;

    if (send(fd, &greeting, sizeof greeting, MSG_DONTWAIT | MSG_NOSIGNAL) != sizeof greeting || !own) {
        close(fd);
        return;
    }
    for (top_client_t *other = place + 1; other < server->clients + TOP_CLIENTS && place->fd >= 0; other++)
        if (other->fd < 0 || other->came_at < place->came_at)
            place = other;
    close_fd(&place->fd);
    *place = (top_client_t){.fd = fd, .came_at = now};
}

/* Polls first, since accept takes the lowest free descriptor for a moment even when nobody is there. */
static void admit_all(top_server_t *server, nanos_t now)
{
    struct pollfd listening = {.fd = server->fd, .events = POLLIN};

    for (int i = 0; i < BACKLOG && ppoll(&listening, 1, &(struct timespec){0}, NULL) > 0; i++) {
        const int fd = accept4(server->fd, NULL, NULL, SOCK_CLOEXEC);
        if (fd < 0)
            return;
        admit(server, fd, now);
    }
}

void top_server_tick(top_server_t *server, nanos_t now)
{
    if (server->fd < 0 || now < server->look_at)
        return;
    server->look_at = now + LOOK_PERIOD;
    admit_all(server, now);
    for (size_t i = 0; i < TOP_CLIENTS && !server->gathering && !server->snapshots; i++) {
        if (server->clients[i].fd < 0)
            continue;
        server->gathering = gather_start(server->gatherer, INSPECT_VIEW, on_gathered, server);
        if (!server->gathering)
            close_fd(&server->clients[i].fd);
    }
}

void top_server_init(top_server_t *server, gatherer_t *gatherer)
{
    *server = (top_server_t){.gatherer = gatherer, .fd = -1};
    alarm_init(&server->alarm, serve);
    for (size_t i = 0; i < TOP_CLIENTS; i++)
        server->clients[i].fd = -1;
}

void top_server_open(top_server_t *server)
{
    const env_t *env = env_of(server);
    struct sockaddr_un address;
    /* Anyone can list the names, so they do not show the job's id itself. */
    const socklen_t length = top_address(&address, hash_mix(env->self.job, 0) >> 16, getpid(), env->self.rank);

    server->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (server->fd >= 0 && bind(server->fd, (struct sockaddr *)&address, length) == 0 &&
        listen(server->fd, BACKLOG) == 0)
        return;
    log_line(&env->log, LOG_INFO, "comm-top cannot reach this rank: its socket gave error %d", errno);
    close_fd(&server->fd);
}

void top_server_disown(top_server_t *server)
{
    close_fd(&server->fd);
    for (size_t i = 0; i < TOP_CLIENTS; i++)
        close_fd(&server->clients[i].fd);
}

void top_server_destroy(top_server_t *server)
{
    top_server_disown(server);
    alarm_clear(&server->alarm);
    free(server->snapshots);
}
