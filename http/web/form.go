package web

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/url"

	"github.com/gofiber/fiber/v2"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/domain/trigger"
	"github.com/onset-engine/onset/handlers/address"
	"github.com/onset-engine/onset/handlers/forms"
	"github.com/onset-engine/onset/http/web/ui"
)

const (
	// nonceField holds a random value that identifies one load of a form.
	nonceField = "onset:nonce"
	// askedField holds a digest of the questions that the page showed.
	askedField = "onset:asked"
)

var errNoForm = trigger.ErrFormUnavailable.Because("there is no such link")

// openForm is a form, with the path by which the visitor reached it.
type openForm struct {
	forms.Form
	Path string
}

// opener finds the form that a request is for.
type opener func(*ui.Request) (openForm, error)

func (open opener) then(handler func(*ui.Request, openForm) error) func(*ui.Request) error {
	return func(r *ui.Request) error {
		f, err := open(r)
		if err != nil && r.HTTP.Method() == fiber.MethodPost {
			return holdAnswers(r, err)
		} else if err != nil {
			return err
		}
		return handler(r, f)
	}
}

// openLink opens the form behind a link. It sets the request's account only if the form is for members. A form for
// anyone looks the same to everyone, and uses nothing from the cookie.
func openLink(r *ui.Request) (openForm, error) {
	visit := forms.Visit{Token: r.HTTP.Params("token"), Address: r.HTTP.IP()}
	member, err := r.SignedIn()
	if err != nil {
		return openForm{}, err
	} else if member != nil {
		visit.Call = member.Call
	}
	f, err := r.Site.Service.Forms.OpenLink(visit)
	if f.MembersOnly() || errors.Is(err, access.ErrForbidden) {
		r.Account = member
	}
	return openForm{f, address.LinkPath + visit.Token}, err
}

func openMembersForm(r *ui.Request) (openForm, error) {
	if err := r.Authorize(access.MayUse); err != nil {
		return openForm{}, err
	}
	name := r.Param("name")
	f, err := forms.Open(r.Call, name)
	return openForm{f, membersFormPath(name)}, err
}

type formPage struct {
	Title    string
	Path     string
	Nonce    string
	Asked    string
	Unplaced []answer // posted answers that none of the controls can show
	Controls []control
	Faulty   []control
	Notice   *notice
}

// page builds the form's page, with the posted answers if there are any. It keeps the posted nonce, so that a post
// whose outcome is unknown can safely be sent again.
func (f openForm) page(posted url.Values, faults []*refusal.Error) formPage {
	page := formPage{Title: f.Title, Path: f.Path, Nonce: cmp.Or(posted.Get(nonceField), rand.Text()), Asked: digestOf(f.Questions)}
	for i, q := range f.Questions {
		c := newControl(i, q, posted[q.Name], faults)
		if page.Controls = append(page.Controls, c); c.Error != "" {
			page.Faulty = append(page.Faulty, c)
		}
	}
	return page
}

func (p formPage) show(r *ui.Request) error {
	if p.Faulty != nil || p.Notice != nil {
		return show(r, "Not sent: "+p.Title, p.view())
	}
	return show(r, p.Title, p.view())
}

// showForm lets the browser keep the page for its history. Back then shows the same page, with the typed answers and
// the same nonce, so sending it again starts no second run. Any other visit loads the page anew.
func showForm(r *ui.Request, f openForm) error {
	r.HTTP.Set(fiber.HeaderCacheControl, "private, no-cache")
	return f.page(nil, nil).show(r)
}

func confirmForm(r *ui.Request, f openForm) error { return show(r, "Sent: "+f.Title, sent(f)) }

func submitForm(r *ui.Request, f openForm) error {
	posted, err := r.Posted()
	if err != nil {
		return err
	}
	if r.Account != nil {
		err = r.Account.CSRF.Check(r, posted)
	}
	switch {
	case err != nil && isFromOwnPage(r, posted):
		return f.again(r, posted, &signedInAgain)
	case err == nil && posted.Has(askedField) && posted.Get(askedField) != digestOf(f.Questions):
		err = refusal.ErrConcurrentChange.Because("the questions have changed")
	case err == nil:
		_, err = f.Submit(f.Fields().FromForm(answersIn(posted, f.Questions)), posted.Get(nonceField))
	}
	if err != nil {
		return f.refuse(r, posted, err)
	}
	return r.Redirect(f.Path + sentSuffix)
}

// refuse handles a failed submission. It shows the form again with the answers whenever sending them again could
// succeed.
func (f openForm) refuse(r *ui.Request, posted url.Values, err error) error {
	refused, ok := errors.AsType[*refusal.Error](err)
	switch {
	case ok && refused.Reason.Kind == refusal.Invalid:
		r.HTTP.Status(fiber.StatusUnprocessableEntity)
		return f.page(posted, refused.Faults()).show(r)
	case ok && !isTemporary(refused):
		return err
	}
	return f.again(r, posted, explain(r, err))
}

// again shows the form with the posted answers, under a notice that says why they were not sent.
func (f openForm) again(r *ui.Request, posted url.Values, why *notice) error {
	page := f.page(posted, nil)
	page.Notice, page.Unplaced = why, unplacedIn(posted, page.Controls)
	r.HTTP.Status(why.status)
	return page.show(r)
}

func digestOf(questions []trigger.Asked) string {
	sum := sha256.Sum256(data.Encode(questions))
	return hex.EncodeToString(sum[:8])
}

// isTemporary reports whether the same answers may be accepted later. It is false for a forged post, whose answers
// come from another site.
func isTemporary(refused *refusal.Error) bool {
	kind := refused.Reason.Kind
	return kind == refusal.TooFast || kind == refusal.Unavailable || refused.Reason == refusal.ErrConcurrentChange
}
