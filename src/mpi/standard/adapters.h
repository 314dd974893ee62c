/* For the calls in which more than the arguments must be translated. api/standard.py makes the call
 * MPI_Name through adapt_name, if that is declared here. Callbacks arrive untranslated. */
#pragma once

#include "mpi/standard/translate.h"

/* callbacks.c */
__typeof__(MPI_Comm_create_keyval) adapt_comm_create_keyval, adapt_keyval_create;
__typeof__(MPI_Type_create_keyval) adapt_type_create_keyval;
__typeof__(MPI_Win_create_keyval) adapt_win_create_keyval;
__typeof__(MPI_Comm_create_errhandler) adapt_comm_create_errhandler;
__typeof__(MPI_File_create_errhandler) adapt_file_create_errhandler;
__typeof__(MPI_Session_create_errhandler) adapt_session_create_errhandler;
__typeof__(MPI_Win_create_errhandler) adapt_win_create_errhandler;
__typeof__(MPI_Op_create) adapt_op_create;
__typeof__(MPI_Op_create_c) adapt_op_create_c;
__typeof__(MPI_Grequest_start) adapt_grequest_start;
__typeof__(MPI_Register_datarep) adapt_register_datarep;
__typeof__(MPI_Register_datarep_c) adapt_register_datarep_c;

/* events.c */
__typeof__(MPI_T_event_register_callback) adapt_t_event_register_callback;
__typeof__(MPI_T_event_set_dropped_handler) adapt_t_event_set_dropped_handler;
__typeof__(MPI_T_event_handle_free) adapt_t_event_handle_free;

/* values.c */
__typeof__(MPI_Abi_get_version) adapt_abi_get_version;
__typeof__(MPI_Comm_get_attr) adapt_comm_get_attr, adapt_attr_get;
__typeof__(MPI_Win_get_attr) adapt_win_get_attr;
__typeof__(MPI_Type_get_contents) adapt_type_get_contents;
__typeof__(MPI_Type_get_contents_c) adapt_type_get_contents_c;
__typeof__(MPI_File_set_view) adapt_file_set_view;
