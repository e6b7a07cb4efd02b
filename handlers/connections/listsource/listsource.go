// Package listsource reads the connections of the kind json_api: it polls a list, and makes the records equal to its items.
package listsource

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/eventstore/wakeup"
	"github.com/onset-engine/onset/handlers/apps/adapter"
	"github.com/onset-engine/onset/handlers/apps/jsonapi"
	"github.com/onset-engine/onset/handlers/connections"
)

// Kind is the code for json_api.
type Kind struct{}

var _ connections.Reader = Kind{}

// maxFindings bounds the items whose problems a check lists.
const maxFindings = 5

// Check reads the first page, and maps its items.
func (Kind) Check(ctx context.Context, src connections.Source) (findings []connection.Finding) {
	api := newAPI(src)
	defer api.close()
	page, err := api.read(ctx, jsonapi.ReadFirstPage)
	if err != nil {
		return []connection.Finding{{Message: fmt.Sprintf("The first page cannot be read: %v", err)}}
	} else if page.Doubt != "" {
		findings = append(findings, connection.Finding{Message: "The list may not be read whole: " + page.Doubt})
	}
	for i, item := range page.Items {
		if c, _ := src.Map.Listed(item.Record, src.Now); c.Problem != nil && len(findings) < maxFindings {
			findings = append(findings, connection.Finding{Message: fmt.Sprintf("Item %d cannot be mapped: %v", i+1, c.Problem)})
		}
	}
	return findings
}

// The pause that an API asks for is kept within these bounds.
const (
	shortestThrottle = time.Minute
	longestThrottle  = time.Hour
)

// Read polls at once, and then after each interval.
func (Kind) Read(ctx context.Context, sink *connections.Sink) error {
	api := newAPI(sink.Source)
	defer api.close()
	for ctx.Err() == nil {
		pause, report := sink.Interval.Or(connection.DefaultInterval), connection.Report{}
		p := newPoll(sink, api)
		err := p.run(ctx)
		if throttled, ok := errors.AsType[*adapter.Throttled](err); ok {
			if pause = min(throttled.After, longestThrottle); pause <= 0 {
				pause = shortestThrottle
			}
			if report.Waiting = "The API has asked for a pause."; !p.before.Loaded {
				report.Snapshot = &connection.Snapshot{}
			}
		} else if err != nil {
			return err
		}
		due := sink.Now().Add(pause)
		sink.Report(report)
		sleepUntil(ctx, sink, due, pause)
	}
	return nil
}

// clockCheck is how often a reader that waits looks at the engine's clock, which can jump.
const clockCheck = 250 * time.Millisecond

// sleepUntil waits until the engine's clock reaches a time, but no longer than the pause.
func sleepUntil(ctx context.Context, sink *connections.Sink, due time.Time, pause time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, pause)
	defer cancel()
	for ctx.Err() == nil && sink.Now().Before(due) {
		wakeup.Sleep(ctx, clockCheck)
	}
}
