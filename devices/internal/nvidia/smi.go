package nvidia

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/llamaqual/llamaqual/devices/internal/card"
	"github.com/llamaqual/llamaqual/devices/internal/tool"
)

const (
	cardQuery = "--query-gpu=pci.bus_id,pci.device_id,name,driver_version,memory.total,power.limit"
	// Every driver accepts the old name of the reasons field.
	readingQuery = "--query-gpu=pci.bus_id,memory.used,utilization.gpu,power.draw,temperature.gpu," +
		"clocks.current.sm,clocks.current.memory,clocks_throttle_reasons.active"
	processQuery = "--query-compute-apps=gpu_bus_id,pid,used_gpu_memory,process_name"
	csv          = "--format=csv"
)

func findSMI() (tool.Tool, error) {
	folders := []string{"/usr/lib/wsl/lib"}
	if programs := os.Getenv("ProgramW6432"); programs != "" {
		folders = []string{filepath.Join(programs, "NVIDIA Corporation", "NVSMI")}
	}
	return tool.Find("nvidia-smi", folders...)
}

var cudaVersion = regexp.MustCompile(`CUDA (?:UMD )?Version\s*:\s*(\d+\.\d+)`)

// SMI lists the GPUs. With an error it still returns those that answered.
func SMI(ctx context.Context) ([]card.Card, error) {
	smi, err := findSMI()
	if err != nil {
		return nil, err
	}
	out, err := smi.Run(ctx, cardQuery+",compute_cap", csv)
	if err != nil && strings.Contains(err.Error(), "compute_cap") { // old drivers lack the field
		out, err = smi.Run(ctx, cardQuery, csv)
	}
	cards := parseCards(out.Stdout)
	if len(cards) == 0 {
		if err == nil {
			err = out.Complaint()
		}
		return nil, err
	}
	report, _ := smi.Run(ctx, "-q", "-d", "COMPUTE") // if it fails, the version stays unknown
	if m := cudaVersion.FindStringSubmatch(report.Stdout); m != nil {
		for i := range cards {
			cards[i].Runtime = "CUDA " + m[1]
		}
	}
	return cards, err
}

// table reads nvidia-smi's CSV, which quotes nothing, one line at a time.
type table struct{ columns []string }

// row returns a line's cells by column, or nil for a header or a message.
func (t *table) row(line string) map[string]string {
	line = strings.TrimSpace(line)
	if strings.Contains(line, "bus_id,") {
		t.columns = strings.Split(line, ", ")
		for i, column := range t.columns {
			name, _, _ := strings.Cut(column, " [")
			t.columns[i] = strings.Replace(name, "clocks_throttle_", "clocks_event_", 1)
		}
		return nil
	}
	cells := strings.SplitN(line, ", ", len(t.columns))
	if len(cells) == 0 || len(cells) != len(t.columns) {
		return nil
	}
	row := map[string]string{}
	for i, cell := range cells {
		row[t.columns[i]] = card.Text(cell)
	}
	return row
}

func parseCards(text string) []card.Card {
	var t table
	var cards []card.Card
	for line := range strings.Lines(text) {
		row := t.row(line)
		if row == nil {
			continue
		}
		cards = append(cards, card.Card{
			Name: row["name"], Vendor: card.NVIDIA, Arch: row["compute_cap"], Driver: row["driver_version"],
			PCI: card.ParsePCI(row["pci.bus_id"]), DeviceID: card.Hex(row["pci.device_id"]) >> 16,
			MemoryBytes: int64(card.OrZero(card.Number(row["memory.total"], card.MiB))),
			PowerLimitW: card.OrZero(card.Number(row["power.limit"], 1)),
		})
	}
	return cards
}

func parseReading(row map[string]string) (pci string, r card.Reading) {
	return card.ParsePCI(row["pci.bus_id"]), card.Reading{
		MemoryBytes: card.Number(row["memory.used"], card.MiB),
		BusyPercent: card.Number(row["utilization.gpu"], 1),
		PowerW:      card.Number(row["power.draw"], 1),
		TempC:       card.Number(row["temperature.gpu"], 1),
		CoreMHz:     card.Number(row["clocks.current.sm"], 1),
		MemoryMHz:   card.Number(row["clocks.current.memory"], 1),
		Throttled:   throttling(uint64(card.Hex(row["clocks_event_reasons.active"]))),
	}
}

var computeProgram = regexp.MustCompile(`(?i)(^|[\\/])(llama|ollama|python|kobold|whisper|sd-|comfy|blender|ffmpeg)[^\\/]*$`)

// parseProcess drops desktop programs. Under WDDM, the one place where no memory
// figure is given, every window counts as a compute process and only the name can tell.
func parseProcess(row map[string]string) (pci string, r card.Reading) {
	pid, err := strconv.Atoi(row["pid"])
	if err == nil && (row["used_gpu_memory"] != "" || computeProgram.MatchString(row["process_name"])) {
		r.Processes = []int{pid}
	}
	return card.ParsePCI(row["gpu_bus_id"]), r
}

// watchSMI needs two processes because nvidia-smi takes one query at a time.
func watchSMI(ctx context.Context, pcis []string, report card.Report) {
	smi, err := findSMI()
	if err != nil {
		return
	}
	follow := func(query string, everyMS int64, parse func(map[string]string) (string, card.Reading)) {
		var t table
		smi.Stream(ctx, func(line string) {
			if row := t.row(line); row != nil {
				if pci, r := parse(row); slices.Contains(pcis, pci) {
					report(pci, r)
				}
			}
		}, query, csv, "-lms", strconv.FormatInt(everyMS, 10))
	}
	var both sync.WaitGroup
	both.Go(func() { follow(readingQuery, card.Interval.Milliseconds(), parseReading) })
	both.Go(func() { follow(processQuery, 2000, parseProcess) })
	both.Wait()
}
