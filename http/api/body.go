package api

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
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
	plain, err := decompressed(stream, c.Get(fiber.HeaderContentEncoding))
	if err != nil {
		return nil, err
	}
	body := bytes.NewBuffer(make([]byte, 0, min(max(length, 0), 4<<20)+bytes.MinRead))
	if _, err := body.ReadFrom(io.TeeReader(io.LimitReader(plain, int64(limit)+1), portion)); errors.Is(err, handlers.ErrOverloaded) {
		return nil, err
	} else if err != nil {
		return nil, refusal.ErrMalformed.Because("the body could not be read to its end: %v", err)
	} else if body.Len() > limit {
		return nil, tooLarge(limit)
	} else if plain == stream && body.Len() < length {
		return nil, refusal.ErrMalformed.Because("the body ended after %d of the %d bytes that were announced", body.Len(), length)
	}
	c.Locals(bodyRead, true)
	return body.Bytes(), nil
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

// finishBody reads off what a refused request left unread, within bounds, as a
// client that is still sending would otherwise get a reset and not the reason.
func finishBody(c *fiber.Ctx) error {
	defer func() {
		stream := c.Context().RequestBodyStream()
		if stream == nil || c.Request().Header.ContentLength() == 0 || c.Locals(bodyRead) != nil {
			return
		}
		_ = c.Context().Conn().SetReadDeadline(time.Now().Add(2 * time.Second))
		_, _ = io.CopyN(io.Discard, stream, 4*MaxBody)
		c.Context().SetConnectionClose()
	}()
	return c.Next()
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
