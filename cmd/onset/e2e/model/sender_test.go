package model_test

import (
	"fmt"
	"strings"
	"time"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

// write makes the requests of the steps that change records.
func (p *player) write(s step) {
	switch s.kind {
	case write, deleteSale, writeClient, deleteClient:
		p.writeOne(p.resolve(s.changes[0]))
	case writeBatch:
		changes := p.resolveAll(s.changes[:3])
		p.checkCounts(p.must("POST /v1/records/%n/sale", listOf(changes, p.data)), p.accept(changes, false))
	case transact:
		changes := p.resolveAll(s.changes[:])
		p.checkCounts(p.must("POST /v1/changes", `{"changes":`+listOf(changes, p.inTransaction)+"}"), p.accept(changes, true))
	case transactBadly:
		changes := strings.TrimSuffix(listOf(p.resolveAll(s.changes[:]), p.inTransaction), "]")
		reply := p.call("POST /v1/changes", `{"changes":`+changes+`,{"connection":"%n","type":"sale","id":"s9","data":{"total":"much"}}]}`)
		p.expect(reply.Status/100 == 4, wrongWrite, "a transaction with an invalid change got %s", reply.Body)
	case sendClient:
		if !p.canSend {
			p.must("PUT /v1/workflows/send-%n", `{"steps":[{"id":"write","kind":"record","connection":"%n","type":"client","record_id":"{{ input.id }}","replace":"{{ input.data }}"}]}`)
			p.must("POST /v1/workflows/send-%n/publish", "")
			p.canSend = true
		}
		p.accept(s.changes[:1], false)
		p.must("POST /v1/workflows/send-%n/run", fmt.Sprintf(`{"input":{"id":%q,"data":%s}}`, s.changes[0].id, p.data(s.changes[0])))
	case erase:
		p.task = p.must(fmt.Sprintf("POST /v1/records/%%n/%s/%s/erase?dry_run=%t", typeOf(s.id), s.id, s.flag), "").Text("task")
	}
}

func (p *player) writeOne(c change) {
	method, body, query := "PUT", p.data(c), ""
	if c.deletes {
		method, body = "DELETE", ""
	}
	if c.statesItself {
		query = fmt.Sprint("?version=", c.version)
	}
	got := p.must(fmt.Sprintf("%s /v1/records/%%n/%s/%s%s", method, typeOf(c.id), c.id, query), body).Text("change")
	want := p.accept([]change{c}, false)
	p.expect(want[got] == 1, untrueReply, "%v is %s, and was to be %v", c, got, want)
}

// useWebhook makes the requests of the steps that concern the webhook. The first such step declares it.
func (p *player) useWebhook(s step) {
	if !s.needsWebhook() {
		return
	} else if p.hookPath == "" {
		saved := p.saveMapping(s.mapping)
		p.hookPath, p.hookToken = strings.TrimPrefix(saved.Text("url"), p.round.URL), saved.Text("token")
	}
	switch s.kind {
	case editMap:
		p.saveMapping(s.mapping)
	case deliver:
		items := p.resolveAll(s.changes[:1+s.pick])
		reply, err := p.round.With(p.hookToken).Try("POST "+p.hookPath, listOf(items, p.inMessage))
		p.expect(err == nil && reply.Status == 200, serverFailed, "the webhook: %v %s", err, reply.Body)
		p.checkCounts(reply, p.acceptMessage(items))
	case pauseHook:
		p.must("POST /v1/connections/%n/pause", "")
		p.hookPaused = true
	case resumeHook:
		p.must("POST /v1/connections/%n/resume", "")
		p.hookPaused = false
		p.acceptRetry(true)
	case retryMessages:
		p.checkCounts(p.must("POST /v1/connections/%n/set-aside/retry", "{}"), p.acceptRetry(false))
	case dropMessages:
		p.checkCounts(p.must("POST /v1/connections/%n/set-aside/discard", "{}"), results{"settled": int64(len(p.setAside))})
		p.setAside = nil
	}
}

func (p *player) saveMapping(by mapping) enginetest.Reply {
	data, version := "item.data", ""
	if p.mapping = by; by.mended {
		data = "has(item.data) ? item.data : item.object"
	}
	if by.versioned {
		version = "item.version"
	}
	return p.must("PUT /v1/connections/%n", fmt.Sprintf(
		`{"kind":"webhook","map":{"each":"body","type":"item.type","deleted":"item.deleted","data":%q,"version":%q}}`, data, version))
}

// mendWebhook stores the messages that are still set aside.
func (p *player) mendWebhook() {
	if len(p.setAside) > 0 {
		p.do(step{kind: editMap, mapping: mapping{mended: true, versioned: p.mapping.versioned}})
		p.do(step{kind: retryMessages})
	}
}

func (p *player) checkCounts(reply enginetest.Reply, want results) {
	for result, n := range want {
		p.expect(reply.Get(result).Int() == n, untrueReply, "it says %s, and was to say %v", reply.Body, want)
	}
}

func (p *player) resolveAll(drawn []change) (changes []change) {
	for _, c := range drawn {
		changes = append(changes, p.resolve(c))
	}
	return changes
}

// resolve gives a change the version and the date that its step describes.
func (p *player) resolve(c change) change {
	p.version++
	known := p.sentRecord(c.id).version
	c.version = map[age]int64{newer: p.version, same: max(known, 1), older: max(known-1, 1)}[c.age]
	switch in, err := time.ParseDuration(c.dueIn); {
	case err == nil:
		c.date = p.now.Add(in).Unix()
	case c.dueIn == "the same":
		c.date = p.sales[c.id].date
	case c.dueIn == "nonsense":
		c.date = unreadable
	}
	c.dueIn = ""
	return c
}

func (p *player) data(c change) string {
	if !c.isSale() {
		return fmt.Sprintf(`{"vip":%t,"mark":%q}`, c.vip, p.mark(c.id))
	}
	due := "null"
	if c.date != 0 {
		due = fmt.Sprint(c.date)
	}
	return fmt.Sprintf(`{"id":%q,"client":%q,"paid":%t,"total":%d,"v":%d,"mark":%q,"due":%s}`, c.id, c.client, c.paid, c.total, c.version, p.mark(c.id), due)
}

func (p *player) inTransaction(c change) string {
	members := `"data":` + p.data(c)
	if c.deletes {
		members = `"delete":true`
	}
	if c.statesItself {
		members += fmt.Sprint(`,"version":`, c.version)
	}
	return fmt.Sprintf(`{"connection":"%%n","type":%q,"id":%q,%s}`, typeOf(c.id), c.id, members)
}

func (p *player) inMessage(c change) string {
	place := map[bool]string{false: "data", true: "object"}[c.misplaced]
	return fmt.Sprintf(`{"type":%q,"id":%q,"version":%d,"deleted":%t,%q:%s}`, typeOf(c.id), c.id, c.version, c.deletes, place, p.data(c))
}

func listOf[T any](all []T, text func(T) string) string {
	texts := make([]string, len(all))
	for i, item := range all {
		texts[i] = text(item)
	}
	return "[" + strings.Join(texts, ",") + "]"
}
