// Package enginelog reads the lines around a benchmark's rows: where each
// process begins, what it ran on, and how it failed.
package enginelog

import (
	"regexp"
	"strings"

	"github.com/llamaqual/llamaqual/results"
)

// A Kind is what a line is to the reader of the rows.
type Kind int

// The kinds. Closing is the line with which llama-bench ends a table.
const (
	Other Kind = iota
	Header
	Row
	Closing
)

// A Process is the stretch of a log that one command printed.
type Process struct {
	// Last is the number of its last line, counting from 1.
	Last int
	// Title is what a person wrote above it, if anything.
	Title                 string
	Backend               string
	GPUs                  []string
	Model, Commit, Number string
	HasHeader, EndsInRow  bool
	// Failure is nil unless a line tells of one.
	Failure *results.Finding

	hasRows, closed bool
	cause           *cause
	// hint is the first complaint, which explains a failure without being one.
	hint string
	tail []string
}

// longestLine is more than any message of an engine's takes. Longer lines are rows, or quote a prompt.
const longestLine = 600

// Split returns the processes in the lines, of which there is at least one.
func Split(lines []string, kinds []Kind) []Process {
	all := []Process{{}}
	title := ""
	for i, line := range lines {
		line = strings.TrimSpace(line)
		p := &all[len(all)-1]
		said := read(line, kinds[i])
		if p.endsBefore(said, kinds[i], title) {
			all = append(all, Process{})
			p = &all[len(all)-1]
		}
		switch {
		case kinds[i] != Other || said.backend != "" || said.cause != nil:
			if !p.hasRows && p.Title == "" {
				p.Title = title
			}
			title = ""
		case (i == 0 || blank.MatchString(lines[i-1]) || kinds[i-1] != Other) && isTitle(line):
			title = strings.Trim(titleMarks.ReplaceAllString(line, ""), " :")
		}
		p.take(line, kinds[i], said)
		p.Last = i + 1
	}
	for i := range all {
		all[i].conclude()
	}
	return all
}

var (
	blank      = regexp.MustCompile("^[\\s`~]*$")
	titleMarks = regexp.MustCompile("^#+ |[*`]|</?\\w+>")
	notATitle  = regexp.MustCompile("^(?:```|~~~|[|/$.{\\[\\]]|\\w+_\\w+:|main: |Device |</?details>$|[-=_*]+$)| = ")
)

func isTitle(line string) bool { return line != "" && len(line) <= 80 && !notATitle.MatchString(line) }

// A saying is what one line tells.
type saying struct {
	backend, gpu, model string
	build               []string
	cause               *cause
}

var (
	greeting  = regexp.MustCompile(`(?i)\bggml_\w+: found \d+ (\w+) devices`)
	cudaGPU   = regexp.MustCompile(`\bDevice \d+: (.+?), (?:compute capability|gfx)`)
	vulkanGPU = regexp.MustCompile(`\bggml_vulkan: \d+ = (.+?) \| uma`)
	modelPath = regexp.MustCompile(`(?i)(?:(?:load(?:ing)?|with) model '|tensors from |(?:^|\s)(?:-m|--model) +["']?)([^'"]+?\.gguf)\b`)
	buildInfo = regexp.MustCompile(`\bbuild(?:: | = )(\d+) \(([0-9a-f]{7,})\)|\bbuild_info: b(\d+)-([0-9a-f]{7,})`)
)

func read(line string, kind Kind) (s saying) {
	if kind != Other || len(line) > longestLine {
		return s
	}
	// Each pattern waits for a word, as they are slow on a long log.
	find := func(word string, pattern *regexp.Regexp) []string {
		if strings.Contains(line, word) {
			if m := pattern.FindStringSubmatch(line); m != nil {
				return m[1:]
			}
		}
		return []string{""}
	}
	s.backend, s.model, s.build = find(" devices", greeting)[0], find(".gguf", modelPath)[0], find("build", buildInfo)
	s.gpu = find("Device ", cudaGPU)[0] + find("ggml_vulkan", vulkanGPU)[0]
	s.cause = causeOf(line)
	return s
}

// endsBefore reports whether a line belongs to the next process. A header can follow its process's error, as the two streams are buffered apart.
func (p *Process) endsBefore(s saying, kind Kind, title string) bool {
	used := p.hasRows || p.cause != nil
	switch {
	case s.backend != "":
		return used || s.backend == p.Backend
	case kind == Header:
		return p.hasRows || p.cause != nil && (p.HasHeader || p.cause.check != checkLoad)
	case kind == Row:
		return p.closed || p.cause != nil && !p.HasHeader
	case s.cause != nil:
		return used && title != "" || s.cause.check == checkLoad && (p.closed || p.HasHeader && p.cause != nil && s.model != "" && s.model != p.Model)
	}
	return false
}

func (p *Process) take(line string, kind Kind, s saying) {
	if line == "" {
		return
	}
	p.HasHeader, p.hasRows, p.closed = p.HasHeader || kind == Header, p.hasRows || kind == Row, p.closed || kind == Closing && p.hasRows
	p.EndsInRow = kind == Row
	if s.backend != "" && p.Backend == "" {
		p.Backend = s.backend
	}
	if s.gpu != "" {
		p.GPUs = append(p.GPUs, s.gpu)
	}
	// A server names its draft model and its projector after the model.
	if s.model != "" && (p.Model == "" || s.cause != nil) {
		p.Model = s.model
	}
	if len(s.build) > 1 {
		p.Number, p.Commit = s.build[0]+s.build[2], s.build[1]+s.build[3]
	}
	p.weigh(line, kind, s.cause)
}
