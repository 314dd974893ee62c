/* Reads symbols, from the dynamic linker and from the executable's file. */
#include "core/hang/places.h"

#include "base/compiler.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

enum {
    SYMBOLS_PER_READ = 128
};

static bool read_at(int file, void *to, size_t bytes, size_t offset)
{
    return pread(file, to, bytes, (off_t)offset) == (ssize_t)bytes;
}

static bool read_section(int file, const ElfW(Ehdr) * header, size_t index, ElfW(Shdr) * section)
{
    return read_at(file, section, sizeof *section, header->e_shoff + index * sizeof *section);
}

static bool search_table(int file, const ElfW(Shdr) * table, size_t names, uintptr_t wanted,
                         struct symbol *symbol)
{
    ElfW(Sym) entries[SYMBOLS_PER_READ];
    for (size_t done = 0; done < table->sh_size; done += sizeof entries) {
        size_t bytes = MIN(sizeof entries, table->sh_size - done);
        if (!read_at(file, entries, bytes, table->sh_offset + done))
            return false;
        for (const ElfW(Sym) *entry = entries; entry < entries + bytes / sizeof *entry; entry++) {
            if (wanted - entry->st_value >= entry->st_size ||
                ELF64_ST_TYPE(entry->st_info) == STT_TLS)
                continue;
            *symbol = (struct symbol){.offset = wanted - entry->st_value};
            return pread(file, symbol->name, sizeof symbol->name - 1,
                         (off_t)(names + entry->st_name)) > 0;
        }
    }
    return false;
}

/* The entry point, in memory and in the file, shows where the program was loaded. */
static bool search_program(int file, const void *address, struct symbol *symbol)
{
    ElfW(Ehdr) header;
    ElfW(Shdr) table;
    ElfW(Shdr) names;
    if (!read_at(file, &header, sizeof header, 0))
        return false;
    uintptr_t wanted = (uintptr_t)address - (getauxval(AT_ENTRY) - header.e_entry);
    for (size_t i = 0; i < header.e_shnum && read_section(file, &header, i, &table); i++)
        if (table.sh_type == SHT_SYMTAB)
            return read_section(file, &header, table.sh_link, &names) &&
                   search_table(file, &table, names.sh_offset, wanted, symbol);
    return false;
}

bool place_find_in_program(const void *address, struct symbol *symbol)
{
    int file = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool is_found = search_program(file, address, symbol);
    close(file);
    return is_found;
}

/* A function has several names, such as PMPI_Send, and the linker may give any. */
static const char *public_name(const char *name)
{
    static const char *const stems[] = {"MPI_", "MPIX_", "shmem_", "start_pes", "sinew_"};
    for (size_t i = 0; name && i < COUNT_OF(stems); i++)
        if (strstr(name, stems[i]))
            return strstr(name, stems[i]);
    return NULL;
}

/* The libraries for Fortran and the standard ABI stand between the program and this one. */
static bool is_binding(const Dl_info *frame)
{
    const char *name = basename(frame->dli_fname);
    return strstr(name, "libsinew") == name || strstr(name, "libmpi") == name;
}

static void name_caller(const char *address, const Dl_info *frame, const struct link_map *object,
                        struct call_site *site)
{
    struct symbol symbol;
    const char *function = place_find_in_program(address, &symbol) ? symbol.name : frame->dli_sname;
    snprintf(site->caller, sizeof site->caller, "%s%s%s+%#zx%s", function ? function : "",
             function ? " (" : "", frame->dli_fname, (size_t)((uintptr_t)address - object->l_addr),
             function ? ")" : "");
}

void place_find_call(void *const *frames, int count, struct call_site *site)
{
    static const char here;
    Dl_info library;
    bool has_entered = false; /* A sanitizer puts a frame of its own first. */
    *site = (struct call_site){0};
    dladdr(&here, &library);
    for (int i = 0; i < count; i++) {
        const char *address = (const char *)frames[i] - 1; /* Inside the call, not after it. */
        Dl_info frame;
        struct link_map *object;
        if (!dladdr1(address, &frame, (void **)&object, RTLD_DL_LINKMAP))
            return;
        if (frame.dli_fbase == library.dli_fbase) {
            has_entered = true;
            if (public_name(frame.dli_sname))
                snprintf(site->call, sizeof site->call, "%s", public_name(frame.dli_sname));
        } else if (has_entered && !is_binding(&frame)) {
            name_caller(address, &frame, object, site);
            return;
        }
    }
}
