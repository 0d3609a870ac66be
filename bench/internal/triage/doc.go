// Package triage narrows a failed cell down by experiment. It starts no engine itself: a [Subject] makes each trial.
//
// Cells of one build that failed alike on one kind of request are one fault, and the gravest, shortest of them is tried. A
// witness is sought in the probe, then in the built-in model most like the user's at their quant, and then in a slice. The
// user's model is afterwards tried with the witness's cure, and with the guilty operation on the CPU. If either fails there, or
// the model no longer fails without them, triage starts again on that model.
//
// A fault is reproduced five times, or fewer if time is short. If the request does not always fail, each process gets the
// cell's earlier requests and then the failing one up to 12 times. If the fault is still intermittent, every later pass is
// repeated until chance is an unlikely cause. A try that tells nothing is neither a pass nor a failure.
//
// A cure passes at least three times, log-probabilities included, and the request must then fail again without it. It must
// also hold at the shortest failing length. Its speed is the median of three requests against three. After a witness that is
// measured on the user's model, and only if a request there takes under five seconds. Each try of a slower cell is a retest
// against the unchanged baseline, and passes if the speed is back within the limit.
//
// The length is sought among odd lengths from below, by bisection to 0.5%, and then among round and odd lengths above. A
// workload is narrowed down to 257 tokens, and a user's case only if a recital of its length fails too.
//
// llama.cpp runs an operation where its weights lie. So to name a kernel, all weights move to the CPU with -ot and
// --no-op-offload, and attention with -nkvo -fa off. One operation and type at a time is put back, then one kind of tensor, and
// then ever fewer layers. What still fails is the culprit, though a kind that passes may only matter too little in that model. A
// sweep with only the culprit on the device gives the batch sizes that fail. llama-eval-callback compares each node of a
// prompt's graph with the CPU's, or with the reference's for a fault on the CPU. test-backend-ops gets one minute.
//
// An open range of releases ends at the failing build. If that is no release and states no later number, it ends at the newest
// release, and then the build itself. The scripts of a bundle look for a piece of the right answer, or for drift at the gap between
// two tokens' log-probabilities.
package triage
