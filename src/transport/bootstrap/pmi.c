/*
 * Start-up through PMI-1: each rank puts its address, all pass a barrier, and each gets every address. None is left
 * for later, since a request blocks, and an MPI in this process may be using the same socket by then.
 *
 * The process has one connection, which lasts until exit because a launcher takes no request after `finalize`.
 */
#include "transport/bootstrap/kinds.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "base/system.h"
#include "transport/bootstrap/events.h"
#include "transport/bootstrap/pmi_wire.h"

/* An entry is text: one of these letters, its bytes in hexadecimal, and a full stop. It is put in as many parts as it
 * takes, under keys that hold the format's version. */
#define KEY_FORMAT "comm1-%u-%d-%u"
enum {
    LETTER_ADDRESS = 'A',
    LETTER_ERROR_LINE = 'E',
    ENTRY_MAX = 64 * 1024 /* bytes */
};

typedef struct {
    unsigned char *bytes;
    size_t length;
} blob_t;

typedef struct {
    bootstrap_t base;
    nanos_t timeout, deadline; /* of the exchange */
    launcher_watch_t watch;
    blob_t addresses[]; /* by rank */
} client_t;

static struct {
    pthread_mutex_t lock;
    pid_t owner;           /* 0 until it has tried to connect */
    comm_status_t outcome; /* of that attempt, which cannot be repeated */
    pmi_wire_t wire;
    uint32_t *nodes; /* for each rank */
    int local_size;
    unsigned rounds, users;
    pthread_t watcher;
} connection = {.lock = PTHREAD_MUTEX_INITIALIZER};

static client_t *client_of(bootstrap_t *bootstrap)
{
    return CONTAINER_OF(bootstrap, client_t, base);
}

/* Takes "(A,B,C)" and a comma before it. */
static bool take_block(const char **text, long block[3])
{
    char *end = (char *)*text;

    if (strncmp(end++, ",(", 2) != 0)
        return false;
    for (int i = 0; i < 3; i++) {
        block[i] = strtol(end + 1, &end, 10);
        if (*end != (i < 2 ? ',' : ')') || block[i] < (i > 0) || block[i] > INT32_MAX)
            return false;
    }
    *text = end + 1;
    return true;
}

/* The mapping is "(vector,(first node,nodes,ranks on each),...)", repeated until the ranks run out. Without one, each
 * rank counts as alone on its node, which is slow but safe. */
static void read_mapping(const char *mapping, uint32_t *nodes, int size)
{
    const char *text = strncmp(mapping, "(vector", strlen("(vector")) == 0 ? mapping + strlen("(vector") : "";
    int period = 0;

    for (long block[3]; take_block(&text, block);)
        for (long i = 0; i < block[1] * block[2] && period < size; i++)
            nodes[period++] = (uint32_t)(block[0] + i / block[2]);
    if (strcmp(text, ")") != 0)
        period = 0;
    for (int rank = period; rank < size; rank++)
        nodes[rank] = period ? nodes[rank - period] : (uint32_t)rank;
}

static comm_status_t map_nodes(nanos_t deadline)
{
    pmi_wire_t *wire = &connection.wire;
    const char *mapping;
    const comm_status_t status = pmi_wire_get(wire, "PMI_process_mapping", &mapping, deadline);

    if (status != COMM_OK)
        return status;
    connection.nodes = calloc((size_t)wire->size, sizeof *connection.nodes);
    if (!connection.nodes)
        return error_set(COMM_ERR_NO_MEMORY, "no memory for the nodes of %d ranks", wire->size);
    read_mapping(mapping, connection.nodes, wire->size);
    for (int rank = 0; rank < wire->size; rank++)
        connection.local_size += connection.nodes[rank] == connection.nodes[wire->rank];
    return COMM_OK;
}

static void *watch_launcher(void *unused)
{
    while (poll(&(struct pollfd){connection.wire.fd, POLLRDHUP, 0}, 1, -1) <= 0)
        continue;
    events_note_launcher_lost();
    return unused;
}

/* Runs after the program's own exit handlers and destructors, which may finalize a context. With one still open the
 * launcher is to see an unclean exit. A forked child must not touch the connection. */
__attribute__((destructor(101))) static void disconnect(void)
{
    if (connection.owner != getpid() || pthread_mutex_trylock(&connection.lock) != 0)
        return;
    if (connection.outcome == COMM_OK && connection.users == 0 &&
        pmi_wire_finalize(&connection.wire, system_now() + BOOTSTRAP_LEAST_PATIENCE) == COMM_OK) {
        shutdown(connection.wire.fd, SHUT_RD);
        pthread_join(connection.watcher, NULL);
    }
    pthread_mutex_unlock(&connection.lock);
}

static nanos_t answer_deadline(nanos_t deadline)
{
    return MAX(deadline, system_now() + BOOTSTRAP_LEAST_PATIENCE);
}

/* With the lock held. */
static comm_status_t connect_once(bool dials, nanos_t deadline)
{
    if (connection.owner && (connection.owner != getpid() || connection.outcome != COMM_OK))
        return error_set(COMM_ERR_UNREACHABLE, "an earlier attempt failed, or was made by this process's parent");
    if (connection.owner)
        return COMM_OK;
    connection.owner = getpid();
    comm_status_t status = pmi_wire_open(&connection.wire, dials, deadline);
    if (status == COMM_OK)
        status = map_nodes(deadline);
    if (status == COMM_OK && system_start_thread(&connection.watcher, watch_launcher, NULL) != 0)
        status = error_set(COMM_ERR_NO_MEMORY, "cannot start a thread");
    return connection.outcome = status;
}

/* Allocates nothing, so that it can report a lack of memory. */
static comm_status_t put_entry(unsigned round, char letter, const unsigned char *bytes, size_t length, nanos_t deadline)
{
    pmi_wire_t *wire = &connection.wire;
    const size_t last = 2 * length + 1;
    char key[PMI_KEY_MAX], value[PMI_ANSWER_MAX];
    comm_status_t status = COMM_OK;
    size_t at = 0;

    for (unsigned part = 0; at <= last && status == COMM_OK; part++) {
        size_t used = 0;

        for (; at <= last && used < wire->value_max; at++, used++) {
            if (at == 0 || at == last)
                value[used] = (char)(at == 0 ? letter : '.');
            else
                value[used] = "0123456789abcdef"[bytes[(at - 1) / 2] >> (at % 2 * 4) & 15];
        }
        snprintf(key, sizeof key, KEY_FORMAT, round, wire->rank, part);
        status = pmi_wire_put(wire, key, value, used, answer_deadline(deadline));
    }
    return status;
}

/* `*text` is the caller's to free, also after a failure. */
static comm_status_t get_text(unsigned round, int rank, nanos_t deadline, char **text)
{
    size_t used = 0;

    for (unsigned part = 0; used == 0 || (*text)[used - 1] != '.'; part++) {
        char key[PMI_KEY_MAX];
        const char *value;

        snprintf(key, sizeof key, KEY_FORMAT, round, rank, part);
        const comm_status_t status = pmi_wire_get(&connection.wire, key, &value, answer_deadline(deadline));
        if (status != COMM_OK)
            return status;
        const size_t length = strlen(value);
        if (length == 0 || used > 2 * (size_t)ENTRY_MAX)
            return error_set(COMM_ERR_UNREACHABLE, "the launcher does not have the address of world rank %d", rank);
        char *grown = realloc(*text, used + length + 1);
        if (!grown)
            return error_set(COMM_ERR_NO_MEMORY, "no memory for a peer's address");
        *text = grown;
        memcpy(grown + used, value, length + 1);
        used += length;
    }
    return COMM_OK;
}

static unsigned digit_value(char digit)
{
    return (unsigned)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
}

/* Gives the error of a rank that published one. */
static comm_status_t get_entry(unsigned round, int rank, nanos_t deadline, blob_t *entry)
{
    char *text = NULL;
    const comm_status_t status = get_text(round, rank, deadline, &text);

    entry->bytes = (unsigned char *)text;
    if (status != COMM_OK)
        return status;
    const char letter = text[0];
    const size_t digits = strspn(text + 1, "0123456789abcdef");
    if ((letter != LETTER_ADDRESS && letter != LETTER_ERROR_LINE) || digits % 2 || strcmp(text + 1 + digits, ".") != 0)
        return error_set(COMM_ERR_IO, "the launcher has garbled the address of world rank %d", rank);
    entry->length = digits / 2;
    for (size_t i = 0; i < entry->length; i++)
        entry->bytes[i] = (unsigned char)(digit_value(text[2 * i + 1]) << 4 | digit_value(text[2 * i + 2]));
    return letter == LETTER_ADDRESS ? COMM_OK : bootstrap_peer_error(COMM_ERR_PEER_FAILED, rank, text, entry->length);
}

/* With the lock held. Goes through the barrier all the same, so that the next comm_init finds the ranks in step. */
static void announce_failure(nanos_t deadline)
{
    char line[ERROR_LINE_MAX];

    snprintf(line, sizeof line, "%s", comm_last_error());
    if (put_entry(connection.rounds++, LETTER_ERROR_LINE, (unsigned char *)line, strlen(line), deadline) == COMM_OK)
        (void)pmi_wire_barrier(&connection.wire, deadline);
    error_format("%s", line);
}

/* With the lock held. */
static comm_status_t gather_addresses(client_t *self, const void *address, size_t length)
{
    const unsigned round = connection.rounds++;
    comm_status_t status = put_entry(round, LETTER_ADDRESS, address, length, self->deadline);

    if (status == COMM_OK && (status = pmi_wire_barrier(&connection.wire, self->deadline)) == COMM_ERR_TIMEOUT)
        return error_set(status, "not all %d ranks reached comm_init within COMM_INIT_TIMEOUT (%g s)", self->base.size,
                         (double)self->timeout / (double)SECOND);
    for (int rank = 0; rank < self->base.size && status == COMM_OK; rank++)
        status = get_entry(round, rank, self->deadline, &self->addresses[rank]);
    return status;
}

static comm_status_t client_exchange(bootstrap_t *bootstrap, const void *address, size_t length)
{
    client_t *self = client_of(bootstrap);
    comm_status_t status = COMM_ERR_PEER_FAILED;

    pthread_mutex_lock(&connection.lock);
    if (address)
        status = gather_addresses(self, address, length);
    else
        announce_failure(self->deadline);
    pthread_mutex_unlock(&connection.lock);
    return status;
}

static comm_status_t client_lookup(bootstrap_t *bootstrap, int rank, bool wait, void **address, size_t *length)
{
    const blob_t *entry = &client_of(bootstrap)->addresses[rank];

    (void)wait;
    return bootstrap_copy_address(entry->bytes, entry->length, address, length);
}

static uint64_t client_node_of(bootstrap_t *bootstrap, int rank)
{
    (void)bootstrap;
    return connection.nodes[rank];
}

static void client_abort(bootstrap_t *bootstrap, int exit_code)
{
    (void)bootstrap;
    pmi_wire_abort(&connection.wire, exit_code);
}

static void client_close(bootstrap_t *bootstrap)
{
    client_t *self = client_of(bootstrap);

    events_unwatch_launcher(&self->watch);
    for (int rank = 0; rank < bootstrap->size; rank++)
        free(self->addresses[rank].bytes);
    free(self);
    pthread_mutex_lock(&connection.lock);
    connection.users--;
    pthread_mutex_unlock(&connection.lock);
}

static const bootstrap_ops_t client_ops = {
    .exchange = client_exchange,
    .lookup = client_lookup,
    .node_of = client_node_of,
    .next_death = bootstrap_no_death,
    .abort = client_abort,
    .close = client_close,
};

/* With the lock held. */
static comm_status_t join(const settings_t *settings, bool dials, bootstrap_t **bootstrap)
{
    const nanos_t deadline = bootstrap_deadline(settings);
    const pmi_wire_t *wire = &connection.wire;
    const comm_status_t status = connect_once(dials, answer_deadline(deadline));

    if (status != COMM_OK)
        return error_prefix(status, "cannot connect to the launcher");
    client_t *self = calloc(1, sizeof *self + (size_t)wire->size * sizeof *self->addresses);
    if (!self) {
        error_format("no memory to start");
        announce_failure(deadline);
        return COMM_ERR_NO_MEMORY;
    }
    self->base =
        (bootstrap_t){.ops = &client_ops, .rank = wire->rank, .size = wire->size, .local_size = connection.local_size};
    self->timeout = settings->init_timeout;
    self->deadline = deadline;
    self->watch =
        (launcher_watch_t){.log = {settings->log, wire->rank}, .exits = settings->launcher_lost == LAUNCHER_LOST_EXIT};
    events_watch_launcher(&self->watch);
    connection.users++;
    *bootstrap = &self->base;
    return COMM_OK;
}

comm_status_t bootstrap_pmi_open(const settings_t *settings, bool dials, bootstrap_t **bootstrap)
{
    pthread_mutex_lock(&connection.lock);
    const comm_status_t status = join(settings, dials, bootstrap);
    pthread_mutex_unlock(&connection.lock);
    return status;
}
