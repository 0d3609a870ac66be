package sweep

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/llamaqual/llamaqual/engine/gguf"
	"github.com/llamaqual/llamaqual/engine/probe"
)

var (
	builtin = &gguf.Model{Name: "llamaqual probe", Tokens: make([]string, 320)}
	trained = &gguf.Model{Tokens: make([]string, 150_000)}
)

func TestEveryBatchSizeAndBandIsCovered(t *testing.T) {
	dice := rand.New(rand.NewPCG(15, 3))
	for range 200 {
		reach, ubatch := LeastReach+dice.IntN(1<<dice.IntN(15)), 1+dice.IntN(2048)
		all := marks(reach, ubatch)
		for _, size := range slices.Concat([]int{1, 2, 3, 7, 8, 9, 12, 21, 22, 32, 33, 63, 64, 65, 255, 256, 257, 513, ubatch, ubatch + 1}, dice.Perm(LargestSmall+1)) {
			if size > 0 && size <= reach && ubatch > LargestSmall+1 && !slices.ContainsFunc(all, func(m Mark) bool { return m.Batch == size }) {
				t.Fatalf("up to %d, no batch has %d tokens", reach, size)
			}
		}
		for from := FirstLength; from+from/4 <= reach; from++ {
			if !slices.ContainsFunc(all, func(m Mark) bool { return m.Batch > 1 && m.Length >= from && m.Length <= from+from/4 }) {
				t.Fatalf("up to %d, no prompt ends in the band from %d", reach, from)
			}
		}
		for i, m := range all {
			if m.Length > reach || m.Length != m.Batch && (all[i-1].Prompt != m.Prompt || all[i-1].Length != m.Length-m.Batch) {
				t.Fatalf("%+v does not extend %+v within %d", m, all[i-1], reach)
			}
		}
	}
}

// A stored sweep is compared mark by mark, whatever its reach was.
func TestAMarkHasTheSameTokensAtAnyReachAndOthersInEachRound(t *testing.T) {
	for _, model := range []*gguf.Model{builtin, trained} {
		short, long, again := Write(model, 300, 512, 0), Write(model, 5000, 64, 0), Write(model, 300, 512, 1)
		for _, m := range short.Marks {
			if !slices.Equal(short.Tokens(m), long.Tokens(m)) || slices.Equal(short.Tokens(m), again.Tokens(m)) {
				t.Fatalf("at %+v", m)
			}
		}
	}
	got := fmt.Sprintf("%d %.8x", Edition, sha256.Sum256(fmt.Append(nil, Write(builtin, 2000, 512, 0).prompts, Write(trained, 2000, 512, 0).prompts)))
	if want := "1 230e206b037aa570"; got != want {
		t.Errorf("got %s, want %s: other tokens need a new edition", got, want)
	}
}

func TestTheProbesAnswerFollowsItsCueAndNothingElseDoes(t *testing.T) {
	s := Write(builtin, 8192, 512, 0)
	for _, m := range s.Marks {
		tokens := s.Tokens(m)
		var next []int
		for i := probe.Window; i < len(tokens); i++ {
			if slices.Equal(tokens[i-probe.Window:i], tokens[len(tokens)-probe.Window:]) {
				next = append(next, tokens[i])
			}
		}
		if !slices.Equal(slices.Compact(next), []int{s.Known(m)}) {
			t.Errorf("at %+v the answer is %d, and the prompt has %v", m, s.Known(m), next)
		}
	}
}

func TestEveryRoundEndsOnTokensFromAllOfTheVocabulary(t *testing.T) {
	for round := range 3 {
		s, tenths, highest := Write(trained, LeastReach, 512, round), map[int]bool{}, 0
		for _, m := range s.Marks {
			last := s.Tokens(m)[m.Length-1]
			tenths[10*last/len(trained.Tokens)], highest = true, max(highest, last)
		}
		if len(tenths) < 10 || highest < len(trained.Tokens)-64 {
			t.Errorf("round %d reaches %v, and %d at most", round, tenths, highest)
		}
	}
}
