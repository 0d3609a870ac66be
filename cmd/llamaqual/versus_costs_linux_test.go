//go:build real

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/llamaqual/llamaqual/engine/enginetest"
	"github.com/llamaqual/llamaqual/engine/gguf"
)

// decodeClock writes the milliseconds of each llama_decode to the file in DECODES. On the CPU, that call is all that llama-bench times.
const decodeClock = `#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
typedef struct { int tokens; void *arrays[6]; } batch;
static double now(void) { struct timespec t; clock_gettime(CLOCK_MONOTONIC, &t); return t.tv_sec * 1e3 + t.tv_nsec / 1e6; }
int llama_decode(void *context, batch b) {
	static int (*decode)(void *, batch);
	static FILE *log;
	if (!decode) { decode = dlsym(RTLD_NEXT, "llama_decode"); log = fopen(getenv("DECODES"), "w"); setlinebuf(log); }
	double began = now();
	int status = decode(context, b);
	fprintf(log, "%f\n", now() - began);
	return status;
}`

// BenchmarkVersusDecodeAlone measures what the server's time for a generated token holds beside its decoding, at two sizes of vocabulary.
func BenchmarkVersusDecodeAlone(b *testing.B) {
	self, _ := os.Executable()
	wide, decodes := filepath.Join(b.TempDir(), "wide.gguf"), filepath.Join(b.TempDir(), "decodes")
	if out, err := exec.Command(self, "probe-model", "--name", "probe-vocab", "--out", wide).CombinedOutput(); err != nil {
		b.Fatal(err, string(out))
	}
	env := append(os.Environ(), "LD_PRELOAD="+sharedLibrary(b, decodeClock), "DECODES="+decodes)
	for name, model := range map[string]string{"smollm2": trainedQ8(b), "probe-vocab": wide} {
		b.Run(name, func(b *testing.B) {
			const tokens = 47
			var served, decoded float64
			for b.Loop() {
				dir := filepath.Join(b.TempDir(), "run")
				cmd := exec.Command(self, "bench", "--build", enginetest.Build(b, "b9222"), "-m", model, "-p", "0", "-n", strconv.Itoa(tokens+1), "-d", "200", "-r", "1", "--out", dir)
				cmd.Env = env
				if out, err := cmd.CombinedOutput(); err != nil {
					b.Fatal(err, string(out))
				}
				exchanges := storedExchanges(b, dir)
				served, decoded = served+exchanges[len(exchanges)-1].Reply.GenerateMS, decoded+sumOfLast(b, decodes, tokens)
			}
			file, err := gguf.Open(model)
			if err != nil {
				b.Fatal(err)
			}
			each := (served - decoded) / float64(b.N*tokens)
			b.ReportMetric(each, "ms/token")
			b.ReportMetric(1e6*each/float64(len(file.Tokens)), "ns/vocabulary")
			b.ReportMetric(100*(served-decoded)/served, "%-of-tg")
		})
	}
}

func sumOfLast(b *testing.B, path string, n int) (sum float64) {
	b.Helper()
	data, err := os.ReadFile(path)
	lines := strings.Fields(string(data))
	if err != nil || len(lines) < n {
		b.Fatal(err, lines)
	}
	for _, line := range lines[len(lines)-n:] {
		ms, _ := strconv.ParseFloat(line, 64)
		sum += ms
	}
	return sum
}

// BenchmarkVersusWarmSelftest runs a selftest with an empty cache, and then again with what that left in it.
func BenchmarkVersusWarmSelftest(b *testing.B) {
	self, _ := os.Executable()
	seconds := map[string]float64{}
	for b.Loop() {
		cache := b.TempDir()
		for _, kind := range []string{"cold", "warm"} {
			progress := newTimeline()
			cmd := exec.Command(self, "selftest", "--build", enginetest.Build(b, "b9222"))
			cmd.Dir, cmd.Env, cmd.Stderr = b.TempDir(), append(os.Environ(), "LLAMAQUAL_CACHE="+cache), progress
			if err := cmd.Run(); err != nil {
				b.Fatal(err, progress.pieces)
			}
			seconds[kind] += time.Since(progress.began).Seconds()
			seconds[kind+"-first-verdict"] += progress.at(b, "first verdict")
		}
	}
	account(seconds).report(b)
	b.ReportMetric(seconds["cold"]/seconds["warm"], "cold/warm")
}
