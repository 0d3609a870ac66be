package report

import (
	"context"
	"encoding/json"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"
)

// harness shows the pages in frames and writes down what the browser made of each.
const harness = `<!DOCTYPE html><link rel="icon" href="data:,">
<iframe src="/clean" width="1200"></iframe><iframe src="/failing" width="1200"></iframe>
<iframe src="/failing" width="360"></iframe><iframe src="/hostile" width="360"></iframe>
<output></output>
<script>
onload = () => document.querySelector("output").textContent = JSON.stringify([...document.querySelectorAll("iframe")].map(frame => {
  const page = frame.contentDocument, all = selector => [...page.querySelectorAll(selector)];
  const output = page.querySelector(".output"), reference = page.querySelector(".reference");
  return {
    Text: page.body.innerText,
    Overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth,
    Foreign: all("script, img, link, iframe, [src], [href]:not([href^='#'])").length,
    Cells: all(".matrix .verdict").length,
    Links: all(".matrix a").filter(a => page.querySelector(a.hash)).length,
    Points: all("figure circle").filter(c => c.getBoundingClientRect().width > 0).length,
    Output: output?.textContent,
    Beside: !!output && output.offsetTop == reference.offsetTop,
  };
}));
</script>`

type rendering struct {
	Text, Output                  string
	Overflows, Beside             bool
	Foreign, Cells, Links, Points int
}

// render serves the pages, and returns what the one at / writes in its output element.
func render[T any](t *testing.T, pages map[string]string) T {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page, ok := pages[r.URL.Path]
		if !ok {
			t.Errorf("a page asked for %s", r.URL)
		}
		w.Header().Set("Content-Type", "text/html")
		_, _ = io.WriteString(w, page)
	}))
	defer server.Close()
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--user-data-dir=" + t.TempDir(), "--dump-dom", server.URL,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	var log strings.Builder
	if _, err := exec.LookPath("chromium"); err != nil && os.Getenv("CI") == "" {
		t.Skip("there is no chromium on PATH; .ci/run installs it")
	}
	cmd := exec.CommandContext(ctx, "chromium", args...)
	cmd.Stderr, cmd.WaitDelay = &log, 10*time.Second
	dom, err := cmd.Output()
	found := regexp.MustCompile(`(?s)<output>(.+?)</output>`).FindSubmatch(dom)
	if err != nil || found == nil {
		t.Fatalf("chromium: %v\n%s", err, log.String())
	}
	var seen T
	if err := json.Unmarshal([]byte(html.UnescapeString(string(found[1]))), &seen); err != nil {
		t.Fatal(err)
	}
	return seen
}

func TestPageInChromium(t *testing.T) {
	seen := render[[]rendering](t, map[string]string{
		"/": harness, "/clean": written(t, cleanRun(), "html"), "/failing": written(t, failingRun(), "html"), "/hostile": written(t, hostileRun(), "html"),
	})
	output := PlainLines(hostile)
	// Each cell with a speed is a point in four charts.
	for i, want := range []rendering{
		{Text: "Verdict: qualified", Cells: 12, Points: 48},
		{Text: "Verdict: rejected", Cells: 12, Points: 36, Links: 3, Output: output, Beside: true},
		{Text: "Verdict: rejected", Cells: 12, Points: 36, Links: 3, Output: output},
		{Text: "Verdict: rejected", Cells: 12, Points: 36, Links: 3, Output: output},
	} {
		got := seen[i]
		if got.Text, _, _ = strings.Cut(got.Text, "\n"); got != want {
			t.Errorf("frame %d: got %+v, want %+v", i+1, got, want)
		}
	}
	mustHave(t, seen[1].Text, "ROCm0 runtime 7.0 7.1", "GPU mean W throttled", "Example GPU 212 power",
		"Reference the ferry left at dawn", "memory access fault", "The GPU was shared.", "pp (77777 ±2%)")
}
