package textcheck

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// marker matches the start of a list item: its indentation, and its number unless it has a bullet.
var marker = regexp.MustCompile(`^([ \t]*)(?:[-*+•] |(?:#+ |\| ?)?(?:\*\*)?(?:(?i:step|item|tip|point|q) ?)?(\d{1,5})(?:[.):](?:\*\*)? |[、．]| \|))`)

// item is a list item with the lines that belong to it.
type item struct {
	stretch
	body, indent, number int // body is where the text after the marker begins; number is -1 for a bullet
}

// findLists returns the outermost lists. A numbered list goes on across paragraphs while its numbers do.
func findLists(out *output) [][]item {
	var lists [][]item
	var last *item
	for _, l := range out.lines {
		head := out.slice(l.start, min(l.end, l.start+40))
		next, isItem := readItem(head, l)
		switch {
		case strings.TrimSpace(head) == "":
			continue
		case isItem && last != nil && next.follows(*last):
			lists[len(lists)-1] = append(lists[len(lists)-1], next)
		case last != nil && last.takesIn(next, isItem):
			last.end = l.end
			continue
		case isItem:
			lists = append(lists, []item{next})
		default:
			last = nil
			continue
		}
		list := lists[len(lists)-1]
		last = &list[len(list)-1]
	}
	return lists
}

func readItem(head string, line stretch) (item, bool) {
	it := item{stretch: line, indent: len(head) - len(strings.TrimLeft(head, " \t")), number: -1}
	m := marker.FindStringSubmatch(head)
	if m == nil {
		return it, false
	}
	it.body = line.start + len([]rune(m[0]))
	if n, err := strconv.Atoi(m[2]); err == nil {
		it.number = n
	}
	return it, true
}

func (it item) follows(last item) bool {
	if it.number < 0 || last.number < 0 {
		return it.number == last.number && it.indent == last.indent
	}
	return it.number == last.number+1 && it.indent <= last.indent || it.number == last.number && it.indent == last.indent
}

func (it item) takesIn(line item, isItem bool) bool {
	return line.indent > it.indent || it.number >= 0 && (!isItem || line.number < 0)
}

func listLoops(out *output, req *request) []symptom {
	var found []symptom
	for _, list := range findLists(out) {
		texts := make([]string, len(list))
		for i, it := range list {
			texts[i] = strings.ToLower(strings.Join(strings.Fields(out.slice(it.body, it.end)), " "))
		}
		first, repeated := repeatedItems(texts, req)
		if repeated == 0 || out.quoted[list[first].start] || req.askedFor([]rune(texts[first]), occurrences(texts, texts[first])) {
			continue
		}
		// One entry for each of the things that the prompt counted can rightly be the same entry.
		if len(list) == req.repetition.largest && occurrences(texts, texts[0]) == len(list) {
			continue
		}
		detail := fmt.Sprintf("%d of %d list items repeat earlier ones, such as %s", repeated, len(list), quote([]rune(texts[first])))
		found = append(found, symptom{"list-loop", detail, list[first].start, list[len(list)-1].end})
	}
	return found
}

func occurrences(texts []string, text string) int {
	n := 0
	for _, t := range texts {
		if t == text {
			n++
		}
	}
	return n
}

// repeatedItems returns where a list begins to loop and how many items from there on are repeats, or 0, 0.
// Items that merely recur, like the answers to a quiz or the moves of a puzzle, do not keep one period for a full turn.
func repeatedItems(texts []string, req *request) (first, repeated int) {
	lastSeen := map[string]int{}
	isRepeat := make([]bool, len(texts))
	first = -1
	period, streak := 0, 0
	for i, text := range texts {
		earlier, seen := lastSeen[text]
		lastSeen[text], isRepeat[i] = i, seen
		switch {
		case !seen:
			period, streak = 0, 0
		case period > 0 && texts[i-period] == text:
			streak++
		default:
			period, streak = i-earlier, 1
		}
		if first >= 0 || !seen {
			continue
		}
		recent := texts[max(0, i-11) : i+1]
		if need := repeatsNeeded(text, req); streak >= max(need, period) {
			first = i - streak + 1
		} else if occurrences(recent, text) >= need+3 {
			first = i + 1 - len(recent) + slices.Index(recent, text)
		}
	}
	if first < 0 {
		return 0, 0
	}
	for _, r := range isRepeat[first:] {
		if r {
			repeated++
		}
	}
	return first, repeated
}

// repeatsNeeded asks more of short items, which are often answers or ratings.
func repeatsNeeded(text string, req *request) int {
	runes := []rune(text)
	switch {
	case count(runes, isLetter) < 3, strings.Contains(text, "|") && count(runes, isLetter) < 30:
		return unlimited
	case strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]"), strings.Contains(text, "___"): // a form to fill in
		return unlimited
	case width(runes) < 20 || req.about(verseTopic):
		return 10
	}
	return 4
}
