/* Examines this host, and then its network, as the doctor asks. */
#include "cli/doctor/agent.h"

#include "boot/hex.h"
#include "boot/release.h"
#include "cli/commands.h"
#include "cli/doctor/checkup.h"
#include "cli/doctor/launching.h"
#include "cli/doctor/probing.h"

#include <stdlib.h>

struct agent {
    struct sockets sockets;
    struct calling_card card;
    char *line;
    size_t line_room;
};

char *agent_encode(const void *bytes, size_t count)
{
    char *text = allocate(2 * count + 1, 1);
    hex_encode(text, bytes, count);
    return text;
}

bool agent_decode(void *bytes, size_t count, const char *text)
{
    return text && strlen(text) == 2 * count && hex_decode(bytes, text, count);
}

/* Answers, and waits for the next line. */
static bool converse(struct agent *agent, const char *answer)
{
    printf("\n" AGENT_MARK "%s\n", answer);
    if (fflush(stdout) != 0 || getline(&agent->line, &agent->line_room, stdin) <= 0)
        return false;
    agent->line[strcspn(agent->line, "\n")] = '\0';
    return true;
}

static void adopt_settings(const char *line)
{
    json_t *variables = json_loads(line, 0, NULL);
    for (size_t i = 0; i < json_array_size(variables); i++) {
        const char *text = json_string_value(json_array_get(variables, i));
        const char *value = text ? strchr(text, '=') : NULL;
        if (value)
            setenv(phrase("%.*s", (int)(value - text), text).text, value + 1, true);
    }
    json_decref(variables);
}

/* The library's messages name the setting that is at fault, if one is. */
static void refuse(json_t *chart, const struct error *error)
{
    const char *name = strstr(error->text, "SINEW_");
    int length = name ? (int)strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") : 0;
    chart_add_finding(
        chart, (struct finding){STOPS_JOBS, "settings", error->text, NULL,
                                name ? "Correct it where you start jobs, or do without it:"
                                     : "Look at what the system allows this user there:",
                                name ? phrase("unset %.*s", length, name).text : "ulimit -a"});
}

static void examine(struct agent *agent, json_t *chart)
{
    struct settings settings;
    struct network_host here;
    struct error error;
    chart_add_fact(chart, "Sinew", release_name);
    if (!settings_load(&settings, &error) ||
        !network_describe_host(&here, settings.interface, &error) ||
        !sockets_open(&agent->sockets, &here, settings.ports, &error)) {
        refuse(chart, &error);
        return;
    }
    check_system(chart, &settings, &here);
    check_links(chart, &here, &agent->sockets);
    check_fabric(chart, &settings);
    launching_check_daemon(chart);
    calling_card_write(&agent->card, &here, &agent->sockets, settings.ports);
}

static bool report_examination(struct agent *agent)
{
    json_t *chart = chart_new();
    examine(agent, chart);
    char *card = agent_encode(&agent->card, sizeof agent->card);
    json_object_set_new(chart, "card", json_string(card));
    char *text = json_dumps(chart, JSON_COMPACT);
    bool goes_on = text && converse(agent, text);
    free(text);
    free(card);
    json_decref(chart);
    return goes_on;
}

static bool report_network(struct agent *agent, struct error *error)
{
    size_t count = strlen(agent->line) / 2 / sizeof agent->card;
    struct calling_card *cards = allocate(count, sizeof *cards);
    struct probing probing = {&agent->sockets, &agent->card, cards, (int)count,
                              .reaches = allocate(count, sizeof *probing.reaches)};
    bool has_run = (agent_decode(cards, count * sizeof *cards, agent->line) && agent->card.ports[0])
                       ? probing_run(&probing, error)
                       : error_set(error, "the doctor's list of hosts is garbled");
    if (has_run) {
        bool is_wanted = converse(agent, "");
        probing_stop(&probing);
        char *text = agent_encode(probing.reaches, count * sizeof *probing.reaches);
        if (is_wanted)
            converse(agent, text);
        free(text);
    }
    free(probing.reaches);
    free(cards);
    return has_run;
}

int command_examine(int count, char **arguments)
{
    (void)count;
    (void)arguments;
    struct agent agent = {0};
    struct error error;
    bool is_well = true;
    if (converse(&agent, release_name)) {
        adopt_settings(agent.line);
        is_well = !report_examination(&agent) || report_network(&agent, &error);
    }
    free(agent.line);
    return is_well ? EXIT_SUCCESS : complain(EXIT_FAILURE, "%s", error.text);
}
