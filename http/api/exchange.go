package api

import (
	"github.com/gofiber/fiber/v2"

	"github.com/onset-engine/onset/domain/event"
)

// keptBuffer is the largest reply buffer that an idle connection keeps.
const keptBuffer = 256 << 10

// exchange holds the resources of one request, from its first byte until its reply has been sent.
type exchange struct {
	server        *Server
	conn          *watchedConn
	response      *fiber.Response
	workspace     event.WorkspaceID // zero until the workspace is known
	upload, reply reservation
	bodyRead      bool
	streaming     bool // a streamed reply may still use the body, and releases it
	freeReplySlot func()
}

type exchangeKey struct{}

func exchangeOf(c *fiber.Ctx) *exchange { return c.Locals(exchangeKey{}).(*exchange) }

// CountFor sets the workspace to which the budgets charge a request.
func CountFor(c *fiber.Ctx, workspace event.WorkspaceID) { exchangeOf(c).workspace = workspace }

func (s *Server) begin(c *fiber.Ctx) error {
	s.inFlight.Add(1)
	defer s.inFlight.Add(-1)
	x := &exchange{server: s, conn: c.Context().Conn().(*watchedConn), response: c.Response()}
	c.Locals(exchangeKey{}, x)
	defer x.handled()
	return c.Next()
}

func (x *exchange) handled() {
	if !x.streaming {
		x.upload.release()
	}
	if x.freeReplySlot != nil {
		x.freeReplySlot()
	}
}

// Close is called by fasthttp once the reply has been sent, or has broken off.
func (x *exchange) Close() error {
	x.response.ReleaseBody(keptBuffer)
	x.reply.release()
	return nil
}
