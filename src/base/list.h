/* A circular, doubly linked list whose links live inside its members. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>

/* Both the head of a list and a member's link. A link that is in no list points to itself. */
struct list {
    struct list *next;
    struct list *previous;
};

/* Visits each member of `head` as `type *item`. The body may remove that member. */
#define LIST_EACH(type, item, head, member)                                                        \
    for (type *item = CONTAINER_OF((head)->next, type, member), *item##_after;                     \
         (char *)item + offsetof(type, member) != (char *)(head) &&                                \
         (item##_after = CONTAINER_OF(item->member.next, type, member), true);                     \
         item = item##_after)

/* The first member, or NULL. */
#define LIST_FIRST_OF(head, type, member)                                                          \
    (list_is_empty(head) ? NULL : CONTAINER_OF((head)->next, type, member))

static inline void list_init(struct list *list)
{
    list->next = list;
    list->previous = list;
}

static inline bool list_is_empty(const struct list *list)
{
    return list->next == list;
}

/* Appends to a list; given a member's link instead of the head, inserts before that member. */
static inline void list_append(struct list *list, struct list *link)
{
    link->next = list;
    link->previous = list->previous;
    list->previous->next = link;
    list->previous = link;
}

/* Does nothing to a link that is in no list. */
static inline void list_remove(struct list *link)
{
    link->previous->next = link->next;
    link->next->previous = link->previous;
    list_init(link);
}
