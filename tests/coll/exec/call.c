/* A call and its kernel are copied field by field, so a new field could be left out. */
#include "coll/sched/call.h"

#include <criterion/criterion.h>

#if __has_builtin(__builtin_clear_padding)
Test(call, is_copied_whole)
{
    struct {
        coll_call_t call;
        kernel_t kernel;
    } from, to;

    memset(&from, 1, sizeof from);
    memset(&to, 0, sizeof to);
    coll_call_copy(&to.call, &from.call);
    kernel_copy(&to.kernel, &from.kernel);
    __builtin_clear_padding(&from);
    __builtin_clear_padding(&to);
    cr_assert_arr_eq(&to, &from, sizeof to);
}
#endif
