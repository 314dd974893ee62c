/* The dynamic loader's auditor (see rtld-audit(7)), which `sinew run` and `sinew exec` name in
 * LD_AUDIT. It sees each request for a library before any search path does: one for MPICH gets
 * Sinew, and one for Open MPI ends the process.
 *
 * It enters every process of a job, shells and debuggers too, in a namespace of its own. So it adds
 * no symbol to the program, and it does without the C library, which would be loaded twice. */
#include "base/compiler.h"
#include "cli/loader/bare.h"

#include <fcntl.h>
#include <link.h>

#define EXPORTED __attribute__((visibility("default")))

#define TLS_TUNABLE "glibc.rtld.optional_static_tls="

enum {
    STATUS_REFUSED = 126,
    /* The room that glibc always leaves for the thread-local variables of late libraries. */
    SPARE_TLS_BYTES = 1024,
    MAX_PROGRAM_HEADERS = 32,
};

enum library {
    LIBRARY_OTHER,
    LIBRARY_MPICH,
    LIBRARY_MPICH_FORTRAN,
    LIBRARY_STANDARD_ABI,
    LIBRARY_OPEN_MPI,
};

/* Sinew's libraries for those, which are beside the auditor. */
static const char substitute_names[LIBRARY_OPEN_MPI][20] = {
    [LIBRARY_MPICH] = "/libmpi.so.12",
    [LIBRARY_MPICH_FORTRAN] = "/libmpifort.so.12",
    [LIBRARY_STANDARD_ABI] = "/libmpi_abi.so.1",
};

static struct {
    char **arguments;
    char **environment;
    struct text substitutes[LIBRARY_OPEN_MPI]; /* Their paths. */
    bool has_started; /* The libraries that the program starts with are all loaded. */
    size_t tls_bytes; /* What those need. */
} process;

static const char *find_variable(const char *name_and_sign)
{
    for (char **entry = process.environment; *entry; entry++)
        if (after_prefix(*entry, name_and_sign))
            return after_prefix(*entry, name_and_sign);
    return "";
}

__attribute__((constructor)) static void begin(int count, char **arguments, char **environment)
{
    (void)count;
    process.arguments = arguments;
    process.environment = environment;

    const char *list = find_variable("LD_AUDIT=");
    const char *end = find_text(list, "/" SINEW_AUDITOR);
    if (!end)
        return;
    const char *start = end;
    while (start > list && start[-1] != ':')
        start--;
    for (int library = LIBRARY_MPICH; library < LIBRARY_OPEN_MPI; library++) {
        text_add_bytes(&process.substitutes[library], start, (size_t)(end - start));
        text_add(&process.substitutes[library], substitute_names[library]);
    }
}

static const char *file_name(const char *path)
{
    for (const char *slash; (slash = find_text(path, "/"));)
        path = slash + 1;
    return path;
}

static enum library classify_name(const char *name)
{
    static const struct {
        char name[20]; /* More version numbers may follow. */
        enum library library;
    } known[] = {
        {"libmpi.so.12", LIBRARY_MPICH},
        {"libmpich.so", LIBRARY_MPICH},
        {"libmpi.so.20", LIBRARY_OPEN_MPI},
        {"libmpi.so.40", LIBRARY_OPEN_MPI},
        {"liboshmem.so", LIBRARY_OPEN_MPI},
        {"libmpifort.so.12", LIBRARY_MPICH_FORTRAN},
        {"libmpichfort.so", LIBRARY_MPICH_FORTRAN},
        {"libmpi_abi.so", LIBRARY_STANDARD_ABI},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        const char *rest = after_prefix(name, known[i].name);
        if (rest && (*rest == '\0' || *rest == '.'))
            return known[i].library;
    }
    return LIBRARY_OTHER;
}

static bool read_link(const char *path, struct text *target)
{
    long length = system_call(SYS_readlinkat, AT_FDCWD, (long)path, (long)target->bytes,
                              sizeof target->bytes - 1);
    target->bytes[MAX(length, 0)] = '\0';
    return length > 0;
}

static long open_file(const char *path)
{
    return system_call(SYS_openat, AT_FDCWD, (long)path, O_RDONLY | O_CLOEXEC, 0);
}

static enum library classify_link(const char *path)
{
    long file = open_file(path);
    if (file < 0)
        return LIBRARY_OTHER;
    static struct text link;
    static struct text target;
    link.length = 0;
    text_add(&link, "/proc/self/fd/");
    text_add_number(&link, (size_t)file);
    read_link(link.bytes, &target);
    system_call(SYS_close, file, 0, 0, 0);
    return classify_name(file_name(target.bytes));
}

/* Both libraries are called libmpi.so. Alone, that name asks for any MPI; a path leads to one. */
static enum library classify(const char *request)
{
    const char *name = file_name(request);
    const char *rest = after_prefix(name, "libmpi.so");
    if (rest && *rest == '\0')
        return name == request ? LIBRARY_MPICH : classify_link(request);
    return classify_name(name);
}

_Noreturn static void refuse(const char *request, const struct link_map *requester)
{
    static struct text message;
    text_add(&message, "sinew: ");
    text_add(&message, *requester->l_name ? requester->l_name : process.arguments[0]);
    text_add(&message, " was built for Open MPI (it asks for ");
    text_add(&message, request);
    text_add(&message, "), whose ABI Sinew does not have; rebuild it with Sinew's mpicc or oshcc, "
                       "or with MPICH\n");
    system_call(SYS_write, 2, (long)message.bytes, (long)message.length, 0);
    system_call(SYS_exit_group, STATUS_REFUSED, 0, 0, 0);
    __builtin_unreachable();
}

EXPORTED unsigned la_version(unsigned version)
{
    return MIN(version, LAV_CURRENT);
}

/* A cookie starts as the address of its object's link map. */
EXPORTED char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag)
{
    enum library library = flag == LA_SER_ORIG ? classify(name) : LIBRARY_OTHER;
    if (library == LIBRARY_OPEN_MPI)
        refuse(name, (const struct link_map *)*cookie);
    struct text *substitute = &process.substitutes[library];
    return substitute->length > 0 ? substitute->bytes : (char *)name;
}

/* With an auditor, glibc sizes each thread's static storage before it loads the libraries, and one
 * with many thread-local variables (jemalloc, ThreadSanitizer) then fails to start. So their need
 * is added up, and if it is large the program starts again with that much room. None of its code
 * has run yet. */

static size_t tls_bytes_of(const char *path)
{
    static ElfW(Ehdr) file_header;
    static ElfW(Phdr) headers[MAX_PROGRAM_HEADERS];
    long file = open_file(path);
    if (file < 0)
        return 0;
    system_call(SYS_pread64, file, (long)&file_header, sizeof file_header, 0);
    long length =
        system_call(SYS_pread64, file, (long)headers, sizeof headers, (long)file_header.e_phoff);
    system_call(SYS_close, file, 0, 0, 0);
    for (long i = 0; i < file_header.e_phnum && i < length / (long)sizeof *headers; i++)
        if (headers[i].p_type == PT_TLS)
            return headers[i].p_memsz + headers[i].p_align;
    return 0;
}

/* The last setting wins. */
static size_t granted_tls_bytes(const char *tunables)
{
    size_t bytes = 0;
    while ((tunables = find_text(tunables, TLS_TUNABLE))) {
        tunables += sizeof TLS_TUNABLE - 1;
        for (bytes = 0; *tunables >= '0' && *tunables <= '9'; tunables++)
            bytes = bytes * 10 + (size_t)(*tunables - '0');
    }
    return bytes;
}

static void restart_with(char *setting)
{
    size_t count = 0;
    while (process.environment[count])
        count++;
    char *environment[count + 2];
    count = 0;
    for (char **entry = process.environment; *entry; entry++)
        if (!after_prefix(*entry, "GLIBC_TUNABLES="))
            environment[count++] = *entry;
    environment[count++] = setting;
    environment[count] = NULL;

    /* If the loader was run as a command, the arguments are no longer the kernel's. */
    static struct text program;
    if (read_link("/proc/self/exe", &program) && !after_prefix(file_name(program.bytes), "ld-"))
        system_call(SYS_execve, (long)program.bytes, (long)process.arguments, (long)environment, 0);
}

static void make_room_for_tls(void)
{
    const char *tunables = find_variable("GLIBC_TUNABLES=");
    if (process.tls_bytes <= MAX(granted_tls_bytes(tunables), SPARE_TLS_BYTES))
        return;
    if (find_text(find_variable("LD_PRELOAD="), "vgpreload"))
        return; /* The new program would run outside valgrind. */
    static struct text setting;
    text_add(&setting, "GLIBC_TUNABLES=");
    text_add(&setting, tunables);
    text_add(&setting, *tunables ? ":" TLS_TUNABLE : TLS_TUNABLE);
    text_add_number(&setting, process.tls_bytes + SPARE_TLS_BYTES);
    if (!text_is_full(&setting))
        restart_with(setting.bytes);
}

EXPORTED unsigned la_objopen(struct link_map *map, Lmid_t lmid, uintptr_t *cookie)
{
    (void)lmid;
    (void)cookie;
    if (!process.has_started && find_text(map->l_name, "/")) {
        process.tls_bytes += tls_bytes_of(map->l_name);
        make_room_for_tls();
    }
    return 0;
}

EXPORTED void la_activity(uintptr_t *cookie, unsigned flag)
{
    (void)cookie;
    process.has_started |= flag == LA_ACT_CONSISTENT;
}
