package pace

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/errand/errand/model"
)

var (
	errLimited = &model.Error{Class: model.RateLimited, Status: 429}
	errDown    = &model.Error{Class: model.Unavailable, Status: 503}
)

func newGates() *Gates { return New(nil, slog.New(slog.DiscardHandler)) }

// A service answers in about callTime, unless its rule refuses the call.
type service struct {
	callTime time.Duration
	rule     func(running int) error

	mu               sync.Mutex
	running, refused int
}

func (s *service) call() error {
	time.Sleep(time.Millisecond + rand.N(20*time.Millisecond)) // the way there
	s.mu.Lock()
	err := s.rule(s.running)
	if err != nil {
		s.refused++
		s.mu.Unlock()
		time.Sleep(20 * time.Millisecond)
		return err
	}
	s.running++
	s.mu.Unlock()
	time.Sleep(s.callTime*3/4 + rand.N(s.callTime/2))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running--
	return nil
}

func places(n func() int, refusal error) func(int) error {
	return func(running int) error {
		if running >= n() {
			return refusal
		}
		return nil
	}
}

func twenty() int { return 20 }

// bucket allows perSecond units, and burst at once. A call costs what cost returns.
func bucket(perSecond, burst float64, cost func() float64) func(int) error {
	left, last := burst, time.Now()
	return func(int) error {
		left, last = min(burst, left+time.Since(last).Seconds()*perSecond), time.Now()
		need := cost()
		if left < need {
			return errLimited
		}
		left -= need
		return nil
	}
}

func one() float64 { return 1 }

// eachMinute allows n calls in each minute of the clock.
func eachMinute(n int, saysWhen bool) func(int) error {
	var used int
	var ends time.Time
	return func(int) error {
		if !time.Now().Before(ends) {
			used, ends = 0, time.Now().Truncate(time.Minute).Add(time.Minute)
		}
		used++
		switch {
		case used <= n:
			return nil
		case saysWhen:
			return &model.Error{Class: model.RateLimited, RetryAfter: time.Until(ends)}
		}
		return errLimited
	}
}

// persist makes a call as a turn does: it stays away during an outage, and comes back.
func persist(gs *Gates, c Caller, attempt func() error) (parked int) {
	for ; ; parked++ {
		outage, ok := errors.AsType[*Outage](gs.Do(context.Background(), c, attempt))
		if !ok {
			return parked
		}
		c.Since = outage.Since
		time.Sleep(time.Until(outage.Retry))
	}
}

func each(n int, f func(i int)) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { f(i) })
	}
	all.Wait()
}

func user(i int) Caller { return Caller{Workspace: fmt.Sprint("user", i)} }

func TestACrowdGoesAtItsProvidersPace(t *testing.T) {
	const users, calls = 2000, 4000
	for _, c := range []struct {
		name     string
		callTime time.Duration
		rule     func() func(int) error
		ideal    float64 // in seconds
		refusals int     // of which the first burst is up to 2,000
	}{
		{"20 at once", 5 * time.Second, func() func(int) error { return places(twenty, errLimited) }, 1000, 3000},
		{"20 at once, with Retry-After", 5 * time.Second, func() func(int) error {
			return places(twenty, &model.Error{Class: model.RateLimited, RetryAfter: time.Second})
		}, 1000, 3000},
		{"20 at once, and 503 beyond", 5 * time.Second, func() func(int) error { return places(twenty, errDown) }, 1000, 5500},
		{"4 at once", 5 * time.Second, func() func(int) error { return places(func() int { return 4 }, errLimited) }, 5000, 11000},
		{"40, then 10, then 100 at once", 5 * time.Second, func() func(int) error {
			began := time.Now()
			return places(func() int { return []int{40, 10, 100}[min(time.Since(began)/(200*time.Second), 2)] }, errLimited)
		}, 500, 3000},
		{"300 a minute", 5 * time.Second, func() func(int) error { return bucket(5, 300, one) }, 745, 3500},
		{"300 a minute, of quick calls", 100 * time.Millisecond, func() func(int) error { return bucket(5, 300, one) }, 740, 6500},
		{"10 a second", 5 * time.Second, func() func(int) error { return bucket(10, 10, one) }, 405, 3000},
		{"tokens a minute", 5 * time.Second, func() func(int) error {
			return bucket(5000, 300_000, func() float64 { return 100 + 1800*rand.Float64() })
		}, 745, 3500},
		{"300 in each minute", 5 * time.Second, func() func(int) error { return eachMinute(300, false) }, 785, 9500},
		{"300 in each minute, with Retry-After", 5 * time.Second, func() func(int) error { return eachMinute(300, true) }, 785, 6500},
	} {
		for _, nodes := range []int{1, 3} {
			t.Run(fmt.Sprint(c.name, ", nodes=", nodes), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					s, began := &service{callTime: c.callTime, rule: c.rule()}, time.Now()
					gates := []*Gates{newGates(), newGates(), newGates()}
					var parked atomic.Int64
					each(users, func(i int) {
						for range calls / users {
							parked.Add(int64(persist(gates[i%nodes], user(i), s.call)))
						}
					})
					ratio := time.Since(began).Seconds() / c.ideal
					t.Logf("%.2f times the ideal, %d refused, %d parked", ratio, s.refused, parked.Load())
					if ratio > 1.1 || s.refused > c.refusals {
						t.Errorf("it took %.2f times the ideal with %d refusals, want at most 1.1 and %d", ratio, s.refused, c.refusals)
					}
				})
			})
		}
	}
}

func TestLiveCallersDoNotWaitForACrowd(t *testing.T) {
	for name, crowd := range map[string]func(i int) Caller{
		"of background work": func(i int) Caller { return Caller{Workspace: fmt.Sprint(i), Background: true} },
		"of one workspace":   func(int) Caller { return Caller{Workspace: "hog"} },
	} {
		for _, nodes := range []int{1, 3} {
			t.Run(fmt.Sprint(name, ", nodes=", nodes), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					s := &service{callTime: 5 * time.Second, rule: places(twenty, errLimited)}
					gates := []*Gates{newGates(), newGates(), newGates()}
					var all sync.WaitGroup
					all.Go(func() { each(2000, func(i int) { persist(gates[i%nodes], crowd(i), s.call) }) })
					time.Sleep(10 * time.Second)
					took := make([]time.Duration, 30)
					each(len(took), func(i int) {
						time.Sleep(time.Duration(i) * time.Second)
						began := time.Now()
						persist(gates[i%nodes], user(i), s.call)
						persist(gates[i%nodes], user(i), s.call)
						took[i] = time.Since(began)
					})
					bound := 30 * time.Second
					if nodes > 1 { // which node wins a free place is a matter of chance
						bound = 45 * time.Second
					}
					if slowest := slices.Max(took); slowest > bound {
						t.Errorf("a live caller took %v over two calls of 5 s, want at most %v", slowest, bound)
					}
					all.Wait()
				})
			})
		}
	}
}

func TestBackgroundWorkProgressesBehindLiveCallers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gs, s := newGates(), &service{callTime: 5 * time.Second, rule: places(twenty, errLimited)}
		var all sync.WaitGroup
		all.Go(func() { each(1000, func(i int) { persist(gs, user(i), s.call) }) })
		time.Sleep(10 * time.Second)
		began := time.Now()
		each(10, func(i int) { persist(gs, Caller{Workspace: fmt.Sprint(i), Background: true}, s.call) })
		if took := time.Since(began); took > 45*time.Second {
			t.Errorf("ten background calls took %v, want at most 45 s of the crowd's 250", took)
		}
		all.Wait()
	})
}

func TestAnOutageCostsFewCallsAndEndsPromptly(t *testing.T) {
	for name, failure := range map[string]*model.Error{
		"503":         errDown,
		"429":         errLimited,
		"Retry-After": {Class: model.Unavailable, RetryAfter: 2 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				gs, ends := newGates(), time.Now().Add(8*time.Minute)
				s := &service{callTime: 5 * time.Second, rule: func(int) error {
					if time.Now().Before(ends) {
						return failure
					}
					return nil
				}}
				each(500, func(i int) {
					began := time.Now()
					err := gs.Do(t.Context(), user(i), s.call)
					outage, ok := errors.AsType[*Outage](err)
					if !ok || !errors.Is(err, failure) || time.Since(began) > 30*time.Second {
						t.Errorf("got %v after %v, want an outage within 30 s", err, time.Since(began))
						return
					}
					time.Sleep(time.Until(outage.Retry))
					persist(gs, Caller{Workspace: user(i).Workspace, Since: outage.Since}, s.call)
				})
				most := time.Minute + failure.RetryAfter // which the last probe has to wait out
				if late := time.Since(ends); late > most || s.refused > 500+200 {
					t.Errorf("all were answered %v after the outage, with %d calls wasted; want at most %v and 700", late, s.refused, most)
				}
			})
		})
	}
}

func TestABlipIsRetriedSoonButNotBeforeRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failures := []error{errDown, &model.Error{Class: model.RateLimited, RetryAfter: 2 * time.Second}, errDown, nil}
		var gaps []time.Duration
		last := time.Now()
		err := newGates().Do(t.Context(), user(0), func() error {
			gaps, last = append(gaps, time.Since(last)), time.Now()
			return failures[len(gaps)-1]
		})
		if err != nil || len(gaps) != 4 || gaps[1] > time.Second || gaps[2] < 2*time.Second || gaps[2] > 3*time.Second || gaps[3] > time.Second {
			t.Errorf("got %v after pauses of %v, want nil after 0, under 1 s, 2 to 3 s, and under 1 s", err, gaps)
		}
	})
}

func TestOtherErrorsComeBackAsTheyAre(t *testing.T) {
	for _, want := range []error{errors.New("over budget"), &model.Error{Class: model.BadKey}, &model.Error{Class: model.Overflow}} {
		attempts := 0
		if got := newGates().Do(t.Context(), user(0), func() error { attempts++; return want }); got != want || attempts != 1 { //nolint:errorlint // it must not be wrapped
			t.Errorf("got %v after %d attempts, want %v after one", got, attempts, want)
		}
	}
}

type providerFunc func() string

func (providerFunc) Generate(context.Context, *model.Request) (*model.Response, error) {
	return nil, nil
}

func tenant(name string) model.Provider { return providerFunc(func() string { return name }) }

func TestTroubleOfOneSlowsNoOther(t *testing.T) {
	ours := tenant("ours")
	for name, c := range map[string]struct {
		troubled Caller
		callers  int
		failure  error
	}{
		"a request that always gets a 500": {Caller{Provider: ours}, 1, &model.Error{Class: model.Unavailable, Status: 500}},
		"a long Retry-After":               {Caller{Provider: ours}, 1, &model.Error{Class: model.RateLimited, RetryAfter: 10 * time.Minute}},
		"garbled answers":                  {Caller{Provider: ours}, 50, &model.Error{Class: model.Unavailable, Status: 400}},
		"another provider":                 {Caller{Provider: tenant("theirs")}, 50, errLimited},
		"another account":                  {Caller{Provider: ours, Account: "theirs"}, 50, errLimited},
		"another model":                    {Caller{Provider: ours, Model: "theirs"}, 50, errDown},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				gs, ends := newGates(), time.Now().Add(2*time.Minute)
				var all sync.WaitGroup
				for i := range c.callers {
					troubled := c.troubled
					troubled.Workspace = fmt.Sprint(i)
					all.Go(func() {
						persist(gs, troubled, func() error {
							if time.Now().Before(ends) {
								return c.failure
							}
							return nil
						})
					})
				}
				time.Sleep(40 * time.Second)
				each(30, func(i int) {
					began := time.Now()
					persist(gs, Caller{Provider: ours, Workspace: user(i).Workspace}, func() error { time.Sleep(time.Second); return nil })
					if took := time.Since(began); took != time.Second {
						t.Errorf("a call of 1s took %v", took)
					}
				})
				all.Wait()
			})
		})
	}
}

func TestRequestsThatAlwaysFailStarveNobody(t *testing.T) {
	for _, doomed := range []int{3, 30, 300} {
		for _, failsAfter := range []time.Duration{20 * time.Millisecond, 4 * time.Second, 5 * time.Minute} {
			for _, healthy := range []int{1, 20} {
				t.Run(fmt.Sprint(doomed, " fail after ", failsAfter, " beside ", healthy), func(t *testing.T) {
					synctest.Test(t, func(t *testing.T) {
						gs, ends := newGates(), time.Now().Add(20*time.Minute)
						var all sync.WaitGroup
						all.Go(func() {
							each(doomed, func(i int) {
								time.Sleep(rand.N(time.Second))
								persist(gs, user(healthy+i), func() error {
									if time.Now().After(ends) {
										return nil
									}
									time.Sleep(failsAfter)
									return errDown
								})
							})
						})
						time.Sleep(10 * time.Second)
						var mu sync.Mutex
						var waits []time.Duration
						each(healthy, func(i int) {
							for ; time.Now().Before(ends); time.Sleep(rand.N(20 * time.Second)) {
								began := time.Now()
								persist(gs, user(i), func() error { time.Sleep(2 * time.Second); return nil })
								mu.Lock()
								waits = append(waits, time.Since(began)-2*time.Second)
								mu.Unlock()
							}
						})
						all.Wait()
						slices.Sort(waits)
						if usual, worst := waits[len(waits)*9/10], waits[len(waits)-1]; usual > time.Second || worst > 45*time.Second {
							t.Errorf("nine in ten healthy calls waited up to %v, and one %v; want at most 1 s and 45 s", usual, worst)
						}
					})
				})
			}
		}
	}
}

func TestTheLongRetryAftersOfManyHoldOthersForSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gs, began := newGates(), time.Now()
		for i := range 10 {
			err := gs.Do(t.Context(), user(i), func() error { return &model.Error{Class: model.RateLimited, RetryAfter: 10 * time.Minute} })
			if outage, ok := errors.AsType[*Outage](err); !ok || outage.Retry.Sub(began) < 10*time.Minute {
				t.Errorf("caller %d got %#v, want an outage of 10 minutes", i, err)
			}
		}
		began = time.Now()
		persist(gs, user(10), func() error { return nil })
		if waited := time.Since(began); waited > 5*time.Second {
			t.Errorf("a caller who was never refused waited %v, want at most 5s", waited)
		}
	})
}

func TestAHungCallDoesNotHoldTheOnlyPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gs, failures := newGates(), []error{errLimited, nil}
		persist(gs, user(0), func() (err error) { err, failures = failures[0], failures[1:]; return err })
		var all sync.WaitGroup
		all.Go(func() { persist(gs, user(0), func() error { time.Sleep(time.Hour); return nil }) })
		synctest.Wait()
		began := time.Now()
		each(500, func(i int) { persist(gs, user(i), func() error { time.Sleep(time.Minute); return nil }) })
		if waited := time.Since(began) - time.Minute; waited > 3*time.Second {
			t.Errorf("500 calls waited %v after one stray refusal, want at most 3 s", waited)
		}
		all.Wait()
	})
}

func TestCallersThatLeaveKeepNoPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gs, s := newGates(), &service{callTime: time.Second, rule: places(twenty, errLimited)}
		errLeft := errors.New("left")
		each(500, func(i int) {
			defer func() { _ = recover() }()
			ctx, cancel := context.WithTimeoutCause(t.Context(), rand.N(10*time.Second), errLeft)
			defer cancel()
			err := gs.Do(ctx, user(i%50), func() error {
				if i%100 == 0 {
					panic("a bug")
				}
				return s.call()
			})
			if err != nil && !errors.Is(err, errLeft) {
				t.Errorf("got %v, want nil or the context's cause", err)
			}
		})
		for _, g := range gs.gates {
			if g.running != 0 || !g.line.empty() || g.timer.Stop() {
				t.Errorf("an idle gate has %d calls running, or a line, or a timer", g.running)
			}
		}
	})
}

func TestAProviderForEachTurnTakesBoundedMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gs := newGates()
		for i := range 3 * maxGates {
			_ = gs.Do(t.Context(), Caller{Provider: tenant(fmt.Sprint(i))}, func() error { return errDown })
			_ = gs.Do(t.Context(), Caller{Provider: tenant(fmt.Sprint(i))}, func() error { return &model.Error{Class: model.RateLimited, RetryAfter: time.Hour} })
		}
		if len(gs.gates) > maxGates {
			t.Errorf("%d gates are kept, want at most %d", len(gs.gates), maxGates)
		}
	})
}

func BenchmarkDoWithoutRefusals(b *testing.B) {
	gs, c := newGates(), Caller{Provider: tenant("ours"), Model: "m", Workspace: "ann"}
	b.ReportAllocs()
	for b.Loop() {
		_ = gs.Do(b.Context(), c, func() error { return nil })
	}
}
