/* Views. A view's stream is the bytes of a file that it shows, in order and without gaps. */
#pragma once

#include "mpi/file_representation.h"
#include "mpi/file_storage.h"

struct view {
    MPI_Offset displacement;
    struct datatype *etype;
    struct datatype *filetype;
    const struct representation *representation;

    /* As they are in the file. */
    struct datatype *tile;
    size_t etype_bytes; /* Not 0. */
    size_t run_bytes;   /* The mean over a tile's runs. Not 0. */
    bool overlaps;      /* Runs of one tile do. */
};

/* A range of a view's stream. */
struct stretch {
    size_t first;
    size_t bytes;
};

/* Fills in a zeroed view, but for its displacement. Close it even if this fails. */
int view_open(struct view *view, struct datatype *etype, struct datatype *filetype,
              const char *representation, bool is_writable);
void view_close(struct view *view);

/* Finds the stretch at a position in etypes. Fails if no file could hold it. */
int view_locate(const struct view *view, MPI_Offset position, size_t bytes,
                struct stretch *stretch);

/* The offset in the file of the etype at a position. */
int view_find_byte(const struct view *view, MPI_Offset position, MPI_Offset *offset);

/* The position of the first etype that has no byte before that offset. */
MPI_Offset view_position_at(const struct view *view, MPI_Offset offset);

/* Whether each byte of the stretch lies after the one before. */
bool view_is_ordered(const struct view *view, struct stretch stretch);

/* The least region that holds a stretch, which is not empty. */
struct region view_region(const struct view *view, struct stretch stretch);

/* How much of an ordered stretch lies before an offset in the file. */
size_t view_bytes_before(const struct view *view, struct stretch stretch, MPI_Offset offset);

/* Visits the runs, with their offsets from the displacement. */
static inline void view_walk(const struct view *view, struct stretch stretch, layout_visitor *visit,
                             void *context)
{
    layout_walk(view->tile->layout, stretch.first, stretch.bytes, false, visit, context);
}
