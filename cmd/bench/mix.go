package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
)

// mixClients is how many clients the sales of the mix refer to. One in ten has the tier gold, and one in twenty is blocked.
const mixClients = 10_000

// A mixTrigger is one trigger of the mix. Runs says how many runs it owes a sale of a client.
type mixTrigger struct {
	members string
	runs    func(s sale, client int) int
}

func oneIf(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

func when(conditions string) string { return `"when":{"conditions":[` + conditions + `]}` }

// mixTriggers returns 20 triggers: 15 with conditions, two with lookups, a fan-out, and two that set timers.
func mixTriggers() (triggers []mixTrigger) {
	const activity = `"kind":"activity",`
	never := func(sale, int) int { return 0 }
	for _, city := range cities {
		triggers = append(triggers, mixTrigger{activity + when(`{"field":"ship_to.city","op":"is","value":"`+city+`"}`), func(s sale, _ int) int { return oneIf(s.ShipTo.City == city) }})
	}
	for _, least := range []float64{1500, 1750, 2000, 2250} {
		triggers = append(triggers, mixTrigger{activity + when(fmt.Sprintf(`{"field":"total","op":"gt","value":%g}`, least)), func(s sale, _ int) int { return oneIf(s.Total > least) }})
	}
	for _, status := range []string{"refunded", "disputed", "cancelled", "returned"} {
		triggers = append(triggers, mixTrigger{activity + when(`{"field":"status","op":"is","value":"`+status+`"}`), never})
	}
	return append(triggers,
		mixTrigger{activity + `"discard_if":"lookup('crm/client', record.client_id).tier != 'gold'"`, func(_ sale, client int) int { return oneIf(client%10 == 0) }},
		mixTrigger{
			activity + when(`{"field":"total","op":"gt","value":1000}`) + `,"discard_if":"!lookup('crm/client', record.client_id).blocked"`,
			func(s sale, client int) int { return oneIf(s.Total > 1000 && client%20 == 1) },
		},
		mixTrigger{
			activity + when(`{"field":"total","op":"gt","value":1200}`) + `,"input":{"mode":"fanout","expression":"record.lines"}`,
			func(s sale, _ int) int { return oneIf(s.Total > 1200) * len(s.Lines) },
		},
		mixTrigger{activity + `"when":{"conditions":[{"field":"total","op":"gt","value":1000}],"for":"48h"}`, never},
		mixTrigger{`"kind":"date","field":"updated_at","offset":"3650d"`, never},
	)
}

// mixSetup returns the requests that give the workflow three steps, and replace the plain trigger with those of the mix.
func mixSetup(triggers []mixTrigger) []request {
	setup := []request{
		post("/v1/triggers/sales/disable", nil),
		put("/v1/workflows/invoice", []byte(`{"steps":[
			{"id":"payable","kind":"filter","if":"record.currency == 'EUR'"},
			{"id":"work","kind":"worker"},
			{"id":"note","kind":"record","connection":"books","type":"client","record_id":"{{ record.client_id }}","merge":{"last_sale":"{{ record.id }}"}}]}`)),
		onsetSetup[1],
	}
	for i, t := range triggers {
		setup = append(setup, put("/v1/triggers/mix-"+strconv.Itoa(i), []byte(`{"workflow":"invoice","connection":"shop","type":"sale",`+t.members+`}`)))
	}
	return setup
}

// mix times new sales in batches on a workspace with many kinds of rule. The baseline has the one plain trigger.
func mix(n int) trial {
	sales, triggers, owed := newSales(n), mixTriggers(), 0
	for i := range sales {
		client := i * 7919 % mixClients
		sales[i].ClientID = fmt.Sprintf("client_%08x", client)
		for _, t := range triggers {
			owed += t.runs(sales[i], client)
		}
	}
	batches := inBatches(sales)
	clients := linesInBatches("/v1/records/crm/client", mixClients, func(i int) string {
		return fmt.Sprintf(`{"id":"client_%08x","tier":%q,"blocked":%t}`, i, []string{"plain", "gold"}[oneIf(i%10 == 0)], i%20 == 1)
	})
	return func(ctx context.Context, r *round) ([]figure, error) {
		runs, setup := n, []request(nil)
		if r.name == onsetName {
			runs, setup = owed, mixSetup(triggers)
		}
		if err := store(ctx, r, setup, clients); err != nil {
			return nil, err
		}
		took, err := r.timed(ctx, func() error {
			return cmp.Or(load{runs, batches, batchSenders}.deliver(ctx, r), r.server().await(ctx, get("/v1/runs/summary"), "running", "0"))
		})
		figures := append([]figure{{unit: "runs/s", value: float64(runs) / took.Seconds()}}, r.peakMemory()...)
		return figures, cmp.Or(err, r.server().expect(get("/v1/runs/summary"), "succeeded", runs), r.server().expect(get("/v1/runs/summary"), "queued", 0))
	}
}
