package apps

import (
	"slices"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/projections/configuration"
	"github.com/onset-engine/onset/projections/sources"
)

// Reconcile opens and closes feeds in the commit that changed the configuration,
// so that no crash can come between the two. It names the sources that have been
// asked for a turn since a position.
func Reconcile(tx *eventstore.Tx, since domain.Position) (asked []string) {
	catalog := configuration.Current(tx.Session)
	_ = tx.EmitAll(catalog.PauseSetups(), nil)
	_ = tx.EmitAll(catalog.Reconcile(sources.All(tx.Session)), nil)
	for _, s := range prune(tx) {
		if s.TakesTurns() && s.Asked > since {
			asked = append(asked, s.Name)
		}
	}
	return asked
}

// Repair has those of a trigger's sources that are failing tried at once, and names them.
func Repair(tx *eventstore.Tx, trigger string) (asked []string) {
	for _, feed := range sources.OfTrigger(tx.Session, trigger) {
		for _, s := range withSubscription(tx.Session, feed) {
			if !s.Status.IsWell() {
				asked = append(asked, s.Name)
			}
		}
	}
	if asked != nil {
		tx.Exec(askAgain, tx.Workspace, asked)
	}
	return asked
}

func withSubscription(s *eventstore.Session, feed domain.Source) []domain.Source {
	if !feed.Pushed {
		return []domain.Source{feed}
	}
	subscription, _ := sources.Get(s, domain.SubscriptionName(feed.Source))
	return []domain.Source{feed, subscription}
}

const pruneSecrets = `DELETE FROM onset.secrets WHERE workspace = $1 AND kind = $2 AND name <> ALL($3)`

// prune drops the credentials that neither the configuration nor a subscription
// needs, and the turns of what is gone. It gives the sources that are left.
func prune(tx *eventstore.Tx) []domain.Source {
	catalog, all := configuration.Current(tx.Session), sources.All(tx.Session)
	secrets, names := []string{}, []string{}
	for _, a := range catalog.Accounts {
		secrets = append(secrets, loginName(a.Since))
	}
	for provider := range catalog.Apps {
		secrets = append(secrets, appName(provider))
	}
	for _, s := range all {
		if names = append(names, s.Name); s.IsSubscription() {
			secrets = append(secrets, loginName(s.Account), appName(s.Provider))
		}
	}
	tx.Exec(pruneSecrets, tx.Workspace, credentialsKind, secrets)
	tx.Exec(pruneTurns, tx.Workspace, slices.Concat(names, secrets))
	return all
}
