// Package channeltest holds what the tests of the channels share: parts for a
// service's stand-in, and an agent to run against it.
package channeltest

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"
)

// Queues holds named queues of what a stand-in has seen. The zero value is ready.
type Queues[T any] struct{ queues sync.Map }

func (q *Queues[T]) queue(name string) chan T {
	queue, ok := q.queues.Load(name)
	if !ok {
		queue, _ = q.queues.LoadOrStore(name, make(chan T, 1000))
	}
	return queue.(chan T)
}

// Push adds to a queue, unless nobody reads it and it has filled up.
func (q *Queues[T]) Push(name string, item T) {
	select {
	case q.queue(name) <- item:
	default:
	}
}

// Len counts the items that have not been taken.
func (q *Queues[T]) Len(name string) int { return len(q.queue(name)) }

// Next waits for a queue's next item.
func (q *Queues[T]) Next(t testing.TB, name string) (item T) {
	t.Helper()
	select {
	case item = <-q.queue(name):
	case <-time.After(30 * time.Second):
		t.Fatalf("still waiting for %q", name)
	}
	return item
}

// Faults makes a stand-in misbehave. The zero value is ready.
type Faults struct{ faults Queues[http.HandlerFunc] }

// Fail has the next calls of a method answered by handlers. A nil one lets its call through.
func (f *Faults) Fail(method string, handlers ...http.HandlerFunc) {
	for _, handler := range handlers {
		f.faults.Push(method, handler)
	}
}

// Strike reports whether a fault has answered the request.
func (f *Faults) Strike(method string, w http.ResponseWriter, r *http.Request) bool {
	select {
	case handler := <-f.faults.queue(method):
		if handler != nil {
			handler(w, r)
		}
		return handler != nil
	default:
		return false
	}
}

// Rates counts calls in sliding windows. The zero value is ready.
type Rates struct {
	mu    sync.Mutex
	calls map[string][]time.Time
}

// Count adds a call, and fails if the key has had more than limit within window.
func (r *Rates) Count(key string, limit int, window time.Duration) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.calls == nil {
		r.calls = map[string][]time.Time{}
	}
	earlier := r.calls[key]
	r.calls[key] = append(earlier, time.Now())
	if len(earlier) >= limit && time.Since(earlier[len(earlier)-limit]) < window {
		return fmt.Errorf("more than %d calls for %q in %v", limit, key, window)
	}
	return nil
}

// PNG is the start of an image, which is enough to tell its type.
const PNG = "\x89PNG\r\n\x1a\n"

// ServeFile serves the files that users send: "image", "notes", and "huge",
// which is over the limit of the agents that [Start] makes.
func ServeFile(w http.ResponseWriter, r *http.Request, name string) {
	content, ok := map[string]string{"image": PNG, "notes": "buy milk", "huge": strings.Repeat("x", 2*fileBytes)}[name]
	if !ok {
		http.NotFound(w, r)
		return
	}
	_, _ = io.WriteString(w, content)
}

// ReadUpload returns a form's file as "name: content".
func ReadUpload(r *http.Request, field string) (string, error) {
	file, header, err := r.FormFile(field)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if header.Size == 0 {
		return "", errors.New("the file is empty")
	}
	content, err := io.ReadAll(file)
	return header.Filename + ": " + string(content), err
}
