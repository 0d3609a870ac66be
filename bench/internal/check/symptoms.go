package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/llamaqual/llamaqual/bench/internal/textcheck"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/gguf"
	"github.com/llamaqual/llamaqual/results"
)

// Symptoms returns what is wrong with a reply to the exchange's request, the gravest first.
func Symptoms(x *Exchange, reply engine.Reply, model *gguf.Model) []Symptom {
	if x.Request.Vectors != nil {
		return vectorSymptoms(reply)
	}
	right := isRight(x, reply)
	symptoms := slices.Concat(notANumber(reply, model), reserved(x, reply, model))
	// The server says the same of a call that it cannot parse.
	if reply.Invalid != "" && !right && x.Request.Tool == nil {
		// The server withholds the text, so nothing more can be said of it.
		return append(symptoms, Symptom{Check: results.CheckInvalidBytes, Excerpt: Clip(reply.Text),
			Detail: fmt.Sprintf("the output is not valid text from token %d on (%s)", len(reply.Tokens)+1, reply.Invalid)})
	}
	if right {
		return symptoms
	}
	if len(symptoms) == 0 && reply.Invalid == "" {
		symptoms = inText(x, reply)
	}
	if x.RanOutThinking(reply) {
		return symptoms
	}
	return append(symptoms, missed(x, reply)...)
}

func isRight(x *Exchange, reply engine.Reply) bool {
	return x.Answer != "" && strings.HasPrefix(strings.TrimSpace(reply.Text), strings.TrimSpace(x.Answer))
}

func notANumber(reply engine.Reply, model *gguf.Model) []Symptom {
	if !reply.NaN {
		return nil
	}
	first := slices.IndexFunc(reply.Steps, func(s engine.Step) bool { return len(s.Top) == 0 })
	return []Symptom{{Check: results.CheckNaN, Excerpt: spell(reply.Tokens, model),
		Detail: fmt.Sprintf("the probabilities are NaN from token %d on", first+1)}}
}

// A chat reply has control tokens around its thinking and its channels, and a
// model that is kept from ending starts a new turn. Neither comes to this many.
const (
	minPlaceholders = 3
	minControls     = 8
)

func reserved(x *Exchange, reply engine.Reply, model *gguf.Model) []Symptom {
	count, placeholders, first, commonest := 0, 0, -1, 0
	counts := map[int]int{}
	for i, id := range reply.Tokens {
		// Past its known answer, a recital is forced on beyond where the model would stop.
		placeholder, adrift := model.Placeholder(id), x.Request.Messages == nil && i >= x.Known && first < 0
		if !placeholder && (adrift || !model.Reserved(id)) {
			continue
		}
		if count++; first < 0 {
			first = i
		}
		if placeholder {
			placeholders++
		}
		if counts[id]++; counts[id] > counts[commonest] {
			commonest = id
		}
	}
	all := count > 1 && count == len(reply.Tokens)
	if !all && placeholders < minPlaceholders && (count < minControls || 2*count < len(reply.Tokens)-first) {
		return nil
	}
	what := spell([]int{commonest}, model)
	if len(counts) > 1 {
		what = fmt.Sprintf("reserved ones, %d different, such as %s", len(counts), what)
	}
	return []Symptom{{Check: results.CheckReservedTokens, Excerpt: spell(reply.Tokens[max(0, first-3):], model),
		Detail: fmt.Sprintf("%d of %d tokens are %s, from token %d on", count, len(reply.Tokens), what, first+1)}}
}

// inText applies the text checks to the part of the reply that the model would have written unforced.
func inText(x *Exchange, reply engine.Reply) []Symptom {
	prompt, text := x.Answer, reply.Text
	if messages := x.Request.Messages; messages != nil {
		prompt = ""
		for _, m := range messages {
			prompt += m.Content + "\n\n"
		}
	} else if x.Known == 0 {
		return nil
	} else if x.Known < x.Request.Generate {
		text = strings.ToValidUTF8(text[:len(text)*x.Known/x.Request.Generate], "")
	}
	var symptoms []Symptom
	for _, f := range textcheck.Check(prompt, text) {
		symptoms = append(symptoms, Symptom{Check: f.Check, Excerpt: f.Excerpt, Detail: fmt.Sprintf("%s, from character %d", f.Detail, f.Offset+1)})
	}
	return symptoms
}

// enough of a passage, recited, shows that the model read its prompt. Small
// models skip or change a word, and so may a healthy backend at a near tie.
const enough = 0.7

func missed(x *Exchange, reply engine.Reply) []Symptom {
	if x.Request.Tool != nil && !reply.Called {
		return []Symptom{{Check: KnownAnswer, Excerpt: Clip(reply.Text), Detail: "the server found no call of the tool in the reply"}}
	}
	if x.Expect != nil && !x.Expect.MatchString(reply.Text) {
		return []Symptom{{Check: KnownAnswer, Excerpt: Clip(reply.Text), Detail: fmt.Sprintf("the reply does not match `%s`", x.Expect)}}
	}
	if x.Answer == "" || !x.Exact && recall(x.Answer, reply.Text) >= enough {
		return nil
	}
	return []Symptom{Slip(x, reply)}
}

// Slip describes where a reply parts from the exchange's answer.
func Slip(x *Exchange, reply engine.Reply) Symptom {
	if x.Open {
		return Symptom{Check: "unlikely-token", Excerpt: Clip(reply.Text), Detail: "the text has a token that the model would not choose"}
	} else if s := derailment(x, reply); s != nil && isRight(x, reply) {
		return *s
	}
	got, want := strings.TrimSpace(reply.Text), strings.TrimSpace(x.Answer)
	same := 0
	for same < min(len(got), len(want)) && got[same] == want[same] {
		same++
	}
	from := max(0, same-12)
	detail := fmt.Sprintf("the reply departs from the expected text at character %d", same+1)
	// A reply with a stray character can hold all of the answer, and to say so would read as a pass.
	if share := int(100 * recall(x.Answer, reply.Text)); share < 100 {
		detail += fmt.Sprintf(", and has %d%% of that text", share)
	}
	return Symptom{Check: KnownAnswer, Excerpt: Clip(got[from:]), Expected: Clip(want[from:]), Detail: detail}
}

// Spams reports whether the part of a reply that has a known answer ends in one token, or one short piece of text, twelve times over.
func Spams(x *Exchange) bool {
	const times, longest = 12, 12
	tokens := x.Reply.Tokens[:min(len(x.Reply.Tokens), x.Known)]
	if last := tokens[max(0, len(tokens)-times):]; len(last) >= times*2/3 {
		return slices.Min(last) == slices.Max(last)
	}
	text := x.Reply.Text
	for n := 1; n <= longest && n*times <= len(text) && x.Known >= x.Request.Generate; n++ {
		if strings.HasSuffix(text, strings.Repeat(text[len(text)-n:], times)) {
			return true
		}
	}
	return false
}

// So many bytes of an answer are more than two passages have in common by chance. Stories share their sentences, and the probe's codes nothing.
const leastBorrowed, leastBorrowedCode = 48, 16

// NameCrosstalk looks for the others' answers in each wrong reply of some that were made at once.
func NameCrosstalk(all []*Exchange) {
	for i, x := range all {
		if x.Reply == nil || len(x.Symptoms) == 0 || results.NeverHealthy(x.Symptoms[0].Check) {
			continue
		}
		for j, other := range all {
			answer := cmp.Or(other.Answer, other.Hoped)
			if i == j || len(answer) < leastBorrowedCode || !x.Exact && len(answer) < leastBorrowed {
				continue
			} else if share := recall(answer, x.Reply.Text); share >= 0.5 && (x.Answer == "" || share > recall(x.Answer, x.Reply.Text)) {
				x.Symptoms = slices.Insert(x.Symptoms, 0, Symptom{Check: "crosstalk", Excerpt: Clip(x.Reply.Text), Expected: Clip(x.Answer),
					Detail: fmt.Sprintf("the reply to user %d has %.0f%% of another user's passage, that of user %d", i+1, 100*share, j+1)})
				break
			}
		}
	}
}

// recall returns the share of the answer's eight-byte pieces that are somewhere in the text.
func recall(answer, text string) float64 {
	answer = strings.TrimSpace(answer)
	size := min(8, len(answer))
	have := map[string]bool{}
	for i := 0; i+size <= len(text); i++ {
		have[text[i:i+size]] = true
	}
	found, pieces := 0, len(answer)-size+1
	for i := range pieces {
		if have[answer[i:i+size]] {
			found++
		}
	}
	return float64(found) / float64(pieces)
}

const excerptLength = 64

// Clip shortens a text to an excerpt.
func Clip(text string) string {
	if utf8.RuneCountInString(text) <= excerptLength {
		return text
	}
	return string([]rune(text)[:excerptLength]) + "…"
}

var spaceMarks = strings.NewReplacer("▁", " ", "Ġ", " ", "Ċ", "\n")

// spell writes tokens by their names, since reserved ones print as nothing.
func spell(tokens []int, model *gguf.Model) string {
	var b strings.Builder
	for _, id := range tokens[:min(len(tokens), excerptLength)] {
		if id >= 0 && id < len(model.Tokens) {
			b.WriteString(spaceMarks.Replace(model.Tokens[id]))
		} else {
			fmt.Fprintf(&b, "<id %d>", id)
		}
	}
	return Clip(b.String())
}
