comm_unit_test(base containers.c nt_copy.c error.c query.c settings.c settings_file.c)
