package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// The scenarios of this file measure what timers and waiting runs cost while they are set, and while they wait.

// dateTrigger saves a date trigger, which has the name of its record type.
func dateTrigger(of, members string) request {
	return put("/v1/triggers/"+of, fmt.Appendf(nil, `{"workflow":"invoice","kind":"date","connection":"shop","type":%q,%s}`, of, members))
}

// runsOf returns the requests that make each new record of a type start a workflow with some steps.
func runsOf(of, steps string) []request {
	return []request{
		put("/v1/workflows/"+of, []byte(`{"steps":[`+steps+`]}`)),
		post("/v1/workflows/"+of+"/publish", nil),
		put("/v1/triggers/"+of, fmt.Appendf(nil, `{"workflow":%q,"kind":"activity","connection":"shop","type":%[1]q}`, of)),
	}
}

// subscriptions returns n records whose dates are scattered over next year.
func subscriptions(n int) []request {
	const year = 365 * 24 * 3600
	from := time.Now().Unix() + year
	return linesInBatches(typePath("subscription"), n, func(i int) string { return fmt.Sprintf(`{"id":%d,"renews":%d}`, i, from+int64(i)*7919%year) })
}

var renewals = dateTrigger("subscription", `"field":"renews","offset":"-3d"`)

// store sends some settings and then some batches, and waits until Onset has nothing left to do.
func store(ctx context.Context, r *round, settings, batches []request) error {
	if err := cmp.Or(r.server().sendAll(ctx, settings, 1), r.server().sendAll(ctx, batches, batchSenders)); err != nil {
		return err
	}
	return r.server().await(ctx, get("/v1/status?wait=30s"), "idle", "true")
}

// awaitRunning waits until n runs have reached the step at which they wait.
func awaitRunning(ctx context.Context, r *round, n int) error {
	return cmp.Or(r.server().await(ctx, get("/v1/runs/summary"), "running", strconv.Itoa(n)), store(ctx, r, nil, nil))
}

// expectRows fails unless one of Onset's tables has n rows.
func (d *database) expectRows(ctx context.Context, table string, n int) error {
	var rows int
	if err := d.conn.QueryRow(ctx, `SELECT count(*) FROM onset.`+table).Scan(&rows); err != nil || rows == n {
		return err
	}
	return fmt.Errorf("the table %s has %d rows, not %d", table, rows, n)
}

// armed runs batch-new beside 5n timers and 5n sleeping runs. The baseline has the same records, and no triggers for them.
func armed(n int) trial {
	l, batches := batchLoad(newSales(n)), append(subscriptions(5*n), numbered(typePath("trial"), 5*n)...)
	return func(ctx context.Context, r *round) ([]figure, error) {
		var settings []request
		var waiting int
		if r.name == onsetName {
			settings, waiting = append(runsOf("trial", `{"id":"nap","kind":"sleep","for":"30d"}`), renewals), 5*n
		}
		if err := cmp.Or(store(ctx, r, settings, batches), r.db.expectRows(ctx, "timers", waiting), awaitRunning(ctx, r, waiting)); err != nil {
			return nil, err
		}
		figures, err := l.measure(ctx, r)
		return append(figures, r.peakMemory()...), err
	}
}

// arming times new sales that each set a timer, and then updates that each move one. In the baseline each has a run.
func arming(n int) trial {
	sales := newSales(n)
	phases := []struct {
		name    string
		batches []request
	}{{"set", inBatches(sales)}, {"move", inBatches(shipped(sales))}}
	return func(ctx context.Context, r *round) (figures []figure, _ error) {
		runs, timers := n, 0
		if r.name == onsetName {
			runs, timers = 0, n
			if err := store(ctx, r, []request{post("/v1/triggers/sales/disable", nil), dateTrigger("sale", `"field":"updated_at","offset":"3650d"`)}, nil); err != nil {
				return nil, err
			}
		}
		for i, phase := range phases {
			took, err := r.timed(ctx, func() error { return load{(i + 1) * runs, phase.batches, batchSenders}.deliver(ctx, r) })
			if err != nil {
				return nil, err
			}
			figures = append(figures, figure{name: phase.name, unit: "changes/s", value: float64(n) / took.Seconds()})
		}
		return figures, cmp.Or(r.db.expectRows(ctx, "timers", timers), expectEvents(r.server().client, "activity.scheduled", 2*timers))
	}
}

// expectEvents fails unless the log has n events of a type.
func expectEvents(c client, eventType string, n int) error {
	var export strings.Builder
	if err := c.download("/v1/audit/export?type="+eventType, &export); err != nil {
		return err
	} else if found := strings.Count(export.String(), "\n"); found != n {
		return fmt.Errorf("the log has %d events of the type %s, not %d", found, eventType, n)
	}
	return nil
}

// newDateTrigger saves a date trigger on n stored records, and sends single changes until its task has set their timers.
func newDateTrigger(n int) trial {
	batches := subscriptions(n)
	return func(ctx context.Context, r *round) ([]figure, error) {
		storing, err := r.timed(ctx, func() error { return store(ctx, r, nil, batches) })
		if err != nil {
			return nil, err
		}
		var millis []float64
		took, err := r.timed(ctx, func() error {
			_, err := r.server().do(renewals)
			for done := false; err == nil && !done; {
				var one []float64
				one, err = pickupMillis(ctx, r, []request{put(fmt.Sprint(recordsPath, "/", len(millis)), []byte(`{"total":1,"status":"paid"}`))})
				tasks, asking := r.server().do(get("/v1/tasks?kind=arm"))
				millis, done, err = append(millis, one...), strings.Contains(tasks, `"status":"done"`), cmp.Or(err, asking)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		return append([]figure{
			{name: "all timers set", unit: "s", value: took.Seconds(), peerName: "storing them", peer: storing.Seconds()},
			{name: "a change meanwhile, p50", unit: "ms", value: quantile(millis, 0.50)},
			{name: "a change meanwhile, p99", unit: "ms", value: quantile(millis, 0.99)},
		}, r.peakMemory()...), r.db.expectRows(ctx, "timers", n)
	}
}

// wakings is how many runs the scenario waiting wakes, one at a time.
const wakings = 200

// waiting times a change until a worker has the run that waited for it, while n runs wait for other records. The baseline
// has none of those.
func waiting(n int) trial {
	const steps = `{"id":"client","kind":"wait","until":"lookup('shop/client', record.id) != null"},{"id":"work","kind":"worker","queue":"invoice"}`
	var clients []request
	for i := range wakings {
		clients = append(clients, put(fmt.Sprint(typePath("client"), "/", i), []byte(`{}`)))
	}
	return func(ctx context.Context, r *round) ([]figure, error) {
		runs := wakings
		if r.name == onsetName {
			runs += n
		}
		if err := cmp.Or(store(ctx, r, runsOf("order", steps), numbered(typePath("order"), runs)), awaitRunning(ctx, r, runs), r.db.expectRows(ctx, "step_waits", runs)); err != nil {
			return nil, err
		}
		millis, err := pickupMillis(ctx, r, clients)
		if err != nil {
			return nil, err
		}
		return []figure{{name: "p50", unit: "ms", value: quantile(millis, 0.50)}, {name: "p99", unit: "ms", value: quantile(millis, 0.99)}},
			cmp.Or(r.awaitDone(ctx, wakings), r.verify(ctx, wakings), expectEvents(r.server().client, "step.woken", wakings))
	}
}
