package web

import (
	_ "embed"
	"fmt"
	"hash/crc32"

	"github.com/gofiber/fiber/v2"
)

const stylesheetPath = "/assets/onset.css"

//go:embed assets/onset.css
var stylesheet []byte

// stylesheetURL changes with the content, so a browser may keep what it got.
var stylesheetURL = fmt.Sprintf("%s?v=%08x", stylesheetPath, crc32.ChecksumIEEE(stylesheet))

func sendStylesheet(c *fiber.Ctx) error {
	c.Set(fiber.HeaderContentType, "text/css; charset=utf-8")
	c.Set(fiber.HeaderXContentTypeOptions, "nosniff")
	if c.OriginalURL() == stylesheetURL { // another node, of another version, may have named another
		c.Set(fiber.HeaderCacheControl, "public, max-age=31536000, immutable")
	}
	return c.Send(stylesheet)
}
