package api

import (
	"cmp"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/handlers"
	"github.com/onset-engine/onset/handlers/audit"
	"github.com/onset-engine/onset/projections/paging"
)

type overviewParams struct {
	Period string `query:"period" default:"24h" enum:"1h,6h,24h,7d,28d"`
}

type eventParams struct {
	Paged
	LogFilter
}

type madeLink struct {
	handlers.SignInLink
	URL string `json:"url,omitzero" doc:"Shown this once"`
}

// overview adds the routes that the console needs beyond those of each topic.
func (s *Server) overview() {
	handle(s, route{"GET /v1/overview", "getOverview", domain.MayRead, "Sum up activities, outcomes and latency, and say which triggers need attention"},
		func(r *request, p *overviewParams, _ none) (handlers.Overview, error) { return r.Overview(p.Period) })
	handle(s, route{"GET /v1/audit/events", "listEvents", domain.MayAudit, "List the log's events without users' data, newest first"}, listEvents)
	handle(s, route{"POST /v1/sign-in-links", "createSignInLink", domain.MayBuild, "Make a link that signs a member in to the console once"},
		func(r *request, _ *none, i handlers.Invitation) (madeLink, error) {
			link, err := r.Invite(i)
			return madeLink{link, link.At(r.BaseURL)}, err
		}, created)
}

func listEvents(r *request, p *eventParams, _ none) (paging.List[audit.Event], error) {
	from, fromErr := handlers.ParseMoment("from", p.From)
	to, toErr := handlers.ParseMoment("to", p.To)
	if err := cmp.Or(fromErr, toErr); err != nil {
		return paging.List[audit.Event]{}, err
	}
	filter := handlers.EventFilter{Types: p.Types, Actor: p.Actor, Trigger: p.Trigger, Workflow: p.Workflow, From: from, To: to}
	return page(p.Paged, func(q paging.Query) (paging.List[audit.Event], error) { return r.Events(filter, q) })
}
