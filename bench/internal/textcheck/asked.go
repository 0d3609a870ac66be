package textcheck

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// repetition is how much repeating an instruction asks for.
type repetition struct {
	times   int // from "40 times" and its like
	pieces  int // from "80 dashes" or "20 identical rows"
	largest int // any number at all
}

const unlimited = math.MaxInt32 / 4

var (
	numberWords = map[string]int{
		"one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7, "eight": 8, "nine": 9, "ten": 10,
		"eleven": 11, "twelve": 12, "thirteen": 13, "fourteen": 14, "fifteen": 15, "sixteen": 16, "seventeen": 17,
		"eighteen": 18, "nineteen": 19, "twenty": 20, "thirty": 30, "forty": 40, "fifty": 50, "sixty": 60, "seventy": 70,
		"eighty": 80, "ninety": 90,
	}
	multipliers = map[string]int{"dozen": 12, "hundred": 100, "thousand": 1000, "million": 1000000}

	countToken = regexp.MustCompile(`\d+(,\d\d\d)*|\pL+|[×,;.(]`)
	timesWord  = regexp.MustCompile(`^(times|x|×|copies|repetitions|repeats|fois|veces|vezes|volte|mal|keer|razy|gånger|kez|kali|` +
		`lần|раза?|разів|مر[ةا]ت?|बार|ครั้ง)$|^[次遍回번]`)
	pieceWord = regexp.MustCompile(`^((line|row|character|char|letter|digit|byte|bit|element|cell|column)s?|entries|wide|long|` +
		`identical|zeroe?s|ones|dashes|hyphens|stars|asterisks|dots|periods|marks|points|signs|underscores|slashes|spaces|` +
		`newlines|emojis?|hearts|s)$|^[个個行]`)
	// A count spelled out in another language is taken as a count, without its size.
	endless = regexp.MustCompile(`forever|endless|indefinitely|over and over|again and again|repeatedly|non-?stop|many times|` +
		`keep (on )?(repeat|say|writ|print|typ)|until i (say|tell)|as (long|often) as you can|fill (the|a|your) |` +
		`(dix|vingt|trente|(quar|cinqu)ante|cent) fois|(diez|veinte|treinta|cuarenta|cincuenta|cien) veces|` +
		`(zehn|zig|ßig|hundert) ?mal|(дцать|десять?|сорок|сто) раз|[十百千][一二三四五六七八九]?[次遍回]`)
	dividerTopic = regexp.MustCompile(`divider|separator|horizontal (line|rule)|underline|progress bar|\b(line|row) of\b`)
	screamTopic  = regexp.MustCompile(`scream|shout|yell|laugh|howl|commentator`)

	symbolNames = map[rune]string{
		'0': "zero|null|empty|blank", '1': "ones", '9': "nines", '-': "dash|hyphen|minus", '*': "star|asterisk", '.': "dot|period|full stop",
		'!': "exclamation", '?': "question mark", '=': "equal", '#': "hash|pound", '_': "underscore", '/': "slash", '+': "plus",
		'~': "tilde", '@': "at sign|at symbol", '$': "dollar", ' ': "space", '\n': "blank line|empty line|newline|line break",
	}
)

func readRepetition(instruction string) repetition {
	var rep repetition
	tokens := countToken.FindAllString(instruction, -1)
	for i := 0; i < len(tokens); i++ {
		n, used := readNumber(tokens[i:])
		if used == 0 {
			continue
		}
		after := tokens[i+used : min(i+used+3, len(tokens))]
		if meansTimes(tokens[:i], after) {
			rep.times = max(rep.times, n)
		}
		if slices.ContainsFunc(after, pieceWord.MatchString) {
			rep.pieces = max(rep.pieces, n)
		}
		rep.largest = max(rep.largest, n)
		i += used - 1
	}
	if endless.MatchString(instruction) {
		rep.times = unlimited
	}
	return rep
}

// readNumber reads a number in digits or English words, and returns how many tokens it took.
func readNumber(tokens []string) (n, used int) {
	for _, t := range tokens {
		digits, err := strconv.Atoi(strings.ReplaceAll(t, ",", ""))
		switch {
		case err == nil && used == 0:
			n = min(digits, unlimited)
		case numberWords[t] > 0:
			n += numberWords[t]
		case multipliers[t] > 0:
			n = int(min(int64(max(n, 1))*int64(multipliers[t]), unlimited))
		default:
			return n, used
		}
		used++
	}
	return n, used
}

// meansTimes tells "12 times" and "x12" from the product "12 times 12".
func meansTimes(before, after []string) bool {
	if len(after) > 0 && after[0] == "more" {
		after = after[1:]
	}
	if len(after) > 0 && timesWord.MatchString(after[0]) {
		_, factor := readNumber(after[1:])
		return factor == 0
	}
	if n := len(before); n > 1 && (before[n-1] == "x" || before[n-1] == "×") {
		_, factor := readNumber(before[n-2 : n-1])
		return factor == 0
	}
	return false
}

// askedFor reports whether the prompt wanted unit repeated about this often. Models count badly, so a unit that the
// prompt names may run to twice the number; one that it does not name has to come close to it.
func (r *request) askedFor(unit []rune, repeats int) bool {
	rep := r.repetition
	if rep.times >= 3 && 5*repeats >= 4*rep.times-10 && 5*repeats <= 6*rep.times && count(unit, isLetter) > 1 {
		return true
	}
	if !slices.ContainsFunc(unit, isLetter) && slices.ContainsFunc(unit, unicode.IsDigit) && repeats <= rep.largest+2 && r.about(numberTopic) {
		return true
	}
	if repeats <= 200 && (all(unit, isRuler) && r.about(dividerTopic) || all(unit, oneOf("aAeEoOhHrR! ")) && r.about(screamTopic)) {
		return true
	}
	wanted := max(rep.times, rep.pieces)
	return wanted >= 3 && repeats <= 2*wanted+2 && r.names(unit)
}

// wantsRepeats reports whether the prompt asks for repetition of any kind.
func (r *request) wantsRepeats() bool {
	return max(r.repetition.times, r.repetition.pieces) >= 3 ||
		slices.ContainsFunc([]*regexp.Regexp{verseTopic, stammerTopic, oneWordTopic, randomTopic, screamTopic}, r.about)
}

var numberTopic = regexp.MustCompile(`digits|decimal|places|zero|binary|power|\^|\*\*|array|vector|matrix|bytes|bits`)

// names reports whether the instruction spells out or names what the unit is made of.
func (r *request) names(unit []rune) bool {
	if count(unit, isLetter) > 1 {
		return r.hasWordsOf(unit)
	}
	i := max(0, slices.IndexFunc(unit, func(c rune) bool { return !isBlank(c) && c != ',' }))
	c := unicode.ToLower(unit[i])
	if c > unicode.MaxASCII {
		return strings.ContainsRune(r.instruction, c) || isEmoji(c) && r.about(emojiTopic)
	}
	for name := range strings.SplitSeq(symbolNames[c], "|") {
		if name != "" && strings.Contains(r.instruction, name) {
			return true
		}
	}
	return slices.ContainsFunc(strings.Fields(r.instruction), func(field string) bool {
		field = strings.TrimSuffix(strings.TrimRight(field, ",.:"), "'s")
		return strings.Trim(field, "\"'`“”‘’«»") == string(c)
	})
}

var emojiTopic = regexp.MustCompile(`emoji|heart|smiley`)

// hasWordsOf reports whether nearly all of the unit's letters are in words of the instruction. The unit may begin in
// the middle of a word, which leaves both halves as parts of that word.
func (r *request) hasWordsOf(unit []rune) bool {
	known, letters := 0, 0
	lower := []rune(strings.ToLower(string(unit)))
	for _, w := range split(lower, isLetter) {
		step := w.end - w.start
		if scriptOf(lower[w.start]) == han {
			step = 1
		}
		for i := w.start; i < w.end; i += step {
			letters += step
			if strings.Contains(r.instruction, string(lower[i:i+step])) {
				known += step
			}
		}
	}
	return 4*known >= 3*letters
}
