package matrix

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/llamaqual/llamaqual/engine"
	"github.com/llamaqual/llamaqual/engine/probe"
	"github.com/llamaqual/llamaqual/matrix/internal/fill"
)

// A Soak says how a plan's cells are kept under load.
type Soak struct {
	// MaxTemperature is in °C, and 0 for each card's own limit.
	MaxTemperature float64 `json:"max_temperature,omitempty"`
	// Ballast is the size of the generated model's file, and 0 where the plan has models of its own.
	Ballast int64 `json:"ballast_bytes,omitempty"`
	// Loads has one for each build.
	Loads map[string]*Load `json:"loads"`
}

// A Load is how long a soak's cell runs, and on how many engines.
type Load struct {
	Seconds float64 `json:"seconds"`
	Copies  int     `json:"copies"`
}

func (s *Soak) of(b *Build) *Load {
	if s == nil {
		return nil
	}
	return s.Loads[b.Name]
}

func (s *Soak) ballastFiles() ([]*ModelFile, error) {
	model, err := engine.Ballast(s.Ballast)
	if err != nil {
		return nil, err
	}
	return []*ModelFile{{Name: probe.Ballast, Quant: model.Quant, GGUF: model, Builtin: probe.Ballast}}, nil
}

// A SoakOrder is what the user asks of a soak.
type SoakOrder struct {
	For time.Duration
	// Memory is a share such as "90%", a size such as "256MiB", or empty for the default.
	Memory         string
	MaxTemperature float64
	// OwnModels is set if the plan's models take the place of the ballast.
	OwnModels bool
}

const longestSoak = 30 * 24 * time.Hour

// ParseSoakTime reads how long a soak is to take.
func ParseSoakTime(s string) (time.Duration, error) {
	d, err := parseDuration(s)
	if err != nil || d < time.Second || d > longestSoak {
		return 0, fmt.Errorf("--for cannot be %q; give a time from 1s to 720h, with its unit, such as 10m or 8h", s)
	}
	return d, nil
}

// A Room is a device that a soak can load.
type Room = fill.Room

// A Site is the machine that a soak runs on.
type Site struct {
	// Rooms has the GPUs of each of the plan's builds, and none for one that runs on the CPU.
	Rooms [][]Room
	// Available is the host's memory that can be taken without swapping.
	Available int64
	Cores     int
}

// togetherShare of the time goes to the GPUs working as one.
const togetherShare = 0.1

// splitKeys say how a model is spread over GPUs, so only the cell that has them all gets them.
var splitKeys = []string{"split_mode", "tensor_split", "main_gpu"}

// MakeSoak turns the plan into one that loads each device of its builds, and then those of each build together.
func (m *Matrix) MakeSoak(order SoakOrder, site Site) error {
	p := m.Plan
	if p.attaches() {
		return errors.New("a soak starts and reloads its own engines, so it cannot use a running server; give a folder or an image")
	}
	amount, err := fill.Parse(order.Memory)
	if err != nil {
		return err
	}
	if order.OwnModels && slices.ContainsFunc(m.Files, func(f *ModelFile) bool { return f.GGUF.Embeds() }) {
		return errors.New("a soak needs a model that writes text; leave out the embedders")
	}
	p.Soak = &Soak{MaxTemperature: order.MaxTemperature, Loads: map[string]*Load{}}
	settings, err := p.steadySettings(order.OwnModels)
	if err != nil {
		return err
	}
	rooms := m.addSoakCells(order, site, settings)
	p.Reference, p.Baseline = cmp.Or(p.Reference, p.Baseline), ""
	p.Excludes, p.Cases, p.Workloads = nil, nil, []string{}
	if order.OwnModels {
		if order.Memory != "" {
			p.notes = append(p.notes, "--memory was not used, as it only sizes the ballast.")
		}
		return nil
	}
	size, copies, err := fill.Plan(amount, rooms, site.Available, site.Cores)
	for name, n := range copies {
		p.Soak.Loads[name].Copies = n
	}
	p.Soak.Ballast, p.Models, p.Reference = size, []ModelSpec{{Builtin: probe.Ballast}}, ""
	return err
}

// steadySettings returns the plan's engine settings that have one value, and clears its matrix.
func (p *Plan) steadySettings(ownModels bool) (Table, error) {
	given, err := p.readTable("matrix", p.Matrix, axisKeys(), parseValue)
	if err != nil {
		return nil, err
	}
	kept, dropped := Table{}, []string{}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		switch {
		case slices.Contains(lengthKeys, key):
		case key == "device":
			return nil, p.errorf(at("matrix", key), "%w", errors.New("a soak takes its devices from each build; move device under [[build]], or remove it to load them all"))
		case len(given[key]) == 1 && !slices.Contains(servingKeys, key) && (ownModels || !slices.Contains(ballastKeeps, key)):
			kept[key] = given[key][0]
		default:
			dropped = append(dropped, key)
		}
	}
	if len(dropped) > 0 {
		p.notes = append(p.notes, "The soak left these of the plan's settings at their defaults: "+strings.Join(dropped, ", ")+".")
	}
	p.Matrix, p.Groups = nil, nil
	return kept, nil
}

// ballastKeeps are the settings that could take the ballast off its device, or cost it its answer.
var ballastKeeps = []string{"ngl", "ctx", "override_tensor", "n_cpu_moe", "cache_type_k", "cache_type_v"}

// addSoakCells gives each build a cell, and returns the device of each one that runs on a single device.
func (m *Matrix) addSoakCells(order SoakOrder, site Site, settings Table) map[string]Room {
	p, rooms := m.Plan, map[string]Room{}
	add := func(build string, share float64, on ...Room) {
		// A processor would take minutes over the requests that keep a GPU busy.
		group := Table{"build": build, "prompt": 97, "gen": 24}
		if !on[0].Software {
			group["prompt"], group["gen"] = min(1089, m.leastRoom(order.OwnModels)-16), 128
		}
		maps.Copy(group, settings)
		if len(on) == 1 {
			rooms[build] = on[0]
			maps.DeleteFunc(group, func(key string, _ any) bool { return slices.Contains(splitKeys, key) })
		}
		p.Groups, p.Soak.Loads[build] = append(p.Groups, group), &Load{Seconds: share * order.For.Seconds(), Copies: 1}
	}
	for i, b := range m.Builds {
		on := site.Rooms[i]
		if cards := slices.DeleteFunc(slices.Clone(on), func(r Room) bool { return r.Shared }); len(cards) > 0 && len(cards) < len(on) && b.Options["device"] == "" {
			on, p.Builds[i].Device = cards, joinNames(cards)
			p.notes = append(p.notes, "As in llama.cpp, an integrated GPU beside a card is left out; to soak it, name it in the build's device.")
		}
		switch {
		case len(on) == 0:
			add(b.Name, 1, Room{Name: "CPU", Shared: true, Software: true})
		case len(on) == 1 || order.OwnModels && m.needsSplit(b, on, settings):
			add(b.Name, 1, on...)
		default:
			p.Builds[i].Device = joinNames(on)
			for _, room := range on {
				add(p.addDeviceBuild(p.Builds[i], room.Name), 1-togetherShare, room)
				p.Builds[len(p.Builds)-1].hideOtherCards(b.Environment()[CUDAVisible])
			}
			add(b.Name, togetherShare, on...)
		}
	}
	return rooms
}

// CUDAVisible is the variable that lists the cards which a CUDA program sees.
const CUDAVisible = "CUDA_VISIBLE_DEVICES"

// hideOtherCards has a build for one CUDA card see no other, since each engine may else take hundreds of megabytes on every card.
func (spec *BuildSpec) hideOtherCards(visible string) {
	card, isCUDA := strings.CutPrefix(spec.Device, "CUDA")
	n, err := strconv.Atoi(card)
	if listed := strings.Split(visible, ","); !isCUDA || err != nil || visible != "" && n >= len(listed) {
		return
	} else if visible != "" {
		card = strings.TrimSpace(listed[n])
	}
	env := Table{}
	maps.Copy(env, spec.Env)
	spec.Device, spec.Env, env[CUDAVisible] = "CUDA0", env, card
}

func joinNames(rooms []Room) string {
	var names []string
	for _, r := range rooms {
		names = append(names, r.Name)
	}
	return strings.Join(names, ",")
}

// leastRoom returns the most tokens that every model's context holds, less those of a reply.
func (m *Matrix) leastRoom(ownModels bool) int {
	room := maxTokens
	for _, c := range m.Cells {
		if ownModels {
			room = min(room, m.Room(c)-128)
		}
	}
	return room
}

// needsSplit reports whether the plan's models cannot run on each of a build's GPUs alone.
func (m *Matrix) needsSplit(b *Build, on []Room, settings Table) bool {
	smallest := slices.MinFunc(on, func(a, b Room) int { return cmp.Compare(a.Free, b.Free) })
	return b.Options["tensor_split"] != "" || settings["tensor_split"] != nil ||
		slices.ContainsFunc(m.Files, func(f *ModelFile) bool { return !smallest.Holds(f.GGUF.Bytes) })
}
