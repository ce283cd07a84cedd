package files

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/errand/errand/errandtype"
)

func TestARoomHoldsNoMoreThanItsSizeAndServesAll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		room := newRoom(800)
		var held atomic.Int64
		var callers sync.WaitGroup
		for i := range 500 {
			callers.Go(func() {
				size := 1 + i*i%(20+i%2*600)
				release, _ := room.Wait(t.Context(), size)
				if now := held.Add(int64(size)); now > 800 {
					t.Errorf("%d bytes are held, want at most 800", now)
				}
				time.Sleep(time.Second)
				held.Add(-int64(size))
				release()
				release()
			})
		}
		callers.Wait()
	})
}

func TestAHugeRequestPassesAloneAndSmallOnesPassIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		room, ctx := newRoom(800), t.Context()
		release, err := room.Take(ctx, 5000)
		if err != nil {
			t.Fatalf("a request for more than the room got %v, want it to pass", err)
		}
		defer release()
		var large error
		go func() { _, large = room.Take(ctx, 300) }()
		synctest.Wait()
		began := time.Now()
		if _, err := room.Take(ctx, 10); err != nil || time.Since(began) > 0 {
			t.Errorf("a small request got %v after %v, want room at once", err, time.Since(began))
		}
		time.Sleep(patience)
		synctest.Wait()
		if !errors.Is(large, errandtype.ErrBusy) {
			t.Errorf("a large request got %v, want ErrBusy", large)
		}
	})
}
