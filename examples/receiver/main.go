// Command receiver checks the signature of Onset's deliveries, and prints them.
package main

import (
	"cmp"
	"encoding/json"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// delivery is the default body of an http step.
type delivery struct {
	Run    string          `json:"run"`
	Record json.RawMessage `json:"record"`
}

func main() {
	webhook, err := standardwebhooks.NewWebhook(os.Getenv("ONSET_SIGNING_SECRET"))
	if err != nil || os.Getenv("ONSET_SIGNING_SECRET") == "" {
		log.Fatal("set ONSET_SIGNING_SECRET to what GET /v1/signing-secret answers")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:"+cmp.Or(os.Getenv("PORT"), "8081"))
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("listening on http://%s", listener.Addr())
	server := http.Server{Handler: receive(webhook), ReadTimeout: time.Minute}
	log.Fatal(server.Serve(listener))
}

func receive(webhook *standardwebhooks.Webhook) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 4<<20))
		if err != nil || webhook.Verify(body, r.Header) != nil {
			http.Error(w, "bad signature", http.StatusUnauthorized)
			return
		}
		var d delivery
		if err := json.Unmarshal(body, &d); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		// A delivery can come twice. Its webhook-id is the same each time.
		log.Printf("verified %s: %s", r.Header.Get("webhook-id"), d.Record)
		w.WriteHeader(http.StatusNoContent)
	}
}
