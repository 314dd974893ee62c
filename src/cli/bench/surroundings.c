/* Each host's leader describes it. What the system does not tell is left out. */
#include "cli/bench/surroundings.h"

#include <net/if.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

enum {
    LINE_BYTES = 256
};

/* The rest of the first line that begins with `label`, or an empty string. */
PRINTF_LIKE(3)
static const char *read_line(char line[LINE_BYTES], const char *label, const char *format, ...)
{
    char path[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    FILE *file = fopen(path, "re");
    bool is_found = false;
    while (file && !is_found && fgets(line, LINE_BYTES, file))
        is_found = strncmp(line, label, strlen(label)) == 0;
    if (file)
        fclose(file);
    if (!is_found)
        return "";
    line[strcspn(line, "\n")] = '\0';
    return line + strlen(label) + strspn(line + strlen(label), " \t:=");
}

static json_t *string_if_any(const char *text)
{
    return *text ? document_string(text) : NULL;
}

static json_t *describe_interface(const struct network_address *address)
{
    static const json_int_t megabit = 1000000;
    char name[IF_NAMESIZE] = "", text[INET6_ADDRSTRLEN], line[LINE_BYTES];
    if_indextoname(address->interface_index, name);
    long speed = strtol(read_line(line, "", "/sys/class/net/%s/speed", name), NULL, 10);
    const char *driver = read_line(line, "DRIVER", "/sys/class/net/%s/device/uevent", name);
    return json_pack("{so ss si so* so*}", "name", document_string(name), "address",
                     network_address_text(&address->address, text), "mtu", address->mtu,
                     "bits_per_second", speed > 0 ? json_integer(speed * megabit) : NULL, "driver",
                     string_if_any(driver));
}

static json_t *describe_own_host(const struct crew *crew)
{
    const struct network_host *host = &crew->members[crew->launcher.rank].host;
    json_t *interfaces = json_array();
    for (uint32_t i = 0; i < host->address_count; i++)
        json_array_append_new(interfaces, describe_interface(&host->addresses[i]));
    struct utsname system = {0};
    uname(&system);
    char line[LINE_BYTES];
    return json_pack("{so* so so}", "processor",
                     string_if_any(read_line(line, "model name", "/proc/cpuinfo")), "kernel",
                     document_string(system.release), "interfaces", interfaces);
}

static void receive_host(void *hosts, int member, const void *bytes, size_t length)
{
    (void)member;
    json_t *host = length > 0 ? json_loadb(bytes, length, 0, NULL) : NULL;
    if (length > 0)
        json_array_append_new(hosts, host ? host : json_object());
}

static json_t *describe_hosts(struct crew *crew)
{
    json_t *own = crew_is_leader(crew) ? describe_own_host(crew) : NULL, *hosts = json_array();
    char *text = own ? json_dumps(own, JSON_COMPACT) : NULL;
    crew_exchange(crew, text, text ? strlen(text) : 0, receive_host, hosts);
    free(text);
    json_decref(own);

    for (int host = 0; host < crew->host_count; host++)
        json_object_update_new(
            json_array_get(hosts, (size_t)host),
            json_pack("{so s[]}", "name", document_string(crew_host_name(crew, host)), "cpus"));
    for (int member = 0; member < crew->launcher.size; member++) {
        json_t *host = json_array_get(hosts, (size_t)crew->host_of[member]);
        char *cpus = crew_list_cpus(crew, member);
        json_array_append_new(json_object_get(host, "cpus"), json_string(cpus));
        free(cpus);
    }
    return hosts;
}

static json_t *list_settings(void)
{
    static const char *const prefixes[] = {"SINEW_", "SHMEM_",     "UCX_",
                                           "FI_",    "MPIR_CVAR_", "OMPI_MCA_"};
    json_t *settings = json_array();
    for (char **variable = environ; *variable; variable++)
        for (size_t i = 0; i < COUNT_OF(prefixes); i++)
            if (strncmp(*variable, prefixes[i], strlen(prefixes[i])) == 0)
                json_array_append_new(settings, document_string(*variable));
    return settings;
}

json_t *surroundings_describe(struct crew *crew, char **arguments)
{
    json_t *command = json_pack("[s]", "sinew");
    for (; *arguments; arguments++)
        json_array_append_new(command, document_string(*arguments));
    char when[sizeof "2000-01-01T00:00:00Z"] = "", line[LINE_BYTES];
    strftime(when, sizeof when, "%FT%TZ", gmtime_r(&(time_t){time(NULL)}, &(struct tm){0}));
    const char *parent = read_line(line, "", "/proc/%d/comm", getppid());
    return json_pack(
        "{ss ss so so si sb sb so so}", "when", when, "release", SINEW_VERSION, "command", command,
        "started_by", document_string(strcmp(parent, "job-keeper") == 0 ? "sinew run" : parent),
        "ranks", crew->launcher.size, "crowded", crew->is_crowded, "shared_kernel",
        crew->has_shared_kernel, "settings", list_settings(), "hosts", describe_hosts(crew));
}
