package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/onset-engine/onset/handlers/apps/provider"
)

// listingLag is how long a delivery may take to be listed.
const listingLag = 15 * time.Minute

// failedDeliveries gives, oldest first, those since the last sweep whose latest attempt
// failed. GitHub never tries one again by itself, and Gitea does not list them.
func failedDeliveries(ctx context.Context, sub provider.Subscription, hook string) (failed []int64, swept time.Time, _ error) {
	if sub.Login["server"] == gitea {
		return nil, swept, nil
	}
	swept = stateOf(sub).Swept
	from, seen := swept.Add(-listingLag), map[string]bool{}
	for attempt, err := range list(ctx, sub.Account, hook+"/deliveries") {
		at, guid := attempt.Get("delivered_at").Time(), attempt.Get("guid").Str
		if err != nil {
			return nil, swept, err
		} else if at.Before(from) {
			break
		}
		if at.After(swept) {
			swept = at
		}
		if !seen[guid] && attempt.Get("status").Str != "OK" && attempt.Get("event").Str != "ping" {
			failed = append(failed, attempt.Get("id").Int())
		}
		seen[guid] = true
	}
	slices.Reverse(failed)
	return failed, swept, nil
}

// redeliver passes over those that GitHub no longer has.
func redeliver(ctx context.Context, a *provider.Account, hook string, deliveries []int64) error {
	for _, id := range deliveries {
		_, err := call(ctx, a, provider.Request{Method: http.MethodPost, Path: fmt.Sprint(hook, "/deliveries/", id, "/attempts")})
		if refused, answered := errors.AsType[*provider.StatusError](err); err != nil && (!answered || refused.Status/100 != 4) {
			return err
		}
	}
	return nil
}
