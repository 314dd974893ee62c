/* Asks for jobs, searches them as nodes of this rank's own, and reports. */
#include "borrow.h"

#include "basics.h"
#include "lend.h"
#include "mail.h"
#include "search.h"
#include "tally.h"
#include "worker.h"

#include <shmem.h>

struct borrowed {
    struct node *node;
    uint64_t ticket;
    int owner;
};

static struct borrowed jobs[MAX_NESTING];
static int nesting;
static uint64_t requests_made;

int borrow_level_of_job(uint64_t ticket)
{
    for (int i = 0; i < nesting; i++)
        if (jobs[i].ticket == ticket)
            return jobs[i].node->level;
    return INT32_MAX;
}

/* True if it raised the node's alpha. */
static bool read_notice(int index)
{
    const struct borrowed *job = &jobs[index];
    struct notice notice;
    if (!mail_take(&mailbox_of(job->owner)->notices[index], &notice, sizeof notice) ||
        notice.ticket != job->ticket || notice.alpha <= job->node->alpha)
        return false;
    tally.notices++;
    tally.notice_delay_ns += read_clock_ns(CLOCK_REALTIME) - notice.sent_ns;
    job->node->alpha = (int)notice.alpha;
    return true;
}

void borrow_read_mail(void)
{
    for (int i = 0; i < nesting; i++) {
        if (read_notice(i)) {
            lend_share_bound(jobs[i].node);
            node_interrupt(jobs[i].node);
        }
    }
}

static void send_report(int index, bool is_last)
{
    const struct borrowed *job = &jobs[index];
    struct report report = {.ticket = job->ticket,
                            .score = (int16_t)job->node->best_score,
                            .is_last = is_last,
                            .line = job->node->line};
    mail_send(job->owner, &mailbox_of(shmem_my_pe())->reports[index], &report, sizeof report);
}

void borrow_share_bound(const struct node *node)
{
    for (int i = 0; i < nesting && node->alpha < node->beta; i++)
        if (jobs[i].node == node)
            send_report(i, false);
}

static void do_job(const struct job *job, int owner)
{
    struct move_queue queue = {0};
    for (int i = 0; i < job->move_count; i++)
        queue_append(&queue, job->moves[i]);
    struct node node = {
        .position = &job->game.position,
        .ply = job->ply,
        .depth = job->depth,
        .alpha = job->alpha,
        .beta = job->beta,
        .expects_cut_off = job->expects_cut_off,
        .queue = &queue,
        .finished_moves = job->finished_moves,
        .is_borrowed = true,
    };
    stack_set_game(&job->game, job->ply);
    tally.jobs++;

    int index = nesting++;
    jobs[index] = (struct borrowed){&node, job->ticket, owner};
    mail_ring_own_bell(); /* A notice or a request about this job may have come with it. */
    search_moves(&node);

    /* An interruption from further out is about to cut the owner's own job off. */
    if (node.alpha != INFINITE && !is_interrupted())
        send_report(index, true);
    jobs[--nesting] = (struct borrowed){0};
}

static uint64_t ask(int victim, uint64_t beneath)
{
    uint64_t ticket = ++requests_made * (uint64_t)shmem_n_pes() + (uint64_t)shmem_my_pe();
    struct request request = {.ticket = ticket, .beneath = beneath, .nesting = nesting};
    if (nesting < MAX_NESTING)
        mail_send(victim, &mailbox_of(shmem_my_pe())->request, &request, sizeof request);
    return ticket;
}

static bool do_job_if_sent(int victim, uint64_t ticket)
{
    struct job job;
    if (!mail_take(&mailbox_of(victim)->job, &job, sizeof job) || job.ticket != ticket)
        return false;
    do_job(&job, victim);
    return true;
}

static bool is_refused(int victim, uint64_t ticket)
{
    struct refusal refusal;
    return mail_take(&mailbox_of(victim)->refusal, &refusal, sizeof refusal) &&
           refusal.ticket == ticket;
}

static int random_other_rank(void)
{
    int me = shmem_my_pe(), ranks = shmem_n_pes();
    uint64_t dice = scramble(requests_made * (uint64_t)ranks + (uint64_t)me);
    return (me + 1 + (int)(dice % (uint64_t)(ranks - 1))) % ranks;
}

void borrow_until_halted(void)
{
    while (!is_interrupted()) {
        int victim = random_other_rank();
        uint64_t ticket = ask(victim, ANYWHERE);
        do
            worker_wait_for_mail();
        while (!is_interrupted() && !is_refused(victim, ticket) && !do_job_if_sent(victim, ticket));
    }
}

static bool is_awaited(const struct loan *loan)
{
    return node_is_open(loan->node) && loan->node->loans > 0 &&
           lend_oldest_loan(loan->node).ticket == loan->ticket;
}

/* The work must come from beneath a job that the node waits for. Any other could keep this rank
 * busy long after the node is done. */
void borrow_from_helpers(struct node *node)
{
    node->is_waiting = true;
    while (node_is_open(node) && node->loans > 0) {
        struct loan loan = lend_oldest_loan(node);
        uint64_t ticket = ask(loan.helper, loan.ticket);
        do
            worker_wait_for_mail();
        while (is_awaited(&loan) && !do_job_if_sent(loan.helper, ticket));
    }
    node_resume(node);
}
