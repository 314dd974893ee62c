/* Reads the state of the message layer and of the lanes, under their locks, for a hang's report. */
#include "core/hang/traffic.h"

#include "core/fabric.h"
#include "core/hang/words.h"
#include "core/message/handles.h"
#include "core/message/transfer.h"
#include "core/progress.h"

enum {
    MOST_UNRECEIVED_LINES = 6,
    MOST_KINDS = 64, /* The library's own messages take some of these. */
};

static void say_envelope(struct match_key key)
{
    if (hang_is_for_program(key.context)) {
        if (key.tag == MATCH_ANY)
            hang_say(" with any tag");
        else
            hang_say(" with tag %d", key.tag);
    }
    hang_say_context(" on ", key.context, key.rank);
}

void hang_say_wanted(struct match_key from)
{
    hang_say("a message from ");
    if (from.rank == MATCH_ANY)
        hang_say("any rank");
    else
        hang_say_rank(from.rank);
    say_envelope(from);
}

static void say_offer(struct match_key to, size_t bytes)
{
    hang_say_rank(to.rank);
    hang_say(" to receive %zu bytes", bytes);
    say_envelope(to);
}

void hang_say_message(const struct message_request *request)
{
    if (!hang_try_lock(message_lock())) {
        hang_say("a message");
        return;
    }
    bool is_done = message_seems_done(request);
    bool is_posted = !is_done && request->match.order != 0;
    bool is_offered = !is_done && transfer_is_offered(request);
    struct match_key key = request->match.link.key;
    int peer = request->transfer.peer;
    lock_release(message_lock());
    if (is_done) {
        hang_say("a message that has just come");
    } else if (is_posted) {
        hang_say_wanted(key);
    } else if (is_offered) {
        say_offer(key, request->capacity);
    } else {
        hang_say("the rest of a matched message, to or from ");
        hang_say_rank(peer);
    }
}

static bool gather_receiver(const struct message_request *request)
{
    hang_gather_rank(request->transfer.peer);
    return false;
}

void hang_say_sends(void)
{
    if (hang_try_lock(message_lock())) {
        handles_hold_any(gather_receiver);
        lock_release(message_lock());
    }
    hang_say("its messages to be received");
    hang_say_ranks(" by ");
}

void hang_say_network(void)
{
    for (int id = 0; progress.has_network && id < LANES; id++) {
        struct lane *lane = &network.lanes[id];
        if (!hang_try_lock(&lane->lock))
            continue;
        wire_each_debtor(&lane->wire, hang_gather_rank);
        if (fabric_transfers_of(lane))
            ofi_transfers_each_debtor(fabric_transfers_of(lane), hang_gather_rank);
        lock_release(&lane->lock);
    }
    if (!hang_say_ranks("an answer over the network from "))
        hang_say("other ranks");
}

/* Messages with the same key. */
struct kind {
    struct match_key key;
    size_t count;
    size_t first_bytes;
};

struct unreceived {
    struct kind kinds[MOST_KINDS];
    int kind_count;
    size_t others;
};

static void sort_arrival(void *argument, struct match_key key, size_t bytes)
{
    struct unreceived *held = argument;
    if (key.context % 2 == 0) /* A collective's. */
        return;
    for (struct kind *kind = held->kinds; kind < held->kinds + held->kind_count; kind++) {
        if (kind->key.context == key.context && kind->key.rank == key.rank &&
            kind->key.tag == key.tag) {
            kind->count++;
            return;
        }
    }
    if (held->kind_count < MOST_KINDS)
        held->kinds[held->kind_count++] = (struct kind){key, 1, bytes};
    else
        held->others++;
}

static void print_kind(FILE *lines, const struct kind *kind)
{
    char sentence[HANG_SENTENCE_BYTES];
    hang_speak_into(sentence);
    if (kind->count == 1)
        hang_say("holds an unreceived message of %zu bytes from ", kind->first_bytes);
    else
        hang_say("holds %zu unreceived messages from ", kind->count);
    hang_say_rank(kind->key.rank);
    say_envelope(kind->key);
    hang_speak_into(NULL);
    fprintf(lines, "%s\n", sentence);
}

void hang_print_unreceived(FILE *lines)
{
    struct unreceived held = {0};
    if (!hang_try_lock(message_lock()))
        return;
    message_each_arrival(sort_arrival, &held);
    lock_release(message_lock());
    int printed = 0;
    for (const struct kind *kind = held.kinds; kind < held.kinds + held.kind_count; kind++) {
        if (!hang_is_for_program(kind->key.context))
            continue;
        if (printed++ < MOST_UNRECEIVED_LINES)
            print_kind(lines, kind);
        else
            held.others += kind->count;
    }
    if (held.others > 0)
        fprintf(lines, "holds %zu more unreceived messages\n", held.others);
}
