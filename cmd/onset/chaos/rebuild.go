package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/cmd/onset/chaos/checker"
)

// damage makes a rebuild take its locks and repair something. It adds a row that no decision reads to a decision
// table, and deletes a row from a view.
const damage = `
INSERT INTO onset.chores VALUES (%[1]d, 'stray', now()) ON CONFLICT DO NOTHING;
DELETE FROM onset.timeline WHERE ctid = (SELECT ctid FROM onset.timeline WHERE workspace = %[1]d LIMIT 1)`

var (
	damaged   = []string{"tasks", "timeline"}
	undamaged = []string{"queue", "records", "waits", "schedules", "answers", "runs"}
)

// rebuild damages two projections. It then rebuilds them and one undamaged projection, under load.
func (b *injection) rebuild() error {
	if !strings.Contains(b.node.roles, "api") || !b.rebuilding.TryLock() {
		return errMissed
	}
	defer b.rebuilding.Unlock()
	if err := b.cluster.exec(b.ctx, fmt.Sprintf(damage, b.tenant.id())); err != nil {
		return err
	}
	found, err := client{[]*node{b.node}, b.tenant.key}.rebuild(b.ctx, append(slices.Clone(damaged), pick(b.random, undamaged)))
	for _, finding := range found {
		if name, difference := finding.Get("projection").Str, finding.Get("difference").Str; difference != "" && !slices.Contains(damaged, name) {
			b.withLock(func() {
				b.Add(checker.RebuildEqual, "under load, %s of %s differed: %s", name, b.tenant.name, difference)
			})
		}
	}
	return err
}

// rebuild repeats a rebuild until one attempt finishes.
func (c client) rebuild(ctx context.Context, names []string) (findings []gjson.Result, err error) {
	r := request{call: "POST /v1/projections/rebuild", body: `{"names":["` + strings.Join(names, `","`) + `"]}`, limit: 5 * waitTimeout}
	var last gjson.Result
	for range 10 {
		updates, err := c.succeed(ctx, r)
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(updates.Raw) {
			last = gjson.Parse(line)
		}
		if findings = last.Get("findings").Array(); len(findings) > 0 {
			return findings, nil
		}
	}
	return nil, fmt.Errorf("a rebuild keeps failing: %s", last.Raw)
}
