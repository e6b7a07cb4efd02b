package domain

import (
	"fmt"
	"strings"

	"github.com/onset-engine/onset/domain/refusal"
)

// ErrNotRealTime refuses to wait for a run that cannot give its caller an answer.
var ErrNotRealTime = refusal.New(refusal.Conflict, "not_real_time")

// RealTime says whether a caller can wait for a workflow's output.
type RealTime struct {
	Eligible  bool     `json:"eligible"`
	Obstacles []string `json:"obstacles" doc:"What to change"`
}

// RealTime judges the workflow's published version, when started through the triggers.
func (c *Catalog) RealTime(workflow string, triggers ...*Trigger) RealTime {
	var obstacles []string
	w := c.Workflows[workflow]
	switch {
	case w == nil || w.Published == nil:
		return RealTime{Obstacles: []string{"Publish the workflow."}}
	case w.Paused:
		obstacles = append(obstacles, "Resume the workflow.")
	}
	for _, step := range w.Published.Definition().Steps {
		if step.Kind == "bulk" {
			obstacles = append(obstacles, fmt.Sprintf("Move the bulk step %q to another workflow.", step.ID))
		}
	}
	for _, t := range triggers {
		if h, err := t.Hook(); err == nil {
			obstacles = append(obstacles, h.obstacles()...)
		}
	}
	return RealTime{len(obstacles) == 0, obstacles}
}

func (h Hook) obstacles() (obstacles []string) {
	rule, _ := h.Rule()
	for _, o := range []struct {
		stands bool
		remedy string
	}{
		{rule.Debounce != nil, "Remove the debounce from the trigger %q."},
		{rule.Throttle != nil && rule.Throttle.Overflow != "skip", "Have the throttle of the trigger %q skip, not queue."},
		{rule.Concurrency != nil && rule.Concurrency.Overflow != "skip", "Have the concurrency limit of the trigger %q skip, not queue."},
		{h.Input != nil && h.Input.Mode == "fanout", "Have the trigger %q start one run, not fan out."},
		{rule.PerMember, "Remove per_member from the trigger %q."},
	} {
		if o.stands {
			obstacles = append(obstacles, fmt.Sprintf(o.remedy, h.Name))
		}
	}
	return obstacles
}

// Refusal is nil if the workflow is eligible.
func (r RealTime) Refusal() error {
	if r.Eligible {
		return nil
	}
	return refusal.Within("wait", ErrNotRealTime.Because("the workflow cannot answer in real time. %s", strings.Join(r.Obstacles, " ")))
}
