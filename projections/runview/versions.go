package runview

import (
	"slices"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/eventstore"
)

// versions reads each version of a workflow once, for the runs that are shown together.
type versions struct {
	s          *eventstore.Session
	restricted bool // the reader may not see what could repeat a secret
	read       map[event.Position]*version
}

type version struct {
	*workflow.Version
	steps   []Step
	secrecy run.Secrecy // known only if the reader is restricted
}

func (all *versions) at(definition event.Position) *version {
	if all.read[definition] == nil {
		v := &version{Version: workflow.VersionOf(all.s.Event(definition))}
		for _, d := range v.Definition().Steps {
			v.steps = append(v.steps, Step{ID: d.ID, Kind: d.Kind, Status: Pending})
		}
		if all.restricted {
			v.secrecy = run.SecrecyOf(v.Version)
		}
		all.read[definition] = v
	}
	return all.read[definition]
}

// adopt gives the run a plan, at the step with an index. If the plan has another version, the run shows that version's
// steps from then on. They keep what the steps with the same ids have done, and finished steps that are gone stay in front.
func (b *runBuilder) adopt(plan *run.Plan, index int32) {
	earlier := b.plan
	if b.plan, b.Version = plan, plan.Version; earlier != nil && earlier.Definition == plan.Definition {
		return
	}
	v := b.versions.at(plan.Definition)
	steps, front := slices.Clone(v.steps), []Step{}
	if earlier == nil && plan.Screen != nil {
		front = append(front, Step{ID: workflow.ScreenStep.ID, Kind: workflow.ScreenStep.Kind, Status: Pending})
	}
	for i, old := range b.Steps {
		same := slices.IndexFunc(steps, func(step Step) bool { return step.ID == old.ID })
		if isScreen := i == 0 && plan.Screen != nil; isScreen || same < 0 && (old.Status != Pending || old.Attempts != nil) {
			front = append(front, old)
		} else if same >= 0 {
			old.Kind = steps[same].Kind
			steps[same] = old
		}
	}
	for i := range max(index, 0) {
		if steps[i].Status == Pending {
			steps[i].Status = run.Skipped // it was added before a step that had finished
		}
	}
	b.Steps, b.at = slices.Concat(front, steps), len(front)+int(index)
	if b.StartedAt == nil {
		b.secrecy = v.secrecy
	} else {
		b.secrecy = v.secrecy.After(b.secrecy, v.Version)
	}
}
