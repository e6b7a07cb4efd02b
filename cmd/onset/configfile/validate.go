package configfile

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/cmd/onset/terminal"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/handlers/config"
	"github.com/onset-engine/onset/http/client"
)

// Warning is something in the files that is valid, but probably not meant.
type Warning struct {
	Place
	Field  string `json:"field,omitzero"`
	Detail string `json:"detail"`
}

func (w Warning) String() string {
	return terminal.Join(": ", w.Place.String(), "warning", w.Field, w.Detail)
}

// Warnings places the doubts about the definitions' fields, and adds those about the files' own text.
func (d *Definitions) Warnings(doubts []client.Fault) []Warning {
	all := slices.Clone(d.warnings)
	for _, doubt := range doubts {
		at, _ := d.locate(doubt.Field)
		all = append(all, Warning{at, doubt.Field, doubt.Detail})
	}
	slices.SortStableFunc(all, func(a, b Warning) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line)) })
	return all
}

// Valid is a configuration that has no mistake.
type Valid struct {
	Configuration config.Configuration `json:"-"`
	Warnings      []Warning            `json:"warnings"`
	Needs         config.Needs         `json:"needs"`
}

// Validate checks the definitions without a server. A refusal names the file and the line of each mistake.
func (d *Definitions) Validate() (valid Valid, _ error) {
	if faults := d.mistakes(); faults != nil {
		return valid, exit.Refusedf("%s", strings.TrimSuffix(d.report(faults), "\n"))
	} else if err := data.Decode(data.Encode(d.Configuration), &valid.Configuration); err != nil {
		return valid, err
	}
	found, err := valid.Configuration.Validate(time.Now())
	var faults []client.Fault
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		for _, fault := range refused.Faults() {
			faults = append(faults, client.Fault{Field: fault.Field, Detail: fault.Message})
		}
		return valid, exit.Refusedf("%sthe files were checked without a workspace, so give -f every file that they depend on", d.report(faults))
	}
	for _, warning := range found.Warnings {
		faults = append(faults, client.Fault(warning))
	}
	valid.Warnings, valid.Needs = d.Warnings(faults), found.Needs
	return valid, err
}
