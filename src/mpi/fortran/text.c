#include "mpi/fortran/text.h"

#include "base/compiler.h"
#include "mpi/fortran/special.h"

#include <string.h>

static size_t trimmed_length(const char *text, size_t length)
{
    while (length > 0 && text[length - 1] == ' ')
        length--;
    return length;
}

char *text_trimmed(struct scratch **scratch, const char *text, size_t length)
{
    length = trimmed_length(text, length);
    char *copy = scratch_take(scratch, length + 1);
    return length > 0 ? memcpy(copy, text, length) : copy;
}

char *text_stripped(struct scratch **scratch, const char *text, size_t length)
{
    char *copy = text_trimmed(scratch, text, length);
    return copy + strspn(copy, " ");
}

void text_store(char *text, size_t length, const char *value)
{
    size_t used = strnlen(value, length);
    memset(mempcpy(text, value, used), ' ', length - used);
}

int text_room(int characters)
{
    return characters > 0 ? MIN(characters, TEXT_MAX_BYTES - 1) + 1 : characters;
}

bool is_root(int root, MPI_Comm comm)
{
    int rank;
    return comm != MPI_COMM_NULL && PMPI_Comm_rank(comm, &rank) == MPI_SUCCESS && rank == root;
}

/* A list of `count` words that are `stride` bytes apart, and a null pointer. */
static char **list_words(struct scratch **scratch, const char *words, size_t length, size_t stride,
                         size_t count)
{
    char **list = scratch_take(scratch, (count + 1) * sizeof *list);
    for (size_t i = 0; i < count; i++)
        list[i] = text_stripped(scratch, words + i * stride, length);
    return list;
}

static char **list_until_blank(struct scratch **scratch, const char *words, size_t length,
                               size_t stride)
{
    size_t count = 0;
    while (trimmed_length(words + count * stride, length) > 0)
        count++;
    return list_words(scratch, words, length, stride, count);
}

char **text_commands(struct scratch **scratch, const char *words, size_t length, int count)
{
    return list_words(scratch, words, length, length, (size_t)MAX(count, 0));
}

char **text_arguments(struct scratch **scratch, const char *words, size_t length)
{
    return special_is_no_arguments(words) ? MPI_ARGV_NULL
                                          : list_until_blank(scratch, words, length, length);
}

/* The first subscript, which is the command's, varies fastest. */
char ***text_argument_lists(struct scratch **scratch, const char *words, size_t length, int count)
{
    if (special_is_no_arguments(words) || count <= 0)
        return MPI_ARGVS_NULL;
    char ***lists = scratch_take(scratch, (size_t)count * sizeof *lists);
    for (size_t i = 0; i < (size_t)count; i++)
        lists[i] = list_until_blank(scratch, words + i * length, length, (size_t)count * length);
    return lists;
}
