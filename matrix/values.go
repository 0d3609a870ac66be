package matrix

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// texts returns one value, or a list of them, as text.
func texts(value any) ([]string, error) {
	switch v := value.(type) {
	case nil:
		return nil, nil
	case []string:
		return v, nil
	case []any:
		all := make([]string, len(v))
		for i, item := range v {
			var err error
			if all[i], err = text(item); err != nil {
				return nil, err
			}
		}
		return all, nil
	}
	one, err := text(value)
	return []string{one}, err
}

func text(value any) (string, error) {
	switch v := value.(type) {
	case string:
		return substitute(v)
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64), nil
	case int, int64, bool:
		return fmt.Sprint(v), nil
	}
	return "", fmt.Errorf(`%v is not one value; write a number, or text in quotes such as "3,1"`, value)
}

var variable = regexp.MustCompile(`\$\{(\w+)(:-[^}]*)?\}`)

// substitute fills in ${NAME} and ${NAME:-default} from the environment.
func substitute(s string) (string, error) {
	var err error
	s = variable.ReplaceAllStringFunc(s, func(reference string) string {
		m := variable.FindStringSubmatch(reference)
		value, set := os.LookupEnv(m[1])
		if value == "" && m[2] != "" {
			return m[2][len(":-"):]
		} else if !set {
			err = fmt.Errorf("the environment variable %s is not set; set it, or write ${%[1]s:-default}", m[1])
		}
		return value
	})
	return s, err
}

// path resolves a path as the plan wrote it.
func (p *Plan) path(written string) (string, error) {
	if err := checkPath(written); err != nil {
		return "", err
	}
	filled, err := substitute(written)
	if err == nil && filled == "" {
		return "", fmt.Errorf("the path %s comes to nothing; set its variable", written)
	}
	return absolute(p.dir(), filled), err
}

// checkPath catches a path such as "D:\new\test", whose backslashes are all valid escapes.
func checkPath(written string) error {
	if strings.ContainsFunc(written, unicode.IsControl) {
		return fmt.Errorf("the path %q has a control character: %s", written, backslashFix)
	}
	return nil
}

func absolute(dir, path string) string {
	if home, err := os.UserHomeDir(); err == nil && (strings.HasPrefix(path, "~/") || strings.HasPrefix(path, `~\`)) {
		return filepath.Join(home, path[2:])
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}

// maxTokens limits each length.
const maxTokens = 1 << 22

// parseLength takes a number of tokens, where 8k is 8192.
func parseLength(s string) (int, error) {
	digits, thousands := strings.CutSuffix(strings.ToLower(strings.TrimSpace(s)), "k")
	n, err := strconv.Atoi(digits)
	if err == nil && thousands && n >= 0 && n <= maxTokens {
		n *= 1024
	}
	if err != nil || n < 0 || n > maxTokens {
		return 0, fmt.Errorf("%q is not a length; use a number of tokens from 0 to %d", s, maxTokens)
	}
	return n, nil
}

func parseDuration(s string) (time.Duration, error) {
	d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(s, " ", "")))
	if err != nil || d < 0 {
		return 0, errors.New(`give a time with its unit, such as "90s" or "15m"`)
	}
	return d, nil
}

// ParsePercent turns "5%" into 0.05.
func ParsePercent(s string) (float64, error) {
	number, marked := strings.CutSuffix(strings.TrimSpace(s), "%")
	percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if !marked || err != nil || math.IsNaN(percent) || percent <= 0 || percent >= 100 {
		return 0, errors.New(`give a percentage between 0 and 100, such as "5%"`)
	}
	return percent / 100, nil
}

// find returns the name that matches in any letter case, the exact one first.
func find(names []string, name string) (string, bool) {
	if slices.Contains(names, name) {
		return name, true
	}
	i := slices.IndexFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
	if i < 0 {
		return "", false
	}
	return names[i], true
}

// nearestName returns the known name that name could be a slip for.
func nearestName(name string, known []string) (string, bool) {
	distance := func(to string) int {
		return levenshtein.ComputeDistance(strings.ToLower(fmt.Sprintf("%.100s", name)), strings.ToLower(to))
	}
	nearest := slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
	return nearest, distance(nearest) <= min(2, len(name)/2)
}

// unknownName suggests the nearest known name, or lists them all.
func unknownName(kind, name string, known []string) error {
	if len(known) == 0 {
		return fmt.Errorf("unknown %s %q; the plan has none, so remove it", kind, name)
	}
	if nearest, ok := nearestName(name, known); ok {
		return fmt.Errorf("unknown %s %q; did you mean %q?", kind, name, nearest)
	}
	return fmt.Errorf("unknown %s %q; use one of %s", kind, name, strings.Join(known, ", "))
}

var unfitForName = regexp.MustCompile(`[^\pL\pN._+@ -]+`)

// nameFrom makes a name of any text. It is empty if nothing in the text is fit for one.
func nameFrom(text string) string {
	return strings.Trim(unfitForName.ReplaceAllString(text, "-"), "-.")
}

// checkName keeps names usable in ids and selectors.
func checkName(name string) error {
	if bad := unfitForName.FindString(name); bad != "" {
		return fmt.Errorf("the name %q has %q in it; use letters, digits, spaces and . _ + @ -", name, bad)
	}
	return nil
}
