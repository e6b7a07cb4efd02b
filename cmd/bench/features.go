package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// repeats is how often an operation is repeated when the feature scales the size of one operation, and not their
// number.
const repeats = 100

func typePath(name string) string { return "/v1/records/shop/" + name }

func numbered(path string, n int) []request {
	return linesInBatches(path, n, func(i int) string { return fmt.Sprintf(`{"id":%d,"total":%[1]d}`, i) })
}

func versions(name string, n int) []request {
	return linesInBatches(typePath(name), n, func(i int) string { return fmt.Sprintf(`{"id":"hot","total":%d}`, i) })
}

// rewritten creates records that begin with the given JSON members, and then changes each record's last field.
func rewritten(g *growthRound, name, members string, units int) (job, error) {
	requests := linesInBatches(typePath(name), repeats, func(i int) string { return fmt.Sprintf(`{"id":%d,%s"total":%d}`, i/2, members, i) })
	return job{units * repeats, func() error { return g.send(repeats, 1, requests...) }}, g.watch(name, `,"discard_if":"record.total < 0"`)
}

func wideRecords(g *growthRound, name string, fields int) (job, error) {
	var members strings.Builder
	for i := range fields {
		fmt.Fprintf(&members, `"field_%d":%d,`, i, i*7919)
	}
	return rewritten(g, name, members.String(), fields)
}

func largeRecords(g *growthRound, name string, kilobytes int) (job, error) {
	var list []string
	for _, s := range newSales(2 * kilobytes) {
		list = append(list, string(s.encode()))
	}
	return rewritten(g, name, `"history":[`+strings.Join(list, ",")+`],`, kilobytes)
}

func hotRecord(g *growthRound, name string, changes int) (job, error) {
	requests := versions(name, changes)
	return job{changes, func() error { return g.send(changes, 1, requests...) }}, g.watch(name, "")
}

// fanOut counts bytes, because the record grows with the list, and the worker gets the record with every run.
func fanOut(g *growthRound, name string, runs int) (job, error) {
	record := put(typePath(name)+"/1", []byte(`{"lines":[`+strings.Repeat(`{"sku":"SKU-1"},`, runs-1)+`{}]}`))
	return job{runs * len(record.body) / 1000, func() error { return g.send(runs, 1, record) }}, g.watch(name, `,"input":{"mode":"fanout","expression":"record.lines"}`)
}

// fixedFanOut has the same record of 10 KB at both sizes, and takes a run for each of its first letters.
func fixedFanOut(g *growthRound, name string, runs int) (job, error) {
	record := put(typePath(name)+"/1", []byte(`{"seats":"`+strings.Repeat("x", max(runs, 10_000))+`"}`))
	return job{runs, func() error { return g.send(runs, 1, record) }},
		g.watch(name, fmt.Sprintf(`,"input":{"mode":"fanout","expression":"record.seats.substring(0, %d).split('')"}`, runs))
}

func bulkReplay(g *growthRound, name string, activities int) (job, error) {
	return job{activities, func() error { return g.task(post("/v1/triggers/"+name+"/replay", []byte(g.since())), activities) }},
		cmp.Or(g.begin(), g.watch(name, `,"discard_if":"true"`), g.send(0, batchSenders, numbered(typePath(name), activities)...), g.watch(name, ""))
}

func sweep(g *growthRound, name string, activities int) (job, error) {
	return job{activities, func() error { return g.task(post("/v1/sweep", []byte(g.since())), activities) }},
		cmp.Or(g.begin(), g.watch(name, `,"discard_if":"record.total / 0 == 1"`), g.send(0, batchSenders, numbered(typePath(name), activities)...), g.watch(name, ""))
}

// explain asks about the first activity of a record that has had many.
func explain(g *growthRound, name string, history int) (job, error) {
	err := g.watch(name, `,"discard_if":"lookup(activity.ref).total >= 0"`)
	first, writeErr := g.server().do(put(typePath(name)+"/hot", []byte(`{"total":0.5}`)))
	asking := slices.Repeat([]request{get("/v1/activities/" + gjson.Get(first, "activity").Str + "/explain?trigger=" + name)}, repeats)
	return job{repeats, func() error { return g.server().sendAll(g.ctx, asking, 1) }}, cmp.Or(err, writeErr, g.send(0, 1, versions(name, history)...))
}

func erasure(g *growthRound, name string, activities int) (job, error) {
	return job{activities, func() error { return g.task(post(typePath(name)+"/hot/erase", nil), 0) }},
		cmp.Or(g.watch(name, ""), g.send(activities, 1, versions(name, activities)...))
}

func apiCalls(g *growthRound, name string, calls int) (job, error) {
	caller, err := g.server().as(put("/v1/triggers/"+name, []byte(`{"workflow":"invoice","kind":"api"}`)), "token")
	requests := slices.Repeat([]request{post("/hooks/1/"+name, newSales(1)[0].encode())}, calls)
	return job{calls, func() error { return cmp.Or(caller.sendAll(g.ctx, requests, singleClients), g.send(calls, 1)) }}, err
}
