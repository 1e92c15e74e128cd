/* commrun starts the ranks of a job on this node. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "job.h"

/* Otherwise one of our own descriptors would take the place of a closed standard one. */
static void fill_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
            exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
    static options_t options;

    fill_standard_descriptors();
    options_parse(argc, argv, &options);
    /* Not exit: the PMIx server's threads are still running; see server.h. */
    _exit(job_run(&options));
}
