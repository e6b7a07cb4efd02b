package api

import (
	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/handlers/approvals"
	"github.com/onset-engine/onset/projections/paging"
)

func (s *Server) approvals() {
	handle(s, route{"GET /v1/approvals", "listApprovals", access.MayAsk, "List the runs that wait for an approval"},
		func(r *request, p *Paged, _ none) (paging.List[approvals.Approval], error) {
			return pageByTime(*p, func(after paging.Place, limit int) (paging.List[approvals.Approval], error) {
				return approvals.List(r.Call, after, limit)
			})
		})
	handle(s, route{"POST /v1/runs/{id}/approve", "approveRun", access.MayAsk, "Approve the step that a run waits at"}, decide(true))
	handle(s, route{"POST /v1/runs/{id}/reject", "rejectRun", access.MayAsk, "Reject the step that a run waits at"}, decide(false))
}

func decide(approved bool) func(*request, *Identified, approvals.Decision) (approvals.Decided, error) {
	return func(r *request, p *Identified, d approvals.Decision) (approvals.Decided, error) {
		return with(*p, run.ErrUnknown, func(id event.ID) (approvals.Decided, error) { return approvals.Decide(r.Call, id, approved, d) })
	}
}
