/* Finalizes only while the process exits: from a "handler" that is older than comm_init, or from a "destructor". */
#include "job.h"

static job_t job;
static bool by_destructor;

static void finish(void)
{
    OK(comm_barrier(job.world));
    OK(comm_finalize(job.context));
    puts("finalized");
}

__attribute__((destructor)) static void unload(void)
{
    if (by_destructor)
        finish();
}

int main(int argc, char **argv)
{
    by_destructor = strcmp(argv[argc - 1], "destructor") == 0;
    CHECK(by_destructor || atexit(finish) == 0);
    job = job_start(NULL);
    return 0;
}
