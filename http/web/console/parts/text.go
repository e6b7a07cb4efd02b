package parts

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/http/web/ui"
)

// Took formats how long something lasted, or returns a dash if it has not ended.
func Took(start, end *time.Time) string {
	if start == nil || end == nil {
		return "–"
	}
	return ui.Span(end.Sub(*start))
}

// SuccessRate formats the share of finished runs that succeeded.
func SuccessRate(succeeded, failed int64) string {
	if succeeded+failed == 0 {
		return "–"
	}
	return fmt.Sprintf("%.1f%%", float64(1000*succeeded/(succeeded+failed))/10) // Rounded down, so that 100% means that no run failed.
}

// OutcomeOrder is the order in which pages list outcomes.
var OutcomeOrder = []run.Outcome{
	run.OutcomeExecuted, run.OutcomeDiscarded, run.OutcomeSkipped, run.OutcomeHeld,
	run.OutcomeScheduled, run.OutcomeCounted, run.OutcomeRequeued, run.OutcomeExpired, run.OutcomeErrored,
}

// ChangedFields returns the names of the changed fields, in order.
func ChangedFields(changes map[string]data.FieldChange) []string {
	return slices.Sorted(maps.Keys(changes))
}
