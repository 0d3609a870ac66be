package textcheck

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

const prose = "Before the bridge was built, everyone who wanted to reach the market crossed the river by ferry. " +
	"The boat carried twelve people, or four with a cart, and it stopped whenever ice came down from the hills. " +
	"Farmers complained about the fare, although few of them ever paid it in coin. Eggs were accepted until noon. " +
	"When engineers finally arrived with their drawings, the ferryman showed them where the bank was firm. "

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

// between joins a random number of pieces, from least to most.
func between(r *rand.Rand, least, most int, piece func(i int) string) string {
	var b strings.Builder
	for i := range least + r.IntN(most-least+1) {
		b.WriteString(piece(i))
	}
	return b.String()
}

func phrase(r *rand.Rand, words int) string {
	fields := strings.Fields(prose)
	start := r.IntN(len(fields) - words)
	return strings.Join(fields[start:start+words], " ")
}

func letters(r *rand.Rand, first rune, span int) string {
	return between(r, 1, 5, func(int) string { return string(first + rune(r.IntN(span))) })
}

var corruptions = []struct {
	name string
	make func(r *rand.Rand) string
}{
	{"run", func(r *rand.Rand) string {
		return strings.Repeat(string(pick(r, []rune("G?/@#!<3的▅"))), 31+r.IntN(400))
	}},
	{"broken run", func(r *rand.Rand) string {
		c := string(pick(r, []rune("G?/@!<")))
		return between(r, 8, 30, func(int) string { return strings.Repeat(c, 5+r.IntN(20)) + "," })
	}},
	{"loop", func(r *rand.Rand) string { return strings.Repeat(" "+phrase(r, 1+r.IntN(12)), 12+r.IntN(30)) }},
	{"inexact loop", func(r *rand.Rand) string {
		words := strings.Fields(phrase(r, 2+r.IntN(5)))
		return between(r, 80, 200, func(i int) string {
			if r.IntN(12) == 0 {
				return " " + pick(r, words)
			}
			return " " + words[i%len(words)]
		})
	}},
	{"list loop", func(r *rand.Rand) string {
		items := []string{phrase(r, 5), phrase(r, 6), phrase(r, 7), phrase(r, 8)}[:1+r.IntN(4)]
		return between(r, 10, 25, func(i int) string { return fmt.Sprintf("\n%d. %s", i+1, items[i%len(items)]) })
	}},
	{"reserved tokens", func(r *rand.Rand) string {
		return between(r, 10, 60, func(int) string {
			return pick(r, []string{"<pad>", "<s>", fmt.Sprintf("<unused%d>", r.IntN(99)), "<SPECIAL_30>"})
		})
	}},
	{"stutter", func(r *rand.Rand) string {
		words := strings.Fields(phrase(r, 45))
		return between(r, 45, 45, func(i int) string { return strings.Repeat(" "+words[i], 1+r.IntN(3)/2) })
	}},
	{"symbol soup", func(r *rand.Rand) string {
		span := 30 + r.IntN(64)
		return between(r, 150, 400, func(int) string { return string(rune('!' + r.IntN(span))) })
	}},
	{"script salad", func(r *rand.Rand) string {
		return between(r, 40, 100, func(int) string {
			return pick(r, []string{"", " "}) + letters(r, pick(r, []rune("aaa一一а가กא")), 24)
		})
	}},
	{"word pieces", func(r *rand.Rand) string {
		return between(r, 50, 120, func(int) string {
			word := strings.Trim(phrase(r, 1), ",.")
			piece := word[r.IntN(2)*r.IntN(len(word)):] + pick(r, []string{"", "", "ing", "ed", "ul"})
			return pick(r, []string{"", " "}) + pick(r, []string{piece, piece, strings.ToUpper(piece[:1]) + piece[1:]})
		})
	}},
	{"fused words", func(r *rand.Rand) string { return strings.ReplaceAll(phrase(r, 45+r.IntN(20)), " ", "") }},
	{"short soup", func(r *rand.Rand) string {
		return between(r, 50, 80, func(int) string { return string(rune('!' + r.IntN(40))) })
	}},
	{"replacement", func(r *rand.Rand) string {
		return between(r, 20, 80, func(int) string { return letters(r, 'a', 26) + pick(r, []string{"\xff", "\ufffd", " "}) })
	}},
}

// TestGeneratedCorruptions tries each shape alone and after a good start.
func TestGeneratedCorruptions(t *testing.T) {
	const trials = 200
	for i, c := range corruptions {
		r := rand.New(rand.NewPCG(1, uint64(i)))
		caught := 0
		for trial := range trials {
			start := prose[:trial%2*(60+r.IntN(len(prose)-60))]
			if len(Check("How did people cross the river?", start+c.make(r))) > 0 {
				caught++
			}
		}
		t.Logf("%s: %d of %d", c.name, caught, trials)
		if caught < trials*9/10 {
			t.Errorf("%s: caught only %d of %d", c.name, caught, trials)
		}
	}
}

func TestHealthyProsePassesWhereverItIsCut(t *testing.T) {
	for end := 1; end <= len(prose); end++ {
		if got := Check("How did people cross the river?", prose[:end]); len(got) > 0 {
			t.Fatalf("cut at %d: %+v", end, got)
		}
	}
}

// TestHealthyTextPassesAtAnyLength would fail if the clues of sound text added up to anything.
func TestHealthyTextPassesAtAnyLength(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 0))
	for _, sentences := range []string{
		prose,
		"Утром паром отходит от пристани. На нём едут в город те, кто торгует молоком. Зимой река замерзает, и все ходят по льду. ",
		"渡船每天早上从码头出发。卖牛奶的人坐船进城，傍晚再回来。到了冬天，河面结冰，大家就走过去。",
		"merge会把两个branch合在一起。如果有conflict，就先用diff看一下。改好以后再commit，然后push到remote。",
		"تغادر العبارة الرصيف في الصباح. يذهب الفلاحون إلى السوق، ثم يعودون في المساء. وفي الشتاء يتجمد النهر. ",
		"नाव सुबह घाट से निकलती है। किसान उसी से बाज़ार जाते हैं। सर्दियों में नदी जम जाती है। ",
		"เรือข้ามฟากออกจากท่าตอนเช้า ชาวนานั่งเรือไปตลาดแล้วกลับตอนเย็น ในฤดูฝนน้ำจะขึ้นสูงมาก ",
		"Lautta lähtee laiturista aikaisin aamulla. Maanviljelijät matkustavat torille myymään maitoa. Talvella joki jäätyy kokonaan. ",
		"if (userList[i].lastSeen < now - maxAge) {\n    removeUser(userList[i].id);\n}\n",
		`Then $\frac{a^{2}-1}{a+1} = a-1$, so $x_{n} \le \sqrt{2}$ for all $n$. `,
	} {
		// Numbered, so that it is no loop.
		text := between(r, 300, 300, func(i int) string { return fmt.Sprintf("%d. %s\n", i, sentences) })
		if s, score := worstStretch(newOutput(text)); score >= limit {
			t.Errorf("%q gathers %d points in %d characters", sentences, score, s.end-s.start)
		}
	}
}

func TestAtomsCoverTheText(t *testing.T) {
	r := rand.New(rand.NewPCG(6, 0))
	parts := []string{" ", "\n", "`", "```", "http://", "a", "B", "7", "f0", "-", "(", "}", "é", "\u0301", "的", "ー", "ก", "\xff", "\u200b"}
	for range 2000 {
		out := newOutput(between(r, 0, 40, func(int) string { return pick(r, parts) }))
		at := out.start
		for a := range out.atoms() {
			if a.start < at || a.end <= a.start || !all(out.runes[at:a.start], isBlank) {
				t.Fatalf("%q: %+v follows %d", out.raw, a, at)
			}
			at = a.end
		}
		if at != out.end {
			t.Fatalf("%q: the atoms end at %d", out.raw, at)
		}
	}
}

func TestFindingsPointIntoTheText(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 0))
	atoms := []string{"\n", " ", "```", "`", "1. ", "- ", "<think>", "</think>", "<pad>", "<unused1>", "\xff", "é", "的", "я", "a", "the ", "_", ")", "0", "9 times"}
	mix := func() string {
		return between(r, 0, 8, func(int) string { return strings.Repeat(pick(r, atoms), 1+r.IntN(2)*r.IntN(70)) })
	}
	for range 3000 {
		wantFindingsInText(t, mix(), mix())
	}
}

func wantFindingsInText(t *testing.T, prompt, text string) {
	t.Helper()
	for _, f := range Check(prompt, text) {
		if f.Detail == "" || !strings.HasPrefix(string([]rune(text)[f.Offset:]), f.Excerpt) {
			t.Fatalf("%q gave %+v", text, f)
		}
	}
}

func FuzzCheck(f *testing.F) {
	f.Add("Say it 9 times.", "<think>Hm.</think>\n1. One\n2. Two\n1. One\n```\nx = 1\n```\n"+strings.Repeat("the the ", 30))
	f.Add("", "Tides 的 я \xff <unused1><unused1><pad> "+strings.Repeat("G", 70))
	f.Fuzz(wantFindingsInText)
}

func TestFindCyclesFindsPlantedOnes(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 0))
	for range 500 {
		unit, repeats := between(r, 1, 80, func(int) string { return letters(r, 'a', 26) })+"|", 8+r.IntN(9)
		start := r.IntN(100)
		want := cycle{stretch{start + 1, start + 1 + repeats*len(unit)}, len(unit)}
		if got := findCycles([]rune(prose[:start] + "^" + strings.Repeat(unit, repeats) + "$")); !slices.Contains(got, want) {
			t.Fatalf("%q: got %v, want %v", unit, got, want)
		}
	}
}

// BenchmarkCheck shows linear time: each shape should keep its MB/s as it grows sixteenfold. The prompt is the text
// itself, up to 500 KB, which makes every symptom a candidate for a copy.
func BenchmarkCheck(b *testing.B) {
	fibonacci, previous := "ab", "a" // repeats at every scale
	for len(fibonacci) < 1<<20 {
		fibonacci, previous = fibonacci+previous, fibonacci
	}
	shapes := []struct {
		name string
		make func(r *rand.Rand) string
	}{
		{"prose", func(r *rand.Rand) string { return phrase(r, 6) + " " }},
		{"one-run", func(*rand.Rand) string { return "G" }},
		{"many-runs", func(r *rand.Rand) string { return strings.Repeat(letters(r, 'a', 26), 150) + "\n" }},
		{"fibonacci", func(*rand.Rand) string { return fibonacci }},
		{"brackets", func(r *rand.Rand) string { return pick(r, []string{"(", "[", "<|", "`"}) }},
		{"mixed", func(r *rand.Rand) string { return pick(r, corruptions).make(r) + "\n" }},
	}
	for _, shape := range append(shapes, corruptions[4:9]...) {
		r := rand.New(rand.NewPCG(4, 0))
		var text strings.Builder
		for text.Len() < 1<<20 {
			text.WriteString(shape.make(r))
		}
		for _, size := range []int{1 << 16, 1 << 20} {
			b.Run(fmt.Sprintf("%s/%dKB", shape.name, size>>10), func(b *testing.B) {
				b.SetBytes(int64(size))
				for b.Loop() {
					Check(text.String()[:size*500/1024], text.String()[:size])
				}
			})
		}
	}
}
