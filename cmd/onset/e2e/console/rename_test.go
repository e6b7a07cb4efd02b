package console_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

func TestPagesKnowARenamedTriggerByItsPresentName(t *testing.T) {
	s := newShop(t, enginetest.At("2031-03-03T12:00:00Z"))
	s.withTimers()
	s.OK("POST /v1/apply", `{"triggers":{"pursue":{"renamed_from":"chase","workflow":"later","kind":"activity","connection":"shop","type":"sale",`+paidFor2Days+`}}}`)
	s.Await(s.OK("POST /v1/triggers/pursue/replay", `{"dry_run":true}`))
	v := s.signedIn("admin")
	for _, path := range []string{
		"/triggers/pursue", "/triggers/chase", "/triggers/~editor?trigger=pursue", "/runs", "/runs?trigger=pursue", "/upcoming?trigger=pursue", "/tasks", timelineOf("2"),
	} {
		text := v.Reads(path)
		require.Contains(t, text, "pursue", path)
		require.NotContains(t, text, "chase", path)
	}
}
