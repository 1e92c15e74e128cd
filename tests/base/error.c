#include <criterion/criterion.h>
#include <errno.h>
#include <pthread.h>

#include "base/error.h"

Test(error, each_status_has_words_of_its_own)
{
    for (int a = COMM_ERR_IO - 1; a <= COMM_PENDING; a++)
        for (int b = COMM_ERR_IO - 1; b < a; b++)
            cr_assert_str_neq(comm_strerror(a), comm_strerror(b));
    cr_assert_str_eq(comm_strerror(1000), "unknown status");
}

static void *fail_elsewhere(void *arg)
{
    error_format("elsewhere");
    return arg;
}

Test(error, the_line_is_the_threads_own_and_can_be_wrapped)
{
    pthread_t thread;

    cr_assert_eq(error_set(COMM_ERR_IO, "cause"), COMM_ERR_IO);
    cr_assert(pthread_create(&thread, NULL, fail_elsewhere, NULL) == 0 && pthread_join(thread, NULL) == 0);
    error_format("call: %s", comm_last_error());
    cr_assert_str_eq(comm_last_error(), "call: cause");
}

Test(error, running_out_of_descriptors_names_the_limit)
{
    cr_assert_eq(error_from_errno(EMFILE, "socket"), COMM_ERR_LIMIT);
    cr_assert(strstr(comm_last_error(), "ulimit -n"));
    cr_assert_eq(error_from_errno(ENOMEM, "mmap"), COMM_ERR_NO_MEMORY);
}
