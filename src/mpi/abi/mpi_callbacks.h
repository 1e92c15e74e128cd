/* A part of mpi.h that is the same on every ABI: the types of the functions that a program gives to MPI. */

typedef int MPI_Comm_copy_attr_function(MPI_Comm object, int keyval, void *extra_state, void *value_in, void *value_out,
                                        int *flag);
typedef int MPI_Comm_delete_attr_function(MPI_Comm object, int keyval, void *value, void *extra_state);
typedef int MPI_Type_copy_attr_function(MPI_Datatype object, int keyval, void *extra_state, void *value_in,
                                        void *value_out, int *flag);
typedef int MPI_Type_delete_attr_function(MPI_Datatype object, int keyval, void *value, void *extra_state);
typedef int MPI_Win_copy_attr_function(MPI_Win object, int keyval, void *extra_state, void *value_in, void *value_out,
                                       int *flag);
typedef int MPI_Win_delete_attr_function(MPI_Win object, int keyval, void *value, void *extra_state);
typedef MPI_Comm_copy_attr_function MPI_Copy_function;
typedef MPI_Comm_delete_attr_function MPI_Delete_function;

typedef void MPI_Comm_errhandler_function(MPI_Comm *object, int *errorcode, ...);
typedef void MPIX_Comm_errhandler_function_x(MPI_Comm object, int errorcode, void *extra_state);
typedef void MPI_File_errhandler_function(MPI_File *object, int *errorcode, ...);
typedef void MPIX_File_errhandler_function_x(MPI_File object, int errorcode, void *extra_state);
typedef void MPI_Session_errhandler_function(MPI_Session *object, int *errorcode, ...);
typedef void MPIX_Session_errhandler_function_x(MPI_Session object, int errorcode, void *extra_state);
typedef void MPI_Win_errhandler_function(MPI_Win *object, int *errorcode, ...);
typedef void MPIX_Win_errhandler_function_x(MPI_Win object, int errorcode, void *extra_state);
typedef MPI_Comm_errhandler_function MPI_Comm_errhandler_fn, MPI_Handler_function;
typedef MPI_File_errhandler_function MPI_File_errhandler_fn;
typedef MPI_Win_errhandler_function MPI_Win_errhandler_fn;

typedef void MPI_User_function(void *invec, void *inoutvec, int *len, MPI_Datatype *datatype);
typedef void MPI_User_function_c(void *invec, void *inoutvec, MPI_Count *len, MPI_Datatype *datatype);
typedef void MPIX_User_function_x(void *invec, void *inoutvec, MPI_Count len, MPI_Datatype datatype, void *extra_state);
typedef void MPIX_Destructor_function(void *extra_state);

typedef int MPI_Grequest_query_function(void *extra_state, MPI_Status *status);
typedef int MPI_Grequest_free_function(void *extra_state);
typedef int MPI_Grequest_cancel_function(void *extra_state, int complete);

typedef int MPI_Datarep_conversion_function(void *userbuf, MPI_Datatype datatype, int count, void *filebuf,
                                            MPI_Offset position, void *extra_state);
typedef int MPI_Datarep_conversion_function_c(void *userbuf, MPI_Datatype datatype, MPI_Count count, void *filebuf,
                                              MPI_Offset position, void *extra_state);
typedef int MPI_Datarep_extent_function(MPI_Datatype datatype, MPI_Aint *extent, void *extra_state);
