package store

import (
	"cmp"
	"errors"
	"runtime"
	"time"

	"github.com/errand/errand/errandtype"
)

const (
	// A write of largeWrite bytes or more is committed alone, and small ones overtake it.
	largeWrite = 1 << 20
	// batchBytes ends a batch, and so bounds its memory and its time.
	batchBytes = 2 << 20
	// maxValue is the largest argument that both databases have the memory for.
	maxValue = 256 << 20
	// maxRest bounds the pause between two large writes.
	maxRest = time.Second
	// doubtWait is how long after a write in doubt OnDoubt is called.
	doubtWait = 100 * time.Millisecond
)

// writeSmall commits batches until the store closes.
func (s *Store) writeSmall() {
	crowded := false // a write has lately had company
	for range s.small.wake {
		for {
			if crowded {
				s.gather()
			}
			batch := s.small.take(s.BatchSize)
			if len(batch) == 0 {
				break
			}
			s.commit(batch)
			waiting, _ := s.small.counts()
			crowded = len(batch) > 1 || waiting > 0
		}
	}
}

// gather yields to runnable turns for as long as that brings more writes, so an
// idle process loses no time. BenchmarkCommit shows what it gains.
func (s *Store) gather() {
	for before, n := -1, 0; n > before && n < s.BatchSize/2; {
		runtime.Gosched()
		before = n
		n, _ = s.small.counts()
	}
}

// writeLarge commits large writes, one at a time, until the store closes.
func (s *Store) writeLarge() {
	for range s.large.wake {
		for batch := s.large.take(1); len(batch) > 0; batch = s.large.take(1) {
			began := time.Now()
			_, before := s.small.counts()
			// A small write of the same workspace would wait for this one's lock, and its batch with it.
			s.small.hold(batch[0].Workspace)
			s.commit(batch)
			s.small.hold("")

			// With one writer, everybody has waited. They get as long again, or else each
			// of a turn's writes would queue behind another large one.
			_, after := s.small.counts()
			if s.Writers == 1 && after > before {
				time.Sleep(min(time.Since(began), maxRest))
			}
		}
	}
}

// commit settles every write of the batch.
func (s *Store) commit(batch []*Write) {
	batchErr := s.Driver.Commit(batch)
	doubt := false
	for _, w := range batch {
		// A requirement may have been unmet because of an earlier write of the batch,
		// so that stands only if the batch does.
		failure := unavailable(cmp.Or(batchErr, w.failure))
		if errors.Is(failure, errandtype.ErrDiskFull) {
			s.full.Store(true)
		}
		heard := w.settle(cmp.Or(failure, w.unmet))
		doubt = doubt || !heard || errors.Is(failure, errandtype.ErrUnavailable)
	}
	// Not at once: if OnDoubt leads to another write that fails, the two would spin.
	if doubt && s.OnDoubt != nil && s.doubted.CompareAndSwap(false, true) {
		time.AfterFunc(doubtWait, func() {
			s.doubted.Store(false)
			s.OnDoubt()
		})
	}
}
