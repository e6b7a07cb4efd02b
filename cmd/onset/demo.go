package main

import (
	"bytes"
	"cmp"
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

	"github.com/onset-engine/onset/cmd/onset/configfile"
	"github.com/onset-engine/onset/cmd/onset/datadir"
	"github.com/onset-engine/onset/cmd/onset/importer"
	"github.com/onset-engine/onset/cmd/onset/terminal"
	example "github.com/onset-engine/onset/examples"
	"github.com/onset-engine/onset/http/client"
)

// demoNetwork is the only network that the demo's steps need to reach.
var demoNetwork = network(netip.MustParsePrefix("127.0.0.1/32"))

// exampleReceiver is the receiver's address in the demo's YAML. The demo replaces it with the address that its own
// receiver listens on.
const exampleReceiver = "127.0.0.1:8081"

// alertTrigger is the trigger whose outcomes the demo lists.
const alertTrigger = "strong-quake"

var quakes = client.RecordType{Connection: "usgs", Type: "quake"}

// demo loads the example and shows its results. It uses only the public API.
type demo struct {
	api      *client.Client
	server   datadir.Server
	link     string // the owner's sign-in link
	receiver *demoReceiver
}

// runDemo runs the demo while serve runs. The receiver stops after the server, so that it gets the last
// deliveries.
func runDemo(ctx context.Context, dir datadir.Dir, server datadir.Server, link string, serve func(context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	d := demo{server: server, link: link}
	var err error
	if d.api, err = client.New(server.URL, server.Key); err == nil {
		d.receiver, err = startDemoReceiver(dir, d.api)
	}
	if err == nil {
		defer d.receiver.Close()
		context.AfterFunc(ctx, d.api.HTTP.CloseIdleConnections) // The server's shutdown waits for a connection that was never used.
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
	terminal.Say("")
	terminal.Say("The demo watches real events from the USGS earthquake feed, and sends a signed alert for each strong quake.")
	terminal.Say("If a quake's magnitude is not revised down within 15 seconds, a timer sends a follow-up.")
	terminal.Say("")
	if err := d.load(ctx); err != nil {
		return err
	}
	d.awaitDeliveries(ctx)
	if err := d.showOutcomes(ctx); err != nil {
		return err
	}
	d.suggest()
	return d.announceTimers(ctx)
}

// announceTimers says that follow-ups are on their way, if any timer is set.
func (d demo) announceTimers(ctx context.Context) error {
	due, err := client.Collect(d.api.Upcoming(ctx, client.UpcomingFilter{Trigger: "still-strong"}), 20)
	if len(due) > 0 {
		terminal.Say("")
		terminal.Say("The trigger still-strong has set %s. Watch for a follow-up at %s.", terminal.Counted(len(due), "timer", "timers"), due[0].At.Local().Format(time.TimeOnly))
	}
	if client.HasCode(err, "unknown_trigger") { // The user has deleted it.
		return nil
	}
	return err
}

// load applies the example's configuration and imports its records. It uses the same idempotency keys at every
// start, so a restart duplicates nothing and does not undo the user's changes.
func (d demo) load(ctx context.Context) error {
	toReceiver := func(text []byte) []byte {
		return bytes.ReplaceAll(text, []byte(exampleReceiver), []byte(d.receiver.Addr))
	}
	alert, followUp, files := toReceiver(example.DemoConfiguration), toReceiver(example.DemoFollowUp), configfile.New()
	if err := cmp.Or(files.Add("examples/demo/onset.yaml", alert), files.Add("examples/demo/follow-up.yaml", followUp)); err != nil {
		return err
	}
	if _, err := files.Apply(client.WithIdempotencyKey(ctx, fmt.Sprintf("demo/%x", sha256.Sum256(slices.Concat(alert, followUp)))), d.api, client.ApplyOptions{}); err != nil {
		return err
	}
	records := &importer.Import{API: d.api, Type: quakes, Name: "examples/demo/quakes.csv", File: bytes.NewReader(example.DemoRecords), IDField: "id"}
	if err := records.Check(ctx); err != nil {
		return err
	}
	_, _, err := records.Send(ctx, func(n int) string { return fmt.Sprintf("demo/%x/%d", sha256.Sum256(example.DemoRecords), n) })
	if client.HasCode(err, "idempotency_key_reused") { // An earlier start loaded the records, under another declaration of their type.
		return nil
	}
	return err
}

// awaitDeliveries waits for the demo's runs, so that the receiver does not print in the middle of the table that
// follows.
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
		var entries []client.Entry
		ref := client.Reference{RecordType: quakes, ID: records[i].ID}
		entries, err = client.Collect(d.api.Timeline(ctx, ref), 20)
		if latest := slices.DeleteFunc(entries, func(e client.Entry) bool { return e.Trigger != alertTrigger }); len(latest) > 0 {
			rows = append(rows, []string{ref.String(), describeQuake(records[i].Data), latest[0].Status, outcomeText(latest[0])})
		}
	}
	if slices.Reverse(rows); err != nil {
		return err
	}
	terminal.Say("")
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

  # Read the whole log again, and compare the result with the live tables
  %[1]s projections verify
`

func (d demo) suggest() {
	fmt.Printf(suggestions, shellWord(os.Args[0]), shellWord(d.server.URL), shellWord(d.server.Key))
	offerLink(d.link)
	terminal.Say("Ctrl-C stops the demo.")
}

var plainWord = regexp.MustCompile(`^[\w./:-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
