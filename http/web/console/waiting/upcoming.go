package waiting

import (
	"strings"

	"github.com/onset-engine/onset/handlers/analysis"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/http/web/console/parts"
	"github.com/onset-engine/onset/http/web/ui"
	"github.com/onset-engine/onset/projections/paging"
)

type upcomingPage struct {
	paging.List[analysis.Upcoming]
	Filter   analysis.UpcomingFilter
	Triggers []string
}

func showUpcoming(r *ui.Request) error {
	p := upcomingPage{Filter: analysis.UpcomingFilter{Trigger: r.TriggerKey(r.Query("trigger")), Record: strings.TrimSpace(r.Query("record"))}}
	after, err := paging.ParsePlace(r.Query("cursor"))
	if err != nil {
		return err
	} else if p.List, err = analysis.ListUpcoming(r.Call, p.Filter, after, ui.PageSize); err != nil {
		return err
	}
	names, err := config.ListNames(r.Call, "")
	if err != nil {
		return err
	}
	p.Triggers = names.Triggers
	return parts.Show(r, ui.Page{Title: "Upcoming"}, p.view())
}
