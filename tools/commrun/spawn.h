/* One rank as a process group that cannot outlive commrun. */
#ifndef COMMRUN_SPAWN_H
#define COMMRUN_SPAWN_H

#include <sched.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    pid_t pid; /* 0 when not running */
    bool tied; /* the group dies when `tether` closes; this may outlast the rank itself */
    int tether[2];
} child_t;

typedef struct {
    char **command, **environment;
    const char *directory; /* NULL for ours */
    bool reads_input;
    int output[2];   /* its stdout and stderr */
    cpu_set_t *cpus; /* NULL for no binding */
    size_t cpus_size;
} spawn_params_t;

/* Notes the signal mask and descriptor limit that ranks are to get, and raises our own limit. */
void spawn_remember_origin(void);
/* Returns 0 or an errno. Only the main thread may call it, since the rank dies with the thread that forked it. */
int spawn_start(const spawn_params_t *params, child_t *process, bool *exec_failed);
/* To the whole group. */
void spawn_signal(const child_t *process, int number);
/* For a rank that has ended: kills what remains of its group, or else lets that outlive commrun. Once is enough. */
void spawn_release(child_t *process, bool kill_group);

#endif
