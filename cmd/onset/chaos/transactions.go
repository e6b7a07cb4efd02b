package main

import (
	"context"
	"fmt"

	"github.com/onset-engine/onset/cmd/onset/chaos/checker"
)

func (t *tenant) addTransactions(ctx context.Context) error {
	saved, err := t.do(ctx, "PUT /v1/connections/partner",
		`{"kind":"webhook","map":{"each":"body","type":"item.type","id":"item.data.id","data":"item.data","version":"item.version"}}`)
	if err == nil {
		t.webhook, err = callOf(saved)
	}
	for of, connection := range map[string]string{checker.ViaChanges: "shop", checker.ViaWebhook: "partner"} {
		if err == nil {
			_, err = t.do(ctx, "PUT /v1/triggers/"+of, fmt.Sprintf(
				`{"kind":"activity","connection":%q,"type":%q,"workflow":"work","discard_if":"blank(lookup('%[1]s/%[3]s', record.id))"}`, connection, of, checker.LabelType))
		}
	}
	return err
}

// transact writes up to most pairs as one transaction, through the API and through the webhook in turn.
func (w writer) transact(ctx context.Context, most int) error {
	of, send := checker.ViaChanges, w.sendChanges
	if w.transactions.Add(1)%2 == 0 {
		of, send = checker.ViaWebhook, w.callWebhook
	}
	records := w.some(most, func() change { return w.change(`"weight":1`, 0).ofNewRecord() })
	labels := make([]change, len(records))
	for i, record := range records {
		labels[i] = w.change(`"printed":true`)
		labels[i].id = record.id
	}
	if err := send(ctx, records, labels); err != nil {
		return err
	}
	w.acknowledged(of, records, 0)
	w.acknowledged(checker.LabelType, labels, 0)
	return nil
}

func (w writer) sendChanges(ctx context.Context, records, labels []change) error {
	var items []string
	for i, c := range append(records, labels...) {
		items = append(items, fmt.Sprintf(`{"connection":"shop","type":%q,"id":%q,"data":%s}`, []string{checker.ViaChanges, checker.LabelType}[i/len(records)], c.id, c.json()))
	}
	_, err := w.once(ctx, request{call: "POST /v1/changes", body: `{"changes":` + list(items) + `}`})
	return err
}

// callWebhook acts like a sender that has no idempotency key, delivers some messages twice, and sends an old version of
// a record after a new one. The checker finds that old version if Onset stores it.
func (w writer) callWebhook(ctx context.Context, records, labels []change) error {
	item := func(of string, c change, version int) string {
		return fmt.Sprintf(`{"type":%q,"version":%d,"data":%s}`, of, version, c.json())
	}
	var items []string
	for i, c := range append(records, labels...) {
		items = append(items, item([]string{checker.ViaWebhook, checker.LabelType}[i/len(records)], c, 2))
	}
	old := w.change(`"weight":0`)
	old.id = records[0].id
	bodies := []string{list(items), list([]string{item(checker.ViaWebhook, old, 1)}), list(items)}
	for _, body := range bodies[:1+w.random.IntN(len(bodies))] {
		r := w.webhook
		r.body = body
		if a, err := w.succeed(ctx, r); err != nil {
			return err
		} else if a.Get("set_aside").Int() != 0 {
			return fmt.Errorf("the webhook set a message aside: %.300s", body)
		}
	}
	return nil
}
