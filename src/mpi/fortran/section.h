/* The buffers of mpi_f08, which may be sections of arrays. A call acts as if the section's elements
 * were contiguous (MPI 5.0, "Fortran Support Through the mpi_f08 Module"). Where a datatype can say
 * which they are, it is given that; otherwise it works on a copy. */
#pragma once

#include "mpi/fortran/descriptor.h"

#include <mpi.h>

enum section_use {
    SECTION_READ,
    SECTION_WRITTEN,
    SECTION_KEPT, /* No request says when the library has done with it, so a copy cannot serve. */
};

/* What has been made for the buffers of one call. It starts as zeros. */
struct sections {
    struct section_copy *copies;
    MPI_Datatype datatypes[2];
    int datatype_count;
    const char *refusal; /* If set, why the call must fail. */
};

struct items {
    void *address;
    MPI_Count count;
    MPI_Datatype datatype;
};

/* Of its first element, or what C passes for a special constant. */
void *section_address(const struct descriptor *array);

/* The address of its elements in a row. */
void *section_bytes(struct sections *sections, const struct descriptor *array,
                    enum section_use use);

/* What to pass for that many items of a datatype, counted along the section. If that is
 * refused, there are none, and the address is the refusal. */
struct items section_items(struct sections *sections, const struct descriptor *array,
                           enum section_use use, MPI_Count count, MPI_Datatype datatype);

/* After the call. If it made a request, the copies last as long as that does. */
void sections_end(struct sections *sections, const MPI_Request *request);
