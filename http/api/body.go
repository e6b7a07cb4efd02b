package api

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"net"
	"strings"
	"syscall"
	"time"

	"github.com/gofiber/fiber/v2"

	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/handlers"
	"github.com/onset-engine/onset/handlers/inbound"
)

// MaxBody bounds a request, also once it is decompressed.
const MaxBody = 64 << 20

// ErrUnsupported refuses a body in a form that Onset does not read.
var ErrUnsupported = inbound.ErrUnsupported

const bodyRead = "onset.body-read"

// ReadAtMost reads a request's body, which every route must do this way.
func ReadAtMost(c *fiber.Ctx, limit int) ([]byte, error) { return readCounted(c, limit, io.Discard) }

// readCounted shows the body to a portion as it comes, which may refuse it.
func readCounted(c *fiber.Ctx, limit int, portion io.Writer) ([]byte, error) {
	stream, length := c.Context().RequestBodyStream(), c.Request().Header.ContentLength()
	if length > limit {
		return nil, tooLarge(limit)
	} else if stream == nil || length == 0 {
		return nil, nil
	}
	sent := &io.LimitedReader{R: stream, N: int64(limit) + 1} // gzip can go on for ever and give nothing
	plain, err := decompressed(sent, c.Get(fiber.HeaderContentEncoding))
	if err != nil {
		return nil, err
	}
	body, err := readAll(io.TeeReader(io.LimitReader(plain, int64(limit)+1), portion), length)
	switch {
	case errors.Is(err, handlers.ErrOverloaded):
		return nil, err
	case len(body) > limit || sent.N == 0:
		return nil, tooLarge(limit)
	case err != nil:
		return nil, refusal.ErrMalformed.Because("the body could not be read to its end: %v", err)
	case plain == sent && len(body) < length:
		return nil, refusal.ErrMalformed.Because("the body ended after %d of the %d bytes that were announced", len(body), length)
	}
	c.Locals(bodyRead, true)
	return body, nil
}

// readAll makes room at once for a body of a usual size, and for a larger one as it comes.
func readAll(body io.Reader, announced int) ([]byte, error) {
	if announced < 0 || announced > 4<<20 {
		return io.ReadAll(body)
	}
	room := bytes.NewBuffer(make([]byte, 0, announced+bytes.MinRead))
	_, err := room.ReadFrom(body)
	return room.Bytes(), err
}

func tooLarge(limit int) error {
	if limit < 1<<20 {
		return refusal.ErrTooLarge.Because("the request is over the limit of %d KiB", limit>>10)
	}
	return refusal.ErrTooLarge.Because("the request is over the limit of %d MiB; send it in parts", limit>>20)
}

func decompressed(stream io.Reader, encoding string) (io.Reader, error) {
	switch strings.ToLower(encoding) {
	case "", "identity":
		return stream, nil
	case "gzip":
		plain, err := gzip.NewReader(stream)
		if err != nil {
			return nil, refusal.ErrMalformed.Because("the body is not gzip, as its Content-Encoding says")
		}
		return plain, nil
	}
	return nil, refusal.Within(fiber.HeaderContentEncoding, ErrUnsupported.Because("send the body plain or as gzip"))
}

// finishBody ends the connection of a request that left its body unread.
func finishBody(c *fiber.Ctx) error {
	err := c.Next()
	if c.Context().RequestBodyStream() == nil || c.Request().Header.ContentLength() == 0 || c.Locals(bodyRead) != nil {
		return err
	}
	if c.Context().SetConnectionClose(); err != nil {
		err = c.App().ErrorHandler(c, err)
	}
	if c.Response().StatusCode() >= fiber.StatusBadRequest {
		answerAndLinger(c)
	}
	return err
}

// answerAndLinger sends a refusal at once, and then reads off what still comes,
// within bounds. A client that is sending would otherwise get a reset and not the reason.
func answerAndLinger(c *fiber.Ctx) {
	conn := c.Context().Conn()
	_ = conn.SetDeadline(time.Now().Add(2 * time.Second))
	_, _ = c.Response().WriteTo(conn)
	c.Context().HijackSetNoResponse(true)
	c.Context().Hijack(func(net.Conn) {
		_ = conn.SetDeadline(time.Now().Add(2 * time.Second))
		_, _ = io.Copy(io.Discard, conn)
	})
}

// isConnected peeks at the socket, as fasthttp does not notice a client leaving.
func isConnected(c *fiber.Ctx) bool {
	socket, ok := c.Context().Conn().(syscall.Conn)
	if !ok {
		return true
	}
	raw, err := socket.SyscallConn()
	connected := false
	if err == nil {
		_ = raw.Control(func(fd uintptr) {
			n, _, err := syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK|syscall.MSG_DONTWAIT)
			connected = n > 0 || errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EINTR)
		})
	}
	return connected
}
