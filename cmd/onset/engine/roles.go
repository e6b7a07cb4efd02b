package engine

import (
	"fmt"
	"strings"
)

// Roles says which parts a node runs. The zero value is all of them.
type Roles struct {
	NoAPI    bool // it answers only the probes
	NoEngine bool // it runs no handler and no loop, and so calls nothing outward by itself
}

// UnmarshalText reads api, engine, or both with a comma between.
func (r *Roles) UnmarshalText(text []byte) error {
	*r = Roles{NoAPI: true, NoEngine: true}
	for role := range strings.SplitSeq(string(text), ",") {
		switch strings.TrimSpace(role) {
		case "api":
			r.NoAPI = false
		case "engine":
			r.NoEngine = false
		default:
			return fmt.Errorf("%q is not a role; write api, engine or api,engine", role)
		}
	}
	return nil
}
