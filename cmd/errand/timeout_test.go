package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

// pipes is a listener without a network, which a fake clock needs.
type pipes chan net.Conn

func (p pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}
func (p pipes) Close() error   { close(p); return nil }
func (p pipes) Addr() net.Addr { return &net.TCPAddr{} }

func (p pipes) send(request string) net.Conn {
	client, server := net.Pipe()
	p <- server
	_, _ = io.WriteString(client, request) // a failure shows in what is read
	return client
}

func TestTimeoutsCutStalledRequestsButNoStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			select {
			case <-time.After(24 * time.Hour):
				fmt.Fprintln(w, "data: a day later")
			case <-r.Context().Done():
			}
		}), newLogger(t.Output()))
		listener := make(pipes)
		go server.Serve(listener) //nolint:errcheck // Close ends it
		defer server.Close()

		readUntil(t, listener.send("GET / HTTP/1.1\r\nHost: a\r\n\r\n"), "a day later")

		began := time.Now()
		_, err := io.ReadAll(listener.send("GET / HTTP/1.1\r\n"))
		if waited := time.Since(began); err != nil || waited > time.Minute {
			t.Errorf("half a request was kept for %v (%v)", waited, err)
		}
	})
}
