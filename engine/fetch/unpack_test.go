package fetch

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// An entry's text is its content, or a link's target.
type entry struct {
	name, text string
	mode       fs.FileMode
}

const (
	symlink  = fs.ModeSymlink | 0o777
	hardLink = fs.ModeIrregular
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}

func tarOf(t *testing.T, entries ...entry) []byte {
	var data bytes.Buffer
	stream := gzip.NewWriter(&data)
	archive := tar.NewWriter(stream)
	for _, e := range entries {
		header := &tar.Header{Name: e.name, Mode: int64(e.mode.Perm()), Size: int64(len(e.text))}
		if kind, ok := map[fs.FileMode]byte{symlink: tar.TypeSymlink, hardLink: tar.TypeLink}[e.mode]; ok {
			header.Typeflag, header.Linkname, header.Size, e.text = kind, e.text, 0, ""
		}
		must(t, archive.WriteHeader(header))
		_, err := io.WriteString(archive, e.text)
		must(t, err)
	}
	must(t, archive.Close())
	must(t, stream.Close())
	return data.Bytes()
}

func zipOf(t *testing.T, entries ...entry) []byte {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for _, e := range entries {
		header := &zip.FileHeader{Name: e.name, Method: zip.Deflate}
		header.SetMode(e.mode)
		w, err := archive.CreateHeader(header)
		must(t, err)
		_, err = io.WriteString(w, e.text)
		must(t, err)
	}
	must(t, archive.Close())
	return data.Bytes()
}

var packers = map[string]func(*testing.T, ...entry) []byte{"b1.tar.gz": tarOf, "b1.ZIP": zipOf}

func newClient(t *testing.T) *Client {
	t.Setenv("LLAMAQUAL_CACHE", t.TempDir())
	t.Setenv("HF_TOKEN", "")
	return &Client{pause: 1}
}

func saved(t *testing.T, name string, data []byte) string {
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, data, 0o644))
	return path
}

func wantContent(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s has %.40q (%v), want %.40q", path, got, err, want)
	}
}

func TestArchiveKeepsModesAndLinks(t *testing.T) {
	for name, pack := range packers {
		server, _, err := newClient(t).Build(t.Context(), saved(t, name, pack(t,
			entry{"./a/b/c/deeper/" + serverName(), "wrong", 0o755},
			entry{"./a/b/c/libllama.so", "libllama.so.0", symlink},
			entry{"./a/b/c/libllama.so.0", "../lib/libllama.so.0.1", symlink},
			entry{"./a/b/lib/libllama.so.0.1", "library", 0o644},
			entry{"./a/b/c/tool", "tool", 0o755},
			entry{"./a/b/c/" + serverName(), "server", 0o644},
		)), "")
		must(t, err)
		dir := filepath.Dir(server)
		wantContent(t, server, "server")
		wantContent(t, filepath.Join(dir, "libllama.so"), "library")
		for file, want := range map[string]fs.FileMode{"libllama.so": fs.ModeSymlink | 0o100, "tool": 0o100, "../lib/libllama.so.0.1": 0} {
			if info, err := os.Lstat(filepath.Join(dir, file)); err != nil || info.Mode()&(fs.ModeSymlink|0o100) != want {
				t.Errorf("%s: %s is %v (%v)", name, file, info, err)
			}
		}
	}
}

func TestHardLinksAndBackslashes(t *testing.T) {
	for _, data := range [][]byte{
		tarOf(t, entry{"first", "server", 0o755}, entry{"bin/" + serverName(), "first", hardLink}),
		zipOf(t, entry{`bin\`, "", 0o644}, entry{`bin\` + serverName(), "server", 0o644}),
	} {
		server, _, err := newClient(t).Build(t.Context(), saved(t, "b.zip", data), "")
		must(t, err)
		wantContent(t, server, "server")
	}
}

func TestArchiveStaysInItsFolder(t *testing.T) {
	around := t.TempDir()
	kept := filepath.Join(around, "kept")
	must(t, os.WriteFile(kept, []byte("mine"), 0o644))
	archives := [][]byte{tarOf(t, entry{"link", "../kept", hardLink}, entry{"link", "x", 0o644})}
	for _, entries := range [][]entry{
		{{"../kept", "x", 0o644}},
		{{"a/../../kept", "x", 0o644}},
		{{kept, "x", 0o644}},
		{{"link", kept, symlink}},
		{{"link", "../absent", symlink}},
		{{"link", "..", symlink}, {"link/kept", "x", 0o644}},
		{{"a/up", "..", symlink}, {"link", "a/up/../kept", symlink}},
	} {
		archives = append(archives, tarOf(t, entries...), zipOf(t, entries...))
	}
	for _, data := range archives {
		dir := filepath.Join(around, "build")
		wantError(t, unpack(t.Context(), saved(t, "a", data), dir, standardLimits), "leads outside its folder")
		must(t, os.RemoveAll(dir))
	}
	wantContent(t, kept, "mine")
	if left, _ := os.ReadDir(around); len(left) != 1 {
		t.Errorf("the folder has %v", left)
	}
}

func TestArchiveRefusals(t *testing.T) {
	for name, pack := range packers {
		data := pack(t, entry{serverName(), strings.Repeat("x", 600), 0o755}, entry{"b", strings.Repeat("y", 600), 0o644})
		path := saved(t, name, data)
		wantError(t, unpack(t.Context(), path, filepath.Join(t.TempDir(), "a"), limits{1000, 10}), "unpacks to more than the limit")
		wantError(t, unpack(t.Context(), path, filepath.Join(t.TempDir(), "a"), limits{2000, 1}), "limit of 1 entries")
		for want, path := range map[string]string{
			"not a whole .zip or .tar.gz": saved(t, name, data[:len(data)-5]),
			"get it again":                saved(t, name, []byte("<html>Sign in</html>")),
			"has no llama-server":         saved(t, name, pack(t, entry{"README", "source", 0o644})),
			"does not exist":              path + ".zip",
		} {
			_, _, err := newClient(t).Build(t.Context(), path, "")
			wantError(t, err, path, want)
		}
		_, _, err := newClient(t).Build(t.Context(), path, hashOf([]byte("other")))
		wantError(t, err, "SHA-256 is "+hashOf(data))
	}
}

func TestArchiveOfALoneLlama(t *testing.T) {
	lone := strings.Replace(serverName(), "-server", "", 1)
	for want, entries := range map[string][]entry{"lone": {{lone, "lone", 0o644}}, "server": {{lone, "lone", 0o755}, {"bin/" + serverName(), "server", 0o755}}} {
		server, _, err := newClient(t).Build(t.Context(), saved(t, "b1.zip", zipOf(t, entries...)), "")
		must(t, err)
		wantContent(t, server, want)
	}
}
