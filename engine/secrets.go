package engine

import (
	"regexp"
	"slices"
	"strings"
)

// Hidden stands where a secret was.
const Hidden = "[hidden]"

var (
	secretName = regexp.MustCompile(`(?i)(^|[-_])(\w*token|(api|access|secret|private)?key|secrets?|passw(or)?d|passphrase|pass|pat|credentials?|auth|authorization|cookie|hft)($|[-_])`)
	// These flags and GGUF keys have such a word in their name and no secret in their value.
	harmlessName = regexp.MustCompile(`(?i)-file$|^tokenizer\.`)
	urlSecret    = regexp.MustCompile(`(://)[^/@\s]+(@)|([?&][\w-]*(?i:token|key|sig|signature|credential)=)[^&\s]+`)
)

func isSecret(name string) bool {
	return secretName.MatchString(name) && !harmlessName.MatchString(name)
}

// RedactValue returns the value of a named variable, flag or key without any secret in it.
func RedactValue(name, value string) string {
	if isSecret(name) {
		return Hidden
	}
	return urlSecret.ReplaceAllString(value, "${1}${3}"+Hidden+"${2}")
}

// RedactEnv returns the variables without their secrets.
func RedactEnv(env map[string]string) map[string]string {
	clean := make(map[string]string, len(env))
	for name, value := range env {
		clean[name] = RedactValue(name, value)
	}
	return clean
}

// RedactArgs returns a command line without its secrets, whether given as --flag VALUE or as NAME=VALUE.
func RedactArgs(args []string) []string {
	clean := slices.Clone(args)
	for i, arg := range args {
		name, value, assigns := strings.Cut(arg, "=")
		switch {
		case i > 0 && strings.HasPrefix(args[i-1], "-") && !strings.Contains(args[i-1], "=") && isSecret(args[i-1]):
			clean[i] = Hidden
		case assigns && !strings.ContainsAny(name, ":/"):
			clean[i] = name + "=" + RedactValue(name, value)
		default:
			clean[i] = RedactValue("", arg)
		}
	}
	return clean
}

// secrets returns the values that must not reach a stored log.
func (b Build) secrets() []string {
	var values []string
	for name, value := range b.Environment() {
		if RedactValue(name, value) != value {
			values = append(values, value)
		}
	}
	args := slices.Concat(b.Wrapper, b.Args)
	for i, clean := range RedactArgs(args) {
		if clean != args[i] {
			values = append(values, strings.TrimPrefix(args[i], strings.TrimSuffix(clean, Hidden)))
		}
	}
	return values
}

func hider(secrets []string) *strings.Replacer {
	var pairs []string
	for _, secret := range secrets {
		// Hiding every "1" or "true" would only ruin the log.
		if len(secret) >= 6 {
			pairs = append(pairs, secret, Hidden)
		}
	}
	return strings.NewReplacer(pairs...)
}
