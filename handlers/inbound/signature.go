// Package inbound reads the requests that others send to a trigger: it checks
// their signatures on the raw bytes, and parses their bodies.
package inbound

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/sender"
	"github.com/onset-engine/onset/domain/times"
)

// tolerance is how far a signed time may be from the present.
const tolerance = 5 * time.Minute

// ErrSignature refuses a request that was not signed with the sender's secret.
var ErrSignature = refusal.New(refusal.Unauthenticated, "invalid_signature")

// Request is a call as it was received.
type Request struct {
	Header http.Header
	Query  string // as it is in the URL
	Body   []byte
	// Compressed is the body as it was sent, if that was with gzip. Some senders sign these bytes, and others the Body.
	Compressed []byte
}

// presets are the schemes that are a plain HMAC of the body. Shopify's newer deliveries drop the X- from their headers.
var presets = map[string][]sender.Signature{
	"github":  {{Header: "X-Hub-Signature-256", Prefix: "sha256="}},
	"shopify": {{Header: "X-Shopify-Hmac-Sha256", Encoding: "base64"}, {Header: "Shopify-Hmac-Sha256", Encoding: "base64"}},
}

// Verify refuses the request unless it was signed with one of the secrets. If the scheme signs a timestamp, the
// timestamp must be recent.
func (r Request) Verify(s sender.Signature, now time.Time, secrets ...string) error {
	if r.Compressed != nil && (Request{Header: r.Header, Body: r.Compressed}).Verify(s, now, secrets...) == nil {
		return nil
	}
	for _, secret := range secrets {
		// A secret is often pasted with a line break after it.
		if r.isSigned(s, secret, now) || strings.TrimSpace(secret) != secret && r.isSigned(s, strings.TrimSpace(secret), now) {
			return nil
		}
	}
	return ErrSignature.Because("the %s signature is missing, wrong or older than %s; check the secret, and sign the body's exact bytes", s.Scheme, times.Duration(tolerance))
}

func (r Request) isSigned(s sender.Signature, secret string, now time.Time) bool {
	switch preset, isPreset := presets[s.Scheme]; {
	case secret == "":
		return false
	case s.Scheme == "standard_webhooks":
		webhook, err := standardwebhooks.NewWebhook(secret)
		return err == nil && webhook.VerifyIgnoringTimestamp(r.Body, r.Header) == nil && isRecent(r.Header.Get(standardwebhooks.HeaderWebhookTimestamp), now)
	case s.Scheme == "stripe":
		return r.signedByStripe(secret, now)
	case s.Scheme == "slack":
		return r.signedBySlack(secret, now)
	case isPreset:
		return slices.ContainsFunc(preset, func(s sender.Signature) bool { return r.hasHMAC(s, secret) })
	}
	return r.hasHMAC(s, secret)
}

func isRecent(unixTime string, now time.Time) bool {
	seconds, err := strconv.ParseInt(unixTime, 10, 64)
	return err == nil && now.Sub(time.Unix(seconds, 0)).Abs() <= tolerance
}

var algorithms = map[string]func() hash.Hash{"sha256": sha256.New, "sha1": sha1.New, "sha512": sha512.New}

func (r Request) hasHMAC(s sender.Signature, secret string) bool {
	text, prefixed := strings.CutPrefix(r.Header.Get(s.Header), s.Prefix)
	given, err := hex.DecodeString(text)
	if s.Encoding == "base64" {
		given, err = base64.StdEncoding.DecodeString(text)
	}
	return prefixed && err == nil && hmac.Equal(given, sign(algorithms[cmp.Or(s.Algorithm, "sha256")], secret, r.Body))
}

// signedByStripe checks a header of the form "t=TIME,v1=HEX", which has one v1 for each of the sender's secrets.
func (r Request) signedByStripe(secret string, now time.Time) bool {
	parts := map[string][]string{}
	for part := range strings.SplitSeq(r.Header.Get("Stripe-Signature"), ",") {
		name, value, _ := strings.Cut(strings.TrimSpace(part), "=")
		parts[name] = append(parts[name], value)
	}
	at := strings.Join(parts["t"], ",")
	if !isRecent(at, now) {
		return false
	}
	want := sign(sha256.New, secret, []byte(at+"."), r.Body)
	for _, text := range parts["v1"] {
		if given, err := hex.DecodeString(text); err == nil && hmac.Equal(given, want) {
			return true
		}
	}
	return false
}

func (r Request) signedBySlack(secret string, now time.Time) bool {
	at := r.Header.Get("X-Slack-Request-Timestamp")
	r.Body = append([]byte("v0:"+at+":"), r.Body...)
	return isRecent(at, now) && r.hasHMAC(sender.Signature{Header: "X-Slack-Signature", Prefix: "v0="}, secret)
}

func sign(algorithm func() hash.Hash, secret string, parts ...[]byte) []byte {
	mac := hmac.New(algorithm, []byte(secret))
	for _, part := range parts {
		mac.Write(part)
	}
	return mac.Sum(nil)
}
