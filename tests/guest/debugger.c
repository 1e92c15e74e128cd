/* debugger start|attach COMMAND...: runs the command and, on rank 1, holds it under ptrace once it stops itself. It is
 * traced from its start, or only from then on. */
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "job.h"

enum {
    HOLD_MS = 1500
};

static int wait_for(pid_t child)
{
    int status;

    CHECK(waitpid(child, &status, WUNTRACED) == child);
    return status;
}

int main(int argc, char **argv)
{
    const char *rank = getenv("PMIX_RANK");

    CHECK(argc > 2 && rank);
    const bool from_start = strcmp(argv[1], "start") == 0;
    const pid_t child = strcmp(rank, "1") == 0 ? fork() : 0;
    if (child == 0) {
        CHECK(strcmp(rank, "1") != 0 || !from_start || ptrace(PTRACE_TRACEME, 0, 0, 0) == 0);
        CHECK(execvp(argv[2], argv + 2) == 0);
    }
    if (from_start) {
        /* Passing the signal on stops the other threads too. */
        CHECK(WSTOPSIG(wait_for(child)) == SIGTRAP && ptrace(PTRACE_CONT, child, 0, 0) == 0);
        CHECK(WSTOPSIG(wait_for(child)) == SIGSTOP && ptrace(PTRACE_CONT, child, 0, SIGSTOP) == 0);
    } else {
        CHECK(WIFSTOPPED(wait_for(child)) && ptrace(PTRACE_SEIZE, child, 0, 0) == 0);
    }
    CHECK(WIFSTOPPED(wait_for(child)));
    job_sleep(HOLD_MS);
    CHECK(ptrace(PTRACE_DETACH, child, 0, 0) == 0 && kill(child, SIGCONT) == 0);
    int status;
    CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status));
    return WEXITSTATUS(status);
}
