comm_job_program(layer layer.c)
comm_job_test(layer 1 job_layer)
