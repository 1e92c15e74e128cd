/*
 * Segments are System V shared memory, marked for removal as soon as they are attached: others can still attach them
 * by id, nothing outlives the last user, and the size of /dev/shm does not matter. A doorbell is a datagram socket in
 * the abstract namespace, which also shows whether its owner is still there.
 */
#include "transport/host.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/error.h"
#include "base/system.h"
#include "transport/net.h"

#define PRIVATE_SEGMENT UINT64_MAX

typedef struct {
    host_t host;
    int doorbell_fd;
    int probe_fd; /* a connected socket hears only its partner, so the doorbell cannot do the probing */
} node_t;

static int open_socket(void)
{
    return socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static socklen_t doorbell_address(uint64_t doorbell, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    const int length = snprintf(address->sun_path + 1, sizeof address->sun_path - 1, "libcomm-%016" PRIx64, doorbell);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

static void keep_to_ourselves(const segment_t *segment)
{
    madvise(segment->base, segment->length, MADV_DONTFORK);
    madvise(segment->base, segment->length, MADV_DONTDUMP);
}

static comm_status_t segment_create(host_t *host, size_t length, bool sparse, segment_t *segment)
{
    const int id = shmget(IPC_PRIVATE, length, IPC_CREAT | 0600 | (sparse ? SHM_NORESERVE : 0));
    void *base;
    int code;

    (void)host;
    if (id >= 0) {
        base = shmat(id, NULL, 0);
        code = errno;
        shmctl(id, IPC_RMID, NULL);
    } else {
        /* Private memory still serves a process that shares nothing; a peer that tries to attach it says why not. */
        base = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | (sparse ? MAP_NORESERVE : 0), -1,
                    0);
        code = errno;
    }
    if (base == MAP_FAILED)
        return error_from_errno(code, "mapping shared memory");
    *segment = (segment_t){.base = base, .length = length, .name = id >= 0 ? (uint64_t)id : PRIVATE_SEGMENT};
    if (sparse)
        keep_to_ourselves(segment);
    return COMM_OK;
}

static comm_status_t segment_attach(host_t *host, uint64_t name, segment_t *segment)
{
    struct shmid_ds facts;

    (void)host;
    if (name > INT_MAX)
        return error_set(COMM_ERR_UNREACHABLE, "its owner could get no System V shared memory (see ipcs -l)");
    void *base = shmat((int)name, NULL, 0);
    if (base == MAP_FAILED && (errno == EINVAL || errno == EIDRM))
        return error_set(COMM_ERR_PEER_FAILED, "the segment is gone, with all who used it");
    if (base == MAP_FAILED)
        return error_from_errno(errno, "shmat");
    if (shmctl((int)name, IPC_STAT, &facts) != 0) {
        const comm_status_t status = error_from_errno(errno, "shmctl");
        shmdt(base);
        return status;
    }
    *segment = (segment_t){.base = base, .length = facts.shm_segsz, .name = name};
    keep_to_ourselves(segment);
    return COMM_OK;
}

/* System V attaches only whole segments. The part is moved next to other mappings so that it shares their page tables,
 * and does not split the range that the next segment is attached in. */
static void segment_narrow(host_t *host, segment_t *segment, size_t offset, size_t length)
{
    char *const whole = segment->base;
    char *part = whole + offset;
    void *place = mmap(NULL, length, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    (void)host;
    if (offset)
        munmap(whole, offset);
    if (offset + length < segment->length)
        munmap(part + length, segment->length - offset - length);
    /* Not by libc's mremap: UCX 1.13 hooks that, and passes on a stray value in place of the target. */
    if (place != MAP_FAILED && syscall(SYS_mremap, part, length, length, MREMAP_MAYMOVE | MREMAP_FIXED, place) != -1)
        part = place;
    segment->base = part;
    segment->length = length;
}

/* Unmapping a System V segment detaches it, and unlike shmdt works on one that was narrowed. */
static void segment_detach(host_t *host, segment_t *segment)
{
    (void)host;
    munmap(segment->base, segment->length);
    segment->base = NULL;
}

static void segment_discard(host_t *host, void *pages, size_t length)
{
    (void)host;
    if (madvise(pages, length, MADV_REMOVE) != 0)
        explicit_bzero(pages, length);
}

static void doorbell_ring(host_t *host, uint64_t doorbell)
{
    struct sockaddr_un address;
    const socklen_t length = doorbell_address(doorbell, &address);
    const struct sockaddr *to = (const struct sockaddr *)&address;

    if (sendto(CONTAINER_OF(host, node_t, host)->doorbell_fd, "", 1, MSG_NOSIGNAL, to, length) >= 0 || errno != EAGAIN)
        return;
    /* Rings that others have not read yet count against our socket. If a fresh one is refused too, the doorbell's own
     * queue is full, and so it has rung. */
    const int spare = open_socket();
    if (spare >= 0) {
        sendto(spare, "", 1, MSG_NOSIGNAL, to, length);
        close(spare);
    }
}

static bool doorbell_alive(host_t *host, uint64_t doorbell)
{
    struct sockaddr_un address;
    const socklen_t length = doorbell_address(doorbell, &address);

    return connect(CONTAINER_OF(host, node_t, host)->probe_fd, (const struct sockaddr *)&address, length) == 0 ||
           errno != ECONNREFUSED;
}

static struct iovec remote_span(uint64_t address, size_t length)
{
    return (struct iovec){(void *)(uintptr_t)address, length}; // NOLINT(performance-no-int-to-ptr)
}

static comm_status_t process_read(host_t *host, const process_t *process, uint64_t address, void *to, size_t length)
{
    uint64_t stamp = 0;
    const struct iovec here[] = {{&stamp, sizeof stamp}, {to, length}};
    const struct iovec there[] = {remote_span(process->stamp_address, sizeof stamp), remote_span(address, length)};
    const ssize_t count = process_vm_readv((pid_t)process->pid, here, 2, there, 2, 0);

    (void)host;
    if (stamp != process->stamp)
        return COMM_ERR_ACCESS;
    return (size_t)count == sizeof stamp + length ? COMM_OK : COMM_ERR_IO;
}

static bool process_held(host_t *host, const process_t *process)
{
    (void)host;
    return system_is_held((pid_t)process->pid);
}

void host_allow_reads(void)
{
    prctl(PR_SET_PTRACER, getppid());
}

static const host_ops_t node_ops = {segment_create, segment_attach, segment_narrow, segment_detach, segment_discard,
                                    doorbell_ring,  doorbell_alive, process_read,   process_held};

static size_t longest_segment(void)
{
    struct shminfo limits;

    return shmctl(0, IPC_INFO, (struct shmid_ds *)(void *)&limits) < 0 ? SIZE_MAX : limits.shmmax;
}

static uint64_t host_identify(void)
{
    static const char *const spaces[] = {"/proc/self/ns/ipc", "/proc/self/ns/net"};
    uint64_t id = system_boot_id();

    for (size_t i = 0; i < COUNT_OF(spaces); i++) {
        struct stat space;
        if (stat(spaces[i], &space) == 0)
            id = hash_mix(id, space.st_ino);
    }
    return hash_mix(id, geteuid());
}

host_place_t host_locate(void)
{
    char name[HOST_NAME_MAX + 1] = "";

    gethostname(name, sizeof name);
    return (host_place_t){.name = hash_text(net_identify(), name), .memory = host_identify()};
}

comm_status_t host_open(host_t **host)
{
    struct sockaddr_un address;
    node_t *node = malloc(sizeof *node);

    if (!node)
        return error_set(COMM_ERR_NO_MEMORY, "out of memory");
    *node = (node_t){.host = {.ops = &node_ops, .id = host_identify(), .segment_max = longest_segment()},
                     .doorbell_fd = -1,
                     .probe_fd = -1};
    comm_status_t status = system_random(&node->host.doorbell, sizeof node->host.doorbell);
    if (status == COMM_OK) {
        node->host.doorbell |= 1;
        node->host.process = (process_t){(uint64_t)getpid(), node->host.doorbell, (uintptr_t)&node->host.doorbell};
        node->doorbell_fd = open_socket();
        node->probe_fd = open_socket();
        const socklen_t length = doorbell_address(node->host.doorbell, &address);
        if (node->doorbell_fd < 0 || node->probe_fd < 0 ||
            bind(node->doorbell_fd, (struct sockaddr *)&address, length) != 0)
            status = error_from_errno(errno, "opening the wake-up socket");
    }
    if (status != COMM_OK) {
        host_close(&node->host);
        return status;
    }
    *host = &node->host;
    return COMM_OK;
}

void host_disown(host_t *host)
{
    node_t *node = CONTAINER_OF(host, node_t, host);

    if (node->doorbell_fd >= 0)
        close(node->doorbell_fd);
    if (node->probe_fd >= 0)
        close(node->probe_fd);
    node->doorbell_fd = node->probe_fd = -1;
}

void host_close(host_t *host)
{
    host_disown(host);
    free(CONTAINER_OF(host, node_t, host));
}

int host_fd(const host_t *host)
{
    return CONTAINER_OF(host, const node_t, host)->doorbell_fd;
}

void host_clear_doorbell(host_t *host)
{
    struct mmsghdr rings[16] = {0};

    recvmmsg(host_fd(host), rings, COUNT_OF(rings), 0, NULL);
}
