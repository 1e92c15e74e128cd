comm_unit_test(ft absence.c notices.c resumable.c ../proto/traffic.c)
comm_job_program(interrupted interrupted.c)
comm_job_test(ft.interrupted 3 job_interrupted LAUNCH --keep-going)
comm_job_test(ft.interrupted.tcp 3 job_interrupted LAUNCH --keep-going ENV COMM_LANES=lo)
