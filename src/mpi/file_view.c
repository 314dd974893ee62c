/* Checks views, and converts between places in a view and places in its file. */
#include "mpi/file_view.h"

#include "mpi/datatype_maker.h"

#define FURTHEST_BYTE ((wide_offset)INT64_MAX / 2)

struct survey {
    size_t runs;
    ptrdiff_t last_start;
    ptrdiff_t low;
    ptrdiff_t high;
    bool descends;
    bool overlaps;
};

static void survey_run(void *context, ptrdiff_t offset, size_t bytes, layout_basic basic)
{
    (void)basic;
    struct survey *survey = context;
    survey->runs++;
    survey->descends |= offset < survey->last_start;
    survey->overlaps |= offset < survey->high;
    survey->last_start = offset;
    survey->low = MIN(survey->low, offset);
    survey->high = MAX(survey->high, offset + (ptrdiff_t)bytes);
}

static struct survey survey_of(const struct datatype *type, struct stretch stretch)
{
    struct survey survey = {.low = PTRDIFF_MAX, .high = PTRDIFF_MIN};
    layout_walk(type->layout, stretch.first, stretch.bytes, false, survey_run, &survey);
    return survey;
}

/* The error class is the one that MPICH gives. */
static int check_order(const char *name, struct survey survey, bool is_writable)
{
    if (survey.descends)
        return fail(MPI_ERR_IO, "the displacements in %s are negative or decrease", name);
    if (survey.overlaps && is_writable)
        return fail(MPI_ERR_IO, "parts of %s overlap, and the file is open for writing", name);
    return MPI_SUCCESS;
}

int view_open(struct view *view, struct datatype *etype, struct datatype *filetype,
              const char *representation, bool is_writable)
{
    view->etype = datatype_retain(etype);
    view->filetype = datatype_retain(filetype);
    TRY(representation_find(representation, &view->representation));
    TRY(representation_measure(view->representation, etype, &view->etype_bytes));
    TRY(representation_translate(view->representation, filetype, &view->tile));
    view->etype_bytes = MAX(view->etype_bytes, 1);
    if (view->tile->size % view->etype_bytes != 0)
        return fail(MPI_ERR_ARG, "the filetype's %zu bytes are not made of etypes of %zu",
                    view->tile->size, view->etype_bytes);

    struct survey survey = survey_of(view->tile, (struct stretch){0, view->tile->size});
    view->run_bytes = survey.runs > 0 ? view->tile->size / survey.runs : 1;
    view->overlaps = survey.overlaps;
    TRY(check_order("filetype", survey, is_writable));
    if (!representation_is_native(view->representation))
        return MPI_SUCCESS;
    return check_order("etype", survey_of(etype, (struct stretch){0, etype->size}), is_writable);
}

void view_close(struct view *view)
{
    struct datatype *types[] = {view->etype, view->filetype, view->tile};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (types[i])
            datatype_release(types[i]);
}

static bool is_in_reach(const struct view *view, wide_offset stream_end)
{
    const struct datatype *tile = view->tile;
    if (stream_end > FURTHEST_BYTE)
        return false;
    wide_offset last_tile = (stream_end - 1) / (wide_offset)tile->size * tile->extent;
    return last_tile >= 0 &&
           last_tile + view->displacement + tile->true_lower + tile->true_extent <= FURTHEST_BYTE;
}

int view_locate(const struct view *view, MPI_Offset position, size_t bytes, struct stretch *stretch)
{
    *stretch = (struct stretch){0};
    wide_offset first = (wide_offset)position * (wide_offset)view->etype_bytes;
    if (position < 0)
        return fail(MPI_ERR_ARG, "offset is %ld; it must not be negative", position);
    if (bytes == 0 || view->tile->size == 0)
        return MPI_SUCCESS;
    if (!is_in_reach(view, first + (wide_offset)bytes))
        return fail(MPI_ERR_ARG, "%zu bytes at offset %ld of the view lie outside any file", bytes,
                    position);
    *stretch = (struct stretch){(size_t)first, bytes};
    return MPI_SUCCESS;
}

static MPI_Offset offset_of(const struct view *view, size_t byte)
{
    return view->displacement + survey_of(view->tile, (struct stretch){byte, 1}).low;
}

int view_find_byte(const struct view *view, MPI_Offset position, MPI_Offset *offset)
{
    struct stretch stretch;
    TRY(view_locate(view, position, 1, &stretch));
    *offset = stretch.bytes > 0 ? offset_of(view, stretch.first) : view->displacement;
    return MPI_SUCCESS;
}

MPI_Offset view_position_at(const struct view *view, MPI_Offset offset)
{
    const struct datatype *tile = view->tile;
    if (offset <= view->displacement)
        return 0;
    wide_offset tiles = tile->extent > 0 ? (offset - view->displacement) / tile->extent + 1 : 1;
    struct stretch all = {0, (size_t)MIN(tiles * (wide_offset)tile->size, FURTHEST_BYTE)};
    size_t bytes = view_bytes_before(view, all, offset);
    return (MPI_Offset)((bytes + view->etype_bytes - 1) / view->etype_bytes);
}

bool view_is_ordered(const struct view *view, struct stretch stretch)
{
    const struct datatype *tile = view->tile;
    if (stretch.bytes == 0)
        return true;
    bool is_in_one_tile = stretch.first % tile->size + stretch.bytes <= tile->size;
    return !view->overlaps && (tile->extent >= tile->true_extent || is_in_one_tile);
}

struct region view_region(const struct view *view, struct stretch stretch)
{
    if (view_is_ordered(view, stretch))
        return (struct region){offset_of(view, stretch.first),
                               offset_of(view, stretch.first + stretch.bytes - 1) + 1};
    struct survey survey = survey_of(view->tile, stretch);
    return (struct region){view->displacement + survey.low, view->displacement + survey.high};
}

size_t view_bytes_before(const struct view *view, struct stretch stretch, MPI_Offset offset)
{
    size_t least = 0;
    size_t most = stretch.bytes;
    while (least < most) {
        size_t middle = least + (most - least) / 2;
        if (offset_of(view, stretch.first + middle) < offset)
            least = middle + 1;
        else
            most = middle;
    }
    return least;
}
