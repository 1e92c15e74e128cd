# The engine under MPI's datatypes, which needs no MPI.
set(engine external32.c nest.c nest_walk.c signature.c typemap.c)
list(TRANSFORM engine PREPEND ${PROJECT_SOURCE_DIR}/src/mpi/datatype/)
comm_unit_test(datatype properties.c shapes.c ${engine})
target_link_options(test_datatype PRIVATE LINKER:--wrap=malloc,--wrap=realloc)
