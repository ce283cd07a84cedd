// Package store is the one way to the database. It gathers concurrent writes
// into shared transactions, called batches, so that many conversations pay for
// one sync. Each write of a batch still succeeds or fails by itself.
package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/errand/errand/errandtype"
)

const (
	// lazyWait is the longest that a lazy write waits for company.
	lazyWait = 2 * time.Millisecond
	// lastChance is how long a caller whose context has ended still waits for a
	// write that is under way. On a healthy database that spares it any doubt.
	lastChance = 100 * time.Millisecond
	// closingTime is how long after a shutdown's deadline the database is still used.
	closingTime = time.Second
)

// ErrRefused marks a write that would fail in the same way every time.
var ErrRefused = errandtype.ErrRefused

// A Store reads from and writes to an open database.
type Store struct {
	*Database
	// OnDoubt, if set before the first write, is called soon after any write that
	// may have been committed without its After functions running. It must not block.
	OnDoubt func()

	small, large *line
	writers      sync.WaitGroup
	doubted      atomic.Bool // a call of OnDoubt is on its way
	full         atomic.Bool // a write found no room, and no check has found any since
}

// New returns a store that is of no use until it is opened.
func New() *Store { return &Store{small: newLine(), large: newLine()} }

// Open opens the database, and starts its writers.
func (s *Store) Open(ctx context.Context, backend Backend, logger *slog.Logger) error {
	database, err := backend.Open(ctx, logger)
	if err != nil {
		return err
	}
	s.Database = database
	for range s.Writers {
		s.writers.Go(s.writeSmall)
	}
	s.writers.Go(s.writeLarge)
	return nil
}

// Commit returns nil once w is on disk. After an unmet requirement, which comes
// back as it was given, after ErrRefused, and after the bare error of ctx,
// nothing is written. After ErrUnavailable the outcome is unknown.
//
// If ctx ends while w is under way, the error is both ctx's and ErrUnavailable.
// Then w is abandoned: it reports nothing more, and cannot be committed again.
func (s *Store) Commit(ctx context.Context, w *Write) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := w.begin(); err != nil {
		return err
	}
	line := s.small
	if w.size >= largeWrite {
		line = s.large
	}
	lazy := w.Lazy
	if !line.join(w) {
		return errandtype.ErrClosed
	}
	if lazy {
		defer time.AfterFunc(lazyWait, line.hurry).Stop()
	}

	select {
	case err := <-w.done:
		return err
	case <-ctx.Done():
	}
	if line.leave(w) {
		return ctx.Err()
	}
	select {
	case err := <-w.done:
		return err
	case <-time.After(lastChance):
	}
	if w.abandon() {
		return unavailable(ctx.Err())
	}
	return <-w.done
}

// Exec commits one statement.
func (s *Store) Exec(ctx context.Context, sql string, args ...any) error {
	return s.Commit(ctx, &Write{Statements: []Statement{{SQL: sql, Args: args}}})
}

// Check returns an error unless the store takes a write now. A database can
// well be read while it is full, read-only, or waiting for a replica.
func (s *Store) Check(ctx context.Context) error {
	var padding []byte
	wasFull := s.full.Load()
	if wasFull {
		padding = make([]byte, largeWrite/2) // a tiny write fits in the last gap of a full disk
	}
	key := []byte("errand/health/" + rand.Text())
	w := new(Write)
	w.Exec(`INSERT INTO errand.state (key, version, expires, value) VALUES ($1, 0, 0, $2)`, key, padding)
	w.Exec(`DELETE FROM errand.state WHERE key = $1`, key)
	err := s.Commit(ctx, w)
	if err == nil && wasFull {
		s.full.Store(false)
	}
	return err
}

// CutOffAfter bounds a shutdown: a second after ctx ends, whatever still waits
// for the database fails, and so does every later call. stop undoes that.
func (s *Store) CutOffAfter(ctx context.Context) (stop func()) {
	stopped := make(chan struct{})
	unwatch := context.AfterFunc(ctx, func() {
		select {
		case <-time.After(closingTime):
			s.Driver.CutOff()
		case <-stopped:
		}
	})
	return func() {
		unwatch()
		close(stopped)
	}
}

// Close commits what is waiting, and closes the database.
func (s *Store) Close() error {
	s.small.close()
	s.large.close()
	s.writers.Wait()
	return s.Driver.Close()
}

func unavailable(err error) error {
	if err == nil || errors.Is(err, errandtype.ErrClosed) || errors.Is(err, ErrRefused) {
		return err
	}
	return fmt.Errorf("%w: %w", errandtype.ErrUnavailable, err)
}
