package scenario

import (
	"context"
	"fmt"
	"net/http"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/reason"
)

// verdict decides the approvals that some runs wait at.
type verdict struct {
	Trigger  string     `json:"trigger,omitzero"`
	Workflow string     `json:"workflow,omitzero"`
	Record   recordName `json:"record,omitzero"`
	Comment  string     `json:"comment,omitzero"`
}

type (
	approval  struct{ verdict }
	rejection struct{ verdict }
)

func (a approval) perform(ctx context.Context, s *session) error  { return a.send(ctx, s, "approve") }
func (r rejection) perform(ctx context.Context, s *session) error { return r.send(ctx, s, "reject") }

// waiting expects the runs that the verdict is for.
func (v verdict) waiting() expectation {
	return expectation{Trigger: v.Trigger, Workflow: v.Workflow, Record: v.Record, Reason: string(reason.AwaitsApproval)}
}

func (v verdict) check(of subject) error { return v.waiting().check(of) }

func (v verdict) send(ctx context.Context, s *session, decision string) error {
	if err := v.waiting().perform(ctx, s); err != nil {
		return err
	}
	body := data.Encode(struct {
		Comment string `json:"comment,omitzero"`
	}{v.Comment})
	runs, err := v.waiting().candidates(ctx, s)
	for i := 0; err == nil && i < len(runs); i++ {
		if v.waiting().selects(runs[i]) {
			err = apiRequest{Method: http.MethodPost, Path: fmt.Sprintf("/v1/runs/%s/%s", runs[i].ID, decision), Body: body}.perform(ctx, s)
		}
	}
	return err
}
