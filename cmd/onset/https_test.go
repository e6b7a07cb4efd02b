package main

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/enginetest"
)

func TestAStepReachesAnHTTPSReceiverOnlyIfItsCertificateIsTrusted(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("SSL_CERT_FILE names the trusted authorities only on Linux")
	}
	t.Parallel()
	s, authority := newSite(t), enginetest.NewAuthority(t)
	s.bare = s.bare.with("SSL_CERT_FILE=" + s.file("authority.pem", authority.PEM()))
	api := enginetest.Client{T: t, URL: s.serve().url, Key: ownerKey}
	deliver := func(name string, receiver *enginetest.Receiver) (attempts enginetest.Reply) {
		api.Publish(name, receiver.Step())
		run := api.OK("POST /v1/workflows/"+name+"/run", "").Text("id")
		api.Eventually("an attempt ends", func() bool {
			attempts = api.Get("/v1/runs/" + run + "/attempts")
			return attempts.Get(`items.#(status!="running")`).Exists()
		})
		return attempts
	}

	trusted := enginetest.NewTLSReceiver(t, authority.Issue(t, "127.0.0.1", time.Hour))
	require.Equal(t, "succeeded", deliver("trusted", trusted).Text("items.0.status"))
	call := trusted.Calls()[0]
	require.Equal(t, "HTTP/2.0", call.Proto)
	webhook, err := standardwebhooks.NewWebhook(api.Get("/v1/signing-secret").Text("secret"))
	require.NoError(t, err)
	require.NoError(t, webhook.Verify([]byte(call.Body), call.Header))

	for i, wrong := range authority.Mistakes(t) {
		receiver := enginetest.NewTLSReceiver(t, wrong.Certificate)
		require.Contains(t, deliver(fmt.Sprint("wrong-", i), receiver).Body, wrong.Cause)
		require.Empty(t, receiver.Calls())
	}
}
