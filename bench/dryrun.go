package bench

import (
	"os/exec"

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
	for _, m := range j.models {
		for _, b := range j.builds {
			for _, l := range j.loads(j.cellsOf(b, m)) {
				launches = append(launches, j.launch(l))
			}
		}
	}
	return launches
}

func (j *Job) launch(l load) (launch Launch) {
	for _, c := range l {
		launch.Cells = append(launch.Cells, c.Record.ID)
	}
	c := j.longest(l)
	settings := j.sized(c, j.need(c))
	if c.model.ToMake {
		unmade := *settings.Model
		unmade.Files = []string{"<" + c.model.String() + ", made into the cache>"}
		settings.Model = &unmade
	}
	if !c.build.isHere() {
		launch.Obstacle = "not fetched yet, so its flags are unknown: " + engine.RedactValue("", c.build.Server)
	} else if c.build.dead != nil {
		launch.Obstacle = "crash: " + c.build.dead.Error()
	} else if c.fallback != "" {
		launch.Obstacle = "fallback: " + c.fallback
	} else if command, err := c.build.engine.Command(settings); err != nil {
		launch.Obstacle = "skipped: " + err.Error()
	} else {
		launch.Command = engine.RedactArgs(command)
	}
	return launch
}

// isHere is false only in a dry run, for a build that is still to be downloaded or unpacked.
func (b *build) isHere() bool {
	_, err := exec.LookPath(b.Server)
	return err == nil
}
