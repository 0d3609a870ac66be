package results

import "time"

// A Cell is one build at one point of the matrix.
type Cell struct {
	// ID is the build's name and Key. Key pairs cells across builds, nights and machines.
	ID    string `json:"id"`
	Key   string `json:"key"`
	Build string `json:"build"`
	Model string `json:"model"`
	Quant string `json:"quant"`
	// NGL is the number of layers asked for on the GPU, the output layer included.
	NGL int `json:"ngl"`
	// Settings holds the engine settings that the plan gave, as written ("ngl": "all").
	Settings map[string]string `json:"settings,omitempty"`
	Depth    int               `json:"depth"`
	Prompt   int               `json:"prompt"`
	Gen      int               `json:"gen"`
	Case     string            `json:"case,omitempty"`

	// Verdict is derived from Findings by Run.Judge.
	Verdict  Verdict   `json:"verdict,omitempty"`
	Findings []Finding `json:"findings"`
	// Notes are doubts that change no verdict. Tables show them as footnotes.
	Notes []string `json:"notes,omitempty"`

	// PP and TG are prompt and generation speed in tokens per second, and TTFT
	// is the time to the first token in milliseconds. Nil means not measured.
	PP   *Samples `json:"pp,omitempty"`
	TG   *Samples `json:"tg,omitempty"`
	TTFT *Samples `json:"ttft_ms,omitempty"`
	// PG is the speed of prompt and generation together, as llama-bench's -pg gives it.
	PG *Samples `json:"pg,omitempty"`
	// LeadIn is the length of the recital prompt of a cell whose Prompt is 0.
	LeadIn int `json:"lead_in,omitempty"`

	// Recital is the edition of the passages that it was timed on, where 0 is the first. No speed gates across editions.
	Recital int `json:"recital,omitempty"`
	// WholeBatches marks a sliding-window or recurrent model that was timed without the server's checkpoints. No speed gates across that either.
	WholeBatches bool `json:"whole_batches,omitempty"`
	// Timing is the edition of the way in which a cell with a depth or with no prompt was timed. No speed gates across it.
	// At 0 the lead-in came on top of the depth. At 1 it adds no context, and a prompt continues the text of its depth.
	Timing int `json:"timing,omitempty"`

	// Numeric is nil if the log-probabilities were not compared with the reference's.
	Numeric *Numeric `json:"numeric,omitempty"`
	// Sweep is nil if no batch sizes and lengths were swept for the cell.
	Sweep *Sweep `json:"sweep,omitempty"`
	// Serving is nil unless some cell of the plan has several users, and Speculation unless this one has that setting.
	Serving     *Serving     `json:"serving,omitempty"`
	Speculation *Speculation `json:"speculation,omitempty"`
	// Soak is nil but in a run of llamaqual soak.
	Soak *Soak `json:"soak,omitempty"`
	// Retests are the interleaved rounds against the baseline, if any were needed.
	Retests []Retest `json:"retests,omitempty"`
	Engine  *Engine  `json:"engine,omitempty"`
	Usage   *Usage   `json:"usage,omitempty"`
	// Health holds the counters of errors during the cell's own requests, and during any other process for it in which one rose.
	Health []Health `json:"health,omitempty"`
	// Evidence is the file, within the run's folder, that holds each request and reply.
	Evidence string    `json:"evidence,omitempty"`
	Time     time.Time `json:"time,omitzero"`
	// BaselineRan is set if the stored run that served as the baseline ran this cell.
	BaselineRan bool `json:"baseline_ran,omitempty"`
	// Pending is set while the cell has not run, or waits for the reference or a retest.
	Pending bool `json:"pending,omitempty"`
	// Source is nil unless the cell was imported.
	Source *Source `json:"source,omitempty"`
}

// A Source says where an imported cell was read.
type Source struct {
	File string `json:"file"`
	// Test holds the words of the file's name that stand for its tests, such as "longctx".
	Test string `json:"test,omitempty"`
	// Part names the table, in a file that has the same tests more than once.
	Part string `json:"part,omitempty"`
	// Version is the engine's, where the files of one build give several.
	Version string `json:"version,omitempty"`
	// Request marks a server's timing of a request, whose reply was as long as the model chose.
	Request bool `json:"request,omitempty"`
	// Open marks the last row of a log that stops without llama-bench's closing line.
	Open bool `json:"open,omitempty"`
}

// Testless reports whether an imported cell stands for a log's failure, which does not say what test it was in.
func (c *Cell) Testless() bool { return c.Source != nil && c.Prompt+c.Gen == 0 }

// Numeric compares a cell's log-probabilities with the reference's, in nats.
type Numeric struct {
	Reference string `json:"reference"`
	// PromptPath is for tokens read in a batch, GenPath for those generated one by one.
	PromptPath float64  `json:"prompt_path"`
	GenPath    *float64 `json:"gen_path,omitempty"`
	Limit      float64  `json:"limit"`
	Positions  int      `json:"positions"`
	// Warn is the figure above which there is a warning. Noise is how far the reference moves from itself under a harmless change.
	Warn  float64  `json:"warn,omitempty"`
	Noise *float64 `json:"noise,omitempty"`
}

// Warns reports whether the figure is high for a healthy backend, and still within the limit.
func (n *Numeric) Warns() bool {
	return n != nil && n.Warn > 0 && n.Figure() > n.Warn && n.Figure() <= n.Limit
}

// A Sweep says what was covered with the model that stood in for a cell's own.
type Sweep struct {
	// Model names a built-in stand-in. A slice of the cell's own model has Layers instead.
	Model  string `json:"model,omitempty"`
	Layers int    `json:"layers,omitempty"`
	// Places were judged, in so many Prompts and after these sizes of Batches. The last lay at Longest tokens.
	Places  int   `json:"places"`
	Prompts int   `json:"prompts"`
	Batches []int `json:"batches"`
	Longest int   `json:"longest"`
	// Numeric is nil if only known answers were checked.
	Numeric *Numeric `json:"numeric,omitempty"`
}

// TimedAs reports whether two cells were timed on the same passages and in the same way, so that their speeds may gate.
func (c *Cell) TimedAs(other *Cell) bool {
	return c.Recital == other.Recital && c.WholeBatches == other.WholeBatches && c.Timing == other.Timing && c.Soak.fileBytes() == other.Soak.fileBytes()
}

// Figure returns the larger of the two paths' drift.
func (n *Numeric) Figure() float64 {
	if n.GenPath == nil {
		return n.PromptPath
	}
	return max(n.PromptPath, *n.GenPath)
}

// Engine describes the llama-server process that ran a cell.
type Engine struct {
	Command []string `json:"command,omitempty"`
	// Options holds every setting in force, pinned defaults included, by its plan key.
	Options map[string]string `json:"options,omitempty"`
	Ctx     int               `json:"ctx,omitempty"`
	LoadMS  float64           `json:"load_ms,omitempty"`
	// Placement is nil if the log did not tell.
	Placement *Placement `json:"placement,omitempty"`
	// Log is the engine's log, within the run's folder.
	Log string `json:"log,omitempty"`
}

// Placement is where the engine says it put the weights.
type Placement struct {
	Offloaded int `json:"offloaded"`
	// Buffers maps each buffer (CUDA0, CPU_Mapped) to its bytes of weights.
	Buffers map[string]int64 `json:"buffers"`
	// Attention is "gpu" or "cpu" for where the offloaded layers' attention ran, and empty if that is unknown.
	Attention string `json:"attention,omitempty"`
}

// Usage is the telemetry of one cell. A nil reading is unknown.
type Usage struct {
	PeakRAMBytes *int64     `json:"peak_ram_bytes,omitempty"`
	GPUs         []GPUUsage `json:"gpus,omitempty"`
	// TokensPerJoule is prompt and generated tokens over the energy of all GPUs in use.
	TokensPerJoule *float64 `json:"tokens_per_joule,omitempty"`
}

// GPUUsage is the telemetry of one GPU during one cell.
type GPUUsage struct {
	Name            string   `json:"name"`
	PCI             string   `json:"pci,omitempty"`
	PeakMemoryBytes *int64   `json:"peak_memory_bytes,omitempty"`
	MeanBusyPercent *float64 `json:"mean_busy_percent,omitempty"`
	MeanPowerW      *float64 `json:"mean_power_w,omitempty"`
	PeakPowerW      *float64 `json:"peak_power_w,omitempty"`
	PeakTempC       *float64 `json:"peak_temp_c,omitempty"`
	MeanCoreMHz     *float64 `json:"mean_core_mhz,omitempty"`
	MeanMemoryMHz   *float64 `json:"mean_memory_mhz,omitempty"`
	Joules          *float64 `json:"joules,omitempty"`
	Throttled       []string `json:"throttled,omitempty"`
	OtherProcesses  []int    `json:"other_processes,omitempty"`
}
