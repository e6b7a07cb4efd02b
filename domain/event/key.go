package event

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"

	"github.com/mailru/easyjson/jwriter"

	"github.com/onset-engine/onset/domain/data"
)

// Key is a hash that replaces a private or long value in event data and tables, such as a record's id,
// an idempotency key or a flow-control key.
type Key [16]byte

// Hasher makes a workspace's keys. It hashes with a secret, so a key reveals nothing about its parts.
type Hasher interface {
	Key(parts ...string) Key
}

// PlainKey hashes parts into a key without a secret. The parts must not be users' data.
func PlainKey(parts ...string) Key {
	var buffer [128]byte
	sum := sha256.Sum256(Frame(buffer[:0], parts...))
	return Key(sum[:len(Key{})])
}

// Frame appends each part with its length, so that different lists of parts never have the same bytes.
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

// MarshalEasyJSON saves two copies in the generated encoders.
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
