/* Asks, answers and judges. A letter is a memo about one call. */
#include "coll/inquiry.h"

#include "coll/execution.h"
#include "coll/relay.h"
#include "coll/series.h"
#include "coll/tree.h"
#include "core/memo.h"
#include "core/network.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* A rank that never waits long reads none, so the oldest are dropped. */
    MOST_LETTERS_IN_TRAY = 1024
};

enum purpose {
    INQUIRY,
    FINISHED,
    FINISHED_WITHOUT_RECEIVING,
};

struct letter {
    uint64_t context;
    int32_t tag;
    uint32_t epoch; /* Which start of the layer, since the world's context serves them all. */
    uint64_t purpose;

    /* The rest is an inquiry's. Where sizes vary, the counts of messages to and from the reader are
     * what the two must agree on. */
    struct signature signature;
    uint32_t sends;
    uint32_t receives;
};

struct kept_letter {
    struct list link;
    int rank;
    struct letter letter;
};

struct tray {
    struct list letters;
    int count;
};

static _Atomic uint32_t epoch;
static struct tray unread = {{&unread.letters, &unread.letters}, 0}; /* Under message_lock. */
static struct tray pending = {{&pending.letters, &pending.letters},
                              0}; /* Under the background's. */

static struct kept_letter *take_out(struct tray *tray, struct list *link)
{
    list_remove(link);
    tray->count--;
    return CONTAINER_OF(link, struct kept_letter, link);
}

static void put_in(struct tray *tray, struct kept_letter *kept)
{
    list_append(&tray->letters, &kept->link);
    tray->count++;
}

static bool keep_letter(int rank, const void *body, size_t bytes)
{
    struct letter letter;
    if (bytes != sizeof letter)
        return false;
    memcpy(&letter, body, bytes);
    if (letter.tag < 0 || letter.signature.kind >= COLL_KINDS)
        return false;
    struct kept_letter *kept = allocate(1, sizeof *kept);
    *kept = (struct kept_letter){.rank = rank, .letter = letter};
    put_in(&unread, kept);
    if (unread.count > MOST_LETTERS_IN_TRAY)
        free(take_out(&unread, unread.letters.next));
    return true;
}

static void send_letter(int rank, const struct letter *letter)
{
    lock_acquire(message_lock());
    memo_send(rank, MEMO_COLLECTIVES, letter, sizeof *letter, false);
    lock_release(message_lock());
}

void inquiries_start(void)
{
    series_forget_closed();
    epoch++;
    memo_listen(MEMO_COLLECTIVES, keep_letter);
}

/* Asking */

static struct letter inquiry_for(const struct execution *execution, int rank)
{
    const struct schedule *schedule = execution->schedule;
    struct letter letter = {execution->group->context, execution->tag, epoch, INQUIRY,
                            .signature = schedule->signature};
    for (size_t i = 0; i < schedule->count && schedule->signature.varies; i++) {
        const struct step *step = &schedule->steps[i];
        if (coll_group_rank(execution->group, step->member) == rank) {
            letter.sends += step->kind == STEP_SEND;
            letter.receives += step->kind == STEP_RECEIVE;
        }
    }
    return letter;
}

static void ask(void *execution, const struct awaited *awaited)
{
    struct letter letter = inquiry_for(execution, awaited->rank);
    send_letter(awaited->rank, &letter);
}

/* Lists the ranks whose values a relay still lacks. That of a broadcast comes from its parent. */
static int list_relay_sources(struct execution *execution, int ranks[RELAY_INPUTS])
{
    const struct relay_plan *plan = execution->schedule->relay;
    const struct party *party = &execution->schedule->crossing.party;
    int count = 0;
    struct lane *lane = network_lock(LANE_URGENT);
    bool is_done = completion_is_done(&execution->relay.done);
    if (!is_done && plan->role == RELAY_CATCHES) {
        int parent = tree_path_of(party->count, party->me, party->root).parent.peer;
        ranks[count++] = coll_group_rank(execution->group, party_member(party, parent));
    }
    for (int input = 0; !is_done && input < plan->program.input_count; input++)
        if (!(execution->relay.inputs_seen >> input & 1))
            ranks[count++] = plan->program.sources[input];
    lock_release(&lane->lock);
    return count;
}

static void each_awaited(struct execution *execution, awaited_visitor *visit, void *argument)
{
    if (!execution->is_relaying) {
        execution_each_awaited(execution, visit, argument);
        return;
    }
    int ranks[RELAY_INPUTS];
    for (int i = list_relay_sources(execution, ranks) - 1; i >= 0; i--)
        visit(argument, &(struct awaited){.rank = ranks[i], .is_receive = true});
}

/* Guests know neither this job's ranks nor its epoch. */
static bool is_stalled(const struct execution *execution)
{
    return execution && execution->next != execution->end && !execution->group->spans_jobs &&
           execution->next != &execution->last_await &&
           (execution->next->kind == STEP_AWAIT || execution->is_relaying);
}

static void ask_once(struct execution *execution)
{
    if (!is_stalled(execution) ||
        (execution->asked_step == execution->next && execution->asked_tag == execution->tag))
        return;
    execution->asked_step = execution->next;
    execution->asked_tag = execution->tag;
    each_awaited(execution, ask, execution);
}

/* Judging */

struct description {
    char text[80];
};

static struct description describe(const struct signature *signature)
{
    static const char *const names[COLL_KINDS] = {
        [COLL_BARRIER] = "a barrier",
        [COLL_BROADCAST] = "a broadcast",
        [COLL_REDUCE] = "a reduce",
        [COLL_ALLREDUCE] = "an allreduce",
        [COLL_REDUCE_SCATTER] = "a reduce-scatter",
        [COLL_SCAN] = "a scan",
        [COLL_EXCLUSIVE_SCAN] = "an exclusive scan",
        [COLL_GATHER] = "a gather",
        [COLL_SCATTER] = "a scatter",
        [COLL_ALLGATHER] = "an allgather",
        [COLL_ALL_TO_ALL] = "an all-to-all",
        [COLL_EXCHANGE] = "an exchange",
        [COLL_BROADCAST_ACROSS] = "a broadcast",
        [COLL_REDUCE_ACROSS] = "a reduce",
        [COLL_ALLREDUCE_ACROSS] = "an allreduce",
        [COLL_REDUCE_SCATTER_ACROSS] = "a reduce-scatter",
    };
    struct description description;
    char size[sizeof " of 18446744073709551615 bytes"] = "";
    char root[sizeof " with root -2147483648"] = "";
    if (signature->bytes > 0)
        snprintf(size, sizeof size, " of %zu bytes", signature->bytes);
    if (signature->root > 0)
        snprintf(root, sizeof root, " with root %d", signature->root);
    snprintf(description.text, sizeof description.text, "%s%s%s", names[signature->kind],
             signature->varies ? " of varying sizes" : size, root);
    return description;
}

static void compare(struct execution *execution, int rank, const struct letter *theirs)
{
    struct letter mine = inquiry_for(execution, rank);
    const struct signature *ours = &mine.signature;
    const struct signature *other = &theirs->signature;
    struct error cause;
    if (ours->kind != other->kind || ours->root != other->root || ours->bytes != other->bytes ||
        ours->varies != other->varies)
        error_set(&cause, "rank %d is in %s, and this rank in %s", rank, describe(other).text,
                  describe(ours).text);
    else if (mine.sends != theirs->receives || mine.receives != theirs->sends)
        error_set(&cause, "rank %d and this rank disagree on which blocks are empty in %s", rank,
                  describe(ours).text);
    else
        return;
    execution_abandon(execution, cause.text);
}

struct search {
    int rank;
    bool is_missing;
};

/* A receive that can still be withdrawn has met no message. */
static void find_missing(void *argument, const struct awaited *awaited)
{
    struct search *search = argument;
    struct message_request *receive = awaited->request;
    if (awaited->rank != search->rank || !awaited->is_receive)
        return;
    if (receive)
        message_cancel(receive);
    search->is_missing |= !receive || (message_is_done(receive) && receive->status.cancelled);
}

static void heed_answer(struct execution *execution, int rank, enum purpose purpose)
{
    struct search search = {rank, false};
    each_awaited(execution, find_missing, &search);
    if (!search.is_missing && purpose == FINISHED)
        return;
    struct error cause;
    error_set(&cause, "rank %d has finished without %s in %s", rank,
              search.is_missing ? "sending what this rank expects" : "taking what this rank sent",
              describe(&execution->schedule->signature).text);
    execution_abandon(execution, cause.text);
}

/* Answering */

static bool is_call(const struct execution *execution, uint64_t context, int tag)
{
    return execution && execution->next != execution->end && execution->group->context == context &&
           execution->tag == tag;
}

static struct execution *find_in(struct list *background, uint64_t context, int tag)
{
    LIST_EACH (struct execution, execution, background, link)
        if (is_call(execution, context, tag))
            return execution;
    return NULL;
}

static void answer(int rank, struct letter letter)
{
    struct match_key key = {letter.context, rank, letter.tag};
    struct message_status status;
    letter.purpose = message_probe(key, &status, NULL) ? FINISHED_WITHOUT_RECEIVING : FINISHED;
    send_letter(rank, &letter);
}

/* Returns whether the letter is of no more use. */
static bool read_letter(int rank, const struct letter *letter, struct execution *mine,
                        struct list *background)
{
    if (letter->epoch != epoch)
        return letter->epoch < epoch;
    struct execution *execution = is_call(mine, letter->context, letter->tag)
                                      ? mine
                                      : find_in(background, letter->context, letter->tag);
    if (is_stalled(execution) && letter->purpose == INQUIRY)
        compare(execution, rank, letter);
    else if (is_stalled(execution))
        heed_answer(execution, rank, (enum purpose)letter->purpose);
    if (execution || !series_has_passed(letter->context, letter->tag))
        return false;
    if (letter->purpose == INQUIRY)
        answer(rank, *letter);
    return true;
}

void inquiries_review(struct list *background)
{
    struct execution *mine = series_find_my_execution();
    ask_once(mine);
    LIST_EACH (struct execution, execution, background, link)
        ask_once(execution);

    lock_acquire(message_lock());
    while (unread.count > 0)
        put_in(&pending, take_out(&unread, unread.letters.next));
    lock_release(message_lock());
    LIST_EACH (struct kept_letter, kept, &pending.letters, link)
        if (read_letter(kept->rank, &kept->letter, mine, background) ||
            pending.count > MOST_LETTERS_IN_TRAY)
            free(take_out(&pending, &kept->link));
}

/* Strays */

struct stray {
    struct list *background;
    struct match_key key;
    size_t bytes; /* 0 until one is found. */
};

static void find_stray(void *argument, struct match_key key, size_t bytes)
{
    struct stray *stray = argument;
    if (stray->bytes == 0 && key.context % 2 == 0 && series_has_passed(key.context, key.tag) &&
        !find_in(stray->background, key.context, key.tag))
        *stray = (struct stray){stray->background, key, bytes};
}

/* Only the first stop holds the other ranks back. After a later one they may have started again. */
void inquiries_report_stray(struct list *background)
{
    struct stray stray = {.background = background};
    lock_acquire(message_lock());
    if (epoch == 1)
        message_each_arrival(find_stray, &stray);
    lock_release(message_lock());
    if (stray.bytes > 0)
        notice("rank %d sent %zu bytes in a collective where none were expected; " COLL_CURE,
               stray.key.rank, stray.bytes);
}
