package model_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// The periods of the trigger's flow control, and how long the sales' payloads are kept.
const (
	debouncePeriod = time.Minute
	throttlePeriod = time.Hour
	retention      = 30 * time.Hour
)

// sale is a version of a record that the trigger watches.
type sale struct {
	id, client string
	paid       bool
	total      int64
	version    int64
	date       int64  // in Unix seconds; zero for none, or else unreadable
	dueIn      string // in a step, in place of date: a duration, "the same", "nonsense" or nothing
}

const unreadable = -1

// shop is the live records: sales by id, and for each client whether it is a VIP.
type shop struct {
	sales   map[string]sale
	clients map[string]bool
}

// limit is a throttle or a concurrency limit. Zero is none.
type limit struct {
	most  int
	skips bool
}

// rules are one version of the trigger.
type rules struct {
	when, noRecheck       bool
	discard               discard
	requeue               bool   // while the client is missing
	unique                string // the sale's field, if any
	looksUp, fansOut      bool
	debounce              string // its mode, if any
	throttle, concurrency limit
	keyed                 bool // flow control goes by the client; it is the same in all versions
	disabled              bool
	timing                timing
	period                time.Duration // of `for`, of a date's offset, or of a count's window
	atLeast               int
	cancels               bool // once the sale's total is zero
	gate                  gate // of the workflow; it is the same in all versions
	made                  int  // how often the trigger had been deleted
}

// timing is the rule about time that a trigger has, if any.
type timing string

const (
	lasting   timing = "for"
	onDate    timing = "due"
	onChanged timing = "@changed"
	counting  timing = "count"
)

func (r rules) isDated() bool   { return r.timing == onDate || r.timing == onChanged }
func (r rules) hasTimers() bool { return r.isDated() || r.timing == lasting }

// drawPeriod also gives a trigger with `for` the conditions that it needs.
func drawPeriod(r *rules, x *rand.Rand) {
	switch r.when = r.when || r.timing == lasting; r.timing {
	case onDate:
		r.period = oneOf(x, 0, -time.Minute, 90*time.Second)
	case lasting, onChanged:
		r.period = oneOf(x, 15*time.Second, 90*time.Second, 50*time.Minute)
	case counting:
		r.period, r.atLeast = oneOf(x, 90*time.Second, 25*time.Hour), oneOf(x, 2, 2, 3)
	}
}

type discard string

const (
	small     discard = "record.total < 10"
	large     discard = "record.total > 10"
	fragile   discard = "10 / record.total > 1"
	alone     discard = "size(referrers(SALES, 'client', record.client)) < 2"
	important discard = "CLIENT != null && CLIENT.vip"
	old       discard = "now - activity.at > duration('1m')"
)

// setting is one part of the rules: how to draw it, and how to take it away.
type setting struct {
	draw  func(*rules, *rand.Rand)
	clear func(*rules)
}

var settings = []setting{
	{func(r *rules, x *rand.Rand) { r.when = x.IntN(4) > 0 || r.timing == lasting }, func(r *rules) { r.when = r.timing == lasting }},
	{func(r *rules, x *rand.Rand) { r.noRecheck = x.IntN(8) == 0 }, func(r *rules) { r.noRecheck = false }},
	{func(r *rules, x *rand.Rand) {
		r.discard = oneOf(x, "", "", "", "", "", small, small, large, fragile, alone, important, old)
	}, func(r *rules) { r.discard = "" }},
	{func(r *rules, x *rand.Rand) { r.requeue = x.IntN(5) == 0 }, func(r *rules) { r.requeue = false }},
	{func(r *rules, x *rand.Rand) { r.unique = oneOf(x, "", "", "", "client", "client", "id") }, func(r *rules) { r.unique = "" }},
	{func(r *rules, x *rand.Rand) { r.looksUp = x.IntN(2) == 0 }, func(r *rules) { r.looksUp = false }},
	{func(r *rules, x *rand.Rand) { r.fansOut = x.IntN(4) == 0 }, func(r *rules) { r.fansOut = false }},
	{func(r *rules, x *rand.Rand) { r.disabled = x.IntN(12) == 0 }, func(r *rules) { r.disabled = false }},
	{func(r *rules, x *rand.Rand) { r.debounce = oneOf(x, "", "", "", "last", "all") }, func(r *rules) { r.debounce = "" }},
	{func(r *rules, x *rand.Rand) { r.throttle = drawLimit(x) }, func(r *rules) { r.throttle = limit{} }},
	{func(r *rules, x *rand.Rand) { r.concurrency = drawLimit(x) }, func(r *rules) { r.concurrency = limit{} }},
	{func(*rules, *rand.Rand) {}, func(r *rules) { r.keyed = false }},
	{drawPeriod, func(r *rules) { r.timing, r.period, r.atLeast = "", 0, 0 }},
	{func(r *rules, x *rand.Rand) { r.cancels = x.IntN(4) == 0 }, func(r *rules) { r.cancels = false }},
	{func(*rules, *rand.Rand) {}, func(r *rules) { r.gate = "" }},
}

// flowSettings are the places in settings of the throttle and the concurrency limit.
var flowSettings = []int{9, 10}

func drawLimit(x *rand.Rand) limit {
	if most := oneOf(x, 0, 0, 0, 0, 1, 1, 3); most > 0 {
		return limit{most, x.IntN(5) == 0}
	}
	return limit{}
}

func oneOf[T any](x *rand.Rand, choices ...T) T { return choices[x.IntN(len(choices))] }

// definition gives the rules as the trigger of a history, with any further members.
func (r rules) definition(name string, more ...string) string {
	return fmt.Sprintf(`{"workflow":%q,"connection":%[1]q,"type":"sale",%s}`, name, strings.Join(append(r.members(name), more...), ","))
}

// members gives the rules as members of a trigger's definition, on a connection.
func (r rules) members(connection string) (members []string) {
	expression := strings.NewReplacer("SALES", "'"+connection+"/sale'", "CLIENT", "lookup('"+connection+"/client', record.client)").Replace
	add := func(wanted bool, format string, args ...any) {
		if wanted {
			members = append(members, fmt.Sprintf(format, args...))
		}
	}
	key, seen := "", "null"
	if r.keyed {
		key = `"key":"input.client",`
	}
	if r.looksUp {
		seen = "CLIENT"
	}
	input := "{'sale': record.id, 'client': record.client, 'mark': record.mark, 'seen': " + seen + ", 'part': part}"
	overflow := map[bool]string{false: "queue", true: "skip"}
	const isPaid = `"conditions":[{"field":"paid","op":"is","value":true}]`
	add(!r.isDated(), `"kind":"activity","apply_from":"2027-01-01T00:00:00Z"`)
	add(r.isDated(), `"kind":"date","field":%q`, r.timing)
	add(r.isDated() && r.period != 0, `"offset":%q`, r.period)
	add(r.timing == lasting, `"when":{%s,"for":%q}`, isPaid, r.period)
	add(r.when && r.timing != lasting, `"when":{%s}`, isPaid)
	add(r.timing == counting, `"count":{"key":"record.client","at_least":%d,"within":%q}`, r.atLeast, r.period)
	add(r.cancels, `"cancel_if":"record.total == 0"`)
	add(r.noRecheck || r.timing == counting, `"recheck":%t`, !r.noRecheck)
	add(r.discard != "", `"discard_if":%q`, expression(string(r.discard)))
	add(r.requeue, `"requeue_if":%q`, expression("CLIENT == null"))
	add(r.unique != "", `"unique_key":"record.%s"`, r.unique)
	add(r.fansOut, `"input":{"mode":"fanout","expression":%q}`, expression("[0, 1].map(part, "+input+")"))
	add(!r.fansOut, `"input":{"mode":"once","expression":%q}`, expression(strings.Replace(input, ": part", ": 0", 1)))
	add(r.debounce != "", `"debounce":{%s"period":%q,"mode":%q}`, key, debouncePeriod, r.debounce)
	add(r.throttle.most > 0, `"throttle":{%s"limit":%d,"period":%q,"overflow":%q}`, key, r.throttle.most, throttlePeriod, overflow[r.throttle.skips])
	add(r.concurrency.most > 0, `"concurrency":{%s"limit":%d,"overflow":%q}`, key, r.concurrency.most, overflow[r.concurrency.skips])
	add(r.disabled, `"enabled":false`)
	return members
}

// selects reports whether `when` fires on a change. Before is nil for a creation.
func (r rules) selects(before *sale, after sale) bool {
	return !r.when || r.isDated() || after.paid && (before == nil || !before.paid)
}

// holds reports whether a run for a sale passes the recheck.
func (r rules) holds(id string, now shop) bool { return !r.when || r.noRecheck || now.sales[id].paid }

// decision gives the timeline's status for what the rules make of a version of a sale, of some age.
func (r rules) decision(s sale, age time.Duration, records shop) string {
	vip, known := records.clients[s.client]
	others := 0
	for _, other := range records.sales {
		if other.client == s.client {
			others++
		}
	}
	switch {
	case r.isDated() && r.when && !s.paid:
		return "skipped"
	case r.discard == fragile && s.total == 0:
		return "errored"
	case r.discard == small && s.total < 10, r.discard == large && s.total > 10, r.discard == fragile && s.total < 10,
		r.discard == alone && others < 2, r.discard == important && vip, r.discard == old && age > time.Minute:
		return "discarded"
	case r.requeue && !known:
		return "requeued"
	}
	return "executed"
}

func (r rules) uniqueKey(id, client string) string {
	return map[string]string{"id": id, "client": client}[r.unique]
}

func (r rules) flowKey(client string) string {
	if r.keyed {
		return client
	}
	return ""
}
