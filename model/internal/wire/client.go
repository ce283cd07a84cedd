package wire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/errand/errand/model"
)

const (
	firstByteWait = 5 * time.Minute
	nextByteWait  = 2 * time.Minute
	maxDuration   = 20 * time.Minute // ends a stream of nothing but keep-alives
	maxRedirects  = 5

	// WriteBuffer is how much of a request goes out in one write.
	WriteBuffer = 16 << 10

	// MaxResponse bounds a response's body. A stream spends about 300 bytes on
	// each token.
	MaxResponse = 128 << 20
)

// Large buffers save a system call on most requests, but would be half of
// the memory of thousands of slow ones. So only the first requests in flight
// use the pool that has them.
const maxRoomy = 256

var (
	roomy, lean = pool(WriteBuffer, 4<<10), pool(1<<10, 1<<10)
	inFlight    atomic.Int64
)

func pool(writeBuffer, readBuffer int) *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		ForceAttemptHTTP2:   true,
		DisableCompression:  true, // answers are small, and a compressed stream may be held back
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		MaxIdleConnsPerHost: 4096,
		IdleConnTimeout:     90 * time.Second,
		WriteBufferSize:     writeBuffer,
		ReadBufferSize:      readBuffer,
	}
}

// stayOnHost follows a redirect only if it repeats the request to the same
// server, since net/http would hand a key in a custom header to any other.
func stayOnHost(next *http.Request, via []*http.Request) error {
	first := via[0]
	if len(via) > maxRedirects || next.Method != first.Method || next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host {
		return &model.Error{
			Class:   model.Invalid,
			Status:  next.Response.StatusCode,
			Message: fmt.Sprintf("redirected to %s://%s%s: check the base URL", next.URL.Scheme, next.URL.Host, next.URL.Path),
			Setup:   true,
		}
	}
	return nil
}

// Client returns a copy of base whose requests fail with a [*model.Error] when
// the response stalls or outgrows [MaxResponse]. A nil base means the pool of
// connections that all providers share. A stall of 0 allows 5 minutes until the
// body's first byte, and 2 minutes between bytes.
func Client(base *http.Client, stall time.Duration) *http.Client {
	var client http.Client
	if base != nil {
		client = *base
		if client.Transport == nil {
			client.Transport = http.DefaultTransport
		}
	}
	if client.CheckRedirect == nil {
		client.CheckRedirect = stayOnHost
	}
	client.Transport = &watchdog{client.Transport, cmp.Or(stall, firstByteWait), cmp.Or(stall, nextByteWait)}
	return &client
}

type watchdog struct {
	transport   http.RoundTripper // nil for the shared pools
	first, next time.Duration
}

var (
	errStalled  = &model.Error{Class: model.Unavailable, Message: "the response stalled"}
	errTooLarge = &model.Error{Class: model.Invalid, Message: fmt.Sprintf("the response is larger than %d MB", MaxResponse>>20)}
)

func (w *watchdog) RoundTrip(req *http.Request) (*http.Response, error) {
	body := &watchedBody{patience: w.next, deadline: time.Now().Add(maxDuration)}
	body.ctx, body.cancel = context.WithCancelCause(req.Context())
	body.timer = time.AfterFunc(w.first, func() { body.cancel(errStalled) })
	transport := w.transport
	if load := inFlight.Add(1); transport == nil && load <= maxRoomy {
		transport = roomy
	} else if transport == nil {
		transport = lean
	}
	resp, err := transport.RoundTrip(req.WithContext(body.ctx))
	if err != nil {
		defer body.release()
		return nil, body.explain(err)
	}
	body.ReadCloser, resp.Body = resp.Body, body
	return resp, nil
}

type watchedBody struct {
	io.ReadCloser
	ctx      context.Context
	cancel   context.CancelCauseFunc
	timer    *time.Timer
	patience time.Duration
	deadline time.Time
	size     int
	released atomic.Bool
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.size += n
	if b.size > MaxResponse {
		return 0, errTooLarge
	}
	if err == nil {
		b.timer.Reset(min(b.patience, time.Until(b.deadline)))
	} else if !errors.Is(err, io.EOF) {
		err = b.explain(err)
	}
	return n, err
}

func (b *watchedBody) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}

func (b *watchedBody) release() {
	if !b.released.Swap(true) {
		inFlight.Add(-1)
	}
	b.timer.Stop()
	b.cancel(nil)
}

// explain keeps a stall from looking like the caller's own cancellation.
func (b *watchedBody) explain(err error) error {
	if errors.Is(context.Cause(b.ctx), errStalled) {
		return errStalled
	}
	return err
}
