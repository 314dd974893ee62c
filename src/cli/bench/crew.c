/* Finds out who the members are, and which of them share a host. */
#include "cli/bench/crew.h"

#include "base/settings.h"

#include <fcntl.h>
#include <hwloc.h>
#include <hwloc/glibc-sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

void crew_exchange(struct crew *crew, const void *bytes, size_t length,
                   void (*receive)(void *argument, int member, const void *bytes, size_t length),
                   void *argument)
{
    struct error error;
    if (!launcher_exchange(&crew->launcher, bytes, length, receive, argument, &error))
        fatal("bench", "%s", error.text);
}

struct verdict {
    const struct crew *crew;
    bool is_good;
    struct error error;
};

static void receive_verdict(void *argument, int member, const void *bytes, size_t length)
{
    struct verdict *verdict = argument;
    if (length == 0 || !verdict->is_good)
        return;
    const char *host = member > 0 ? verdict->crew->members[member].host.name : "";
    verdict->is_good = error_set(&verdict->error, "%s%s%s%.*s", *host ? "on " : "", host,
                                 *host ? ": " : "", (int)length, (const char *)bytes);
}

bool crew_agree(struct crew *crew, bool is_good, struct error *error)
{
    struct verdict verdict = {.crew = crew, .is_good = true};
    crew_exchange(crew, error->text, is_good ? 0 : strlen(error->text) + 1, receive_verdict,
                  &verdict);
    *error = verdict.error;
    return verdict.is_good;
}

static void receive_member(void *argument, int member, const void *bytes, size_t length)
{
    struct crew *crew = argument;
    if (length != sizeof *crew->members)
        fatal("bench", "rank %d runs another release of Sinew", member);
    memcpy(&crew->members[member], bytes, length);
}

static bool describe_self(struct crew_member *self, struct error *error)
{
    struct settings settings;
    memset(self, 0, sizeof *self);
    return settings_load(&settings, error) &&
           network_describe_host(&self->host, settings.interface, error) &&
           (sched_getaffinity(0, sizeof self->cpus, &self->cpus) == 0 ||
            error_set_errno(error, "cannot tell which CPUs this process may use"));
}

static void find_hosts(struct crew *crew)
{
    for (int member = 0; member < crew->launcher.size; member++) {
        const struct host_identity *identity = &crew->members[member].host.identity;
        int host = 0;
        while (host < crew->host_count &&
               memcmp(identity, &crew->members[crew->hosts[host].leader].host.identity,
                      sizeof *identity) != 0)
            host++;
        if (host == crew->host_count)
            crew->hosts[crew->host_count++].leader = member;
        crew->hosts[host].members++;
        crew->host_of[member] = host;
    }
}

static void examine_machine(struct crew *crew, int host)
{
    const struct host_identity *identity = &crew->members[crew->hosts[host].leader].host.identity;
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    int members = 0;
    for (int member = 0; member < crew->launcher.size; member++) {
        const struct crew_member *other = &crew->members[member];
        if (memcmp(other->host.identity.boot_id, identity->boot_id, sizeof identity->boot_id) != 0)
            continue;
        CPU_OR(&cpus, &cpus, &other->cpus);
        members++;
    }
    crew->has_shared_kernel |= members > crew->hosts[host].members;
    crew->is_crowded |= members > CPU_COUNT(&cpus);
}

bool crew_form(struct crew *crew, struct error *error)
{
    int size = crew->launcher.size;
    crew->janitor = -1;
    if (size < 2 || size > CREW_MAX_MEMBERS)
        return error_set(error, "bench takes 2 to %d ranks, and was started with %d",
                         CREW_MAX_MEMBERS, size);
    crew->members = allocate((size_t)size, sizeof *crew->members);
    crew->host_of = allocate((size_t)size, sizeof *crew->host_of);
    crew->hosts = allocate((size_t)size, sizeof *crew->hosts);

    struct crew_member self;
    bool is_described = describe_self(&self, error);
    crew_exchange(crew, &self, sizeof self, receive_member, crew);
    if (!crew_agree(crew, is_described, error))
        return false;
    find_hosts(crew);
    for (int host = 0; host < crew->host_count; host++)
        examine_machine(crew, host);
    return crew->host_count <= CREW_MAX_HOSTS ||
           error_set(error, "bench takes up to %d hosts, and was started on %d", CREW_MAX_HOSTS,
                     crew->host_count);
}

/* The janitor is no descendant, has a session of its own and ignores the signals that end a job.
 * It removes the directory when its socket hangs up, and hangs up itself when that is done. */
static bool start_janitor(struct crew *crew, const char *directory)
{
    int ends[2], how = 0;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    pid_t parent = fork();
    if (parent == 0) {
        setsid();
        signal(SIGTERM, SIG_IGN);
        signal(SIGINT, SIG_IGN);
        signal(SIGHUP, SIG_IGN);
        pid_t janitor = fork();
        if (janitor != 0)
            _exit(janitor < 0);
        for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
            dup2(ends[1], fd);
        execl("/bin/sh", "sh", "-c", "read -r _; rm -rf -- \"$0\" 2>&- || rm -rf -- \"$0\"",
              directory, NULL);
        _exit(EXIT_FAILURE);
    }
    close(ends[1]);
    crew->janitor = ends[0];
    if (parent > 0)
        waitpid(parent, &how, 0);
    return parent > 0 && how == 0;
}

static bool make_own_scratch(struct crew *crew, struct error *error)
{
    struct crew_host *host = crew_own_host(crew);
    const char *parent = getenv("TMPDIR");
    parent = parent && *parent == '/' ? parent : "/tmp";
    /* If the name is cut short, mkdtemp refuses it. */
    snprintf(host->scratch, sizeof host->scratch, "%s/sinew-XXXXXX", parent);
    if (!mkdtemp(host->scratch))
        return error_set_errno(error, "cannot make a directory in %.300s (TMPDIR)", parent);
    if (start_janitor(crew, host->scratch))
        return true;
    error_set_errno(error, "cannot start a process");
    rmdir(host->scratch);
    return false;
}

static void receive_scratch(void *argument, int member, const void *bytes, size_t length)
{
    struct crew *crew = argument;
    struct crew_host *host = &crew->hosts[crew->host_of[member]];
    if (member == host->leader)
        snprintf(host->scratch, sizeof host->scratch, "%.*s", (int)length, (const char *)bytes);
}

bool crew_make_scratch(struct crew *crew, struct error *error)
{
    if (!crew_agree(crew, !crew_is_leader(crew) || make_own_scratch(crew, error), error))
        return false;
    const char *own = crew_own_host(crew)->scratch;
    crew_exchange(crew, own, strlen(own), receive_scratch, crew);
    return true;
}

void crew_dissolve(struct crew *crew)
{
    if (crew->janitor >= 0) {
        shutdown(crew->janitor, SHUT_WR);
        for (char ignored[256]; read(crew->janitor, ignored, sizeof ignored) > 0;)
            continue;
        close(crew->janitor);
    }
    launcher_close(&crew->launcher);
    free(crew->members);
    free(crew->host_of);
    free(crew->hosts);
}

char *crew_list_cpus(const struct crew *crew, int member)
{
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    hwloc_cpuset_from_glibc_sched_affinity(NULL, cpus, &crew->members[member].cpus,
                                           sizeof(cpu_set_t));
    char *list;
    if (hwloc_bitmap_list_asprintf(&list, cpus) < 0)
        fatal(NULL, "out of memory for a list of CPUs");
    hwloc_bitmap_free(cpus);
    return list;
}
