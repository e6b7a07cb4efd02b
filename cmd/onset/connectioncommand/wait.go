package connectioncommand

import (
	"context"
	"time"

	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/cmd/onset/terminal"
)

const (
	pollInterval = 200 * time.Millisecond
	noteInterval = 5 * time.Second
)

type waitCommand struct{ named }

func (waitCommand) Help() string {
	return "A change that is part of the first load fires no trigger, so wait before you try one. It fails if the connection is failing or paused.\n\n" +
		terminal.Examples("onset apply -f onset.yaml && onset connections wait shop")
}

func (c *waitCommand) Run(ctx context.Context, s Server) error {
	for noted := time.Now(); ; {
		current, err := s.Get(ctx, c.Name)
		switch progress := progressOf(current); {
		case err != nil || current.Status == "streaming":
			return s.report(current, err, "is streaming")
		case current.Status == "failing":
			return exit.Refusedf("the connection %s is failing: %s", c.Name, current.LastError)
		case current.Status == "paused":
			return exit.Refusedf("the connection %s is paused; resume it with onset connections resume", c.Name)
		case progress != "" && time.Since(noted) > noteInterval:
			terminal.Note("%s", progress)
			noted = time.Now()
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}
