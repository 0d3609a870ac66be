package textcheck

import (
	"strings"
	"unicode"
)

type script int

const (
	noScript script = iota
	latin
	han // with the kana, which Japanese mixes with it
	hangul
	greek
	firstOther
)

var otherScripts = []*unicode.RangeTable{
	unicode.Cyrillic, unicode.Arabic, unicode.Hebrew, unicode.Thai, unicode.Devanagari, unicode.Bengali, unicode.Tamil,
	unicode.Telugu, unicode.Kannada, unicode.Malayalam, unicode.Gujarati, unicode.Gurmukhi, unicode.Sinhala, unicode.Khmer,
	unicode.Lao, unicode.Myanmar, unicode.Tibetan, unicode.Georgian, unicode.Armenian, unicode.Ethiopic, unicode.Oriya,
}

func scriptOf(r rune) script {
	switch {
	case !isLetter(r):
		return noScript
	case r <= unicode.MaxASCII || unicode.Is(unicode.Latin, r):
		return latin
	case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana) || r == 'ー':
		return han
	case unicode.Is(unicode.Hangul, r):
		return hangul
	case unicode.Is(unicode.Greek, r):
		return greek
	}
	for i, table := range otherScripts {
		if unicode.Is(table, r) {
			return firstOther + script(i)
		}
	}
	return noScript
}

// isUnspaced reports whether r is of a script that puts no spaces between words.
func isUnspaced(r rune) bool {
	return r >= 0xe00 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
}

var (
	// functionWords are the English words that carry grammar and little else.
	functionWords = wordSet("a an the and or but nor of to in on at by for from with as into about than then so if is are was were be " +
		"been it its this that these those which not has have had i you we he she they me my your our his her their them us can will " +
		"would should may do does no all each any some what when how who there here also more such")
	// A determiner is followed by neither punctuation nor a link, and a link by no other link.
	determiners = wordSet("the an your our their my its")
	links       = wordSet("of to in on at by for from with into and or is are was were")

	// commonWords are the commonest of other languages. A language that lacks them here is judged on its other clues.
	commonWords = wordSet(`der die das und ist nicht ein eine einen zu mit von den dem sie für auf wird werden oder sich auch ich wenn
		le la les des du et est un une pour que qui dans pas vous sur par au ce il en de à el los las y del por con una para se es su lo
		não um uma os da em com é ao di che non per della sono gli și să este cu nu pe amb els
		het een van niet te voor op zijn je och att är för som på med inte av og er til ikke det af að
		nie się na jest że jak w z od za ali ako nebo jsou pro ve sa ki az és egy nem hogy ja ei että tai kui ir yra
		bir bu için ile veya yang dan untuk tidak ini dengan dari anda akan pada atau dapat dalam itu của và là các không có được một trong eta ez ang ng kaj estas
		и в не на что с по для это как из к или а у то он я от і що з та да се е за је
		και το να η ο της του την με για δεν από των είναι σε τα
		في من على أن إلى لا هذا أو عن و در به از که را این است با برای של את לא על עם או זה
		के है में की को का से और नहीं लिए हैं आहे आणि না এবং করা এই 수 이 및 그 있습니다 또는`)
	// commonSigns do that job in scripts without spaces. The last two are Thai tone marks.
	commonSigns = oneOf("的了是在和不有我你这這为為以个個与與之也就可のはをにがでとてしますたるいなっれ่้")
)

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for w := range strings.FieldsSeq(words) {
		set[w] = true
	}
	return set
}

// looksEnglish goes by endings that few other languages have.
func looksEnglish(word string) bool {
	for _, ending := range []string{"ing", "ed", "ly", "tion", "tions", "ment", "ness", "ous", "ive", "ity", "ers", "ies", "ts", "al", "ic", "ble"} {
		if len(word) > len(ending)+2 && strings.HasSuffix(word, ending) {
			return true
		}
	}
	return false
}

// isUnspeakable reports whether a word in plain Latin letters has no vowel, or five consonants in a row.
func isUnspeakable(word string) bool {
	consonants := 0
	for _, r := range word {
		if consonants++; r > 'z' || strings.ContainsRune("aeiouy", r) {
			consonants = 0
		} else if consonants == 5 {
			return true
		}
	}
	return consonants == len(word) && consonants > 1
}
