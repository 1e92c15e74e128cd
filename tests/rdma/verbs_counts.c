/* Stands in front of libibverbs, and of one call of UCX. */
#include "verbs_counts.h"

#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>

#undef ibv_reg_mr

#define COUNT(field, amount) __atomic_fetch_add(&counts.field, (long)(amount), __ATOMIC_RELAXED)
/* UCX loads its transports privately, where RTLD_NEXT does not look. */
#define ORIGINAL(library, function) ((__typeof__(function) *)dlsym(dlopen(library, RTLD_LAZY), #function))
#define VERBS(function) ORIGINAL("libibverbs.so.1", function)

static verbs_counts_t counts;
static uintptr_t watched_start, watched_end;
static struct ibv_context_ops provider; /* all devices of the guest have the same */

verbs_counts_t verbs_counts(void)
{
    return counts;
}

void verbs_watch(const void *buffer, size_t length)
{
    watched_start = (uintptr_t)buffer;
    watched_end = watched_start + length;
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova, unsigned access)
{
    struct ibv_mr *region = VERBS(ibv_reg_mr_iova2)(pd, addr, length, iova, access);

    if (region) {
        COUNT(registrations, 1);
        COUNT(registered_bytes, length);
        COUNT(watched_registrations, (uintptr_t)addr < watched_end && (uintptr_t)addr + length > watched_start);
    }
    return region;
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
    return ibv_reg_mr_iova2(pd, addr, length, (uintptr_t)addr, (unsigned)access);
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
    struct ibv_qp *qp = VERBS(ibv_create_qp)(pd, qp_init_attr);

    if (qp && qp->qp_type == IBV_QPT_RC) {
        COUNT(queue_pairs, 1);
        COUNT(queue_pairs_made, 1);
    }
    return qp;
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
    if (qp->qp_type == IBV_QPT_RC)
        COUNT(queue_pairs, -1);
    return VERBS(ibv_destroy_qp)(qp);
}

static void count_request(const struct ibv_send_wr *request)
{
    size_t bytes = 0;

    for (int i = 0; i < request->num_sge; i++)
        bytes += request->sg_list[i].length;
    COUNT(requests, 1);
    switch (request->opcode) {
    case IBV_WR_RDMA_READ:
        COUNT(reads, 1);
        COUNT(read_bytes, bytes);
        break;
    case IBV_WR_RDMA_WRITE:
    case IBV_WR_RDMA_WRITE_WITH_IMM:
        COUNT(writes, bytes != 0);
        COUNT(written_bytes, bytes);
        break;
    case IBV_WR_ATOMIC_CMP_AND_SWP:
    case IBV_WR_ATOMIC_FETCH_AND_ADD:
        COUNT(atomics, 1);
        break;
    default:
        COUNT(sends, 1);
        COUNT(sent_bytes, bytes);
    }
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *first, struct ibv_send_wr **bad)
{
    for (const struct ibv_send_wr *request = first; request && qp->qp_type == IBV_QPT_RC; request = request->next)
        count_request(request);
    return provider.post_send(qp, first, bad);
}

/* Posting is no symbol, but an entry in the table of each open device. */
struct ibv_context *ibv_open_device(struct ibv_device *device)
{
    struct ibv_context *context = VERBS(ibv_open_device)(device);

    if (context) {
        provider = context->ops;
        context->ops.post_send = post_send;
    }
    return context;
}

signed char ucp_ep_rkey_unpack(void *ep, const void *packed, void **key);
signed char ucp_ep_rkey_unpack(void *ep, const void *packed, void **key)
{
    static __typeof__(ucp_ep_rkey_unpack) *original;

    if (!original)
        original = ORIGINAL("libucp.so.0", ucp_ep_rkey_unpack);
    COUNT(keys_unpacked, 1);
    return original(ep, packed, key);
}

__attribute__((destructor)) static void print_counts(void)
{
    if (getenv("VERBS_COUNTS") && counts.registrations)
        fprintf(stderr,
                "verbs: registrations %ld registered_bytes %ld queue_pairs_made %ld keys_unpacked %ld requests %ld "
                "sends %ld writes %ld reads %ld atomics %ld sent_bytes %ld\n",
                counts.registrations, counts.registered_bytes, counts.queue_pairs_made, counts.keys_unpacked,
                counts.requests, counts.sends, counts.writes, counts.reads, counts.atomics, counts.sent_bytes);
}
