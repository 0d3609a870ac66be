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
	"regexp"
	"slices"
	"strings"
	"time"
)

// githubPatience is short, because a limit that is counted by the hour is better told than sat out in silence.
const githubPatience = 30 * time.Second

func githubAPI() string {
	return strings.TrimRight(cmp.Or(os.Getenv("GITHUB_API_URL"), "https://api.github.com"), "/")
}

func githubToken() string { return strings.TrimSpace(os.Getenv("GITHUB_TOKEN")) }

// githubHeader has the token only for the API's own host: the address of a next page is the server's word.
func githubHeader(address *url.URL) http.Header {
	header := http.Header{"Accept": {"application/vnd.github+json"}}
	if api, err := url.Parse(githubAPI()); err == nil && sameOrigin(api, address) && githubToken() != "" {
		header.Set("Authorization", "Bearer "+githubToken())
	}
	return header
}

// repoAddress returns the API's address for something of a repository.
func repoAddress(repo, rest string) (*url.URL, error) {
	if !repoName.MatchString(repo) {
		return nil, fmt.Errorf(`%q does not name a GitHub repository; write it as "owner/repo"`, Redact(repo))
	}
	address := githubAPI() + "/repos/" + repo + rest
	if err := CheckURL(address); err != nil {
		return nil, fmt.Errorf("GITHUB_API_URL: %w", err)
	}
	return url.Parse(address)
}

// askGitHub decodes the API's answer, and returns the address of its next page, or nil.
func (c *Client) askGitHub(ctx context.Context, address *url.URL, answer any) (next *url.URL, err error) {
	var data []byte
	read := func(response *http.Response, body io.Reader) (err error) {
		if data, err = io.ReadAll(io.LimitReader(body, maxListingBytes)); err != nil {
			return err
		} else if response.StatusCode != http.StatusOK {
			return githubRefusal(statusError(response.StatusCode), data)
		}
		next = nextPage(response.Request.URL, response.Header.Values("Link"))
		return nil
	}
	err = c.retry(ctx, func() (int64, error) {
		return 0, explainLimit(c.get(ctx, address.String(), githubHeader(address), read))
	})
	if err == nil && json.Unmarshal(data, answer) != nil {
		return nil, errNotGitHub()
	}
	return next, err
}

func errNotGitHub() error {
	return fmt.Errorf("%s does not answer as GitHub's API does; check GITHUB_API_URL and any proxy", Redact(githubAPI()))
}

func githubRefusal(status statusError, body []byte) error {
	var said struct{ Message string }
	_ = json.Unmarshal(body, &said) // A proxy's page has no message.
	if token := githubToken(); token != "" {
		said.Message = strings.ReplaceAll(said.Message, token, "GITHUB_TOKEN")
	}
	switch {
	case status == http.StatusUnauthorized:
		return fmt.Errorf("%w; check GITHUB_TOKEN, which a public repository does not need", status)
	case status == http.StatusForbidden && strings.Contains(said.Message, "rate limit"):
		return passing{error: status}
	case status == http.StatusForbidden && said.Message != "":
		return fmt.Errorf("%w: %.200q", status, said.Message)
	}
	return status
}

// explainLimit leaves a short wait to be sat out, and turns any other into advice.
func explainLimit(err error) error {
	p, passes := errors.AsType[passing](err)
	if !passes || !hasStatus(err, http.StatusForbidden, http.StatusTooManyRequests) {
		return err
	}
	// GitHub asks for a minute where it names no time.
	wait := max(cmp.Or(p.wait, time.Minute), time.Second)
	advice := "set GITHUB_TOKEN for a higher limit, or use the cache with --offline"
	if githubToken() != "" {
		advice = "or use the cache with --offline"
	}
	err = fmt.Errorf("GitHub's rate limit is reached; try again in %s (at %s), %s", wait.Round(time.Second), time.Now().Add(wait).Format("15:04:05 MST"), advice)
	if wait <= githubPatience {
		return passing{err, p.wait}
	}
	return err
}

func hasStatus(err error, codes ...statusError) bool {
	status, _ := errors.AsType[statusError](err)
	return slices.Contains(codes, status)
}

var nextLink = regexp.MustCompile(`<([^<>]*)>[^<]*;\s*rel="?next\b`)

func nextPage(current *url.URL, links []string) *url.URL {
	m := nextLink.FindStringSubmatch(strings.Join(links, ","))
	if m == nil {
		return nil
	}
	next, err := current.Parse(m[1])
	if err != nil || !isAsSecure(next.String(), current.String()) {
		return nil
	}
	return next
}

// isAsSecure reports whether an address that came from another is a web address, and keeps its https.
func isAsSecure(address, from string) bool {
	secure := func(address string) bool { return strings.HasPrefix(strings.ToLower(address), "https:") }
	return CheckURL(address) == nil && (secure(address) || !secure(from))
}
