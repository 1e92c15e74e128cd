comm_unit_test(recovery ballots.c news.c ../proto/traffic.c)
