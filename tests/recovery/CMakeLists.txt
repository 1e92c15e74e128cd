comm_unit_test(recovery ballots.c last_word.c news.c ../proto/traffic.c)
