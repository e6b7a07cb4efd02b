// Package forms opens forms, and starts a run for each submission.
package forms

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/catalog"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/event"
	"github.com/onset-engine/onset/domain/reason"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/run"
	"github.com/onset-engine/onset/domain/schema"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/eventstore"
	"github.com/onset-engine/onset/handlers/address"
	"github.com/onset-engine/onset/handlers/call"
	"github.com/onset-engine/onset/handlers/runops"
	"github.com/onset-engine/onset/projections/paging"
)

// ErrSignInRequired says that a link is for members only.
var ErrSignInRequired = refusal.New(refusal.Unauthenticated, "sign_in_required")

// Form is a form that someone may fill in.
type Form struct {
	Name      string          `json:"name" names:"trigger"`
	Title     string          `json:"title" doc:"The trigger's title, or else the workflow's"`
	Questions []trigger.Asked `json:"questions"`

	form   trigger.Form
	member string    // the member that the run belongs to
	opened time.Time // when the form was opened, by the log's clock
	finder func(*catalog.Catalog) (Form, error)
	call   *call.Call
	admit  func() error // counts a submission against the limits on visitors
}

// Fields returns the form's fields, which are needed to turn a page's values into answers.
func (f Form) Fields() schema.Fields { return f.form.Fields() }

// MembersOnly reports whether the form can only be submitted by a signed-in member.
func (f Form) MembersOnly() bool { return f.form.MembersOnly }

func formView(cat *catalog.Catalog, form trigger.Form, member string) (Form, error) {
	if _, why := cat.Start(run.Plan{Workflow: form.Workflow}); why != "" || !form.Enabled {
		return Form{}, cmp.Or(why, reason.TriggerIsDisabled).CallRefusal()
	}
	title := cmp.Or(form.Definition().Title, cat.Workflows[form.Workflow].Published.Definition().Title, form.Workflow)
	return Form{Name: form.Name, Title: title, Questions: form.Asked, form: form, member: member}, nil
}

func openForm(c *call.Call, finder func(*catalog.Catalog) (Form, error)) (Form, error) {
	return call.QueryCatalog(c, func(cat *catalog.Catalog, now time.Time) (Form, error) {
		f, err := finder(cat)
		f.finder, f.call, f.opened, f.admit = finder, c, now, func() error { return nil }
		return f, err
	})
}

// Open opens a form for the caller. An admin can also open a public form.
func Open(c *call.Call, name string) (Form, error) {
	return openForm(c, func(cat *catalog.Catalog) (Form, error) { return findForm(c, cat, name) })
}

func findForm(c *call.Call, cat *catalog.Catalog, name string) (Form, error) {
	t, err := cat.Trigger(name)
	if err != nil {
		return Form{}, err
	}
	form, err := t.Form()
	switch {
	case c.Role == access.Member && !isMembersForm(t):
		return Form{}, trigger.ErrUnknown.Because("there is no form %.140q; GET /v1/forms lists them", name)
	case err == nil && t.PerMember:
		err = cat.RequireSetup(t.Workflow, c.Person)
	}
	if err != nil {
		return Form{}, err
	}
	return formView(cat, form, c.Person)
}

// isMembersForm reports whether a member may submit a form by its name. That is so for a members' form, and for a
// per_member public form, which the member submits for their own setup.
func isMembersForm(t *trigger.Trigger) bool {
	return t.Traits().Address == trigger.MemberAddress || t.Traits().Address == trigger.LinkAddress && t.PerMember
}

// List lists the members' forms that the caller can start now.
func List(c *call.Call, q paging.Query) (paging.List[Form], error) {
	return call.QueryCatalog(c, func(cat *catalog.Catalog, _ time.Time) (paging.List[Form], error) {
		var forms []Form
		for name, t := range cat.Triggers {
			if !isMembersForm(t) {
				continue
			} else if f, err := findForm(c, cat, name); err == nil {
				forms = append(forms, f)
			}
		}
		return paging.Of(q, forms, func(f Form) event.Position { return f.form.Created }, func(f Form) Form { return f }), nil
	})
}

// Service opens public forms by their links. It keeps the limits on visitors, which are per node.
type Service struct {
	node                *call.Node
	visits, submissions *call.Limiter[visitor]
	linkSubmissions     *call.Limiter[address.Link]
}

// New makes the service.
func New(node *call.Node) *Service {
	return &Service{
		node: node, visits: call.NewLimiter[visitor](200*time.Millisecond, 120), submissions: call.NewLimiter[visitor](3*time.Second, 20),
		linkSubmissions: call.NewLimiter[address.Link](100*time.Millisecond, 600),
	}
}

// Visit is a request from someone who has followed a form's link. Call is set if the visitor is signed in.
type Visit struct {
	Token   string
	Address string
	Call    *call.Call
}

// OpenLink opens a public form. If the form is unavailable, the visitor is not told why.
func (s *Service) OpenLink(v Visit) (Form, error) {
	l, unknown := address.ParseLink(s.node.Vault, v.Token) // all invalid links share one rate limit, like one revoked link
	if err := cmp.Or(s.visits.Allow(visitor{l, v.Address}, "requests for this form"), unknown); err != nil {
		return Form{}, err
	}
	c, signedIn := v.Call, v.Call != nil && v.Call.Workspace == l.Workspace
	if !signedIn {
		c = s.node.Anonymous(l.Workspace)
	}
	f, err := openForm(c, func(cat *catalog.Catalog) (Form, error) { return findLinked(l, cat, signedIn) })
	if errors.Is(err, eventstore.ErrNoWorkspace) {
		return Form{}, address.ErrNoForm
	} else if err == nil && f.MembersOnly() {
		err = access.MayUse.Check(c.Role)
	}
	if err != nil {
		return Form{}, err
	} else if !f.MembersOnly() {
		f.call = s.node.Anonymous(l.Workspace) // a form that is open to anyone does not record who is signed in
		f.call.Actor = event.Actor("trigger:" + f.Name)
	}
	f.admit = func() error { return s.admitSubmission(visitor{l, v.Address}) }
	return f, nil
}

type visitor struct {
	address.Link
	address string
}

func findLinked(l address.Link, cat *catalog.Catalog, signedIn bool) (Form, error) {
	form, linked := cat.LinkedForm(l.Made)
	if !linked || form.PerMember != (l.Setup != 0) {
		return Form{}, address.ErrNoForm
	}
	member := ""
	for _, id := range cat.EnabledMembers(form.Workflow) {
		if setup := cat.Setups[form.Workflow][id]; l.Setup != 0 && setup.Link(form.Name) == l.Setup {
			member, form = id, form.For(setup)
		}
	}
	f, err := formView(cat, form, member)
	if err != nil || form.PerMember && member == "" {
		return Form{}, address.ErrNoForm
	} else if form.MembersOnly && !signedIn {
		return Form{}, ErrSignInRequired.Because("%s", cat.Name)
	}
	return f, nil
}

// Submit starts the form's run. The same answers with the same nonce start only one run, so sending a page twice is
// harmless.
func (f Form) Submit(answers data.JSON, nonce string) (event.ID, error) {
	c := f.call
	input, err := f.form.Answer(answers)
	if err != nil {
		return event.ID{}, err
	}
	if nonce != "" {
		c.Once(fmt.Sprint("form ", f.form.Created, " ", nonce, " ", data.Canonical(data.Parse(input))), true)
	}
	planned, flowErr := f.form.Runs(input, f.opened, c.Hasher())
	return call.Command[event.ID]{Size: len(input), Decide: func(tx *eventstore.Tx, cat *catalog.Catalog) (event.ID, error) {
		if current, err := f.finder(cat); err != nil {
			return event.ID{}, err
		} else if current.form.Position != f.form.Position {
			return event.ID{}, refusal.ErrConcurrentChange.Because("the form has just been changed; send it again")
		} else if err := f.admit(); err != nil {
			return event.ID{}, err
		}
		firing := runops.Firing{Runs: planned}
		firing.Plan, firing.Skip = cat.Start(f.form.Plan(run.Cause{Kind: f.form.Kind}))
		if firing.Plan.Member, firing.Plan.Trace = f.member, c.Trace; flowErr != nil {
			firing.Runs = []run.Planned{{Input: input}}
			return runops.Reject(tx, firing, run.Failed, reason.TriggerFailed, flowErr.Error()), nil //nolint:nilerr // the trigger is at fault, so the run shows the error and the visitor does not
		} else if f.form.PerMember {
			firing.Runs = run.ForMembers(planned, f.member)
		}
		return runops.Fire(tx, firing), nil
	}}.Run(c)
}

// admitSubmission applies the rate limits. It is called only for a submission that would start a run, so a repeated
// submission is not counted.
func (s *Service) admitSubmission(v visitor) error {
	if err := s.submissions.Allow(v, "submissions"); err != nil {
		return err
	}
	return s.linkSubmissions.Allow(v.Link, "submissions")
}
