comm_unit_test(multilane fixture.c failover.c garbage.c pairing.c random.c striping.c weight.c)
