/* What a running job can ask of its launcher: more processes, and a place to leave an address. These need a launcher
 * that serves them through PMIx, as commrun does; with any other they give COMM_ERR_UNSUPPORTED. */
#ifndef COMM_LAUNCH_H
#define COMM_LAUNCH_H

#include <comm/status.h>

COMM_BEGIN_DECLS

typedef struct {
    const char *const *command; /* the program, its arguments, and NULL; a name with no slash is looked for in PATH */
    int ranks;
    const char *directory;   /* where it starts, and where a relative program is; NULL for the caller's */
    const char *hosts;       /* a list with commas, or NULL for the launcher's choice */
    const void *reserved[4]; /* NULL */
} comm_program_t;

/*
 * Starts the programs as one new job, with their ranks in that order, and returns once that has called
 * comm_join_parent. Collective over `group`; only rank 0's programs are read. `joined` is as from comm_accept, with
 * `group` first. A process that no launcher has started runs commrun for this.
 * These leave `group` usable, and come to every member alike, as do the errors of comm_accept:
 * - COMM_ERR_IO: a program cannot be started, there or at all.
 * - COMM_ERR_PEER_FAILED: one of the new ranks ended before it had joined.
 * - COMM_ERR_TIMEOUT: they had not joined after COMM_INIT_TIMEOUT.
 * - COMM_ERR_LIMIT: the launcher has no room for so many.
 */
comm_status_t comm_spawn(comm_group_t *group, size_t count, const comm_program_t *programs, comm_group_t **joined);

/* The other side of comm_spawn, collective over the world group. `joined` is NULL if the job was not spawned, or has
 * made this call before. Errors: those of comm_connect. */
comm_status_t comm_join_parent(comm_context_t *context, comm_group_t **joined);

/* Local. Gives `name`, of 1 to 500 bytes, a value that the launcher's other jobs see too; NULL takes it away.
 * Errors: COMM_ERR_INVALID if it has a value already, or has none to take away; COMM_ERR_TIMEOUT. */
comm_status_t comm_publish(comm_context_t *context, const char *name, const char *value);

/* Local. Copies the value with its terminator, or gives COMM_PENDING if there is none now.
 * Errors: COMM_ERR_TRUNCATED, which writes nothing; COMM_ERR_TIMEOUT. */
comm_status_t comm_lookup(comm_context_t *context, const char *name, size_t capacity, char *value);

COMM_END_DECLS

#endif
