package publish_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
	"github.com/onset-engine/onset/cmd/onset/extratest/natstest"
)

type natsServer struct {
	*natstest.Server
	t *testing.T
}

func startNATS(t *testing.T, settings string) *natsServer {
	return &natsServer{natstest.Start(t, settings), t}
}

func writeFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// stream holds the subjects under runs.
type stream struct {
	t  *testing.T
	js nats.JetStreamContext
}

func (s *natsServer) stream(options ...nats.Option) stream {
	conn, err := nats.Connect(s.URL(), options...)
	require.NoError(s.t, err)
	s.t.Cleanup(conn.Close)
	js, err := conn.JetStream(nats.MaxWait(enginetest.Patience))
	require.NoError(s.t, err)
	_, err = js.AddStream(&nats.StreamConfig{Name: "RUNS", Subjects: []string{"runs.>"}, MaxMsgSize: 64 << 10})
	require.NoError(s.t, err)
	return stream{s.t, js}
}

func (s stream) messages() (all []*nats.RawStreamMsg) {
	info, err := s.js.StreamInfo("RUNS")
	require.NoError(s.t, err)
	for sequence := range info.State.LastSeq {
		m, err := s.js.GetMsg("RUNS", sequence+1)
		require.NoError(s.t, err)
		all = append(all, m)
	}
	return all
}
