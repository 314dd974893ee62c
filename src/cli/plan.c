/* Deals ranks out to hosts. */
#include "cli/plan.h"

#include "boot/launcher.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Goes round a list of hosts. Programs that share the list share this too. */
struct dealer {
    const struct host_list *list;
    int ranks_per_host;
    bool takes_turns;
    int cursor;
    struct hand {
        int left; /* In this round. */
        int dealt;
    } * hands;
    int left; /* Of all the hands. */
};

static struct dealer dealer_create(const struct plan *plan, const struct host_list *list,
                                   int ranks_per_host)
{
    return (struct dealer){
        .list = list,
        .ranks_per_host = ranks_per_host,
        .takes_turns = plan->rules.takes_hosts_in_turn,
        .hands = allocate((size_t)list->count, sizeof(struct hand)),
    };
}

/* A host with slots=0 stays out of the job. */
static int slots_of(const struct dealer *dealer, int place)
{
    const struct host *host = &dealer->list->hosts[place];
    int slots = host->slots && dealer->ranks_per_host ? dealer->ranks_per_host : host->slots;
    return host->max_slots ? MIN(slots, host->max_slots - dealer->hands[place].dealt) : slots;
}

static int count_slots(const struct dealer *dealer)
{
    int slots = 0;
    for (int place = 0; place < dealer->list->count; place++)
        slots = MIN(slots + slots_of(dealer, place), LAUNCHER_MAX_RANKS + 1);
    return slots;
}

/* NULL if no host may have more. */
static const struct host *deal(struct dealer *dealer)
{
    int count = dealer->list->count;
    if (dealer->left == 0) {
        dealer->cursor = 0;
        dealer->left = count_slots(dealer);
        for (int place = 0; place < count; place++)
            dealer->hands[place].left = slots_of(dealer, place);
    }
    if (dealer->left == 0)
        return NULL;
    int place = dealer->cursor;
    while (dealer->hands[place].left == 0)
        place = (place + 1) % count;
    dealer->hands[place].left--;
    dealer->hands[place].dealt++;
    dealer->left--;
    dealer->cursor = (place + dealer->takes_turns) % count;
    return &dealer->list->hosts[place];
}

static bool seat_rank(struct plan *plan, int program, const struct host *host, struct error *error)
{
    if (!host)
        return error_set(error, "the hosts' slots and max_slots allow only %d ranks", plan->size);
    if (plan->size == LAUNCHER_MAX_RANKS)
        return error_set(error, "the job has more ranks than the limit of %d", LAUNCHER_MAX_RANKS);
    struct host one = {.name = host->name, .user = host->user, .slots = 1};
    int place = host_list_add(&plan->hosts, &one, error);
    if (place < 0)
        return false;
    int ranks = plan->hosts.hosts[place].slots;
    plan->seats[plan->size++] = (struct seat){program, place, ranks - 1, NULL};
    return ranks <= MAX_RANKS ||
           error_set(error, "%.100s gets more ranks than the limit of %d for one host", host->name,
                     MAX_RANKS);
}

static bool seat_by_rankfile(struct plan *plan, int program, const struct host_list *hosts,
                             struct error *error)
{
    struct host host;
    const char *cores;
    if (!rankfile_find(&plan->rankfile, plan->size, hosts, &host, &cores, error) ||
        !seat_rank(plan, program, &host, error))
        return false;
    plan->seats[plan->size - 1].cores = cores;
    return true;
}

static bool seat_program(struct plan *plan, int number, struct dealer *dealer, struct error *error)
{
    struct program *program = &plan->programs[number];
    bool has_rankfile = plan->rankfile.count > 0;
    if (program->size == 0) {
        bool shares_hosts = number > 0 && program->hosts.count == 0;
        for (int other = 1; number == 0 && other < plan->program_count; other++)
            shares_hosts |= program->hosts.count == 0 && plan->programs[other].hosts.count == 0;
        program->size = shares_hosts ? 1 : MAX(count_slots(dealer), 1);
        if (has_rankfile && plan->program_count == 1)
            program->size = plan->rankfile.count;
    }
    for (int i = 0; i < program->size; i++)
        if (has_rankfile ? !seat_by_rankfile(plan, number, dealer->list, error)
                         : !seat_rank(plan, number, deal(dealer), error))
            return false;
    return true;
}

bool plan_seat_ranks(struct plan *plan, int ranks_per_host, struct error *error)
{
    plan->seats = allocate(LAUNCHER_MAX_RANKS, sizeof *plan->seats);
    struct dealer shared = dealer_create(plan, &plan->offered, ranks_per_host);
    int slots = count_slots(&shared);
    bool is_good = true;
    for (int number = 0; is_good && number < plan->program_count; number++) {
        struct dealer own = dealer_create(plan, &plan->programs[number].hosts, ranks_per_host);
        is_good = seat_program(plan, number, own.list->count ? &own : &shared, error);
        free(own.hands);
    }
    free(shared.hands);
    if (plan->universe_size == 0 && !plan_is_local(plan))
        plan->universe_size = MAX(slots, plan->size + 1);
    return is_good;
}

bool plan_is_local(const struct plan *plan)
{
    return plan->hosts.count == 1 && plan->hosts.hosts->is_here;
}

char *plan_label(const struct plan *plan, int rank, int stream)
{
    char *label;
    size_t bytes;
    FILE *out = plan->label ? open_memstream(&label, &bytes) : NULL;
    if (!out)
        return NULL;
    for (const char *next = plan->label; *next; next++) {
        int code = *next == '%' && next[1] ? *++next : 0;
        if (code == 'r')
            fprintf(out, "%d", rank);
        else if (code == 'h')
            fputs(plan_host_of(plan, rank)->name, out);
        else if (code == 's')
            fputs(stream == STDOUT_FILENO ? "stdout" : "stderr", out);
        else
            fputc(*next, out);
    }
    fclose(out);
    return label;
}

void plan_free(struct plan *plan)
{
    for (int i = 0; i < plan->program_count; i++) {
        word_list_free(&plan->programs[i].arguments);
        word_list_free(&plan->programs[i].variables);
        host_list_free(&plan->programs[i].hosts);
    }
    word_list_free(&plan->variables);
    free(plan->programs);
    free(plan->seats);
    host_list_free(&plan->offered);
    rankfile_free(&plan->rankfile);
    host_list_free(&plan->hosts);
    placement_destroy(&plan->placement);
}
