package mcp

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

var errTooLarge = fmt.Errorf("the answer is larger than %d MB", maxResponseBytes>>20)

// An httpLink carries one connection's requests. It adds the credentials, bounds
// the answers, and tells each [attempt] what became of its request.
type httpLink struct {
	sockets  *http.Transport
	endpoint *url.URL
	headers  http.Header
}

func newHTTPLink(s Server, opts Options) *httpLink {
	endpoint, _ := url.Parse(s.URL) // checked
	headers := credentialHeaders(endpoint, s.Headers)
	endpoint.User = nil
	return &httpLink{newSockets(s.Guarded, opts), endpoint, headers}
}

func newSockets(guarded bool, opts Options) *http.Transport {
	dialer := &net.Dialer{Timeout: opts.ConnectTimeout}
	sockets := &http.Transport{
		DialContext:            dialer.DialContext,
		ForceAttemptHTTP2:      true,
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		TLSHandshakeTimeout:    opts.ConnectTimeout,
		IdleConnTimeout:        90 * time.Second,
		MaxIdleConnsPerHost:    32,
		MaxResponseHeaderBytes: 64 << 10,
	}
	if guarded {
		dialer.Control = guard(opts.AllowedNetworks)
	} else {
		sockets.Proxy = http.ProxyFromEnvironment // a proxy would dial past the guard
	}
	return sockets
}

// credentialHeaders returns the given headers, and the endpoint's userinfo as one.
func credentialHeaders(endpoint *url.URL, given map[string]string) http.Header {
	request := http.Request{Header: http.Header{}}
	if user := endpoint.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	for name, value := range given {
		request.Header.Set(name, strings.TrimSpace(value))
	}
	return request.Header
}

func (l *httpLink) transport() sdk.Transport {
	return &sdk.StreamableClientTransport{
		Endpoint:             l.endpoint.String(),
		HTTPClient:           &http.Client{Transport: l},
		DisableStandaloneSSE: true, // connection.listen reads it
		MaxRetries:           2,    // of reading a cut answer, which runs nothing again
		MaxEventSize:         -1,   // boundedBody has the limit
	}
}

// RoundTrip turns a bad answer into an error where it can. That fails one call,
// whereas the SDK, left to find the fault, ends every call on the connection.
func (l *httpLink) RoundTrip(request *http.Request) (*http.Response, error) {
	try := attemptOf(request.Context())
	response, err := l.sockets.RoundTrip(l.authorize(request))
	if err != nil {
		if op, ok := errors.AsType[*net.OpError](err); !ok || op.Op != "dial" {
			try.reached.Store(true)
		}
		return nil, err
	}
	// A call whose answer is being fetched again has run, whatever is said now.
	if challenge := challengeOf(response); challenge != nil && l.isHome(request.URL) && !try.reached.Swap(true) {
		response.Body.Close()
		return nil, challenge
	}
	status, inSession := response.StatusCode, request.Header.Get("Mcp-Session-Id") != ""
	switch {
	case status == http.StatusTemporaryRedirect, status == http.StatusPermanentRedirect:
	case status == http.StatusNotFound && inSession: // expired
	case status == http.StatusBadRequest && inSession:
		try.rejected.Store(true)
	default:
		try.reached.Store(true)
	}

	response.Body = boundedBody{http.MaxBytesReader(nil, response.Body, maxResponseBytes), try}
	if status < 300 && strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		response.Body = &digitKeeper{Closer: response.Body, lines: bufio.NewReader(response.Body)}
		return response, nil
	}
	body, err := io.ReadAll(response.Body)
	response.Body.Close()
	if err != nil {
		return nil, err
	}
	if status >= 400 && !isProtocolError(body) {
		return nil, statusError(request, status)
	}
	response.Body = io.NopCloser(bytes.NewReader(keepDigits(body)))
	return response, nil
}

// authorize returns request with the credentials if it goes to the endpoint's
// origin, and with no trace of them if a redirect has led it elsewhere.
func (l *httpLink) authorize(request *http.Request) *http.Request {
	request = request.Clone(request.Context())
	request.Header.Del("Referer") // holds the endpoint's path and query
	to := request.URL
	if l.isHome(to) {
		for name, values := range l.headers {
			if request.Header[name] == nil { // the protocol's own headers stand
				request.Header[name] = values
			}
		}
	} else if l.endpoint.RawQuery != "" {
		ours, query := l.endpoint.Query(), to.Query()
		for name, values := range query {
			if slices.Equal(values, ours[name]) {
				query.Del(name)
			}
		}
		to.RawQuery = query.Encode()
	}
	return request
}

func (l *httpLink) isHome(to *url.URL) bool {
	return strings.EqualFold(to.Host, l.endpoint.Host) && (to.Scheme == l.endpoint.Scheme || to.Scheme == "https")
}

func isProtocolError(body []byte) bool {
	message, _ := jsonrpc.DecodeMessage(body)
	response, ok := message.(*jsonrpc.Response)
	return ok && response.Error != nil
}

func statusError(request *http.Request, status int) error {
	text := fmt.Sprintf("HTTP %d %s", status, http.StatusText(status))
	switch {
	case request.Response != nil:
		text += " after a redirect; use the address that it leads to"
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		text += "; check the token"
	}
	return errors.New(text)
}

// A boundedBody ends its attempt at the limit, so that the SDK does not ask for
// the rest of the stream.
type boundedBody struct {
	io.ReadCloser
	try *attempt
}

func (b boundedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		b.try.abort(errTooLarge)
		err = errTooLarge
	}
	return n, err
}
