package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/llamaqual/llamaqual/engine/enginetest"
)

const root = "../.."

var codeBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```")

// manual returns each page's text by its path.
func manual(t *testing.T) map[string]string {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	guides, _ := filepath.Glob(filepath.Join(root, "docs", "guides", "*.md"))
	pages := map[string]string{}
	for _, path := range slices.Concat(paths, guides, []string{filepath.Join(root, "README.md")}) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages[path] = string(text)
	}
	return pages
}

// readersFolder makes the builds, models and runs that the manual's examples name.
// A folder called latest wins over that name, so no example asks GitHub.
func readersFolder(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	self, _ := os.Executable()
	plan := quick + "baseline = \"release\"\nslower = \"99%\"\n" + build(t, "release", "b9222") + build(t, "nightly", "b9222") +
		"\n[[model]]\nbuiltin = \"probe\"\nquants = [\"F16\", \"Q8_0\"]\n" + lengths(32)
	shell(t, dir, `set -e
		mkdir bin builds models runs nights fleet; ln -s "$1" bin/llamaqual; ln -s "$2/bin/llama-server" "$2/bin/llama-quantize" bin
		for name in release nightly rocm vulkan b9000 b9100 b9200; do ln -s "$2" builds/$name; done; ln -s "$2" latest
		llamaqual probe-model --out models/gemma-F16.gguf; cp models/gemma-F16.gguf models/gemma-Q4_0.gguf
		llamaqual run "$3" --out runs/tonight; llamaqual run "$3" --shard 1/1 --out shards/tonight/1
		for name in runs/bug runs/monday runs/tuesday nights/monday fleet/a fleet/b; do cp -r runs/tonight $name; done
		llamaqual soak --for 1s --memory 16MiB --build builds/nightly --out soaks/node1; cp -r soaks/node1 soaks/tonight
		sed -i 's/"host": ".*"/"host": "other"/' fleet/b/manifest.json
		llamaqual report runs/tonight --format llama-bench-md >old.md; llamaqual report runs/tonight --format llama-bench-json >new.json
		mkdir logs; for name in rocm vulkan; do sed '/^build:/q' old.md >logs/gemma__${name}__fa1.log; done
		echo 'Hello there.' >reply.txt; cp "$3" plan.toml`, self, enginetest.Build(t, "b9222"), writeFile(t, "plan.toml", plan))
	return dir
}

func shell(t *testing.T, dir, script string, args ...string) {
	t.Helper()
	cmd := exec.Command("sh", append([]string{"-c", script, "sh"}, args...)...)
	// The examples prune their cache, so it must not be the other tests'.
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "PATH="+dir+"/bin:"+os.Getenv("PATH"), "LLAMAQUAL_CACHE="+dir+"/cache", "TONIGHT="+dir+"/builds/nightly")
	if o := finish(t, cmd); o.code != 0 {
		t.Errorf("%s %v: %s", script, args, o)
	}
}

// briefly cuts a run down to a second or two on the CPU. Each is also checked as written, as far as its engine commands.
const briefly = "--ngl 0 --prompt 32 --gen 8 -r 1 --workloads none --slower 99% "

// scaledDown keeps an example to seconds. The selftest has tests of its own.
var scaledDown = strings.NewReplacer(
	"llamaqual run ", "llamaqual run "+briefly, " --ngl 0,50%,all --prompt 512,8192", "", "gguf --out runs/tonight", "gguf --out runs/another",
	" --prompt 256 --gen 32 --workloads none --out runs/bug", "",
	" --for 8h --max-temperature 85 --out soaks/tonight", " --for 1s --memory 16MiB",
	" --prompt 512 --users 1,4,16", " --users 1,2", " --prompt 512 --speculation", " --speculation",
	"llamaqual selftest ", "llamaqual selftest --dry-run ", "shards/tonight/2", "shards/another/2",
	"-p 512 -n 128 -d 0,4096", "-p 32 -n 8 -d 0,64 -r 1 -t 1", "llamaqual init", "llamaqual init --out new.toml",
	// The runs' speeds are single samples from a busy machine, and must not decide this test.
	"llamaqual compare ", "llamaqual compare --slower 99% ",
)

func TestTheManualsExamplesRun(t *testing.T) {
	t.Parallel()
	dir := readersFolder(t)
	var commands, plans []string
	for _, page := range manual(t) {
		for _, block := range codeBlock.FindAllStringSubmatch(page, -1) {
			if block[1] == "toml" {
				plans = append(plans, block[2])
			}
			for line := range strings.Lines(block[2]) {
				if strings.HasPrefix(line, "llamaqual ") && block[1] != "text" {
					commands = append(commands, line)
				}
			}
		}
	}
	example, err := os.ReadFile(filepath.Join(root, "docs", "examples", "nightly.toml"))
	if err != nil || len(commands) < 20 || len(plans) < 5 {
		t.Fatalf("found %d commands and %d plans: %v", len(commands), len(plans), err)
	}
	for _, plan := range append(plans, string(example)) {
		flags := ""
		if !strings.Contains(plan, "[[build]]") {
			flags = " --build builds/release --build builds/nightly -m 'models/*.gguf'"
		}
		shell(t, dir, `printf %s "$1" >example.toml && llamaqual run example.toml --dry-run`+flags+" && llamaqual run example.toml "+briefly+flags, plan)
	}
	slices.Sort(commands)
	for _, command := range slices.Compact(commands) {
		if rest, ok := strings.CutPrefix(command, "llamaqual run "); ok {
			shell(t, dir, "llamaqual run --dry-run "+rest)
		}
		shell(t, dir, scaledDown.Replace(command))
	}
}

var (
	link       = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInSlugs = regexp.MustCompile(`[^\w -]`)
)

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	pages := manual(t)
	for path, page := range pages {
		for _, m := range link.FindAllStringSubmatch(page, -1) {
			target := path
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(path), m[1])
			}
			_, err := os.Stat(target)
			if err != nil || m[2] != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(pages[target], -1), func(h []string) bool {
				return strings.ReplaceAll(notInSlugs.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == m[2]
			}) {
				t.Errorf("%s links to %s", path, m[0])
			}
		}
	}
}

func TestEachCommandsHelpHasAnExampleAndFits(t *testing.T) {
	t.Parallel()
	for _, command := range newParser(console{}).Model.Children {
		if command.Name != "completion" {
			help := llamaqual(t, 0, command.Name, "--help").stdout
			_, after, _ := strings.Cut(help, "Examples:")
			wantText(t, after, "llamaqual "+command.Name)
			if wide := regexp.MustCompile(`.{81,}`).FindAllString(help, -1); wide != nil {
				t.Errorf("the help of %s does not fit 80 columns: %q", command.Name, wide)
			}
		}
	}
	cmd := program(t)
	cmd.Env = append(cmd.Env, "COMP_LINE=llamaqual run --flash")
	wantText(t, finish(t, cmd).stdout, "--flash-attn")
}
