package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/llamaqual/llamaqual/cmd/llamaqual/internal/show"
	"github.com/llamaqual/llamaqual/engine/cache"
	"github.com/llamaqual/llamaqual/results/report"
)

type cacheCmd struct {
	List  cacheListCmd  `cmd:"" default:"withargs" help:"List what the cache holds."`
	Prune cachePruneCmd `cmd:"" help:"Remove what has not been used lately. Prune between runs."`
}

func (cacheCmd) Help() string {
	return examples("llamaqual cache list", "llamaqual cache prune --older-than 30d --max-size 200GiB")
}

type cacheListCmd struct {
	Format string `default:"table" help:"table or json."`
}

func (cmd *cacheListCmd) Run(c console) error {
	if err := checkFormat(&cmd.Format, "table", "json"); err != nil {
		return err
	}
	entries, err := cache.List()
	if err != nil {
		return err
	} else if cmd.Format == "json" {
		return report.JSON(c.out, map[string]any{"entries": entries})
	}
	return printEntries(c, entries, "%s in %s\n")
}

type cachePruneCmd struct {
	OlderThan string `placeholder:"AGE" help:"Remove what has gone unused for this long, such as 30d or 12h."`
	MaxSize   string `placeholder:"SIZE" help:"Then remove the least recently used, down to this size, such as 200GiB."`
	All       bool   `help:"Remove everything that llamaqual put there."`
}

func (cmd *cachePruneCmd) Run(c console) error {
	if !cmd.All && cmd.OlderThan == "" && cmd.MaxSize == "" {
		return errors.New("say what to remove, with --older-than 30d, --max-size 200GiB or --all")
	}
	age, err := parseAge(cmp.Or(cmd.OlderThan, "0"))
	if cmd.OlderThan != "" && (err != nil || age <= 0) {
		return fmt.Errorf("--older-than cannot be %q; give a time such as 30d or 12h", cmd.OlderThan)
	}
	size, err := humanize.ParseBytes(cmp.Or(cmd.MaxSize, "0"))
	// A bare number is more likely to lack its unit than to mean bytes.
	if cmd.MaxSize != "" && (err != nil || size == 0 || size > math.MaxInt64 || strings.Trim(cmd.MaxSize, "0123456789., ") == "") {
		return fmt.Errorf("--max-size cannot be %q; give a size such as 200GiB, or use --all", cmd.MaxSize)
	}
	if cmd.All {
		age = time.Nanosecond
	}
	removed, err := cache.Prune(age, int64(size))
	return errors.Join(printEntries(c, removed, "Removed %s from %s\n"), err)
}

// parseAge adds days to Go's units of time.
func parseAge(written string) (time.Duration, error) {
	written = strings.ToLower(written)
	if days, ok := strings.CutSuffix(written, "d"); ok {
		n, err := strconv.ParseUint(days, 10, 16)
		return time.Duration(n) * 24 * time.Hour, err
	}
	return time.ParseDuration(written)
}

// printEntries ends with a line that takes their size and the cache's folder.
func printEntries(c console, entries []cache.Entry, closing string) error {
	dir, err := cache.Dir()
	if err != nil {
		return err
	}
	var rows [][]string
	var total int64
	for _, e := range entries {
		name := cmp.Or(e.Name, fmt.Sprintf("(%d saved)", e.Count))
		rows, total = append(rows, []string{e.Kind, name, show.Size(e.Bytes), e.LastUsed.Format("2006-01-02 15:04")}), total+e.Bytes
	}
	if len(rows) > 0 {
		fmt.Fprintln(c.out, report.Table(c.out, []string{"kind", "name", "size", "last used"}, rows))
	}
	_, err = fmt.Fprintf(c.out, closing, show.Size(total), report.Plain(dir))
	return err
}
