package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/cmd/onset/chaos/checker"
)

// work claims and completes some runs, and notes their inputs. It returns how many there were.
func (f *follower) work(ctx context.Context) (int, error) {
	claimed, err := f.succeed(ctx, request{call: "POST /v1/runs/claim", body: `{"queue":"work","max":2000,"wait":"200ms","lease":"5s"}`})
	items := claimed.Get("items").Array()
	if err != nil || len(items) == 0 {
		return 0, err
	}
	for _, item := range items {
		f.runs[item.Get("run").Str] = item.Get("input").String()
	}
	_, err = worker{tenant: &tenant{client: f.client}}.sendForLeases(ctx, "POST /v1/runs/complete", `{"results":`+leaseList(items, `,"status":"succeeded"`)+`}`)
	return len(items), err
}

// finishRuns works until no run is left, not even one whose claim was lost.
func (f *follower) finishRuns(ctx context.Context) error {
	return until(ctx, "every run has finished", func() (bool, error) {
		if worked, err := f.work(ctx); err != nil || worked > 0 {
			return false, err
		} else if err := f.catchUp(ctx); err != nil {
			return false, err
		}
		summary, err := f.do(ctx, "GET /v1/runs/summary", "")
		return summary.Get("queued").Int()+summary.Get("running").Int() == 0, err
	})
}

// check compares the runs with the bank's journal, and the records with its tables.
func (f *follower) check(ctx context.Context) (v checkResult, _ error) {
	journal, err := f.bank.texts(ctx, `SELECT change FROM journal`)
	shown, shownErr := f.do(ctx, "GET /v1/connections/shop", "")
	if err := errors.Join(err, shownErr); err != nil {
		return v, err
	}
	v.totals[checker.ChangesStored], v.totals[checker.RunsOpened] = len(journal), len(f.runs)
	v.Compare(checker.RunsOnce, "the run for", journal, slices.Collect(maps.Values(f.runs)))
	if shown.Get("gaps.#").Int()+shown.Get("set_aside").Int() > 0 {
		v.Add(checker.WritesKept, "the connection has gaps, or has set rows aside: %s", shown.Raw)
	}
	for _, table := range bankTables {
		rows, err := f.bank.texts(ctx, `SELECT row_to_json(t)::text FROM `+table+` t`)
		records, recordsErr := f.records(ctx, table)
		if err := errors.Join(err, recordsErr); err != nil {
			return v, err
		}
		v.Compare(checker.WritesKept, "the "+table, rows, records)
	}
	err = errors.Join(v.verifyProjections(ctx, f.cluster), v.readLogs(f.cluster))
	return v, err
}

// records returns the data of all the records of a type.
func (f *follower) records(ctx context.Context, of string) (records []string, _ error) {
	for query := ""; ; {
		page, err := f.do(ctx, fmt.Sprintf("GET /v1/records/shop/%s?limit=1000%s", of, query), "")
		page.Get("items").ForEach(func(_, item gjson.Result) bool {
			records = append(records, item.Get("data").Raw)
			return true
		})
		next := page.Get("next").Str
		if query = "&cursor=" + url.QueryEscape(next); err != nil || next == "" {
			return records, err
		}
	}
}
