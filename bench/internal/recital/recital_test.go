package recital

import (
	"context"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/gguf"
	"github.com/llamaqual/llamaqual/engine/probe"
)

// byteTokens has one token for each byte, as the probe does, so that thousands of prompts take no time.
type byteTokens struct{}

func (byteTokens) Tokenize(_ context.Context, text string, _, start bool) (tokens []int, _ error) {
	if start {
		tokens = append(tokens, 1)
	}
	for _, b := range []byte(text) {
		tokens = append(tokens, int(b))
	}
	return tokens, nil
}

func (byteTokens) Detokenize(_ context.Context, tokens []int) (string, error) {
	return text(tokens), nil
}

func (byteTokens) ApplyTemplate(_ context.Context, m []engine.Message, _ bool) (string, error) {
	prompt := "<user>" + m[0].Content + "<reply>"
	if len(m) > 1 {
		prompt += m[1].Content
	}
	return prompt, nil
}

func text(tokens []int) string {
	b := make([]byte, len(tokens))
	for i, token := range tokens {
		b[i] = byte(token)
	}
	return string(b)
}

func books(t *testing.T) (coded, chat, stories *Book) {
	t.Helper()
	t.Setenv("LLAMAQUAL_CACHE", t.TempDir())
	model, err := engine.Probe()
	if err == nil {
		coded, err = NewBook(t.Context(), byteTokens{}, model, "a", Latest(model))
	}
	if err == nil {
		chat, err = NewBook(t.Context(), byteTokens{}, &gguf.Model{Template: "some"}, "b", Nonsense)
	}
	if err == nil {
		stories, err = NewBook(t.Context(), byteTokens{}, &gguf.Model{Template: "some"}, "b", Answers)
	}
	if err != nil {
		t.Fatal(err)
	}
	return coded, chat, stories
}

func TestPromptsAreExactAndHoldTheirAnswers(t *testing.T) {
	coded, chat, stories := books(t)
	random := rand.New(rand.NewPCG(3, 4))
	for i := range 1500 {
		book := []*Book{coded, chat, stories}[i%3]
		spec := Spec{Depth: random.IntN(3) * random.IntN(150), Length: 1 + random.IntN(1<<(3+random.IntN(9))), Known: 1 + random.IntN(300),
			Seed: i, Place: []Place{Early, Midway, Late, Landmark}[random.IntN(4)], Continues: i%2 == 0}
		p, err := book.Prompt(t.Context(), byteTokens{}, spec)
		prefix, _ := book.Prefix(t.Context(), byteTokens{}, spec.Depth)
		if err != nil || len(p.Tokens) != spec.Depth+spec.Length || !slices.Equal(p.Tokens[:spec.Depth], prefix) {
			t.Fatalf("%+v gave %d tokens, %v", spec, len(p.Tokens), err)
		}
		if spec.Length > spec.Known+100 && spec.Place != Landmark && len(p.Answer) != spec.Known {
			t.Fatalf("%+v knows only %d tokens", spec, len(p.Answer))
		}
		prompt := text(p.Tokens)
		if len(p.Answer) > 0 && !strings.Contains(prompt, prompt[len(prompt)-cueTokens:]+text(p.Answer)) {
			t.Fatalf("%+v: %q does not follow the cue in %q", spec, text(p.Answer), prompt)
		}
		if book == coded {
			checkOneWayOn(t, prompt, text(p.Answer))
		}
	}
}

// checkOneWayOn recites as the probe does, and fails at any window with two continuations.
func checkOneWayOn(t *testing.T, prompt, answer string) {
	t.Helper()
	for _, want := range []byte(answer) {
		window := prompt[len(prompt)-probe.Window:]
		for _, after := range strings.Split(prompt[:len(prompt)-1], window)[1:] {
			if after != "" && after[0] != want {
				t.Fatalf("%q is followed by both %q and %q", window, after[0], want)
			}
		}
		prompt += string(want)
	}
}

func TestLongestPrompt(t *testing.T) {
	coded, _, _ := books(t)
	p, err := coded.Prompt(t.Context(), byteTokens{}, Spec{Length: 128 << 10, Known: 128, Place: Early})
	if err != nil || len(p.Tokens) != 128<<10 {
		t.Fatal(len(p.Tokens), err)
	}
	checkOneWayOn(t, text(p.Tokens), text(p.Answer))
}

// Stored runs serve as references only while the prompts stay as they are.
func TestPromptsDoNotChange(t *testing.T) {
	coded, chat, stories := books(t)
	var sums []string
	for _, book := range []*Book{coded, chat, stories} {
		p, _ := book.Prompt(t.Context(), byteTokens{}, Spec{Depth: 100, Length: 512, Known: 128, Seed: 1, Place: Midway})
		sums = append(sums, fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(text(p.Tokens)))))
	}
	p, _ := stories.Prompt(t.Context(), byteTokens{}, Spec{Depth: 1024, Length: 512, Known: 4, Seed: 3, Place: Late, Continues: true})
	sums = append(sums, fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(text(p.Tokens)))))
	if got, want := strings.Join(sums, " "), "1a0e11f6 2c0470e9 227b50f2 9e227e1b"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestASmallModelsPassageLiesWithinItsReach(t *testing.T) {
	_, _, small := books(t)
	large, err := NewBook(t.Context(), byteTokens{}, &gguf.Model{Template: "some", Params: 8e9}, "b", Stories)
	if err != nil {
		t.Fatal(err)
	}
	for _, spec := range []Spec{{Length: 8000, Known: 48, Place: Early}, {Depth: 8000, Length: 200, Known: 48, Place: Landmark}} {
		for book, near := range map[*Book]bool{small: true, large: false} {
			p, _ := book.Prompt(t.Context(), byteTokens{}, spec)
			if back := len(p.Tokens) - strings.Index(text(p.Tokens), text(p.Answer)); back < smallReach+200 != near {
				t.Errorf("%+v: with a reach of %d, the passage lies %d tokens back", spec, book.reach, back)
			}
		}
	}
}

func TestEachSentenceStartsInItsOwnWay(t *testing.T) {
	first := map[string]bool{}
	for _, sentence := range storySentences {
		word := strings.Fields(sentence)[0]
		if first[word] || !blank.MatchString(sentence) {
			t.Errorf("%q starts as another does, or has no blank", sentence)
		}
		first[word] = true
	}
}

func TestRagged(t *testing.T) {
	for n, want := range map[int]int{1: 1, 2: 1, 256: 255, 257: 255, 512: 511, 513: 511, 576: 511, 600: 599, 1000: 999, 8192: 8191} {
		if got := Ragged(n, 512); got != want {
			t.Errorf("Ragged(%d) is %d, want %d", n, got, want)
		}
	}
	random := rand.New(rand.NewPCG(5, 6))
	for range 2000 {
		n, ubatch := 3+random.IntN(9000), 4<<random.IntN(10)
		if got := Ragged(n, ubatch); got%2 == 0 || got >= n || n-got > ubatch/2+3 || got > ubatch && got%ubatch < min(ubatch/2, 65) {
			t.Fatalf("Ragged(%d, %d) is %d", n, ubatch, got)
		}
	}
}

func TestAPromptThatContinuesItsDepthIsMostlyPartOfTheNext(t *testing.T) {
	coded, _, stories := books(t)
	dice := rand.New(rand.NewPCG(3, 4))
	for range 100 {
		for _, b := range []*Book{coded, stories} {
			s := Spec{Depth: 256 + dice.IntN(4000), Length: 512 + dice.IntN(1000), Known: 4, Seed: dice.IntN(5), Place: Late, Continues: true}
			p, _ := b.Prompt(t.Context(), byteTokens{}, s)
			deeper, _ := b.Prefix(t.Context(), byteTokens{}, s.Depth+s.Length)
			if shared := s.Depth + s.Length*3/4; len(p.Tokens) != len(deeper) || len(p.Answer) != 4 || !slices.Equal(p.Tokens[:shared], deeper[:shared]) {
				t.Fatalf("%+v", s)
			}
		}
	}
}
