// Package fetch brings builds and models into the cache: archives from a disk,
// a URL or a GitHub release, and GGUF files from the Hugging Face Hub.
package fetch

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/llamaqual/llamaqual/engine"
)

// A Client downloads into the cache. Its zero value is ready for use.
type Client struct {
	// Progress, if not nil, hears how far each download is. total is 0 while unknown.
	Progress func(name string, done, total int64)
	// Token is sent to the Hub in place of HF_TOKEN.
	Token string
	// Offline uses only what the cache has.
	Offline bool

	// stall is the longest silence, and pause the first wait before another try. Zero takes the default.
	stall, pause time.Duration
}

const (
	maxTries = 5
	// maxWait covers the Hub's rate limit, which is counted over five minutes.
	maxWait = 6 * time.Minute
)

var errOffline = errors.New("it is not in the cache; run once without --offline")

var web = &http.Client{CheckRedirect: checkRedirect}

// checkRedirect is stricter than net/http, which passes credentials on to subdomains and other ports.
func checkRedirect(next *http.Request, via []*http.Request) error {
	next.Header.Del("Referer")
	if !sameOrigin(next.URL, via[0].URL) {
		next.Header.Del("Authorization")
	}
	switch {
	case len(via) >= 10:
		return refusal("it redirects more than 10 times; check the address")
	case via[len(via)-1].URL.Scheme == "https" && next.URL.Scheme != "https":
		return refusal("it redirects from https to an address that is not secure")
	}
	return nil
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && a.Host == b.Host }

// A refusal is an error that no further try would cure.
type refusal string

func (r refusal) Error() string { return string(r) }

// A passing error may be cured by another try, after wait if the server named one.
type passing struct {
	error
	wait time.Duration
}

func (p passing) Unwrap() error { return p.error }

type statusError int

func (s statusError) Error() string {
	return fmt.Sprintf("the server answered %d %s", int(s), http.StatusText(int(s)))
}

// retry calls try until it succeeds or fails for good. Tries that got further than any before are not counted.
func (c *Client) retry(ctx context.Context, try func() (reached int64, err error)) error {
	var furthest int64
	for failures := 1; ; failures++ {
		reached, err := try()
		if reached > furthest {
			furthest, failures = reached, 1
		}
		var p passing
		switch {
		case err != nil && ctx.Err() != nil:
			return ctx.Err()
		case !errors.As(err, &p):
			return err
		case p.wait > maxWait:
			return fmt.Errorf("%w, and asks for a wait of %s; try again then", err, p.wait.Round(time.Second))
		case failures == maxTries:
			return fmt.Errorf("%w; gave up after %d tries", err, maxTries)
		}
		select {
		case <-time.After(max(p.wait, cmp.Or(c.pause, time.Second)<<(failures-1))):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// get makes one request and hands the response to read. Its errors never hold the address, which may be secret.
func (c *Client) get(ctx context.Context, address string, header http.Header, read func(*http.Response, io.Reader) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := cmp.Or(c.stall, time.Minute)
	timer := time.AfterFunc(stall, func() { cancel(fmt.Errorf("nothing came for %s", stall)) })
	defer timer.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return errors.New("this is not a valid address")
	}
	request.Header = header
	header.Set("User-Agent", "llamaqual")
	// Offsets and hashes are those of the file, so it must come as it is.
	header.Set("Accept-Encoding", "identity")
	response, err := web.Do(request)
	if err != nil {
		return networkError(ctx, err)
	}
	defer response.Body.Close()
	if code := response.StatusCode; isRateLimit(response) || code == http.StatusRequestTimeout || code >= 500 {
		return passing{statusError(code), askedWait(response.Header)}
	}
	body := response.Body
	return read(response, readerFunc(func(buffer []byte) (int, error) {
		timer.Reset(stall)
		n, err := body.Read(buffer)
		if err != nil && !errors.Is(err, io.EOF) {
			err = networkError(ctx, err)
		}
		return n, err
	}))
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(buffer []byte) (int, error) { return f(buffer) }

func networkError(ctx context.Context, err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	_, refused := errors.AsType[refusal](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if lookup, ok := errors.AsType[*net.DNSError](err); refused || untrusted || ok && lookup.IsNotFound {
		return err
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		err = errors.New("the connection was cut")
	}
	return passing{error: cmp.Or(context.Cause(ctx), err)}
}

var rateLimitReset = regexp.MustCompile(`;\s*t=(\d+)`)

// isRateLimit knows GitHub's 403 too, which only its headers tell from a refusal for good.
func isRateLimit(r *http.Response) bool {
	return r.StatusCode == http.StatusTooManyRequests || r.StatusCode == http.StatusForbidden && (isSpent(r.Header) || r.Header.Get("Retry-After") != "")
}

func isSpent(header http.Header) bool { return header.Get("X-RateLimit-Remaining") == "0" }

// askedWait reads Retry-After, or else the rate limit's end as GitHub or the Hub gives it.
func askedWait(header http.Header) time.Duration {
	after := header.Get("Retry-After")
	if when, err := http.ParseTime(after); err == nil {
		return time.Until(when)
	}
	if reset, err := strconv.ParseUint(header.Get("X-RateLimit-Reset"), 10, 33); err == nil && after == "" && isSpent(header) {
		return time.Until(time.Unix(int64(reset), 0))
	}
	if m := rateLimitReset.FindStringSubmatch(header.Get("RateLimit")); after == "" && m != nil {
		after = m[1]
	}
	seconds, _ := strconv.ParseUint(after, 10, 31)
	return time.Duration(seconds) * time.Second
}

// IsURL reports whether text is meant as an address rather than a path.
func IsURL(text string) bool { return strings.Contains(text, "://") }

// CheckURL says what keeps an address from being downloaded, without quoting it.
func CheckURL(address string) error {
	if u, err := url.Parse(address); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("this is not a web address; give one that starts with https:// or http://")
	}
	return nil
}

var (
	userInfo   = regexp.MustCompile(`://[^/?#]*@`)
	queryValue = regexp.MustCompile(`([?&#](?:[^=&#]*=)?)[^&#]*`)
)

// Redact hides an address's user, password and query values.
func Redact(address string) string {
	return queryValue.ReplaceAllString(userInfo.ReplaceAllString(address, "://"+engine.Hidden+"@"), "${1}"+engine.Hidden)
}
