comm_unit_test(base containers.c courier.c error.c query.c settings.c settings_file.c)
