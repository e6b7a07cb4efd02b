package model_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

// player turns one history's steps into requests. It uses its model only to pick runs and activities.
type player struct {
	*model
	round    *round
	version  int64 // of the last sale that it wrote
	drafts   int
	canSend  bool           // the workflow with the record step is published
	leases   []gjson.Result // that it has claimed and not answered
	received []gjson.Result // since the model last looked
}

func newPlayer(r *round, name string, g gate) *player {
	return &player{model: newModel(name, g), round: r, version: 1}
}

// call fills in the player's name for %n. A refusal is an answer like any other.
func (p *player) call(request, body string) enginetest.Reply {
	named := strings.NewReplacer("%n", p.name).Replace
	reply, err := p.round.Try(named(request), named(body))
	p.expect(err == nil && reply.Status < 500, serverFailed, "%s: %v %s", request, err, reply.Body)
	return reply
}

func (p *player) must(request, body string) enginetest.Reply {
	reply := p.call(request, body)
	p.expect(reply.Status/100 == 2, serverFailed, "%s was refused: %s", request, reply.Body)
	return reply
}

func (p *player) open() {
	p.must("PUT /v1/record-types/%n/sale", fmt.Sprintf(`{"version_field":"v","retention":%q,"fields":{"client":{"references":"%%n/client","indexed":true}}}`, retention))
	p.do(step{kind: publish})
}

// repair leaves the rules as they are, and takes away all that holds runs back.
func (p *player) repair() {
	if p.published == 0 {
		p.do(step{kind: publish})
	}
	if p.paused {
		p.do(step{kind: resume})
	}
	free := p.rules
	free.debounce, free.throttle, free.concurrency, free.disabled = "", limit{}, limit{}, false
	if free != p.rules {
		p.do(step{kind: save, rules: free})
	}
}

func (p *player) do(s step) {
	// Without the engine, nothing can be claimed and no task ends.
	if p.round.Config.Roles.NoEngine && !slices.Contains([]kind{save, write, writeBatch, deleteSale, writeClient, deleteClient, hold, freeze, resume, publish}, s.kind) {
		s = step{}
	}
	// An overdue timer follows an edit until it has fired, so what such an edit does depends on when the engine is back.
	if p.round.Config.Roles.NoEngine && s.kind == save && (p.rules.hasTimers() || s.rules.hasTimers()) {
		s = step{}
	}
	if p.task != "" && p.step.kind != erase {
		p.checkTally(p.must("GET /v1/tasks/"+p.task, "").Get("progress"))
	}
	p.begin(s)
	p.configure(s)
	p.change(s)
	p.operate(s)
	p.decide(s)
}

func (p *player) configure(s step) {
	switch s.kind {
	case remake:
		p.must("DELETE /v1/triggers/%n", "")
		fallthrough
	case save:
		p.saving = s.rules
		p.must("PUT /v1/triggers/%n", `{"workflow":"%n","connection":"%n","type":"sale",`+
			strings.Join(s.rules.members(p.name), ",")+"}")
	case pause, hold, freeze:
		p.must("POST /v1/workflows/%n/pause", fmt.Sprintf(`{"hold":%t,"freeze":%t}`, s.kind == hold, s.kind == freeze))
	case resume, unpublish:
		p.must("POST /v1/workflows/%n/"+string(s.kind), "")
	case publish:
		p.drafts++
		p.must("PUT /v1/workflows/%n", fmt.Sprintf(`{"title":"%d","steps":[%s{"id":"work","kind":"worker"}]}`, p.drafts, p.gate.step()))
		p.must("POST /v1/workflows/%n/publish", "")
	}
}

func (p *player) text(s sale) string {
	if s.version == 0 {
		p.version++
		s.version = p.version
	}
	return fmt.Sprintf(`{"id":%q,"client":%q,"paid":%t,"total":%d,"v":%d,"mark":%q,"due":%s}`, s.id, s.client, s.paid, s.total, s.version, p.mark(s.id), p.dateText(s))
}

func (p *player) dateText(s sale) string {
	switch in, err := time.ParseDuration(s.dueIn); {
	case err == nil:
		s.date = p.now.Add(in).Unix()
	case s.dueIn == "the same":
		s.date = p.sales[s.id].date
	case s.dueIn == "nonsense":
		s.date = unreadable
	}
	if s.date == 0 {
		return "null"
	}
	return fmt.Sprint(s.date)
}

func (p *player) change(s step) {
	client := fmt.Sprintf(`{"vip":%t,"mark":%q}`, s.flag, p.mark(s.id))
	switch first := s.sales[0]; s.kind {
	case write:
		p.must("PUT /v1/records/%n/sale/"+first.id, p.text(first))
	case writeStale:
		first.version = 1
		p.must("PUT /v1/records/%n/sale/"+first.id, p.text(first))
	case writeBatch:
		p.must("POST /v1/records/%n/sale", "["+p.text(s.sales[0])+","+p.text(s.sales[1])+","+p.text(s.sales[2])+"]")
	case deleteSale:
		p.call("DELETE /v1/records/%n/sale/"+s.id, "")
	case writeClient:
		p.must("PUT /v1/records/%n/client/"+s.id, client)
	case deleteClient:
		p.call("DELETE /v1/records/%n/client/"+s.id, "")
	case sendClient:
		if !p.canSend {
			p.must("PUT /v1/workflows/send-%n", `{"steps":[{"id":"write","kind":"record","connection":"%n","type":"client","record_id":"{{ input.id }}","replace":"{{ input.data }}"}]}`)
			p.must("POST /v1/workflows/send-%n/publish", "")
			p.canSend = true
		}
		p.must("POST /v1/workflows/send-%n/run", fmt.Sprintf(`{"input":{"id":%q,"data":%s}}`, s.id, client))
	case erase:
		of := map[byte]string{'s': "sale", 'c': "client"}[s.id[0]]
		p.task = p.must(fmt.Sprintf("POST /v1/records/%%n/%s/%s/erase?dry_run=%t", of, s.id, s.flag), "").Text("task")
	}
}

func (p *player) operate(s step) {
	switch s.kind {
	case claim, succeed, fail:
		items := p.must("POST /v1/runs/claim", `{"queue":"%n","max":100,"lease":"24h"}`).Get("items").Array()
		p.leases, p.received = append(p.leases, items...), append(p.received, items...)
		if s.kind != claim {
			p.answer(map[kind]string{succeed: "succeeded", fail: "failed"}[s.kind])
		}
	case cancel:
		if r := pick(p.runs, s.pick, func(r *run) bool { return !r.ended }); r != nil {
			p.call("POST /v1/runs/"+r.id+"/cancel", "")
		}
	case cancelAll:
		for _, r := range p.runs {
			if !r.ended && r.hold != "" {
				p.call("POST /v1/runs/"+r.id+"/cancel", "")
			}
		}
	case rerun:
		if r := cmp.Or(pick(p.runs, s.pick, func(r *run) bool { return r.status == "failed" }), pick(p.runs, s.pick, func(r *run) bool { return r.ended })); r != nil {
			p.call("POST /v1/runs/"+r.id+"/rerun", "")
		}
	case retry:
		p.task = p.must("POST /v1/runs/retry", fmt.Sprintf(`{"workflow":"%%n","dry_run":%t}`, s.flag)).Text("task")
	case retryAnew:
		p.task = p.must("POST /v1/runs/retry", fmt.Sprintf(`{"workflow":"%%n","version":"published","dry_run":%t}`, s.flag)).Text("task")
	case bulkCancel:
		p.task = p.must("POST /v1/runs/cancel", fmt.Sprintf(`{"workflow":"%%n","status":"queued","dry_run":%t}`, s.flag)).Text("task")
	case bulkRerun:
		p.task = p.must("POST /v1/runs/rerun", fmt.Sprintf(`{"workflow":"%%n","status":"failed","dry_run":%t}`, s.flag)).Text("task")
	case replay:
		if a := pick(p.activities, s.pick, func(*activity) bool { return true }); a != nil {
			a.repeats++
			p.call("POST /v1/activities/"+a.id+"/replay", fmt.Sprintf(`{"trigger":"%%n","force":%t}`, s.flag))
		}
	case backtest:
		p.checkBacktest(p.must("POST /v1/triggers/%n/backtest", "{}").Result)
	case bulkReplay:
		p.task = p.must("POST /v1/triggers/%n/replay", fmt.Sprintf(`{"outcomes":%s,"dry_run":%t}`, cmp.Or(s.outcomes, "null"), s.flag)).Text("task")
	}
}

func (p *player) decide(s step) {
	switch s.kind {
	case delay:
		p.call("POST /v1/workflows/%n/run", fmt.Sprintf(`{"delay":%q}`, delayPeriod))
	case approve, reject:
		if r := pick(p.runs, s.pick, func(r *run) bool { return r.isWaiting() && r.hold == "" }); r != nil {
			p.call("POST /v1/runs/"+r.id+map[kind]string{approve: "/approve", reject: "/reject"}[s.kind], "")
		}
	}
}

func (p *player) answer(status string) {
	var results []string
	for _, item := range p.leases {
		results = append(results, enginetest.Result(item, `"status":"`+status+`"`))
	}
	if p.leases = nil; results != nil {
		p.call("POST /v1/runs/complete", `{"results":[`+strings.Join(results, ",")+"]}")
	}
}

// checkSearch looks for each sale by its mark, which takes a scan, and by its client, which is indexed.
func (p *player) checkSearch() {
	for id, last := range p.stored {
		_, live := p.sales[id]
		for _, path := range []string{"/v1/search?q=" + p.mark(id), fmt.Sprintf("/v1/records/%%n/sale?where=record.client==%q", last.client)} {
			page := p.must("GET "+path, "")
			found := page.Texts("items.#.id")
			for ; page.Text("next") != ""; found = append(found, page.Texts("items.#.id")...) {
				page = p.must("GET "+path+"&cursor="+page.Text("next"), "")
			}
			p.expect(slices.Contains(found, id) == live, wrongSearch, "%s gave %v", path, found)
		}
	}
}

// checkDeliveries shows the model what the worker was given.
func (p *player) checkDeliveries() {
	for _, item := range p.received {
		p.checkDelivery(item)
	}
	p.received = nil
}

// pick counts back from the latest that matches, and round again.
func pick[T any](all []*T, n int, matches func(*T) bool) *T {
	found := slices.DeleteFunc(slices.Clone(all), func(item *T) bool { return !matches(item) })
	if len(found) == 0 {
		return nil
	}
	return found[len(found)-1-n%len(found)]
}
