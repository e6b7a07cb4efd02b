package model_test

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/domain/event"
)

// stoppedClock moves only when a step moves it.
type stoppedClock struct{ micros atomic.Int64 }

func (c *stoppedClock) At(time.Time) time.Time { return time.UnixMicro(c.micros.Load()).UTC() }

func (c *stoppedClock) advance(d time.Duration) { c.micros.Add(d.Microseconds()) }

// instant is how far the clock moves with each step. It is the shortest lease.
const instant = 10 * time.Millisecond

// round plays histories side by side on one node, each with its own connection, workflow and trigger.
type round struct {
	*enginetest.Engine
	clock   *stoppedClock
	players []*player
	read    int64              // the position up to which the models have seen the log
	tasks   map[string]*player // that asked for them
}

// play gives, for each history, the promises that the engine broke.
func play(t *testing.T, name string, all []history) (found [][]breach) {
	t.Run(name, func(t *testing.T) {
		r := &round{clock: &stoppedClock{}, tasks: map[string]*player{}}
		r.clock.micros.Store(time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC).UnixMicro())
		r.Engine = enginetest.New(t, func(e *enginetest.Engine) { e.Config.Clock = r.clock }, (*enginetest.Engine).DetectIncidents)
		r.OK("PATCH /v1/workspace", fmt.Sprintf(`{"sweep":{"min_age":"0s"},"retention":%q}`, retention))
		for i := range all {
			r.players = append(r.players, newPlayer(r, fmt.Sprint("h", i), all[i][0].rules.gate))
		}
		r.each(func(p *player) { p.open(all[slices.Index(r.players, p)][0].limits) })
		for at, first := range all[0] {
			if first.isShared() {
				r.share(first)
			} else {
				r.each(func(p *player) { p.do(all[slices.Index(r.players, p)][at]) })
			}
		}
		r.finish()
		for _, p := range r.players {
			found = append(found, p.breaches)
		}
	})
	return found
}

// each has all players act at once, and then shows their models what came of it.
func (r *round) each(act func(*player)) {
	r.clock.advance(instant)
	var acting sync.WaitGroup
	for _, p := range r.players {
		acting.Go(func() { act(p) })
	}
	acting.Wait()
	r.observe()
}

func (r *round) share(s step) {
	r.clock.advance(s.duration + instant)
	for _, p := range r.players {
		p.begin(s)
	}
	switch s.kind {
	case sweep:
		r.OK("POST /v1/sweep", "")
	case expire:
		r.OK("POST /v1/workspace/retention", "")
	case restart, engineOff:
		r.Config.Roles.NoEngine = s.kind == engineOff
		r.Restart()
	}
	r.observe()
}

// manyEvents is a length of the log at which merging has begun.
const manyEvents = 2000

// finish repairs whatever keeps runs from starting, works them off, and replays what is left.
func (r *round) finish() {
	if r.Config.Roles.NoEngine {
		r.share(step{kind: restart})
	}
	r.each((*player).mendWebhook)
	r.each((*player).repair)
	r.share(step{kind: wait, duration: time.Hour})
	r.workOff()
	r.each(func(p *player) { p.do(step{kind: bulkReplay}) })
	r.workOff()
	if r.read > manyEvents {
		require.NotEqual(r.T, "0", r.Database().Text(`SELECT max(merged)::text FROM onset.heads`), "blocks were merged beside the histories")
	}
	exported, stored := r.Get("/v1/audit/export?payloads=true").Body, r.Database().Contents()
	for _, p := range r.players {
		p.checkNothingIsOwed()
		p.checkSearch()
		p.checkErased(exported, stored)
	}
}

func (r *round) workOff() {
	const enough = 30
	for range enough {
		if slices.ContainsFunc(r.players, (*player).hasWaitingRun) || slices.ContainsFunc(r.players, (*player).awaitsAttempt) {
			r.share(step{kind: wait, duration: gatePeriod})
		} else if !slices.ContainsFunc(r.players, (*player).hasWork) {
			return
		}
		r.each(func(p *player) {
			if p.hasWork() {
				p.do(step{kind: succeed})
			}
		})
	}
}

func (r *round) observe() {
	running := !r.Config.Roles.NoEngine
	if running {
		r.WaitIdle()
	}
	for _, p := range r.players {
		if p.task != "" {
			r.tasks[p.task] = p
		}
	}
	for line := range strings.Lines(r.Get(fmt.Sprint("/v1/audit/export?payloads=true&from=", r.read+1)).Body) {
		e := eventOf(line)
		r.read = e.position
		for _, p := range r.concerned(e) {
			p.see(e)
		}
	}
	for _, p := range r.players {
		p.now = r.clock.At(time.Time{})
		if p.tick(); running {
			p.checkAtRest()
		}
		p.checkWritesAreStored()
		p.checkAttempts(p.claims != nil)
		p.checkDeliveries()
	}
}

// concerned finds an event's player by the name that its connection, workflow and trigger share.
func (r *round) concerned(e exportLine) []*player {
	if e.kind == "payloads.blanked" {
		return r.players
	} else if p := r.tasks[e.Get("task").Str]; p != nil {
		return []*player{p}
	}
	name := cmp.Or(e.Get("connection").Str, e.Get("trigger").Str, e.Get("workflow").Str, e.Get("subject").Str)
	if i, err := strconv.Atoi(strings.TrimPrefix(name, "h")); err == nil {
		return r.players[i : i+1]
	}
	return nil
}

// exportLine is a line of the audit export. Its paths read the facts.
type exportLine struct {
	gjson.Result
	kind     string
	position int64
	at       time.Time
	payload  gjson.Result
}

func eventOf(line string) (e exportLine) {
	for name, value := range gjson.Parse(line).ForEach {
		switch name.Str {
		case "facts":
			e.Result = value
		case "type":
			e.kind = value.Str
		case "position":
			e.position = value.Int()
		case "at":
			e.at = value.Time()
		case "payload":
			e.payload = value
		}
	}
	return e
}

func (e exportLine) id() string {
	return event.NewID(event.DefaultWorkspace, e.at, e.position).String()
}
