/* Sinew's programs are installed with it. A peer's are built from the installed sources. */
#include "cli/bench/library.h"

#include "cli/commands.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct {
    const char *key; /* In --peer, and the suffix of Debian's tools. */
    const char *name;
    const char *packages;
} kinds[LIBRARY_KINDS] = {
    [LIBRARY_SINEW] = {"sinew", "Sinew", NULL},
    [LIBRARY_MPICH] = {"mpich", "MPICH", "mpich and libmpich-dev"},
    [LIBRARY_OPEN_MPI] = {"openmpi", "Open MPI", "openmpi-bin and libopenmpi-dev"},
};

enum condition {
    SHARED_KERNEL,
    SEVERAL_HOSTS,
    CROWDED,
    OPENSHMEM,
};

static const struct setting {
    enum library_kind kind;
    enum condition condition;
    const char *name;
    const char *value;
} settings[] = {
    /* Otherwise UCX joins two namespaces by shared memory, and no link is measured. */
    {LIBRARY_MPICH, SHARED_KERNEL, "UCX_TLS", "tcp,self"},
    {LIBRARY_OPEN_MPI, SHARED_KERNEL, "UCX_TLS", "tcp,self"},
    /* Debian turns off the component that makes windows over TCP. */
    {LIBRARY_OPEN_MPI, SEVERAL_HOSTS, "OMPI_MCA_osc", "^ucx"},
    /* What it would choose, if it knew. */
    {LIBRARY_OPEN_MPI, CROWDED, "OMPI_MCA_mpi_yield_when_idle", "1"},
    /* Its OpenSHMEM needs UCX, which it refuses without an RDMA card; with the memory hooks, 4.1
     * crashes at exit. */
    {LIBRARY_OPEN_MPI, OPENSHMEM, "OMPI_MCA_pml_ucx_tls", "any"},
    {LIBRARY_OPEN_MPI, OPENSHMEM, "OMPI_MCA_pml_ucx_devices", "any"},
    {LIBRARY_OPEN_MPI, OPENSHMEM, "OMPI_MCA_memory", "^patcher"},
};

enum library_kind library_named(const char *name)
{
    char letters[16];
    size_t count = 0;
    for (; *name && count + 1 < sizeof letters; name++)
        if (!isspace((unsigned char)*name) && !strchr("-_", *name))
            letters[count++] = *name;
    letters[count] = '\0';
    for (int kind = 0; kind < LIBRARY_KINDS; kind++)
        if (strcasecmp(letters, kinds[kind].key) == 0)
            return kind;
    return LIBRARY_SINEW;
}

/* Leaves `path` empty if it is not there. */
static bool find_tool(char path[PATH_MAX], const char *directory, const char *tool,
                      const char *suffix)
{
    int length = snprintf(path, PATH_MAX, "%s/%s%s%s", directory, tool, *suffix ? "." : "", suffix);
    if (length >= PATH_MAX || access(path, X_OK) != 0)
        *path = '\0';
    return *path;
}

static bool is_link_to(const char *path, const char *name)
{
    char real[PATH_MAX];
    return realpath(path, real) && strcmp(basename(real), name) == 0;
}

/* A plain mpicc may be any library's, Sinew's included. */
static bool find_in(struct library *library, const char *directory, const char *suffix)
{
    static const char open_mpi_wrapper[] = "opal_wrapper";
    char marker[PATH_MAX];
    if (!find_tool(library->mpicc, directory, "mpicc", suffix))
        return false;
    bool is_open_mpi = is_link_to(library->mpicc, open_mpi_wrapper);
    if (library->kind == LIBRARY_MPICH)
        return !is_open_mpi && !is_link_to(library->mpicc, "sinew") &&
               find_tool(marker, directory, "mpichversion", "");
    if (!find_tool(library->oshcc, directory, "oshcc", "") ||
        !is_link_to(library->oshcc, open_mpi_wrapper))
        *library->oshcc = '\0';
    return is_open_mpi && find_tool(library->mpirun, directory, "mpirun", suffix);
}

static bool find_peer(struct library *library, struct error *error)
{
    const char *key = kinds[library->kind].key, *variable = getenv("PATH");
    char *path = strdup(variable ? variable : ""), directory[PATH_MAX];
    bool is_found = false;
    for (char *rest = path, *entry; path && !is_found && (entry = strtok_r(rest, ":", &rest));)
        is_found = realpath(entry, directory) &&
                   (find_in(library, directory, key) || find_in(library, directory, ""));
    free(path);
    return is_found || error_set(error,
                                 "--peer %s: the mpicc of %s is not on PATH; on Debian or Ubuntu, "
                                 "install %s",
                                 key, library->name, kinds[library->kind].packages);
}

bool library_find(struct library *library, enum library_kind kind, const struct crew *crew,
                  struct error *error)
{
    *library = (struct library){.kind = kind, .name = kinds[kind].name, .crew = crew};
    return find_tree(library->tree, error) && (kind == LIBRARY_SINEW || find_peer(library, error));
}

static bool uses_openshmem(const char *program)
{
    return strncmp(program, "shmem/", strlen("shmem/")) == 0;
}

bool library_can_run(const struct library *library, const char *program)
{
    return library->kind == LIBRARY_SINEW || *library->oshcc || !uses_openshmem(program);
}

void library_add_program(const struct library *library, const char *program, int host,
                         struct word_list *list)
{
    char name[NAME_MAX];
    snprintf(name, sizeof name, "%s", program);
    char *slash = strchr(name, '/');
    if (slash)
        *slash = '-';
    if (library->kind == LIBRARY_SINEW)
        word_list_add(list, "%s/lib/sinew/bench/%s", library->tree, name);
    else
        word_list_add(list, "%s/%s-%s", library->crew->hosts[host].scratch,
                      kinds[library->kind].key, name);
}

/* A wrapper may name a compiler that only its packager had. */
static void prepare_compiler(const void *argument)
{
    const struct library *library = argument;
    setenv("MPICH_CC", "cc", false);
    setenv("OMPI_CC", "cc", false);
    setenv("OSHMEM_CC", "cc", false);
    setenv("TMPDIR", crew_own_host(library->crew)->scratch, true);
}

/* Makes `product` from bench/SOURCE.c and the further words, and adds its path to `products`. */
static bool make(const struct library *library, const char *product, const char *source,
                 const struct word_list *further, struct word_list *products, struct error *error)
{
    const struct crew *crew = library->crew;
    library_add_program(library, product, crew->host_of[crew->launcher.rank], products);
    const char *path = products->words[products->count - 1];
    if (access(path, F_OK) == 0)
        return true;
    if (library->kind == LIBRARY_SINEW)
        return error_set_errno(error, "the installation is incomplete: %.300s", path);

    /* oshcc links MPI too, so that `exports` sees both. */
    bool takes_oshcc = *library->oshcc && strncmp(source, "mpi/", strlen("mpi/")) != 0;
    struct word_list command = {0};
    word_list_add(&command, "%s", takes_oshcc ? library->oshcc : library->mpicc);
    word_list_add(&command, "-O2");
    word_list_add(&command, "-pthread");
    word_list_add(&command, "-o%s", path);
    word_list_add(&command, "%s/share/sinew/bench/%s.c", library->tree, source);
    for (size_t i = 0; i < further->count; i++)
        word_list_add(&command, "%s", further->words[i]);
    struct child_output output;
    struct error cause;
    bool is_made = child_run(command.words, prepare_compiler, library, &output, &cause) ||
                   error_set(error, "cannot build with %.80s: %.400s", *command.words, cause.text);
    child_output_free(&output);
    word_list_free(&command);
    return is_made;
}

static bool make_object(const struct library *library, const char *source,
                        struct word_list *objects, struct error *error)
{
    char product[32];
    snprintf(product, sizeof product, "%s.o", source);
    return make(library, product, source, &(struct word_list){(char *[]){"-c"}, 1}, objects, error);
}

bool library_build(const struct library *library, const char *program, struct error *error)
{
    struct word_list linked = {0}, products = {0};
    bool is_built = true;
    if (library->kind != LIBRARY_SINEW) { /* Not every wrapper adds its own run path. */
        word_list_add(&linked, "-Xlinker");
        word_list_add(&linked, "-rpath=%.*s/../lib",
                      (int)(strrchr(library->mpicc, '/') - library->mpicc), library->mpicc);
    }
    if (!strchr(program, '/')) {
        word_list_add(&linked, "-Wl,--no-as-needed");
        word_list_add(&linked, "-ldl");
    } else if (library->kind != LIBRARY_SINEW) {
        const char *api = uses_openshmem(program) ? "shmem/api" : "mpi/api";
        is_built = make_object(library, "harness", &linked, error) &&
                   make_object(library, api, &linked, error);
    }
    is_built = is_built && make(library, program, program, &linked, &products, error);
    word_list_free(&linked);
    word_list_free(&products);
    return is_built;
}

static bool applies(const struct setting *setting, const struct library *library,
                    const char *program)
{
    const bool holds[] = {
        [SHARED_KERNEL] = library->crew->has_shared_kernel,
        [SEVERAL_HOSTS] = library->crew->host_count > 1,
        [CROWDED] = library->crew->is_crowded,
        [OPENSHMEM] = uses_openshmem(program),
    };
    return setting->kind == library->kind && holds[setting->condition] && !getenv(setting->name);
}

void library_list_settings(const struct library *library, const char *program,
                           struct word_list *list)
{
    for (const struct setting *each = settings; each < settings + COUNT_OF(settings); each++)
        if (applies(each, library, program))
            word_list_add(list, "%s=%s", each->name, each->value);
}

static void unset_variables(const char *prefix)
{
    for (size_t i = 0; environ[i];) {
        char name[NAME_MAX];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(environ[i], "="), environ[i]);
        if (strncmp(name, prefix, strlen(prefix)) != 0 || !getenv(name) || unsetenv(name) != 0)
            i++;
    }
}

void library_set_environment(const struct library *library, const char *program)
{
    /* A library that sees a scheduler's job would turn to that scheduler, and Open MPI's launcher
     * would take itself for a rank of another. */
    static const char *const foreign[] = {"PMI_",
                                          "PMIX_",
                                          "MPI_LOCAL",
                                          "SLURM_",
                                          "FLUX_",
                                          "PBS_",
                                          "LSB_",
                                          "PE_HOSTFILE",
                                          "MPIEXEC_TIMEOUT",
                                          "SINEW_PROFILE",
                                          "PRTE_LAUNCHED",
                                          "OMPI_UNIVERSE_SIZE",
                                          "OMPI_COMM_WORLD_",
                                          "OMPI_MCA_ess",
                                          "OMPI_MCA_orte_",
                                          "OMPI_MCA_pmix",
                                          "OMPI_MCA_plm",
                                          "OMPI_MCA_hwloc_base_binding"};
    for (size_t i = 0; i < COUNT_OF(foreign); i++)
        unset_variables(foreign[i]);
    for (const struct setting *each = settings; each < settings + COUNT_OF(settings); each++)
        if (applies(each, library, program))
            setenv(each->name, each->value, true);
    if (library->kind == LIBRARY_SINEW)
        setenv("SINEW_STATS", "1", true); /* It names the path that was measured. */
    else
        setenv("TMPDIR", crew_own_host(library->crew)->scratch, true);
}
