package runner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/agenda"
	"github.com/onset-engine/onset/handlers/ledger"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/records"
	"github.com/onset-engine/onset/projections/world"
)

// A delivery's lease is short and renewed, so that another node soon takes over
// from one that died.
const (
	deliveryLease = 8 * time.Second
	renewEvery    = deliveryLease / 3
)

// delivery is one attempt at an outbound step, or at a screen.
type delivery struct {
	ledger.Job
	key     ledger.LaneKey
	signers []string
	secrets map[string]string
	types   domain.DeclaredTypes
	now     time.Time
	model   *domain.ModelSettings
	verdict *domain.Relevance // if the step is a screen

	send    sender
	failure *domain.Failure // if it cannot be sent
	hidden  []string
	copies  []domain.Key
}

// sender sends what was rendered. An error says that no answer came.
type sender func(context.Context) (domain.Result, *domain.Failure, error)

// dispatch leases as many of a host's deliveries as it has room for, and starts them.
func (r *Runner) dispatch(key ledger.LaneKey) (wait time.Duration, _ error) {
	if r.room(key) == 0 {
		return agenda.Idle, nil // the lane's next request to end wakes it, or else the poll
	}
	var claimed ledger.Claimed
	var shared delivery
	floor := r.floors.Get(key)
	err := r.store.Append(key.Workspace, eventstore.Command{Actor: domain.ActorRunner, Decide: func(tx *eventstore.Tx) error {
		// Room is taken here, where the workspace's lanes come one after another.
		r.count(key, -len(claimed.Jobs), 0)
		claimed, wait = ledger.Claimed{}, agenda.Idle
		room := r.room(key)
		if room == 0 {
			return nil
		}
		claimed, wait = ledger.Claim(tx, key.Lane, floor, room, deliveryLease), 0
		if r.count(key, len(claimed.Jobs), 0); !claimed.More {
			wait = r.untilNext(tx.Session, key)
		}
		if len(claimed.Jobs) > 0 {
			c := configuration.Current(tx.Session)
			shared = delivery{key: key, signers: r.signers(tx, c), secrets: r.secrets(tx.Session, claimed.Jobs), types: c.RecordTypes, now: tx.Now}
			if shared.model = c.Settings.Model; key.Lane == domain.ScreenStep.Lane() && shared.model != nil {
				shared.secrets[shared.model.Secret], _ = r.vault.Get(tx.Session, eventstore.NamedSecret, shared.model.Secret)
			}
		}
		return nil
	}})
	if err != nil {
		r.count(key, -len(claimed.Jobs), 0)
		return 0, err
	}
	r.floors.Raise(key, floor, claimed.Floor)
	r.count(key, 0, len(claimed.Jobs))
	for _, j := range claimed.Jobs {
		d := shared
		d.Job = j
		r.deliveries.Go(func() { r.deliver(&d) })
	}
	return wait, nil
}

// The names of a workspace's signing secrets.
const (
	CurrentSigner  = "current"
	PreviousSigner = "previous"
)

func (r *Runner) signers(tx *eventstore.Tx, c *domain.Catalog) []string {
	current, _ := r.vault.Get(tx.Session, eventstore.SigningSecret, CurrentSigner)
	if !tx.Now.Before(c.SigningOverlap) {
		return []string{current}
	}
	previous, _ := r.vault.Get(tx.Session, eventstore.SigningSecret, PreviousSigner)
	return []string{current, previous}
}

func (r *Runner) deliver(d *delivery) {
	defer r.count(d.key, 0, -1)
	ctx, stop := r.keepLease(d)
	result, failure, err := r.attempt(ctx, d)
	cutOff := ctx.Err() != nil && (failure != nil || err != nil)
	stop()
	r.count(d.key, -1, 0)
	r.lanes.WakeIn(d.key, 0)
	if err == nil && !cutOff {
		err = r.report(d, result, failure)
	}
	if err != nil && !cutOff && !eventstore.IsOutage(err) {
		r.store.Log.Error("a delivery will be repeated when its lease ends", "run", d.Run, "error", err)
	}
}

// keepLease renews the lease until stop, and cancels the context if it is lost.
func (r *Runner) keepLease(d *delivery) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancel(r.calls)
	renewing := time.AfterFunc(renewEvery, func() {
		for ; ctx.Err() == nil; eventstore.Sleep(ctx, renewEvery) {
			_ = r.whileLeased(d, cancel, func(tx *eventstore.Tx, w domain.Work) { tx.Emit(w.Extend(deliveryLease, tx.Now)) })
		}
	})
	return ctx, func() {
		renewing.Stop()
		cancel()
	}
}

func (r *Runner) whileLeased(d *delivery, lost func(), f func(*eventstore.Tx, domain.Work)) error {
	return r.store.Append(d.key.Workspace, eventstore.Command{
		Actor:  domain.ActorRunner,
		Expect: func(tx *eventstore.Tx) { ledger.Expect(tx.Session, []domain.ID{d.Run}) },
		Decide: func(tx *eventstore.Tx) error {
			if w, _, held := ledger.Leased(tx, d.Run, d.Lease); held {
				f(tx, w)
			} else if tx.Err() == nil {
				lost()
			}
			return nil
		},
	})
}

func (r *Runner) attempt(ctx context.Context, d *delivery) (domain.Result, *domain.Failure, error) {
	step := d.Step()
	if step == domain.ScreenStep {
		return domain.Result{}, r.screen(ctx, d), nil
	}
	var err error
	if step.Uses.Lookups {
		err = r.store.Read(ctx, d.key.Workspace, func(s *eventstore.Session) error {
			r.render(d, world.In(s).AsOf(world.Now))
			return nil
		})
	} else {
		err = r.store.Computing.With(ctx, d.key.Workspace, func() error {
			r.render(d, nil)
			return nil
		})
	}
	if err != nil || d.failure != nil {
		return domain.Result{}, d.failure, err
	}
	result, failure := d.sendWithin(ctx, step.Action.(domain.Outbound).TimeLimit())
	return result, failure, nil
}

func (d *delivery) sendWithin(ctx context.Context, limit time.Duration) (domain.Result, *domain.Failure) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	result, failure, err := d.send(ctx)
	if err != nil {
		failure = d.unreached(err, limit)
	}
	return result, failure
}

// render works out what to send. A missing secret is worth retrying, as it can be put back.
func (r *Runner) render(d *delivery, w domain.World) {
	step, item, lookups := d.Step(), d.Item(), r.lookups(d.key.Workspace, w, d.types)
	for _, name := range step.Uses.Secrets {
		if _, found := d.secrets[name]; !found {
			d.failure = &domain.Failure{Result: domain.Result{Message: fmt.Sprintf("there is no secret %q; save it with PUT /v1/secrets/%s", name, name)}}
			return
		}
	}
	scope := d.Scope(d.now, lookups)
	scope.Secrets, item.Lease = d.secrets, domain.ID{}
	var err error
	switch action := step.Action.(type) {
	case *domain.HTTPStep:
		d.send, err = r.request(d, action, scope, data.Encode(item))
	case *domain.PublishStep:
		d.send, err = r.publication(d, action, scope, data.Encode(item))
	}
	if d.hidden, d.copies = scope.Used(step.Uses), lookups.Keys(0); err != nil {
		d.failure = &domain.Failure{Result: domain.Result{Message: domain.Redactor(d.hidden).Replace(err.Error())}, Final: true}
	}
}

// report stores the attempt's result, unless it may echo a record that has
// been erased in the meantime.
func (r *Runner) report(d *delivery, result domain.Result, failure *domain.Failure) error {
	err := r.whileLeased(d, func() {}, func(tx *eventstore.Tx, w domain.Work) {
		erasedSince := func(key domain.Key) bool { return records.ErasedSince(tx.Session, key, d.Lease.Position()) }
		switch {
		case slices.ContainsFunc(d.copies, erasedSince):
			ledger.Cancel(tx, w.Run, domain.DataErased)
		case failure != nil:
			ledger.Record(tx, w, w.Fail(d.Version, *failure, tx.Now).Copying(d.copies))
		case d.verdict != nil:
			ledger.Record(tx, w, w.Screened(d.Version, *d.verdict))
		default:
			ledger.Record(tx, w, w.Succeed(d.Version, result).Copying(d.copies))
		}
	})
	if failure != nil {
		r.lanes.WakeIn(d.key, 0)
	}
	return err
}
