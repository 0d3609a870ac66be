package workload

import (
	"cmp"
	"context"
	"fmt"
	"regexp"

	"github.com/llamaqual/llamaqual/bench/internal/check"
	"github.com/llamaqual/llamaqual/bench/internal/instance"
	"github.com/llamaqual/llamaqual/bench/internal/recital"
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/matrix"
)

// A Crowd is several users who each ask for a passage of their own.
type Crowd struct {
	Name string
	// The first user's prompt has Length tokens, and the last one's a quarter fewer.
	Users, Length, Gen, Seed int
	// GapMS lies between their starts, so that one's prompt shares a batch with the others' replies.
	GapMS float64
}

// Ask makes the crowd's requests, and returns them.
func (c Crowd) Ask(ctx context.Context, s *instance.Server, cell *target.Cell, workload bool) (_ []*check.Exchange, err error) {
	a, all := asker{s, cell}, make([]*check.Exchange, c.Users)
	for i := range all {
		length := max(c.Length-i*c.Length/(4*(c.Users-1)), min(c.Length, matrix.LeadIn))
		if all[i], err = c.request(ctx, a, length, i, workload); err != nil {
			return nil, err
		}
		all[i].Workload, all[i].Request.Stream, all[i].DelayMS = workload, !workload, float64(i)*c.GapMS
	}
	cell.Seen.Exchanges = append(cell.Seen.Exchanges, all...)
	return all, s.AskAtOnce(ctx, all)
}

func (c Crowd) request(ctx context.Context, a asker, length, user int, workload bool) (*check.Exchange, error) {
	if a.Plain() {
		return a.plainRecital(ctx, c.Name, length, c.Gen, c.Seed*c.Users+user)
	}
	p, err := a.prompt(ctx, recital.Spec{Length: length, Known: c.Gen, Seed: c.Seed*c.Users + user, Place: timedPlace(user, false)})
	if err != nil {
		return nil, err
	} else if workload {
		c.Gen = max(1, len(p.Answer))
	}
	return a.recital(ctx, c.Name, p, c.Gen)
}

// plainRecital is a recital for a server that takes only a conversation. Its tokens may be far smaller than words, so the passage outlasts the reply.
func (a asker) plainRecital(ctx context.Context, name string, length, gen, seed int) (*check.Exchange, error) {
	doc, err := a.Model.Book.Document(ctx, a, recital.Spec{Length: length * 3 / 4, Known: gen, Seed: seed, Place: timedPlace(seed, false)})
	// Any tokenizer gives at least a byte for each token.
	answer := doc.Answer[:min(len(doc.Answer), gen)]
	return &check.Exchange{Name: name, Length: length, Answer: answer, Known: gen, Exact: a.exact(),
		Request: engine.Request{Messages: []engine.Message{{Role: "user", Content: doc.Text + doc.Question}}, Generate: gen, Stream: true}}, err
}

// crowd returns the cell's i-th round. Its users come four times as fast as prompts are read, so that all are soon being served.
func (a asker) crowd(i int) Crowd {
	c := Crowd{Name: fmt.Sprint(timedName, i+1), Users: a.cell.Spec.Users(), Length: cmp.Or(a.cell.Spec.Prompt, matrix.LeadIn), Gen: a.cell.Generated(), Seed: i + 1}
	for _, x := range a.cell.Seen.Exchanges {
		if x.Name == "ragged" && x.Reply != nil {
			c.GapMS = min(x.Reply.ReadMS/4, 1000)
		}
	}
	return c
}

func (w extra) fourUsers(ctx context.Context) error {
	_, err := Crowd{Name: matrix.FourUsers, Users: 4, Length: w.length, Gen: ExtraGen, Seed: workloadSeed, GapMS: 2}.Ask(ctx, w.Server, w.cell, true)
	return err
}

func (w extra) restore(ctx context.Context) error {
	return w.comeBack(ctx, matrix.Restored, 5, []string{"save", "erase"}, []string{"restore"})
}

// swap leaves it to the engine to put the first prompt in the host's memory when another comes.
func (w extra) swap(ctx context.Context) error { return w.comeBack(ctx, matrix.Swapped, 7, nil, nil) }

// comeBack reads a passage, overwrites its slot with another, and then asks for a later part of the first. The slot's actions come before and after the other.
func (w extra) comeBack(ctx context.Context, name string, seed int, before, after []string) error {
	var first recital.Prompt
	var gen int
	for i, actions := range [][]string{before, after} {
		p, err := w.passage(ctx, []int{w.length, w.length/2 | 1}[i], ExtraGen, seed+i)
		if i == 0 {
			first, gen = p, len(p.Answer)/3
		}
		if err == nil {
			err = w.recite(ctx, []string{SetAside, "between"}[i], p, max(1, len(p.Answer)/3), i > 0)
		}
		for j := 0; j < len(actions) && err == nil; j++ {
			if err = w.MoveSlot(ctx, actions[j]); actions[j] == "save" && w.refused(name, err) {
				return nil
			}
		}
		if err != nil {
			return err
		}
	}
	if err := w.reciteLater(ctx, name, first, gen); err != nil {
		return err
	}
	if e := w.cell.Seen; e.Exchanges[len(e.Exchanges)-1].Reply.Read > len(first.Tokens) {
		e.Note(fmt.Sprintf("in the %s workload the engine read the whole prompt again, so what it had put aside went unused and unchecked", name))
	}
	return nil
}

// SetAside names the request whose slot is put aside.
const SetAside = "set aside"

var birdCall = regexp.MustCompile(`find_bird \{\s*"species"\s*:\s*"kestrel"\s*\}`)

// toolCall requires a call that has one right form, so that the server's grammar and parser are tested and not the model's wit.
func (w extra) toolCall(ctx context.Context) error {
	err := w.ask(ctx, &check.Exchange{Name: matrix.ToolCall, Workload: true, Expect: birdCall, Length: target.TemplateRoom, Request: engine.Request{
		Messages: []engine.Message{{Role: "user", Content: "Call find_bird for the species kestrel."}}, Generate: 2 * ExtraGen,
		Tool: &engine.Tool{Name: "find_bird", Parameter: "species", Value: "kestrel"}}})
	if e := w.cell.Seen; w.refused(matrix.ToolCall, err) {
		e.Exchanges, err = e.Exchanges[:len(e.Exchanges)-1], nil
	}
	return err
}

// refused reports whether the engine turned a workload down, and puts that on record.
func (w extra) refused(name string, err error) bool {
	e, why := w.cell.Seen, engine.Refusal(err)
	if why == "" {
		return false
	} else if e.Refusals == nil {
		e.Refusals = map[string]string{}
	}
	e.Refusals[name] = why
	return true
}
