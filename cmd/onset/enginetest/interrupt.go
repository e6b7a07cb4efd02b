package enginetest

import (
	"slices"
	"sync"

	"github.com/onset-engine/onset/domain/event"
)

// OnFirst calls f once, when the node has first committed an event of a type. The channel is closed when f has returned.
func (e *Engine) OnFirst(eventType string, f func()) <-chan struct{} {
	done, once := make(chan struct{}), sync.Once{}
	e.Node.Store.OnCommit(func(_ event.WorkspaceID, events []event.Event, _ bool) {
		if slices.ContainsFunc(events, func(e event.Event) bool { return e.Data.Type() == eventType }) {
			once.Do(func() {
				go func() {
					defer close(done)
					f()
				}()
			})
		}
	})
	return done
}
