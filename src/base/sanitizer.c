#include "base/sanitizer.h"

#include <stdatomic.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>

/* Each is NULL unless the program has that sanitizer. */
#define IF_PRESENT __attribute__((weak, visibility("default")))
/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the sanitizers choose these names. */
IF_PRESENT void __tsan_acquire(void *address);
IF_PRESENT void __lsan_disable(void);
IF_PRESENT void __lsan_ignore_object(const void *block);
IF_PRESENT int __sanitizer_install_malloc_and_free_hooks(void (*on_malloc)(const volatile void *, size_t),
                                                         void (*on_free)(const volatile void *));
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */

static _Atomic(const char *) excused_name;

bool sanitizer_checks_threads(void)
{
    return __tsan_acquire != NULL;
}

/* Only a thread can excuse itself, and this is the one place where another library's thread runs our code in time. It
 * is known by its name, which a thread inherits. */
static void on_malloc(const volatile void *block, size_t size)
{
    const char *excused = excused_name;
    char name[16] = "";

    (void)size;
    if (excused && prctl(PR_GET_NAME, name) == 0 && strcmp(name, excused) == 0) {
        __lsan_ignore_object((const void *)block);
        __lsan_disable();
    }
}

static void on_free(const volatile void *block)
{
    (void)block;
}

void sanitizer_excuse_begin(const char *name)
{
    static bool hooked;

    prctl(PR_SET_NAME, name);
    if (!__lsan_disable || !__sanitizer_install_malloc_and_free_hooks)
        return;
    excused_name = name;
    hooked = hooked || __sanitizer_install_malloc_and_free_hooks(on_malloc, on_free);
}

void sanitizer_excuse_end(void)
{
    excused_name = NULL;
}
