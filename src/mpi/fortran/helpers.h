/* The procedures that only Fortran has. The one file that includes this, which
 * api/fortran_symbols.py writes, exports each under its many names. */
#pragma once

#include "mpi/fortran/descriptor.h"

#include <mpi.h>
#include <stdbool.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

static inline void succeed(int *ierror)
{
    if (ierror)
        *ierror = MPI_SUCCESS;
}

static int handles_are_equal(const int *one, const int *other)
{
    return *one == *other;
}

static int handles_differ(const int *one, const int *other)
{
    return *one != *other;
}

static int same_handle(int handle)
{
    return handle;
}

static void copy_status(const MPI_Status *from, MPI_Status *to, int *ierror)
{
    *to = *from;
    succeed(ierror);
}

/* MPI_F_sync_reg only has to be hidden from the program's compiler. */
static void synchronize_registers(void *buffer)
{
}

static void size_of_element(const struct descriptor *array, int *size, int *ierror)
{
    *size = (int)array->element_bytes;
    succeed(ierror);
}

#define DEFINE_SIZEOF(bytes)                                                                       \
    static void size_is_##bytes(const void *variable, int *size, int *ierror)                      \
    {                                                                                              \
        *size = bytes;                                                                             \
        succeed(ierror);                                                                           \
    }

/* The predefined callbacks. */

#define DEFINE_DUPLICATION(name, type)                                                             \
    static void duplicate_##name(int *handle, int *key, void *state, const type *value,            \
                                 type *copy, int *flag, int *ierror)                               \
    {                                                                                              \
        *copy = *value;                                                                            \
        *flag = true;                                                                              \
        succeed(ierror);                                                                           \
    }

DEFINE_DUPLICATION(integer, int)
DEFINE_DUPLICATION(address, MPI_Aint)

static void copy_nothing(int *handle, int *key, void *state, void *value, void *copy, int *flag,
                         int *ierror)
{
    *flag = false;
    succeed(ierror);
}

static void delete_nothing(int *handle, int *key, void *value, void *state, int *ierror)
{
    succeed(ierror);
}

/* MPI_CONVERSION_FN_NULL is only an address. */
static void convert_nothing(void *buffer, int *datatype, void *count, void *file_buffer,
                            MPI_Offset *position, void *state, int *ierror)
{
    *ierror = MPI_ERR_CONVERSION;
}

/* What gfortran keeps for a derived type, for polymorphic variables. */
struct type_table {
    int hash;
    size_t bytes;
    const struct type_table *parent;
    const void *initial_value;
    void *copy;
    void *finalize;
    void *deallocate;
};

/* All that follows is exported. */
#pragma GCC visibility push(default)

#define DEFINE_TYPE(module, name, name_hash, type)                                                 \
    type __##module##_MOD___def_init_##name;                                                       \
    void __##module##_MOD___copy_##name(const type *from, type *to)                                \
    {                                                                                              \
        *to = *from;                                                                               \
    }                                                                                              \
    struct type_table __##module##_MOD___vtab_##name = {                                           \
        .hash = name_hash,                                                                         \
        .bytes = sizeof(type),                                                                     \
        .initial_value = &__##module##_MOD___def_init_##name,                                      \
        .copy = __##module##_MOD___copy_##name,                                                    \
    };

#define DEFINE_HANDLE(name, value) const int __mpi_f08_compile_constants_MOD_##name = value;
