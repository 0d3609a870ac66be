package saved

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	// Colours, cursor movements and spinners are the terminal's.
	escapes   = regexp.MustCompile(`\x1b\[[\d;?]*[A-Za-z]|[-|/\\ ]\x08|[⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏] \x1b\[K`)
	endOfText = regexp.MustCompile(`( ?\[end of text\]|\^C)\s*$`)

	// A footer follows a reply, not always on a line of its own.
	perfLine = `(\d+\.\d\d\.\d{3}\.\d{3} [IWED] )?(llama_print_timings|llama_perf_\w+_print|common_perf_print):`
	perf     = regexp.MustCompile(perfLine)
	footer   = regexp.MustCompile(`^(` + perfLine + `|\[ Prompt: .*Generation: .*\]|total duration: +\d|Output generated in \d|(\[[\d:]+\] )?CtxLimit: ?\d)`)
	// A header is the last of a program's lines that says a reply may come.
	header  = regexp.MustCompile(`^(\S+ I )?generate: n_ctx = \d|^available commands:$|^== Running in interactive mode`)
	logLine = regexp.MustCompile(`^(\d+\.\d\d\.\d{3}\.\d{3} [IWED]( |$)|(llama|llm|ggml|common|clip|gguf)_\w+:( |$)|` +
		`(print_info|load_tensors|load_backend|sched_reserve|graph_reserve|system_info): |(srv|slot) +\w+: |build *: b?\d+)`)
	// furniture is too like a model's words to show that a text is a session, and is known only within one.
	furniture = regexp.MustCompile(`^((main|load|sampling|sampler( \w+)?|Reverse prompt|warning|version):( |$)|(model|modalities) +: |` +
		`\t\w+ = [-\d.]+,|  Device \d+: |  /[a-z]+ .*  \w|Loading model\.\.\.|[ ▄█▀]*[▄█▀] [ ▄█▀]*$|\.{20,}$|Log (start|end)$|Exiting\.\.\.$|Interrupted by user$|` +
		` - (Press|To return|If you want|Not using) |(load|prompt eval|eval) (duration|count|rate): +\d|Set '\w+' mode\.$|Use Ctrl \+ d)`)
	thinkingMark = regexp.MustCompile(`^(\[(Start|End) thinking\]|Thinking\.\.\.|\.\.\.done thinking\.)$`)

	shellPrompt = regexp.MustCompile(`^(\([\w.-]+\) )?(\$|\[?[\w.-]+@[\w.-]+[: ][^$#%]{0,80}[$#%]|(PS )?[A-Z]:\\[^>]{0,120}>)( |$|\w)`)
	modelCall   = regexp.MustCompile(`\bollama(\.exe)? run |\bllama-(cli|completion|run|simple)\b|[/\\]main(\.exe)? .*-m `)
	quotedWords = regexp.MustCompile(`"([^"]+)"|'([^']+)'`)
	chatPrompt  = regexp.MustCompile(`^(>>>|>)( |$)`)
	noQuestion  = regexp.MustCompile(`^(/[a-z?]|Send a message|EOF by user|$)`)
)

// readTerminal reads a model's own text, or the replies in a copy of a terminal. What is not known to be a program's
// own line is judged, so that a mistake here hides nothing.
func readTerminal(text string, firstLine int) []output {
	whole := plainOutput(endOfText.ReplaceAllString(text, ""))
	lines := strings.Split(text, "\n")
	s := session{certain: isSession(lines), due: true}
	if !s.certain && !opensWithPrompt(lines) {
		return []output{whole}
	}
	s.ollama = slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, ">>>") })
	s.footed = strings.Contains(text, "\n[ Prompt: ")
	for i, line := range lines {
		if at := perf.FindStringIndex(line); at != nil && at[0] > 0 {
			s.read(line[:at[0]], firstLine+i)
			line = line[at[0]:]
		}
		s.read(line, firstLine+i)
	}
	s.close(true)
	switch {
	case len(s.replies) == 0 && !s.certain:
		return []output{whole}
	case len(s.replies) == 0:
		return []output{{asides: s.asides, unread: errors.New("it holds a program's log, and no reply of a model")}}
	case len(s.replies) == 1:
		s.replies[0].place = ""
	}
	if !s.certain {
		// It may be a model that talks to itself, and goes round.
		s.asides = append(s.asides, aside{"the text as a whole", whole.content})
	}
	return withAsides(s.replies, s.asides...)
}

// isSession looks outside code blocks, where a model may well quote a log.
func isSession(lines []string) bool {
	quoting := false
	for _, line := range lines {
		quoting = quoting != strings.HasPrefix(line, "```")
		if !quoting && (header.MatchString(line) || logLine.MatchString(line) || footer.MatchString(line) || perf.MatchString(line) ||
			strings.HasPrefix(line, ">>> Send a message") || shellPrompt.MatchString(line) && modelCall.MatchString(line)) {
			return true
		}
	}
	return false
}

func opensWithPrompt(lines []string) bool {
	i := slices.IndexFunc(lines, func(line string) bool { return strings.TrimSpace(line) != "" })
	return i >= 0 && (chatPrompt.MatchString(lines[i]) || shellPrompt.MatchString(lines[i]))
}

// A session parts a terminal's lines into replies, which follow a question or come before a footer, and asides.
type session struct {
	certain bool // a known program wrote some of it
	ollama  bool // its prompt is >>>, so that > is a quotation
	footed  bool // every reply ends in a footer, so no prompt comes within one

	replies []output
	asides  []aside

	question string
	asked    bool // the question was put at a chat prompt
	due      bool // what comes now is a reply
	quoting  bool // in a code block of the reply
	start    int
	lines    []string
}

func (s *session) read(line string, number int) {
	// A terminal may pad its lines.
	bare, inReply := strings.TrimRight(line, " \t"), s.quoting || s.footed && s.asked
	switch prompt := chatPrompt.FindString(line); {
	case footer.MatchString(line):
		s.answerIsDue()
		s.close(true)
	case header.MatchString(bare):
		s.close(false)
		s.due = true
	case logLine.MatchString(line), s.certain && !s.asked && furniture.MatchString(bare):
		if len(s.lines) > 0 || s.start == 0 && !s.asked {
			s.close(false)
		}
	case thinkingMark.MatchString(bare), len(s.lines) == 0 && bare == "":
	case !inReply && prompt != "" && s.ollama == strings.HasPrefix(prompt, ">>>"):
		s.ask(strings.TrimSpace(line[len(prompt):]), number)
	case !inReply && shellPrompt.MatchString(line):
		s.close(true)
		s.question, s.due = strings.Join(quotedWords.FindAllString(line, -1), " "), true
		s.asides = append(s.asides, aside{fmt.Sprintf("line %d", number), line})
	default:
		if len(s.lines) == 0 && !s.asked {
			s.start = number
		}
		s.lines, s.quoting = append(s.lines, line), s.quoting != strings.HasPrefix(line, "```")
	}
}

func (s *session) ask(question string, number int) {
	s.close(true)
	if noQuestion.MatchString(question) {
		s.due = question == ""
		return
	}
	s.question, s.asked, s.due, s.start = question, true, true, number
	// Where the question was piped in, this line holds the reply.
	s.asides = append(s.asides, aside{fmt.Sprintf("line %d", number), question})
}

// answerIsDue notes a question that a program has finished with, and that got no reply.
func (s *session) answerIsDue() {
	if s.asked && len(s.lines) == 0 && (s.footed || s.ollama) {
		s.replies = append(s.replies, output{place: fmt.Sprintf(":%d", s.start), prompt: s.question})
	}
}

// close ends the lines gathered so far. They are a reply if one was due, or if what ends them would end a reply.
func (s *session) close(asReply bool) {
	text := endOfText.ReplaceAllString(strings.Join(s.lines, "\n"), "")
	switch {
	case len(s.lines) == 0:
	case s.due || asReply:
		o := plainOutput(strings.TrimSuffix(text, "\n"))
		o.place, o.prompt = fmt.Sprintf(":%d", s.start), s.question
		s.replies, s.question = append(s.replies, o), ""
	default:
		s.asides = append(s.asides, aside{fmt.Sprintf("line %d", s.start), text})
	}
	s.lines, s.asked, s.due, s.quoting = nil, false, false, false
}
