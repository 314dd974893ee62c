/* mpicc, oshcc and their C++ and Fortran forms: run the system's compiler with the headers and
 * library of the tree that this program stands in. */
#include "cli/commands.h"
#include "cli/options.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_ADDED_WORDS = 16,
};

/* What the program is to be linked with. */
enum binding {
    BINDING_C,
    BINDING_FORTRAN,
    BINDING_STANDARD_ABI,
};

struct wrapper {
    const char *name;
    enum binding binding;
    const char *compiler;
    const char *variable; /* May replace the compiler, even with several words: "ccache gcc". */
};

static const struct wrapper wrappers[] = {
    {"mpicc", BINDING_C, "cc", "MPICH_CC"},
    {"mpicxx", BINDING_C, "c++", "MPICH_CXX"},
    {"mpic++", BINDING_C, "c++", "MPICH_CXX"},
    {"mpifort", BINDING_FORTRAN, "gfortran", "MPICH_FC"},
    {"mpif90", BINDING_FORTRAN, "gfortran", "MPICH_FC"},
    {"mpif77", BINDING_FORTRAN, "gfortran", "MPICH_F77"},
    {"mpicc_abi", BINDING_STANDARD_ABI, "cc", "MPICH_CC"},
    {"mpicxx_abi", BINDING_STANDARD_ABI, "c++", "MPICH_CXX"},
    {"oshcc", BINDING_C, "cc", "OSHMEM_CC"},
    {"oshcxx", BINDING_C, "c++", "OSHMEM_CXX"},
    {"oshc++", BINDING_C, "c++", "OSHMEM_CXX"},
};

struct tree {
    char standard_include_flag[PATH_MAX + sizeof "-I/include/mpi_abi"];
    char include_flag[PATH_MAX + sizeof "-I/include"];
    char library_flag[PATH_MAX + sizeof "-L/lib"];
    char alias_flag[PATH_MAX + sizeof "-L/lib/sinew"]; /* Where -lmpi means -lsinew. */
};

/* What a build system asks to see, instead of a compilation. */
enum query {
    QUERY_NONE,
    QUERY_COMMAND,
    QUERY_COMPILE_COMMAND,
    QUERY_COMPILE_FLAGS,
    QUERY_LINK_FLAGS,
    QUERY_VERSION,
};

/* What the user's arguments ask for. */
struct request {
    enum query query;
    bool has_input;
    bool stops_before_linking;
    enum binding binding;
};

struct words {
    const char **items;
    size_t count;
};

static void add(struct words *words, const char *word)
{
    words->items[words->count++] = word;
}

static bool locate(struct tree *tree, struct error *error)
{
    char root[PATH_MAX];
    if (!find_tree(root, error))
        return false;
    snprintf(tree->standard_include_flag, sizeof tree->standard_include_flag,
             "-I%s/include/mpi_abi", root);
    snprintf(tree->include_flag, sizeof tree->include_flag, "-I%s/include", root);
    snprintf(tree->library_flag, sizeof tree->library_flag, "-L%s/lib", root);
    snprintf(tree->alias_flag, sizeof tree->alias_flag, "-L%s/lib/sinew", root);
    return true;
}

/* MPICH's spellings and Open MPI's, with one dash or two. */
static const struct command_option queries[] = {
    {"show", QUERY_COMMAND, NULL, "Print the command instead of running it"},
    {"showme", QUERY_COMMAND, NULL, "The same"},
    {"link-info", QUERY_COMMAND, NULL, "The same"},
    {"link_info", QUERY_COMMAND, NULL, "The same"},
    {"compile-info", QUERY_COMPILE_COMMAND, NULL, "Print the command that would only compile"},
    {"compile_info", QUERY_COMPILE_COMMAND, NULL, "The same"},
    {"showme:compile", QUERY_COMPILE_FLAGS, NULL, "Print only the flags for compiling"},
    {"showme:link", QUERY_LINK_FLAGS, NULL, "Print only the flags for linking"},
    {"showme:version", QUERY_VERSION, NULL, "Print Sinew's version"},
};

static enum query query_of(const char *argument)
{
    argument += strncmp(argument, "--", 2) == 0;
    for (size_t i = 0; *argument == '-' && i < COUNT_OF(queries); i++)
        if (strcmp(argument + 1, queries[i].name) == 0)
            return (enum query)queries[i].id;
    return QUERY_NONE;
}

static struct request read_request(char **arguments)
{
    static const char *const early_stops[] = {"-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"};
    struct request request = {0};
    for (; *arguments; arguments++) {
        const char *argument = *arguments;
        if (query_of(argument))
            request.query = query_of(argument);
        request.has_input |= argument[0] != '-' || argument[1] == '\0' || argument[1] == 'l';
        for (size_t i = 0; i < COUNT_OF(early_stops); i++)
            request.stops_before_linking |= strcmp(argument, early_stops[i]) == 0;
    }
    return request;
}

static void add_flags(struct words *words, const struct tree *tree, char **arguments,
                      struct request request)
{
    /* With nothing to build, as in `oshcc -v`, a library would make the compiler try to link. */
    bool links = (request.has_input || request.query) && !request.stops_before_linking &&
                 request.query != QUERY_COMPILE_COMMAND && request.query != QUERY_COMPILE_FLAGS;

    /* Ours come first, so that another library on the user's search paths does not win. */
    bool is_standard = request.binding == BINDING_STANDARD_ABI;
    if (request.query != QUERY_LINK_FLAGS)
        add(words, is_standard ? tree->standard_include_flag : tree->include_flag);
    if (links) {
        add(words, tree->library_flag);
        add(words, tree->alias_flag);
    }
    if (sizeof SINEW_SANITIZE > 1)
        add(words, "-fsanitize=" SINEW_SANITIZE);
    for (; *arguments; arguments++)
        if (!query_of(*arguments))
            add(words, *arguments);
    if (!links)
        return;

    if (request.binding == BINDING_FORTRAN)
        add(words, "-lsinew_fortran");
    /* -Wl would split the directory at a comma. */
    const char *directory = (is_standard ? tree->alias_flag : tree->library_flag) + strlen("-L");
    const char *library = is_standard ? "-lmpi_abi" : "-lsinew";
    const char *const ending[] = {"-Xlinker", "-rpath", "-Xlinker", directory, library, "-lm"};
    for (size_t i = 0; i < COUNT_OF(ending); i++)
        add(words, ending[i]);
}

/* Prints a word so that a shell reads it back unchanged. */
static void print_quoted(const char *word)
{
    if (*word && !strpbrk(word, " \t\n'\"\\$`&|;<>()[]{}*?!#~")) {
        fputs(word, stdout);
        return;
    }
    /* CMake's FindMPI understands only -I"a directory". */
    if (!strpbrk(word, "\"\\$`!")) {
        int flag_length = strncmp(word, "-I", 2) == 0 || strncmp(word, "-L", 2) == 0 ? 2 : 0;
        printf("%.*s\"%s\"", flag_length, word, word + flag_length);
        return;
    }
    putchar('\'');
    for (; *word; word++) {
        if (*word == '\'')
            fputs("'\\'", stdout);
        putchar(*word);
    }
    putchar('\'');
}

static int show(const struct words *words)
{
    for (size_t i = 0; i < words->count; i++) {
        print_quoted(words->items[i]);
        putchar(i + 1 < words->count ? ' ' : '\n');
    }
    return EXIT_SUCCESS;
}

static int execute(const struct words *words, const char *variable)
{
    /* If the variable names this wrapper, the next round then finds the system's compiler. */
    unsetenv(variable);
    execvp(words->items[0], (char *const *)words->items);
    return complain(status_of_exec_error(errno), "cannot run the compiler %s: %s; %s names another",
                    words->items[0], strerror(errno), variable);
}

/* CMake names the compiler that it found, which is often the link /usr/bin/f95. */
static bool is_gfortran(const char *choice)
{
    char target[PATH_MAX];
    return !choice || !*choice || strstr(choice, "gfortran") ||
           (realpath(choice, target) && strstr(target, "gfortran"));
}

const struct wrapper *wrapper_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(wrappers); i++)
        if (strcmp(name, wrappers[i].name) == 0)
            return &wrappers[i];
    return NULL;
}

int wrapper_run(const struct wrapper *wrapper, int count, char **arguments)
{
    const char *variable = wrapper->variable;
    struct tree tree;
    struct error error;
    if (!locate(&tree, &error))
        return complain(EXIT_FAILURE, "%s", error.text);
    struct request request = read_request(arguments + 1);
    request.binding = wrapper->binding;
    if (request.query == QUERY_VERSION)
        return command_version(count, arguments);
    char compiler[PATH_MAX];
    const char *choice = getenv(variable);
    if (snprintf(compiler, sizeof compiler, "%s", choice ? choice : "") >= (int)sizeof compiler)
        return complain(STATUS_USAGE, "%s is longer than %d bytes", variable, PATH_MAX - 1);

    struct words words = {
        .items = allocate((size_t)count + strlen(compiler) + MAX_ADDED_WORDS, sizeof(char *)),
    };
    for (char *rest = compiler, *word; (word = strtok_r(rest, " \t", &rest));)
        add(&words, word);
    if (words.count == 0)
        add(&words, wrapper->compiler);
    if (request.query == QUERY_COMPILE_FLAGS || request.query == QUERY_LINK_FLAGS)
        words.count = 0;
    /* A program that includes mpif.h passes buffers of any type to one external procedure. */
    if (request.binding == BINDING_FORTRAN && request.query != QUERY_LINK_FLAGS &&
        is_gfortran(choice))
        add(&words, "-fallow-argument-mismatch");

    add_flags(&words, &tree, arguments + 1, request);
    int status = request.query ? show(&words) : execute(&words, variable);
    free(words.items);
    return status;
}
