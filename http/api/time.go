package api

import (
	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/handlers/analysis"
	"github.com/onset-engine/onset/handlers/approvals"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/projections/paging"
)

// timeRules adds the routes about what is due, and about approvals.
func (s *Server) timeRules() {
	handle(s, route{"GET /v1/upcoming", "listUpcoming", access.MayRead, "List what is due, soonest first"}, listUpcoming)
	handle(s, route{"GET" + oneRecord + "/explain", "explainRecord", access.MayRead, "Say where a trigger stood with a record at a time"}, explainRecord)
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

func listUpcoming(r *request, p *struct {
	Paged
	ForTrigger
	Record string `query:"record" doc:"Only what is due for this record, as connection/type/id"`
}, _ none) (paging.List[analysis.Upcoming], error) {
	return pageByTime(p.Paged, func(after paging.Place, limit int) (paging.List[analysis.Upcoming], error) {
		return analysis.ListUpcoming(r.Call, analysis.UpcomingFilter{Trigger: p.Trigger, Record: p.Record}, after, limit)
	})
}

func explainRecord(r *request, p *struct {
	OneRecord
	ForTrigger
	Past
}, _ none) (analysis.Explanation, error) {
	return asOf(p.Past, func(at call.Moment) (analysis.Explanation, error) {
		return analysis.ExplainRecord(r.Call, p.ref(), p.Trigger, at)
	})
}
