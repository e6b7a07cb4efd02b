package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/onset-engine/onset/cmd/onset/datadir"
	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/http/client"
)

// receiverPortFile stores the receiver's port, so that the workflow's URL is the same at each start.
const receiverPortFile = "demo-receiver-port"

// demoReceiver plays the part of a user's service. It checks the signature of each delivery, and prints the
// delivery.
type demoReceiver struct {
	http.Server
	api *client.Client
}

func startDemoReceiver(dir datadir.Dir, api *client.Client) (*demoReceiver, error) {
	port, _ := os.ReadFile(dir.Path(receiverPortFile))
	listener, err := net.Listen("tcp", "127.0.0.1:"+string(port))
	if err != nil {
		if listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			return nil, err
		}
	}
	_ = dir.Create(receiverPortFile, []byte(strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)), os.Rename) // If this fails, the next start publishes a new version of the workflow.
	r := &demoReceiver{api: api}
	r.Addr, r.Handler, r.ReadHeaderTimeout = listener.Addr().String(), r, 10*time.Second
	go func() { _ = r.Serve(listener) }()
	return r, nil
}

func (r *demoReceiver) ServeHTTP(w http.ResponseWriter, delivery *http.Request) {
	body, err := r.verified(delivery)
	if err != nil {
		terminal.Say("receiver: refused a request: %v", err)
		http.Error(w, "the signature could not be verified", http.StatusUnauthorized)
		return
	}
	if quake := describeQuake(data.Raw(data.Parse(body).Get("record"))); delivery.URL.Path == "/follow-ups" {
		terminal.Say("receiver: follow-up, still strong after 15 seconds: %s", quake)
	} else {
		terminal.Say("receiver: signature verified: %s", quake)
	}
	w.WriteHeader(http.StatusNoContent)
}

// verified returns the body of a delivery whose signature is valid. It reads the signing secret each time, because
// the secret can be rotated.
func (r *demoReceiver) verified(delivery *http.Request) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(delivery.Body, 4*data.MaxSize))
	if err != nil {
		return nil, err
	}
	secret, err := client.AdminOf(r.api).SigningSecret(delivery.Context())
	if err != nil {
		return nil, err
	}
	webhook, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		return nil, err
	}
	return body, webhook.Verify(body, delivery.Header)
}

func describeQuake(record data.JSON) string {
	quake := data.Parse(record)
	return terminal.Shorten(fmt.Sprintf("M %.1f %s, %s", quake.Get("mag").Float(), quake.Get("type"), quake.Get("place")), 80)
}
