/* Attributes, and the keys that name them. The program's callbacks run with no lock held, so they
 * may make any call. */
#include "calls/attribute.h"
#include "base/lock.h"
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
};

/* An object's list has the newest first. */
struct attribute {
    struct attribute *next;
    int key;
    struct keyval *keyval; /* NULL if the key is predefined. */
    void *value;
};

static struct lock attributes_lock;

static void keyval_release(struct keyval *keyval)
{
    if (keyval && object_release(&keyval->object)) {
        object_unregister(&keyval->object);
        free(keyval);
    }
}

/* The kind of object that a predefined key serves, or 0. */
static enum object_kind predefined_key_serves(int key)
{
    if (key & 1 && key >= MPI_TAG_UB && key <= MPI_APPNUM)
        return OBJECT_COMM;
    return key & 1 && key >= MPI_WIN_BASE && key <= MPI_WIN_MODEL ? OBJECT_WIN : 0;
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

static bool look_up(struct object *object, int key, void **value)
{
    lock_acquire(&attributes_lock);
    const struct attribute *attribute = *find_place(object, key);
    if (attribute)
        *value = attribute->value;
    lock_release(&attributes_lock);
    return attribute;
}

static void store(struct object *object, int key, struct keyval *keyval, void *value)
{
    lock_acquire(&attributes_lock);
    struct attribute *attribute = *find_place(object, key);
    if (!attribute) {
        attribute = allocate(1, sizeof *attribute);
        *attribute = (struct attribute){object->attributes, key, keyval, NULL};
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
    void *value;
    if (!keyval || !keyval->delete_value || !look_up(object, keyval->object.handle, &value))
        return MPI_SUCCESS;
    return keyval->delete_value(object->handle, keyval->object.handle, value, keyval->extra_state);
}

void attribute_predefine(struct object *object, int keyval, void *value)
{
    store(object, keyval, NULL, value);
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
        void *value = NULL;
        int is_copied = false;
        if (code == MPI_SUCCESS && keyval->copy_value)
            code = keyval->copy_value(from->handle, each->key, keyval->extra_state, each->value,
                                      &value, &is_copied);
        if (code == MPI_SUCCESS && is_copied)
            store(to, each->key, keyval, value);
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

int mpi_set_attr(struct object *object, int key, void *value)
{
    struct keyval *keyval;
    TRY(find_keyval(key, handle_kind(object->handle), &keyval));
    object_retain(&keyval->object); /* The callback may free it. */
    int code = run_delete_callback(object, keyval);
    if (code == MPI_SUCCESS)
        store(object, key, keyval, value);
    keyval_release(keyval);
    return code;
}

int mpi_get_attr(struct object *object, int key, void *value, int *flag)
{
    struct keyval *keyval;
    enum object_kind kind = handle_kind(object->handle);
    if (predefined_key_serves(key) != kind)
        TRY(find_keyval(key, kind, &keyval));
    else if (kind == OBJECT_COMM)
        object = &comm_surroundings; /* Every communicator has these. */
    *flag = look_up(object, key, value);
    return MPI_SUCCESS;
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

#define DEFINE_KEYVAL_CALLS(name, kind)                                                            \
    int mpi_##name##_create_keyval(MPI_Copy_function *copy_fn, MPI_Delete_function *delete_fn,     \
                                   int *keyval, void *extra_state)                                 \
    {                                                                                              \
        return create_keyval((struct keyval){{0}, kind, copy_fn, delete_fn, extra_state, false},   \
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
