package ui

import (
	"embed"
	"fmt"
	"hash/crc32"
	"io/fs"
	"path"

	"github.com/gofiber/fiber/v2"
)

//go:embed assets
var embedded embed.FS

var (
	plainAssets   = NewAssets(embedded, "assets/onset.css", "assets/plain.css")
	consoleAssets = NewAssets(embedded, "assets/onset.css", "assets/layout.css", "assets/components.css", "assets/icon.svg",
		"assets/vendor/htmx-2.0.11.js", "assets/vendor/idiomorph-0.8.0.js", "assets/times.js", "assets/actions.js", "assets/keep.js", "assets/progress.js", "assets/live.js", "assets/search.js")
)

// Assets are the stylesheets and scripts that a page loads, in order.
type Assets struct{ files []asset }

type asset struct {
	path    string
	url     string // changes with the content, so that browsers can cache the file
	content []byte
}

// NewAssets reads embedded files. Each file is served under /assets by its base name, which must be unique.
func NewAssets(from fs.FS, names ...string) *Assets {
	assets := &Assets{}
	for _, name := range names {
		content, err := fs.ReadFile(from, name)
		if err != nil {
			panic(err)
		}
		served := "/assets/" + path.Base(name)
		assets.files = append(assets.files, asset{served, fmt.Sprintf("%s?v=%08x", served, crc32.ChecksumIEEE(content)), content})
	}
	return assets
}

// Serve adds the routes of assets.
func (s *Site) Serve(assets *Assets) {
	for _, file := range assets.files {
		s.router.Get(file.path, file.send)
	}
}

func (a asset) extension() string { return path.Ext(a.path) }

func (a asset) send(c *fiber.Ctx) error {
	c.Type(a.extension(), "utf-8")
	c.Set(fiber.HeaderXContentTypeOptions, "nosniff")
	if c.OriginalURL() == a.url { // A page from a node of another version may ask for other content.
		c.Set(fiber.HeaderCacheControl, "public, max-age=31536000, immutable")
	}
	return c.Send(a.content)
}
