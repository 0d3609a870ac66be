package gguf

import "testing"

func TestTokenClasses(t *testing.T) {
	type class struct{ reserved, placeholder, ends bool }
	text, structure, spare, end := class{}, class{reserved: true}, class{true, true, false}, class{true, false, true}
	cases := []struct {
		name string
		kind int32
		want class
	}{
		{"<SPECIAL_12>", TokenControl, end}, // named by the header
		{"<|im_end|>", TokenControl, end},
		{"<|return|>", TokenControl, end},
		{"<|end|>", TokenControl, structure},
		{"<|im_start|>", TokenControl, structure},
		{"<|channel|>", TokenControl, structure},
		{"<|image_pad|>", TokenControl, structure},
		{"<SPECIAL_10>", TokenControl, structure}, // used by the template
		{"<SPECIAL_30>", TokenNormal, spare},
		{"<unused49>", TokenNormal, spare},
		{"[unused0]", TokenNormal, spare},
		{"[PAD151665]", tokenUserDefined, spare},
		{"<|reserved_special_token_3|>", TokenControl, spare},
		{"<|reserved_200013|>", TokenNormal, spare},
		{"<｜place▁holder▁no▁7｜>", TokenControl, spare},
		{"<｜▁pad▁｜>", TokenControl, spare},
		{"<|dummy_85|>", TokenControl, spare},
		{"[control_12]", TokenControl, spare},
		{"<pad>", TokenNormal, spare},
		{"<unk>", TokenControl, spare},
		{"anything", TokenUnknown, spare},
		{"", tokenUnused, spare},
		{"<think>", tokenUserDefined, text},
		{"<tool_call>", tokenUserDefined, text},
		{"<h1>", tokenUserDefined, text},
		{"<0x0A>", TokenByte, text},
		{"unused", TokenNormal, text},
		{"[pad", TokenNormal, text},
	}
	var names []string
	var kinds []int32
	for _, c := range cases {
		names, kinds = append(names, c.name), append(kinds, c.kind)
	}
	m := open(t, encode(t, []Field{
		{"tokenizer.ggml.tokens", names},
		{"tokenizer.ggml.token_type", kinds},
		{"tokenizer.ggml.eos_token_id", uint32(0)},
		{"tokenizer.chat_template", "<SPECIAL_10>System"},
	}))
	check := func(id int, name string, want class) {
		if got := (class{m.Reserved(id), m.Placeholder(id), m.ends(id)}); got != want {
			t.Errorf("%q: got %+v, want %+v", name, got, want)
		}
	}
	for id, c := range cases {
		check(id, c.name, c.want)
	}
	check(-1, "below the vocabulary", spare)
	check(len(cases), "past the vocabulary", spare)

	m = &Model{Tokens: []string{"a", "<unused1>", "<|end|>"}}
	check(0, "text without a type", text)
	check(1, "a placeholder without a type", spare)
	check(2, "Phi's end", class{ends: true})
}
