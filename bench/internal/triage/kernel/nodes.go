package kernel

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Node is one step of the engine's graph, as llama-eval-callback prints it.
type Node struct {
	Name, Op string
	// Weights names the tensor that it works with, if any.
	Weights string
	// corners are the values at each end of each dimension, and sum is that of all count values.
	corners    []float64
	sum, count float64
}

func (n Node) String() string { return n.Name + " = " + n.Op }

// followers are the operations without weights, by the kinds of tensor that they follow to a device.
var followers = map[*regexp.Regexp]*regexp.Regexp{
	regexp.MustCompile(`GLU|GELU|SILU|RELU`): regexp.MustCompile(`^ffn_(gate|up|down)`),
	regexp.MustCompile(`^ROPE$`):             regexp.MustCompile(`^attn_(q|k)`),
	regexp.MustCompile(`NORM$`):              regexp.MustCompile(`norm`),
}

// Follows reports whether the node's operation runs beside every one of the parts, and so could be why each of them fails.
func (n Node) Follows(parts []Part) bool {
	for op, kinds := range followers {
		if op.MatchString(n.Op) {
			return !slices.ContainsFunc(parts, func(p Part) bool { return !kinds.MatchString(p.Kind) })
		}
	}
	return false
}

var (
	nodeLine = regexp.MustCompile(`^\S+: +(.+?) = \((\w+)\) +(\w+)\((.*)\) = \{([\d, ]+)\}`)
	weights  = regexp.MustCompile(`[\w.]+\.weight`)
	value    = regexp.MustCompile(`-?(\d+\.\d+|nan|inf)`)
	// These compute nothing, and backends differ in which of them they have.
	layoutOps = []string{"VIEW", "RESHAPE", "PERMUTE", "TRANSPOSE", "CONT", "CPY", "SET_ROWS", "NONE"}
)

// ReadNodes returns the nodes that compute real numbers, in the order in which they ran.
func ReadNodes(text string) (nodes []Node) {
	var open *Node
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if m := nodeLine.FindStringSubmatch(line); m != nil {
			if open = nil; strings.Contains(m[2], "f") && !slices.Contains(layoutOps, m[3]) {
				open = &Node{Name: m[1], Op: m[3], Weights: weights.FindString(m[4]), count: product(m[5])}
			}
		} else if sum, ends := strings.CutPrefix(line, "sum = "); open != nil && ends {
			open.sum = number(sum)
			nodes, open = append(nodes, *open), nil
		} else if open != nil && strings.HasPrefix(line, "[") {
			for _, v := range value.FindAllString(line, -1) {
				open.corners = append(open.corners, number(v))
			}
		}
	}
	return nodes
}

func product(sizes string) float64 {
	all := 1.0
	for size := range strings.SplitSeq(sizes, ",") {
		all *= number(size)
	}
	return all
}

// number returns NaN for C's "-nan", which Go does not read.
func number(text string) float64 {
	if n, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err == nil {
		return n
	}
	return math.NaN()
}

// keys pairs nodes across two runs. Backends reorder a graph, and a node with no name of its own is called by its place in it.
func keys(nodes []Node) []string {
	all, seen := make([]string, len(nodes)), map[string]int{}
	for i, n := range nodes {
		key := n.Op + " " + n.Weights
		if n.Weights == "" && strings.HasPrefix(n.Name, "node_") {
			continue
		} else if n.Weights == "" {
			key += n.Name
		}
		seen[key]++
		all[i] = fmt.Sprint(key, " ", seen[key])
	}
	return all
}

const (
	// jump is how much further off a wrong node must be than all before it, since noise grows from layer to layer.
	jump = 5
	// printed is the step in which values are printed.
	printed = 1e-4
)

// FirstWrong returns the first of ours that lies further from its like among theirs than the share limit, or nil. compared is how many had one.
func FirstWrong(ours, theirs []Node, limit float64) (wrong *Node, compared int) {
	right := map[string]Node{}
	for i, key := range keys(theirs) {
		right[key] = theirs[i]
	}
	for i, key := range keys(ours) {
		like, paired := right[key]
		if !paired || key == "" || like.count != ours[i].count || len(like.corners) != len(ours[i].corners) || !isFinite(like.sum) {
			continue
		}
		compared++
		off := apart(ours[i], like)
		if off > limit {
			return &ours[i], compared
		}
		limit = max(limit, jump*off)
	}
	return nil, compared
}

func isFinite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

// apart returns the error as a share of the right values: at the corners, or in the sum, which alone shows a fault in the middle.
func apart(ours, right Node) float64 {
	if !isFinite(ours.sum) {
		return math.Inf(1)
	}
	var errors, size float64
	for i, v := range right.corners {
		errors, size = math.Hypot(errors, max(0, math.Abs(ours.corners[i]-v)-printed)), math.Hypot(size, v)
	}
	if size <= printed {
		return 0
	}
	// Errors that are only noise add up as the root of their number.
	scatter := size * math.Sqrt(right.count/float64(len(right.corners)))
	return max(errors/size, math.Abs(ours.sum-right.sum)/(math.Abs(right.sum)+3*scatter))
}

var (
	colour     = regexp.MustCompile("\x1b\\[[0-9;]*m")
	testedCase = regexp.MustCompile(`(?m)([A-Z_]+\([^\n]*\)): [^\n]*?(OK|FAIL)\r?$`)
)

// ReadTests returns the first case that test-backend-ops failed, or "", and the number that passed before it.
func ReadTests(text string) (failed string, passed int) {
	for _, m := range testedCase.FindAllStringSubmatch(colour.ReplaceAllString(text, ""), -1) {
		if m[2] == "FAIL" {
			return m[1], passed
		}
		passed++
	}
	return "", passed
}
