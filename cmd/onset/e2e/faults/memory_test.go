package faults_test

import (
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/eventstore"
)

// folded is a memory that, like the queue's, knows how far it has read the log.
type folded struct{ through event.Position }

func (f *folded) Outdate(trusted event.Position) {
	if f.through > trusted {
		*f = folded{}
	}
}

func TestWhatWasFoldedWhileAReadFailedIsForgotten(t *testing.T) {
	e := invoicing(t)
	fold := func(failure error) (before event.Position, err error) {
		err = e.Node.Store.Append(event.DefaultWorkspace, eventstore.Command{Decide: func(tx *eventstore.Tx) error {
			f := eventstore.Recall[folded](tx.Session)
			tx.Fail(failure)
			before, f.through = f.through, tx.Position
			return nil
		}})
		return before, err
	}

	_, err := fold(io.ErrUnexpectedEOF)
	require.Error(t, err)

	before, err := fold(nil)
	require.NoError(t, err)
	require.Zero(t, before, "events that never arrived count as folded")
}

// handedOn is a memory that a snapshot leaves for the next.
type handedOn struct{ folded }

func (*handedOn) Worth() bool { return true }

func TestASnapshotTakesOverAMemoryOnlyIfItSeesAllThatWasFolded(t *testing.T) {
	e := invoicing(t)
	read := func(f func(*eventstore.Session) error) error {
		return e.Node.Store.Read(t.Context(), event.DefaultWorkspace, f)
	}
	foldIn := func(s *eventstore.Session) (before event.Position) {
		f := eventstore.Recall[handedOn](s)
		before, f.through = f.through, s.Position
		return before
	}
	fold := func() (before event.Position) {
		require.NoError(t, read(func(s *eventstore.Session) error { before = foldIn(s); return nil }))
		return before
	}
	// A spare memory expires, so a slow machine may need several tries.
	require.Eventually(t, func() bool { return fold() > 0 }, time.Minute, time.Millisecond)

	require.NoError(t, read(func(older *eventstore.Session) error {
		e.OK("PUT /v1/records/shop/note/1", `{}`)
		fold()
		require.Zero(t, foldIn(older), "the memory holds later events")
		return nil
	}))

	require.NoError(t, e.Node.Store.Append(event.DefaultWorkspace, eventstore.Command{Decide: func(tx *eventstore.Tx) error {
		tx.RaiseEpoch()
		return nil
	}}))
	require.Zero(t, fold(), "the memory is of an earlier epoch")

	require.Error(t, read(func(s *eventstore.Session) error {
		foldIn(s)
		s.Fail(io.ErrUnexpectedEOF)
		return nil
	}))
	require.Zero(t, fold(), "events that never arrived count as folded")
}
