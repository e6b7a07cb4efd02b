package workflow_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/workflow"
)

func FuzzABrokersAddressIsRefusedUnquotedOrReadsBackTheSame(f *testing.F) {
	f.Add("kafka+tls://B.example, kafka+tls://a.example:9093/,[::1]")
	f.Add("nats://user:hunter2@a.example")
	f.Add("kafka://a.example:9092:")
	f.Fuzz(func(t *testing.T, address string) {
		broker, err := workflow.BrokerAt(address, workflow.BrokerAuth{}, workflow.BrokerTLS{})
		if err != nil {
			require.NotContains(t, err.Error(), "hunter2")
			return
		}
		again, err := workflow.BrokerAt(string(broker.Protocol)+"://"+broker.Hosts, workflow.BrokerAuth{}, workflow.BrokerTLS{})
		require.NoError(t, err, broker.Hosts)
		require.Equal(t, broker.Hosts, again.Hosts)
	})
}
