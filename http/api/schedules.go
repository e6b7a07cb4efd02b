package api

import (
	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/handlers"
	"github.com/onset-engine/onset/projections/paging"
	"github.com/onset-engine/onset/projections/schedules"
)

func (s *Server) schedules() {
	handle(s, route{"POST /v1/schedules/preview", "previewSchedule", domain.MayLook, "List a timetable's next slots"},
		func(r *request, _ *none, body handlers.PreviewRequest) (handlers.Preview, error) {
			return r.Preview(body)
		})
	handle(s, route{"GET" + oneTrigger + "/ticks", "listTicks", domain.MayRead, "List a schedule's fired and missed slots"}, listTicks)
	handle(s, route{"POST" + oneTrigger + "/backfill", "backfill", domain.MayBuild, "Run a schedule's past slots that have not run"},
		func(r *request, p *Named, choice domain.BackfillChoice) (handlers.Started, error) {
			return r.Backfill(p.Name, choice)
		}, accepted)
}

func listTicks(r *request, p *struct {
	Named
	Paged
	Member string `query:"member" doc:"Whose setup, for a per_member trigger"`
}, _ none) (paging.List[schedules.Tick], error) {
	return page(p.Paged, func(q paging.Query) (paging.List[schedules.Tick], error) { return r.Ticks(p.Name, p.Member, q) })
}
