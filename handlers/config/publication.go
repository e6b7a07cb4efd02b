package config

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"time"

	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/decide"
	"github.com/onset-engine/onset/domain/workflow"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/call"
)

// Publication is all that publishing a workflow would put in force.
type Publication struct {
	Draft    workflow.Definition
	Triggers []TriggerEdit // sorted by name
}

// TriggerEdit is a trigger's draft, which waits for its workflow to be published.
type TriggerEdit struct {
	Name          string
	Before, After data.JSON // Before is nil for a trigger that exists only as a draft
}

func publicationOf(cat *catalog.Catalog, w *workflow.Workflow) Publication {
	p := Publication{Draft: w.Draft.Definition()}
	for _, name := range slices.Sorted(maps.Keys(cat.TriggerDrafts)) {
		if draft := cat.TriggerDrafts[name]; draft.Workflow == w.Name {
			edit := TriggerEdit{Name: name, After: data.Encode(draft.Definition())}
			if t := cat.Triggers[name]; t != nil {
				edit.Before = data.Encode(t.Definition())
			}
			p.Triggers = append(p.Triggers, edit)
		}
	}
	return p
}

// Digest identifies the publication's content. Unlike the workflow's revision it covers the triggers, and a pause does
// not change it.
func (p Publication) Digest() string {
	sum := sha256.Sum256(data.Encode(p))
	return hex.EncodeToString(sum[:16])
}

// GetPublication reads what publishing a workflow would put in force.
func GetPublication(c *call.Call, name string) (Publication, error) {
	return call.QueryCatalog(c, func(cat *catalog.Catalog, _ time.Time) (Publication, error) {
		w, err := cat.Workflow(name)
		if err != nil {
			return Publication{}, err
		}
		return publicationOf(cat, w), nil
	})
}

// PublishSeen is like Publish, but refuses unless the publication still has the digest that the caller saw.
func PublishSeen(c *call.Call, name, digest string) error {
	return changeWorkflow(c, name, func(tx *eventstore.Tx, cat *catalog.Catalog, w *workflow.Workflow) error {
		if publicationOf(cat, w).Digest() != digest {
			return catalog.ErrRevision.Because("the draft, or a trigger's draft, has changed since it was read")
		}
		return tx.EmitAll(decide.Publish(cat, w, tx.Now))
	})
}
