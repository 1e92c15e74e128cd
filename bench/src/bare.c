#include "bare.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

enum {
    LINE = 64,
    SLOTS = 256,
    SLOT_BYTES = LINE - sizeof(uint64_t),
    CHUNKS = 8,
    CHUNK_BYTES = 32 << 10,
    BUFFER_BYTES = 4 << 20,
    CHUNK_FLOATS = CHUNK_BYTES / sizeof(float)
};

typedef struct {
    alignas(LINE) _Atomic uint64_t value;
} counter_t;

/* One direction. The sender's release of a count publishes the data, and the receiver's frees its place. */
typedef struct {
    struct {
        alignas(LINE) _Atomic uint64_t number;
        char data[SLOT_BYTES];
    } slots[SLOTS];
    counter_t slots_read;
    counter_t chunks_written[CHUNKS];
    counter_t chunks_read;
    alignas(4096) float chunks[CHUNKS][CHUNK_FLOATS];
    char buffers[2][BUFFER_BYTES];
} channel_t;

typedef struct {
    uint64_t written, read, known_free;
} cursor_t;

static channel_t *outbound, *inbound;
static cursor_t slot, chunk;
static int side;
static pid_t pid;
static bare_way_t way;

size_t bare_shared_size(void)
{
    return 2 * sizeof(channel_t);
}

void bare_attach(void *shared, int rank)
{
    side = rank;
    pid = getpid();
    outbound = (channel_t *)shared + rank;
    inbound = (channel_t *)shared + (1 - rank);
}

bool bare_buffers(size_t length, char **in, char **out)
{
    *in = outbound->buffers[0];
    *out = outbound->buffers[1];
    return length <= BUFFER_BYTES;
}

void bare_choose(bare_way_t chosen)
{
    way = chosen;
}

static uint64_t await(_Atomic uint64_t *counter, uint64_t least)
{
    uint64_t value;

    while ((value = atomic_load_explicit(counter, memory_order_acquire)) < least)
        continue;
    return value;
}

/* The reader's count is looked at only when the ring seems full, so that its line stays with the reader. */
static size_t claim(cursor_t *cursor, counter_t *read, uint64_t capacity)
{
    if (cursor->written - cursor->known_free == capacity)
        cursor->known_free = await(&read->value, cursor->known_free + 1);
    return cursor->written % capacity;
}

static float *chunk_claim(void)
{
    return outbound->chunks[claim(&chunk, &outbound->chunks_read, CHUNKS)];
}

static void chunk_publish(void)
{
    const size_t at = chunk.written++ % CHUNKS;

    atomic_store_explicit(&outbound->chunks_written[at].value, chunk.written, memory_order_release);
}

static const float *chunk_await(void)
{
    await(&inbound->chunks_written[chunk.read % CHUNKS].value, chunk.read + 1);
    return inbound->chunks[chunk.read % CHUNKS];
}

static void chunk_release(void)
{
    atomic_store_explicit(&inbound->chunks_read.value, ++chunk.read, memory_order_release);
}

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

static void fill_chunk(char *to, const char *from, size_t length)
{
    size_t done = 0;

#ifdef __x86_64__
    if (way == BARE_STREAMING) {
        for (; done + sizeof(__m128i) <= length; done += sizeof(__m128i))
            _mm_stream_si128((void *)(to + done), _mm_loadu_si128((const void *)(from + done)));
        _mm_sfence();
    }
#endif
    memcpy(to + done, from + done, length - done);
}

static void send_chunks(const void *in, size_t length)
{
    for (size_t done = 0; done < length; done += CHUNK_BYTES) {
        fill_chunk((char *)chunk_claim(), (const char *)in + done, least(length - done, CHUNK_BYTES));
        chunk_publish();
    }
}

static void receive_chunks(void *out, size_t length)
{
    for (size_t done = 0; done < length; done += CHUNK_BYTES) {
        memcpy((char *)out + done, chunk_await(), least(length - done, CHUNK_BYTES));
        chunk_release();
    }
}

static void send_slot(const void *in, size_t length)
{
    const size_t at = claim(&slot, &outbound->slots_read, SLOTS);
    if (length > 0)
        memcpy(outbound->slots[at].data, in, length);
    atomic_store_explicit(&outbound->slots[at].number, ++slot.written, memory_order_release);
}

static void receive_slot(void *out, size_t length)
{
    const size_t at = slot.read++ % SLOTS;
    await(&inbound->slots[at].number, slot.read);
    if (length > 0)
        memcpy(out, inbound->slots[at].data, length);
    atomic_store_explicit(&inbound->slots_read.value, slot.read, memory_order_release);
}

/* The ranks tell each other where their buffers are, copy their shares, and say when they are done. */
static void copy_once(char *buffer, size_t length, bool sending)
{
    const size_t split = way == BARE_DIRECT ? length : length / 2;
    const size_t first = sending ? split : 0, count = sending ? length - split : split;
    struct {
        char *buffer;
        uintptr_t offset;
        pid_t pid;
    } ours = {buffer, (uintptr_t)buffer - (uintptr_t)outbound, pid}, theirs;

    send_slot(&ours, sizeof ours);
    receive_slot(&theirs, sizeof theirs);
    if (way == BARE_KERNEL_HALVES) {
        const struct iovec here = {buffer + first, count}, there = {theirs.buffer + first, count};
        if ((sending ? process_vm_writev : process_vm_readv)(theirs.pid, &here, 1, &there, 1, 0) != (ssize_t)count) {
            perror("the kernel's copy");
            exit(1);
        }
    } else {
        char *there = (char *)inbound + theirs.offset;
        memcpy((sending ? there : buffer) + first, (sending ? buffer : there) + first, count);
    }
    send_slot(NULL, 0);
    receive_slot(NULL, 0);
}

void bare_send(const void *in, size_t length)
{
    if (length <= SLOT_BYTES)
        send_slot(in, length);
    else if (way <= BARE_STREAMING)
        send_chunks(in, length);
    else
        copy_once((char *)in, length, true);
}

void bare_receive(void *out, size_t length)
{
    if (length <= SLOT_BYTES)
        receive_slot(out, length);
    else if (way <= BARE_STREAMING)
        receive_chunks(out, length);
    else
        copy_once(out, length, false);
}

static void add(float *restrict sum, const float *restrict a, const float *restrict b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        sum[i] = a[i] + b[i];
}

typedef struct {
    size_t first, count;
} span_t;

/* The half of a chunk that `owner` reduces. */
static span_t half(size_t index, size_t total, int owner)
{
    const size_t first = index * CHUNK_FLOATS, count = least(total - first, CHUNK_FLOATS);

    return owner == 0 ? (span_t){first, count / 2} : (span_t){first + count / 2, count - count / 2};
}

/* Three stages, a chunk apart, so that neither rank waits for the other's current one: hand over the peer's half;
 * reduce ours and hand that over; take the peer's result. Chunks are read in the order in which they are written. */
static void sum_chunks(const float *in, float *out, size_t count)
{
    const size_t chunks = (count + CHUNK_FLOATS - 1) / CHUNK_FLOATS;

    for (size_t i = 0; i < chunks + 2; i++) {
        if (i < chunks) {
            const span_t theirs = half(i, count, 1 - side);
            send_chunks(in + theirs.first, theirs.count * sizeof(float));
        }
        if (i >= 1 && i <= chunks) {
            const span_t ours = half(i - 1, count, side);
            add(out + ours.first, in + ours.first, chunk_await(), ours.count);
            chunk_release();
            send_chunks(out + ours.first, ours.count * sizeof(float));
        }
        if (i >= 2) {
            const span_t theirs = half(i - 2, count, 1 - side);
            receive_chunks(out + theirs.first, theirs.count * sizeof(float));
        }
    }
}

void bare_sum(const float *in, float *out, size_t count)
{
    float theirs[SLOT_BYTES / sizeof(float)] = {0};

    if (count * sizeof(float) > sizeof theirs) {
        sum_chunks(in, out, count);
        return;
    }
    bare_send(in, count * sizeof(float));
    bare_receive(theirs, count * sizeof(float));
    add(out, in, theirs, count);
}
