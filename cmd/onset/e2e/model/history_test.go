package model_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

type kind string

// The steps of one history.
const (
	nothing       kind = ""
	save          kind = "save the trigger"
	remake        kind = "delete the trigger and make it again"
	rename        kind = "rename the trigger"
	write         kind = "write"
	writeBatch    kind = "write in a batch"
	transact      kind = "write in a transaction"
	transactBadly kind = "write in a transaction that is refused"
	deleteSale    kind = "delete the sale"
	writeClient   kind = "write the client"
	sendClient    kind = "have a record step write the client"
	deleteClient  kind = "delete the client"
	erase         kind = "erase"
	pause         kind = "pause"
	hold          kind = "pause with hold"
	freeze        kind = "pause with freeze"
	resume        kind = "resume"
	publish       kind = "publish a new version"
	unpublish     kind = "unpublish"
	claim         kind = "claim"
	crash         kind = "claim, and lose the leases"
	succeed       kind = "claim, and succeed"
	fail          kind = "claim, and fail"
	cancel        kind = "cancel an unfinished run"
	cancelAll     kind = "cancel all held runs"
	rerun         kind = "rerun a run that failed, or any"
	retry         kind = "retry the failed runs"
	retryAnew     kind = "retry on the published version"
	bulkCancel    kind = "cancel the queued runs in bulk"
	bulkRerun     kind = "rerun the failed runs in bulk"
	replay        kind = "replay an activity"
	bulkReplay    kind = "replay in bulk"
	backtest      kind = "backtest"
	delay         kind = "start a delayed run"
	approve       kind = "approve a run"
	reject        kind = "reject a run"
)

// The steps that concern a history's webhook.
const (
	deliver       kind = "call the webhook"
	editMap       kind = "edit the webhook's map"
	pauseHook     kind = "pause the webhook"
	resumeHook    kind = "resume the webhook"
	retryMessages kind = "retry the messages that are set aside"
	dropMessages  kind = "discard the messages that are set aside"
)

// The steps that all histories of a round share.
const (
	wait      kind = "wait"
	sweep     kind = "sweep"
	expire    kind = "apply retention"
	restart   kind = "restart"
	engineOff kind = "restart without the engine"
)

// step has the fields that its kind uses. Each step can follow any other, so that a history can be shrunk.
type step struct {
	kind     kind
	rules    rules
	changes  [4]change
	mapping  mapping
	limits   stepLimits // of the version that the step publishes
	result   result
	id       string
	flag     bool // the replay is forced; the task is a dry run; the rename is also an edit
	pick     int  // among the runs or the activities, the latest first; among the names; how many more items a message has
	outcomes string
	duration time.Duration
}

func (s step) isShared() bool {
	return slices.Contains([]kind{wait, sweep, expire, restart, engineOff}, s.kind)
}

func (s step) isEdit() bool { return s.kind == save || s.kind == remake || s.kind == rename && s.flag }

func (s step) needsWebhook() bool {
	return slices.Contains([]kind{deliver, editMap, pauseHook, resumeHook, retryMessages, dropMessages}, s.kind)
}

// lease is how long the step's claims last. After a crash, they have run out by the next step.
func (s step) lease() time.Duration {
	if s.kind == crash {
		return instant
	}
	return 24 * time.Hour
}

func (s sale) String() string {
	return fmt.Sprintf("%s(%s, paid %t, total %d, due %q, v%d)", s.id, s.client, s.paid, s.total, cmp.Or(s.dueIn, fmt.Sprint(s.date)), s.version)
}

func (s step) String() string {
	if s.isEdit() {
		return fmt.Sprint(s.kind, ": ", strings.Join(s.rules.members("shop"), ", "), " ", s.rules.gate, s.limits.members())
	}
	switch s.kind {
	case write, deleteSale, writeClient, sendClient, deleteClient:
		return fmt.Sprint(s.kind, " ", s.changes[0])
	case writeBatch:
		return fmt.Sprint(s.kind, " ", s.changes[:3])
	case transact, transactBadly:
		return fmt.Sprint(s.kind, " ", s.changes)
	case deliver:
		return fmt.Sprintf("%s %v, at first with %+v", s.kind, s.changes[:1+s.pick], s.mapping)
	case editMap, pauseHook, resumeHook, retryMessages, dropMessages:
		return fmt.Sprintf("%s %+v", s.kind, s.mapping)
	case publish:
		return fmt.Sprint(s.kind, s.limits.members())
	case fail:
		return fmt.Sprint(s.kind, " ", s.result.members())
	case erase:
		return fmt.Sprintf("%s %s, dry run %t", s.kind, s.id, s.flag)
	case cancel, rerun, approve, reject, rename:
		return fmt.Sprintf("%s (number %d)", s.kind, s.pick)
	case replay:
		return fmt.Sprintf("%s (number %d), force %t", s.kind, s.pick, s.flag)
	case retry, retryAnew, bulkCancel, bulkRerun, bulkReplay:
		return fmt.Sprintf("%s %s, dry run %t", s.kind, s.outcomes, s.flag)
	case wait:
		return fmt.Sprint(s.kind, " ", s.duration)
	}
	return string(s.kind)
}

// history begins by saving the trigger. After its last step the player repairs everything, and replays in bulk.
type history []step

func (h history) String() (text string) {
	for _, s := range h {
		if s.kind != nothing {
			text += "  " + s.String() + "\n"
		}
	}
	return text
}

// without keeps the shared steps, and the places of the others.
func (h history) without(from, to int) history {
	shorter := slices.Clone(h)
	for i := from; i < to; i++ {
		if !h[i].isShared() {
			shorter[i] = step{}
		}
	}
	return shorter
}

func (h history) sharesSteps(other history) bool {
	return slices.EqualFunc(h, other, func(a, b step) bool { return a == b || !a.isShared() && !b.isShared() })
}

const historyLength = 22

// untilPruned is a wait after which the engine prunes the counts of idle throttles. Every fourth round has one.
const untilPruned = 32 * 24 * time.Hour

// generate makes a round's histories.
func generate(seed uint64, players int) (all []history) {
	x, shared := rand.New(rand.NewPCG(seed, 0)), make(history, historyLength)
	owesPrune := seed%4 == 0
	for i := 3; i < historyLength; i++ {
		switch n := x.IntN(100); {
		case owesPrune && i >= 2*historyLength/3:
			shared[i], owesPrune = step{kind: wait, duration: untilPruned}, false
		case n < 17:
			shared[i] = step{kind: wait, duration: oneOf(x, 20*time.Second, 2*time.Minute, 2*time.Minute, 2*time.Minute, 61*time.Minute, 20*time.Hour, 31*time.Hour)}
		case n < 23:
			shared[i].kind = oneOf(x, sweep, sweep, expire, restart)
		case n < 25 && i < historyLength-5:
			shared[i].kind, shared[i+4].kind = engineOff, restart
			shared[i+3] = oneOf(x, step{}, step{kind: wait, duration: 2 * time.Minute})
			i += 4
		}
	}
	for i := range players {
		all = append(all, fill(slices.Clone(shared), rand.New(rand.NewPCG(seed, uint64(i+1)))))
	}
	return all
}

// themes each make some steps likelier, as a fault takes several steps of the right kinds in a row.
var themes = [][]kind{
	{writeBatch, write, write, succeed},
	{writeBatch, writeClient, sendClient, sendClient, erase, erase},
	{hold, hold, freeze, resume, resume, publish, unpublish, save, writeBatch},
	{writeBatch, fail, fail, retry, retryAnew, rerun, bulkRerun, publish, save},
	{writeBatch, freeze, freeze, claim, retryAnew, resume, resume, bulkCancel, save},
	{save, save, remake, cancelAll, cancel, bulkCancel, writeBatch, claim},
	{save, replay, replay, bulkReplay, bulkReplay, succeed, write},
	{write, write, deleteSale, transact, replay, succeed},
	{transact, transact, transact, transactBadly, deliver, backtest, erase},
	{deliver, deliver, deliver, deliver, editMap, retryMessages, retryMessages, pauseHook, resumeHook, transact},
	{writeBatch, rename, rename, save, succeed, bulkReplay},
	{writeBatch, claim, crash, crash, fail, fail, freeze, resume, retryAnew, publish},
	{writeBatch, crash, crash, crash, crash, crash, crash, crash, crash},
	{writeBatch, writeBatch, save, erase, bulkReplay, backtest},
}

// gateThemes are for the histories whose workflow has a gate.
var gateThemes = map[gate][]kind{
	waiting: {writeBatch, writeClient, sendClient, deleteClient, erase},
	asking:  {writeBatch, approve, approve, reject, cancel},
}

var anyStep = []kind{
	save, remake, write, write, write, write, write, writeBatch, deleteSale, writeClient, writeClient, sendClient, deleteClient, erase,
	pause, hold, resume, resume, publish, claim, succeed, succeed, fail, cancel, rerun, retry, replay, bulkReplay, backtest,
	freeze, retryAnew, bulkCancel, bulkRerun, delay, transact, deliver, deliver, retryMessages, dropMessages, rename, crash,
}

func fill(h history, x *rand.Rand) history {
	current, theme := rules{keyed: x.IntN(2) == 0}, oneOf(x, themes...)
	current.timing = oneOf(x, "", "", "", "", lasting, lasting, onDate, onDate, onChanged, counting, counting)
	current.gate = oneOf(x, "", "", "", "", "", "", sleeping, waiting, asking)
	theme = slices.Concat(theme, gateThemes[current.gate])
	for _, s := range settings {
		s.draw(&current, x)
	}
	h[0] = step{kind: save, rules: current, limits: drawStepLimits(x)}
	for i := 1; i < len(h); i++ {
		if previous := h[i-1]; h[i].isShared() {
			continue
		} else if slices.Contains([]kind{retry, retryAnew, bulkCancel, bulkRerun, bulkReplay, erase}, previous.kind) && previous.flag {
			h[i], h[i].flag = previous, false
			continue
		}
		if h[i] = draw(x, oneOf(x, oneOf(x, theme, theme, anyStep)...)); i == 1 && slices.Contains(theme, crash) {
			h[i] = draw(x, writeBatch) // it takes many steps to use up a run's attempts, so the runs must come early
		}
		if h[i].isEdit() {
			if !current.isDated() && x.IntN(8) == 0 {
				current.timing, current.period, current.atLeast = oneOf(x, "", lasting, counting), 0, 0
				drawPeriod(&current, x)
			} else if x.IntN(3) == 0 {
				drawPeriod(&current, x)
			}
			settings[oneOf(x, x.IntN(len(settings)), x.IntN(len(settings)), oneOf(x, flowSettings...))].draw(&current, x)
			settings[x.IntN(len(settings))].draw(&current, x)
			h[i].rules = current
		}
	}
	return h
}

func draw(x *rand.Rand, k kind) step {
	s := step{kind: k, flag: x.IntN(3) == 0, pick: oneOf(x, 0, 0, 1, 2, 3), mapping: mapping{mended: x.IntN(3) == 0, versioned: x.IntN(2) == 0}}
	for i := range s.changes {
		s.changes[i] = drawChange(x, k)
	}
	switch k {
	case erase:
		s.id = oneOf(x, s.changes[0].id, s.changes[0].client)
	case bulkReplay:
		s.outcomes = oneOf(x, "", "", "", `["discarded"]`, `["skipped","requeued"]`, `["executed"]`)
	case editMap:
		s.mapping.mended = x.IntN(4) > 0
	case publish:
		s.limits = drawStepLimits(x)
	case fail:
		s.result = oneOf(x, result{}, result{final: true}, result{final: true}, result{retryAfter: 90 * time.Second}, result{retryAfter: 40 * time.Minute})
		s.result.failed = true
	}
	return s
}

func drawChange(x *rand.Rand, k kind) change {
	c := change{vip: x.IntN(3) == 0, age: oneOf(x, newer, newer, newer, newer, newer, newer, same, older)}
	c.sale = sale{id: oneOf(x, "s1", "s2", "s3", "s4"), client: oneOf(x, "c1", "c1", "c1", "c2"), paid: x.IntN(3) > 0, total: oneOf[int64](x, 0, 5, 5, 50, 50, 50)}
	c.dueIn = oneOf(x, "", "nonsense", "the same", "the same", "the same", "-2h", "-30s", "10s", "10s", "100s", "100s", "50m", "25h")
	mixed := k == transact || k == transactBadly || k == deliver
	if k == writeClient || k == sendClient || k == deleteClient || mixed && x.IntN(3) == 0 {
		c.id = c.client
	}
	c.deletes = k == deleteSale || k == deleteClient || mixed && x.IntN(5) == 0
	c.statesItself = k != writeBatch && k != sendClient && k != deliver && x.IntN(2) == 0
	c.misplaced = k == deliver && x.IntN(3) == 0
	return c
}
