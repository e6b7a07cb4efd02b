package web

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"

	"github.com/gofiber/fiber/v2"
)

//go:embed templates
var templates embed.FS

// view is a template inside the layout, which shows a T.
type view[T any] struct{ template *template.Template }

func newView[T any](files ...string) view[T] {
	t := template.Must(template.ParseFS(templates, "templates/layout.html"))
	for _, file := range files {
		template.Must(t.ParseFS(templates, "templates/"+file))
	}
	return view[T]{t}
}

// layout is what a template is given.
type layout[T any] struct {
	Title      string
	Prefix     string // of every path
	Stylesheet string
	Account    *account
	Page       T
}

// show sends the whole page or nothing, with the status that the reply has by now.
func (v view[T]) show(r *request, title string, page T) error {
	var html bytes.Buffer
	if err := v.template.Execute(&html, layout[T]{title, r.site.prefix, stylesheetURL, r.account, page}); err != nil {
		return fmt.Errorf("render a page: %w", err)
	}
	r.http.Set(fiber.HeaderContentType, fiber.MIMETextHTMLCharsetUTF8)
	return r.http.Send(html.Bytes())
}
