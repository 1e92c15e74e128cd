/* Joining other jobs: what the rest of the core needs of it. join.c has the public calls, and rounds.h the protocol. */
#ifndef CORE_JOIN_JOIN_H
#define CORE_JOIN_JOIN_H

/* The listeners of a context, and its joins that are under way. */
typedef struct joins joins_t;

/* After the engine has gone. Closes the listeners that are left. Does nothing for NULL. */
void joins_destroy(joins_t *joins);

#endif
