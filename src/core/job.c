/* Exchanges a card for each rank, and works out the job's hosts and neighbours from the cards. */
#include "core/job.h"

#include "base/address_space.h"
#include "boot/memory.h"
#include "core/engine.h"
#include "core/hang.h"
#include "core/offload.h"
#include "core/profile.h"
#include "ofi/devices.h"
#include "shm/mapping.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

struct card {
    uint64_t key; /* Rank 0's becomes the job's. */
    uint64_t group_name;
    uint64_t memory_bytes;
    uint64_t spare_address_bytes;
    uint64_t cpus[CPU_MASK_WORDS];
    uint16_t ports[PORTS_PER_RANK];
    uint16_t transport;
    uint16_t has_rdma;
    uint32_t has_other_helper;
    struct network_host host; /* Last, so that its unused addresses need not be sent. */
};

struct host_tally {
    int first_rank;
    int ranks;
    uint64_t memory_bytes;
    uint64_t spare_address_bytes; /* The least that one of its ranks has. */
};

struct gathering {
    const struct card *mine;
    struct host_tally *tallies; /* By host. */
    uint64_t first_group_name;  /* Of the first rank on this host. */
    int rivals; /* Ranks that may run on one of this rank's CPUs, itself included. */
    uint64_t rivals_cpus[CPU_MASK_WORDS];
    bool failed;
    struct error *error;
};

struct job job;

static void abort_through_launcher(int status)
{
    profile_save(0);
    launcher_abort(&job.launcher, status);
}

bool job_open(struct error *error)
{
    error_identify(launcher_hints().rank, NULL);
    bool is_connected = job.launcher.size > 0; /* A spawned process may be. */
    if (!is_connected && !launcher_open(&job.launcher, error))
        return false;
    engine.rank = job.launcher.rank;
    engine.peer_count = engine.size = job.launcher.size;
    error_identify(engine.rank, abort_through_launcher);
    return settings_load(&engine.settings, error) &&
           network_describe_host(&job.here, engine.settings.interface, error);
}

static bool write_card(struct card *card, const uint16_t *ports, struct error *error)
{
    memset(card, 0, sizeof *card);
    if (getentropy(&card->key, sizeof card->key) != 0 ||
        getentropy(&card->group_name, sizeof card->group_name) != 0)
        return error_set_errno(error, "cannot draw the job's random key");
    card->memory_bytes = memory_available_bytes();
    card->spare_address_bytes = address_space_spare_bytes();

    cpu_set_t allowed;
    bool known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (!known || CPU_ISSET(cpu, &allowed))
            job.cpus[cpu / 64 % CPU_MASK_WORDS] |= UINT64_C(1) << cpu % 64;

    memcpy(card->cpus, job.cpus, sizeof card->cpus);
    memcpy(card->ports, ports, sizeof card->ports);
    card->transport = (uint16_t)engine.settings.transport;
    card->has_rdma = job.has_rdma = engine.settings.rdma && ofi_find_devices().has_active_port;
    card->has_other_helper = offload_helper_differs(&(struct error){0});
    card->host = job.here;
    return true;
}

static int find_or_add_host(struct gathering *gathering, int rank, const struct card *card)
{
    for (int host = job.host_count - 1; host >= 0; host--)
        if (network_is_same_host(&job.hosts[host], &card->host))
            return host;
    job.hosts[job.host_count] = card->host;
    gathering->tallies[job.host_count] =
        (struct host_tally){rank, 0, card->memory_bytes, UINT64_MAX};
    if (network_is_same_host(&card->host, &gathering->mine->host))
        gathering->first_group_name = card->group_name;
    return job.host_count++;
}

/* Namespaces of one machine are separate hosts, but compete for its CPUs. */
bool job_is_rival(const struct network_host *host, const uint64_t cpus[CPU_MASK_WORDS])
{
    uint64_t common = 0;
    for (int word = 0; word < CPU_MASK_WORDS; word++)
        common |= cpus[word] & job.cpus[word];
    return common && memcmp(host->identity.boot_id, job.here.identity.boot_id,
                            sizeof host->identity.boot_id) == 0;
}

static void count_rival(struct gathering *gathering, const struct card *card)
{
    if (!job_is_rival(&card->host, card->cpus))
        return;
    gathering->rivals++;
    for (int word = 0; word < CPU_MASK_WORDS; word++)
        gathering->rivals_cpus[word] |= card->cpus[word];
}

static bool card_agrees(const struct card *card, const struct card *mine, int rank,
                        struct error *error)
{
    if (card->transport != mine->transport)
        return error_set(error, "SINEW_TRANSPORT differs on rank %d on %.63s; set it for all ranks",
                         rank, card->host.name);
    return true;
}

static void read_card(void *argument, int rank, const void *bytes, size_t length)
{
    struct gathering *gathering = argument;
    struct card card = {0};
    memcpy(&card, bytes, MIN(length, sizeof card));
    if (gathering->failed || !card_agrees(&card, gathering->mine, rank, gathering->error)) {
        gathering->failed = true;
        return;
    }
    if (rank == 0)
        job.key = card.key;
    if (card.has_other_helper && job.first_with_other_helper < 0)
        job.first_with_other_helper = rank;
    int host = find_or_add_host(gathering, rank, &card);
    struct host_tally *tally = &gathering->tallies[host];
    tally->ranks++;
    tally->spare_address_bytes = MIN(tally->spare_address_bytes, card.spare_address_bytes);
    job.has_rdma &= card.has_rdma;
    job.host_of[rank] = (uint16_t)host;
    memcpy(job.ports[rank], card.ports, sizeof card.ports);
    count_rival(gathering, &card);
}

static void describe_neighbours(const struct host_tally *tallies)
{
    bool shares_memory = engine.settings.transport == TRANSPORT_AUTO;
    int *neighbours = allocate((size_t)tallies[job.host_of[engine.rank]].ranks, sizeof(int));
    int *neighbour_index = engine_table_by_peer(sizeof(int));
    int *leader_of = engine_table_by_peer(sizeof(int));
    for (int rank = 0; rank < engine.size; rank++)
        leader_of[rank] = shares_memory ? tallies[job.host_of[rank]].first_rank : rank;
    for (int rank = 0; rank < engine.size; rank++) {
        bool is_neighbour = leader_of[rank] == leader_of[engine.rank];
        neighbour_index[rank] = is_neighbour ? engine.neighbour_count : -1;
        if (is_neighbour)
            neighbours[engine.neighbour_count++] = rank;
    }
    engine.neighbours = neighbours;
    engine.neighbour_index = neighbour_index;
    engine.leader_of = leader_of;
}

static bool conclude(const struct gathering *gathering, struct error *error)
{
    describe_neighbours(gathering->tallies);

    int cpus = 0;
    for (int word = 0; word < CPU_MASK_WORDS; word++)
        cpus += __builtin_popcountll(gathering->rivals_cpus[word]);
    job.spare_cpus = cpus - gathering->rivals;
    engine.oversubscribed = job.spare_cpus < 0;

    job.memory_per_rank = job.addresses_per_rank = SIZE_MAX;
    for (int host = 0; host < job.host_count; host++) {
        const struct host_tally *tally = &gathering->tallies[host];
        job.memory_per_rank = MIN(job.memory_per_rank, tally->memory_bytes / (size_t)tally->ranks);
        job.addresses_per_rank =
            MIN(job.addresses_per_rank, tally->spare_address_bytes / (size_t)tally->ranks);
    }

    int here = job.host_of[engine.rank];
    int index = 0;
    for (int rank = 0; rank < engine.rank; rank++)
        index += job.host_of[rank] == here;
    return host_group_join(&job.group, index, gathering->tallies[here].ranks,
                           gathering->first_group_name, job.key, error);
}

bool job_gather(const uint16_t ports[PORTS_PER_RANK], struct error *error)
{
    struct card mine;
    if (!write_card(&mine, ports, error) || !host_group_listen(&job.group, mine.group_name, error))
        return false;

    job.first_with_other_helper = -1;
    size_t ranks = (size_t)engine.size;
    job.hosts = allocate(ranks, sizeof *job.hosts); /* Only what is filled is ever resident. */
    job.host_of = engine_table_by_peer(sizeof *job.host_of);
    job.ports = engine_table_by_peer(sizeof *job.ports);
    struct gathering gathering = {
        .mine = &mine, .tallies = allocate(ranks, sizeof(struct host_tally)), .error = error};
    size_t length = offsetof(struct card, host.addresses) +
                    job.here.address_count * sizeof(struct network_address);
    bool gathered = launcher_exchange(&job.launcher, &mine, length, read_card, &gathering, error) &&
                    !gathering.failed && conclude(&gathering, error);
    free(gathering.tallies);
    return gathered;
}

void job_forget_addresses(void)
{
    size_t bytes = 0;
    for (int host = 0; host < job.host_count; host++)
        bytes += strnlen(job.hosts[host].name, sizeof job.hosts->name) + 1;
    char *next = job.host_names = allocate(bytes, 1);
    for (int host = 0; host < job.host_count; host++) {
        const char *name = job.hosts[host].name;
        next = (char *)mempcpy(next, name, strnlen(name, sizeof job.hosts->name)) + 1;
    }
    free(job.hosts);
    job.hosts = NULL;
}

const char *job_host_name(int rank)
{
    const char *name = job.host_names;
    for (int host = 0; host < job.host_of[rank]; host++)
        name += strlen(name) + 1;
    return name;
}

void job_tell_neighbours(const char *call, int root_index, struct parcel *parcel)
{
    struct error error;
    struct hang_note note;
    hang_leave_note(&note, call, hang_say_text, "the other ranks of this host to share memory");
    if (engine.neighbour_count > 1 && !host_group_broadcast(&job.group, root_index, parcel, &error))
        fatal(call, "%s", error.text);
    hang_withdraw_note(&note);
}

char *job_map_together(const char *call, size_t stride, size_t alignment, struct error *error)
{
    size_t bytes = stride * (size_t)engine.neighbour_count;
    struct parcel parcel = {.words = {bytes}, .descriptor_count = 1};
    if (engine.neighbours[0] == engine.rank) {
        parcel.descriptors[0] = mapping_create("sinew", bytes, error);
        if (parcel.descriptors[0] < 0)
            return NULL;
    }
    job_tell_neighbours(call, 0, &parcel);
    char *memory = NULL;
    if (parcel.words[0] == bytes)
        memory = address_space_reserve(bytes, alignment, error);
    else
        error_set(error, "rank %d asks for a different size", engine.neighbours[0]);
    if (memory && !mapping_place(memory, bytes, parcel.descriptors[0], 0, error))
        memory = NULL;
    parcel_close(&parcel);
    return memory;
}
