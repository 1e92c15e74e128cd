comm_unit_test(ft absence.c notices.c ../proto/traffic.c)
