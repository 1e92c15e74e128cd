comm_unit_test(kernel kernel.c)
