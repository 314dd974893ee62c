/* Reads the relocations of loaded objects. */
#include "shm/imports.h"

#include <link.h>
#include <stdint.h>
#include <string.h>

struct object {
    uintptr_t bias;
    const ElfW(Dyn) * entries;
};

static uintptr_t value_of(const struct object *object, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = object->entries; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* Some loaders add the bias to these entries in place, and some do not. */
static const void *table_of(const struct object *object, ElfW(Sxword) tag)
{
    uintptr_t address = value_of(object, tag);
    return (const void *)(address < object->bias ? address + object->bias : address);
}

static bool is_linked_with_sinew(const struct object *object)
{
    static const char library[] = "libsinew.so";
    const char *strings = table_of(object, DT_STRTAB);
    for (const ElfW(Dyn) *entry = object->entries; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED &&
            strncmp(strings + entry->d_un.d_val, library, sizeof library - 1) == 0)
            return true;
    return false;
}

static bool relocates_any(const struct object *object, ElfW(Sxword) table_tag,
                          ElfW(Sxword) bytes_tag, const char *const *names)
{
    const char *strings = table_of(object, DT_STRTAB);
    const ElfW(Sym) *symbols = table_of(object, DT_SYMTAB);
    const ElfW(Rela) *relocations = table_of(object, table_tag);
    size_t count = value_of(object, bytes_tag) / sizeof *relocations;
    for (size_t i = 0; i < count; i++) {
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
        if (symbol->st_shndx != SHN_UNDEF || symbol->st_name == 0)
            continue;
        for (const char *const *name = names; *name; name++)
            if (strcmp(strings + symbol->st_name, *name) == 0)
                return true;
    }
    return false;
}

static int search_object(struct dl_phdr_info *loaded, size_t size, void *names)
{
    (void)size;
    struct object object = {.bias = loaded->dlpi_addr};
    for (size_t i = 0; i < loaded->dlpi_phnum; i++)
        if (loaded->dlpi_phdr[i].p_type == PT_DYNAMIC)
            object.entries = (const void *)(object.bias + loaded->dlpi_phdr[i].p_vaddr);
    return object.entries && is_linked_with_sinew(&object) &&
           (relocates_any(&object, DT_JMPREL, DT_PLTRELSZ, names) ||
            relocates_any(&object, DT_RELA, DT_RELASZ, names));
}

bool imports_include_any(const char *const *names)
{
    return dl_iterate_phdr(search_object, (void *)names) != 0;
}
