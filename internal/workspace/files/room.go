package files

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/errand/errand/errandtype"
)

// DefaultBytesInFlight is the default of Limits.BytesInFlight.
const DefaultBytesInFlight = 384 << 20

// patience is how long a caller who can try again waits for room.
const patience = 10 * time.Second

// Rooms divide the bytes that a process may hold between the stages that a file
// goes through. Whoever holds room in one stage waits only for a later one, so
// the stages cannot deadlock, and a flood of uploads does not stop turns.
type Rooms struct {
	Arriving *Room // uploads and downloads that a channel is reading
	Reading  *Room // files that a reader has, and images that are being scaled
	Showing  *Room // files on their way to a model
	Storing  *Room // the copies that a bucket's client makes; the store bounds its own
}

// NewRooms divides a number of bytes.
func NewRooms(bytes int) Rooms {
	return Rooms{Arriving: newRoom(bytes / 4), Reading: newRoom(bytes / 4), Showing: newRoom(bytes / 3), Storing: newRoom(bytes / 6)}
}

// A Room bounds the bytes that its callers hold together. They are served in
// order, but an eighth is kept for small requests, which so never queue behind
// large ones. A request for more than the rest takes all of the rest.
type Room struct {
	main, side         *semaphore.Weighted
	mainSize, sideSize int
}

// newRoom returns a room of a number of bytes.
func newRoom(bytes int) *Room {
	side := bytes / 8
	main := max(bytes-side, 1)
	return &Room{semaphore.NewWeighted(int64(main)), semaphore.NewWeighted(int64(side)), main, side}
}

// Wait takes room for as long as ctx lets it wait. release may be called more than once.
func (r *Room) Wait(ctx context.Context, bytes int) (release func(), err error) {
	if bytes <= 0 {
		return func() {}, nil
	}
	from, n := r.main, int64(min(bytes, r.mainSize))
	if bytes <= r.sideSize/4 {
		from = r.side
	}
	switch {
	case from.TryAcquire(n):
	case r.main.TryAcquire(n):
		from = r.main
	default:
		if err := from.Acquire(ctx, n); err != nil {
			return nil, err
		}
	}
	return sync.OnceFunc(func() { from.Release(n) }), nil
}

// Take is Wait for a short while, after which it returns ErrBusy.
func (r *Room) Take(ctx context.Context, bytes int) (release func(), err error) {
	short, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	release, err = r.Wait(short, bytes)
	if err != nil && ctx.Err() == nil {
		return nil, errandtype.ErrBusy
	}
	return release, err
}
