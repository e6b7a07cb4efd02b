package run_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/domaintest"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/run"
)

func FuzzOnlyAnApprovalLinkThatWasGivenOutIsRead(f *testing.F) {
	f.Add(uint32(7), "ask", "A", uint8(3))
	f.Add(uint32(1), "", "\n", uint8(40))
	f.Fuzz(func(t *testing.T, position uint32, step, inserted string, at uint8) {
		link := run.ApprovalLink{Run: event.NewID(event.DefaultWorkspace, time.Unix(1e9, 0), event.Position(position)), Step: "s" + step}
		token := link.Token(domaintest.Hasher{})
		read, err := run.ParseApprovalLink(domaintest.Hasher{}, token)
		require.NoError(t, err)
		require.Equal(t, link, read)

		cut := int(at) % len(token)
		if edited := token[:cut] + inserted + token[cut+1:]; edited != token {
			_, err = run.ParseApprovalLink(domaintest.Hasher{}, edited)
			require.ErrorIs(t, err, run.ErrUnknownApproval)
		}
	})
}
