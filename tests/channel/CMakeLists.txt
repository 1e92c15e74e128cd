comm_unit_test(channel contract.c)
