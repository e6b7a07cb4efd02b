package inbound

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strconv"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/onset-engine/onset/domain/sender"
)

// Sign sets the headers with which a sender would sign the request. It is the counterpart of Verify, for `onset test`.
func (r Request) Sign(s sender.Signature, now time.Time, secret string) error {
	at := strconv.FormatInt(now.Unix(), 10)
	switch preset, isPreset := presets[s.Scheme]; {
	case s.Scheme == "standard_webhooks":
		return r.signAsStandardWebhook(secret, now)
	case s.Scheme == "stripe":
		r.Header.Set("Stripe-Signature", fmt.Sprintf("t=%s,v1=%x", at, sign(sha256.New, secret, []byte(at+"."), r.Body)))
	case s.Scheme == "slack":
		r.Header.Set("X-Slack-Request-Timestamp", at)
		r.Header.Set("X-Slack-Signature", fmt.Sprintf("v0=%x", sign(sha256.New, secret, []byte("v0:"+at+":"), r.Body)))
	case isPreset:
		r.setHMAC(preset[0], secret)
	default:
		r.setHMAC(s, secret)
	}
	return nil
}

func (r Request) signAsStandardWebhook(secret string, now time.Time) error {
	webhook, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		return fmt.Errorf("the secret of standard_webhooks must be base64: %w", err)
	}
	id := cmp.Or(r.Header.Get(standardwebhooks.HeaderWebhookID), rand.Text())
	signature, err := webhook.Sign(id, now, r.Body)
	r.Header.Set(standardwebhooks.HeaderWebhookID, id)
	r.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	r.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	return err
}

func (r Request) setHMAC(s sender.Signature, secret string) {
	encode := hex.EncodeToString
	if s.Encoding == "base64" {
		encode = base64.StdEncoding.EncodeToString
	}
	r.Header.Set(s.Header, s.Prefix+encode(sign(algorithms[cmp.Or(s.Algorithm, "sha256")], secret, r.Body)))
}
