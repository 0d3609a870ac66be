package recital

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/llamaqual/llamaqual/engine/probe"
)

// dice draws from PCG alone, whose stream no Go release may change: a cached or
// stored answer is of use only while the prompts stay the same.
type dice struct{ *rand.PCG }

func newDice(seeds ...int) dice {
	var state uint64
	for _, seed := range seeds {
		state = state*1_000_003 + uint64(seed) + 1
	}
	return dice{rand.NewPCG(state, 0x9e3779b97f4a7c15)}
}

func (d dice) roll(sides int) int { return int(d.Uint64() % uint64(sides)) }

// A deck deals nothing twice until all has been dealt.
type deck struct{ all, left []string }

func (k *deck) deal(d dice) string {
	if len(k.left) == 0 {
		k.left = slices.Clone(k.all)
	}
	i, last := d.roll(len(k.left)), len(k.left)-1
	card := k.left[i]
	k.left[i], k.left = k.left[last], k.left[:last]
	return card
}

var blank = regexp.MustCompile(`\{\w+\}`)

// fillerBlock returns the nth few pages of dull prose.
func fillerBlock(n int) string {
	d := newDice(n)
	var b strings.Builder
	for range 24 {
		for sentence := range 4 + d.roll(4) {
			if sentence > 0 {
				b.WriteByte(' ')
			}
			b.WriteString(blank.ReplaceAllStringFunc(fillerSentences[d.roll(len(fillerSentences))], func(name string) string {
				words := fillerWords[name[1:len(name)-1]]
				return words[d.roll(len(words))]
			}))
		}
		b.WriteString("\n\n")
	}
	return b.String()
}

// wordPassage returns at least n words of grammatical nonsense, which a model cannot guess but can copy.
// No word comes again until its whole list has been used.
func wordPassage(d dice, n int) string {
	decks := []*deck{{all: adjectives}, {all: creatures}, {all: deeds}, {all: objects}, {all: links}, {all: scenes}}
	var sentences []string
	for ; n > 0; n -= 6 {
		// A full stop tells a model nothing of its place, so there are few.
		var words []string
		for _, k := range decks {
			words = append(words, k.deal(d))
		}
		sentences = append(sentences, strings.Join(words, " "))
	}
	text := strings.Join(sentences, ", ")
	return strings.ToUpper(text[:1]) + text[1:] + "."
}

// maxPassage keeps a passage far below the number of distinct windows.
const maxPassage = 1 << 15

// codePassage returns n bytes for the probe: groups of capitals, unlike any
// filler, in which no window comes twice or stands in avoid.
func codePassage(d dice, n int, avoid string) string {
	const span = probe.Window
	seen := map[string]bool{}
	for i := 0; i+span <= len(avoid); i++ {
		seen[avoid[i:i+span]] = true
	}
	text := make([]byte, 0, n+8)
	for len(text) < n {
		group := text
		for range 6 {
			group = append(group, byte('A'+d.roll(26)))
		}
		group = append(group, ' ')
		var windows []string
		for end := max(span, len(text)+1); end <= len(group); end++ {
			windows = append(windows, string(group[end-span:end]))
		}
		if fresh(windows, seen) {
			for _, w := range windows {
				seen[w] = true
			}
			text = group
		}
	}
	return string(text[:n])
}

func fresh(windows []string, seen map[string]bool) bool {
	own := map[string]bool{}
	for _, w := range windows {
		if seen[w] || own[w] {
			return false
		}
		own[w] = true
	}
	return true
}
