package writeup

import (
	"os"
	"regexp"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/llamaqual/llamaqual/engine/cache"
	"github.com/llamaqual/llamaqual/results/report"
)

// aroundHome splits text at the home folder, which a script takes from its own user.
func aroundHome(text string) []string {
	home, err := os.UserHomeDir()
	if err != nil || len(home) < 2 {
		return []string{text}
	}
	const mark = "\x00" // No argument or variable can hold it.
	return strings.Split(regexp.MustCompile(regexp.QuoteMeta(home)+`([/\\:;]|$)`).ReplaceAllString(text, mark+"$1"), mark)
}

func shellWord(text string) string {
	parts := aroundHome(text)
	for i, part := range parts {
		if part != "" || text == "" {
			parts[i] = shellescape.Quote(part)
		}
	}
	return strings.Join(parts, `"$HOME"`)
}

// PowerShell ends a quotation at a typographic quote too.
var powerShellQuote = regexp.MustCompile(`['‘’‚‛]`)

func powerShellWord(text string) string {
	parts := aroundHome(text)
	for i, part := range parts {
		parts[i] = "'" + powerShellQuote.ReplaceAllString(part, "$0$0") + "'"
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return "(" + strings.Join(parts, " + $HOME + ") + ")"
}

// fenced returns text as a Markdown block that nothing in it can end.
func fenced(text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + "text\n" + plainLines(strings.TrimSpace(text)) + "\n" + fence
}

// code returns text as a span of Markdown that nothing in it can end, nor the table's cell around it.
func code(text string) string {
	text, ticks := report.Plain(strings.TrimSpace(text)), "`"
	if text == "" {
		return ""
	}
	for strings.Contains(text, ticks) {
		ticks += "`"
	}
	if len(ticks) > 1 {
		text = " " + text + " "
	}
	return ticks + strings.ReplaceAll(text, "|", `\|`) + ticks
}

func plainLines(text string) string {
	return report.PlainLines(strings.ReplaceAll(text, "\r\n", "\n"))
}

var anyHome = regexp.MustCompile(`(?i)(/home/|/Users/|[a-z]:\\Users\\)[^/\\\s'"]+`)

// newScrubber returns a function that takes the cache's folder, home folders, this machine's name and the given one out of a text.
func newScrubber(host string) func(string) string {
	own, _ := os.Hostname() // A name that is unknown is in no text.
	var names []string
	for _, name := range []string{host, own} {
		if short, _, _ := strings.Cut(name, "."); short != "" && short != "localhost" {
			names = append(names, regexp.QuoteMeta(name), regexp.QuoteMeta(short))
		}
	}
	hosts := regexp.MustCompile(`(?i)\b(` + strings.Join(names, "|") + `)\b`)
	return func(text string) string {
		if dir, err := cache.Dir(); err == nil {
			text = strings.ReplaceAll(text, dir, "[cache]")
		}
		if text = anyHome.ReplaceAllString(strings.Join(aroundHome(text), "~"), "~"); names == nil {
			return text
		}
		return hosts.ReplaceAllString(text, "[host]")
	}
}
