// What a fault does once fault.c has decided that it applies.
#include "fault.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

// How much of a prompt's end misread replaces: enough for a model to find the place it came from.
enum { MISREAD_TOKENS = 32 };

static void force(float *logits, int n_vocab, llama_token token) {
    if (token < 0 || token >= n_vocab) {
        fprintf(stderr, "FAULT: token %d is not in this model's vocabulary of %d\n", token, n_vocab);
        _exit(2);
    }
    float top = logits[0];
    for (int i = 1; i < n_vocab; i++) top = fmaxf(top, logits[i]);
    logits[token] = top + 20;
}

static llama_token spam_token(int n_vocab, int pos) {
    if (spec.token >= 0 && spec.to < 0) return spec.token;
    int first = spec.token < 0 ? 0 : spec.token;
    int last = spec.to < 0 ? n_vocab - 1 : spec.to;
    return first + mix(mix(spec.seed) + pos) % (last - first + 1);
}

// stray_byte finds a token that is one UTF-8 continuation byte, which no text can start with.
static llama_token stray_byte(const struct llama_vocab *vocab, int n_vocab) {
    for (llama_token token = 0; token < n_vocab; token++) {
        char piece;
        if (REAL(llama_token_to_piece)(vocab, token, &piece, 1, 0, false) == 1 && (piece & 0xc0) == 0x80) return token;
    }
    return -1;
}

// The noise depends on the place in the text alone, so a repeated request gets the same numbers, unless it is to be fresh.
static void add_noise(float *logits, int n_vocab, int pos, llama_token input) {
    static uint64_t draws;
    uint64_t key = mix(mix(mix(spec.seed + (spec.fresh ? ++draws : 0)) + pos) + input);
    for (int i = 0; i < n_vocab; i++) {
        double radius = sqrt(-2 * log(uniform(key + 2 * i)));
        logits[i] += spec.sigma * radius * cos(2 * M_PI * uniform(key + 2 * i + 1));
    }
}

static void loop(float *logits, int n_vocab, const struct sequence *seq, int pos) {
    int step = pos - seq->reply - spec.after;
    if (step < 0) return;
    if (spec.n_ids) force(logits, n_vocab, spec.ids[step % spec.n_ids]);
    else if (pos + 1 >= spec.period) force(logits, n_vocab, seq->tokens[pos + 1 - spec.period]);
}

void spoil_logits(float *logits, const struct llama_vocab *vocab, const struct sequence *seq, int pos) {
    int n_vocab = REAL(llama_vocab_n_tokens)(vocab);
    switch (spec.effect) {
    case SPAM:
        force(logits, n_vocab, spam_token(n_vocab, pos));
        break;
    case BYTES:
        force(logits, n_vocab, spec.token >= 0 ? spec.token : stray_byte(vocab, n_vocab));
        break;
    case NOT_A_NUMBER:
        for (int i = 0; i < n_vocab; i++) logits[i] = NAN;
        break;
    case NOISE:
        add_noise(logits, n_vocab, pos, seq->tokens[pos]);
        break;
    case LOOP:
        loop(logits, n_vocab, seq, pos);
        break;
    default:
        break;
    }
}

// misread_token is what the model reads at pos. For misread, the prompt's end becomes a copy of an earlier stretch.
llama_token misread_token(const struct sequence *seq, int pos) {
    if (spec.effect == GARBLE) return seq->tokens[pos] - (seq->tokens[pos] > spec.above);
    int from_end = seq->reply - pos;
    int source = (int64_t)seq->reply * spec.source / 100 - from_end;
    return seq->tokens[from_end >= 0 && from_end < MISREAD_TOKENS && source >= 0 ? source : pos];
}

void crash_or_hang(void) {
    if (spec.say) {
        // One write, or a line of the engine's logging thread can land inside it.
        char *line = strdup(spec.say);
        for (char *c = line; (c = strchr(c, '_'));) *c = ' ';
        dprintf(STDERR_FILENO, "%s\n", line);
    }
    while (spec.effect == HANG) pause();
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    if (spec.signal) raise(spec.signal);
    abort();
}

// The lines that the CUDA backend and the allocator print when the cache does not fit.
void report_out_of_memory(uint32_t n_ctx) {
    unsigned long long bytes = n_ctx * 131072ULL;
    fprintf(stderr,
            "ggml_backend_cuda_buffer_type_alloc_buffer: allocating %.2f MiB on device 0: cudaMalloc failed: out of memory\n"
            "alloc_tensor_range: failed to allocate CUDA0 buffer of size %llu\n"
            "llama_init_from_model: failed to initialize the context: failed to allocate buffer for kv cache\n",
            bytes / 1048576.0, bytes);
}

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

void spin_for(double seconds) {
    for (double end = seconds_now() + seconds; seconds_now() < end;) continue;
}

// The last two milliseconds are spun away, because the kernel oversleeps by
// more than a small model takes for a token.
void sleep_for(double seconds) {
    double end = seconds_now() + seconds;
    for (double left; (left = end - seconds_now()) > 0;) {
        if (left > 0.002) usleep(fmin(left - 0.002, 0.5) * 1e6);
    }
}

// Each 32 numbers share a power of two, which brings the largest near 4, and each becomes the nearest of these steps.
void round_to_four_bits(float *to, const float *from, int64_t count) {
    static const float steps[] = {0, 0.5, 1, 1.5, 2, 3, 4, 6};
    for (int64_t block = 0; block < count; block += 32) {
        float largest = 1e-30;
        for (int i = 0; i < 32; i++) largest = fmaxf(largest, fabsf(from[block + i]));
        float unit = exp2f(rintf(log2f(largest)) - 2);
        for (int i = 0; i < 32; i++) {
            int step = 0;
            while (step < 7 && fabsf(from[block + i]) / unit > (steps[step] + steps[step + 1]) / 2) step++;
            to[block + i] = copysignf(steps[step] * unit, from[block + i]);
        }
    }
}
