package results

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
)

// Merge joins the shards of one plan, with their logs and evidence, into a new
// run in dir. If a shard is missing or unfinished, so is that run, and its
// notes say which. It also joins whole soaks, of any machines.
func Merge(shards []*Run, dir string) (_ *Run, err error) {
	if slices.ContainsFunc(shards, (*Run).IsSoak) {
		shards, err = soaksAsShards(shards)
	} else {
		err = checkShards(shards)
	}
	if err != nil {
		return nil, err
	}
	shards = slices.SortedFunc(slices.Values(shards), func(a, b *Run) int { return a.Shard.Index - b.Shard.Index })
	// The files are listed first, in case dir lies within a shard.
	files := make([][]string, len(shards))
	for i, shard := range shards {
		if files[i], err = attachments(shard.Dir); err != nil {
			return nil, err
		}
	}
	store, err := Create(dir)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(store.join(shards, files), store.Close()); err != nil {
		return nil, err
	}
	return Open(dir)
}

func checkShards(shards []*Run) error {
	if len(shards) == 0 {
		return errors.New("there is no shard to merge")
	}
	first, seen := shards[0], map[int]*Run{}
	for _, r := range shards {
		switch s := r.Shard; {
		case s == nil || s.Index < 1 || s.Index > s.Count:
			return fmt.Errorf("%s is not a shard; merge joins runs made with --shard I/N, and compare sets whole runs side by side", r.Dir)
		case s.Count != first.Shard.Count:
			return fmt.Errorf("%s is one of %d shards, and %s one of %d; merge the shards of one split", r.Dir, s.Count, first.Dir, first.Shard.Count)
		case s.Plan != first.Shard.Plan || r.Baseline != first.Baseline || r.Slower != first.Slower || r.Strict != first.Strict ||
			!slices.EqualFunc(r.Builds, first.Builds, func(a, b Build) bool { return a.Name == b.Name }):
			return fmt.Errorf("%s and %s are shards of different plans; run every shard with the same plan and flags", first.Dir, r.Dir)
		case seen[s.Index] != nil:
			return fmt.Errorf("%s and %s are both shard %d/%d; leave one out", seen[s.Index].Dir, r.Dir, s.Index, s.Count)
		}
		seen[r.Shard.Index] = r
	}
	owners := map[string]*Run{}
	for _, r := range shards {
		for i := range r.Cells {
			id := r.Cells[i].ID
			if owners[id] != nil {
				return fmt.Errorf("%s and %s both ran %s, so they split the plan differently; give every machine the same models and llamaqual", owners[id].Dir, r.Dir, id)
			}
			owners[id] = r
		}
	}
	return nil
}

// attachments lists the files in a run's subfolders, by slash-separated name. What triage found stays with its shard.
func attachments(dir string) (names []string, err error) {
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if name == triageFolder && entry.IsDir() {
			return fs.SkipDir
		} else if err == nil && entry.Type().IsRegular() && path.Dir(name) != "." {
			names = append(names, name)
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	return names, nil
}

// join writes the manifest last, so that a merge which is cut short leaves no run.
func (s *Store) join(shards []*Run, files [][]string) error {
	var cells []Cell
	taken := map[string]bool{}
	for i, shard := range shards {
		renamed := map[string]string{}
		for _, name := range files[i] {
			// Two machines can start an engine in the same millisecond.
			if taken[name] {
				renamed[name] = path.Join(path.Dir(name), fmt.Sprintf("shard%d-%s", shard.Shard.Index, path.Base(name)))
			}
			taken[name] = true
			if err := s.copyIn(os.DirFS(shard.Dir), name, cmp.Or(renamed[name], name)); err != nil {
				return err
			}
		}
		for _, c := range shard.Cells {
			if c.Engine != nil {
				c.Engine = new(*c.Engine)
				c.Engine.Log = cmp.Or(renamed[c.Engine.Log], c.Engine.Log)
			}
			c.Evidence = cmp.Or(renamed[c.Evidence], c.Evidence)
			cells = append(cells, c)
		}
	}
	manifest := joinManifests(shards)
	sortCells(cells, manifest.Builds)
	if err := s.Append(cells...); err != nil {
		return err
	}
	return s.SaveManifest(manifest)
}

func (s *Store) copyIn(from fs.FS, name, to string) error {
	source, err := from.Open(name)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := s.Log(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}

// sortCells gives one order however the plan was split.
func sortCells(cells []Cell, builds []Build) {
	rank := func(c Cell) int { return slices.IndexFunc(builds, func(b Build) bool { return b.Name == c.Build }) }
	slices.SortFunc(cells, func(a, b Cell) int {
		if order := cmp.Or(rank(a)-rank(b), cmp.Compare(a.Model, b.Model), cmp.Compare(a.Quant, b.Quant), a.NGL-b.NGL); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(fmt.Sprint(a.Settings), fmt.Sprint(b.Settings)), cmp.Compare(a.Case, b.Case), a.Depth-b.Depth, a.Prompt-b.Prompt, a.Gen-b.Gen)
	})
}
