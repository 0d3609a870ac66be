package writeup

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/llamaqual/llamaqual/engine/cache"
	"github.com/llamaqual/llamaqual/results/report"
)

// ownHome is empty if the user has no folder of their own.
func ownHome() string {
	if home, err := os.UserHomeDir(); err == nil && len(home) > 1 {
		return filepath.Clean(home)
	}
	return ""
}

// aroundHome splits text at the home folder, which a script takes from its own user.
func aroundHome(text string) []string {
	home := ownHome()
	if home == "" {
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

const (
	// pathStart is what may stand before an absolute path: no part of a longer one, unless it is a scheme, a flag, an escape or a colour.
	pathStart = `^|[^\pL\pN_./\\~-]|://|(?:^|\s)-[a-zA-Z]|\\[nt]|\x1b\[[\d;]*m`
	// homesFolder is where systems keep their users' folders, also as seen from a container or from WSL.
	homesFolder = `(?i:(?:/run/host)?(?:/var|/usr|/export)?/home/|(?:/mnt/[a-z]|/cygdrive/[a-z]|/[a-z]|/System/Volumes/Data)?/Users/|[a-z]:\\+Users\\+)`
	nameLetter  = `[^/\\\s'":;,)\]]`
)

var someonesHome = regexp.MustCompile(`^` + homesFolder + nameLetter)

// replaceHomes replaces each home folder that starts a path, be it this user's or another's.
func replaceHomes(text, with string) string {
	own, starts := ownHome(), homesFolder
	if own != "" {
		starts = regexp.QuoteMeta(own) + "|" + starts
	}
	home := regexp.MustCompile(`(` + pathStart + `)((?:` + starts + `)` + nameLetter + `*)`)
	var b strings.Builder
	done := 0
	for _, at := range home.FindAllStringSubmatchIndex(text, -1) {
		if folder := text[at[4]:at[5]]; strings.TrimRight(folder, ".") == own || someonesHome.MatchString(folder) {
			b.WriteString(text[done:at[4]] + with)
			done = at[5]
		}
	}
	return b.String() + text[done:]
}

// withoutUser takes this user's name out of a path that only holds the home folder, such as a backup's.
func withoutUser(text string) string {
	if parent, _ := filepath.Split(ownHome()); len(parent) > 1 {
		return strings.Join(aroundHome(text), parent+"[user]")
	}
	return text
}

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
		if text = withoutUser(replaceHomes(text, "~")); names == nil {
			return text
		}
		return hosts.ReplaceAllString(text, "[host]")
	}
}
