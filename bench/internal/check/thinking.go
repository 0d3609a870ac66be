package check

import (
	"strings"

	"github.com/llamaqual/llamaqual/engine"
)

// RanOutThinking reports whether a workload's or a timed chat reply came to its limit after thinking that it was asked to leave out.
// Some models cannot, and no limit is sure to outlast them, so the answer is not due.
func (x *Exchange) RanOutThinking(reply engine.Reply) bool {
	thought := reply.Thought || strings.HasPrefix(strings.TrimSpace(reply.Text), "<think>")
	return thought && (x.Workload || x.Request.Stream) && !x.Exact && x.Request.Messages != nil && reply.Generated >= x.Request.Generate
}
