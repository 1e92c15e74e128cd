#include "preload.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static bool read_at(int fd, void *to, size_t length, size_t offset)
{
    return pread(fd, to, length, (off_t)offset) == (ssize_t)length;
}

/* Whether an ELF file's dynamic section has a DT_NEEDED entry for the standard ABI's library. */
static bool needs_standard_abi(int fd)
{
    static const char wanted[] = "libmpi_abi.so";
    ElfW(Ehdr) file;
    ElfW(Shdr) dynamic = {0}, strings;
    ElfW(Dyn) entry;
    char name[sizeof wanted - 1];

    if (!read_at(fd, &file, sizeof file, 0) || memcmp(file.e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    for (size_t i = 0; dynamic.sh_type != SHT_DYNAMIC; i++)
        if (i == file.e_shnum || !read_at(fd, &dynamic, sizeof dynamic, file.e_shoff + i * sizeof dynamic))
            return false;
    if (!read_at(fd, &strings, sizeof strings, file.e_shoff + dynamic.sh_link * sizeof strings))
        return false;
    for (size_t at = 0; at < dynamic.sh_size && read_at(fd, &entry, sizeof entry, dynamic.sh_offset + at);
         at += sizeof entry)
        if (entry.d_tag == DT_NEEDED && read_at(fd, name, sizeof name, strings.sh_offset + entry.d_un.d_val) &&
            memcmp(name, wanted, sizeof name) == 0)
            return true;
    return false;
}

/* Whether the program names the standard ABI's library itself. `directory` is where it starts, or NULL. */
static bool wants_standard_abi(const char *program, const char *directory)
{
    const bool searched = !strchr(program, '/');
    const char *folders = searched ? getenv("PATH") : program[0] == '/' ? "/" : directory ? directory : ".";
    int fd = -1;

    for (size_t length; fd < 0 && folders && *folders; folders += length + (folders[length] == ':')) {
        char path[2 * PATH_MAX];

        length = strcspn(folders, searched ? ":" : "");
        snprintf(path, sizeof path, "%.*s/%s", (int)length, folders, program);
        fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    }
    if (fd < 0)
        return false;
    const bool wanted = needs_standard_abi(fd);
    close(fd);
    return wanted;
}

bool preload_choose(const options_t *options, program_t *program, char why[PRELOAD_WHY_MAX])
{
    /* As in an installation, and as in the build tree. */
    static const char *const steps[] = {COMMRUN_BIN_TO_LIB, "../lib"};
    static char libraries[2][PATH_MAX];

    if (!options->mpi)
        return true;
    const bool standard_abi = options->standard_abi || wants_standard_abi(program->command[0], program->directory);
    char *library = libraries[standard_abi];
    char self[PATH_MAX], path[2 * PATH_MAX] = "commrun's own path";
    const char *folder = realpath("/proc/self/exe", self) ? dirname(self) : NULL;

    for (size_t i = 0; folder && i < COUNT_OF(steps); i++) {
        snprintf(path, sizeof path, "%s/%s/comm/%s", folder, steps[i],
                 standard_abi ? "abi/libmpi_abi.so.1" : "mpich/libmpi.so.12");
        if (!realpath(path, library))
            continue;
        program->mpi_library = library;
        /* The loader would skip it with a warning, and the program would run on its own MPI. */
        snprintf(why, PRELOAD_WHY_MAX, "LD_PRELOAD cannot hold '%s'; move libcomm to a path with no blank or colon",
                 library);
        return !strpbrk(library, " :");
    }
    snprintf(why, PRELOAD_WHY_MAX, "cannot find %s", path);
    return false;
}
