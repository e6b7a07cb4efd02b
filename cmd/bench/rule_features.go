package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// This file has the features of the scenario growth that concern transactions, time rules and repairs.

func transaction(g *growthRound, name string, changes int) (job, error) {
	list := make([]string, changes)
	for i, s := range newSales(changes) {
		list[i] = fmt.Sprintf(`{"connection":"shop","type":%q,"id":%q,"version":1,"data":%s}`, name, s.ID, s.encode())
	}
	all := post("/v1/changes", []byte(`{"changes":[`+strings.Join(list, ",")+`]}`))
	return job{changes, func() error { return g.send(changes, 1, all) }}, g.watch(name, "")
}

func webhookCalls(g *growthRound, name string, calls int) (job, error) {
	saved, err := g.server().do(put("/v1/connections/"+name, []byte(`{"kind":"webhook","map":{"type":"'sale'","id":"body.id","version":"body.updated_at"}}`)))
	sender, requests := g.server().client, make([]request, calls)
	sender.authorization = "Bearer " + gjson.Get(saved, "token").Str
	_, path, _ := strings.Cut(gjson.Get(saved, "url").Str, sender.host.Addr)
	for i, s := range newSales(calls) {
		requests[i] = post(path, s.encode())
	}
	watching := put("/v1/triggers/"+name, fmt.Appendf(nil, `{"workflow":"invoice","kind":"activity","connection":%q,"type":"sale"}`, name))
	return job{calls, func() error { return cmp.Or(sender.sendAll(g.ctx, requests, singleClients), g.send(calls, 1)) }}, cmp.Or(err, g.send(0, 1, watching))
}

// counts has five activities for each key, scattered over the whole load.
func counts(g *growthRound, name string, activities int) (job, error) {
	keys := max(activities/5, 1)
	requests := linesInBatches(typePath(name), 5*keys, func(i int) string { return fmt.Sprintf(`{"id":%d,"customer":%d}`, i, i%keys) })
	return job{5 * keys, func() error { return g.send(keys, batchSenders, requests...) }}, g.watch(name, `,"count":{"key":"record.customer","at_least":5,"within":"7d"}`)
}

// parked gives each of n new records a run that waits at a step. The members belong to the trigger.
func (g *growthRound) parked(name, step, members string, n int) error {
	setup := runsOf(name, step)
	setup[2].body = append(setup[2].body[:len(setup[2].body)-1], members+"}"...)
	return cmp.Or(g.send(0, 1, setup...), g.send(0, batchSenders, numbered(typePath(name), n)...), g.awaitRuns(name, "running", n))
}

// awaitRuns waits until a workflow has n runs with a status.
func (g *growthRound) awaitRuns(workflow, status string, n int) error {
	return cmp.Or(g.server().await(g.ctx, get("/v1/runs/summary?workflow="+workflow), status, strconv.Itoa(n)), g.send(0, 1))
}

const longSleep = `{"id":"nap","kind":"sleep","for":"30d"}`

// settling returns the job that sets a field of each of n records, and waits until their runs have a status.
func settling(g *growthRound, name, status string, n int) job {
	requests := linesInBatches(typePath(name), n, func(i int) string { return fmt.Sprintf(`{"id":%d,"settled":true}`, i) })
	return job{n, func() error { return cmp.Or(g.send(0, batchSenders, requests...), g.awaitRuns(name, status, n)) }}
}

const onlyUnsettled = `,"discard_if":"has(record.settled)"`

func cancelIf(g *growthRound, name string, runs int) (job, error) {
	return settling(g, name, "cancelled", runs), g.parked(name, longSleep, onlyUnsettled+`,"cancel_if":"has(record.settled)"`, runs)
}

func waitSteps(g *growthRound, name string, runs int) (job, error) {
	return settling(g, name, "succeeded", runs), g.parked(name, `{"id":"until","kind":"wait","until":"has(record.settled)","timeout":"30d"}`, onlyUnsettled, runs)
}

// approvals reads the inbox a page at a time, and approves each run.
func approvals(g *growthRound, name string, runs int) (job, error) {
	return job{runs, func() error {
		for left := runs; left > 0; {
			page, err := g.server().do(get("/v1/approvals?limit=500"))
			var decisions []request
			for _, run := range gjson.Get(page, "items.#.run").Array() {
				decisions = append(decisions, post("/v1/runs/"+run.Str+"/approve", []byte(`{}`)))
			}
			if err = cmp.Or(err, g.server().sendAll(g.ctx, decisions, singleClients)); err != nil || decisions == nil {
				return cmp.Or(err, fmt.Errorf("the inbox lacks %d approvals", left))
			}
			left -= len(decisions)
		}
		return g.awaitRuns(name, "succeeded", runs)
	}}, g.parked(name, `{"id":"ask","kind":"approval","message":"Pay?","timeout":"30d"}`, "", runs)
}

// upcoming asks what is due for one trigger, while many runs of another sleep for less long.
func upcoming(g *growthRound, name string, runs int) (job, error) {
	asking := slices.Repeat([]request{get("/v1/upcoming?trigger=" + name + "-rare")}, repeats)
	return job{repeats, func() error { return g.server().sendAll(g.ctx, asking, 1) }},
		cmp.Or(g.parked(name, longSleep, "", runs), g.parked(name+"-rare", `{"id":"nap","kind":"sleep","for":"60d"}`, "", 1))
}

func bulkCancel(g *growthRound, name string, runs int) (job, error) {
	return job{runs, func() error {
		return cmp.Or(g.task(post("/v1/runs/cancel", []byte(`{"workflow":"`+name+`"}`)), 0), g.awaitRuns(name, "cancelled", runs))
	}}, g.parked(name, longSleep, "", runs)
}

func bulkRerun(g *growthRound, name string, runs int) (job, error) {
	return job{runs, func() error { return g.task(post("/v1/runs/rerun", []byte(`{"trigger":"`+name+`"}`)), runs) }},
		cmp.Or(g.watch(name, ""), g.send(runs, batchSenders, numbered(typePath(name), runs)...))
}
