/* Checks what the kernel offers this user. */
#include "cli/doctor/checkup.h"

#include "cli/commands.h"
#include "reflex/access.h"
#include "shm/cross_memory.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    YAMA_ADMINISTRATORS_ONLY = 2,
};

struct phrase first_line_of(const char *path)
{
    struct phrase line = {""};
    FILE *file = fopen(path, "re");
    if (file && fgets(line.text, sizeof line.text, file))
        line.text[strcspn(line.text, "\n")] = '\0';
    if (file)
        fclose(file);
    return line;
}

static bool has_ethernet(const struct network_host *here)
{
    for (int i = 0; i < here->address_count; i++)
        if (here->addresses[i].is_ethernet)
            return true;
    return here->address_count == 0;
}

/* The cost is that of the rows `latency` and `busy` in docs/performance.md. */
static void check_reflex(json_t *chart, const struct settings *settings,
                         const struct network_host *here)
{
    if (settings->reflex == REFLEX_OFF) {
        chart_add_fact(chart, "Reflex", "turned off by SINEW_REFLEX");
        return;
    }
    struct reflex_access access = reflex_check_access(settings->reflex_helper);
    if (access.means != REFLEX_UNAVAILABLE) {
        chart_add_fact(chart, "Reflex",
                       !has_ethernet(here) ? "of no use, as no interface is Ethernet"
                       : access.means == REFLEX_BY_PRIVILEGE
                           ? "available"
                           : phrase("available by the helper: %s", access.detail.text).text);
        return;
    }
    chart_add_fact(chart, "Reflex", "unavailable");
    bool is_required = settings->reflex == REFLEX_ON;
    bool is_unbuilt = strstr(access.detail.text, "built without");
    struct finding finding = {
        is_required ? MAY_STOP_JOBS : SLOWS_JOBS,
        "the reflex",
        NULL,
        "Between test hosts, small messages take about twice as long without it, and a rank that "
        "computes answers about ten times later.",
        "An administrator can grant it:",
        access.cure};
    char tree[PATH_MAX];
    struct phrase command;
    if (access.cure && strstr(access.cure, REFLEX_ENABLE_COMMAND) &&
        find_tree(tree, &(struct error){""})) {
        /* sudo has a PATH of its own. */
        command = phrase("sudo %s/bin/" REFLEX_ENABLE_COMMAND, phrase_quoted(tree).text);
        if (strcmp(settings->reflex_helper, REFLEX_HELPER_ENABLED) != 0)
            phrase_add(&command, " --helper %s", phrase_quoted(settings->reflex_helper).text);
        finding.commands = command.text;
    } else if (!access.cure && is_unbuilt) {
        finding.cure = "Install what it needs, and build Sinew again:";
        finding.commands = "sudo apt install clang libbpf-dev";
    } else if (!access.cure) {
        finding.cure = "Remove that cause; or else choose to do without:";
        finding.commands = "export SINEW_REFLEX=off";
    }
    struct phrase text = phrase("the reflex is unavailable%s: %s",
                                is_required ? ", and SINEW_REFLEX is on" : "", access.detail.text);
    finding.text = text.text;
    chart_add_finding(chart, finding);
}

/* Ranks are siblings, so this has one child read another, which has stopped itself for that. */
static bool try_cross_memory(struct cross_memory_card *card)
{
    int how = 0;
    pid_t owner = fork();
    if (owner == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        cross_memory_offer(card);
        raise(SIGSTOP);
        _exit(EXIT_SUCCESS);
    }
    if (owner < 0 || waitpid(owner, &how, WUNTRACED) != owner || !WIFSTOPPED(how))
        return false;
    pid_t reader = fork();
    if (reader == 0)
        _exit(cross_memory_works(card) ? EXIT_SUCCESS : EXIT_FAILURE);
    bool works = reader > 0 && waitpid(reader, &how, 0) == reader && how == 0;
    kill(owner, SIGKILL);
    waitpid(owner, NULL, 0);
    return works;
}

static void check_cross_memory(json_t *chart)
{
    struct cross_memory_card *card =
        mmap(NULL, sizeof *card, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (card == MAP_FAILED)
        return;
    bool works = try_cross_memory(card);
    munmap(card, sizeof *card);
    chart_add_fact(chart, "Cross-memory attach", works ? "allowed" : "forbidden");
    if (works)
        return;
    long scope = strtol(first_line_of("/proc/sys/kernel/yama/ptrace_scope").text, NULL, 10);
    struct finding finding = {
        SLOWS_JOBS,
        "cross-memory attach",
        "one rank may not read another's memory",
        "Large messages within the host are copied twice instead of once.",
        "A container's filter of system calls does that. Start it with leave to trace:",
        "docker run --cap-add SYS_PTRACE IMAGE"};
    if (scope >= YAMA_ADMINISTRATORS_ONLY) {
        finding.cure =
            scope == YAMA_ADMINISTRATORS_ONLY
                ? "Let processes allow it to each other:"
                : "Let processes allow it to each other, in /etc/sysctl.d; after a boot:";
        finding.commands = "sudo sysctl -w kernel.yama.ptrace_scope=1";
    }
    chart_add_finding(chart, finding);
}

/* Hosts' clocks need not agree, but each must be quick to read. */
static void check_clock(json_t *chart)
{
    static const char directory[] = "/sys/devices/system/clocksource/clocksource0";
    struct phrase source = first_line_of(phrase("%s/current_clocksource", directory).text);
    if (*source.text)
        chart_add_fact(chart, "Clock", source.text);
    if (strcmp(source.text, "hpet") != 0 && strcmp(source.text, "acpi_pm") != 0)
        return;
    struct phrase offered = first_line_of(phrase("%s/available_clocksource", directory).text);
    bool has_counter = strstr(phrase(" %s ", offered.text).text, " tsc ");
    chart_add_finding(
        chart,
        (struct finding){
            SLOWS_JOBS, "clocks", phrase("its clock is the %s timer", source.text).text,
            "Each reading of it is a system call, and a wait between hosts makes one in every "
            "round.",
            has_counter ? "Use the processor's counter:"
                        : "Learn why the kernel distrusts the processor's counter; newer firmware "
                          "often mends it:",
            has_counter ? phrase("echo tsc | sudo tee %s/current_clocksource", directory).text
                        : "sudo dmesg | grep -i tsc"});
}

void check_system(json_t *chart, const struct settings *settings, const struct network_host *here)
{
    struct utsname system;
    if (uname(&system) == 0)
        chart_add_fact(chart, "Kernel", phrase("%s, %s", system.release, system.machine).text);
    check_reflex(chart, settings, here);
    check_cross_memory(chart);
    check_clock(chart);
}
