package event

import (
	"encoding/binary"
	"time"

	"github.com/google/uuid"
	"github.com/mailru/easyjson/jwriter"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
)

// ID is a version 7 UUID whose free bits hold a workspace and a position, so an event can be found by
// its id without an index. The timestamp keeps the id unique when a restored database reuses a
// position.
type ID uuid.UUID

const (
	positionBits     = 44
	lowWorkspaceBits = 62 - positionBits
)

// NewID names the event at a position.
func NewID(workspace WorkspaceID, at time.Time, position Position) (id ID) {
	const version, variant = 0x7 << 12, 0b10 << 62
	high, low := uint64(workspace)>>lowWorkspaceBits, uint64(workspace)&(1<<lowWorkspaceBits-1)
	binary.BigEndian.PutUint64(id[:8], uint64(at.UnixMilli())<<16|version|high)
	binary.BigEndian.PutUint64(id[8:], variant|low<<positionBits|uint64(position))
	return id
}

// Position returns the log position in the id. The caller must check that the event at that position
// has this id.
func (id ID) Position() Position {
	return Position(binary.BigEndian.Uint64(id[8:]) & (1<<positionBits - 1))
}

// Time is when the event was stored, to the millisecond.
func (id ID) Time() time.Time { return time.UnixMilli(int64(binary.BigEndian.Uint64(id[:8]) >> 16)) }

// IsZero reports whether the id is unset.
func (id ID) IsZero() bool { return id == ID{} }

func (id ID) String() string { return uuid.UUID(id).String() }

// MarshalText writes the usual form of a UUID.
func (id ID) MarshalText() ([]byte, error) { return id.AppendText(nil) }

// AppendText is MarshalText without the allocation.
func (id ID) AppendText(dst []byte) ([]byte, error) { return append(dst, id.String()...), nil }

// MarshalEasyJSON saves two copies in the generated encoders.
func (id ID) MarshalEasyJSON(w *jwriter.Writer) { data.WritePlain(w, id.String()) }

// UnmarshalText reads the usual form of a UUID.
func (id *ID) UnmarshalText(text []byte) error {
	if err := (*uuid.UUID)(id).UnmarshalText(text); err != nil {
		return refusal.ErrInvalid.Because("%.60q is not an id that Onset gave out", text)
	}
	return nil
}

// Workspace returns the workspace in the id.
func (id ID) Workspace() WorkspaceID {
	high, low := binary.BigEndian.Uint64(id[:8])&(1<<12-1), binary.BigEndian.Uint64(id[8:])>>positionBits&(1<<lowWorkspaceBits-1)
	return WorkspaceID(high<<lowWorkspaceBits | low)
}
