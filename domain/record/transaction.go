package record

import "github.com/onset-engine/onset/domain/event"

// MaxChanges bounds the changes in one request's transaction.
const MaxChanges = 100_000

// TransactionOpened begins a source's transaction that is stored in several commits. Its writes name this event's position
// in Paged. No rule sees them before the transaction is committed.
type TransactionOpened struct {
	Connection string `json:"connection"`
}

func (*TransactionOpened) Type() string { return "transaction.opened" }

// TransactionCommitted follows the last write of a transaction that was stored in several commits.
type TransactionCommitted struct {
	Opened event.Position `json:"opened"`
}

func (*TransactionCommitted) Type() string { return "transaction.committed" }
