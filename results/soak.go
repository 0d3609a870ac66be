package results

import (
	"slices"
	"time"
)

// A Soak is what one device went through under a long load, or several did together.
type Soak struct {
	// Devices describe the GPUs, or the processor.
	Devices []string `json:"devices"`
	// Beside is the number of other cells that were soaked at the same time.
	Beside int `json:"beside,omitempty"`
	// Seconds of Planned went by. For Loaded of them there was work, and for Busy an engine was at it.
	Planned float64 `json:"planned_seconds"`
	Seconds float64 `json:"seconds"`
	Loaded  float64 `json:"loaded_seconds"`
	Busy    float64 `json:"busy_seconds"`
	// Done is set once it has run its time. Stopped says why llamaqual ended it before that.
	Done    bool   `json:"done"`
	Stopped string `json:"stopped,omitempty"`

	// Bytes of weights were loaded, as so many Copies of one file. Passes is how often the least used copy was checked.
	Bytes  int64 `json:"bytes"`
	Copies int   `json:"copies"`
	Passes int   `json:"passes"`
	// Requests were checked, with so many Tokens generated after so many PromptTokens.
	Requests     int `json:"requests"`
	Tokens       int `json:"tokens"`
	PromptTokens int `json:"prompt_tokens"`
	// Spread is how far a request's log-probabilities lay apart when it was first repeated, in nats, and nil until that is known.
	// A later change counts if it is above Limit. Both are 0 where the stack repeats itself exactly.
	Spread *float64 `json:"spread,omitempty"`
	Limit  float64  `json:"limit"`
	// OddCopies each repeat themselves exactly, and differ from the commonest answer.
	OddCopies int `json:"odd_copies,omitempty"`
	// MaxTempC is the lowest temperature at which one of the GPUs would have stopped the load.
	MaxTempC float64 `json:"max_temp_c,omitempty"`

	Faults []SoakFault `json:"faults,omitempty"`
	Leaks  []Leak      `json:"leaks,omitempty"`
	Spans  []Span      `json:"spans,omitempty"`
}

// The kinds of fault in a soak. Each but the last is also the name of the check that reports it.
const (
	PassingError    = "passing-error"
	CorruptedMemory = "corrupted-memory"
	LastingError    = "lasting-error"
	ColdStart       = "cold-start"
	ChangedAnswer   = "changed-answer"
	EngineFailure   = "engine-failure"
)

// A SoakFault is one wrong answer, and what came of asking again.
type SoakFault struct {
	Kind string    `json:"kind,omitempty"`
	Time time.Time `json:"time"`
	// Seconds is how far into the soak it came, and Age how long its engine had been up.
	Seconds float64 `json:"seconds"`
	Age     float64 `json:"age_seconds"`
	Model   string  `json:"model"`
	Request string  `json:"request"`
	// AfterIdle marks the first request after an idle spell.
	AfterIdle bool `json:"after_idle,omitempty"`
	// Token is the first that differs, counted from 1. Distance is how far the log-probabilities moved, in nats.
	Token    int     `json:"token,omitempty"`
	Distance float64 `json:"distance,omitempty"`
	// InText is set if the tokens themselves were wrong. Excerpt then quotes them, and Expected the right ones.
	InText   bool   `json:"in_text,omitempty"`
	Excerpt  string `json:"excerpt,omitempty"`
	Expected string `json:"expected,omitempty"`
	// It was wrong Again when asked at once, and AfterReload in a fresh process. NeverRight is set if no answer before it was right.
	Again       bool `json:"wrong_again,omitempty"`
	AfterReload bool `json:"wrong_after_reload,omitempty"`
	NeverRight  bool `json:"never_right,omitempty"`
	// Unsettled is set if the engine failed, or the soak was stopped, before that was known. With no Token, there was no answer at all.
	Unsettled bool `json:"unsettled,omitempty"`
	Readings
}

// Readings are those of a device's sensors. A nil one is unknown. Of several GPUs, power is the sum, and the rest the hottest one's.
type Readings struct {
	TempC     *float64 `json:"temp_c,omitempty"`
	PowerW    *float64 `json:"power_w,omitempty"`
	CoreMHz   *float64 `json:"core_mhz,omitempty"`
	MemoryMHz *float64 `json:"memory_mhz,omitempty"`
	Throttled []string `json:"throttled,omitempty"`
}

// A Leak is memory that kept growing.
type Leak struct {
	// Memory is "host" or "device".
	Memory         string  `json:"memory"`
	BytesAnHour    float64 `json:"bytes_an_hour"`
	BytesARequest  float64 `json:"bytes_a_request"`
	SecondsToLimit float64 `json:"seconds_until_full,omitempty"`
}

// A Span is a stretch of a soak. A figure of 0 was not measured in it.
type Span struct {
	Start    float64 `json:"start"`
	Seconds  float64 `json:"seconds"`
	PP       float64 `json:"pp,omitempty"`
	TG       float64 `json:"tg,omitempty"`
	Requests int     `json:"requests"`
	Faults   int     `json:"faults,omitempty"`
	Reloads  int     `json:"reloads,omitempty"`
	// The memory that the engines held, and that in use on the GPUs, with what was left of each.
	HostBytes   int64 `json:"host_bytes,omitempty"`
	HostFree    int64 `json:"host_free,omitempty"`
	DeviceBytes int64 `json:"device_bytes,omitempty"`
	DeviceFree  int64 `json:"device_free,omitempty"`
	// OtherLoad is how many processors other programs kept busy, and OtherProcesses how many used the GPUs.
	OtherLoad      float64 `json:"other_load,omitempty"`
	OtherProcesses int     `json:"other_processes,omitempty"`
	Readings
}

// End is how far into the soak the span ended, in seconds.
func (s Span) End() float64 { return s.Start + s.Seconds }

// Speed returns the span's "pp" or "tg".
func (s Span) Speed(metric string) float64 {
	if metric == "pp" {
		return s.PP
	}
	return s.TG
}

// Thin joins the shortest neighbours until there are at most n spans. The first few stay as they are, since the later are held to them.
func Thin(spans []Span, n int) []Span {
	spans = slices.Clone(spans)
	for len(spans) > n {
		at := n / 8
		for i := at; i+1 < len(spans); i++ {
			if spans[i].Seconds+spans[i+1].Seconds < spans[at].Seconds+spans[at+1].Seconds {
				at = i
			}
		}
		spans = slices.Replace(spans, at, at+2, spans[at].join(spans[at+1]))
	}
	return spans
}

// join keeps the later span's memory, the higher temperature, and the mean of the other figures.
func (s Span) join(next Span) Span {
	mean := func(a, b float64) float64 { return a + (b-a)*next.Seconds/max(s.Seconds+next.Seconds, 1e-9) }
	speed := func(a, b float64) float64 {
		if a == 0 || b == 0 {
			return a + b
		}
		return mean(a, b)
	}
	both := func(a, b *float64, of func(a, b float64) float64) *float64 {
		if a == nil {
			return b
		} else if b == nil {
			return a
		}
		return new(of(*a, *b))
	}
	j := next
	j.Start, j.Seconds, j.PP, j.TG = s.Start, s.Seconds+next.Seconds, speed(s.PP, next.PP), speed(s.TG, next.TG)
	j.Requests, j.Faults, j.Reloads = s.Requests+next.Requests, s.Faults+next.Faults, s.Reloads+next.Reloads
	j.OtherLoad, j.OtherProcesses = mean(s.OtherLoad, next.OtherLoad), max(s.OtherProcesses, next.OtherProcesses)
	j.Readings = Readings{TempC: both(s.TempC, next.TempC, func(a, b float64) float64 { return max(a, b) }), PowerW: both(s.PowerW, next.PowerW, mean),
		CoreMHz: both(s.CoreMHz, next.CoreMHz, mean), MemoryMHz: both(s.MemoryMHz, next.MemoryMHz, mean),
		Throttled: slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Throttled, next.Throttled))))}
	return j
}

// IsSoak reports whether the run is one of llamaqual soak.
func (r *Run) IsSoak() bool { return len(r.Cells) > 0 && r.Cells[0].Soak != nil }

// fileBytes returns the size of the model that was soaked, or 0.
func (s *Soak) fileBytes() int64 {
	if s == nil || s.Copies == 0 {
		return 0
	}
	return s.Bytes / int64(s.Copies)
}

// Pace returns a soaked cell's speed times the size of its model, which is about the same for models of about one size.
func (c *Cell) Pace(metric string) float64 {
	if s := c.Speed(metric); s != nil {
		return s.Median * float64(c.Soak.fileBytes())
	}
	return 0
}

// SoakedLike reports whether two cells soaked one kind of device with the same work, so that their paces should agree.
func (c *Cell) SoakedLike(other *Cell) bool {
	a, b := c.Soak.fileBytes(), other.Soak.fileBytes()
	return a > 0 && b > 0 && 4*max(a, b) <= 5*min(a, b) && c.Key == other.Key && slices.Equal(c.Soak.Devices, other.Soak.Devices)
}
