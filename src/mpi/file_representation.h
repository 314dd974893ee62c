/* Data representations: what a file's bytes are to the program's values. Only the program's
 * threads call these, since they may call the program. */
#pragma once

#include "mpi/transit.h"

struct representation;

int representation_find(const char *name, const struct representation **found);
const char *representation_name(const struct representation *representation);
bool representation_is_native(const struct representation *representation);

/* The bytes that one item takes in a file, without gaps. */
int representation_measure(const struct representation *representation, const struct datatype *type,
                           size_t *bytes);

/* A new reference to a type with the layout that `type` has in a file. */
int representation_translate(const struct representation *representation, struct datatype *type,
                             struct datatype **translated);

/* Converts between the items and `*bytes` of a file's data, as many elements as those hold. Leaves
 * in `*bytes` how much of the items' packed stream that is. */
int representation_convert(const struct representation *representation, bool writes,
                           struct items items, char *data, size_t *bytes);
