/* Young Brothers Wait: a node's later moves may go to other ranks only when its first move, the
 * eldest brother, has been searched. If the node cuts off at all, that move usually does it. */
#include "lend.h"

#include "basics.h"
#include "borrow.h"
#include "mail.h"

#include <shmem.h>
#include <stdlib.h>
#include <string.h>

enum {
    LEAST_LENT_DEPTH = 3,           /* A shallower job is done sooner than it is sent. */
    ELDERS_IF_CUT_OFF_EXPECTED = 3, /* There the second and third moves often cut off too. */
};

struct thief {
    int rank;
    struct request request;
};

/* Ranks that have asked for work and have had no answer. */
static struct thief *thieves;
static int thief_count;

static struct loan *loans; /* The oldest first. */
static int loan_count;

bool lend_open(void)
{
    thieves = calloc((size_t)shmem_n_pes(), sizeof *thieves);
    loans = calloc((size_t)shmem_n_pes() * MAX_NESTING, sizeof *loans);
    return thieves && loans;
}

void lend_reset(void)
{
    thief_count = 0;
}

static void close_loan(int index)
{
    loans[index].node->loans--;
    memmove(&loans[index], &loans[index + 1], (size_t)(--loan_count - index) * sizeof *loans);
}

struct loan lend_oldest_loan(const struct node *node)
{
    const struct loan *loan = loans;
    while (loan->node != node)
        loan++;
    return *loan;
}

static void send_notice(struct loan *loan, int alpha)
{
    loan->alpha = alpha;
    struct notice notice = {
        .ticket = loan->ticket, .alpha = alpha, .sent_ns = read_clock_ns(CLOCK_REALTIME)};
    if (stack.resume_level != HALTED)
        mail_send(loan->helper, &mailbox_of(shmem_my_pe())->notices[loan->nesting], &notice,
                  sizeof notice);
}

void lend_share_bound(const struct node *node)
{
    for (int i = 0; i < loan_count && node->alpha < node->beta; i++)
        if (loans[i].node == node && loans[i].alpha < node->alpha)
            send_notice(&loans[i], node->alpha);
}

void lend_recall(struct node *node)
{
    for (int i = loan_count - 1; i >= 0; i--) {
        if (loans[i].node == node) {
            send_notice(&loans[i], INFINITE);
            close_loan(i);
        }
    }
}

static bool can_lend(const struct node *node, int least_depth)
{
    int elders = node->expects_cut_off ? ELDERS_IF_CUT_OFF_EXPECTED : 1;
    return node->depth >= least_depth && node->finished_moves >= elders &&
           node->queue->list.count > 0 && node_is_open(node);
}

/* The deepest search makes the largest job. NULL if there is nothing for this thief yet. */
static struct node *choose_node(const struct thief *thief)
{
    int least_level = 1;
    if (thief->request.beneath != ANYWHERE)
        least_level = borrow_level_of_job(thief->request.beneath);

    struct node *chosen = NULL;
    for (struct node *node = stack.innermost; node && node->level >= least_level;
         node = node->outer)
        if (can_lend(node, chosen ? chosen->depth : LEAST_LENT_DEPTH))
            chosen = node;
    return chosen;
}

/* True of half of all moves, and the same in each iteration. So a move tends to go to the rank that
 * searched it last time, which knows best how to order the replies. */
static bool suits_thief(move_t move, int thief)
{
    uint64_t bits = (uint64_t)move << 32;
    return scramble(bits + (uint64_t)thief) > scramble(bits + (uint64_t)shmem_my_pe());
}

/* The job gets about half of the moves, since most are refuted sooner than a letter travels.
 * Whichever rank runs out first takes some of the other's. */
static void deal_moves(struct node *node, struct job *job, int thief)
{
    const struct move_list *left = &node->queue->list;
    bool any_suits = false;
    for (int i = 0; i < left->count; i++)
        any_suits |= suits_thief(left->moves[i], thief);

    struct move_queue kept = {0};
    for (int turn = 0; left->count > 0; turn++) {
        move_t move = queue_take(node->queue);
        bool is_dealt = any_suits ? suits_thief(move, thief) : turn % 2 == 0;
        if (is_dealt && job->move_count < MAX_JOB_MOVES)
            job->moves[job->move_count++] = move;
        else
            queue_append(&kept, move);
    }
    *node->queue = kept;
}

static void lend(struct node *node, const struct thief *thief)
{
    struct job job = {
        .ticket = thief->request.ticket,
        .game = stack_game_at(node),
        .ply = (int16_t)node->ply,
        .depth = (int16_t)node->depth,
        .alpha = (int16_t)node->alpha,
        .beta = (int16_t)node->beta,
        .expects_cut_off = node->expects_cut_off,
        .finished_moves = (int16_t)node->finished_moves,
    };
    deal_moves(node, &job, thief->rank);
    mail_send(thief->rank, &mailbox_of(shmem_my_pe())->job, &job, sizeof job);
    loans[loan_count++] =
        (struct loan){node, job.ticket, thief->rank, (int)thief->request.nesting, node->alpha};
    node->loans++;
}

/* A new job's report would go to the slot in which an older job's is still due. */
static bool owes_report(const struct thief *thief)
{
    for (int i = 0; i < loan_count; i++)
        if (loans[i].helper == thief->rank && loans[i].nesting == thief->request.nesting)
            return true;
    return false;
}

static void serve_thieves(void)
{
    for (int i = thief_count - 1; i >= 0; i--) {
        struct node *node = choose_node(&thieves[i]);
        if (node && !owes_report(&thieves[i])) {
            lend(node, &thieves[i]);
            thieves[i] = thieves[--thief_count];
        }
    }
}

void lend_offer(const struct node *node)
{
    if (thief_count > 0 && can_lend(node, LEAST_LENT_DEPTH))
        serve_thieves();
}

/* One that wants work beneath a job needs no refusal: it also waits for that job's report. */
void lend_refuse_requests(void)
{
    for (int i = thief_count - 1; i >= 0; i--) {
        if (thieves[i].request.beneath != ANYWHERE)
            continue;
        struct refusal refusal = {.ticket = thieves[i].request.ticket};
        mail_send(thieves[i].rank, &mailbox_of(shmem_my_pe())->refusal, &refusal, sizeof refusal);
        thieves[i] = thieves[--thief_count];
    }
}

static void read_reports(void)
{
    for (int i = loan_count - 1; i >= 0; i--) {
        struct loan loan = loans[i];
        struct report report;
        if (!mail_take(&mailbox_of(loan.helper)->reports[loan.nesting], &report, sizeof report) ||
            report.ticket != loan.ticket)
            continue;
        if (report.is_last)
            close_loan(i);
        else
            loans[i].alpha = GREATER(loan.alpha, report.score);
        if (node_record(loan.node, report.score, &report.line)) {
            lend_share_bound(loan.node);
            borrow_share_bound(loan.node);
            node_interrupt(loan.node);
        }
    }
}

/* A rank's new request replaces its last. */
static void read_requests(void)
{
    for (int rank = 0, ranks = shmem_n_pes(); rank < ranks; rank++) {
        struct request request;
        if (!mail_take(&mailbox_of(rank)->request, &request, sizeof request))
            continue;
        int i = 0;
        while (i < thief_count && thieves[i].rank != rank)
            i++;
        thieves[i] = (struct thief){rank, request};
        thief_count = GREATER(thief_count, i + 1);
    }
}

void lend_read_mail(void)
{
    read_reports();
    read_requests();
    serve_thieves();
}
