/* The one binary tree in whose order every reduction combines a party's operands, so that a result
 * does not depend on the algorithm.
 *
 * With `width` the largest power of two up to the count, the first 2 * (count - width) operands
 * are combined in adjacent pairs. That leaves `width` slots, which are combined in adjacent pairs,
 * then pairs of pairs, and so on. For five: ((0 1) 2) (3 4). */
#pragma once

static inline int tree_width(int count)
{
    return 1 << (31 - __builtin_clz((unsigned)count));
}

/* The first operand of a slot. The slot after the last begins at `count`. */
static inline int tree_slot_start(int count, int slot)
{
    int pairs = count - tree_width(count);
    return slot < pairs ? 2 * slot : slot + pairs;
}

static inline int tree_slot_of(int count, int index)
{
    int pairs = count - tree_width(count);
    return index < 2 * pairs ? index / 2 : index - pairs;
}

/* Where the node over the operands from `first` up to `end`, at least two, has its right half. */
static inline int tree_middle(int count, int first, int end)
{
    int first_slot = tree_slot_of(count, first);
    int last_slot = tree_slot_of(count, end - 1);
    if (first_slot == last_slot)
        return first + 1;
    return tree_slot_start(count, (first_slot + last_slot + 1) / 2);
}

/* In a rooted collective, who gathers or hands out a node's data. */
static inline int tree_holder(int first, int end, int root)
{
    return first <= root && root < end ? root : first;
}

enum {
    TREE_MAX_DEPTH = 32
};

/* A node at which an index deals with the holder of the other half. */
struct tree_meeting {
    int peer;
    int first; /* The half that the one lower in the tree holds. */
    int end;
};

/* An index's dealings on the way down from the root: with its parent, then with each child. */
struct tree_path {
    struct tree_meeting parent; /* Its peer is -1 for the root. */
    struct tree_meeting children[TREE_MAX_DEPTH];
    int child_count;
};

static inline struct tree_path tree_path_of(int count, int index, int root)
{
    struct tree_path path = {.parent = {-1, 0, count}};
    for (int first = 0, end = count; end - first > 1;) {
        int holder = tree_holder(first, end, root);
        int middle = tree_middle(count, first, end);
        struct tree_meeting other = holder < middle ? (struct tree_meeting){0, middle, end}
                                                    : (struct tree_meeting){0, first, middle};
        other.peer = other.first;
        if (index == holder)
            path.children[path.child_count++] = other;
        else if (index == other.peer)
            path.parent = (struct tree_meeting){holder, other.first, other.end};
        *(index < middle ? &end : &first) = middle;
    }
    return path;
}
