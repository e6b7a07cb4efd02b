package form

import (
	"net/url"
	"strings"

	"github.com/a-h/templ"
	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/http/web/ui"
)

// These hidden controls belong to a remembering part. No member of a definition has a tilde in its name.
const (
	shownCase = "~shown"
	shelf     = "~shelf"
)

// remembering keeps the values of the controls that disappear when a choice changes. They come back with that choice.
type remembering struct {
	Part
	choice func(Form) string
}

// Remembering wraps a part whose controls depend on the named control. The part must be inside a row or a group.
func Remembering(name string, p Part) Part {
	return remembering{p, func(f Form) string { return f.Get(name) }}
}

func (r remembering) fill(f Form, from gjson.Result) {
	r.Part.fill(f, from)
	f.set(shownCase, r.choice(f))
}

func (r remembering) read(f Form, into Object) error {
	r.swap(f)
	return r.Part.read(f, into)
}

func (r remembering) View(f Form) templ.Component {
	r.swap(f)
	return templ.Join(r.Part.View(f), ui.Hidden(f.path(shownCase), r.choice(f)), ui.Hidden(f.path(shelf), f.Get(shelf)))
}

// swap acts if the choice has changed since the form was drawn. It shelves the posted values under the old choice, and
// gives the controls that were not posted their values from the shelf of the new choice.
func (r remembering) swap(f Form) {
	old, chosen := f.Get(shownCase), r.choice(f)
	if !f.Values.Has(f.path(shownCase)) || old == chosen {
		return
	}
	posted := url.Values{}
	for path, values := range f.Values {
		if name, inside := strings.CutPrefix(path, f.prefix); inside && !strings.HasPrefix(name, "~") {
			posted[name] = values
		}
	}
	shelves, _ := url.ParseQuery(f.Get(shelf))
	shelved, _ := url.ParseQuery(shelves.Get(chosen))
	for name, values := range shelved {
		if !posted.Has(name) {
			f.set(name, values...)
		}
	}
	shelves.Del(chosen)
	shelves.Set(old, posted.Encode())
	f.set(shelf, shelves.Encode())
	f.set(shownCase, chosen)
}
