#include "output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

#define CHUNK (64 * KIB)
#define LINE_LIMIT MIB /* a longer line may be interleaved with others */

/* A process that a rank left behind may never end. Its output is cut off after a silence, after so much waiting for it
 * in all, or after so many bytes. */
#define LINGER_TOTAL (10 * SECOND)
#define LINGER_BYTES (64 * MIB)

enum {
    PROMPT_MS = 100, /* of quiet before a terminal is shown an unfinished line */
    NOTE_MAX = 512
};

typedef struct stream stream_t;

typedef struct {
    int fd;
    int error;                  /* why it takes no more */
    const stream_t *unfinished; /* whose line is half written */
    size_t length;
    char staged[CHUNK];
} sink_t;

struct stream {
    _Atomic int fd; /* -1 once closed, and then the main thread may set `sink` and `label` and use it again */
    sink_t *sink;
    char *held; /* the start of a line */
    size_t length;
    char label[sizeof "[2147483647.2147483647] "];
};

static struct {
    pthread_t thread;
    sink_t sinks[2];
    stream_t *streams;            /* one or two for each rank */
    atomic_size_t count;          /* released once those streams are filled in */
    size_t first_world, capacity; /* numbers of streams */
    stream_t notes;               /* commrun's own; its end tells the thread to finish */
    int note_fd, wake, done;
    struct pollfd *events;
    atomic_int quiet_ms; /* the silence */
    bool terminal, label;
    bool merged; /* stdout and stderr are one file, so each rank gets one stream for both, which keeps their order */
} output;

static void sink_write(sink_t *sink, const char *bytes, size_t length)
{
    while (length > 0 && !sink->error) {
        ssize_t written = write(sink->fd, bytes, length);

        if (written >= 0) {
            bytes += written;
            length -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){sink->fd, POLLOUT, 0}, 1, -1);
        } else if (errno != EINTR) {
            sink->error = errno;
        }
    }
}

static void sink_flush(sink_t *sink)
{
    sink_write(sink, sink->staged, sink->length);
    sink->length = 0;
}

/* Gathers labels and lines, which would otherwise cost a system call each. */
static void sink_stage(sink_t *sink, const char *bytes, size_t length)
{
    if (sink->length + length > CHUNK)
        sink_flush(sink);
    if (length > CHUNK) {
        sink_write(sink, bytes, length);
        return;
    }
    memcpy(sink->staged + sink->length, bytes, length);
    sink->length += length;
}

static void stream_stage(const stream_t *stream, const char *bytes, size_t length)
{
    sink_t *sink = stream->sink;

    while (length > 0) {
        const char *newline = stream->label[0] ? memchr(bytes, '\n', length) : NULL;
        const size_t part = newline ? (size_t)(newline + 1 - bytes) : length;

        if (sink->unfinished != stream)
            sink_stage(sink, stream->label, strlen(stream->label));
        sink_stage(sink, bytes, part);
        sink->unfinished = bytes[part - 1] == '\n' ? NULL : stream;
        bytes += part;
        length -= part;
    }
}

/* Writes what the stream holds, and then `bytes`. */
static void stream_emit(stream_t *stream, const char *bytes, size_t length)
{
    if (stream->length + length == 0)
        return;
    sink_t *sink = stream->sink;
    if (sink->unfinished && sink->unfinished != stream && (!output.terminal || output.label))
        sink_stage(sink, "\n", 1);
    stream_stage(stream, stream->held, stream->length);
    stream_stage(stream, bytes, length);
    sink_flush(sink);
    stream->length = 0;
}

static void stream_hold(stream_t *stream, const char *bytes, size_t length)
{
    char *grown = stream->length + length <= LINE_LIMIT ? realloc(stream->held, stream->length + length) : NULL;

    if (!grown) {
        stream_emit(stream, bytes, length);
        return;
    }
    memcpy(grown + stream->length, bytes, length);
    stream->held = grown;
    stream->length += length;
}

static void stream_close(stream_t *stream)
{
    static const stream_t closed;

    if (stream->fd < 0)
        return;
    stream_emit(stream, NULL, 0);
    if (stream->sink->unfinished == stream)
        stream->sink->unfinished = &closed;
    free(stream->held);
    stream->held = NULL;
    close(stream->fd);
    stream->fd = -1;
}

/* Returns the bytes taken. When the reader has left, closing the stream lets the rank find out as it would alone. */
static size_t stream_pump(stream_t *stream)
{
    static char chunk[CHUNK];
    const ssize_t got = read(stream->fd, chunk, sizeof chunk);

    if (got <= 0) {
        if (got == 0 || (errno != EAGAIN && errno != EINTR))
            stream_close(stream);
        return 0;
    }
    const char *newline = memrchr(chunk, '\n', (size_t)got);
    const size_t whole = newline ? (size_t)(newline + 1 - chunk) : 0;
    if (whole > 0)
        stream_emit(stream, chunk, whole);
    if (whole < (size_t)got)
        stream_hold(stream, chunk + whole, (size_t)got - whole);
    if (stream->sink->error == EPIPE && stream != &output.notes)
        stream_close(stream);
    return (size_t)got;
}

/* Bounded, because a rank, or a child that it left behind, may write for ever. */
static void stream_drain(stream_t *stream)
{
    for (size_t total = 0, got = 1; stream->fd >= 0 && got > 0 && total < LINE_LIMIT; total += got)
        got = stream_pump(stream);
}

static void pump_ready(void)
{
    const size_t count = atomic_load_explicit(&output.count, memory_order_acquire);
    struct pollfd *events = output.events;
    bool prompt = false;
    eventfd_t ignored;

    for (size_t i = 0; i < count; i++) {
        events[i] = (struct pollfd){output.streams[i].fd, POLLIN, 0};
        prompt |= output.terminal && output.streams[i].length > 0;
    }
    events[count] = (struct pollfd){output.notes.fd, POLLIN, 0};
    events[count + 1] = (struct pollfd){output.wake, POLLIN, 0};
    const bool quiet = poll(events, count + 2, prompt ? PROMPT_MS : -1) == 0;
    if (events[count + 1].revents) {
        eventfd_read(output.wake, &ignored);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        if (events[count].revents)
            stream_drain(&output.streams[i]);
        else if (events[i].revents)
            stream_pump(&output.streams[i]);
        else if (quiet)
            stream_emit(&output.streams[i], NULL, 0);
    }
    if (events[count].revents)
        stream_pump(&output.notes);
}

static nanos_t now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (nanos_t)time.tv_sec * SECOND + (nanos_t)time.tv_nsec;
}

/* Once the ranks have ended. False if some stream is still open at a limit; time spent on a slow reader is free. */
static bool pump_to_end(size_t count)
{
    nanos_t waited = 0;

    for (size_t total = 0;;) {
        size_t open = 0;

        for (size_t i = 0; i < count; i++) {
            output.events[i] = (struct pollfd){output.streams[i].fd, POLLIN, 0};
            open += output.streams[i].fd >= 0;
        }
        const nanos_t start = now();
        if (open == 0 || waited > LINGER_TOTAL || total > LINGER_BYTES + count * CHUNK ||
            poll(output.events, count, output.quiet_ms) == 0)
            return open == 0;
        waited += now() - start;
        for (size_t i = 0; i < count; i++)
            total += output.events[i].revents ? stream_pump(&output.streams[i]) : 0;
    }
}

static void *pump(void *unused)
{
    static const char cut[] = "commrun: a rank left a process running, whose further output is not passed on\n";

    while (output.notes.fd >= 0)
        pump_ready();
    const size_t count = atomic_load_explicit(&output.count, memory_order_acquire);
    const bool complete = pump_to_end(count);
    for (size_t i = 0; i < count; i++)
        stream_close(&output.streams[i]);
    if (!complete)
        stream_emit(&output.notes, cut, strlen(cut));
    eventfd_write(output.done, 1);
    return unused;
}

/* On a terminal of its own, a rank's C library writes each line at once instead of when its buffer fills. */
static bool open_terminal(int ends[2])
{
    struct termios mode;

    ends[0] = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (ends[0] < 0)
        return false;
    ends[1] = unlockpt(ends[0]) == 0 ? open(ptsname(ends[0]), O_RDWR | O_NOCTTY | O_CLOEXEC) : -1;
    if (ends[1] < 0) {
        close(ends[0]);
        return false;
    }
    if (tcgetattr(ends[1], &mode) == 0) {
        cfmakeraw(&mode);
        tcsetattr(ends[1], TCSANOW, &mode);
    }
    return true;
}

/* Returns the end to write to, or -1. */
static int stream_open(stream_t *stream, sink_t *sink, bool terminal)
{
    int ends[2];

    if (!(terminal && open_terminal(ends)) && pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    stream->sink = sink;
    stream->fd = ends[0];
    return ends[1];
}

static bool is_same_file(int a, int b)
{
    struct stat first, second;

    return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino && (fcntl(a, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

bool output_open(int ranks, int most, bool label)
{
    output.label = label;
    output.merged = is_same_file(STDOUT_FILENO, STDERR_FILENO);
    output.sinks[0].fd = STDOUT_FILENO;
    output.sinks[1].fd = STDERR_FILENO;
    output.terminal = isatty(STDOUT_FILENO);
    output.first_world = (output.merged ? 1 : 2) * (size_t)ranks;
    output.capacity = 2 * (size_t)most;
    output.streams = calloc(output.capacity, sizeof *output.streams);
    output.events = calloc(output.capacity + 2, sizeof *output.events);
    output.wake = eventfd(0, EFD_CLOEXEC);
    output.done = eventfd(0, EFD_CLOEXEC);
    output.note_fd = stream_open(&output.notes, &output.sinks[!output.merged], false);
    if (!output.streams || !output.events || output.wake < 0 || output.done < 0 || output.note_fd < 0)
        return false;
    fcntl(output.note_fd, F_SETFL, O_NONBLOCK);
    errno = pthread_create(&output.thread, NULL, pump, NULL);
    return errno == 0;
}

/* Returns the end to write to, or -1. Spawned ranks take the places of those that have ended. */
static int stream_add(sink_t *sink, bool terminal, int world, int rank)
{
    const size_t count = atomic_load_explicit(&output.count, memory_order_relaxed);
    size_t at = count < output.first_world ? count : 0;

    while (at < count && output.streams[at].fd >= 0)
        at++;
    errno = EMFILE;
    if (at == output.capacity)
        return -1;
    stream_t *stream = &output.streams[at];
    if (output.label && world)
        snprintf(stream->label, sizeof stream->label, "[%u.%u] ", (unsigned)world, (unsigned)rank);
    else if (output.label)
        snprintf(stream->label, sizeof stream->label, "[%u] ", (unsigned)rank);
    const int end = stream_open(stream, sink, terminal);
    if (end >= 0 && at == count)
        atomic_store_explicit(&output.count, count + 1, memory_order_release);
    return end;
}

int output_connect(int world, int rank, int ends[2])
{
    ends[0] = stream_add(&output.sinks[0], output.terminal, world, rank);
    if (ends[0] < 0)
        return errno;
    ends[1] = output.merged ? fcntl(ends[0], F_DUPFD_CLOEXEC, 0) : stream_add(&output.sinks[1], false, world, rank);
    const int error = ends[1] < 0 ? errno : 0;
    if (error)
        close(ends[0]);
    eventfd_write(output.wake, 1);
    return error;
}

void output_note(const char *format, ...)
{
    char text[NOTE_MAX];
    va_list args;

    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    dprintf(output.note_fd, "commrun: %s\n", text);
}

int output_finish(int quiet_seconds)
{
    output.quiet_ms = quiet_seconds * 1000;
    close(output.note_fd);
    return output.done;
}

bool output_close(void)
{
    pthread_join(output.thread, NULL);
    const int error = output.sinks[0].error;
    if (error == 0 || error == EPIPE)
        return true;
    fprintf(stderr, "commrun: cannot write the ranks' output: %s\n", strerror(error));
    return false;
}
