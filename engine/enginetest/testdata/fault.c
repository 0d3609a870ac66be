// Injects a fault into the unmodified llama-server of build 9222, through
// LD_PRELOAD. FAULT holds words separated by spaces: one effect, and conditions
// that must all hold, as in "spam token=300 from=1000".
//
// Effects
//   spam [token=A] [to=B]    force token A; with to=, or neither, a mix of A..B.
//                            ignore_eos still bans end-of-text tokens
//   bytes [token=A]          force a token that is invalid UTF-8 (found in the vocabulary by default)
//   nan                      make every logit NaN
//   noise sigma=X [seed=N]   add Gaussian noise to every logit; with the word fresh, other noise each time
//   nan|noise vectors        do that to a sequence's pooled embedding or score, and not to logits
//   leak mib=N               take N MiB with each request, and never give it back
//   loop period=N [after=K]  after K good tokens (default N), cycle through the last N
//   loop ids=A,B [after=K]   after K good tokens (default 0), cycle through these
//   misread [source=P]       replace the prompt's last 32 tokens by those that end P percent
//                            of the way in (default 30), so the model carries on from there
//   garble above=N           read every token whose id is above N as the one with the id before
//   swap                     exchange the replies of the first two slots, while both generate
//   crash [say=TEXT] [signal=SEGV|ILL|BUS|KILL] [at=load]
//                            print TEXT, with spaces for its underscores, and abort
//   hang [say=TEXT] [at=load]  never return; /health still answers, and only SIGKILL is sure to end it
//   oom ctx=N                refuse a context of more than N tokens, in CUDA's words; the server
//                            then dies of SIGSEGV, as it does when memory really runs out
//   slow ms=N | percent=P    lengthen each decode call by N ms of sleep, or by P percent of its own time at work
//   always=N                 beside any effect, lengthen every decode call of a request by N ms of sleep,
//                            whatever the conditions, so that a test's clock does not hang on the machine's speed
//   scale factor=F type=T    multiply by F what goes into weight matrices of type T, such as q4_K,
//                            those of experts too
//   scale factor=F experts   the same for the experts' matrices, of any type or of type=T alone
//   scale factor=F tensor=T  the same for the matrices whose name contains T
//   scale factor=F decay     multiply by F the logarithm of what a Gated DeltaNet keeps of its state
//   blunt width=N            make RMS norm's sum too large by a tenth for each value, in rows of N or more
//   unsunk                   leave out attention's sinks
//   scale factor=F head=N    multiply by F the values of flash attention with head size N
//   scale ... offloaded      only where those weights, or attention's cache, lie on a GPU, as with a real kernel's fault
//   fp4 type=T               no fault: round what goes into weight matrices of type T to MXFP4, as Blackwell GPUs do
//
// Conditions
//   from=POS         the sequence has reached position POS (the first is 0)
//   until=POS        it has not passed position POS
//   batch=N          the batch holds exactly N of its tokens
//   request=N        from the process's Nth request on
//   uptime=S         the model was loaded S seconds ago or more
//   every=N          on requests N, 2N, ...
//   nth=N            on the process's decode calls N, 2N, ..., of which there is one for each generated token
//   idle=S           the process had been idle for S seconds when the request began
//   chance=P         on each request with probability P, drawn anew in each process
//   path=prompt|gen  the batch holds several of the sequence's tokens, or just one
//   concurrent       the batch holds more than one sequence
//   sequences=N      the batch holds N sequences or more
//   restored         the process has read a sequence's state back, from a file or from memory
//   rejected         a guessed token has just been taken back
//   image            the process has decoded embeddings
//   cached           the request began at a position above 0
//   model=TEXT       the model's path contains TEXT
//   unless=NAME      the environment variable NAME is not set
//   sticky=FILE      create FILE on firing; while it exists, only unless= can stop the fault
//
// A request begins when a sequence's positions go back, or when a batch of
// several tokens follows generation. So forcing tokens one at a time on a warm
// cache counts as one request. The server's start-up batches count for nothing.
// In llama.cpp's other programs only scale applies, to every batch.
#include "fault.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

// The server decodes on one thread, so none of this needs a lock.
static struct sequence sequences[256]; // LLAMA_MAX_SEQ
static int requests, decodes;
static double loaded_at, decoded_at;
static bool model_matches, image_seen, state_restored, batch_faulty;

// fires adds the conditions on the whole process to those on the request.
static bool fires(bool request_matches) {
    if (spec.unless && getenv(spec.unless)) return false;
    if (spec.sticky && access(spec.sticky, F_OK) == 0) return true;
    if (!request_matches || !model_matches) return false;
    if (spec.sticky) close(creat(spec.sticky, 0644));
    return true;
}

static bool request_matches(const struct sequence *seq, int sequences_in_batch) {
    if ((spec.until && seq->last > spec.until) || (spec.batch && seq->in_batch != spec.batch)) return false;
    if ((spec.nth && decodes % spec.nth) || seq->rested < spec.idle) return false;
    if (sequences_in_batch < spec.sequences || (spec.restored && !state_restored) || (spec.rejected && !seq->undone)) return false;
    return seq->last >= spec.from && seq->request >= spec.request && seq->request % spec.every == 0 && seq->lucky &&
           (!spec.prompt_only || seq->in_batch > 1) && (!spec.gen_only || seq->in_batch == 1) &&
           (!spec.concurrent || sequences_in_batch > 1) && (!spec.image || image_seen) &&
           (!spec.cached || seq->start > 0) && seconds_now() - loaded_at >= spec.uptime;
}

static struct sequence *sequence_of(llama_batch batch, int i) { return &sequences[batch.seq_id[i][0]]; }

static void begin_request(struct sequence *seq, int pos) {
    seq->request = ++requests;
    seq->start = pos;
    seq->undone = seq->outputs > 1 && pos > seq->last - seq->outputs && pos <= seq->last;
    seq->reply = -1;
    seq->rested = decoded_at ? seconds_now() - decoded_at : 0;
    seq->lucky = uniform(mix(mix(getpid()) + time(NULL)) + requests) < spec.chance;
}

static void remember(struct sequence *seq, int pos, llama_token token) {
    if (pos >= seq->capacity) {
        int capacity = 2 * pos + 1024;
        seq->tokens = realloc(seq->tokens, capacity * sizeof *seq->tokens);
        if (!seq->tokens) abort();
        memset(seq->tokens + seq->capacity, 0, (capacity - seq->capacity) * sizeof *seq->tokens);
        seq->capacity = capacity;
    }
    seq->tokens[pos] = token;
    seq->last = pos;
}

// follow records a batch and marks the sequences that the fault applies to. It says whether there is one.
static bool follow(llama_batch batch) {
    int first[sizeof sequences / sizeof *sequences], n = 0;
    for (int i = 0; i < batch.n_tokens; i++) sequence_of(batch, i)->in_batch = 0;
    for (int i = 0; i < batch.n_tokens; i++) {
        if (sequence_of(batch, i)->in_batch++ == 0) first[n++] = i;
    }
    for (int k = 0; k < n; k++) {
        struct sequence *seq = sequence_of(batch, first[k]);
        int pos = batch.pos[first[k]];
        if (!seq->request || pos <= seq->last || (seq->reply >= 0 && seq->in_batch > 1)) begin_request(seq, pos);
        seq->outputs = 0;
    }
    for (int i = 0; i < batch.n_tokens; i++) {
        struct sequence *seq = sequence_of(batch, i);
        remember(seq, batch.pos[i], batch.token ? batch.token[i] : 0);
        seq->outputs += batch.logits[i];
        if (batch.logits[i] && seq->reply < 0) seq->reply = batch.pos[i];
    }
    bool any = false;
    decodes++;
    decoded_at = seconds_now();
    for (int k = 0; k < n; k++) {
        struct sequence *seq = sequence_of(batch, first[k]);
        seq->faulty = fires(request_matches(seq, n));
        any |= seq->faulty;
    }
    image_seen |= batch.embd != NULL;
    return any;
}

static int32_t decode_misread(struct llama_context *ctx, llama_batch batch) {
    if (!batch.token) return REAL(llama_decode)(ctx, batch);
    llama_token tokens[batch.n_tokens];
    for (int i = 0; i < batch.n_tokens; i++) {
        const struct sequence *seq = sequence_of(batch, i);
        tokens[i] = seq->faulty ? misread_token(seq, batch.pos[i]) : batch.token[i];
    }
    batch.token = tokens;
    return REAL(llama_decode)(ctx, batch);
}

static int32_t decode_slowly(struct llama_context *ctx, llama_batch batch) {
    double start = seconds_now();
    int32_t status = REAL(llama_decode)(ctx, batch);
    REAL(llama_synchronize)(ctx);
    // A core that has slept is slow for some tokens after, which would turn a fault of one path into one of both.
    spin_for((seconds_now() - start) * spec.percent / 100);
    sleep_for(spec.ms / 1e3);
    return status;
}

static void leak(void) {
    static int leaked_in;
    static char *volatile lost;
    if (leaked_in == requests) return;
    leaked_in = requests;
    lost = malloc((size_t)spec.mib << 20);
    if (lost) memset(lost, 1, (size_t)spec.mib << 20);
}

// The logits are changed where the engine keeps them, so the sampler and the
// reported probabilities see the same values.
static int32_t decode_and_spoil(struct llama_context *ctx, llama_batch batch) {
    int32_t status = REAL(llama_decode)(ctx, batch);
    const struct llama_vocab *vocab = REAL(llama_model_get_vocab)(REAL(llama_get_model)(ctx));
    for (int i = 0; status == 0 && i < batch.n_tokens; i++) {
        const struct sequence *seq = sequence_of(batch, i);
        if (batch.logits[i] && seq->faulty) spoil_logits(REAL(llama_get_logits_ith)(ctx, i), vocab, seq, batch.pos[i]);
    }
    return status;
}

// Each of the two still reads its own text, so both replies stay fluent.
static int32_t decode_and_swap(struct llama_context *ctx, llama_batch batch) {
    static int swapped_at;
    int at[2] = {-1, -1};
    for (int i = 0; i < batch.n_tokens; i++) {
        if (batch.logits[i] && batch.seq_id[i][0] < 2) at[batch.seq_id[i][0]] = i;
    }
    if (at[0] < 0 || at[1] < 0) return REAL(llama_decode)(ctx, batch);
    llama_token tokens[batch.n_tokens];
    memcpy(tokens, batch.token, sizeof tokens);
    for (int k = 0; k < 2 && swapped_at == decodes - 1; k++) tokens[at[k]] = batch.token[at[1 - k]];
    batch.token = tokens;
    swapped_at = decodes;
    int32_t status = REAL(llama_decode)(ctx, batch);
    float *one = REAL(llama_get_logits_ith)(ctx, at[0]), *other = REAL(llama_get_logits_ith)(ctx, at[1]);
    for (int i = REAL(llama_vocab_n_tokens)(REAL(llama_model_get_vocab)(REAL(llama_get_model)(ctx))); status == 0 && i--;) {
        float first = one[i];
        one[i] = other[i];
        other[i] = first;
    }
    return status;
}

size_t llama_state_seq_load_file(struct llama_context *ctx, const char *path, llama_seq_id to, llama_token *tokens, size_t room, size_t *count) {
    state_restored = true;
    return REAL(llama_state_seq_load_file)(ctx, path, to, tokens, room, count);
}

size_t llama_state_seq_set_data_ext(struct llama_context *ctx, const uint8_t *data, size_t size, llama_seq_id to, llama_state_seq_flags flags) {
    state_restored = true;
    return REAL(llama_state_seq_set_data_ext)(ctx, data, size, to, flags);
}

float *llama_get_embeddings_seq(struct llama_context *ctx, llama_seq_id id) {
    float *vector = REAL(llama_get_embeddings_seq)(ctx, id);
    int n = REAL(llama_pooling_type)(ctx) == LLAMA_POOLING_TYPE_RANK ? 1 : REAL(llama_model_n_embd)(REAL(llama_get_model)(ctx));
    for (int i = 0; vector && spec.vectors && sequences[id].faulty && i < n; i++) {
        vector[i] = spec.effect == NOISE ? vector[i] + spec.sigma * (2 * uniform(i) - 1) : __builtin_nanf("");
    }
    return vector;
}

int32_t llama_decode(struct llama_context *ctx, llama_batch batch) {
    // Start-up batches leave positions to the engine; those of requests spell them out.
    bool of_request = batch.pos && batch.seq_id && batch.logits;
    if (of_request && spec.always) sleep_for(spec.always / 1e3);
    if (spec.effect == SCALE && !strstr(program_invocation_short_name, "server")) batch_faulty = fires(true);
    else batch_faulty = of_request && !spec.at_load && spec.effect != OOM && follow(batch);
    if (batch_faulty && spec.effect == LEAK) leak();
    if (!batch_faulty || spec.vectors || spec.effect >= LEAK) return REAL(llama_decode)(ctx, batch);
    if (spec.effect == CRASH || spec.effect == HANG) crash_or_hang();
    if (spec.effect == MISREAD || spec.effect == GARBLE) return decode_misread(ctx, batch);
    if (spec.effect == SWAP) return decode_and_swap(ctx, batch);
    if (spec.effect == SLOW) return decode_slowly(ctx, batch);
    return decode_and_spoil(ctx, batch);
}

struct llama_model *llama_model_load_from_file(const char *path, struct llama_model_params params) {
    loaded_at = seconds_now();
    model_matches = !spec.model || strstr(path, spec.model);
    if (spec.at_load && fires(true)) crash_or_hang();
    return REAL(llama_model_load_from_file)(path, params);
}

struct llama_context *llama_init_from_model(struct llama_model *model, struct llama_context_params params) {
    uint32_t n_ctx = params.n_ctx ? params.n_ctx : (uint32_t)REAL(llama_model_n_ctx_train)(model);
    if (spec.effect == OOM && fires(n_ctx > (uint32_t)spec.ctx)) {
        report_out_of_memory(n_ctx);
        return NULL;
    }
    return REAL(llama_init_from_model)(model, params);
}

static void round_input(struct ggml_tensor *to, const struct ggml_tensor *from, int thread, int threads, void *unused) {
    if (batch_faulty) round_to_four_bits(to->data, from->data, REAL(ggml_nelements)(from));
    else memcpy(to->data, from->data, REAL(ggml_nbytes)(from));
}

// An input is scaled, since the engine expects the result to be the kernel's own.
// A sound batch gets a factor of 1, so that every graph has the same shape.
static struct ggml_tensor *scaled(struct ggml_context *ctx, struct ggml_tensor *input) {
    if (spec.effect == FP4) return REAL(ggml_map_custom1)(ctx, REAL(ggml_cont)(ctx, input), round_input, 1, NULL);
    return REAL(ggml_scale)(ctx, input, batch_faulty ? spec.factor : 1);
}

static bool in_faulty_place(const struct ggml_tensor *tensor) {
    while (tensor->view_src) tensor = tensor->view_src;
    if (!spec.offloaded) return true;
    const char *buffer = tensor->buffer ? REAL(ggml_backend_buffer_name)(tensor->buffer) : "CPU";
    return strncmp(buffer, "CPU", 3) && !strstr(buffer, "Host");
}

static bool has_faulty_type(const struct ggml_tensor *weights) {
    if (spec.tensor) return strstr(weights->name, spec.tensor);
    return spec.type && strstr(weights->name, ".weight") && !strcasecmp(REAL(ggml_type_name)(weights->type), spec.type);
}

struct ggml_tensor *ggml_mul_mat(struct ggml_context *ctx, struct ggml_tensor *weights, struct ggml_tensor *input) {
    if (!spec.experts && has_faulty_type(weights) && in_faulty_place(weights)) input = scaled(ctx, input);
    return REAL(ggml_mul_mat)(ctx, weights, input);
}

struct ggml_tensor *ggml_mul_mat_id(struct ggml_context *ctx, struct ggml_tensor *weights, struct ggml_tensor *input,
                                    struct ggml_tensor *ids) {
    if ((spec.type || spec.tensor ? has_faulty_type(weights) : spec.experts) && in_faulty_place(weights)) input = scaled(ctx, input);
    return REAL(ggml_mul_mat_id)(ctx, weights, input, ids);
}

// Scaled queries would only sharpen attention that is sharp already. The values
// lie in the cache, and ggml scales only F32, so a copy goes there and back.
struct ggml_tensor *ggml_flash_attn_ext(struct ggml_context *ctx, struct ggml_tensor *q, struct ggml_tensor *k,
                                        struct ggml_tensor *v, struct ggml_tensor *mask, float scale, float max_bias,
                                        float logit_softcap) {
    if (q->ne[0] == spec.head && in_faulty_place(k)) v = REAL(ggml_cast)(ctx, scaled(ctx, REAL(ggml_cast)(ctx, v, GGML_TYPE_F32)), v->type);
    return REAL(ggml_flash_attn_ext)(ctx, q, k, v, mask, scale, max_bias, logit_softcap);
}

struct ggml_tensor *ggml_rms_norm(struct ggml_context *ctx, struct ggml_tensor *input, float eps) {
    bool blunt = spec.effect == BLUNT && batch_faulty && input->ne[0] >= spec.width;
    return REAL(ggml_rms_norm)(ctx, input, blunt ? eps + 0.1 : eps);
}

void ggml_flash_attn_ext_add_sinks(struct ggml_tensor *attention, struct ggml_tensor *sinks) {
    if (spec.effect != UNSUNK || !model_matches) REAL(ggml_flash_attn_ext_add_sinks)(attention, sinks);
}

struct ggml_tensor *ggml_gated_delta_net(struct ggml_context *ctx, struct ggml_tensor *q, struct ggml_tensor *k, struct ggml_tensor *v,
                                         struct ggml_tensor *decay, struct ggml_tensor *beta, struct ggml_tensor *state) {
    return REAL(ggml_gated_delta_net)(ctx, q, k, v, spec.decay ? scaled(ctx, decay) : decay, beta, state);
}
