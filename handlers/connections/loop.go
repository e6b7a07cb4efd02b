package connections

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/connection"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
	"github.com/onset-engine/onset/domain/redact"
	"github.com/onset-engine/onset/domain/times"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/eventstore/panics"
	"github.com/onset-engine/onset/eventstore/postgres"
	"github.com/onset-engine/onset/eventstore/vault"
	"github.com/onset-engine/onset/eventstore/wakeup"
	"github.com/onset-engine/onset/handlers/poller"
	"github.com/onset-engine/onset/projections/connectionstate"
	"github.com/onset-engine/onset/projections/recordstate"
)

// The pause after a failure doubles between these bounds.
const (
	shortestPause = 500 * time.Millisecond
	longestPause  = 30 * time.Second
)

// abandonAfter is how long Onset tries to release a claim.
const abandonAfter = 7 * times.Day

// loop runs a reader for each connection that no node is reading, and releases the claims that are left.
type loop struct {
	poller.Poller[stateKey]
	*Service

	mu      sync.Mutex
	running map[stateKey]context.CancelCauseFunc
}

// Loop returns the loop that reads the sources.
func (svc *Service) Loop() poller.Loop {
	l, store := &loop{Service: svc, running: map[stateKey]context.CancelCauseFunc{}}, svc.node.Store
	l.Name, l.Store, l.Step, l.Rechecks = "connections", store, l.hold, true
	l.Find = func(ctx context.Context) ([]poller.Due[stateKey], error) { return unheld(ctx, store, svc.kinds) }
	store.OnCommit(l.follow)
	return l
}

// Check starts the readers that are due. A reader never ends, so it does not count as work under way.
func (l *loop) Check(ctx context.Context) (busy bool, err error) {
	_, err = l.Poller.Check(ctx)
	return false, err
}

// follow stops the reader of a connection that has been changed, and starts the next, without waiting for a poll.
func (l *loop) follow(workspace event.WorkspaceID, events []event.Event, _ bool) {
	for i := range events {
		if f, configures := events[i].Data.(event.Configuration); configures && f.Subject().Kind == event.SubjectConnection {
			key := stateKey{workspace, f.Subject().Name}
			l.mu.Lock()
			if stop := l.running[key]; stop != nil {
				stop(errSuperseded)
			}
			l.mu.Unlock()
			l.WakeIn(key, 0)
		}
	}
}

// hold takes a lease, and does the key's work for as long as that goes well.
func (l *loop) hold(ctx context.Context, key stateKey) (time.Duration, error) {
	state, err := eventstore.Ask(ctx, l.Store, key.Workspace, func(s *eventstore.Session) (connection.State, error) {
		return connectionstate.Get(s, key.Name), nil
	})
	if _, measures := l.kinds[state.Kind].(Meter); err != nil || !state.PausedAt.IsZero() && !measures || !state.Kind.IsRead() {
		return poller.Idle, err
	} else if state.Since == 0 {
		return poller.Idle, l.forget(ctx, key)
	}
	held, err := acquire(ctx, l.Store, key, state.Changed)
	if held == nil {
		return poller.Idle, err
	}
	sink := &Sink{svc: l.Service, workspace: key.Workspace, state: state, Source: Source{Name: state.Connection}}
	failure, pause := l.work(ctx, held, sink), time.Duration(0)
	if sink.recovered.Load() {
		held.failures = 0
	}
	if failure != nil {
		held.failures++
		if pause = times.Backoff(held.failures, shortestPause, longestPause); state.PausedAt.IsZero() && !errors.Is(failure, postgres.ErrUnavailable) {
			err = sink.fail(failure)
			l.measureOnce(ctx, held, sink)
		}
	}
	if errors.Is(err, errSuperseded) {
		err = nil
	}
	return pause, errors.Join(err, held.release(ctx, pause))
}

// forget drops the lease of a connection that is gone, and starts to release the claim that it may have left.
func (l *loop) forget(ctx context.Context, key stateKey) error {
	if _, err := l.Store.Pool.Exec(ctx, dropLease, key.Workspace, key.Name); err != nil {
		return err
	}
	_, err := l.Check(ctx)
	return err
}

// work returns an error only if the work has failed by itself, and was not stopped.
func (l *loop) work(ctx context.Context, held *lease, sink *Sink) error {
	ctx, stop := context.WithCancelCause(ctx)
	l.mu.Lock()
	l.running[held.key] = stop
	l.mu.Unlock()
	var renewing sync.WaitGroup
	defer func() {
		stop(nil)
		renewing.Wait()
		l.mu.Lock()
		delete(l.running, held.key)
		l.mu.Unlock()
	}()
	started := sink.state
	revision, err := l.prepare(ctx, sink)
	if err == nil {
		renewing.Go(func() { stop(panics.Catch(func() error { return l.renew(ctx, held, sink, started, revision) })) })
		err = panics.Catch(func() error { return l.run(ctx, sink) })
	}
	if ctx.Err() != nil || errors.Is(err, errSuperseded) {
		return nil
	}
	return err
}

func (l *loop) run(ctx context.Context, sink *Sink) error {
	if sink.state.Ending {
		return l.release(ctx, sink)
	} else if !sink.state.PausedAt.IsZero() {
		l.measure(ctx, sink)
		return nil
	} else if reader, reads := l.kinds[sink.state.Kind].(Reader); reads {
		return reader.Read(ctx, sink)
	}
	return errors.New("the stored definition is not valid; save the connection again")
}

// measure reports what the source of a paused connection keeps for it, until the context ends. A source that cannot be
// reached is no failure, because it may be the reason for the pause.
func (l *loop) measure(ctx context.Context, sink *Sink) {
	for tries := int32(1); ctx.Err() == nil; tries++ {
		report, err := l.kinds[sink.state.Kind].(Meter).Measure(ctx, sink.Source)
		if err != nil {
			report = connection.Report{}
		}
		sink.Report(report)
		wakeup.Sleep(ctx, times.Backoff(tries, shortestPause, longestPause))
	}
}

// measureOnce reports what the source of a failing connection keeps for it, if the source says so at once.
func (l *loop) measureOnce(ctx context.Context, held *lease, sink *Sink) {
	if meter, measures := l.kinds[sink.Kind].(Meter); measures && !sink.state.Ending {
		ctx, cancel := context.WithTimeout(ctx, leaseRenewal)
		defer cancel()
		if report, err := meter.Measure(ctx, sink.Source); err == nil {
			_ = held.renew(ctx, &report) // the next failure tries again
		}
	}
}

// prepare gives a sink its source, and returns the revision of the configuration that the source is made from.
func (l *loop) prepare(ctx context.Context, sink *Sink) (revision event.Position, err error) {
	err = l.Store.Read(ctx, sink.workspace, func(s *eventstore.Session) (err error) {
		now := connectionstate.Get(s, sink.state.Key())
		if now.Changed != sink.state.Changed {
			return errSuperseded
		}
		var declared *connection.Connection
		if declared, revision = l.declared(s, now); now.Ending {
			kept, _ := l.node.Vault.Get(s, vault.Claim, now.Claim.String())
			sink.Definition, sink.Dialer, sink.Claim = data.Stored[connection.Definition](data.JSON(kept)), l.dialer, claimName(s, now)
			sink.redactor = redact.New([]string{sink.URL})
		} else if declared == nil {
			return errSuperseded
		} else {
			sink.Source, err = l.source(s, now.Connection, declared.Compiled)
		}
		request, _ := s.Event(now.Resync).Data.(*connection.ResyncRequested)
		sink.state, sink.Resync, sink.Force = now, request != nil, request != nil && request.Force
		return err
	})
	return revision, err
}

// declared returns a state's connection, and the last change to it or to one of its secrets.
func (l *loop) declared(s *eventstore.Session, state connection.State) (c *connection.Connection, revision event.Position) {
	l.node.Catalogs.Latest(s, func(cat *catalog.Catalog) {
		if c = cat.Connections[state.Connection]; c == nil || state.Ending {
			return
		}
		revisions := []event.Position{cat.Revision(event.ConnectionSubject(c.Name))}
		for _, secret := range c.Secrets {
			revisions = append(revisions, cat.Revision(event.SecretSubject(secret)))
		}
		revision = slices.Max(revisions)
	})
	return c, revision
}

// renew keeps the lease until the context ends, or until the connection or one of its secrets changes.
func (l *loop) renew(ctx context.Context, held *lease, sink *Sink, state connection.State, revision event.Position) error {
	for pause := leaseRenewal / 8; ; pause = min(2*pause, leaseRenewal) {
		if wakeup.Sleep(ctx, pause); ctx.Err() != nil {
			return ctx.Err()
		}
		report := sink.report.Load()
		err := errors.Join(held.renew(ctx, report), l.Store.Read(ctx, held.key.Workspace, func(s *eventstore.Session) error {
			if _, now := l.declared(s, state); now != revision {
				return errSuperseded
			}
			return nil
		}))
		if err == nil && report != nil && report.Snapshot == nil && (state.PausedAt.IsZero() || report.Lag.Bytes > 0) && report.Lag.IsFarBehind(state.Lagging) != state.Lagging {
			state.Lagging = !state.Lagging
			err = l.noteLag(held.key.Workspace, state)
		}
		if err != nil {
			return err
		}
	}
}

func (l *loop) noteLag(workspace event.WorkspaceID, state connection.State) error {
	return l.Store.Append(workspace, eventstore.Command{Actor: Actor(state.Connection), Decide: func(tx *eventstore.Tx) error {
		now := connectionstate.Get(tx.Session, state.Connection)
		return tx.EmitAll(event.If(now.Since == state.Since && now.Lagging != state.Lagging, &connection.Lagged{Ref: connection.Ref{Connection: state.Connection}, Behind: state.Lagging}), nil)
	}})
}

// release removes what a claim has made in its source. It first commits a transaction that the connection left open, because the
// source has committed it, and nothing more of it will come.
func (l *loop) release(ctx context.Context, sink *Sink) error {
	state := sink.state
	if err := sink.commit(0, nil, func(tx *eventstore.Tx) error {
		return tx.EmitAll(event.If(recordstate.Committed(tx.Session, state.Paged) == recordstate.Uncommitted, &record.TransactionCommitted{Opened: state.Paged}), nil)
	}); err != nil {
		return err
	}
	failure := l.kinds[state.Kind].(Remover).Remove(ctx, sink.Source)
	return sink.commit(0, nil, func(tx *eventstore.Tx) error {
		if failure != nil && tx.Now.Sub(tx.Event(state.Changed).At) < abandonAfter {
			return failure
		}
		vault.Delete(tx, vault.Claim, state.Claim.String())
		tx.Emit(state.Release(failure != nil))
		return nil
	})
}
