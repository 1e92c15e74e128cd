#include "quirks.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>

/* The dynamic linker then binds PMIx's calls of `name` to our function. commrun itself makes no such call. */
#define REPLACES(name) __asm__(#name) __attribute__((visibility("default")))

ssize_t quirks_send(int fd, const void *bytes, size_t length, int flags) REPLACES(send);
int quirks_accept(int fd, struct sockaddr *address, socklen_t *length) REPLACES(accept);

/* If its answer to a rank's greeting cannot be sent, PMIx frees the record of that rank and goes on using it. So the
 * send succeeds, and PMIx learns of the death at its next read, which it handles well.
 * PMIx: 4.2.2.
 * Test: launch.jobs.death_in_greeting. */
ssize_t quirks_send(int fd, const void *bytes, size_t length, int flags)
{
    const ssize_t sent = sendto(fd, bytes, length, flags | MSG_NOSIGNAL, NULL, 0);

    return sent < 0 && (errno == EPIPE || errno == ECONNRESET) ? (ssize_t)length : sent;
}

/* PMIx accepts connections while we fork, so a rank would inherit those of earlier ranks.
 * Test: launch.jobs.descriptors. */
int quirks_accept(int fd, struct sockaddr *address, socklen_t *length)
{
    return accept4(fd, address, length, SOCK_CLOEXEC);
}

static void on_libevent_log(int severity, const char *text)
{
    enum {
        LIBEVENT_ERROR = 3
    };

    if (severity >= LIBEVENT_ERROR)
        fprintf(stderr, "commrun: libevent: %s\n", text);
}

/* PMIx closes the socket of a rank that has died before it stops watching it, and its libevent then warns. */
void quirks_quieten_libevent(void)
{
    void (*set_log)(void (*log)(int severity, const char *text));

    *(void **)&set_log = dlsym(RTLD_DEFAULT, "event_set_log_callback");
    if (set_log)
        set_log(on_libevent_log);
}
