comm_unit_test(recovery absence.c news.c ../proto/traffic.c)
