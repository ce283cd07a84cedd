package gateway

import (
	"bytes"
	"io"
	"net/http"

	"github.com/errand/errand/model/internal/wire"
)

// A body is one request's JSON, and memory that a later request can use again.
type body struct {
	ends   []byte   // what comes before and after the messages
	pieces [][]byte // the whole request, in order; most are the messages' slots
	whole  []byte   // the pieces joined, if they are few enough bytes
}

// attach makes b the body of req.
func (b *body) attach(req *http.Request) {
	for _, piece := range b.pieces {
		req.ContentLength += int64(len(piece))
	}
	if req.ContentLength <= wire.WriteBuffer { // net/http sends a bytes.Reader with the header, in one write
		if size := int(req.ContentLength); cap(b.whole) < size {
			b.whole = make([]byte, min(2*size, wire.WriteBuffer)) // conversations grow
		}
		b.whole = b.whole[:0]
		for _, piece := range b.pieces {
			b.whole = append(b.whole, piece...)
		}
		whole := b.whole
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(whole)), nil }
	} else {
		pieces := b.pieces
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(&joined{rest: pieces}), nil }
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
