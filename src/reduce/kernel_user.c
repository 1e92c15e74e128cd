/* The operators that the program defines. They belong to the process, since a comm_op_t names no context. */
#include <pthread.h>
#include <stdalign.h>
#include <stdio.h>

#include "base/error.h"
#include "reduce/kernel_table.h"

typedef struct {
    comm_op_fn function; /* NULL if the slot is free */
    void *arg;
    uint32_t handle; /* differs from that of the slot's last user, so that a freed operator is refused */
    uint32_t signature;
    size_t width;
    unsigned flags;
    char name[KERNEL_NAME_MAX - 2];
} user_op_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static user_op_t slots[KERNEL_USER_OPS];

static uint32_t mark_as_user(uint64_t value)
{
    return KERNEL_USER_BIT | ((uint32_t)value & (KERNEL_USER_BIT - 1));
}

static comm_status_t find_locked(comm_op_t op, user_op_t **slot)
{
    *slot = &slots[(uint32_t)op % KERNEL_USER_OPS];
    if (!(*slot)->function || (*slot)->handle != (uint32_t)op)
        return error_set(COMM_ERR_INVALID, "%d is not an operator from comm_op_create, or has been freed", (int)op);
    return COMM_OK;
}

comm_status_t kernel_user_create(const char *name, comm_op_fn function, void *arg, size_t width, unsigned flags,
                                 comm_op_t *op)
{
    const uint64_t hash = hash_text(hash_mix(width, flags), name);
    uint32_t index = 0;

    pthread_mutex_lock(&lock);
    while (index < KERNEL_USER_OPS && slots[index].function)
        index++;
    if (index < KERNEL_USER_OPS) {
        user_op_t *slot = &slots[index];

        *slot = (user_op_t){.function = function,
                            .arg = arg,
                            .handle = mark_as_user(slot->handle ? slot->handle + KERNEL_USER_OPS : index),
                            .signature = mark_as_user(hash),
                            .width = width,
                            .flags = flags};
        snprintf(slot->name, sizeof(slot->name), "%s", name);
        *op = (comm_op_t)slot->handle;
    }
    pthread_mutex_unlock(&lock);
    if (index == KERNEL_USER_OPS)
        return error_set(COMM_ERR_LIMIT, "there are %d operators already; free some", KERNEL_USER_OPS);
    return COMM_OK;
}

comm_status_t kernel_user_free(comm_op_t op)
{
    user_op_t *slot;

    pthread_mutex_lock(&lock);
    const comm_status_t status = find_locked(op, &slot);
    if (status == COMM_OK)
        slot->function = NULL;
    pthread_mutex_unlock(&lock);
    return status;
}

/* The program's function wants aligned arrays and overwrites its right one. Other operands are copied first. */
static void combine(void *out, const void *a, const void *b, size_t count, const kernel_t *kernel)
{
    alignas(KERNEL_ALIGNMENT) char left[KERNEL_ELEMENT_MAX], right[KERNEL_ELEMENT_MAX];
    uintptr_t misaligned = kernel_misalignment(kernel);
    bool copy_left = (uintptr_t)a & misaligned, copy_right = out == a || ((uintptr_t)out & misaligned);
    size_t step = copy_left || copy_right ? KERNEL_ELEMENT_MAX / kernel->size : count;

    for (size_t done = 0; done < count; done += step) {
        size_t some = MIN(step, count - done), at = done * kernel->size, length = some * kernel->size;
        const char *from = (const char *)a + at;
        char *result = copy_right ? right : (char *)out + at;

        if (copy_left)
            from = memcpy(left, from, length);
        if (copy_right || out != b)
            memcpy(result, (const char *)b + at, length);
        kernel->function(from, result, some, (comm_type_t)kernel->type, kernel->arg);
        if (copy_right)
            memcpy((char *)out + at, right, length);
    }
}

comm_status_t kernel_user_select(comm_op_t op, kernel_t *kernel)
{
    user_op_t *slot;

    pthread_mutex_lock(&lock);
    const comm_status_t status = find_locked(op, &slot);
    if (status == COMM_OK) {
        kernel->combine = combine;
        kernel->size = kernel->wide_size = kernel->size * slot->width;
        kernel->signature = slot->signature;
        kernel->commutative = slot->flags & COMM_OP_COMMUTATIVE;
        kernel->deferred = kernel->segmented = slot->flags & COMM_OP_IN_CALLS;
        kernel->function = slot->function;
        kernel->arg = slot->arg;
    }
    pthread_mutex_unlock(&lock);
    if (kernel->size > KERNEL_ELEMENT_MAX && !kernel->deferred)
        return error_set(COMM_ERR_LIMIT, "this operator's elements of %s take %zu bytes; the most is %d",
                         kernel_type_name(kernel->type), kernel->size, KERNEL_ELEMENT_MAX);
    return status;
}

bool kernel_user_name(uint32_t signature, char text[KERNEL_NAME_MAX])
{
    bool found = false;

    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < KERNEL_USER_OPS && !found; i++) {
        found = slots[i].function && slots[i].signature == signature;
        if (found)
            snprintf(text, KERNEL_NAME_MAX, "\"%s\"", slots[i].name);
    }
    pthread_mutex_unlock(&lock);
    return found;
}
