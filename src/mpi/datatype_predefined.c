/* The predefined datatypes: those that mpi.h names, and those chosen by size or precision. */
#include "mpi/datatype_predefined.h"

#include "base/lock.h"
#include "calls/datatype.h"
#include "mpi/checks.h"
#include "mpi/datatype_maker.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>

enum {
    /* For the pairs whose handles hold no number. */
    FIRST_PAIR_NUMBER = 0x50
};

struct datatype datatype_builtins[DATATYPE_NUMBERS];
struct value_kind datatype_values[DATATYPE_NUMBERS];

static struct datatype_details builtin_details[DATATYPE_NUMBERS];

/* Each handle holds its type's size. */
static const struct basic_row {
    const char *name;
    MPI_Datatype handle;
    enum value_class class;
    enum value_shape shape;
    unsigned external_size; /* If that is not its size. */
} basics[] = {
#define SINGLE(handle, class)                                                                      \
    {                                                                                              \
#handle, handle, VALUE_##class, VALUE_SINGLE, 0                                            \
    }
#define NARROWED(handle, class, bytes)                                                             \
    {                                                                                              \
#handle, handle, VALUE_##class, VALUE_SINGLE, bytes                                        \
    }
#define COMPLEX(handle, class)                                                                     \
    {                                                                                              \
#handle, handle, VALUE_##class, VALUE_COMPLEX, 0                                           \
    }
    {"MPI_CHAR", MPI_CHAR, CHAR_MIN < 0 ? VALUE_SIGNED : VALUE_UNSIGNED, VALUE_SINGLE, 0},
    SINGLE(MPI_SIGNED_CHAR, SIGNED),
    SINGLE(MPI_UNSIGNED_CHAR, UNSIGNED),
    SINGLE(MPI_BYTE, BYTE),
    NARROWED(MPI_WCHAR, OPAQUE, 2),
    SINGLE(MPI_SHORT, SIGNED),
    SINGLE(MPI_UNSIGNED_SHORT, UNSIGNED),
    SINGLE(MPI_INT, SIGNED),
    SINGLE(MPI_UNSIGNED, UNSIGNED),
    NARROWED(MPI_LONG, SIGNED, 4),
    NARROWED(MPI_UNSIGNED_LONG, UNSIGNED, 4),
    SINGLE(MPI_LONG_LONG_INT, SIGNED),
    SINGLE(MPI_UNSIGNED_LONG_LONG, UNSIGNED),
    SINGLE(MPI_FLOAT, REAL),
    SINGLE(MPI_DOUBLE, REAL),
    SINGLE(MPI_LONG_DOUBLE, EXTENDED),
    SINGLE(MPI_PACKED, OPAQUE),
    SINGLE(MPI_LB, OPAQUE),
    SINGLE(MPI_UB, OPAQUE),
    SINGLE(MPI_INT8_T, SIGNED),
    SINGLE(MPI_INT16_T, SIGNED),
    SINGLE(MPI_INT32_T, SIGNED),
    SINGLE(MPI_INT64_T, SIGNED),
    SINGLE(MPI_UINT8_T, UNSIGNED),
    SINGLE(MPI_UINT16_T, UNSIGNED),
    SINGLE(MPI_UINT32_T, UNSIGNED),
    SINGLE(MPI_UINT64_T, UNSIGNED),
    SINGLE(MPI_C_BOOL, LOGICAL),
    COMPLEX(MPI_C_COMPLEX, REAL),
    COMPLEX(MPI_C_DOUBLE_COMPLEX, REAL),
    COMPLEX(MPI_C_LONG_DOUBLE_COMPLEX, EXTENDED),
    SINGLE(MPI_AINT, SIGNED),
    SINGLE(MPI_OFFSET, SIGNED),
    SINGLE(MPI_COUNT, SIGNED),
    {"MPIX_C_FLOAT16", 0x4c000246, VALUE_REAL, VALUE_SINGLE, 0}, /* Two extensions of MPICH. */
    {"MPIX_BFLOAT16", 0x4c00024c, VALUE_OPAQUE, VALUE_SINGLE, 0},
    SINGLE(MPI_CXX_BOOL, LOGICAL),
    COMPLEX(MPI_CXX_FLOAT_COMPLEX, REAL),
    COMPLEX(MPI_CXX_DOUBLE_COMPLEX, REAL),
    COMPLEX(MPI_CXX_LONG_DOUBLE_COMPLEX, EXTENDED),
    SINGLE(MPI_CHARACTER, SIGNED),
    SINGLE(MPI_LOGICAL, LOGICAL),
    SINGLE(MPI_LOGICAL1, LOGICAL),
    SINGLE(MPI_LOGICAL2, LOGICAL),
    SINGLE(MPI_LOGICAL4, LOGICAL),
    SINGLE(MPI_LOGICAL8, LOGICAL),
    SINGLE(MPI_LOGICAL16, LOGICAL),
    SINGLE(MPI_INTEGER, SIGNED),
    SINGLE(MPI_INTEGER1, SIGNED),
    SINGLE(MPI_INTEGER2, SIGNED),
    SINGLE(MPI_INTEGER4, SIGNED),
    SINGLE(MPI_INTEGER8, SIGNED),
    SINGLE(MPI_INTEGER16, SIGNED),
    SINGLE(MPI_REAL, REAL),
    SINGLE(MPI_DOUBLE_PRECISION, REAL),
    SINGLE(MPI_REAL2, REAL),
    SINGLE(MPI_REAL4, REAL),
    SINGLE(MPI_REAL8, REAL),
    SINGLE(MPI_REAL16, REAL),
    COMPLEX(MPI_COMPLEX, REAL),
    COMPLEX(MPI_DOUBLE_COMPLEX, REAL),
    COMPLEX(MPI_COMPLEX4, REAL),
    COMPLEX(MPI_COMPLEX8, REAL),
    COMPLEX(MPI_COMPLEX16, REAL),
    COMPLEX(MPI_COMPLEX32, REAL),
};

static const struct pair_row {
    const char *name;
    MPI_Datatype handle;
    MPI_Datatype value;
    MPI_Datatype index;
} pairs[] = {
#define PAIR(handle, value, index)                                                                 \
    {                                                                                              \
#handle, handle, value, index                                                              \
    }
    PAIR(MPI_FLOAT_INT, MPI_FLOAT, MPI_INT),
    PAIR(MPI_DOUBLE_INT, MPI_DOUBLE, MPI_INT),
    PAIR(MPI_LONG_INT, MPI_LONG, MPI_INT),
    PAIR(MPI_SHORT_INT, MPI_SHORT, MPI_INT),
    PAIR(MPI_LONG_DOUBLE_INT, MPI_LONG_DOUBLE, MPI_INT),
    PAIR(MPI_2INT, MPI_INT, MPI_INT),
    PAIR(MPI_2INTEGER, MPI_INTEGER, MPI_INTEGER),
    PAIR(MPI_2REAL, MPI_REAL, MPI_REAL),
    PAIR(MPI_2DOUBLE_PRECISION, MPI_DOUBLE_PRECISION, MPI_DOUBLE_PRECISION),
};

static uint8_t number_of(MPI_Datatype handle)
{
    return (uint8_t)((handle & 0xff) + (handle < 0 ? FIRST_PAIR_NUMBER : 0));
}

static void publish(MPI_Datatype handle, const char *name)
{
    struct datatype *type = &datatype_builtins[number_of(handle)];
    type->number = number_of(handle);
    type->predefined = true;
    type->committed = true;
    type->element = type;
    object_predefine(&type->object, handle);
    object_set_name(&type->object, name);
}

static void define_basic(const struct basic_row *row)
{
    uint8_t number = number_of(row->handle);
    layout_basic basic = (layout_basic)row->handle;
    size_t size = LAYOUT_BASIC_BYTES(basic);
    size_t value_bytes = row->shape == VALUE_COMPLEX ? size / 2 : size;
    datatype_values[number] = (struct value_kind){row->class, row->shape, value_bytes};
    builtin_details[number] =
        (struct datatype_details){.combiner = MPI_COMBINER_NAMED,
                                  .alignment = value_bytes,
                                  .external_size = row->external_size ? row->external_size : size,
                                  .marks_lower = row->handle == MPI_LB,
                                  .marks_upper = row->handle == MPI_UB};
    datatype_builtins[number] = (struct datatype){.dense = true,
                                                  .contiguous = true,
                                                  .size = size,
                                                  .extent = (ptrdiff_t)size,
                                                  .true_extent = (ptrdiff_t)size,
                                                  .layout = layout_of_basic(basic),
                                                  .details = &builtin_details[number]};
    publish(row->handle, row->name);
}

static void define_pair(const struct pair_row *row)
{
    uint8_t number = number_of(row->handle);
    const struct datatype *value = datatype_find(row->value);
    const struct datatype *index = datatype_find(row->index);
    struct maker maker = {.combiner = MPI_COMBINER_NAMED};
    maker_add(&maker, 0, 1, 0, 1, value);
    maker_add(&maker, MAX(value->size, index->size), 1, 0, 1, index);
    maker_pad(&maker);
    maker_fill(&maker, &datatype_builtins[number], &builtin_details[number]);
    datatype_values[number] = datatype_values[value->number];
    datatype_values[number].shape =
        datatype_values[index->number].class == VALUE_SIGNED ? VALUE_WITH_INDEX : VALUE_TWICE;
    publish(row->handle, row->name);
}

static void define_all(void)
{
    for (size_t i = 0; i < COUNT_OF(basics); i++)
        define_basic(&basics[i]);
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        define_pair(&pairs[i]);
}

/* The tool interface may need them before MPI_Init. */
void datatypes_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, define_all);
}

/* Only the pairs that have names exist. */
int mpi_type_get_value_index(struct datatype *value_type, struct datatype *index_type,
                             struct datatype **pair_type)
{
    *pair_type = NULL;
    for (const struct pair_row *row = pairs; row < pairs + COUNT_OF(pairs); row++)
        if (row->value == handle_of(value_type) && row->index == handle_of(index_type))
            *pair_type = datatype_find(row->handle);
    return MPI_SUCCESS;
}

/* Fortran's kinds, smallest first, with their decimal precision and range. Compilers select none
 * of half precision, so those match only by size. */
static const struct fortran_kind {
    int class;
    MPI_Datatype handle;
    int precision;
    int range;
} fortran_kinds[] = {
    {MPI_TYPECLASS_INTEGER, MPI_INTEGER1, 0, 2},
    {MPI_TYPECLASS_INTEGER, MPI_INTEGER2, 0, 4},
    {MPI_TYPECLASS_INTEGER, MPI_INTEGER4, 0, 9},
    {MPI_TYPECLASS_INTEGER, MPI_INTEGER8, 0, 18},
    {MPI_TYPECLASS_INTEGER, MPI_INTEGER16, 0, 38},
    {MPI_TYPECLASS_REAL, MPI_REAL2, INT_MIN, INT_MIN},
    {MPI_TYPECLASS_REAL, MPI_REAL4, 6, 37},
    {MPI_TYPECLASS_REAL, MPI_REAL8, 15, 307},
    {MPI_TYPECLASS_REAL, MPI_LONG_DOUBLE, LDBL_DIG, -LDBL_MIN_10_EXP},
    {MPI_TYPECLASS_REAL, MPI_REAL16, 33, 4931},
    {MPI_TYPECLASS_COMPLEX, MPI_COMPLEX4, INT_MIN, INT_MIN},
    {MPI_TYPECLASS_COMPLEX, MPI_COMPLEX8, 6, 37},
    {MPI_TYPECLASS_COMPLEX, MPI_COMPLEX16, 15, 307},
    {MPI_TYPECLASS_COMPLEX, MPI_C_LONG_DOUBLE_COMPLEX, LDBL_DIG, -LDBL_MIN_10_EXP},
    {MPI_TYPECLASS_COMPLEX, MPI_COMPLEX32, 33, 4931},
};

int mpi_type_match_size(int typeclass, int size, struct datatype **datatype)
{
    for (size_t i = COUNT_OF(fortran_kinds); i-- > 0;) {
        struct datatype *type = datatype_find(fortran_kinds[i].handle);
        if (fortran_kinds[i].class == typeclass && type->size == (size_t)size) {
            *datatype = type;
            return MPI_SUCCESS;
        }
    }
    return fail(MPI_ERR_ARG, "the type class %d has no type of %d bytes", typeclass, size);
}

/* The same request must give the same handle. */
static struct {
    struct lock lock;
    struct selection {
        struct selection *next;
        struct fortran_kind wanted;
        struct datatype *type;
    } * first;
} selections;

static struct selection *select_anew(struct fortran_kind wanted, int combiner, MPI_Datatype base)
{
    struct maker maker = {.combiner = combiner};
    if (wanted.class != MPI_TYPECLASS_INTEGER)
        maker_note_integers(&maker, &wanted.precision, 1);
    maker_note_integers(&maker, &wanted.range, 1);
    maker_add(&maker, 0, 1, 0, 1, datatype_find(base));

    struct selection *selection = allocate(1, sizeof *selection);
    *selection = (struct selection){.next = selections.first, .wanted = wanted};
    maker_finish(&maker, &selection->type);
    selection->type->number = number_of(base);
    selection->type->predefined = true;
    selection->type->committed = true;
    return selections.first = selection;
}

/* MPI_UNDEFINED is negative, so every kind satisfies it. */
static int select_kind(int class, int combiner, int precision, int range, struct datatype **type)
{
    if (precision == MPI_UNDEFINED && range == MPI_UNDEFINED)
        return fail(MPI_ERR_ARG, "neither a precision nor a range is given");
    const struct fortran_kind *kind = fortran_kinds;
    while (kind->class != class || kind->precision < precision || kind->range < range)
        if (++kind == fortran_kinds + COUNT_OF(fortran_kinds))
            return fail(MPI_ERR_ARG, "no Fortran type has so great a precision or range");

    lock_acquire(&selections.lock);
    struct selection *found = selections.first;
    while (found && (found->wanted.class != class || found->wanted.precision != precision ||
                     found->wanted.range != range))
        found = found->next;
    if (!found)
        found =
            select_anew((struct fortran_kind){class, 0, precision, range}, combiner, kind->handle);
    lock_release(&selections.lock);
    *type = found->type;
    return MPI_SUCCESS;
}

int mpi_type_create_f90_integer(int r, struct datatype **newtype)
{
    return select_kind(MPI_TYPECLASS_INTEGER, MPI_COMBINER_F90_INTEGER, MPI_UNDEFINED, r, newtype);
}

int mpi_type_create_f90_real(int p, int r, struct datatype **newtype)
{
    return select_kind(MPI_TYPECLASS_REAL, MPI_COMBINER_F90_REAL, p, r, newtype);
}

int mpi_type_create_f90_complex(int p, int r, struct datatype **newtype)
{
    return select_kind(MPI_TYPECLASS_COMPLEX, MPI_COMBINER_F90_COMPLEX, p, r, newtype);
}
