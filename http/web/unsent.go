package web

import (
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/gofiber/fiber/v2"

	"github.com/onset-engine/onset/domain/access"
	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/handlers/forms"
	"github.com/onset-engine/onset/http/web/ui"
)

// resumeField marks a post from the page that held the answers while the member signed in.
const resumeField = "onset:resume"

var signedInAgain = notice{fiber.StatusConflict, "You have signed in again", "Nothing was sent yet. Please check your answers, and submit them."}

// answer is one posted value, with the name of its control.
type answer struct{ Name, Value string }

func answersOf(posted url.Values) (all []answer) {
	for _, name := range slices.Sorted(maps.Keys(posted)) {
		for _, value := range posted[name] {
			if !strings.HasPrefix(name, "onset:") && strings.TrimSpace(value) != "" {
				all = append(all, answer{name, value})
			}
		}
	}
	return all
}

// unplacedIn returns the answers that a changed form has no place for, so that the visitor can copy them.
func unplacedIn(posted url.Values, controls []control) []answer {
	byName := map[string]control{}
	for _, c := range controls {
		byName[c.Name] = c
	}
	return slices.DeleteFunc(answersOf(posted), func(a answer) bool {
		c, asked := byName[a.Name]
		return asked && c.canShow(a.Value)
	})
}

func (c control) canShow(value string) bool {
	switch c.Widget {
	case dropDown, radios, tickBoxes:
		return slices.ContainsFunc(c.Choices, func(choice choice) bool { return choice.Value == value })
	case tickBox:
		return c.Ticked() || value == "false"
	case numberInput:
		return data.IsNumber(value)
	case dateInput:
		_, err := time.Parse(time.DateOnly, value)
		return err == nil
	}
	return true
}

// isFromOwnPage reports whether a post without the session's token comes from a form that this site has shown. Its
// answers are then shown again, and are never submitted. Over plain HTTP, browsers do not say where a post comes from.
func isFromOwnPage(r *ui.Request, posted url.Values) bool {
	from := r.HTTP.Get("Sec-Fetch-Site")
	return from == "same-origin" && posted.Has(nonceField) || from == "" && posted.Has(resumeField)
}

// holdAnswers answers a post whose form could not be opened. If the session has ended, it shows a page that holds the
// answers while the member signs in. A redirect would lose them.
func holdAnswers(r *ui.Request, cause error) error {
	workspace := ""
	if refused, ok := errors.AsType[*refusal.Error](cause); ok && refused.Reason == forms.ErrSignInRequired {
		workspace = refused.Message
	} else if !errors.Is(cause, access.ErrUnauthenticated) {
		return cause
	}
	posted, err := r.Posted()
	if from := r.HTTP.Get("Sec-Fetch-Site"); err != nil || !posted.Has(askedField) || from != "" && from != "same-origin" {
		return cause
	}
	r.HTTP.Status(fiber.StatusForbidden)
	return show(r, "Not sent: your session has ended", heldAnswers(r.HTTP.Path(), ui.With(ui.SignInPath, "next", ui.FormsPath, "workspace", workspace), posted))
}
