package call

import (
	"errors"

	"github.com/go-json-experiment/json"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/task"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/apps"
	"github.com/onset-engine/onset/handlers/runops"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/idempotency"
)

// Command is a change that returns a result. With an idempotency key, the result is stored in the log forever. So the
// result must hold no users' data, and must leave secrets out of its JSON.
type Command[R any] struct {
	// Size, Intake, Prefetch and Cue are as in eventstore.Command.
	Size     int
	Intake   bool
	Prefetch func(*eventstore.Tx)
	Cue      *eventstore.Cue
	// StillValid, if set, reports whether the state that the command was prepared from is still current.
	StillValid func(*eventstore.Tx, *catalog.Catalog) bool
	Decide     func(*eventstore.Tx, *catalog.Catalog) (R, error)
}

// Run appends the command's events, and returns its result. If the command changed the configuration, the same commit
// updates the feeds of event triggers, releases the runs that are no longer held, and begins to move timers.
func (cmd Command[R]) Run(c *Call) (result R, err error) {
	err = c.Node.Store.Append(c.Workspace, eventstore.Command{
		Actor: c.Actor, Size: cmd.Size, Intake: cmd.Intake, Cue: cmd.Cue,
		Prefetch: func(tx *eventstore.Tx) {
			if c.Idempotency != nil {
				idempotency.Prefetch(tx.Session, c.Idempotency.Key)
			}
			if cmd.Prefetch != nil {
				cmd.Prefetch(tx)
			}
		},
		Decide: func(tx *eventstore.Tx) (err error) {
			before := tx.Position
			c.AwaitedSources = nil
			if result, err = cmd.decideOnce(c, tx); err != nil {
				return err
			}
			if configuration.Current(tx.Session).FeedsChanged > before {
				c.AwaitedSources = append(c.AwaitedSources, apps.Reconcile(tx, before)...)
			}
			runops.FreeHeld(tx, before)
			runops.FollowEdits(tx, before)
			return nil
		},
	})
	c.committed = c.committed || err == nil
	if err == nil && c.AwaitedSources != nil {
		c.Node.Apps.Await(c.Stopping, c.Workspace, c.AwaitedSources)
	}
	return result, err
}

// decideOnce checks the caller and calls Decide. A repeated request gets its first result instead.
func (cmd Command[R]) decideOnce(c *Call, tx *eventstore.Tx) (result R, err error) {
	cat, before := configuration.Current(tx.Session), tx.Position
	if err := c.check(tx.Now, func(s event.Subject) bool { return cat.Revision(s) != 0 }); err != nil {
		return result, err
	} else if cmd.StillValid != nil && !cmd.StillValid(tx, cat) {
		return result, eventstore.ErrOutdated
	}
	if c.Idempotency == nil {
		return cmd.Decide(tx, cat)
	}
	answer := idempotency.Get(tx.Session, c.Idempotency.Key)
	if c.Repeated = answer != nil; c.Repeated && answer.Request != c.Idempotency.Request {
		return result, ErrKeyReused.Because("this Idempotency-Key came with another request before; use a new key for each")
	} else if c.Repeated {
		tx.Confirm()
		err = json.Unmarshal(answer.Result, &result)
		return result, err
	}
	if result, err = cmd.Decide(tx, cat); err == nil && (c.Idempotency.Always || tx.Position > before) {
		tx.Emit(event.Pending{Data: &event.RequestAnswered{Key: c.Idempotency.Key, Request: c.Idempotency.Request, Result: data.Encode(result)}})
	}
	return result, err
}

// Do runs a command that has no result.
func (c *Call) Do(decide func(*eventstore.Tx, *catalog.Catalog) error) error {
	_, err := Command[struct{}]{Decide: func(tx *eventstore.Tx, cat *catalog.Catalog) (struct{}, error) {
		return struct{}{}, decide(tx, cat)
	}}.Run(c)
	return err
}

// Configure runs a change to one subject. It refuses the change if IfMatch is set and is not the subject's revision.
func (c *Call) Configure(subject event.Subject, decide func(*eventstore.Tx, *catalog.Catalog) ([]event.Pending, error)) error {
	return c.Do(func(tx *eventstore.Tx, cat *catalog.Catalog) error {
		if c.IfMatch != nil && !cat.IsAt(subject, *c.IfMatch) {
			return catalog.ErrRevision.Because("the %s has changed since it was read; read it again, and send its new ETag as If-Match", subject.Kind)
		}
		return tx.EmitAll(decide(tx, cat))
	})
}

// RetryOnConflict runs work again if the log changed between its read and its append.
func RetryOnConflict[T any](work func() (T, error)) (result T, err error) {
	for range 8 {
		if result, err = work(); !errors.Is(err, eventstore.ErrOutdated) {
			return result, err
		}
	}
	return result, refusal.ErrConcurrentChange.Because("what the request depends on keeps changing; try again")
}

// Started is the reply to a request that continues as a background task.
type Started struct {
	Task event.ID `json:"task"`
}

func StartTask(tx *eventstore.Tx, order task.Order) Started {
	return Started{tx.Emit(task.Queue(order)).ID()}
}

// ActAsOwner authorizes a change outside the caller's workspace, and must be called before that change. It first stores
// the idempotency key in the caller's own log, which makes a repeated request harmless. If checkErr is not nil,
// ActAsOwner returns it, unless the request is a repeat.
func (c *Call) ActAsOwner(action string, checkErr error) error {
	if c.Workspace != event.DefaultWorkspace {
		return c.Forbid(access.ErrForbidden.Because("only an owner of the default workspace may %s", action))
	} else if c.Idempotency != nil {
		c.Idempotency.Always = true
	}
	return c.Do(func(*eventstore.Tx, *catalog.Catalog) error { return checkErr })
}
