package bench

import (
	"github.com/llamaqual/llamaqual/bench/internal/target"
	"github.com/llamaqual/llamaqual/engine"
)

// A Launch is one engine process that a run would start, and the cells that it would serve.
type Launch struct {
	// Command lacks the port, which is chosen at the start. It is empty if Obstacle is not.
	Command []string
	// Obstacle is why these cells would not run.
	Obstacle string
	Cells    []string
}

// Launches lists the job's cells in the order in which they would run.
func (j *Job) Launches() []Launch {
	var launches []Launch
	for _, m := range j.set.Models {
		for _, b := range j.set.Builds {
			for _, l := range target.Loads(j.set.CellsOf(b, m)) {
				launches = append(launches, describeLaunch(l))
			}
		}
	}
	return launches
}

func describeLaunch(l target.Load) (launch Launch) {
	for _, c := range l {
		launch.Cells = append(launch.Cells, c.ID())
	}
	c, settings := l.Longest(), l.Settings()
	if c.Model.ToMake {
		unmade := *settings.Model
		unmade.Files = []string{"<" + c.Model.String() + ", made into the cache>"}
		settings.Model = &unmade
	}
	if !c.Build.IsHere() {
		launch.Obstacle = "not fetched yet, so its flags are unknown: " + engine.RedactValue("", c.Build.Server)
	} else if c.Build.Dead != nil {
		launch.Obstacle = "crash: " + c.Build.Dead.Error()
	} else if c.NoGPU != "" {
		launch.Obstacle = "fallback: " + c.NoGPU
	} else if command, err := c.Build.Engine.Command(settings); err != nil {
		launch.Obstacle = "skipped: " + err.Error()
	} else {
		launch.Command = engine.RedactArgs(command)
	}
	return launch
}
