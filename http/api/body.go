package api

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/gofiber/fiber/v2"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
	"github.com/onset-engine/onset/handlers/records"
)

// MaxBody is the maximum size of a request's body, both before and after decompression.
const MaxBody = 64 << 20

// ErrUnsupported refuses a body in a form that Onset does not read.
var ErrUnsupported = data.ErrUnsupported

// chunkSize is how much of a body is read and counted at a time. The first chunk is not counted, because it takes
// less memory than its connection does.
const chunkSize = 32 << 10

var chunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

var errTooManyUploads = records.ErrOverloaded.Because("too many large requests are under way; nothing was stored, so wait and try again, with fewer at a time")

// ReadAtMost reads a request's body, up to a limit. Every route that reads its own body must use it. The body counts
// against the budget for senders who have shown no key.
func ReadAtMost(c *fiber.Ctx, limit int) ([]byte, error) {
	x := exchangeOf(c)
	return x.read(c, limit, &x.server.calls)
}

// ReadUpload reads a large body from a sender who has been authenticated.
func ReadUpload(c *fiber.Ctx) ([]byte, error) {
	x := exchangeOf(c)
	return x.read(c, MaxBody, &x.server.requests)
}

// readSigned is ReadAtMost for a body that may have a signature. If the body was compressed, it also returns the bytes
// as they were sent.
func readSigned(c *fiber.Ctx, limit int) (body, compressed []byte, _ error) {
	x, encoding := exchangeOf(c), c.Get(fiber.HeaderContentEncoding)
	if !strings.EqualFold(encoding, "gzip") {
		body, err := ReadAtMost(c, limit)
		return body, nil, err
	}
	compressed, err := x.readEncoded(c, "identity", limit, &x.server.calls)
	if err != nil || compressed == nil {
		return nil, nil, err
	}
	plain, err := decompressed(bytes.NewReader(compressed), encoding)
	if err == nil {
		body, err = x.upload.readAtMost(plain, limit)
	}
	return body, compressed, err
}

func (x *exchange) read(c *fiber.Ctx, limit int, from *budget) ([]byte, error) {
	return x.readEncoded(c, c.Get(fiber.HeaderContentEncoding), limit, from)
}

func (x *exchange) readEncoded(c *fiber.Ctx, encoding string, limit int, from *budget) ([]byte, error) {
	stream, length := c.Context().RequestBodyStream(), c.Request().Header.ContentLength()
	if length > limit {
		return nil, tooLarge(limit)
	} else if stream == nil || length == 0 {
		return nil, nil
	}
	sent := &io.LimitedReader{R: stream, N: int64(limit) + 1} // a gzip stream can go on for ever without producing output
	plain, err := decompressed(sent, encoding)
	if err != nil {
		return nil, err
	}
	x.upload = reservation{budget: from, workspace: x.workspace, conn: x.conn, announced: length}
	body, err := x.upload.readAtMost(plain, limit)
	switch {
	case sent.N == 0:
		return nil, tooLarge(limit)
	case err != nil:
		return nil, err
	case plain == sent && len(body) < length:
		return nil, refusal.ErrMalformed.Because("the body ended after %d of the %d bytes that were announced", len(body), length)
	}
	x.bodyRead = true
	return body, nil
}

func (p *reservation) readAtMost(plain io.Reader, limit int) ([]byte, error) {
	body, err := p.readAll(io.LimitReader(plain, int64(limit)+1))
	switch {
	case errors.Is(err, records.ErrOverloaded):
		return nil, err
	case len(body) > limit:
		return nil, tooLarge(limit)
	case err != nil:
		return nil, refusal.ErrMalformed.Because("the body could not be read to its end: %v", err)
	}
	return body, nil
}

// readAll reads a body. It reserves memory as the data arrives, and not for the announced length.
func (p *reservation) readAll(body io.Reader) ([]byte, error) {
	var parts [][]byte
	defer func() {
		for _, part := range parts {
			chunks.Put((*[chunkSize]byte)(part[:chunkSize]))
		}
	}()
	for {
		chunk := chunks.Get().(*[chunkSize]byte)
		p.conn.awaitClient()
		n, err := fill(chunk[:], body)
		p.conn.resume()
		if parts = append(parts, chunk[:n]); len(parts) > 1 && !p.grow(n, reserveTimeout) {
			p.release() // release at once, so that one of the competing uploads can finish
			return nil, errTooManyUploads
		} else if errors.Is(err, io.EOF) {
			return bytes.Join(parts, nil), nil
		} else if err != nil {
			return nil, err
		}
	}
}

// fill is like io.ReadFull, but lets the caller tell a body that ended from a body that broke off.
func fill(chunk []byte, body io.Reader) (filled int, err error) {
	for n := 0; filled < len(chunk) && err == nil; filled += n {
		n, err = body.Read(chunk[filled:])
	}
	return filled, err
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
	if c.Context().RequestBodyStream() == nil || c.Request().Header.ContentLength() == 0 || exchangeOf(c).bodyRead {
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

// answerAndLinger sends a refusal at once, and then discards incoming data for a short time. Otherwise a client that
// is still sending would see a connection reset, and not the reason.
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

// isConnected reports whether the client is still connected. It peeks at the socket, because fasthttp does not notice
// when a client leaves.
func isConnected(c *fiber.Ctx) bool {
	socket, ok := exchangeOf(c).conn.Conn.(syscall.Conn)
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
