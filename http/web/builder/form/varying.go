package form

import (
	"strconv"

	"github.com/a-h/templ"
	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/http/web/ui"
)

// VaryingFlag is a Flag whose default depends on other controls. When the default changes, the box takes the new default.
type VaryingFlag Flag

// drawnWith names the hidden control that holds the default with which the box was drawn.
func (g VaryingFlag) drawnWith() string { return g.Name + "~default" }

func (g VaryingFlag) fill(f Form, from gjson.Result) { Flag(g).fill(f, from) }

func (g VaryingFlag) read(f Form, into Object) error {
	g.follow(f)
	return Flag(g).read(f, into)
}

// View draws the controls.
func (g VaryingFlag) View(f Form) templ.Component {
	g.follow(f)
	return templ.Join(Flag(g).View(f), ui.Hidden(f.path(g.drawnWith()), strconv.FormatBool(g.Default)))
}

func (g VaryingFlag) follow(f Form) {
	if f.Get(g.drawnWith()) == strconv.FormatBool(!g.Default) {
		f.set(g.drawnWith())
		f.set(g.Name)
		Flag(g).fill(f, gjson.Result{})
	}
}
