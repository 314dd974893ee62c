/* The types of MPI's callbacks, in either ABI. Include mpi.h instead of this file. */
#ifndef SINEW_MPI_CALLBACKS_H
#define SINEW_MPI_CALLBACKS_H

/* Callbacks for attributes. */
typedef int MPI_Comm_copy_attr_function(MPI_Comm old, int keyval, void *extra_state, void *value_in,
                                        void *value_out, int *flag);
typedef int MPI_Comm_delete_attr_function(MPI_Comm object, int keyval, void *value,
                                          void *extra_state);
typedef int MPI_Type_copy_attr_function(MPI_Datatype old, int keyval, void *extra_state,
                                        void *value_in, void *value_out, int *flag);
typedef int MPI_Type_delete_attr_function(MPI_Datatype object, int keyval, void *value,
                                          void *extra_state);
typedef int MPI_Win_copy_attr_function(MPI_Win old, int keyval, void *extra_state, void *value_in,
                                       void *value_out, int *flag);
typedef int MPI_Win_delete_attr_function(MPI_Win object, int keyval, void *value,
                                         void *extra_state);
typedef MPI_Comm_copy_attr_function MPI_Copy_function;
typedef MPI_Comm_delete_attr_function MPI_Delete_function;

/* Callbacks for errors. */
typedef void MPI_Comm_errhandler_function(MPI_Comm *culprit, int *code, ...);
typedef MPI_Comm_errhandler_function MPI_Comm_errhandler_fn;
typedef void MPI_File_errhandler_function(MPI_File *culprit, int *code, ...);
typedef MPI_File_errhandler_function MPI_File_errhandler_fn;
typedef void MPI_Session_errhandler_function(MPI_Session *culprit, int *code, ...);
typedef MPI_Session_errhandler_function MPI_Session_errhandler_fn;
typedef void MPI_Win_errhandler_function(MPI_Win *culprit, int *code, ...);
typedef MPI_Win_errhandler_function MPI_Win_errhandler_fn;

/* Callbacks for reductions, generalized requests and data representations. */
typedef void MPI_User_function(void *in, void *inout, int *count, MPI_Datatype *datatype);
typedef void MPI_User_function_c(void *in, void *inout, MPI_Count *count, MPI_Datatype *datatype);
typedef int MPI_Grequest_query_function(void *extra_state, MPI_Status *status);
typedef int MPI_Grequest_free_function(void *extra_state);
typedef int MPI_Grequest_cancel_function(void *extra_state, int complete);
typedef int MPI_Datarep_extent_function(MPI_Datatype datatype, MPI_Aint *extent, void *extra_state);
typedef int MPI_Datarep_conversion_function(void *buffer, MPI_Datatype datatype, int count,
                                            void *file_buffer, MPI_Offset position,
                                            void *extra_state);
typedef int MPI_Datarep_conversion_function_c(void *buffer, MPI_Datatype datatype, MPI_Count count,
                                              void *file_buffer, MPI_Offset position,
                                              void *extra_state);

/* Callbacks for tools. */
typedef void MPI_T_event_cb_function(MPI_T_event_instance event,
                                     MPI_T_event_registration registration, MPI_T_cb_safety safety,
                                     void *user_data);
typedef void MPI_T_event_free_cb_function(MPI_T_event_registration registration,
                                          MPI_T_cb_safety safety, void *user_data);
typedef void MPI_T_event_dropped_cb_function(MPI_Count count, MPI_T_event_registration registration,
                                             int source, MPI_T_cb_safety safety, void *user_data);

#endif
