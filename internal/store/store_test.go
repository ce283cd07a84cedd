package store_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/errand/errand"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/test/testdb"
)

// Each write inserts some keys. It may require a key to be new, or have the
// database refuse one that is not. A list says what must come of it.
func TestEachWriteOfABatchStandsOrFallsAlone(t *testing.T) {
	testdb.Each(t, func(t *testing.T, backend errand.Store) {
		g := shut(backend)
		s := open(t, g)
		rapid.Check(t, func(t *rapid.T) {
			empty := new(store.Write)
			empty.Exec(`DELETE FROM errand.state`)
			if err := together(s, g, []*store.Write{empty})[0]; err != nil {
				t.Fatal(err)
			}
			var writes []*store.Write
			var wanted []error
			var stored []string
			counted, wantCounts := make([]int, 8), make([]int, 8)
			for i := range rapid.IntRange(1, 8).Draw(t, "writes") {
				w, after := new(store.Write), slices.Clone(stored)
				var want error
				for _, key := range rapid.SliceOfN(rapid.StringMatching(`[a-m]`), 1, 3).Draw(t, "keys") {
					clash := rapid.SampledFrom([]error{nil, errTaken, errTaken, store.ErrRefused}).Draw(t, "on a clash")
					if errors.Is(clash, store.ErrRefused) {
						w.Exec(insert, []byte(key), []byte(nil))
					} else {
						w.Require(clash, insertIfNew, []byte(key), []byte(nil))
					}
					if !slices.Contains(after, key) {
						after = append(after, key)
					} else if want == nil {
						want = clash
					}
				}
				w.Add(store.Select(`SELECT count(*) FROM errand.state`).To(&counted[i]))
				if want == nil {
					stored, wantCounts[i] = after, len(after)
				}
				writes, wanted = append(writes, w), append(wanted, want)
			}
			for i, err := range together(s, g, writes) {
				if !errors.Is(err, wanted[i]) || errors.Is(err, errand.ErrUnavailable) {
					t.Fatalf("write %d gave %v, want %v", i, err, wanted[i])
				}
			}
			got, _ := store.List(context.Background(), s, store.Column[string], `SELECT key FROM errand.state ORDER BY key`)
			slices.Sort(stored)
			if !slices.Equal(got, stored) || !slices.Equal(counted, wantCounts) {
				t.Fatalf("the keys are %v and the writes counted %v, want %v and %v", got, counted, stored, wantCounts)
			}
		})
	})
}

func TestTheFirstLostRaceOfANodeFailsNoOtherWrite(t *testing.T) {
	testdb.Each(t, func(t *testing.T, backend errand.Store) {
		g := shut(backend)
		s, duplicate := open(t, g), new(store.Write)
		duplicate.Require(errTaken, insertIfNew, []byte("a"), []byte(nil))
		outcomes := together(s, g, []*store.Write{put("a", 1), duplicate, put("b", 1)})
		if got, want := fmt.Sprint(outcomes, keys(t, s)), "[<nil> the key is taken <nil>] [a b]"; got != want {
			t.Errorf("the outcomes and the keys are %s, want %s", got, want)
		}
	})
}

func TestARefusedWriteIsNoOutage(t *testing.T) {
	testdb.Each(t, func(t *testing.T, backend errand.Store) {
		s := open(t, backend)
		twice := put("a", 1)
		twice.Include(put("a", 1))
		for name, w := range map[string]*store.Write{"a broken constraint": twice, "a huge value": put("b", 300<<20)} {
			if err := s.Commit(t.Context(), w); !errors.Is(err, store.ErrRefused) || errors.Is(err, errand.ErrUnavailable) {
				t.Errorf("%s gave %v, want only ErrRefused", name, err)
			}
		}
		if err := s.Check(t.Context()); err != nil || len(keys(t, s)) > 0 {
			t.Errorf("the check gave %v and the keys are %v, want neither", err, keys(t, s))
		}
	})
}

func TestBatchesAreBoundedByBytesAndSmallWritesOvertakeLargeOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := shut(errand.SQLite(t.TempDir()))
		s := open(t, g)
		var writing sync.WaitGroup
		for i, size := range slices.Concat(slices.Repeat([]int{2 << 20}, 4), slices.Repeat([]int{500 << 10}, 20)) {
			writing.Go(func() {
				if err := s.Commit(t.Context(), put(fmt.Sprint(i), size)); err != nil {
					t.Error(err)
				}
			})
			synctest.Wait()
		}
		if len(g.entered) != 2 {
			t.Errorf("%d batches are under way, want a large one and a small one", len(g.entered))
		}
		close(g.opened)
		writing.Wait()
		for len(g.entered) > 0 {
			batch, bytes := <-g.entered, 0
			for _, args := range batch {
				bytes += len(args[1].([]byte))
			}
			if bytes > 3<<20 {
				t.Errorf("a batch of %d writes has %d bytes, want at most 3 MB", len(batch), bytes)
			}
		}
	})
}

func TestAWriteLargerThanSQLitesUsualMemoryIsStoredAndDeleted(t *testing.T) {
	s := open(t, errand.SQLite(t.TempDir()))
	w, file := new(store.Write), make([]byte, 20<<20)
	for i := range 14 {
		w.Require(errTaken, insertIfNew, fmt.Append(nil, i), file)
	}
	if err := s.Commit(t.Context(), w); err != nil || len(keys(t, s)) != 14 {
		t.Fatalf("the write gave %v and the keys %v, want 14", err, keys(t, s))
	}
	if err := s.Exec(t.Context(), `DELETE FROM errand.state WHERE expires = 0`); err != nil {
		t.Fatal(err)
	}
}

func TestCommitKeepsItsDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := shut(errand.SQLite(t.TempDir()))
		s := open(t, g)
		var doubts atomic.Int64
		s.OnDoubt = func() { doubts.Add(1) }
		commit := func(w *store.Write) error {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			began := time.Now()
			err := s.Commit(ctx, w)
			if took := time.Since(began); took > 1100*time.Millisecond {
				t.Errorf("Commit took %v, with a deadline of a second", took)
			}
			return err
		}
		var count int
		underWay := put("under way", 1)
		underWay.Add(store.Select(`SELECT count(*) FROM errand.state`).To(&count))
		underWay.After(func() { count = -1 })
		if err := commit(underWay); !errors.Is(err, context.DeadlineExceeded) || !errors.Is(err, errand.ErrUnavailable) {
			t.Errorf("the write that was under way gave %v, want the deadline and ErrUnavailable", err)
		}
		if err := commit(put("in line", 1)); !errors.Is(err, context.DeadlineExceeded) || errors.Is(err, errand.ErrUnavailable) {
			t.Errorf("the write that was in line gave %v, want only the deadline", err)
		}
		close(g.opened)
		time.Sleep(time.Second)
		if got := fmt.Sprint(keys(t, s), count, doubts.Load()); got != "[under way] 0 1" {
			t.Errorf("the keys, the abandoned write's result and the doubts are %s, want [under way] 0 1", got)
		}
	})
}

func TestALostAnswerLeavesEveryOutcomeInDoubt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := shut(errand.SQLite(t.TempDir()))
		g.lose.Store(true)
		s := open(t, g)
		doubted := make(chan struct{})
		s.OnDoubt = func() { close(doubted) }
		duplicate := new(store.Write)
		duplicate.Require(errTaken, insertIfNew, []byte("a"), []byte(nil))
		for i, err := range together(s, g, []*store.Write{put("a", 1), duplicate}) {
			if !errors.Is(err, errand.ErrUnavailable) || errors.Is(err, errTaken) {
				t.Errorf("write %d gave %v, want only ErrUnavailable", i, err)
			}
		}
		<-doubted
	})
}

// BenchmarkCommit has many writers at once. One in ten of their writes may be a duplicate.
func BenchmarkCommit(b *testing.B) {
	for _, kind := range testdb.Kinds {
		for _, duplicates := range []bool{false, true} {
			b.Run(fmt.Sprintf("%s/duplicates=%t", kind.Name, duplicates), func(b *testing.B) {
				s := open(b, kind.New(b))
				var last atomic.Int64
				b.SetParallelism(100)
				b.ResetTimer()
				b.RunParallel(func(pb *testing.PB) {
					for pb.Next() {
						n, w := last.Add(1), new(store.Write)
						if duplicates && n%10 == 0 {
							n--
						}
						w.Require(errTaken, insertIfNew, fmt.Append(nil, n), make([]byte, 300))
						if err := s.Commit(context.Background(), w); err != nil && !errors.Is(err, errTaken) {
							b.Error(err)
						}
					}
				})
			})
		}
	}
}
