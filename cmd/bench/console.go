package main

import (
	"context"
	"errors"
	"net/url"
	"slices"

	"github.com/tidwall/gjson"
)

// viewsEach is how often each page is timed.
const viewsEach = 21

// consolePages times the console's pages in a workspace that has n records and n finished runs.
func consolePages(n int) trial {
	sales := newSales(min(n, 250_000))
	return func(ctx context.Context, r *round) (figures []figure, _ error) {
		o := r.system.(*onsetSystem)
		if err := errors.Join(writeHistory(ctx, o, sales, n), o.awaitIdle(), r.db.checkpoint(ctx)); err != nil {
			return nil, err
		}
		pages, err := pagesToTime(o.process.client, sales[0].ID)
		if err != nil {
			return nil, err
		}
		for _, page := range pages {
			millis, err := page.time(viewsEach)
			if err != nil {
				return nil, err
			}
			figures = append(figures, figure{name: page.name, unit: "ms", value: median(millis), peerName: "slowest", peer: slices.Max(millis)})
		}
		return figures, nil
	}
}

// pagesToTime returns the pages, for the oldest record and its run. A filter that matches nothing has the most to read.
func pagesToTime(c client, oldest string) (pages []read, _ error) {
	timeline, timelineErr := c.do(get(recordsPath + "/" + oldest + "/timeline"))
	trigger, triggerErr := c.do(get("/v1/triggers/sales"))
	browser, err := signIn(c)
	entry, workflow := gjson.Get(timeline, `items.#(kind=="trigger")`), gjson.Get(trigger, "workflow").Str
	for _, page := range [][2]string{
		{"overview", "/"},
		{"overview, 28 days", "/?period=28d"},
		{"incidents", "/incidents"},
		{"record types", "/records"},
		{"records", "/records/of/shop/sale"},
		{"records, no match", "/records/of/shop/sale?where=" + url.QueryEscape("record.client_id.endsWith('absent')")},
		{"waiting records", "/records/waiting"},
		{"search, no match", "/search?q=absent"},
		{"timeline", "/records/timeline?connection=shop&type=sale&id=" + oldest},
		{"explanation", "/records/activities/" + entry.Get("activity").Str + "/why?trigger=sales"},
		{"edit a record", "/records/write?connection=shop&type=sale&id=" + oldest},
		{"import", "/records/import"},
		{"runs", "/runs"},
		{"runs of a record", "/runs?record=shop/sale/" + oldest},
		{"runs, no failed one", "/runs?status=failed"},
		{"runs, no such reason", "/runs?reason=throttled"},
		{"runs, no such text", "/runs?q=absent"},
		{"run", "/runs/" + entry.Get("runs.0").Str},
		{"tasks", "/tasks"},
		{"triggers", "/triggers"},
		{"trigger", "/triggers/sales"},
		{"trigger editor", "/triggers/~editor?trigger=sales"},
		{"workflows", "/workflows"},
		{"workflow", "/workflows/" + workflow},
		{"workflow editor", "/workflows/~editor?workflow=" + workflow},
		{"forms", "/forms"},
		{"accounts", "/accounts"},
		{"modules", "/modules"},
		{"members", "/members"},
		{"settings", "/settings"},
		{"projections", "/projections"},
		{"audit", "/audit"},
		{"audit, everything", "/audit?type=all"},
		{"audit, no such type", "/audit?type=deeds"},
		{"audit, no such actor", "/audit?type=all&actor=absent"},
	} {
		pages = append(pages, read{page[0], page[1], browser})
	}
	return pages, errors.Join(timelineErr, triggerErr, err)
}
