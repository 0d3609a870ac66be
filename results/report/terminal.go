package report

import (
	"io"
	"os"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"
	"golang.org/x/term"
)

// TerminalWidth returns the number of columns of w, or 0 if it is no terminal.
func TerminalWidth(w io.Writer) int {
	f, ok := w.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return 0
	}
	width, _, _ := term.GetSize(int(f.Fd()))
	return max(0, width)
}

// Table lays out rows of text to fit w, leaving out any column that is empty. The first column may become headings.
func Table(w io.Writer, header []string, rows [][]string) string {
	return textGrid(header, rows).terminal(TerminalWidth(w))
}

// Records is Table for a few rows with many columns. If they do not fit w, each row becomes a list under its first value.
func Records(w io.Writer, header []string, rows [][]string) string {
	s, g := screenFor(w), textGrid(header, rows)
	if g.layout().fits(s.width) {
		return g.terminal(s.width)
	}
	room := widest(header[1:])
	for _, row := range rows {
		s.say("", row[0])
		for i, value := range row[1:] {
			if value != "" {
				s.say("  "+text.Pad(header[1+i], room+2, ' '), value)
			}
		}
	}
	return strings.TrimSuffix(s.String(), "\n")
}

func textGrid(header []string, rows [][]string) *grid {
	g := &grid{keys: 1}
	for _, title := range header {
		g.columns = append(g.columns, column{title: title})
	}
	for _, row := range rows {
		g.rows = append(g.rows, slices.Clone(row))
	}
	g.dropEmptyColumns()
	return g
}

// Wrap is Plain for a sentence. If w is a terminal, it also breaks the line between words, with a hanging indent.
func Wrap(w io.Writer, line string) string {
	s, words := screenFor(w), strings.TrimLeft(line, " ")
	s.say(line[:len(line)-len(words)], words)
	return strings.TrimSuffix(s.String(), "\n")
}

// A screen collects plain text for a terminal of some width. At width 0 it breaks no line.
type screen struct {
	strings.Builder
	width int
}

func screenFor(w io.Writer) *screen { return &screen{width: TerminalWidth(w)} }

// onScreen makes a format of a function that draws a value.
func onScreen[T any](draw func(*screen, T)) func(io.Writer, T) error {
	return func(w io.Writer, value T) error {
		s := screenFor(w)
		draw(s, value)
		_, err := io.WriteString(w, s.String())
		return err
	}
}

// say adds a sentence. Its further lines start where the first does after a label, and a little deeper after a mere indent.
func (s *screen) say(lead, sentence string) {
	lead, sentence = Plain(lead), Plain(sentence)
	hang := widthOf(lead)
	if strings.TrimSpace(lead) == "" {
		hang += 2
	}
	if s.width >= hang+narrowest && widthOf(lead+sentence) > s.width {
		sentence = strings.ReplaceAll(wrap(sentence, s.width-hang), "\n", "\n"+strings.Repeat(" ", hang))
	}
	s.WriteString(lead + sentence + "\n")
}

// verbatim adds a line that is to be copied, or whose spaces matter.
func (s *screen) verbatim(line string) { s.WriteString(Plain(line) + "\n") }

func (s *screen) gap() { s.WriteString("\n") }

func (s *screen) table(g *grid) { s.WriteString(g.terminal(s.width) + "\n") }

func (s *screen) section(part *section) {
	s.gap()
	s.say("", part.title)
	for _, line := range part.lines {
		s.say("  ", line)
	}
}

// wrap breaks text between words, without the padding that the library leaves at the ends of lines.
func wrap(s string, width int) string {
	lines := strings.Split(text.WrapSoft(s, width), "\n")
	for i := 0; i < len(lines) && len(lines) > 1; i++ {
		lines[i] = strings.TrimRight(lines[i], " ")
	}
	return strings.Join(lines, "\n")
}

func widthOf(s string) int { return text.StringWidthWithoutEscSequences(s) }

func widest(texts []string) (width int) {
	for _, s := range texts {
		width = max(width, widthOf(s))
	}
	return width
}
