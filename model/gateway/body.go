package gateway

import (
	"bytes"
	"io"
	"net/http"
	"slices"

	"github.com/errand/errand/model/internal/wire"
)

// A body is one request's JSON, and memory that a later request can use again.
type body struct {
	text   []byte   // its start
	pieces [][]byte // the rest, in order; most are the messages' slots
}

// attach makes b the body of req.
func (b *body) attach(req *http.Request) {
	rest := 0
	for _, piece := range b.pieces {
		rest += len(piece)
	}
	req.ContentLength = int64(len(b.text) + rest)
	if req.ContentLength <= wire.WriteBuffer { // net/http sends a bytes.Reader with the header, in one write
		b.text = slices.Grow(b.text, rest)
		for _, piece := range b.pieces {
			b.text = append(b.text, piece...)
		}
		whole := b.text
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(whole)), nil }
	} else {
		long := joined{b.text, b.pieces}
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(new(long)), nil }
		*b = body{} // a server can answer while a long body is still being sent
	}
	req.Body, _ = req.GetBody()
}

// joined reads pieces as one, so that a long history is not copied first.
type joined struct {
	piece []byte
	rest  [][]byte
}

func (j *joined) Read(p []byte) (n int, err error) {
	for n < len(p) {
		if len(j.piece) == 0 {
			if len(j.rest) == 0 {
				return n, io.EOF
			}
			j.piece, j.rest = j.rest[0], j.rest[1:]
		}
		copied := copy(p[n:], j.piece)
		n, j.piece = n+copied, j.piece[copied:]
	}
	return n, nil
}
