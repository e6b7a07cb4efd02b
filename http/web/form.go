package web

import (
	"cmp"
	"crypto/rand"
	"errors"
	"net/url"

	"github.com/gofiber/fiber/v2"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/handlers"
)

// nonceField tells one loading of a form from another.
const nonceField = "onset:nonce"

var (
	formView = newView[formPage]("form.html", "controls.html")
	sentView = newView[openForm]("sent.html")

	errNoForm = domain.ErrFormUnavailable.Because("there is no such link")
)

// openForm is a form at the path by which it was reached.
type openForm struct {
	handlers.Form
	Path string
}

// opener finds the form that a request is for.
type opener func(*request) (openForm, error)

func (open opener) then(handler func(*request, openForm) error) func(*request) error {
	return func(r *request) error {
		f, err := open(r)
		if err != nil {
			return err
		}
		return handler(r, f)
	}
}

// openLink gives the page an account only if the form is for members. Any other
// looks the same to everyone, and takes nothing from the cookie.
func openLink(r *request) (openForm, error) {
	visit := handlers.Visit{Token: r.http.Params("token"), Address: r.http.IP()}
	member, err := r.signedIn()
	if err != nil {
		return openForm{}, err
	} else if member != nil {
		visit.Call = member.call
	}
	f, err := r.site.service.OpenLink(visit)
	if f.MembersOnly() || errors.Is(err, domain.ErrForbidden) {
		r.account = member
	}
	return openForm{f, handlers.LinkPath + visit.Token}, err
}

func openMembersForm(r *request) (openForm, error) {
	call, err := r.admit(domain.MayUse)
	if err != nil {
		return openForm{}, err
	}
	name, _ := url.PathUnescape(r.http.Params("name"))
	f, err := call.Form(name)
	return openForm{f, membersFormPath(name)}, err
}

type formPage struct {
	Path     string
	Nonce    string
	Controls []control
	Faulty   []control
	Notice   *notice
}

// page shows what was posted, if anything, and keeps its nonce: a post whose
// fate is unknown can then be sent again.
func (f openForm) page(posted url.Values, faults []*refusal.Error) formPage {
	page := formPage{Path: f.Path, Nonce: cmp.Or(posted.Get(nonceField), rand.Text())}
	for i, q := range f.Questions {
		c := newControl(i, q, posted[q.Name], faults)
		if page.Controls = append(page.Controls, c); c.Error != "" {
			page.Faulty = append(page.Faulty, c)
		}
	}
	return page
}

func showForm(r *request, f openForm) error { return formView.show(r, f.Title, f.page(nil, nil)) }

func confirmForm(r *request, f openForm) error { return sentView.show(r, "Sent: "+f.Title, f) }

func submitForm(r *request, f openForm) error {
	posted, err := r.posted()
	if err != nil {
		return err
	}
	if r.account != nil {
		err = r.account.CSRF.check(r, posted)
	}
	if err == nil {
		_, err = f.Submit(f.Fields().FromForm(answersIn(posted, f.Questions)), posted.Get(nonceField))
	}
	if err != nil {
		return f.refuse(r, posted, err)
	}
	return r.redirect(f.Path + sentSuffix)
}

// refuse keeps the answers on the page wherever sending them again can help.
func (f openForm) refuse(r *request, posted url.Values, err error) error {
	refused, ok := errors.AsType[*refusal.Error](err)
	switch {
	case ok && refused.Reason.Kind == refusal.Invalid:
		r.http.Status(fiber.StatusUnprocessableEntity)
		return formView.show(r, f.Title, f.page(posted, refused.Faults()))
	case ok && !mayPass(refused):
		return err
	}
	page := f.page(posted, nil)
	page.Notice = r.explain(err)
	return formView.show(r, f.Title, page)
}

// mayPass leaves out a forged post, whose answers are another site's.
func mayPass(refused *refusal.Error) bool {
	kind := refused.Reason.Kind
	return kind == refusal.TooFast || kind == refusal.Unavailable || refused.Reason == domain.ErrConcurrentChange
}
