package fetch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/llamaqual/llamaqual/engine/cache"
)

const (
	maxListingBytes = 64 << 20
	maxPartBytes    = 2 << 40
)

// A HubFile is a GGUF file of a repository at one commit, with all its parts if it is split.
type HubFile struct {
	// Path is that of the first part within the repository.
	Path  string
	Bytes int64

	repo, commit string
	parts        []sibling
}

// A listing is the part of the Hub's model info that is used here.
type listing struct {
	SHA      string    `json:"sha"`
	Siblings []sibling `json:"siblings"`
}

type sibling struct {
	Path string `json:"rfilename"`
	Size int64  `json:"size"`
	LFS  struct {
		SHA256 string `json:"sha256"`
	} `json:"lfs"`
}

var repoName = regexp.MustCompile(`^\w[\w.-]*/\w[\w.-]*$`)

// CheckRepo says what keeps text from naming a repository.
func CheckRepo(text string) error {
	if !repoName.MatchString(text) {
		return fmt.Errorf(`%q does not name a Hugging Face repository; write it as "owner/repo"`, Redact(text))
	}
	return nil
}

func endpoint() string {
	return strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/")
}

func (c *Client) credentials() http.Header {
	header := http.Header{}
	if token := strings.TrimSpace(cmp.Or(c.Token, os.Getenv("HF_TOKEN"))); token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	return header
}

// List returns the GGUF files on a repository's main branch, by path.
func (c *Client) List(ctx context.Context, repo string) ([]HubFile, error) {
	if err := CheckRepo(repo); err != nil {
		return nil, err
	} else if err := CheckURL(endpoint()); err != nil {
		return nil, fmt.Errorf("HF_ENDPOINT: %w", err)
	}
	dir, release, err := cache.Folder(ctx, "listings", label(repo)+"-"+cache.Key(endpoint(), repo))
	if err != nil {
		return nil, err
	}
	defer release()
	info, err := c.listing(ctx, repo, filepath.Join(dir, "listing"))
	if err != nil {
		return nil, c.explain(repo, err)
	}
	return info.files(repo), nil
}

// listing asks the Hub, and keeps the answer in the file saved for use offline.
func (c *Client) listing(ctx context.Context, repo, saved string) (info listing, err error) {
	if c.Offline {
		if data, err := os.ReadFile(saved); err != nil || json.Unmarshal(data, &info) != nil {
			return info, errOffline
		}
		return info, nil
	}
	var data []byte
	err = c.retry(ctx, func() (int64, error) {
		return 0, c.get(ctx, endpoint()+"/api/models/"+repo+"?blobs=true", c.credentials(), func(response *http.Response, body io.Reader) (err error) {
			if response.StatusCode != http.StatusOK {
				return statusError(response.StatusCode)
			}
			data, err = io.ReadAll(io.LimitReader(body, maxListingBytes))
			return err
		})
	})
	if err != nil {
		return info, err
	}
	if json.Unmarshal(data, &info) != nil || info.SHA == "" {
		return info, fmt.Errorf("%s does not answer as the Hugging Face Hub does; check HF_ENDPOINT and any proxy", Redact(endpoint()))
	}
	return info, os.WriteFile(saved, data, 0o644)
}

var partEnding = regexp.MustCompile(`(?i)-\d{5}(-of-(\d{5})\.gguf)$`)

func (info listing) files(repo string) []HubFile {
	slices.SortFunc(info.Siblings, func(a, b sibling) int { return cmp.Compare(a.Path, b.Path) })
	var files []HubFile
	index := map[string]int{}
	for _, s := range info.Siblings {
		if !strings.EqualFold(path.Ext(s.Path), ".gguf") || !filepath.IsLocal(s.Path) || strings.ContainsFunc(s.Path, isUnfit) {
			continue
		}
		whole := partEnding.ReplaceAllString(s.Path, "$1")
		if _, begun := index[whole]; !begun {
			index[whole], files = len(files), append(files, HubFile{Path: s.Path, repo: repo, commit: info.SHA})
		}
		f := &files[index[whole]]
		f.parts, f.Bytes = append(f.parts, s), f.Bytes+s.Size
	}
	return files
}

func isUnfit(r rune) bool { return r == '\\' || !strconv.IsPrint(r) }

func (f HubFile) checkWhole() error {
	if m := partEnding.FindStringSubmatch(f.Path); m != nil && m[2] != fmt.Sprintf("%05d", len(f.parts)) {
		return fmt.Errorf("%s has only %d of the parts of %s; choose another quant", f.repo, len(f.parts), f.Path)
	}
	return nil
}

// content names the file in the cache, so that a commit which leaves it as it was costs no download.
func (f HubFile) content() (content []string) {
	for _, part := range f.parts {
		content = append(content, part.Path, cmp.Or(part.LFS.SHA256, f.commit))
	}
	return content
}

func (f HubFile) address(part sibling) string {
	file := url.URL{Path: "/" + f.repo + "/resolve/" + f.commit + "/" + part.Path}
	return endpoint() + file.EscapedPath()
}

// Model downloads a listed file, unless the cache has it, and returns the path of its first part.
func (c *Client) Model(ctx context.Context, f HubFile) (string, error) {
	if err := f.checkWhole(); err != nil {
		return "", err
	}
	dir, release, err := cache.Folder(ctx, "hub", label(path.Base(f.Path))+"-"+cache.Key(f.content()))
	if err != nil {
		return "", err
	}
	defer release()
	for _, part := range f.parts {
		err := c.download(ctx, &transfer{
			address: f.address(part), target: filepath.Join(dir, path.Base(part.Path)),
			header: c.credentials(), sha256: part.LFS.SHA256, length: part.Size, limit: cmp.Or(part.Size, maxPartBytes),
		})
		if err != nil {
			return "", c.explain(f.repo+"/"+part.Path, err)
		}
	}
	return filepath.Join(dir, path.Base(f.Path)), nil
}

// explain adds what to do. Without a token, the Hub answers 401 for a repository that does not exist.
func (c *Client) explain(what string, err error) error {
	var fix string
	switch status, _ := errors.AsType[statusError](err); {
	case status == http.StatusNotFound:
		fix = "; check its name"
	case status != http.StatusUnauthorized && status != http.StatusForbidden:
	case len(c.credentials()) == 0:
		fix = "; check its name and, if it is private or gated, set HF_TOKEN"
	default:
		fix = "; check that the token (HF_TOKEN) is valid, and that its owner has accepted the model's terms"
	}
	return fmt.Errorf("%s: %w%s", what, err, fix)
}
