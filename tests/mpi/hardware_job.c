/* Hardware resources, and splitting by them. Each rank binds itself to one CPU. Ranks: 3 */
#include "job.h"

#include <sched.h>
#include <string.h>

static const char resource_key[] = "mpi_hw_resource_type";

static MPI_Comm host;
static int neighbours; /* This rank is one. */

/* Before MPI_Init, so that the library's thread is bound too. */
static int bind_to_one_cpu(void)
{
    cpu_set_t cpus;
    const char *rank = getenv("PMI_RANK");
    CHECK(rank && sched_getaffinity(0, sizeof cpus, &cpus) == 0);
    int cpu = -1;
    for (long skipped = strtol(rank, NULL, 10) % 2 % CPU_COUNT(&cpus); skipped >= 0;)
        skipped -= CPU_ISSET((size_t)++cpu, &cpus) != 0;
    CPU_ZERO(&cpus);
    CPU_SET((size_t)cpu, &cpus);
    CHECK(sched_setaffinity(0, sizeof cpus, &cpus) == 0);
    return cpu;
}

static int count_ranks_on(int cpu)
{
    int *cpus = zeros((size_t)ranks * sizeof(int));
    MPI_Allgather(&cpu, 1, MPI_INT, cpus, 1, MPI_INT, host);
    int count = 0;
    for (int rank = 0; rank < neighbours; rank++)
        count += cpus[rank] == cpu;
    free(cpus);
    return count;
}

static int size_and_free(MPI_Comm comm)
{
    int size = 0;
    if (comm != MPI_COMM_NULL) {
        MPI_Comm_size(comm, &size);
        MPI_Comm_free(&comm);
    }
    return size;
}

static int size_of_split(MPI_Comm comm, int split_type, const char *key, const char *value)
{
    MPI_Info info;
    MPI_Comm part;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    MPI_Comm_split_type(comm, split_type, 0, info, &part);
    MPI_Info_free(&info);
    return size_and_free(part);
}

static const char *value_of(MPI_Info info, const char *key)
{
    static char value[MPI_MAX_INFO_VAL + 1];
    int is_set;
    MPI_Info_get_string(info, key, &(int){sizeof value}, value, &is_set);
    return is_set ? value : "";
}

static void test_the_process_is_in_one_of_each_resource(void)
{
    MPI_Info info;
    MPI_Get_hw_resource_info(&info);
    CHECK(strcmp(value_of(info, "hwloc://PU"), "true") == 0);
    CHECK(strcmp(value_of(info, "hwloc://NUMANode"), "true") == 0);
    MPI_Info_free(&info);
}

static void test_guided_splits(int companions)
{
    const int guided = MPI_COMM_TYPE_RESOURCE_GUIDED;
    CHECK(size_of_split(WORLD, guided, resource_key, "hwloc://PU") == companions);
    CHECK(size_of_split(WORLD, MPI_COMM_TYPE_HW_GUIDED, resource_key, "HWThread") == companions);
    CHECK(size_of_split(WORLD, guided, resource_key, "hwloc://Machine") == neighbours);
    CHECK(size_of_split(WORLD, guided, resource_key, "no such thing") == 0);
    CHECK(size_of_split(WORLD, me == 0 ? MPI_UNDEFINED : guided, resource_key, "machine") ==
          (me == 0 ? 0 : neighbours - (neighbours > 1)));
    CHECK(size_of_split(WORLD, guided, resource_key, "mpi_shared_memory") == neighbours);
}

static void test_an_unguided_split_gives_a_strict_subset_and_names_it(int companions)
{
    MPI_Info info;
    MPI_Comm part;
    MPI_Info_create(&info);
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_HW_UNGUIDED, 0, info, &part);
    int size = size_and_free(part);
    CHECK(companions == ranks ? size == 0 : size >= companions && size < ranks);
    CHECK(size_of_split(WORLD, MPI_COMM_TYPE_HW_GUIDED, resource_key,
                        size > 0 ? value_of(info, resource_key) : "none") == size);
    MPI_Info_free(&info);
}

static void test_splits_by_process_set(void)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "sets", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    const int guided = MPI_COMM_TYPE_RESOURCE_GUIDED;
    CHECK(size_of_split(comm, guided, "mpi_pset_name", "mpi://WORLD") == ranks);
    CHECK(size_of_split(comm, guided, "mpi_pset_name", "mpi://SELF") == 1);
    CHECK(size_of_split(WORLD, guided, "mpi_pset_name", "mpi://WORLD") == 0);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
}

static void test_a_communicator_reports_its_kinds_of_memory(void)
{
    MPI_Info info;
    MPI_Comm_get_info(WORLD, &info);
    CHECK(strcmp(value_of(info, "mpi_memory_alloc_kinds"), "mpi,system") == 0);
    MPI_Info_free(&info);
}

int main(void)
{
    int cpu = bind_to_one_cpu();
    start();
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &neighbours);
    int companions = count_ranks_on(cpu);
    test_the_process_is_in_one_of_each_resource();
    test_guided_splits(companions);
    test_an_unguided_split_gives_a_strict_subset_and_names_it(companions);
    test_splits_by_process_set();
    test_a_communicator_reports_its_kinds_of_memory();
    MPI_Comm_free(&host);
    return finish();
}
