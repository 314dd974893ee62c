/* Attributes, and the keys that name them. The program's callbacks run with no lock held, so they
 * may make any call.
 *
 * C stores addresses and Fortran integers. Fortran reads an address as an integer, and C reads an
 * integer as the address of the place that holds it (MPI 5.0, "Language Interoperability"). */
#include "calls/attribute.h"
#include "base/lock.h"
#include "calls/extension.h"
#include "mpi/comm.h"
#include "mpi/failure.h"

#include <stdlib.h>

struct keyval {
    struct object object; /* Each attribute holds a reference. */
    enum object_kind serves;
    MPI_Copy_function *copy_value;
    MPI_Delete_function *delete_value;
    void *extra_state;
    bool is_freed;

    /* If set, these call the callbacks, in another language's way. */
    MPII_Copy_proxy_function *copy_proxy;
    MPII_Delete_proxy_function *delete_proxy;
};

struct value {
    void *bits;
    int type; /* MPII_ATTR_POINTER, or one of the integers. */
};

/* An object's list has the newest first. */
struct attribute {
    struct attribute *next;
    int key;
    struct keyval *keyval; /* NULL if the key is predefined. */
    struct value value;
};

static struct lock attributes_lock;

static void keyval_release(struct keyval *keyval)
{
    if (keyval && object_release(&keyval->object)) {
        object_unregister(&keyval->object);
        free(keyval);
    }
}

/* The kind of object that a predefined key serves, or 0. Each key is odd, and its number in
 * Fortran is the next. */
static enum object_kind predefined_key_serves(int key)
{
    if (key >= MPI_TAG_UB && key <= MPI_APPNUM + 1)
        return OBJECT_COMM;
    return key >= MPI_WIN_BASE && key <= MPI_WIN_MODEL + 1 ? OBJECT_WIN : 0;
}

static int find_keyval(int key, enum object_kind kind, struct keyval **keyval)
{
    if (predefined_key_serves(key) == kind)
        return fail(MPI_ERR_KEYVAL, "the key %#x is predefined, and can only be read", key);
    *keyval = object_find(key, OBJECT_KEYVAL);
    if (!*keyval)
        return fail(MPI_ERR_KEYVAL, "%#x is not a key, or has been freed", key);
    if ((*keyval)->serves != kind)
        return fail(MPI_ERR_KEYVAL, "the key %#x was made for another kind of object", key);
    return MPI_SUCCESS;
}

/* Needs the lock. */
static struct attribute **find_place(struct object *object, int key)
{
    struct attribute **place = &object->attributes;
    while (*place && (*place)->key != key)
        place = &(*place)->next;
    return place;
}

/* The value stays in its place until the program deletes the attribute. */
static struct value *look_up(struct object *object, int key)
{
    lock_acquire(&attributes_lock);
    struct attribute *attribute = *find_place(object, key);
    lock_release(&attributes_lock);
    return attribute ? &attribute->value : NULL;
}

/* On a little-endian machine the address suits an integer of either width. */
static void *as_address(struct value *value)
{
    return value->type == MPII_ATTR_POINTER ? value->bits : &value->bits;
}

static void store(struct object *object, int key, struct keyval *keyval, struct value value)
{
    lock_acquire(&attributes_lock);
    struct attribute *attribute = *find_place(object, key);
    if (!attribute) {
        attribute = allocate(1, sizeof *attribute);
        *attribute = (struct attribute){object->attributes, key, keyval, value};
        object->attributes = attribute;
        if (keyval)
            object_retain(&keyval->object);
    }
    attribute->value = value;
    lock_release(&attributes_lock);
}

static void forget(struct object *object, int key)
{
    lock_acquire(&attributes_lock);
    struct attribute **place = find_place(object, key);
    struct attribute *attribute = *place;
    if (attribute)
        *place = attribute->next;
    lock_release(&attributes_lock);
    if (attribute)
        keyval_release(attribute->keyval);
    free(attribute);
}

static int run_delete_callback(struct object *object, const struct keyval *keyval)
{
    if (!keyval || !keyval->delete_value)
        return MPI_SUCCESS;
    int key = keyval->object.handle;
    struct value *value = look_up(object, key);
    if (!value)
        return MPI_SUCCESS;
    if (keyval->delete_proxy)
        return keyval->delete_proxy(keyval->delete_value, object->handle, key, value->type,
                                    value->bits, keyval->extra_state);
    return keyval->delete_value(object->handle, key, as_address(value), keyval->extra_state);
}

/* Replaces the attribute's value with that of the copy. */
static int run_copy_callback(int handle, struct attribute *attribute, int *is_copied)
{
    const struct keyval *keyval = attribute->keyval;
    struct value *value = &attribute->value;
    void *copy = NULL;
    if (keyval->copy_proxy)
        TRY(keyval->copy_proxy(keyval->copy_value, handle, attribute->key, keyval->extra_state,
                               value->type, value->bits, &copy, is_copied));
    else
        TRY(keyval->copy_value(handle, attribute->key, keyval->extra_state, as_address(value),
                               &copy, is_copied));
    if (copy != &value->bits)
        *value = (struct value){copy, keyval->copy_proxy ? value->type : MPII_ATTR_POINTER};
    return MPI_SUCCESS;
}

void attribute_predefine(struct object *object, int keyval, void *value)
{
    store(object, keyval, NULL, (struct value){value, MPII_ATTR_POINTER});
}

int attributes_delete_all(struct object *object)
{
    while (object->attributes) {
        int key = object->attributes->key;
        TRY(run_delete_callback(object, object->attributes->keyval));
        forget(object, key);
    }
    return MPI_SUCCESS;
}

/* A private copy of the object's list, oldest first. */
static struct attribute *take_snapshot(struct object *object)
{
    struct attribute *snapshot = NULL;
    lock_acquire(&attributes_lock);
    for (const struct attribute *each = object->attributes; each; each = each->next) {
        if (!each->keyval)
            continue;
        struct attribute *copy = allocate(1, sizeof *copy);
        *copy = (struct attribute){snapshot, each->key, object_retain(&each->keyval->object),
                                   each->value};
        snapshot = copy;
    }
    lock_release(&attributes_lock);
    return snapshot;
}

int attributes_copy(struct object *to, struct object *from)
{
    int code = MPI_SUCCESS;
    for (struct attribute *each = take_snapshot(from), *next; each; each = next) {
        struct keyval *keyval = each->keyval;
        int is_copied = false;
        if (code == MPI_SUCCESS && keyval->copy_value)
            code = run_copy_callback(from->handle, each, &is_copied);
        if (code == MPI_SUCCESS && is_copied)
            store(to, each->key, keyval, each->value);
        next = each->next;
        keyval_release(keyval);
        free(each);
    }
    if (code != MPI_SUCCESS)
        while (attributes_delete_all(to) != MPI_SUCCESS)
            forget(to, to->attributes->key);
    return code;
}

int MPIR_Dup_fn(MPI_Comm old, int keyval, void *extra_state, void *value_in, void *value_out,
                int *flag)
{
    (void)old;
    (void)keyval;
    (void)extra_state;
    *(void **)value_out = value_in;
    *flag = true;
    return MPI_SUCCESS;
}

int mpi_set_typed_attr(struct object *object, int key, void *value, int type)
{
    struct keyval *keyval;
    TRY(find_keyval(key, handle_kind(object->handle), &keyval));
    object_retain(&keyval->object); /* The callback may free it. */
    int code = run_delete_callback(object, keyval);
    if (code == MPI_SUCCESS)
        store(object, key, keyval, (struct value){value, type});
    keyval_release(keyval);
    return code;
}

int mpi_set_attr(struct object *object, int key, void *value)
{
    return mpi_set_typed_attr(object, key, value, MPII_ATTR_POINTER);
}

/* C gets the address of a predefined attribute's value, and Fortran the value. */
static void *as_integer(int key, const struct value *value)
{
    if (!predefined_key_serves(key) || key == MPI_WIN_BASE)
        return value->bits;
    return (void *)(key == MPI_WIN_SIZE ? *(MPI_Aint *)value->bits : *(int *)value->bits);
}

int mpi_get_typed_attr(struct object *object, int key, void *value, int *flag, int type)
{
    struct keyval *keyval;
    enum object_kind kind = handle_kind(object->handle);
    if (predefined_key_serves(key) != kind)
        TRY(find_keyval(key, kind, &keyval));
    else
        key -= key % 2 == 0;
    if (predefined_key_serves(key) == OBJECT_COMM)
        object = &comm_surroundings; /* Every communicator has these. */
    struct value *found = look_up(object, key);
    if (found)
        *(void **)value = type == MPII_ATTR_POINTER ? as_address(found) : as_integer(key, found);
    *flag = found != NULL;
    return MPI_SUCCESS;
}

int mpi_get_attr(struct object *object, int key, void *value, int *flag)
{
    return mpi_get_typed_attr(object, key, value, flag, MPII_ATTR_POINTER);
}

int mpi_delete_attr(struct object *object, int key)
{
    struct keyval *keyval;
    TRY(find_keyval(key, handle_kind(object->handle), &keyval));
    TRY(run_delete_callback(object, keyval));
    forget(object, key);
    return MPI_SUCCESS;
}

static int create_keyval(struct keyval description, int *key)
{
    struct keyval *keyval = allocate(1, sizeof *keyval);
    *keyval = description;
    object_register(&keyval->object, OBJECT_KEYVAL);
    *key = keyval->object.handle;
    return MPI_SUCCESS;
}

static int free_keyval(enum object_kind serves, int *key)
{
    struct keyval *keyval;
    TRY(find_keyval(*key, serves, &keyval));
    *key = MPI_KEYVAL_INVALID;
    if (!keyval->is_freed) {
        keyval->is_freed = true;
        keyval_release(keyval);
    }
    return MPI_SUCCESS;
}

int mpii_keyval_set_proxy(int key, MPII_Copy_proxy_function *copy_proxy,
                          MPII_Delete_proxy_function *delete_proxy)
{
    struct keyval *keyval = object_find(key, OBJECT_KEYVAL);
    if (!keyval)
        return fail(MPI_ERR_KEYVAL, "%#x is not a key, or has been freed", key);
    keyval->copy_proxy = copy_proxy;
    keyval->delete_proxy = delete_proxy;
    return MPI_SUCCESS;
}

#define DEFINE_KEYVAL_CALLS(name, kind)                                                            \
    int mpi_##name##_create_keyval(MPI_Copy_function *copy_fn, MPI_Delete_function *delete_fn,     \
                                   int *keyval, void *extra_state)                                 \
    {                                                                                              \
        return create_keyval((struct keyval){.serves = kind,                                       \
                                             .copy_value = copy_fn,                                \
                                             .delete_value = delete_fn,                            \
                                             .extra_state = extra_state},                          \
                             keyval);                                                              \
    }                                                                                              \
                                                                                                   \
    int mpi_##name##_free_keyval(int *keyval)                                                      \
    {                                                                                              \
        return free_keyval(kind, keyval);                                                          \
    }

DEFINE_KEYVAL_CALLS(comm, OBJECT_COMM)
DEFINE_KEYVAL_CALLS(type, OBJECT_DATATYPE)
DEFINE_KEYVAL_CALLS(win, OBJECT_WIN)
