/* libcomm's MPI library. The first two headers below are the ABI's, and the last lists the calls. */
#ifndef MPI_INCLUDED
#define MPI_INCLUDED

#include <stdint.h>

#define LIBCOMM_MPI 1

#ifdef __cplusplus
extern "C" {
#endif

#include "mpi_constants.h"
#include "mpi_types.h"

#define MPI_ARGV_NULL ((char **)0)
#define MPI_ARGVS_NULL ((char ***)0)
#define MPI_ERRCODES_IGNORE ((int *)0)
#define MPI_T_ENUM_NULL ((MPI_T_enum)0)
#define MPI_T_CVAR_HANDLE_NULL ((MPI_T_cvar_handle)0)
#define MPI_T_PVAR_HANDLE_NULL ((MPI_T_pvar_handle)0)
#define MPI_T_PVAR_SESSION_NULL ((MPI_T_pvar_session)0)

/* The functions that a program gives to MPI */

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

typedef unsigned MPI_T_cb_safety, MPI_T_source_order;
typedef void MPI_T_event_cb_function(MPI_T_event_instance instance, MPI_T_event_registration registration,
                                     MPI_T_cb_safety cb_safety, void *user_data);
typedef void MPI_T_event_free_cb_function(MPI_T_event_registration registration, MPI_T_cb_safety cb_safety,
                                          void *user_data);
typedef void MPI_T_event_dropped_cb_function(MPI_Count count, MPI_T_event_registration registration, int source_index,
                                             MPI_T_cb_safety cb_safety, void *user_data);

#define MPI_COMM_DUP_FN ((MPI_Comm_copy_attr_function *)LIBCOMM_MPI_DUP_FN)
#define MPI_COMM_NULL_COPY_FN ((MPI_Comm_copy_attr_function *)0)
#define MPI_COMM_NULL_DELETE_FN ((MPI_Comm_delete_attr_function *)0)
#define MPI_TYPE_DUP_FN ((MPI_Type_copy_attr_function *)LIBCOMM_MPI_DUP_FN)
#define MPI_TYPE_NULL_COPY_FN ((MPI_Type_copy_attr_function *)0)
#define MPI_TYPE_NULL_DELETE_FN ((MPI_Type_delete_attr_function *)0)
#define MPI_WIN_DUP_FN ((MPI_Win_copy_attr_function *)LIBCOMM_MPI_DUP_FN)
#define MPI_WIN_NULL_COPY_FN ((MPI_Win_copy_attr_function *)0)
#define MPI_WIN_NULL_DELETE_FN ((MPI_Win_delete_attr_function *)0)
#define MPI_DUP_FN MPI_COMM_DUP_FN
#define MPI_NULL_COPY_FN MPI_COMM_NULL_COPY_FN
#define MPI_NULL_DELETE_FN MPI_COMM_NULL_DELETE_FN
#define MPI_CONVERSION_FN_NULL ((MPI_Datarep_conversion_function *)0)
#define MPI_CONVERSION_FN_NULL_C ((MPI_Datarep_conversion_function_c *)0)

#include "mpi_calls.h"

#ifdef __cplusplus
}
#endif

#endif
