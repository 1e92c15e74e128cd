/* Workarounds for what UCX does to the whole process: its signals, its thread, its log and its limits. */
#include <dlfcn.h>
#include <errno.h>
#include <gnu/lib-names.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucm/api/ucm.h>
#include <ucs/debug/debug.h>
#include <unistd.h>

#include "base/sanitizer.h"
#include "transport/ucx/quirks.h"

enum {
    START_DESCRIPTORS = 16 /* enough to start a device */
};

static atomic_int contexts;
static _Atomic pid_t opener;

static bool handled_by_ucs(int number)
{
    struct sigaction action;
    Dl_info handler, ucs;

    return sigaction(number, NULL, &action) == 0 && dladdr((void *)action.sa_handler, &handler) &&
           dladdr((void *)ucs_debug_disable_signal, &ucs) && handler.dli_fbase == ucs.dli_fbase;
}

/* UCS installs signal handlers as it loads, just before us. We remove those that the user did not ask for.
 * UCX: SIGHUP 1.13 to 1.22; the faults before 1.20.
 * Test: quirks/ucx_holds_no_signal_and_its_thread_takes_none. */
__attribute__((constructor)) static void return_signals(void)
{
    static const int faults[] = {SIGILL, SIGSEGV, SIGBUS, SIGFPE};

    if (!getenv("UCX_DEBUG_SIGNO") && handled_by_ucs(SIGHUP))
        ucs_debug_disable_signal(SIGHUP);
    if (getenv("UCX_HANDLE_ERRORS") || getenv("UCX_ERROR_SIGNALS"))
        return;
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        if (handled_by_ucs(faults[i]))
            ucs_debug_disable_signal(faults[i]);
}

/* UCM rewrites the start of libc's memory calls as it loads, just before us. An ending thread makes such calls after
 * ThreadSanitizer has let go of it, and crashes on the hook's lock. UCM cannot undo the hooks, so we drop the rewritten
 * pages, which the kernel then reads from libc's file again. The result is that of UCX_MEM_EVENTS=no.
 * UCX: 1.13 to 1.22.
 * Test: thread in tests/guest/sanitized.sh. */
__attribute__((constructor)) static void unhook_for_thread_sanitizer(void)
{
    static const char *const hooked[] = {"mmap", "munmap", "mremap", "shmat", "shmdt", "sbrk", "brk", "madvise"};
    const size_t patch_max = 32, page = (size_t)sysconf(_SC_PAGESIZE);
    void *libc = sanitizer_checks_threads() && ucm_global_opts.enable_events ? dlopen(LIBC_SO, RTLD_LAZY) : NULL;

    if (!libc)
        return;
    ucm_global_opts.enable_events = 0;
    for (size_t i = 0; i < COUNT_OF(hooked); i++) {
        const uintptr_t start = (uintptr_t)dlsym(libc, hooked[i]);

        if (start)
            syscall(SYS_madvise, start - start % page, start % page + patch_max, MADV_DONTNEED);
    }
    dlclose(libc);
}

/* Out of descriptors, UCX blames the device or aborts, and has no status that names the limit.
 * UCX: 1.13 to 1.22.
 * Test: few_descriptors and no_descriptors in tests/failure/process.c. */
static bool lacks_descriptors(int wanted)
{
    int fds[START_DESCRIPTORS];
    int count = 0;

    while (count < wanted && (fds[count] = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)) >= 0)
        count++;
    const bool lacking = count < wanted && errno == EMFILE;
    while (count > 0)
        close(fds[--count]);
    return lacking;
}

bool quirks_explain_limit(ucs_status_t status, const char *what)
{
    return status != UCS_ERR_NO_MEMORY && lacks_descriptors(1) && error_from_errno(EMFILE, what) != COMM_OK;
}

comm_status_t quirks_start_begin(sigset_t *saved)
{
    sigset_t all;

    /* In a forked child UCX counts on its thread, which did not survive the fork, and hangs.
     * UCX: 1.13 to 1.22.
     * Test: quirks/a_child_forked_with_a_device_open_is_told_why_it_gets_none. */
    if (contexts && opener != getpid())
        return error_set(COMM_ERR_UNSUPPORTED,
                         "UCX was in use when this process was forked, and so cannot start in it; "
                         "call exec, or fork before any network lane is open");
    opener = getpid();
    if (lacks_descriptors(START_DESCRIPTORS))
        return error_from_errno(EMFILE, "starting UCX");
    /* UCX's thread inherits the mask of the thread that starts it, and would take the program's signals.
     * UCX: 1.13 to 1.22.
     * Test: quirks/ucx_holds_no_signal_and_its_thread_takes_none. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, saved);
    return COMM_OK;
}

void quirks_start_end(const sigset_t *saved)
{
    pthread_sigmask(SIG_SETMASK, saved, NULL);
}

void quirks_count_contexts(int change)
{
    contexts += change;
}

/* UCX's log lines have no identifiers, so they are known by the private function that writes them. */
quirks_log_t quirks_log_classify(const char *function, ucs_log_level_t level)
{
    /* Its own thread warns of a peer that left between connecting and being accepted, which is routine.
     * UCX: 1.13 to 1.22.
     * Test: quirks/a_caller_that_left_before_it_was_accepted_is_not_reported. */
    if (level == UCS_LOG_LEVEL_WARN && strcmp(function, "uct_tcp_cm_handle_incoming_conn") == 0)
        return QUIRKS_LOG_DROP;
    /* A misspelt UCX_* variable is reported only in the log, and the user has to see that.
     * UCX: 1.13 to 1.22.
     * Test: quirks/a_misspelt_ucx_variable_is_reported. */
    return strstr(function, "config_parser") ? QUIRKS_LOG_SHOW : QUIRKS_LOG_USUAL;
}
