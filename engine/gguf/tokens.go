package gguf

import (
	"regexp"
	"slices"
	"strings"
)

// The values of [Model.TokenTypes].
const (
	TokenNormal int32 = iota + 1
	TokenUnknown
	TokenControl
	tokenUserDefined
	tokenUnused
	TokenByte
)

// placeholderName matches the names of spare and padding tokens, which
// converters often mark as normal or user-defined.
var placeholderName = regexp.MustCompile(`(?i)^[<\[][|｜▁_]*(` +
	`(unused|reserved|dummy|placeholder|place▁holder▁no|special|control|extra|pad|padding)[a-z_▁]*\d+` +
	`|unused|reserved|pad|padding|unk` +
	`)[|｜▁_]*[>\]]$`)

// endNames end a reply in llama.cpp even where no key in the header names them.
var endNames = []string{
	"<|endoftext|>", "<|end_of_text|>", "<|im_end|>", "<|eot_id|>", "<|eom_id|>",
	"<end_of_turn>", "<turn|>", "<|return|>", "<|call|>", "<EOT>",
}

// Reserved reports whether healthy text never holds the token: it is outside
// the vocabulary, its type is unknown, control or unused, or it has a
// placeholder's name such as <unused49> or [PAD151665]. Markup that a model
// writes as text, such as <think>, is not reserved.
func (m *Model) Reserved(id int) bool {
	return m.Tokens != nil && m.spare(id) || m.tokenType(id) == TokenControl
}

// Placeholder reports whether the token is reserved and is no part of a chat's
// structure either. <unused49> is a placeholder; <|im_start|> is not, nor is a
// spare token that the model has put to use as an end or in its template.
func (m *Model) Placeholder(id int) bool {
	if !m.holds(id) {
		return m.Tokens != nil // A served model's vocabulary is unknown.
	}
	inTemplate := func() bool { return m.Tokens[id] != "" && strings.Contains(m.Template, m.Tokens[id]) }
	return m.spare(id) && !m.ends(id) && !inTemplate()
}

// Start returns the token that begins a text, if the model has one.
func (m *Model) Start() []int { return slices.Clone(m.startIDs) }

// ends reports whether the token ends a text, a turn or a message.
func (m *Model) ends(id int) bool {
	if !m.holds(id) {
		return false
	}
	name := m.Tokens[id]
	if name == "<|end|>" {
		// It ends Phi's turns, but only parts the channels of gpt-oss, which ends with <|return|>.
		return !slices.Contains(m.Tokens, "<|return|>")
	}
	return slices.Contains(m.endIDs, id) || slices.Contains(endNames, name)
}

func (m *Model) holds(id int) bool { return id >= 0 && id < len(m.Tokens) }

func (m *Model) spare(id int) bool {
	kind := m.tokenType(id)
	return !m.holds(id) || kind == TokenUnknown || kind == tokenUnused || placeholderName.MatchString(m.Tokens[id])
}

func (m *Model) tokenType(id int) int32 {
	if id < 0 || id >= len(m.TokenTypes) {
		return TokenNormal
	}
	return m.TokenTypes[id]
}
