/* Every rank greets rank 0, which prints the greetings in order.  commrun -n 4 hello */
#include <comm/comm.h>

#include <stdio.h>
#include <string.h>

static void check(comm_status_t status)
{
    if (status != COMM_OK) {
        fprintf(stderr, "hello: %s\n", comm_last_error());
        comm_abort(NULL, 1);
    }
}

int main(void)
{
    comm_context_t *context;
    check(comm_init(NULL, &context));
    comm_group_t *world = comm_world(context);
    int rank = comm_rank(world);
    int size = comm_size(world);

    char text[64];
    snprintf(text, sizeof text, "Hello from rank %d of %d", rank, size);
    if (rank != 0) {
        check(comm_send(world, 0, 0, text, strlen(text) + 1));
    } else {
        puts(text);
        for (int source = 1; source < size; source++) {
            check(comm_recv(world, source, 0, text, sizeof text, NULL));
            puts(text);
        }
    }

    check(comm_finalize(context));
    return 0;
}
