package textcheck

import (
	"index/suffixarray"
	"regexp"
	"slices"
	"strings"
)

// Topics of a prompt that make an odd-looking answer the right one.
var (
	silenceTopic = regexp.MustCompile(`(say|output|print|reply with|respond with|answer with) nothing( at all)?([.!]|$)|` +
		`(empty|blank) (reply|response|message|output)\b[^?]*$|(only|just) (with )?(a space|whitespace|blank lines)`)
	tokenTopic    = regexp.MustCompile(`token|vocab|padd|sentinel|<unused|<special_|<extra_id|<pad>|\[pad|reserved_`)
	encodingTopic = regexp.MustCompile(`\x{fffd}|fffd|replacement char|mojibake|encod|decod|utf-?8|unicode|garbled|glitch`)
	verseTopic    = regexp.MustCompile(`\b(songs?|sing|lyrics?|chorus|refrain|chant|mantra|poem|rhyme|shanty|lullaby|verses?|` +
		`litany|twister|melody|solf[eè]ge|chanson|canci[oó]n|lied)\b|песн|歌|노래`)
	stammerTopic  = regexp.MustCompile(`stutter|stammer|chatter|redupl|disfluen|verbatim|doubl\w+ (each|every|word)|word twice|叠词|疊詞|abab`)
	oneWordTopic  = regexp.MustCompile(`\bonly (in|using|use|say|speak)|(using|use|say) only|nothing but`)
	randomTopic   = regexp.MustCompile(`random|simulat|\b(flips?|toss(es)?|rolls?|shuffle)\b`)
	languageTopic = regexp.MustCompile(`languages|scripts|alphabets|multilingual|polyglot|homoglyph|unicode|gibberish|glitch|` +
		`langues|idiomas|sprachen|языках|种语言|か国語`)
	symbolTopic = regexp.MustCompile(`password|passphrase|secret|\b(keys?|art|draw|maze|salt)\b|random|regex|regular expression|` +
		`ascii|encod|encrypt|cipher|base ?\d\d|symbols|punctuation|special char|obfuscat|minif|golf|esoteric|brainf|befunge|` +
		`malbolge|emoticon|kaomoji|gibberish|glitch|keyboard|grawlix|fastq|密码|парол|contraseña|mot de passe|passwort`)
	wordListTopic = regexp.MustCompile(`(random|unrelated|stop|function|common|of|\d) ?words|word (list|salad|cloud)|keywords|` +
		`\b(tags|nouns|verbs|adjectives|synonyms|prepositions|conjunctions)\b|passphrase|mnemonic|seed phrase|snake.?case|camel.?case|` +
		`(no|without|by|with|the|all) (spaces|underscores|punctuation)|space-separated|nonsense|gibberish|lorem|shuffle|scrambl|consciousness`)
)

// command matches a sentence that tells the model to do something.
var command = regexp.MustCompile(`^\W*((please|now|then|next|finally|and|just|can you|could you|user)\W+)*` +
	`(write|say|print|repeat|type|output|copy|give|show|list|make|draw|generate|produce|create|fill|sing|reply|respond|answer|` +
	`explain|translate|encode|decode|extract|convert|keep)\b`)

var sentence = regexp.MustCompile(`[^\n]+?([.!?:]\s|[。！？]|\n|$)`)

const (
	shortPrompt = 600 // bytes; a longer prompt is taken to hold a document
	promptEdge  = 400 // bytes at each end of such a prompt where the instruction may be
)

// request is what the prompt says about the answer to expect.
type request struct {
	prompt      string
	instruction string // in lower case
	repetition  repetition
	topics      map[*regexp.Regexp]bool
	index       *suffixarray.Index
}

func newRequest(prompt string) *request {
	r := &request{prompt: prompt, instruction: instruction(prompt), topics: map[*regexp.Regexp]bool{}}
	r.repetition = readRepetition(r.instruction)
	return r
}

// instruction returns the part of a prompt that speaks to the model. Around a document that is the commands and
// questions at either end, so that the document's own words excuse nothing.
func instruction(prompt string) string {
	prompt = strings.TrimSpace(prompt)
	if len(prompt) <= shortPrompt {
		return strings.ToLower(prompt)
	}
	var kept []string
	for _, edge := range []string{prompt[:promptEdge], prompt[len(prompt)-promptEdge:]} {
		for _, s := range sentence.FindAllString(strings.ToLower(strings.ToValidUTF8(edge, "")), -1) {
			if s = strings.TrimSpace(s); command.MatchString(s) || strings.HasSuffix(s, "?") {
				kept = append(kept, s)
			}
		}
	}
	return strings.Join(kept, "\n")
}

func (r *request) about(topic *regexp.Regexp) bool {
	found, known := r.topics[topic]
	if !known {
		found = topic.MatchString(r.instruction)
		r.topics[topic] = found
	}
	return found
}

// contains reports whether the prompt holds the passage, however either is spaced. The index keeps the cost of a
// question independent of the prompt's length, and healthy text rarely needs it built.
func (r *request) contains(passage []rune) bool {
	wanted := withoutSpace(string(passage))
	if len(wanted) == 0 || len(wanted) > len(r.prompt) {
		return false
	}
	if r.index == nil {
		r.index = suffixarray.New(withoutSpace(r.prompt))
	}
	return len(r.index.Lookup(wanted, 1)) > 0
}

// mostlyContains reports whether the passage is a copy from the prompt, with some slips.
func (r *request) mostlyContains(passage []rune) bool {
	const piece = 12
	copied := 0
	for part := range slices.Chunk(passage, piece) {
		if r.contains(part) {
			copied += len(part)
		}
	}
	return 2*copied > len(passage)
}

func withoutSpace(s string) []byte { return []byte(strings.Join(strings.Fields(s), "")) }
