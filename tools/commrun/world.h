/*
 * A world: the ranks of the command line, or those of one spawn. To PMIx it is a namespace.
 *
 * PMIx's thread registers it and hands it to the main thread, which runs its ranks and then retires it.
 */
#ifndef COMMRUN_WORLD_H
#define COMMRUN_WORLD_H

#include <pmix_server.h>
#include <stdatomic.h>

#include "base/list.h"
#include "options.h"
#include "spawn.h"

typedef enum {
    CLIENT_ABSENT, /* it has never connected to the server */
    CLIENT_CONNECTED,
    CLIENT_FINALIZED
} client_state_t;

typedef struct {
    child_t process;
    _Atomic client_state_t state;
    variables_t contact; /* what it needs to connect; freed once it has been started */
} rank_t;

typedef struct world {
    int number; /* 0 for the command line's */
    int size;
    rank_t *ranks;
    program_t *programs;
    size_t program_count;
    pmix_nspace_t name;
    pmix_status_t status; /* of its registration */

    /* Of a spawn: who waits to hear whether the ranks have been started. `programs` lasts until then. */
    pmix_spawn_cbfunc_t answer;
    void *answer_arg;

    /* The main thread's. */
    list_t sibling;
    int started, running;
    bool stillborn; /* a spawned rank ended before it had connected, so the parent gets an error */

    /* PMIx's thread's. */
    list_t registered;
    int clients; /* registered so far */
    pmix_data_array_t description;
} world_t;

/* Before the first world. */
bool worlds_open(const options_t *options);
/* Readable when worlds_take has one. */
int worlds_fd(void);
/* The next whose registration has ended, or NULL. */
world_t *worlds_take(void);
/* Only on PMIx's thread. NULL if it has been retired. */
world_t *worlds_find(const char *name);

/* Starts to register a world of these programs. `answer` is NULL for the command line's. False if out of memory. */
bool world_begin(program_t *programs, size_t count, pmix_spawn_cbfunc_t answer, void *answer_arg);
/* Frees it, soon. */
void world_retire(world_t *world);

/* Ours, plus the user's variables and what that rank needs to connect. NULL when out of memory. */
char **world_take_environment(world_t *world, int rank, const options_t *options, const program_t *program);
void world_free_environment(char **environment);

#endif
