/* Each thread's shadow clocks, and how real time moves them. */
#include "core/profile/clock.h"

#include "base/clock.h"
#include "base/pool.h"
#include "core/message.h"
#include "core/profile/access.h"
#include "core/progress.h"

#include <pthread.h>

static const uint64_t cpu_sample_period_ns = MILLISECOND_NS;

const double profile_factors[PROFILE_FACTORS] = {0, 0.25, 1, 4, 16, 128};

struct profile profile;
uint64_t profile_epoch = 1;

static struct {
    uint64_t began_ns;
    struct timeline *latest; /* Of the program's thread that last left the library. */
    struct timeline retired; /* Stands for `latest` once its thread has exited. */
    pthread_key_t exits;
    struct pool moments;
} timelines = {.moments = {.block_bytes = sizeof(struct moment)}};

static THREAD_LOCAL struct timeline *mine;
static THREAD_LOCAL struct moment *background;

static void retire(void *timeline)
{
    lock_acquire(message_lock());
    accesses_close_run(timeline);
    if (timelines.latest == timeline) {
        timelines.retired = *timelines.latest;
        timelines.latest = &timelines.retired;
    }
    lock_release(message_lock());
    mine = NULL;
    free(timeline);
}

static uint64_t thread_cpu_ns(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return clock_ns_of(used);
}

static void take_over(const struct timeline *other)
{
    mine->computing_ns = other->computing_ns;
    mine->delay = other->delay;
    mine->since_ns = other->since_ns;
    moment_raise(&mine->reads_done, &other->reads_done);
    moment_raise(&mine->writes_done, &other->writes_done);
}

COLD static void create_timeline(void)
{
    mine = allocate(1, sizeof *mine);
    mine->is_passive = this_thread.is_internal;
    if (!mine->is_passive)
        take_over(timelines.latest);
    pthread_setspecific(timelines.exits, mine);
}

struct timeline *timeline_of_caller(void)
{
    if (UNLIKELY(!mine))
        create_timeline();
    return mine;
}

void timelines_start(void)
{
    if (pthread_key_create(&timelines.exits, retire) != 0)
        fatal(NULL, "cannot profile: the program has used up the keys for thread-specific data");
    timelines.began_ns = timelines.retired.since_ns = clock_now_ns();
    timelines.latest = &timelines.retired;
    timeline_enter();
    timeline_leave();
}

/* The library cannot see a join. But a thread that slept while another was communicating was most
 * likely waiting for that one, and goes on from where it has got to. */
static bool has_slept_for_another(uint64_t now_ns)
{
    uint64_t absence_ns = now_ns - mine->since_ns;
    return timelines.latest != mine && absence_ns > cpu_sample_period_ns &&
           timelines.latest->since_ns > mine->since_ns &&
           thread_cpu_ns() - mine->cpu_ns < absence_ns / 2;
}

struct timeline *timeline_enter(void)
{
    if (timeline_of_caller()->depth++ > 0 || mine->is_passive)
        return mine;
    uint64_t now_ns = clock_now_ns();
    if (UNLIKELY(has_slept_for_another(now_ns)))
        take_over(timelines.latest);
    if (UNLIKELY(mine->has_untimed))
        accesses_settle(mine);
    if (!mine->is_polling || now_ns - mine->since_ns > LONGEST_POLLING_GAP_NS)
        mine->computing_ns += now_ns - mine->since_ns;
    mine->is_polling = false;
    mine->since_ns = now_ns;
    return mine;
}

uint64_t timeline_leave(void)
{
    if (--mine->depth > 0 || mine->is_passive)
        return 0;
    uint64_t now_ns = clock_now_ns();
    uint64_t spent_ns = now_ns - mine->since_ns;
    mine->since_ns = now_ns;
    timelines.latest = mine;
    if (UNLIKELY(now_ns - mine->sampled_ns > cpu_sample_period_ns)) {
        mine->sampled_ns = now_ns;
        mine->cpu_ns = thread_cpu_ns();
    }
    return spent_ns;
}

static void read_clocks(struct moment *restrict now, const struct moment *restrict delay,
                        uint64_t computing_ns)
{
    double computing = (double)computing_ns;
    EACH_SHADOW (k)
        now->ns[k] = computing + delay->ns[k];
}

void timeline_read(struct moment *now)
{
    if (background)
        *now = *background;
    else
        read_clocks(now, &mine->delay, mine->computing_ns);
}

void timeline_reach(const struct moment *moment)
{
    profile_epoch++;
    if (background) {
        moment_raise(background, moment);
        return;
    }
    struct moment delay;
    double computing = (double)mine->computing_ns;
    EACH_SHADOW (k)
        delay.ns[k] = moment->ns[k] - computing;
    moment_raise(&mine->delay, &delay);
}

void timelines_summarize(uint64_t *elapsed_ns, uint64_t *computing_ns, struct moment *clocks)
{
    const struct timeline *latest = timelines.latest;
    uint64_t now_ns = clock_now_ns();
    *elapsed_ns = now_ns - timelines.began_ns;
    *computing_ns = latest->computing_ns + (latest->depth == 0 ? now_ns - latest->since_ns : 0);
    read_clocks(clocks, &latest->delay, *computing_ns);
}

struct moment *profile_keep(const struct moment *moment)
{
    struct moment *copy = pool_take(&timelines.moments);
    *copy = *moment;
    return copy;
}

void profile_forget(struct moment *moment)
{
    pool_give(&timelines.moments, moment);
}

void profile_enter(void)
{
    lock_acquire(message_lock());
    timeline_enter();
    lock_release(message_lock());
}

void profile_leave(bool has_watched_memory)
{
    lock_acquire(message_lock());
    uint64_t spent_ns = timeline_leave();
    mine->watched_ns = has_watched_memory ? spent_ns : 0;
    lock_release(message_lock());
}

void profile_leave_in_vain(void)
{
    profile_leave(false);
    mine->is_polling = true;
}

void profile_reach(const struct moment *moment)
{
    timeline_enter();
    timeline_reach(moment);
    timeline_leave();
}

void profile_observe(struct moment **moment)
{
    lock_acquire(message_lock());
    if (*moment) {
        profile_reach(*moment);
        profile_forget(*moment);
        *moment = NULL;
    }
    lock_release(message_lock());
}

struct moment *profile_branch(void)
{
    lock_acquire(message_lock());
    struct moment *moment = pool_take(&timelines.moments);
    timeline_enter();
    timeline_read(moment);
    timeline_leave();
    lock_release(message_lock());
    return moment;
}

void profile_stand_in(struct moment *moment)
{
    background = moment;
}
