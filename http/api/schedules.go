package api

import (
	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/handlers"
)

func (s *Server) schedules() {
	handle(s, route{"POST /v1/schedules/preview", "previewSchedule", domain.MayLook, "List a timetable's next slots"},
		func(r *request, _ *none, body handlers.PreviewRequest) (handlers.Preview, error) {
			return r.Preview(body)
		})
	handle(s, route{"GET" + oneTrigger + "/ticks", "listTicks", domain.MayRead, "List a schedule's fired and missed slots"}, pageByName((*handlers.Call).Ticks))
	handle(s, route{"POST" + oneTrigger + "/backfill", "backfill", domain.MayBuild, "Run a schedule's past slots that have not run"},
		func(r *request, p *Named, choice domain.BackfillChoice) (handlers.Started, error) {
			return r.Backfill(p.Name, choice)
		}, accepted)
}
