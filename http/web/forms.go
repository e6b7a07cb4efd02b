package web

import (
	"cmp"
	"math"
	"net/url"
	"slices"
	"strings"

	"github.com/onset-engine/onset/domain"
	"github.com/onset-engine/onset/handlers"
	"github.com/onset-engine/onset/projections/paging"
)

var formsView = newView[[]listedForm]("forms.html")

type listedForm struct{ Title, Name, Path string }

func membersFormPath(name string) string { return handlers.MemberFormPath + url.PathEscape(name) }

func listForms(r *request) error {
	call, err := r.admit(domain.MayUse)
	if err != nil {
		return err
	}
	forms, err := call.Forms(paging.Query{Before: math.MaxInt64, Limit: math.MaxInt32})
	if err != nil {
		return err
	}
	var listed []listedForm
	for _, f := range forms.Items {
		listed = append(listed, listedForm{f.Title, f.Name, membersFormPath(f.Name)})
	}
	slices.SortFunc(listed, func(a, b listedForm) int {
		return cmp.Or(cmp.Compare(strings.ToLower(a.Title), strings.ToLower(b.Title)), cmp.Compare(a.Name, b.Name))
	})
	return formsView.show(r, "Forms", listed)
}
