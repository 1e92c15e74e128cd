comm_unit_test(multilane fixture.c ../proto/traffic.c dialling.c failover.c garbage.c half_broken.c liveness.c pairing.c
               random.c rdma.c reserve.c striping.c weight.c)
