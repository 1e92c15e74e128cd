comm_unit_test(reduce kernel.c)
