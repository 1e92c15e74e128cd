comm_unit_test(link fixture.c failover.c garbage.c pairing.c random.c striping.c weight.c)
