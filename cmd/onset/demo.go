package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	example "github.com/onset-engine/onset/examples"
	"github.com/onset-engine/onset/http/client"
)

// demoNetwork is all that the demo's steps need to reach.
var demoNetwork = network(netip.MustParsePrefix("127.0.0.1/32"))

// exampleReceiver is the address in the demo's YAML, which the demo replaces with its own receiver's.
const exampleReceiver = "127.0.0.1:8081"

var quakes = client.RecordType{Connection: "usgs", Type: "quake"}

// demo loads and shows the example, as any client of the server could.
type demo struct {
	api      *client.Client
	server   localServer
	link     string // that signs the owner in
	receiver *demoReceiver
}

// runDemo runs the demo beside serve. The receiver outlasts the server's last deliveries.
func runDemo(ctx context.Context, dir dataDir, server localServer, link string, serve func(context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	d := demo{server: server, link: link}
	var err error
	if d.api, err = client.New(server.URL, server.Key); err == nil {
		d.receiver, err = startDemoReceiver(dir, d.api)
	}
	if err == nil {
		defer d.receiver.Close()
		context.AfterFunc(ctx, d.api.HTTP.CloseIdleConnections) // the server waits for one that was never used
	}
	group.Go(func() error { return serve(ctx) })
	group.Go(func() error {
		if err == nil {
			err = d.show(ctx)
		}
		if err != nil && ctx.Err() == nil {
			return fmt.Errorf("load the demo into %s: %w", dir, err)
		}
		return nil
	})
	return group.Wait()
}

func (d demo) show(ctx context.Context) error {
	say("")
	say("The demo watches real events from the USGS earthquake feed, and sends a signed alert for each strong quake.")
	say("")
	if err := d.load(ctx); err != nil {
		return err
	}
	d.awaitDeliveries(ctx)
	if err := d.showOutcomes(ctx); err != nil {
		return err
	}
	d.suggest()
	return nil
}

// load uses the same idempotency keys at every start, so it doubles nothing, and
// undoes nothing that was changed since.
func (d demo) load(ctx context.Context) error {
	text, files := bytes.ReplaceAll(example.DemoConfiguration, []byte(exampleReceiver), []byte(d.receiver.Addr)), newDefinitions()
	if err := files.add("examples/demo/onset.yaml", text); err != nil {
		return err
	}
	if _, err := files.apply(client.WithIdempotencyKey(ctx, fmt.Sprintf("demo/%x", sha256.Sum256(text))), d.api, client.ApplyOptions{}); err != nil {
		return err
	}
	records := &load{api: d.api, of: quakes, name: "examples/demo/quakes.csv", file: bytes.NewReader(example.DemoRecords), idField: "id"}
	if err := records.check(ctx); err != nil {
		return err
	}
	_, _, err := records.send(ctx, func(n int) string { return fmt.Sprintf("demo/%x/%d", sha256.Sum256(example.DemoRecords), n) })
	if client.HasCode(err, "idempotency_key_reused") { // loaded before, when the type was declared otherwise
		return nil
	}
	return err
}

// awaitDeliveries keeps the receiver's lines out of the table that follows.
func (d demo) awaitDeliveries(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	runs, _ := client.Collect(d.api.Runs(ctx, client.RunFilter{Workflow: "alert"}), 20)
	for _, run := range runs {
		_, _ = d.api.WaitRun(ctx, run.ID)
	}
}

func (d demo) showOutcomes(ctx context.Context) error {
	records, err := client.Collect(d.api.Records(ctx, quakes), 20)
	var rows [][]string
	for i := 0; err == nil && i < len(records); i++ {
		var latest []client.Entry
		ref := client.Reference{RecordType: quakes, ID: records[i].ID}
		if latest, err = client.Collect(d.api.Timeline(ctx, ref), 1); len(latest) > 0 {
			rows = append(rows, []string{ref.String(), describeQuake(records[i].Data), latest[0].Status, outcomeText(latest[0])})
		}
	}
	if slices.Reverse(rows); err != nil {
		return err
	}
	say("")
	return (&listing[[]string]{header: []string{"RECORD", "EVENT", "OUTCOME", "DETAIL"}, cells: slices.Clone[[]string]}).print(&options{}, rows)
}

const suggestions = `
Try these in another terminal:

  export ONSET_URL=%[2]s ONSET_API_KEY=%[3]s

  # What happened to a record
  %[1]s timeline usgs/quake/us1000chs5

  # Why one did not fire
  %[1]s explain usgs/quake/nn00620911

  # Revise a magnitude, and watch the signed alert arrive here
  curl -X PATCH "$ONSET_URL/v1/records/usgs/quake/nc72965396" -H "Authorization: Bearer $ONSET_API_KEY" -d '{"mag": 5.1}'

  # Fold the whole log again, and compare it with the live tables
  %[1]s projections verify
`

func (d demo) suggest() {
	fmt.Printf(suggestions, shellWord(os.Args[0]), shellWord(d.server.URL), shellWord(d.server.Key))
	offerLink(d.link)
	say("Ctrl-C stops the demo.")
}

var plainWord = regexp.MustCompile(`^[\w./:-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
