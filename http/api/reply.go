package api

import (
	"bufio"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/gofiber/fiber/v2"
	"github.com/valyala/fasthttp"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/eventstore/block"
	"github.com/onset-engine/onset/eventstore/panics"
	"github.com/onset-engine/onset/handlers/audit"
	"github.com/onset-engine/onset/handlers/records"
)

// Replies of up to smallReply bytes are not counted, so that small requests are served however much memory other
// requests hold.
const smallReply = 64 << 10

var errTooManyReplies = records.ErrOverloaded.Because("too many large replies are being read; wait and try again, with fewer at a time")

func (x *exchange) openReply() *reservation {
	x.reply = reservation{budget: &x.server.replies, workspace: x.workspace, conn: x.conn}
	return &x.reply
}

// budgetReply counts a large reply against the budget until the client has read it. If the budget is full, it drops
// the reply to a GET, because the client can simply ask again.
func budgetReply(c *fiber.Ctx) error {
	err := c.Next()
	x := exchangeOf(c)
	if err != nil || x.reply.budget != nil || x.response.IsBodyStream() {
		return err
	}
	switch size := len(x.response.Body()); {
	case size <= smallReply, c.Method() == fiber.MethodHead:
	case c.Method() != fiber.MethodGet:
		x.openReply().force(size)
	case !x.openReply().grow(size, 0):
		x.response.ReleaseBody(0)
		x.response.Header.Reset()
		return errTooManyReplies
	}
	return nil
}

// reserveReply waits for memory for a reply, before the reply is encoded.
func reserveReply(c *fiber.Ctx, size int, wait time.Duration) error {
	switch {
	case size <= smallReply:
	case !exchangeOf(c).openReply().grow(size, wait):
		return errTooManyReplies
	case size > keptBuffer:
		c.Response().SwapBody(make([]byte, 0, size))
	}
	return nil
}

// ReserveExport reserves the memory that an export holds while it is streamed. Call it before the export is recorded.
func ReserveExport(c *fiber.Ctx) error {
	if !exchangeOf(c).openReply().grow(audit.ExportMemory, reserveTimeout) {
		return errTooManyReplies
	}
	return nil
}

// Stream sends a reply as it is written. It closes the connection if writing fails, so that no client mistakes a
// partial reply for a complete one. If the cause is a damaged log, it first sends the problem as a last line.
func Stream(c *fiber.Ctx, write func(*bufio.Writer) error) {
	x := exchangeOf(c)
	s, route, body := x.server, c.Route().Path, &streamedBody{conn: x.conn}
	s.inFlight.Add(1)
	x.streaming = true
	body.ReadCloser = fasthttp.NewStreamReader(func(w *bufio.Writer) {
		defer s.inFlight.Add(-1)
		defer x.upload.release()
		err := panics.Catch(func() error { return write(w) })
		if err == nil {
			return
		}
		if body.failed.Store(true); errors.Is(err, block.ErrDamaged) {
			_, _ = w.Write(append(data.Encode(problemOf(err)), '\n'))
		}
		if panics.Is(err) || errors.Is(err, block.ErrDamaged) {
			s.log.Error("a streamed reply failed", "route", route, "error", err)
		} else {
			s.log.Warn("a streamed reply broke off", "route", route, "error", err)
		}
	})
	c.Context().SetBodyStream(body, -1)
}

// streamedBody closes the connection in place of ending a reply that has failed. All that was written has been sent by then.
type streamedBody struct {
	io.ReadCloser
	conn   io.Closer
	failed atomic.Bool
}

func (b *streamedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && b.failed.Load() {
		_ = b.conn.Close()
	}
	return n, err
}
