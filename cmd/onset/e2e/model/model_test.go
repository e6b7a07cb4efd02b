package model_test

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

// fault is a way of breaking a promise. It begins with the promise's number.
type fault string

const (
	writeLost        fault = "1 a write that was accepted is not stored"
	attemptLost      fault = "1 a step that is due is not offered, or a valid result is refused"
	neverEvaluated   fault = "1 an activity was never evaluated"
	windowLost       fault = "1 a debounced firing was lost with the run that took its place"
	windowErased     fault = "1 an erasure took other records' debounced firings with it"
	duplicateLost    fault = "1 a duplicate was lost with the run that had its key"
	lookupLost       fault = "1 an erasure cancelled another record's run that had not begun"
	waitStuck        fault = "1 an activity waits though its client is there"
	untrueReason     fault = "1 an entry gives a reason that is not true"
	stillOwed        fault = "1 a firing is missing after a default bulk replay"
	neverRan         fault = "1 a run never finished"
	priorExpired     fault = "1 a prior expired before its activity"
	expiredEarly     fault = "1 data expired before its time"
	timerLost        fault = "1 a timer did not fire, or a run waits needlessly"
	countLost        fault = "1 a count was complete and did not fire"
	notCancelled     fault = "1 cancel_if left a run of its record unfinished"
	wrongTimer       fault = "2 a timer is not the one that the writes and edits call for"
	firedEarly       fault = "2 something happened before its time"
	countedTwice     fault = "2 an activity was part of two counts"
	sharedDelivery   fault = "1 two runs share a delivery id, or one has two"
	repeated         fault = "2 a replay that was not to repeat anything started a second run"
	deliveredTwice   fault = "2 a cause was delivered twice"
	evaluatedOnToday fault = "2 a bulk replay or a sweep fired what the rules stop as the activity left it"
	notSelected      fault = "2 a change that `when` does not select fired"
	notAllowed       fault = "2 a run started that the rules stop"
	retriedAndRerun  fault = "2 a run that had been rerun was retried"
	keyUsedTwice     fault = "2 a unique key was used twice"
	wrongWrite       fault = "2 a write was stored that is late, repeated or refused"
	attemptTooSoon   fault = "2 an attempt began under another's lease, or before its time"
	wrongVersion     fault = "2 a run that a pause held did not take the version published at its release"
	dependsOnTiming  fault = "3 a first evaluation did not go by the log"
	wrongBacktest    fault = "3 a backtest did not go by the log"
	wrongSearch      fault = "3 a search did not go by the log"
	wrongItem        fault = "3 an item does not have its record's data and version, or its trigger's name"
	untrueReply      fault = "4 a reply does not say what happened"
	untrueCount      fault = "4 a task's count is not what happened"
	untrueIncident   fault = "4 an incident has no cause, or its cause has two"
	overConcurrency  fault = "5 more runs are under way than the concurrency limit allows"
	overThrottle     fault = "5 more runs started than the throttle allows"
	heldNeedlessly   fault = "5 a run is held though the limits in force have room"
	outOfOrder       fault = "5 a run passed one that had waited longer"
	wrongEnd         fault = "5 an attempt was not followed by what its result and its step's limits call for"
	notAlone         fault = "5 a step that may be killing its workers did not go alone, or another did"
	frozenWentOn     fault = "5 a run went on although its workflow was frozen"
	erasedRemains    fault = "6 erased data is still there"
	serverFailed     fault = "7 the node failed a request"
)

type breach struct {
	fault  fault
	detail string
}

// model follows one history in the log, and notes each breach of a promise.
type model struct {
	name     string
	breaches []breach
	now      time.Time
	step     step // that is being taken

	intake
	webhook
	shop
	stored     map[string]*version // each sale's latest, also after a deletion
	versions   map[int64]*version  // by position
	erased     map[string]bool
	activities []*activity
	runs       []*run

	trigger        string // its present name
	rules          rules
	saving         rules // for the next trigger.saved
	paused, frozen bool
	published      int64 // the workflow's version, or zero
	windows        map[string]*window
	evaluated      map[evaluation]rules
	freed          map[string]bool // the unique keys whose last run was skipped, and not for a debounce

	limits     []stepLimits       // by the workflow's version
	answers    map[string]*answer // by lease, since the model last looked
	aloneUnder map[string]bool    // the leases that had to be granted alone

	timetable
	gate       gate
	edited     bool // the trigger has been saved more than once
	remakes    int
	narrowest  time.Duration // of the windows that a count has had
	reached    *tally        // whose outcome is still to come
	cancelling []*version    // that made cancel_if true since the engine was last at rest

	incidents, troubles map[string]bool // the kinds of incident that are open, and those that have had a cause

	replayedAt     time.Time // when the latest bulk replay began
	task           string    // of the step
	acted, foresaw int64     // what that task did, and what its dry run counted or else -1
	runsAdded      int64     // by that task, apart from those that another of its runs has replaced
	foreseenTally  string    // the runs and outcomes of its dry run, or else ""
}

// version is a stored state of a sale.
type version struct {
	sale
	at, replaced time.Time
	deleted      bool
	expired      bool
	position     int64
	next         *version
	cancels      bool // it made cancel_if true
}

// activity is a creation or an update of a sale.
type activity struct {
	*version
	id          string
	prior       *version
	then        shop   // the records as it, or its transaction, left them
	first       string // what the rules made of it as it was stored, until the engine has said so too
	seen        string // the client as a lookup saw it then
	latest      string // the status or the reason of its latest evaluation
	key         string // that it is a duplicate of
	rules       rules  // of the trigger as it was stored
	waitsBy     rules
	evaluatedAt time.Time
	repeats     int       // how many someone has asked for
	undone      bool      // an erasure of another record has cancelled its run
	due         time.Time // of its latest firing, if a timer led to that
	counters    []string  // to which it was added
	countedLive string
	tally       *tally // that took it
}

func newModel(name string, g gate) *model {
	return &model{
		name: name, shop: shop{map[string]sale{}, map[string]bool{}}, stored: map[string]*version{}, versions: map[int64]*version{},
		erased: map[string]bool{}, windows: map[string]*window{}, evaluated: map[evaluation]rules{}, freed: map[string]bool{}, foresaw: -1,
		incidents: map[string]bool{}, troubles: map[string]bool{}, gate: g, narrowest: retention,
		intake: intake{records: map[string]sentRecord{}}, trigger: name, limits: []stepLimits{{}}, answers: map[string]*answer{}, aloneUnder: map[string]bool{},
		timetable: timetable{timers: map[string]*timer{}, announced: map[string]time.Time{}, wanted: map[string]int64{}},
	}
}

func (m *model) expect(holds bool, f fault, format string, args ...any) {
	if !holds {
		m.breaches = append(m.breaches, breach{f, fmt.Sprintf(format, args...)})
	}
}

// mark is a text that only one record's data has.
func (m *model) mark(id string) string { return "~" + m.name + id + "~" }

func (m *model) begin(s step) {
	if s.kind == bulkReplay {
		m.replayedAt = m.now
	}
	if s.kind != m.step.kind || s.id != m.step.id || s.outcomes != m.step.outcomes || !m.step.flag {
		m.foresaw, m.foreseenTally = -1, ""
	}
	if m.step, m.task, m.acted, m.runsAdded = s, "", 0, 0; s.outcomes == `["executed"]` {
		for _, a := range m.activities {
			a.repeats++
		}
	}
}

func (m *model) see(e exportLine) {
	m.now = e.at
	m.tick()
	m.seeTrouble(e)
	switch group, _, _ := strings.Cut(e.kind, "."); group {
	case "record":
		m.seeRecord(e)
	case "trigger", "workflow":
		m.seeConfiguration(e)
	case "activity":
		if e.Get("timer").Exists() {
			m.seeTimer(e)
		} else {
			m.seeOutcome(e, strings.TrimPrefix(e.kind, "activity."))
		}
	case "evaluation":
		if e.Get("origin").Str == "timer" {
			delete(m.announced, m.activityWith(e.Get("activity").Str).sale.id)
		}
	case "count":
		m.seeReached(e)
	case "run", "step", "firing":
		m.seeRun(e)
	case "payloads":
		m.seeBlanking(e)
	case "incident":
		m.seeIncident(e)
	case "task":
		m.seeTask(e)
	}
}

func (m *model) seeConfiguration(e exportLine) {
	switch e.kind {
	case "trigger.saved", "trigger.enabled", "trigger.disabled":
		old := m.rules
		m.rules, m.edited = m.saving, len(m.activities) > 0
		if m.rules.made = m.remakes; m.rules.timing == counting {
			m.narrowest = min(m.narrowest, m.rules.period)
		} else if old.timing == counting {
			m.narrowest = 0
		}
		m.followEdit(old)
	case "trigger.deleted":
		m.remakes++
		clear(m.timers)
	case "workflow.published":
		m.published = e.Get("version").Int()
	case "workflow.unpublished":
		m.published = 0
	case "workflow.paused", "workflow.resumed":
		m.paused, m.frozen = e.kind == "workflow.paused", e.Get("freeze").Bool()
	}
}

func (m *model) seeRecord(e exportLine) {
	id, data := e.payload.Get("id").Str, e.payload.Get("data")
	switch e.kind {
	case "record.erased":
		m.erased[m.step.id] = true
		m.dropErasedMessages()
		delete(m.sales, m.step.id)
		delete(m.clients, m.step.id)
		delete(m.timers, m.step.id)
	case "record.linked", "record.reindexed", "record.trimmed":
	default:
		s := sale{id, data.Get("client").Str, data.Get("paid").Bool(), data.Get("total").Int(), data.Get("v").Int(), data.Get("due").Int(), ""}
		c := change{sale: s, vip: data.Get("vip").Bool(), deletes: e.kind == "record.deleted"}
		m.seeWrite(c)
		if m.apply(c); c.isSale() {
			m.seeSale(e, &version{sale: s, at: e.at, position: e.position, deleted: c.deletes})
		}
	}
}

func (m *model) seeSale(e exportLine, v *version) {
	prior := m.stored[v.id]
	if m.stored[v.id], m.versions[e.position] = v, v; prior != nil {
		prior.replaced, prior.next = e.at, v
		if v.cancels = m.rules.cancels && v.total == 0; v.cancels {
			m.cancelling = append(m.cancelling, v)
		}
	}
	if v.deleted {
		m.followWrite(v, nil)
		return
	}
	a := &activity{version: v, id: e.id(), rules: m.rules, then: m.visible()}
	a.seen = a.then.seenBy(m.rules, v.sale)
	if m.activities = append(m.activities, a); prior != nil && !prior.deleted {
		a.prior = prior
	}
	if m.followWrite(v, a); !m.rules.disabled && !m.rules.hasTimers() && a.isSelectedBy(m.rules) {
		a.first = m.rules.decision(v.sale, 0, a.then)
	}
}

func (s shop) seenBy(r rules, of sale) string {
	if vip, known := s.clients[of.client]; known && r.looksUp {
		return strconv.FormatBool(vip)
	}
	return ""
}

func (a *activity) isSelectedBy(r rules) bool {
	if a.prior == nil {
		return r.selects(nil, a.sale)
	}
	return r.selects(&a.prior.sale, a.sale)
}

func (m *model) causeOf(e exportLine) *activity { return m.activityWith(e.Get("cause.activity").Str) }

func (m *model) activityWith(id string) *activity {
	return m.activities[slices.IndexFunc(m.activities, func(a *activity) bool { return a.id == id })]
}

// seeOutcome checks an evaluation, and gives the rules that it went by.
func (m *model) seeOutcome(e exportLine, status string) (a *activity, by rules) {
	a, by = m.causeOf(e), m.rules
	origin, reason := e.Get("cause.origin").Str, e.Get("reason").Str
	if reason == "duplicate_unique_key" {
		status = "executed"
	}
	switch origin {
	case "timer":
		m.seeFiring(a, e, status)
	case "live":
		by = a.rules
		m.expect(strings.Replace(status, "counted", "executed", 1) == a.first, dependsOnTiming, "%v is %s, and was to be %q", a.sale, status, a.first)
		a.first = ""
	case "reevaluation":
		a.undone, by = false, m.evaluated[evaluation{a, e.Get("trigger_version").Int()}]
	default:
		m.checkLaterOutcome(a, origin, status)
	}
	m.checkTimeRules(a, by, e, status)
	m.evaluated[evaluation{a, e.Get("trigger_version").Int()}] = by
	if m.expect(status != "executed" || a.isSelectedBy(by), notSelected, "%v", a.sale); origin != "reevaluation" || a.latest != "requeued" {
		a.latest, a.waitsBy, a.evaluatedAt = cmp.Or(reason, status), by, m.now
	}
	if reason == "duplicate_unique_key" {
		m.seeDuplicate(a, by, origin)
	}
	m.expect(reason != "conditions_no_longer_hold" || !by.holds(a.sale.id, m.shop) || by.timing == lasting && !m.lasted(a), untrueReason, "%v still holds", a.sale)
	return a, by
}

func (m *model) lasted(a *activity) bool {
	_, lasted := m.dueFrom(a)
	return lasted
}

// checkTimeRules looks at what a count and cancel_if have to do with an evaluation.
func (m *model) checkTimeRules(a *activity, by rules, e exportLine, status string) {
	origin := e.Get("cause.origin").Str
	if a.due = e.Get("cause.slot").Time(); by.timing == counting && (status == "counted" || status == "executed") {
		m.seeCounted(a, by, origin, status == "executed")
	}
	if e.Get("reason").Str == "cancel_if" {
		m.expect(m.isCancelled(a, by), untrueReason, "cancel_if is false of %v", a.sale)
	} else if status == "executed" && origin != "live" && (origin != "replay" || m.step.kind != replay) {
		m.expect(!m.isCancelled(a, by), notAllowed, "cancel_if is true of %v", a.sale)
	}
}

// evaluation is an activity before one version of the trigger.
type evaluation struct {
	activity *activity
	version  int64
}

func (m *model) checkLaterOutcome(a *activity, origin, status string) {
	inBulk := origin == "sweep" || origin == "replay" && m.step.kind == bulkReplay
	if origin == "replay" && inBulk {
		m.acted++
	}
	if status != "executed" {
		return
	}
	current, live := m.sales[a.sale.id]
	age := m.now.Sub(a.at)
	m.expect(live && m.rules.decision(current, age, m.shop) == "executed", notAllowed, "%v fired after a %s, and is now %v", a.sale, origin, current)
	if m.rules.hasTimers() && origin != "requeue" {
		m.checkReplayedTime(a)
	}
	if inBulk {
		m.expect(m.rules.decision(m.saleWhenDue(a), age, m.shop) == "executed", evaluatedOnToday, "%v fired, as it is now %v", a.sale, current)
	}
}

func (m *model) seeDuplicate(a *activity, by rules, origin string) {
	then, now := by.uniqueKey(a.sale.id, a.client), by.uniqueKey(a.sale.id, m.sales[a.sale.id].client)
	switch origin {
	case "live":
		a.key = then
	case "timer", "reevaluation": // it has the key of an earlier time, which only its runs or an earlier duplicate tell
		a.key = ""
		return
	default:
		a.key = now
	}
	m.expect(m.holderOf(a.key, nil) != nil, untrueReason, "%v is a duplicate of no run", a.sale)
}

func (m *model) seeBlanking(e exportLine) {
	for _, position := range e.Get("positions").Array() {
		v := m.versions[position.Int()]
		if v == nil || m.erased[v.id] {
			continue
		}
		v.expired = true
		m.expect(e.at.Sub(v.at) >= retention && (v.deleted || !v.replaced.IsZero()), expiredEarly, "%v", v.sale)
		m.expect(v.deleted || e.at.Sub(v.replaced) >= retention, priorExpired, "%v was replaced only %s ago", v.sale, e.at.Sub(v.replaced))
	}
}

func (m *model) seeTask(e exportLine) {
	if e.kind != "task.finished" || e.Get("task").Str != m.task {
		return
	}
	affected := e.Get("progress.affected").Int()
	m.expect(e.Get("status").Str == "done", serverFailed, "the task ended as %s", e.Raw)
	if m.step.flag {
		m.foresaw = affected
		m.expect(m.acted == 0, untrueCount, "a dry run did something")
		return
	}
	m.expect(affected == m.acted || m.step.kind == erase, untrueCount, "it says %d, and did %d", affected, m.acted)
	m.expect(m.foresaw < 0 || m.foresaw == affected, untrueCount, "the dry run said %d, and the task %d", m.foresaw, affected)
}

// checkTally looks at the runs and outcomes that the step's task reports.
func (m *model) checkTally(progress gjson.Result) {
	tally := progress.Get("[runs,repeats,outcomes,reasons]").Raw
	if m.step.flag {
		m.foreseenTally = tally
		return
	}
	m.expect(progress.Get("runs").Int() == m.runsAdded, untrueCount, "it says %s, and added %d runs", tally, m.runsAdded)
	m.expect(cmp.Or(m.foreseenTally, tally) == tally, untrueCount, "the dry run said %s, and the task %s", m.foreseenTally, tally)
}

// checkBacktest leaves out the histories in which data is gone, as a backtest cannot see that.
func (m *model) checkBacktest(report gjson.Result) {
	if len(m.erased) > 0 || slices.ContainsFunc(m.activities, func(a *activity) bool { return m.now.Sub(a.at) >= retention }) {
		return
	}
	if m.rules.hasTimers() {
		m.checkTimedBacktest(report)
		return
	}
	counts := map[string]int64{}
	for _, a := range m.activities {
		if a.isSelectedBy(m.rules) {
			counts[m.rules.decision(a.sale, 0, a.then)]++
		} else {
			counts["not_selected"]++
		}
	}
	for _, status := range []string{"discarded", "requeued", "errored", "not_selected"} {
		m.expect(report.Get(status).Int() == counts[status], wrongBacktest, "it says %s %s, and not %d", report.Get(status), status, counts[status])
	}
}

// checkAtRest is called when the engine has nothing left to do at the clock's time.
func (m *model) checkAtRest() {
	for _, a := range m.activities {
		if m.erased[a.sale.id] {
			continue
		}
		client := m.sales[a.sale.id].client
		_, known := m.clients[client]
		m.expect(a.first == "", neverEvaluated, "%v", a.sale)
		m.expect(!a.undone, lookupLost, "%v", a.sale)
		m.expect(a.latest != "requeued" || !known && m.now.Sub(later(a.at, a.due)) < 24*time.Hour || a.waitsBy != m.rules || m.now.Sub(a.evaluatedAt) < time.Minute && (a.client != client || m.saleWhenDue(a).client != client),
			waitStuck, "%v", a.sale)
		m.expect(a.latest != "duplicate_unique_key" || !m.freed[a.key], duplicateLost, "%v", a.sale)
	}
	m.checkRunsAtRest()
	m.checkTimersAtRest()
	m.checkCancellations()
}

// checkNothingIsOwed follows a default bulk replay, whose runs have been worked off.
func (m *model) checkNothingIsOwed() {
	for _, r := range m.runs {
		m.expect(r.ended, neverRan, "%v", r)
	}
	var uncounted []*activity
	for _, a := range m.activities {
		like := &run{activity: a}
		switch current := m.sales[a.sale.id]; {
		case !m.passes(a) || a.latest == "requeued":
		case m.rules.timing == counting && a.tally == nil:
			if !m.hasRun(like, (*run).counts) {
				uncounted = append(uncounted, a)
			}
		case m.rules.timing == counting && m.heirOf(a.tally) != a:
		default:
			if m.rules.isDated() {
				like.date, _ = m.dueFrom(a)
			}
			served := m.hasRun(like, (*run).counts) || m.rules.timing == counting && m.hasRun(&run{activity: a.tally.by}, (*run).counts)
			m.expect(served || m.wasTaken(m.rules.uniqueKey(current.id, current.client)), stillOwed, "%v is %s", a.sale, a.latest)
		}
	}
	m.checkNoCountIsOwed(uncounted)
}

// passes reports whether a bulk replay has the data of an activity, and finds nothing in the rules to stop it.
func (m *model) passes(a *activity) bool {
	current, live := m.sales[a.sale.id]
	if !live || a.expired || a.prior != nil && a.prior.expired || !a.isSelectedBy(m.rules) || !m.rules.holds(a.sale.id, m.shop) || m.isCancelled(a, m.rules) {
		return false
	}
	if from, owed := m.dueFrom(a); m.rules.hasTimers() && (!owed || from.Add(m.rules.period).After(m.replayedAt) || m.rules.isDated() && a.next != nil) {
		return false
	}
	age := m.replayedAt.Sub(a.at)
	return m.rules.decision(m.saleWhenDue(a), age, m.shop) == "executed" && m.rules.decision(current, age, m.shop) == "executed"
}

func (m *model) checkErased(text string, stored enginetest.Contents) {
	for id := range m.erased {
		m.expect(!strings.Contains(text, m.mark(id)), erasedRemains, "that of %s", id)
		columns := stored.Holding(m.mark(id))
		m.expect(len(columns) == 0, erasedRemains, "that of %s, in %v", id, columns)
	}
}
