/* The limits of control groups, in a tree of files that stands for /sys/fs/cgroup. */
#include "unit.h"

#include "boot/memory.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void write_file(const char *path, const char *text)
{
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
        char *directory = strndup(path, (size_t)(slash - path));
        mkdir(directory, S_IRWXU);
        free(directory);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static uint64_t limit_of(const char *membership)
{
    write_file("membership", membership);
    return memory_group_limit_bytes("membership", ".");
}

static void an_ancestors_limit_counts(void **unused)
{
    (void)unused;
    write_file("job/memory.max", "8000000000\n");
    write_file("job/step/memory.max", "6000000000\n");
    write_file("job/step/task/memory.max", "max\n");
    assert_int_equal(limit_of("0::/job/step/task\n"), 6000000000);
    assert_int_equal(limit_of("0::/job\n"), 8000000000);
}

static void version_1_counts_even_if_only_its_top_shows(void **unused)
{
    (void)unused;
    write_file("memory/memory.limit_in_bytes", "4096000\n");
    assert_int_equal(limit_of("5:cpu,cpuacct:/job\n4:memory:/docker/a:b\n0::/\n"), 4096000);
}

static void without_a_group_there_is_no_limit(void **unused)
{
    (void)unused;
    assert_int_equal(limit_of("0::/other\nnonsense\n\n3:pids:/job\n"), UINT64_MAX);
    assert_int_equal(memory_group_limit_bytes("absent", "."), UINT64_MAX);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

int main(void)
{
    char tree[] = "/tmp/sinew-groups-XXXXXX";
    if (!mkdtemp(tree) || chdir(tree) != 0)
        return EXIT_FAILURE;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_ancestors_limit_counts),
        cmocka_unit_test(version_1_counts_even_if_only_its_top_shows),
        cmocka_unit_test(without_a_group_there_is_no_limit),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    nftw(tree, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
    return failures;
}
