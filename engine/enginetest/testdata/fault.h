// What fault.c, spec.c and effects.c share. The head of fault.c is the manual.
#pragma once
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>

#include "llama.h"

// REAL is the engine's own function. Looking it up at first use lets this
// library load into programs that are not linked with llama.cpp.
#define REAL(name)                                             \
    ({                                                         \
        static __typeof__(&name) real;                         \
        real ? real : (real = dlsym(RTLD_NEXT, #name));        \
    })

#pragma GCC visibility push(hidden)

// Those from SCALE on change the graph.
enum effect { NO_EFFECT, SPAM, BYTES, NOT_A_NUMBER, NOISE, LOOP, MISREAD, GARBLE, SWAP, CRASH, HANG, OOM, SLOW, LEAK, SCALE, FP4, BLUNT, UNSUNK };
enum { MAX_IDS = 256 };

// The words of FAULT. A number that was not given is -1 where 0 has a meaning.
struct spec {
    enum effect effect;
    int token, to, seed, period, after, source, ctx, ms, always, signal, head, above, width, mib;
    int ids[MAX_IDS], n_ids;
    double sigma, percent, factor;
    const char *say, *type, *tensor;
    bool offloaded, at_load, experts, decay, fresh, vectors;

    int from, until, batch, request, every, nth, sequences;
    double chance, uptime, idle;
    bool prompt_only, gen_only, concurrent, image, cached, restored, rejected;
    const char *sticky, *model, *unless;
};
extern struct spec spec;

// One of the server's slots, and the request it is serving.
struct sequence {
    llama_token *tokens; // by position, as the server sent them
    int capacity;
    int last;      // the latest position
    int request;   // its number in this process, from 1
    int start;     // the position at which it began
    int reply;     // the position whose logits gave its first token, or -1
    bool lucky;    // it won the draw for chance=
    double rested; // the seconds for which the process had been idle before it
    bool undone;   // it began by taking back tokens that had been guessed
    int outputs;   // its tokens with logits in the last batch
    int in_batch;  // its tokens in the batch being decoded
    bool faulty;   // the fault applies to them
};

// mix scrambles x, so that a counter or a position can serve as a random number.
static inline uint64_t mix(uint64_t x) {
    x += 0x9e3779b97f4a7c15;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
}

// uniform maps x to a number strictly between 0 and 1.
static inline double uniform(uint64_t x) { return ((mix(x) >> 12) + 0.5) / (1ULL << 52); }

void spoil_logits(float *logits, const struct llama_vocab *vocab, const struct sequence *seq, int pos);
llama_token misread_token(const struct sequence *seq, int pos);
void round_to_four_bits(float *to, const float *from, int64_t count);
void crash_or_hang(void);
void report_out_of_memory(uint32_t n_ctx);
double seconds_now(void);
void spin_for(double seconds);
void sleep_for(double seconds);

#pragma GCC visibility pop
