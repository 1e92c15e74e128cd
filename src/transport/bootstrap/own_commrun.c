/* Spawning from a process that no launcher has started: it runs commrun as its child. That ends when the new job
 * does, or any rank of it fails. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/system.h"
#include "transport/bootstrap/kinds.h"
#include "transport/bootstrap/launcher.h"

typedef struct {
    launch_t base;
    pid_t pid;
    pthread_mutex_t lock; /* so that the process is not reaped, and its number reused, while it is signalled */
    bool ended, closed;
    int exit_status;
} child_t;

enum {
    STATUS_USAGE = 2,
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127,
    WORDS_OF_JOB = 6,
    WORDS_OF_PROGRAM = 8 /* at most, besides its command */
};

typedef char number_t[sizeof "-2147483648"];

/* With the lock held, which it releases. */
static void free_if_over(child_t *child)
{
    const bool over = child->ended && child->closed;

    pthread_mutex_unlock(&child->lock);
    if (over)
        free(child);
}

static void *reap(void *arg)
{
    child_t *child = arg;
    siginfo_t end = {0};

    while (waitid(P_PID, (id_t)child->pid, &end, WEXITED | WNOWAIT) < 0 && errno == EINTR)
        continue;
    pthread_mutex_lock(&child->lock);
    if (end.si_pid)
        waitpid(child->pid, NULL, WNOHANG);
    child->ended = true;
    child->exit_status = end.si_code == CLD_EXITED ? end.si_status : 0;
    free_if_over(child);
    return NULL;
}

static comm_status_t check(launch_t *launch)
{
    child_t *child = CONTAINER_OF(launch, child_t, base);

    pthread_mutex_lock(&child->lock);
    const bool ended = child->ended;
    const int status = child->exit_status;
    pthread_mutex_unlock(&child->lock);
    if (status == STATUS_USAGE || status == STATUS_CANNOT_RUN || status == STATUS_NOT_FOUND)
        return error_set(COMM_ERR_IO, "cannot start the programs; commrun has said why, and ended with status %d",
                         status);
    return ended ? launch_ended() : COMM_OK;
}

static void close_launch(launch_t *launch, bool joined)
{
    child_t *child = CONTAINER_OF(launch, child_t, base);

    pthread_mutex_lock(&child->lock);
    if (!joined && !child->ended)
        kill(child->pid, SIGTERM);
    child->closed = true;
    free_if_over(child);
}

/* The one that was installed with this library, or else the one in PATH. */
static void find_commrun(char path[PATH_MAX])
{
    static const char *const steps[] = {"../bin", "../../bin"};
    Dl_info self;
    const char *slash = dladdr(steps, &self) && self.dli_fname ? strrchr(self.dli_fname, '/') : NULL;

    for (size_t i = 0; slash && i < COUNT_OF(steps); i++) {
        snprintf(path, PATH_MAX, "%.*s/%s/commrun", (int)(slash - self.dli_fname), self.dli_fname, steps[i]);
        if (access(path, X_OK) == 0)
            return;
    }
    snprintf(path, PATH_MAX, "commrun");
}

/* Returns where the next word goes, or NULL if commrun would misread these. Only the last program can follow --. */
static const char **add_program(const char **word, const comm_program_t *program, number_t ranks, bool last)
{
    snprintf(ranks, sizeof(number_t), "%d", program->ranks);
    *word++ = "-n";
    *word++ = ranks;
    if (program->directory) {
        *word++ = "-wdir";
        *word++ = program->directory;
    }
    if (program->hosts) {
        *word++ = "-host";
        *word++ = program->hosts;
    }
    if (last)
        *word++ = "--";
    for (const char *const *given = program->command; *given; given++) {
        if (!last && (strcmp(*given, ":") == 0 || program->command[0][0] == '-'))
            return NULL;
        *word++ = *given;
    }
    *word++ = last ? NULL : ":";
    return word;
}

/* Returns an errno. The program keeps the standard input. */
static int run(const char **words, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);

    if (error)
        return error;
    error = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (!error)
        error = posix_spawnp(pid, words[0], &actions, NULL, (char *const *)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static comm_status_t start(const launch_params_t *params, const char **words, number_t *numbers, child_t *child)
{
    char path[PATH_MAX];
    const char *const head[] = {path, "--no-bind", "-genv", PARENT_VARIABLE, params->address};
    const char **word = words + COUNT_OF(head);
    pthread_t thread;

    find_commrun(path);
    memcpy(words, head, sizeof head);
    for (size_t i = 0; word && i < params->count; i++)
        word = add_program(word, &params->programs[i], numbers[i], i + 1 == params->count);
    if (!word)
        return error_set(COMM_ERR_UNSUPPORTED,
                         "with no launcher, only the last program may have \":\" as an argument or "
                         "a name that starts with a dash; start this job with commrun");
    int error = run(words, &child->pid);
    if (error)
        return error_set(COMM_ERR_UNSUPPORTED, "this job has no launcher, and commrun cannot be run: %s",
                         strerror(error));
    error = system_start_thread(&thread, reap, child);
    if (error) {
        kill(child->pid, SIGKILL);
        waitpid(child->pid, NULL, 0);
        return error_from_errno(error, "starting a thread");
    }
    pthread_detach(thread);
    return COMM_OK;
}

comm_status_t launch_own_commrun(const launch_params_t *params, launch_t **launch)
{
    size_t count = WORDS_OF_JOB + params->count * WORDS_OF_PROGRAM;

    for (size_t i = 0; i < params->count; i++)
        for (const char *const *word = params->programs[i].command; *word; word++)
            count++;
    const char **words = calloc(count, sizeof *words);
    number_t *numbers = calloc(params->count + 1, sizeof *numbers);
    child_t *child = malloc(sizeof *child);
    if (child)
        *child = (child_t){.base = {check, close_launch}, .lock = PTHREAD_MUTEX_INITIALIZER};
    const comm_status_t status = words && numbers && child ? start(params, words, numbers, child)
                                                           : error_set(COMM_ERR_NO_MEMORY, "out of memory");
    free(words);
    free(numbers);
    if (status == COMM_OK)
        *launch = &child->base;
    else
        free(child);
    return status;
}
