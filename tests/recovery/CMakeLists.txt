comm_unit_test(recovery absence.c ballots.c last_word.c news.c ../proto/traffic.c)
