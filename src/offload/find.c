/* Finding the comm-offloadd executable. */
#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

#include "offload/handles.h"

/* The folder is the first `length` bytes of `folder`. */
static bool is_in(const char *folder, size_t length, const char *step, char path[PATH_MAX])
{
    return snprintf(path, PATH_MAX, "%.*s/%s/comm-offloadd", (int)length, folder, step) < PATH_MAX &&
           access(path, X_OK) == 0;
}

/* Relative to a folder of libraries: first as in an installation, then as in the build tree. */
static bool is_beside(const char *libraries, size_t length, char path[PATH_MAX])
{
    if (is_in(libraries, length, OFFLOAD_LIB_TO_BIN, path))
        return true;
    return is_in(libraries, length, "../bin", path);
}

static bool is_beside_this_library(char path[PATH_MAX])
{
    Dl_info self;
    const char *name = dladdr((void *)find_offloadd, &self) ? strrchr(self.dli_fname, '/') : NULL;

    return name && strstr(name, "libcomm-offload") && is_beside(self.dli_fname, (size_t)(name - self.dli_fname), path);
}

/* Linking the archive puts its folder on the program's run path, which the loader lists here. */
static bool is_beside_the_run_path(char path[PATH_MAX])
{
    void *program = dlopen(NULL, RTLD_LAZY);
    Dl_serinfo size;
    bool found = false;

    if (!program)
        return false;
    Dl_serinfo *list = dlinfo(program, RTLD_DI_SERINFOSIZE, &size) == 0 ? malloc(sizeof size + size.dls_size) : NULL;
    if (list) {
        *list = size;
        const Dl_serpath *folders = list->dls_serpath;
        if (dlinfo(program, RTLD_DI_SERINFO, list) == 0)
            for (unsigned i = 0; i < list->dls_cnt && !found; i++)
                found =
                    folders[i].dls_name[0] == '/' && is_beside(folders[i].dls_name, strlen(folders[i].dls_name), path);
    }
    free(list);
    dlclose(program);
    return found;
}

static bool is_on_the_path(char path[PATH_MAX])
{
    for (const char *rest = getenv("PATH"); rest && *rest; rest += strspn(rest, ":")) {
        const size_t length = strcspn(rest, ":");
        if (*rest == '/' && is_in(rest, length, ".", path))
            return true;
        rest += length;
    }
    return false;
}

comm_status_t find_offloadd(char path[PATH_MAX])
{
    if (is_beside_this_library(path) || is_beside_the_run_path(path) || is_on_the_path(path))
        return COMM_OK;
    return offload_fail(COMM_ERR_IO, "comm-offloadd is neither installed beside the library nor on PATH");
}
