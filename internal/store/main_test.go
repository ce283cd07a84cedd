package store_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/errand/errand/internal/store"
)

var errTaken = errors.New("the key is taken")

const (
	insert      = `INSERT INTO errand.state (key, version, expires, value) VALUES ($1, 0, 0, $2)`
	insertIfNew = insert + ` ON CONFLICT (key) DO NOTHING`
)

func open(t testing.TB, backend store.Backend) *store.Store {
	t.Helper()
	s := store.New()
	if err := s.Open(context.Background(), backend, slog.New(slog.DiscardHandler)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Errorf("closing: %v", err)
		}
	})
	return s
}

func put(key string, size int) *store.Write {
	w := new(store.Write)
	w.Exec(insert, []byte(key), make([]byte, size))
	return w
}

func keys(t testing.TB, s *store.Store) []string {
	t.Helper()
	all, err := store.List(context.Background(), s, store.Column[string], `SELECT key FROM errand.state ORDER BY key`)
	if err != nil {
		t.Fatal(err)
	}
	return all
}

// A turnstile stands before a driver, with one writer. It holds batches back while it is shut.
type turnstile struct {
	store.Backend
	store.Driver
	entered chan [][]any // every batch, as the arguments of each write's first statement
	opened  chan struct{}
	lose    atomic.Bool // the answers to commits
}

func shut(backend store.Backend) *turnstile {
	return &turnstile{Backend: backend, entered: make(chan [][]any, 1000), opened: make(chan struct{})}
}

func (g *turnstile) Open(ctx context.Context, logger *slog.Logger) (*store.Database, error) {
	db, err := g.Backend.Open(ctx, logger)
	if err == nil {
		g.Driver, db.Driver, db.Writers = db.Driver, g, 1
	}
	return db, err
}

func (g *turnstile) Commit(batch []*store.Write) error {
	opened := g.opened
	var copied [][]any
	for _, w := range batch {
		copied = append(copied, slices.Clone(w.Statements[0].Args))
	}
	g.entered <- copied
	<-opened
	err := g.Driver.Commit(batch)
	if g.lose.Load() {
		return io.ErrUnexpectedEOF
	}
	return err
}

// inLine is a context that tells when a Commit has begun to wait.
type inLine struct {
	context.Context
	waits chan struct{}
}

func (c inLine) Done() <-chan struct{} {
	c.waits <- struct{}{}
	return nil
}

// together lines the writes up behind another, so that they make one batch, and returns their errors.
func together(s *store.Store, g *turnstile, writes []*store.Write) []error {
	g.opened = make(chan struct{})
	var writing sync.WaitGroup
	writing.Go(func() { _ = s.Exec(context.Background(), `SELECT 1`) })
	<-g.entered
	ctx, outcomes := inLine{context.Background(), make(chan struct{})}, make([]error, len(writes))
	for i, w := range writes {
		writing.Go(func() { outcomes[i] = s.Commit(ctx, w) })
		<-ctx.waits
	}
	close(g.opened)
	writing.Wait()
	if batch := <-g.entered; len(batch) != len(writes) {
		panic(fmt.Sprintf("the batch has %d of %d writes", len(batch), len(writes)))
	}
	return outcomes
}
