/* For a program that shows that some code neither allocates nor makes a system call. It replaces malloc. */
#ifndef TESTS_FORBID_H
#define TESTS_FORBID_H

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "job.h"

static bool forbidden;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-inconsistent-declaration-parameter-name)
 */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

static void *allowed(void *memory)
{
    if (forbidden)
        syscall(SYS_exit_group, 3);
    return memory;
}

void *malloc(size_t size)
{
    return allowed(__libc_malloc(size));
}

void *calloc(size_t count, size_t size)
{
    return allowed(__libc_calloc(count, size));
}

void *realloc(void *old, size_t size)
{
    return allowed(__libc_realloc(old, size));
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return allowed(__libc_memalign(alignment, size));
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-inconsistent-declaration-parameter-name)
 */

/* From here on an allocation exits with 3, and any system call kills the process, but for an exit, the clock, and the
 * ppoll with which a tick looks for comm-top. */
static void forbid(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 3, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ppoll, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clock_gettime, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){JOB_COUNT(rules), rules}) == 0);
    forbidden = true;
}

#endif
