package deliver

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/queue"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/store/codec"
)

// A Stuck letter has failed at least once, or waits behind one that has. Its
// Content is not loaded. Of a damaged letter only the Key is known.
type Stuck struct {
	Letter
	Since    time.Time // when it was queued
	Next     time.Time // its next attempt, if one is set
	Attempts int
	Failure  string
	GivenUp  bool
	Ended    time.Time // when it was given up; zero if format 1 recorded that
}

func stuckOf(item queue.Item) Stuck {
	s := Stuck{Since: item.Created, Attempts: item.Attempts, Failure: item.Note}
	if item.Attempts > 0 {
		s.Next = item.Due
	}
	s.read(item.ID, item.Payload)
	return s
}

func (s *Stuck) read(key string, payload []byte) {
	if codec.Decode(payload, &s.Letter) != nil {
		s.Letter = Letter{}
	}
	s.Key = key
}

// Stuck returns up to max letters that are failing or were given up, whose key is above after, by key.
func (o *Outbox) Stuck(ctx context.Context, after string, max int) ([]Stuck, error) {
	stuck, err := o.givenUp(ctx, `id > $1 ORDER BY id LIMIT $2`, after, max)
	if err != nil {
		return nil, err
	}
	failing, err := o.Lanes.Failing(ctx, queue.Outbox, after, max+1)
	for _, item := range failing {
		if item.ID != after {
			stuck = append(stuck, stuckOf(item))
		}
	}
	slices.SortFunc(stuck, func(a, b Stuck) int { return strings.Compare(a.Key, b.Key) })
	return stuck[:min(len(stuck), max)], err
}

// Behind returns, in order, up to max of the letters that wait for a failing one.
func (o *Outbox) Behind(ctx context.Context, key string, max int) (behind []Stuck, err error) {
	first, err := o.failing(ctx, key)
	if first == nil {
		return nil, err
	}
	items, err := o.Lanes.ItemsAfter(ctx, first.Lane, first.Seq, max)
	for _, item := range items {
		behind = append(behind, stuckOf(item))
	}
	return behind, err
}

func (o *Outbox) failing(ctx context.Context, key string) (*queue.Item, error) {
	items, err := o.Lanes.Failing(ctx, queue.Outbox, key, 1)
	if len(items) == 0 || items[0].ID != key || err != nil {
		return nil, err
	}
	return &items[0], nil
}

func (o *Outbox) givenUp(ctx context.Context, where string, args ...any) ([]Stuck, error) {
	return store.List(ctx, o.Store, func(s *Stuck, r store.Row) error {
		var key string
		var at, ended int64
		var payload []byte
		err := r.Scan(&key, &at, &ended, &s.Attempts, &s.Failure, &payload)
		s.Since, s.GivenUp = time.UnixMilli(at), true
		if ended != 0 {
			s.Ended = time.UnixMilli(ended)
		}
		s.read(key, payload)
		return err
	}, `SELECT id, at, ended, attempts, note, payload FROM errand.undelivered WHERE `+where, args...)
}

// Retry has a stuck letter attempted now. One that was given up joins the end of its chat's letters.
func (o *Outbox) Retry(ctx context.Context, key string) error {
	item, err := o.failing(ctx, key)
	if err != nil {
		return err
	}
	if item != nil {
		w := &store.Write{Workspace: item.Workspace}
		o.Lanes.Hasten(w, item, errandtype.ErrNoDelivery)
		return o.Store.Commit(ctx, w)
	}
	letter := &Letter{Key: key}
	var payload []byte
	found, err := o.Store.Get(ctx, store.Select(`SELECT payload, data FROM errand.undelivered WHERE id = $1`, key).To(&payload, &letter.Content))
	if !found {
		return cmp.Or(err, errandtype.ErrNoDelivery)
	}
	if err := codec.Decode(payload, letter); err != nil {
		return err
	}
	w := &store.Write{Workspace: letter.To.Workspace()}
	w.Require(errandtype.ErrNoDelivery, `DELETE FROM errand.undelivered WHERE id = $1`, key)
	o.push(w, letter)
	return o.Store.Commit(ctx, w)
}

// Drop deletes a stuck letter, which is then never attempted again. It fails with
// ErrSending while an attempt may be under way.
func (o *Outbox) Drop(ctx context.Context, key string) error {
	item, err := o.failing(ctx, key)
	if err != nil {
		return err
	}
	w := &store.Write{}
	if item == nil {
		w.Require(errandtype.ErrNoDelivery, `DELETE FROM errand.undelivered WHERE id = $1`, key)
	} else {
		w.Workspace = item.Workspace
		o.Lanes.Withdraw(w, item, errandtype.ErrNoDelivery)
	}
	err = o.Store.Commit(ctx, w)
	if errors.Is(err, queue.ErrOwned) {
		return errandtype.ErrSending
	}
	return err
}
