// Package sources is a projection.
package sources

import (
	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/eventstore"
)

type projection struct{ eventstore.Folding }

// Projection has no table yet.
var Projection = projection{eventstore.Folds("sources", 1)}

func (projection) Fold(*eventstore.Session, domain.Event) {}
