/*
 * The messages between a program, a service and a worker. A program shares a group of two with its service, and
 * another with each of its workers. The program is always the side that connects, and every question has one answer.
 */
#ifndef OFFLOAD_WIRE_H
#define OFFLOAD_WIRE_H

#include <comm/offload.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum {
    WIRE_VERSION = 1,
    WIRE_SERVER = 0, /* the two ranks of such a group */
    WIRE_CLIENT = 1,
    WIRE_LINE_MAX = 512,
    WIRE_NAME_MAX = 56,
    WIRE_CPUS = 4096,
    WIRE_ADDRESS_MAX = 4096,
    WIRE_STRINGS_MAX = 32768,
    WIRE_WORKERS_MAX = COMM_OFFLOAD_MAX_MESSAGE / sizeof(uint64_t),
    WIRE_TIMEOUT_MS = 60000, /* for a process to start, or to be reached */
    WIRE_GRACE_MS = 5000,    /* for one to end by itself */
    WIRE_PARENT_FD = 3       /* a socket, on which a worker or a private service answers whoever started it */
};

typedef enum {
    TAG_QUESTION,
    TAG_ANSWER,
    /* While a worker joins a domain: its part of an allgather, or the whole from its owner. An empty one says that the
     * worker needs no more, or that the allgather failed. */
    TAG_GATHER,
    TAG_CONNECTED, /* then, from the owner: a byte that says whether the owners have connected, or have given up */
    TAG_NEVER      /* never sent: a probe for it only makes progress */
} wire_tag_t;

typedef struct {
    int64_t status;
    _Alignas(16) char body[COMM_OFFLOAD_MAX_MESSAGE]; /* sent only as far as it is used; after a failure, its line */
} answer_t;

#define ANSWER_HEAD offsetof(answer_t, body)

/* ---- Questions to a service ---- */

typedef enum {
    COMMAND_START, /* answered by started_t */
    COMMAND_STOP,  /* answered once the worker has been reaped, as is the next */
    COMMAND_KILL,
    COMMAND_LIST /* answered by ids */
} command_kind_t;

typedef struct {
    uint32_t version, kind;
    uint64_t id, group_id;
    int64_t pid; /* of the worker to end, whose id may have gone to another since it crashed */
    uint32_t depth, plugin_count;
    uint8_t cpus[WIRE_CPUS / 8];
    char strings[WIRE_STRINGS_MAX]; /* sent only as far as it is used: the plugins and then the environment, each with
                                       its NUL */
} command_t;

#define COMMAND_HEAD offsetof(command_t, strings)

typedef struct {
    uint64_t id;
    int64_t pid;
    char address[WIRE_ADDRESS_MAX];
} started_t;

/* ---- Questions to a worker ---- */

typedef struct {
    char plugin[WIRE_NAME_MAX]; /* empty for a control_t */
    uint32_t operation, reply_capacity;
    _Alignas(16) char arguments[COMM_OFFLOAD_MAX_MESSAGE]; /* sent only as far as it is used */
} question_t;

#define QUESTION_HEAD offsetof(question_t, arguments)

typedef enum {
    CONTROL_GATHER, /* takes a position_t, and makes a job of the workers; the first answers with an address */
    CONTROL_ACCEPT, /* takes a shared_t for each buffer, and lets the owners connect to that job */
    CONTROL_LEAVE
} control_t;

typedef struct {
    int32_t rank, size;
} position_t;

typedef struct {
    comm_key_t key;
    uint64_t length;
} shared_t;

/* Completes an answer whose body has `length` bytes, or puts the thread's error line there. Returns its size. */
static inline size_t answer_finish(answer_t *answer, comm_status_t status, size_t length)
{
    answer->status = status;
    if (status != COMM_OK) {
        length = strnlen(comm_last_error(), WIRE_LINE_MAX);
        memcpy(answer->body, comm_last_error(), length);
    }
    return ANSWER_HEAD + length;
}

/* The status of an answer of `size` bytes. After a failure, `line` has the cause. */
static inline comm_status_t answer_read(const answer_t *answer, size_t size, char line[WIRE_LINE_MAX])
{
    if (size < ANSWER_HEAD || size > sizeof *answer || answer->status > COMM_OK || answer->status < INT32_MIN) {
        snprintf(line, WIRE_LINE_MAX, "the answer is malformed");
        return COMM_ERR_IO;
    }
    if (answer->status != COMM_OK)
        snprintf(line, WIRE_LINE_MAX, "%.*s", (int)(size - ANSWER_HEAD), answer->body);
    return (comm_status_t)answer->status;
}

static inline bool wire_fits(uint64_t offset, uint64_t length, uint64_t whole)
{
    return offset <= whole && length <= whole - offset;
}

#endif
