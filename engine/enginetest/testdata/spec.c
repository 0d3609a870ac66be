// Reads FAULT when the library loads. A mistake in it ends the process, since
// a test whose fault silently never fires proves nothing.
#include "fault.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

struct spec spec = {.token = -1, .to = -1, .after = -1, .ctx = -1, .source = 30, .every = 1, .chance = 1};

static const char *const effects[] = {
    [SPAM] = "spam", [BYTES] = "bytes",     [NOT_A_NUMBER] = "nan", [NOISE] = "noise",
    [LOOP] = "loop", [MISREAD] = "misread", [CRASH] = "crash",      [HANG] = "hang",
    [OOM] = "oom",   [SLOW] = "slow",       [SCALE] = "scale",      [GARBLE] = "garble",
    [FP4] = "fp4",   [BLUNT] = "blunt",     [UNSUNK] = "unsunk",   [LEAK] = "leak",
    [SWAP] = "swap",
};

// A switch is a whole word; any other key is followed by "=" and its value.
static const struct {
    const char *key;
    bool *on;
    int *whole;
    double *real;
    const char **text;
} words[] = {
    {"concurrent", .on = &spec.concurrent}, {"image", .on = &spec.image},
    {"cached", .on = &spec.cached},         {"at=load", .on = &spec.at_load},
    {"path=gen", .on = &spec.gen_only},     {"path=prompt", .on = &spec.prompt_only},
    {"token", .whole = &spec.token},        {"to", .whole = &spec.to},
    {"seed", .whole = &spec.seed},          {"period", .whole = &spec.period},
    {"after", .whole = &spec.after},        {"source", .whole = &spec.source},
    {"ctx", .whole = &spec.ctx},            {"ms", .whole = &spec.ms},
    {"from", .whole = &spec.from},          {"request", .whole = &spec.request},
    {"every", .whole = &spec.every},        {"sigma", .real = &spec.sigma},
    {"percent", .real = &spec.percent},     {"factor", .real = &spec.factor},
    {"chance", .real = &spec.chance},       {"say", .text = &spec.say},
    {"type", .text = &spec.type},           {"sticky", .text = &spec.sticky},
    {"model", .text = &spec.model},         {"unless", .text = &spec.unless},
    {"experts", .on = &spec.experts},       {"head", .whole = &spec.head},
    {"above", .whole = &spec.above},        {"uptime", .real = &spec.uptime},
    {"always", .whole = &spec.always},      {"until", .whole = &spec.until},
    {"batch", .whole = &spec.batch},        {"tensor", .text = &spec.tensor},
    {"width", .whole = &spec.width},        {"decay", .on = &spec.decay},
    {"mib", .whole = &spec.mib},            {"fresh", .on = &spec.fresh},
    {"nth", .whole = &spec.nth},            {"idle", .real = &spec.idle},
    {"restored", .on = &spec.restored},     {"rejected", .on = &spec.rejected},
    {"sequences", .whole = &spec.sequences}, {"vectors", .on = &spec.vectors},
    {"offloaded", .on = &spec.offloaded},
};

static const struct {
    const char *name;
    int number;
} signals[] = {{"ABRT", SIGABRT}, {"SEGV", SIGSEGV}, {"ILL", SIGILL}, {"BUS", SIGBUS}, {"KILL", SIGKILL}};

static void require(bool ok, const char *problem, const char *word) {
    if (ok) return;
    fprintf(stderr, "FAULT: %s%s\n", problem, word);
    _exit(2);
}

static double real_number(const char *text) {
    char *end;
    double value = strtod(text, &end);
    require(end != text && !*end && value >= 0 && value <= INT32_MAX, "bad number: ", text);
    return value;
}

static int whole_number(const char *text) {
    double value = real_number(text);
    require(value == (int)value, "not a whole number: ", text);
    return value;
}

static char *value_of(char *word, const char *key) {
    size_t n = strlen(key);
    return !strncmp(word, key, n) && word[n] == '=' && word[n + 1] ? word + n + 1 : NULL;
}

static bool read_effect(const char *word) {
    for (size_t i = SPAM; i < COUNT(effects); i++) {
        if (strcmp(word, effects[i])) continue;
        require(!spec.effect, "a second effect: ", word);
        spec.effect = i;
        return true;
    }
    return false;
}

static bool read_setting(char *word) {
    for (size_t i = 0; i < COUNT(words); i++) {
        char *value = value_of(word, words[i].key);
        if (words[i].on && !strcmp(word, words[i].key)) *words[i].on = true;
        else if (words[i].whole && value) *words[i].whole = whole_number(value);
        else if (words[i].real && value) *words[i].real = real_number(value);
        else if (words[i].text && value) *words[i].text = value;
        else continue;
        return true;
    }
    return false;
}

static bool read_ids(char *list) {
    if (!list) return false;
    while (list) {
        require(spec.n_ids < MAX_IDS, "too many ids", "");
        spec.ids[spec.n_ids++] = whole_number(strsep(&list, ","));
    }
    return true;
}

static bool read_signal(const char *name) {
    for (size_t i = 0; name && i < COUNT(signals); i++) {
        if (strcmp(name, signals[i].name)) continue;
        spec.signal = signals[i].number;
        return true;
    }
    return false;
}

static void check_spec(void) {
    enum effect e = spec.effect;
    require(e, "no effect is named", "");
    require(e != NOISE || spec.sigma, "noise needs sigma=", "");
    require(e != LOOP || spec.period || spec.n_ids, "loop needs period= or ids=", "");
    require(e != GARBLE || spec.above, "garble needs above=", "");
    require(e != OOM || spec.ctx >= 0, "oom needs ctx=", "");
    require(e != SLOW || spec.ms || spec.percent, "slow needs ms= or percent=", "");
    bool of_weights = spec.type || spec.experts || spec.tensor;
    require(e != SCALE || (spec.factor && (of_weights || spec.head || spec.decay)), "scale needs factor= and type=, tensor=, experts, head= or decay", "");
    require(e != LEAK || spec.mib, "leak needs mib=", "");
    require(e != FP4 || spec.type, "fp4 needs type=", "");
    require(e == SCALE || e == FP4 || !(of_weights || spec.head), "type=, experts and head= go with scale", "");
    require(!spec.offloaded || e == SCALE, "offloaded goes with scale", "");
    require(!(of_weights && spec.head), "head= goes with neither type= nor experts", "");
    require(!spec.at_load || e == CRASH || e == HANG, "at=load goes with crash or hang", "");
    require(spec.to < 0 || spec.to >= spec.token, "to= is below token=", "");
    require(spec.every, "every= starts at 1", "");
    require(spec.chance <= 1, "chance= is at most 1", "");
    require(spec.source < 100, "source= is a percentage below 100", "");
    require(!(spec.prompt_only && spec.gen_only), "path= is given twice", "");
    bool about_requests = spec.from || spec.until || spec.batch || spec.request || spec.every > 1 || spec.chance < 1 || spec.concurrent ||
                          spec.image || spec.cached || spec.uptime || spec.nth || spec.idle || spec.prompt_only || spec.gen_only;
    require(!((spec.at_load || e == OOM) && about_requests), "only model=, unless= and sticky= apply at load", "");
}

__attribute__((constructor)) static void read_spec(void) {
    const char *text = getenv("FAULT");
    if (!text) return;
    // The copy is never freed: spec's strings point into it.
    for (char *rest = strdup(text), *word; (word = strsep(&rest, " "));) {
        bool known = !*word || read_effect(word) || read_setting(word) || read_ids(value_of(word, "ids")) ||
                     read_signal(value_of(word, "signal"));
        require(known, "unknown word: ", word);
    }
    check_spec();
    if (spec.after < 0) spec.after = spec.period;
    // A graph kept from an earlier batch would keep that batch's factor.
    if (spec.effect == SCALE || spec.effect == BLUNT) setenv("LLAMA_GRAPH_REUSE_DISABLE", "1", 1);
}
