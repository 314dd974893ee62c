/* Packing by the program: in this machine's format, which is the bare packed stream, and in the
 * standard's portable one. */
#include "calls/datatype.h"
#include "mpi/checks.h"
#include "mpi/datatype_maker.h"
#include "mpi/datatype_predefined.h"

#include <string.h>

enum {
    IS_LITTLE_ENDIAN = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
};

static int find_size(MPI_Count count, size_t item_bytes, MPI_Count *bytes)
{
    if (__builtin_mul_overflow(count, item_bytes, bytes))
        return fail(MPI_ERR_COUNT, "%ld items of %zu bytes cannot exist", count, item_bytes);
    return MPI_SUCCESS;
}

/* Moves the position past `bytes` of the packed buffer, and gives their address. */
static int advance(const void *packed, MPI_Count size, MPI_Count *position, size_t bytes,
                   char **start)
{
    TRY(check_natural("the packed buffer's size", size, MPI_ERR_COUNT));
    TRY(check_natural("position", *position, MPI_ERR_ARG));
    if (bytes > 0 && !packed)
        return fail(MPI_ERR_ARG, "the packed buffer is a null pointer");
    if (bytes > (size_t)MAX(size - *position, 0))
        return fail(MPI_ERR_TRUNCATE, "%zu bytes from position %ld pass the packed buffer's %ld",
                    bytes, *position, size);
    *start = (char *)((uintptr_t)packed + (uintptr_t)*position);
    *position += (MPI_Count)bytes;
    return MPI_SUCCESS;
}

int mpi_pack(const void *inbuf, MPI_Count incount, struct datatype *datatype, void *outbuf,
             MPI_Count outsize, MPI_Count *position)
{
    size_t bytes = (size_t)incount * datatype->size;
    char *packed;
    TRY(advance(outbuf, outsize, position, bytes, &packed));
    datatype_pack(datatype, inbuf, 0, bytes, packed);
    return MPI_SUCCESS;
}

int mpi_unpack(const void *inbuf, MPI_Count insize, MPI_Count *position, void *outbuf,
               MPI_Count outcount, struct datatype *datatype)
{
    size_t bytes = (size_t)outcount * datatype->size;
    char *packed;
    TRY(advance(inbuf, insize, position, bytes, &packed));
    datatype_unpack(datatype, outbuf, 0, bytes, packed);
    return MPI_SUCCESS;
}

int mpi_pack_size(MPI_Count incount, struct datatype *datatype, MPI_Count *size)
{
    return find_size(incount, datatype->size, size);
}

/* External32 is big-endian. An integer that is narrower there keeps its low bytes. */

static size_t native_index(size_t significance, size_t bytes)
{
    return IS_LITTLE_ENDIAN ? significance : bytes - 1 - significance;
}

static void export_value(char *external, size_t width, const char *native, struct value_kind kind)
{
    quad widened;
    if (kind.class == VALUE_EXTENDED) {
        long double value;
        memcpy(&value, native, sizeof value);
        widened = value;
        native = (const char *)&widened;
    }
    for (size_t i = 0; i < width; i++)
        external[width - 1 - i] = native[native_index(i, kind.bytes)];
}

static void import_value(const char *external, size_t width, char *native, struct value_kind kind)
{
    char sign = kind.class == VALUE_SIGNED && external[0] & 0x80 ? (char)0xff : 0;
    for (size_t i = 0; i < kind.bytes; i++)
        native[native_index(i, kind.bytes)] = (char)(i < width ? external[width - 1 - i] : sign);
    if (kind.class == VALUE_EXTENDED) {
        quad wide;
        memcpy(&wide, native, sizeof wide);
        long double value = (long double)wide;
        memcpy(native, &value, sizeof value);
    }
}

struct conversion {
    uintptr_t buffer;
    char *external;
    bool exports;
};

static void convert_run(void *context, ptrdiff_t offset, size_t bytes, layout_basic basic)
{
    struct conversion *conversion = context;
    const struct datatype *type = datatype_of_basic(basic);
    struct value_kind kind = datatype_values[type->number];
    size_t width = type->details->external_size / (kind.shape == VALUE_COMPLEX ? 2 : 1);
    char *native = (char *)(conversion->buffer + (uintptr_t)offset);
    for (size_t done = 0; done < bytes; done += kind.bytes, conversion->external += width) {
        if (conversion->exports)
            export_value(conversion->external, width, native + done, kind);
        else
            import_value(conversion->external, width, native + done, kind);
    }
}

int mpi_pack_external_size(const char *datarep, MPI_Count incount, struct datatype *datatype,
                           MPI_Count *size)
{
    if (strcmp(datarep, "external32") != 0)
        return fail(MPI_ERR_UNSUPPORTED_DATAREP, "datarep is \"%s\", not \"external32\"", datarep);
    return find_size(incount, datatype->details->external_size, size);
}

static int convert(bool exports, const char *datarep, const void *buffer, MPI_Count count,
                   struct datatype *type, const void *packed, MPI_Count size, MPI_Count *position)
{
    struct conversion conversion = {.buffer = (uintptr_t)buffer, .exports = exports};
    MPI_Count bytes;
    TRY(mpi_pack_external_size(datarep, count, type, &bytes));
    TRY(advance(packed, size, position, (size_t)bytes, &conversion.external));
    layout_walk(type->layout, 0, (size_t)count * type->size, true, convert_run, &conversion);
    return MPI_SUCCESS;
}

int mpi_pack_external(const char *datarep, const void *inbuf, MPI_Count incount,
                      struct datatype *datatype, void *outbuf, MPI_Count outsize,
                      MPI_Count *position)
{
    return convert(true, datarep, inbuf, incount, datatype, outbuf, outsize, position);
}

int mpi_unpack_external(const char *datarep, const void *inbuf, MPI_Count insize,
                        MPI_Count *position, void *outbuf, MPI_Count outcount,
                        struct datatype *datatype)
{
    return convert(false, datarep, outbuf, outcount, datatype, inbuf, insize, position);
}
