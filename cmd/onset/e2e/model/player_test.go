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
	round               *round
	version             int64 // of the last change that it sent
	hookPath, hookToken string
	canSend             bool             // the workflow with the record step is published
	leases              []gjson.Result   // that it has claimed and not answered
	claims              [][]gjson.Result // since the model last looked
}

func newPlayer(r *round, name string, g gate) *player {
	return &player{model: newModel(name, g), round: r, version: 1}
}

// call fills in the player's name for %n, and its trigger's present name for %t. A refusal is an answer like any other.
func (p *player) call(request, body string) enginetest.Reply {
	named := strings.NewReplacer("%n", p.name, "%t", p.trigger).Replace
	reply, err := p.round.Try(named(request), named(body))
	p.expect(err == nil && reply.Status < 500, serverFailed, "%s: %v %s", request, err, reply.Body)
	return reply
}

func (p *player) must(request, body string) enginetest.Reply {
	reply := p.call(request, body)
	p.expect(reply.Status/100 == 2, serverFailed, "%s was refused: %s", request, reply.Body)
	return reply
}

func (p *player) open(limits stepLimits) {
	p.must("PUT /v1/record-types/%n/sale", fmt.Sprintf(`{"version_field":"v","retention":%q,"fields":{"client":{"references":"%%n/client","indexed":true},"total":{"type":"number"}}}`, retention))
	p.must("PUT /v1/record-types/%n/client", `{"retention":"3650d"}`)
	p.do(step{kind: publish, limits: limits})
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
	if p.round.Config.Roles.NoEngine && !slices.Contains([]kind{save, rename, write, writeBatch, transact, deleteSale, writeClient, deleteClient, hold, freeze, resume, publish}, s.kind) && !s.needsWebhook() {
		s = step{}
	}
	// An overdue timer follows an edit until it has fired, so what such an edit does depends on when the engine is back.
	if p.round.Config.Roles.NoEngine && s.isEdit() && (p.rules.hasTimers() || s.rules.hasTimers()) {
		s = step{}
	}
	if p.task != "" && p.step.kind != erase {
		p.checkTally(p.must("GET /v1/tasks/"+p.task, "").Get("progress"))
	}
	p.begin(s)
	p.configure(s)
	p.write(s)
	p.useWebhook(s)
	p.operate(s)
	p.decide(s)
}

func (p *player) configure(s step) {
	switch s.kind {
	case remake:
		p.must("DELETE /v1/triggers/%t", "")
		p.trigger = p.name
		fallthrough
	case save:
		p.saving = s.rules
		p.must("PUT /v1/triggers/%t", s.rules.definition(p.name))
	case rename:
		p.rename(s)
	case pause, hold, freeze:
		p.must("POST /v1/workflows/%n/pause", fmt.Sprintf(`{"hold":%t,"freeze":%t}`, s.kind == hold, s.kind == freeze))
	case resume, unpublish:
		p.must("POST /v1/workflows/%n/"+string(s.kind), "")
	case publish:
		p.limits = append(p.limits, s.limits)
		p.must("PUT /v1/workflows/%n", fmt.Sprintf(`{"title":"%d","steps":[%s{"id":"work","kind":"worker"%s}]}`, len(p.limits), p.gate.step(), s.limits.members()))
		p.must("POST /v1/workflows/%n/publish", "")
	}
}

// rename gives the trigger one of three names, which may be one that it has had.
func (p *player) rename(s step) {
	name := p.name + []string{"-new", "-newer", ""}[s.pick%3]
	if p.saving = p.rules; s.isEdit() {
		p.saving = s.rules
	}
	definition := p.saving.definition(p.name, `"renamed_from":"%t"`)
	if !p.saving.disabled {
		definition = p.saving.definition(p.name, `"renamed_from":"%t"`, `"enabled":true`)
	}
	p.must("POST /v1/apply", fmt.Sprintf(`{"triggers":{%q:%s}}`, name, definition))
	p.trigger = name
}

func (p *player) operate(s step) {
	switch s.kind {
	case claim, crash, succeed, fail:
		if p.claimAll(s.lease()); s.kind == succeed || s.kind == fail {
			p.answer(s.result)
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
		p.checkBacktest(p.must("POST /v1/triggers/%t/backtest", "{}").Result)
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

// claimAll claims until nothing is left. One claim is enough unless a step may have to go alone.
func (p *player) claimAll(lease time.Duration) {
	for again := true; again; {
		items := p.must("POST /v1/runs/claim", fmt.Sprintf(`{"queue":"%%n","max":1000,"lease":%q}`, lease)).Get("items").Array()
		p.leases, p.claims = append(p.leases, items...), append(p.claims, items)
		again = len(items) > 0 && slices.ContainsFunc(p.runs, (*run).mayGoAlone)
	}
}

// answer reports one result for all the leases that have had none, including those that have run out.
func (p *player) answer(outcome result) {
	if len(p.leases) == 0 {
		return
	}
	reply := p.call("POST /v1/runs/complete", `{"results":`+listOf(p.leases, func(item gjson.Result) string { return enginetest.Result(item, outcome.members()) })+"}")
	refused := reply.Texts("refused.#.lease")
	for _, item := range p.leases {
		lease := item.Get("lease").Str
		p.answers[lease] = &answer{result: outcome, accepted: reply.Status == 200 && !slices.Contains(refused, lease)}
	}
	p.leases = nil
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
	for _, items := range p.claims {
		p.checkClaim(items)
	}
	p.claims = nil
}

// pick counts back from the latest that matches, and round again.
func pick[T any](all []*T, n int, matches func(*T) bool) *T {
	found := slices.DeleteFunc(slices.Clone(all), func(item *T) bool { return !matches(item) })
	if len(found) == 0 {
		return nil
	}
	return found[len(found)-1-n%len(found)]
}
