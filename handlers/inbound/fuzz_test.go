package inbound_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/sender"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/handlers/inbound"
)

func FuzzACallGivesJSONOrIsRefused(f *testing.F) {
	f.Add("application/cloudevents+json", "", "a=%ff&access_token=b", `{"specversion":"1.0","id":"1","source":"s","type":"t","data_base64":"e30=","datacontenttype":"application/json"}`)
	f.Add("text/plain; charset=latin1", "1.0", "", "\xe4")
	f.Add("application/x-www-form-urlencoded", "", "", "payload=%7B%7D")
	f.Fuzz(func(t *testing.T, contentType, specVersion, query, body string) {
		header := http.Header{"Content-Type": {contentType}}
		if specVersion != "" {
			header = http.Header{"Content-Type": {contentType}, "Ce-Specversion": {specVersion}, "Ce-Id": {query}, "Ce-Source": {"s"}, "Ce-Type": {"t"}}
		}
		parsed, err := inbound.Request{Header: header, Query: query, Body: []byte(body)}.Parse(&trigger.APIKind{Signature: &sender.Signature{Scheme: "github"}})
		if err != nil {
			require.ErrorAs(t, err, new(*refusal.Error))
			return
		}
		require.True(t, parsed.Headers.IsValid() && parsed.Query.IsValid() && (len(parsed.Body) == 0 || parsed.Body.IsValid()), "%s %s %s", parsed.Headers, parsed.Query, parsed.Body)
		require.False(t, data.Member(data.Parse(parsed.Query), inbound.TokenParameter).Exists())
	})
}

func FuzzASignatureHoldsOnlyForItsBody(f *testing.F) {
	f.Add("{}", ",v1=00,t")
	f.Add("", " ")
	f.Fuzz(func(t *testing.T, body, added string) {
		const secret = "c2VjcmV0"
		now := time.Unix(1e9, 0)
		for _, scheme := range []string{"stripe", "slack", "github", "shopify", "standard_webhooks"} {
			signature, request := sender.Signature{Scheme: scheme}, inbound.Request{Header: http.Header{}, Body: []byte(body)}
			require.NoError(t, request.Sign(signature, now, secret))
			require.NoError(t, request.Verify(signature, now, secret))

			request.Body = []byte(body + "x")
			for name := range request.Header {
				edited := request
				edited.Header = request.Header.Clone()
				edited.Header.Set(name, request.Header.Get(name)+added)
				require.ErrorIs(t, edited.Verify(signature, now, secret), inbound.ErrSignature)
			}
		}
	})
}
