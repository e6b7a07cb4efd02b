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
	// retriedWithin is a little longer than a failing connection ever pauses.
	retriedWithin = 35 * time.Second
)

type waitCommand struct{ named }

func (waitCommand) Help() string {
	return "A change that is part of the first load fires no trigger, so wait before you try one. It fails if the connection is paused, or is failing for a cause that has not been fixed.\n\n" +
		terminal.Examples("onset apply -f onset.yaml && onset connections wait shop")
}

func (c *waitCommand) Run(ctx context.Context, s Server) error {
	var nextTry time.Time
	for noted := time.Now(); ; {
		current, err := s.Get(ctx, c.Name)
		switch progress := progressOf(current); {
		case err != nil || current.Status == "streaming":
			return s.report(current, err, "is streaming")
		case current.Status == "failing" && c.isHopeless(ctx, s, &nextTry):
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

// isHopeless reports whether to give up on a failing connection. If a check finds no problem, the cause may have been fixed since the
// last try, so the connection gets until its next.
func (c *waitCommand) isHopeless(ctx context.Context, s Server, nextTry *time.Time) bool {
	if nextTry.IsZero() {
		if checked, err := s.Check(ctx, c.Name, nil); err != nil || !checked.OK {
			return true
		}
		*nextTry = time.Now().Add(retriedWithin)
	}
	return time.Now().After(*nextTry)
}
