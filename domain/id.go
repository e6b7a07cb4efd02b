package domain

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/mailru/easyjson/jwriter"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
)

// ID is a version 7 UUID whose free bits hold a workspace and a position, so
// that finding what it names takes no index. The time keeps it unique when a
// restored database hands out a position again.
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

// Position is where in the log the id points. Whoever reads that event must
// check that its ID is this one.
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

// MarshalEasyJSON spares the generated encoders two copies.
func (id ID) MarshalEasyJSON(w *jwriter.Writer) { data.WritePlain(w, id.String()) }

// UnmarshalText reads the usual form of a UUID.
func (id *ID) UnmarshalText(text []byte) error {
	if err := (*uuid.UUID)(id).UnmarshalText(text); err != nil {
		return refusal.ErrInvalid.Because("%.60q is not an id that Onset gave out", text)
	}
	return nil
}

// Key stands in facts and tables for something that must not be there in the
// clear, or is too long: a record's id, an idempotency key, a flow-control key.
type Key [16]byte

// Hasher makes a workspace's keys. It holds a secret, so a key tells nothing.
type Hasher interface {
	Key(parts ...string) Key
}

// PlainKey shortens parts that are not users' data to a key.
func PlainKey(parts ...string) Key {
	sum := sha256.Sum256(Frame(nil, parts...))
	return Key(sum[:len(Key{})])
}

// Frame appends parts so that no two lists of them give the same bytes.
func Frame[T string | []byte](dst []byte, parts ...T) []byte {
	for _, part := range parts {
		dst = append(binary.BigEndian.AppendUint32(dst, uint32(len(part))), part...)
	}
	return dst
}

// IsZero reports whether the key is unset.
func (k Key) IsZero() bool { return k == Key{} }

func (k Key) String() string { return hex.EncodeToString(k[:]) }

// MarshalText writes the key in hexadecimal.
func (k Key) MarshalText() ([]byte, error) { return k.AppendText(nil) }

// AppendText is MarshalText without the allocation.
func (k Key) AppendText(dst []byte) ([]byte, error) { return hex.AppendEncode(dst, k[:]), nil }

// MarshalEasyJSON spares the generated encoders two copies.
func (k Key) MarshalEasyJSON(w *jwriter.Writer) { data.WritePlain(w, k.String()) }

// UnmarshalText reads what MarshalText wrote.
func (k *Key) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(k)) {
		return hex.ErrLength
	}
	_, err := hex.Decode(k[:], text)
	return err
}

// Distinct sorts keys in place and drops the repeats.
func Distinct(keys []Key) []Key {
	slices.SortFunc(keys, func(a, b Key) int { return slices.Compare(a[:], b[:]) })
	return slices.Compact(keys)
}
