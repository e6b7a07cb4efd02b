package eventstore

import (
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	wmsql "github.com/ThreeDotsLabs/watermill-sql/v3/pkg/sql"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/domain/data"
)

const (
	pageEvents = 8192
	// linger lets what nobody waits for gather into larger pages.
	linger = 200 * time.Millisecond
	// slowPoll finds the work that no wake-up announced.
	slowPoll = time.Second
	// everyWorkspace stands in the agenda for that poll.
	everyWorkspace domain.WorkspaceID = -1
)

// feed is the SchemaAdapter, OffsetsAdapter and BackoffManager of one
// watermill-sql subscriber: one handler on one slice of the workspaces. A
// message is a page, that is a workspace and a range of positions.
type feed struct {
	store         *Store
	name          string
	version       int
	slice, slices int32
	stop          <-chan struct{}
	bell          Bell

	mu     sync.Mutex
	agenda map[domain.WorkspaceID]time.Time // when each is to be looked at

	turn   domain.WorkspaceID // these two belong to the subscriber's goroutine
	served domain.WorkspaceID
}

// notice is a message's payload.
type notice struct {
	Workspace domain.WorkspaceID `json:"workspace"`
	Epoch     int64              `json:"epoch"`
	After     domain.Position    `json:"after"`
	Head      domain.Position    `json:"head"`
}

// Metadata by which a handler tells the acknowledgement how its page went.
const (
	reachedKey = "reached"
	errorKey   = "error"
)

// wake has a workspace looked at within the delay, if it is in this slice.
func (f *feed) wake(workspace domain.WorkspaceID, delay time.Duration) {
	if workspace != everyWorkspace && workspace%f.slices != f.slice {
		return
	}
	at := time.Now().Add(delay)
	f.mu.Lock()
	defer f.mu.Unlock()
	if planned, ok := f.agenda[workspace]; !ok || at.Before(planned) {
		f.agenda[workspace] = at
		f.bell.Ring()
	}
}

// HandleError blocks until a workspace's turn has come. The subscriber calls it
// after each query, with its transaction ended.
func (f *feed) HandleError(logger watermill.LoggerAdapter, noMessage bool, err error) time.Duration {
	switch {
	case err != nil:
		logger.Info("Could not read the log", watermill.LogFields{"error": err.Error()})
		f.wake(everyWorkspace, slowPoll)
	case !noMessage:
		f.store.progress.Raise(f.served)
		if f.turn == everyWorkspace {
			f.wake(everyWorkspace, 0)
		}
	case f.turn == everyWorkspace:
		f.wake(everyWorkspace, slowPoll)
	}
	for wait := f.nextTurn(); wait > 0; wait = f.nextTurn() {
		select {
		case <-f.bell:
		case <-time.After(wait):
		case <-f.stop:
			return slowPoll
		}
	}
	return 0
}

// nextTurn picks the workspace that has waited longest, or says how soon one is due.
func (f *feed) nextTurn() time.Duration {
	f.mu.Lock()
	defer f.mu.Unlock()
	first, at := everyWorkspace, time.Now().Add(slowPoll)
	for workspace, planned := range f.agenda {
		if planned.Before(at) {
			first, at = workspace, planned
		}
	}
	wait := time.Until(at)
	if wait <= 0 {
		f.turn = first
		delete(f.agenda, first)
	}
	return wait
}

// A reactor's mark commits with its events, and its checkpoint just after, so
// the later of the two says where it stands.
const selectPage = `
SELECT c.workspace, h.epoch, greatest(c.position, m.through), h.position
FROM onset.checkpoints c
JOIN onset.heads h ON h.workspace = c.workspace
LEFT JOIN onset.marks m ON m.workspace = c.workspace AND m.reactor = c.name
WHERE c.name = $1 AND c.version = $2 AND h.format = $3 AND c.position < h.position AND c.retry_at <= now()`

const (
	ofOneWorkspace   = ` AND c.workspace = $4`
	ofLongestWaiting = ` AND c.workspace % $4 = $5 AND c.workspace <> ALL ($6) ORDER BY c.served_at LIMIT 1`
)

// NextOffsetQuery finds a workspace whose log is ahead of the handler.
func (f *feed) NextOffsetQuery(_, _ string) wmsql.Query {
	if f.turn != everyWorkspace {
		return wmsql.Query{Query: selectPage + ofOneWorkspace, Args: []any{f.name, f.version, Format, f.turn}}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	planned := []domain.WorkspaceID{}
	for workspace := range f.agenda {
		planned = append(planned, workspace)
	}
	return wmsql.Query{Query: selectPage + ofLongestWaiting, Args: []any{f.name, f.version, Format, f.slices, f.slice, planned}}
}

// SelectQuery needs no more than the offsets, as the handler reads the events.
func (f *feed) SelectQuery(topic, group string, offsets wmsql.OffsetsAdapter) wmsql.Query {
	return offsets.NextOffsetQuery(topic, group)
}

// UnmarshalMessage makes a page's message.
func (f *feed) UnmarshalMessage(row wmsql.Scanner) (wmsql.Row, error) {
	var n notice
	if err := row.Scan(&n.Workspace, &n.Epoch, &n.After, &n.Head); err != nil {
		return wmsql.Row{}, err
	}
	f.served = n.Workspace
	return wmsql.Row{Offset: n.Head, Msg: message.NewMessage(uuid.NewString(), message.Payload(data.Encode(n)))}, nil
}

func noticeOf(msg *message.Message) (n notice, err error) {
	err = json.Unmarshal(msg.Payload, &n)
	return n, err
}

const ackPage = `
UPDATE onset.checkpoints
SET position = greatest(position, $3), served_at = now(), failures = 0, error = '', retry_at = '-infinity'
WHERE workspace = $1 AND name = $2`

// ackFailure adds in UTC, as Citus refuses a sum that depends on the session's zone.
const ackFailure = `
UPDATE onset.checkpoints
SET served_at = now(), failures = failures + 1, error = $3,
    retry_at = (now() AT TIME ZONE 'UTC' + least(0.1 * 2 ^ least(failures, 10), 30) * interval '1 second') AT TIME ZONE 'UTC'
WHERE workspace = $1 AND name = $2`

// AckMessageQuery moves a reactor's checkpoint, or records a failure with a
// time to retry. The page is never skipped, and holds up no other workspace.
func (f *feed) AckMessageQuery(_ string, row wmsql.Row, _ string) wmsql.Query {
	if failure := row.Msg.Metadata.Get(errorKey); failure != "" {
		return wmsql.Query{Query: ackFailure, Args: []any{f.served, f.name, strings.ToValidUTF8(strings.ReplaceAll(fmt.Sprintf("%.500s", failure), "\x00", ""), "")}}
	}
	reached, _ := strconv.ParseInt(row.Msg.Metadata.Get(reachedKey), 10, 64)
	return wmsql.Query{Query: ackPage, Args: []any{f.served, f.name, reached}}
}

// InsertQuery refuses: events reach the log only through Append.
func (*feed) InsertQuery(string, message.Messages) (wmsql.Query, error) {
	return wmsql.Query{}, fmt.Errorf("the log is written with Append: %w", errors.ErrUnsupported)
}

func (*feed) ConsumedMessageQuery(string, wmsql.Row, string, []byte) wmsql.Query {
	return wmsql.Query{}
}

func (*feed) SchemaInitializingQueries(string) []wmsql.Query     { return nil }
func (*feed) BeforeSubscribingQueries(_, _ string) []wmsql.Query { return nil }
func (*feed) SubscribeIsolationLevel() sql.IsolationLevel        { return sql.LevelReadCommitted }
