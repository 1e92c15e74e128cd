comm_unit_test(proto credit.c frames.c groups.c heap.c leave.c match.c messages.c pull.c resolving.c ring.c shm.c traffic.c)
