package record_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/domaintest"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/record"
)

// Whichever of a write and a deletion comes second, the one with the higher version wins. Of equal versions, the deletion does.
func FuzzVersionsDecideTheSameInEitherOrder(f *testing.F) {
	f.Add(`1`, `"1.0"`)
	f.Add(`"2027-01-31T10:00:00+01:00"`, `"2027-01-31 09:30"`)
	f.Add(`"v9"`, `"v10"`)
	f.Add(`1e200`, `"lsn:00"`)
	f.Add(`[1]`, `-0.5`)
	f.Fuzz(func(t *testing.T, written, deleted string) {
		ref := data.Reference{RecordType: data.RecordType{Connection: "shop", Type: "sale"}, ID: "1"}
		write := record.Write{Ref: ref, Data: data.JSON(`{}`), Version: versionIn(t, written)}
		deletion := record.Write{Ref: ref, Mode: record.Delete, Version: versionIn(t, deleted)}
		if write.Version == "" || deletion.Version == "" {
			return
		}
		lives, err := livesAfter(write, deletion)
		livesOtherwise, otherErr := livesAfter(deletion, write)
		if err != nil || otherErr != nil {
			require.ErrorContains(t, err, "cannot be compared")
			require.ErrorContains(t, otherErr, "cannot be compared")
			return
		}
		require.Equal(t, lives, livesOtherwise)
	})
}

func versionIn(t *testing.T, text string) record.SourceVersion {
	value, err := data.Clean([]byte(text))
	if err != nil {
		return ""
	}
	version, err := record.VersionOf(data.Parse(value))
	if err != nil {
		require.ErrorContains(t, err, "version")
	}
	return version
}

func livesAfter(writes ...record.Write) (bool, error) {
	var stored record.Record
	var last data.JSON
	for _, w := range writes {
		_, pending, err := w.Decide(stored, last, nil, domaintest.Hasher{}, record.WriteOptions{})
		switch f := pending.Data.(type) {
		case *record.Stamped:
			stored.Stamp = f.Stamp
		case *record.Changed:
			e := event.Event{Position: stored.Position + 1, Payload: pending.Payload}
			stored, last = f.Follow(stored, e), record.DataOf(e)
		}
		if err != nil {
			return false, err
		}
	}
	return stored.State == record.Live, nil
}
