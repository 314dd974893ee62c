/* Reads the fields of a spawn as they come. Counts and indexes add nothing to their order. */
#include "cli/pmi_spawn.h"

#include <argz.h>
#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define MOST_REQUEST_BYTES (4 * MIB)

static void check_memory(bool has_memory)
{
    if (!has_memory)
        fatal(NULL, "out of memory for a request to spawn");
}

static void replace(char **text, const char *value)
{
    free(*text);
    check_memory((*text = strdup(value)));
}

static bool begins_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static void add_program(struct pmi_spawn *spawn)
{
    size_t count = (size_t)spawn->program_count + 1;
    struct pmi_program *programs = reallocarray(spawn->programs, count, sizeof *programs);
    check_memory(programs);
    programs[spawn->program_count++] = (struct pmi_program){0};
    spawn->programs = programs;
}

static void take_hint(struct pmi_spawn *spawn, struct pmi_program *program, const char *value)
{
    if (strcmp(spawn->key, "wdir") == 0)
        replace(&program->directory, value);
    else if (strcmp(spawn->key, "path") == 0)
        replace(&program->path, value);
    else if (strcmp(spawn->key, "host") == 0 || strcmp(spawn->key, "hosts") == 0)
        replace(&program->hosts, value);
    else if (strcmp(spawn->key, PMI_WATCHED_HINT) == 0)
        spawn->is_watched = true;
}

bool pmi_spawn_add(struct pmi_spawn *spawn, const char *field, const char *value,
                   struct error *error)
{
    spawn->bytes += strlen(field) + strlen(value) + 1;
    if (spawn->bytes > MOST_REQUEST_BYTES)
        return error_set(error, "a PMI spawn is longer than %zu bytes", MOST_REQUEST_BYTES);
    if (strcmp(field, "mcmd") == 0)
        add_program(spawn);
    if (spawn->program_count == 0)
        return error_set(error, "PMI field \"%.60s\" came outside a spawn", field);

    struct pmi_program *program = &spawn->programs[spawn->program_count - 1];
    char **arguments = &program->arguments;
    if (strcmp(field, "nprocs") == 0) {
        pmi_parse_integer(value, 0, INT_MAX, &program->size);
    } else if (strcmp(field, "totspawns") == 0) {
        pmi_parse_integer(value, 0, INT_MAX, &spawn->announced_count);
    } else if (strcmp(field, "execname") == 0) {
        check_memory(argz_insert(arguments, &program->arguments_bytes, *arguments, value) == 0);
    } else if (begins_with(field, "arg") && isdigit((unsigned char)field[strlen("arg")])) {
        check_memory(argz_add(arguments, &program->arguments_bytes, value) == 0);
    } else if (begins_with(field, "info_key_") || begins_with(field, "preput_key_")) {
        replace(&spawn->key, value);
    } else if (begins_with(field, "info_val_") && spawn->key) {
        take_hint(spawn, program, value);
    } else if (begins_with(field, "preput_val_") && spawn->key) {
        if (strlen(value) >= PMI_VALUE_BYTES)
            return error_set(error, "a PMI spawn has a value of more than %d bytes",
                             PMI_VALUE_BYTES - 1);
        check_memory(argz_add(&spawn->presets, &spawn->presets_bytes, spawn->key) == 0 &&
                     argz_add(&spawn->presets, &spawn->presets_bytes, value) == 0);
    }
    return true;
}

bool pmi_spawn_end_block(struct pmi_spawn *spawn, struct error *error)
{
    spawn->size = 0;
    for (int i = 0; i < spawn->program_count; i++) {
        const struct pmi_program *program = &spawn->programs[i];
        if (!program->arguments)
            return error_set(error, "a PMI spawn names no program");
        spawn->size += MIN(program->size, INT_MAX - spawn->size);
    }
    return spawn->program_count > 0 || error_set(error, "PMI's endcmd came outside a spawn");
}

void pmi_spawn_clear(struct pmi_spawn *spawn)
{
    for (int i = 0; i < spawn->program_count; i++) {
        free(spawn->programs[i].arguments);
        free(spawn->programs[i].directory);
        free(spawn->programs[i].path);
        free(spawn->programs[i].hosts);
    }
    free(spawn->programs);
    free(spawn->presets);
    free(spawn->key);
    *spawn = (struct pmi_spawn){0};
}
