// Package poller is the thin loop around background steps. It calls a step for each key that is due, and never runs two
// steps at once for the same key.
package poller

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/panics"
	"github.com/onset-engine/onset/eventstore/postgres"
	"github.com/onset-engine/onset/eventstore/wakeup"
)

// Poll is how often the database is checked for work that no notification announced.
const Poll = time.Second

// Idle is what a step returns when it knows of nothing more to do.
const Idle = time.Duration(1<<63 - 1)

// Due is a key that has work, and the time at which the work is due.
type Due[K comparable] struct {
	Key K
	At  time.Time
}

// Poller runs one kind of step.
type Poller[K comparable] struct {
	Name  string
	Store *eventstore.Store
	// Find lists the keys that have work, in every workspace. It only reads.
	Find func(context.Context) ([]Due[K], error)
	// Step does a bounded part of a key's work, and returns how soon to call it again.
	Step func(context.Context, K) (time.Duration, error)
	// Rechecks says that a due time only says when to look again, so that Next leaves it out.
	Rechecks bool

	mu      sync.Mutex
	ctx     context.Context // set while Run is running
	active  map[K]bool      // the keys with a step under way; true if woken again during the step
	timers  map[K]time.Time
	working sync.WaitGroup
}

// Run polls until ctx ends, and then waits for the steps under way.
func (p *Poller[K]) Run(ctx context.Context) {
	p.mu.Lock()
	p.ctx, p.active, p.timers = ctx, map[K]bool{}, map[K]time.Time{}
	p.mu.Unlock()
	for ; ctx.Err() == nil; wakeup.Sleep(ctx, Poll) {
		panics.Log(p.Store.Log, p.Name, func() {
			p.Store.Polls.Take(func() {
				if _, err := p.Check(ctx); err != nil {
					p.report(ctx, err)
				}
			})
		})
	}
	p.mu.Lock()
	p.ctx = nil
	p.mu.Unlock()
	p.working.Wait()
}

// Check starts the steps that are due, and reports whether any step is due or under way.
func (p *Poller[K]) Check(ctx context.Context) (busy bool, _ error) {
	p.mu.Lock()
	busy = len(p.active) > 0
	p.mu.Unlock()
	found, err := p.Find(ctx)
	if len(found) == 0 || err != nil {
		return busy, err
	}
	now, err := p.Store.Now(ctx)
	for i := 0; err == nil && i < len(found); i++ {
		busy = busy || !found[i].At.After(now)
		p.WakeIn(found[i].Key, found[i].At.Sub(now))
	}
	return busy, err
}

// Next returns the earliest time at which work is due, or zero if there is none.
func (p *Poller[K]) Next(ctx context.Context) (next time.Time, _ error) {
	if p.Rechecks {
		return next, nil
	}
	found, err := p.Find(ctx)
	for _, due := range found {
		if next.IsZero() || due.At.Before(next) {
			next = due.At
		}
	}
	return next, err
}

// WakeIn schedules a key's step after a delay. It ignores a long delay, because a later poll will find the work.
func (p *Poller[K]) WakeIn(key K, delay time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch _, active := p.active[key]; {
	case p.ctx == nil || delay > 2*Poll:
	case delay > 0:
		p.setTimer(key, delay)
	case active:
		p.active[key] = true
	default:
		ctx := p.ctx
		p.active[key] = false
		p.working.Go(func() { p.work(ctx, key) })
	}
}

func (p *Poller[K]) setTimer(key K, delay time.Duration) {
	at := time.Now().Add(delay)
	if set, found := p.timers[key]; found && !at.Before(set) {
		return // the earlier timer's step will return the next delay
	}
	p.timers[key] = at
	time.AfterFunc(delay, func() {
		p.mu.Lock()
		current := p.timers[key].Equal(at)
		if current {
			delete(p.timers, key)
		}
		p.mu.Unlock()
		if current {
			p.WakeIn(key, 0)
		}
	})
}

func (p *Poller[K]) work(ctx context.Context, key K) {
	for again := true; again; {
		delay, err := p.step(ctx, key)
		switch {
		case errors.Is(err, eventstore.ErrOutdated):
			delay = 0
		case errors.Is(err, eventstore.ErrNoWorkspace): // a timer has outlived a throwaway workspace
			delay = Idle
		case err != nil:
			p.report(ctx, err)
			wakeup.Sleep(ctx, Poll)
			delay = Idle
		}
		p.WakeIn(key, delay)
		p.mu.Lock()
		if again = p.active[key] && ctx.Err() == nil; again {
			p.active[key] = false
		} else {
			delete(p.active, key)
		}
		p.mu.Unlock()
	}
}

func (p *Poller[K]) step(ctx context.Context, key K) (delay time.Duration, err error) {
	err = panics.Catch(func() (err error) {
		delay, err = p.Step(ctx, key)
		return err
	})
	return delay, err
}

func (p *Poller[K]) report(ctx context.Context, err error) {
	if ctx.Err() != nil {
		return
	}
	log := p.Store.Log.Error
	if postgres.IsOutage(err) || errors.Is(err, eventstore.ErrBehind) {
		log = p.Store.Log.Debug
	}
	log("background work failed, and will be tried again", "work", p.Name, "error", err)
}

// Loop is a Poller with any type of key.
type Loop interface {
	Run(context.Context)
	Check(context.Context) (busy bool, err error)
	Next(context.Context) (time.Time, error)
}

// Workspaces converts workspaces' timers to due times.
func Workspaces(timers []eventstore.Timer, err error) (due []Due[int32], _ error) {
	for _, t := range timers {
		due = append(due, Due[int32]{t.Workspace, t.Due})
	}
	return due, err
}
