package riverpeer

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/riverqueue/river"
)

// A webhookSender lets River's workers send the same POST as Onset: the record, with a Standard Webhooks
// signature.
type webhookSender struct {
	url    atomic.Pointer[string]
	client *http.Client
}

func newWebhookSender(connections int) *webhookSender {
	return &webhookSender{client: &http.Client{Transport: &http.Transport{MaxConnsPerHost: connections, MaxIdleConnsPerHost: connections}}}
}

// deliver posts a job's record. It does nothing if no receiver has been set.
func (c *webhookSender) deliver(ctx context.Context, job *river.Job[changeArgs]) error {
	url := c.url.Load()
	if url == nil {
		return nil
	}
	body := fmt.Appendf(nil, `{"run":%d,"attempt":%d,"record":%s}`, job.ID, job.Attempt, job.Args.Record)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, *url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	id, now, mac := fmt.Sprint("msg_", job.ID), strconv.FormatInt(time.Now().Unix(), 10), hmac.New(sha256.New, []byte("the signing secret"))
	fmt.Fprintf(mac, "%s.%s.%s", id, now, body)
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "Webhook-Id": {id}, "Webhook-Timestamp": {now},
		"Webhook-Signature": {"v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))},
	}
	reply, err := c.client.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if _, err = io.Copy(io.Discard, reply.Body); reply.StatusCode != http.StatusOK {
		return fmt.Errorf("the receiver answered %s", reply.Status)
	}
	return err
}
