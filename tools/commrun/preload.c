#include "preload.h"

#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "options.h"

const char *preload_find_mpi(void)
{
    /* As in an installation, and as in the build tree. */
    static const char *const steps[] = {COMMRUN_BIN_TO_LIB, "../lib"};
    static char library[PATH_MAX];
    char self[PATH_MAX], path[2 * PATH_MAX] = "commrun's own path";
    const char *folder = realpath("/proc/self/exe", self) ? dirname(self) : NULL;

    for (size_t i = 0; folder && i < COUNT_OF(steps); i++) {
        snprintf(path, sizeof path, "%s/%s/comm/mpich/libmpi.so.12", folder, steps[i]);
        if (!realpath(path, library))
            continue;
        /* The loader would skip it with a warning, and the program would run on its own MPI. */
        if (strpbrk(library, " :"))
            options_refuse("--mpi: LD_PRELOAD cannot hold '%s'; move libcomm to a path with no blank or colon",
                           library);
        return library;
    }
    options_refuse("--mpi: cannot find %s", path);
}
