package writeup

import (
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestShellWordsStayText(t *testing.T) {
	t.Setenv("HOME", "/home/robin")
	pieces := []string{"'", `"`, " ", "\n", "$HOME", "`id`", "$(id)", `\`, "*", ";", "~", "é", "a", "-", "/home/robin/", "/home/robinson", "#"}
	dice, words, line := rand.New(rand.NewPCG(4, 4)), make([]string, 300), `printf '%s\0'`
	for i := range words {
		for range dice.IntN(6) {
			words[i] += pieces[dice.IntN(len(pieces))]
		}
		line += " " + shellWord(words[i])
	}
	out, err := exec.Command("sh", "-c", line).Output()
	if got := strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00"); err != nil || !slices.Equal(got, words) {
		t.Errorf("%v: got %q, want %q", err, got, words)
	}
	if strings.Contains(line, "/home/robin/") {
		t.Error("the home folder is spelled out")
	}
}

func TestTextIsMadeFitToPost(t *testing.T) {
	t.Setenv("HOME", "/data/robin")
	for _, test := range [][2]string{
		{powerShellWord("it's ‘$x’"), `'it''s ‘‘$x’’'`},
		{powerShellWord("/data/robin/m.gguf"), `('' + $HOME + '/m.gguf')`},
		{newScrubber("rig7.example.org")(`RIG7 rig7.example.org rig77 /data/robin/a /home/kim/b C:\Users\kim\c`), `[host] [host] rig77 ~/a ~/b ~\c`},
		{fenced("a\n```\n\x1b[2J"), "````text\na\n```\n\\x1b[2J\n````"},
		{code("a|b\n<img>`"), "`` a\\|b\\n<img>` ``"},
		{shellLine([]string{"env", "A;touch x=$(id)\n"}), `env 'A;touch x=$(id)\n'`},
		{telling("ABCD EFGH\nIJKL", "", func(piece string) bool { return piece == "IJKL" }), "IJKL"},
		{strings.Join(withoutSecrets([]string{"--api-key", "[hidden]", "--swa-full", "--token=[hidden]", "-t", "1"}), " "), "--swa-full -t 1"},
		{telling("ABC\nRWKXIJ HMLQYV \"x\"", "RWKXIJ", nil), "RWKXIJ HMLQYV"},
		{telling("the same", "the same", nil), ""},
	} {
		if test[0] != test[1] {
			t.Errorf("got %q, want %q", test[0], test[1])
		}
	}
}
