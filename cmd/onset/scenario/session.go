package scenario

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/onset-engine/onset/cmd/onset/configfile"
	"github.com/onset-engine/onset/cmd/onset/sandbox"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/times"
	"github.com/onset-engine/onset/http/client"
)

// session is one scenario while it runs.
type session struct {
	*sandbox.Workspace
	subject
	world   *world
	secrets map[string]string

	written        []data.Reference
	lastCalls      map[string]string // a run of each trigger's last call
	expectedErrors map[string]bool   // the activities and calls on which a rule was expected to fail
}

// Result is how a scenario ended.
type Result struct {
	Name string `json:"name"`
	configfile.Place
	Passed  bool     `json:"passed"`
	Seconds float64  `json:"seconds"`
	Failure *Failure `json:"failure,omitzero"`
}

// Failure is the step at which a scenario stopped.
type Failure struct {
	configfile.Place
	Message string    `json:"message"`
	Clock   time.Time `json:"clock"`
	Details string    `json:"details,omitzero"`
}

// Run runs a scenario in a workspace of its own. An error says that the sandbox has failed, and not the scenario.
func (suite *Suite) Run(ctx context.Context, box *sandbox.Sandbox, s *Scenario, timeout time.Duration) (Result, error) {
	began := time.Now()
	in := &session{subject: suite.subject, world: &world{}, secrets: suite.secrets(s.Secrets), lastCalls: map[string]string{}, expectedErrors: map[string]bool{}}
	var err error
	if in.Workspace, err = box.Open(ctx, sandbox.Setup{At: s.At, Needs: suite.Needs, Secrets: in.secrets, World: in.world}); err != nil {
		return Result{}, err
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	result := Result{Name: s.Name, Place: s.source.Locate("")}
	if field, err := in.play(limited, s); err != nil {
		result.Failure = &Failure{Place: s.source.Locate(field), Message: err.Error(), Clock: in.Now()}
		if limited.Err() != nil {
			result.Failure.Message = fmt.Sprintf("the test took longer than the --timeout of %s; the clock stops at every retry and slot, so advance by less", times.Duration(timeout))
		} else if missed, ok := errors.AsType[*unmet](err); ok {
			result.Failure.Details = missed.details
		}
	}
	err = errors.Join(ctx.Err(), in.Close(limited))
	result.Passed, result.Seconds = result.Failure == nil, time.Since(began).Round(time.Millisecond).Seconds()
	return result, err
}

// play applies the configuration, and performs the steps. It returns the field of the scenario that failed.
func (in *session) play(ctx context.Context, s *Scenario) (field string, _ error) {
	if s.Workspace != nil {
		if err := (apiRequest{Method: http.MethodPatch, Path: "/v1/workspace", Body: s.Workspace}).perform(ctx, in); err != nil {
			return "workspace", err
		}
	}
	if _, err := in.files.Apply(ctx, in.API, client.ApplyOptions{}); err != nil {
		return "", err
	}
	// Sources and schedules begin in the background.
	if err := in.Settle(ctx); err != nil {
		return "", err
	}
	for i, a := range s.actions {
		err := a.perform(ctx, in)
		if err == nil && leavesWork(a) {
			err = in.Settle(ctx)
		}
		if err != nil {
			return stepField(i), err
		}
	}
	return "", nil
}

// leavesWork reports whether the engine or a worker may have something to do after a step.
func leavesWork(a action) bool {
	switch a.(type) {
	case expectation, advance:
		return false
	}
	return true
}
