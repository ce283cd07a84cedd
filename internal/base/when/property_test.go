package when_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/errand/errand/internal/base/when"
)

// The reference watches a clock minute by minute through a change of offset, and
// fires when the clock first reaches or passes a matching reading. An expression
// for every hour also fires when the clock shows a reading again.
func TestCronAgreesWithWatchingTheClock(t *testing.T) {
	places := []string{"America/New_York", "Europe/Berlin", "Australia/Lord_Howe", "America/Santiago", "Antarctica/Troll"}
	rapid.Check(t, func(rt *rapid.T) {
		place := zone(t, rapid.SampledFrom(places).Draw(rt, "zone"))
		_, change := time.Date(rapid.IntRange(2027, 2060).Draw(rt, "year"), rapid.SampledFrom([]time.Month{2, 7}).Draw(rt, "month"), 1, 0, 0, 0, 0, place).ZoneBounds()
		minute, step := rapid.IntRange(0, 59).Draw(rt, "minute"), rapid.IntRange(1, 4).Draw(rt, "step")
		start, end := change.Add(-24*time.Hour), change.Add(24*time.Hour)
		reading := func(at time.Time) time.Time {
			return time.Date(at.Year(), at.Month(), at.Day(), at.Hour(), at.Minute(), 0, 0, time.UTC)
		}

		var want, got []int64
		for at, seen := start, reading(start); at.Before(end); at = at.Add(time.Minute) {
			for seen.Before(reading(at)) {
				if seen = seen.Add(time.Minute); seen.Minute() == minute && seen.Hour()%step == 0 {
					want = append(want, at.Unix())
				}
			}
			if step == 1 && at.After(start) && at.Minute() == minute {
				want = append(want, at.Unix())
			}
		}
		rule, due, err := when.Plan(when.Spec{Cron: fmt.Sprintf("%d */%d * * *", minute, step)}, place, start, time.Minute)
		for ok := err == nil; ok && due.Before(end); due, ok = rule.Next(due, due) {
			got = append(got, due.Unix())
		}
		if want = slices.Compact(want); !slices.Equal(got, want) {
			rt.Fatalf("got %v (%v), want %v", got, err, want)
		}
	})
}

func TestIntervalsKeepTheirPhase(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		every := time.Duration(rapid.Int64Range(1, 1e9).Draw(t, "seconds")) * time.Second
		now := noon.Add(time.Duration(rapid.Int64Range(0, 1e18).Draw(t, "late")))
		next, ok := when.Rule{Every: every}.Next(noon, now)
		if !ok || !next.After(now) || next.Sub(now) > every || next.Sub(noon)%every != 0 {
			t.Fatalf("next is %v", next)
		}
	})
}

func FuzzAt(f *testing.F) {
	for _, at := range spellings {
		f.Add(at)
	}
	berlin := zone(f, "Europe/Berlin")
	f.Fuzz(func(t *testing.T, at string) {
		_, first, err := when.Plan(when.Spec{At: at}, berlin, noon, 0)
		if err != nil {
			return
		}
		_, again, err := when.Plan(when.Spec{At: first.Format(time.RFC3339)}, nil, noon, 0)
		if err != nil || !again.Equal(first) || !first.After(noon) {
			t.Fatalf("%q gave %v, which reads back as %v, %v", at, first, again, err)
		}
	})
}

func FuzzCron(f *testing.F) {
	for _, cron := range []string{"*/5 22-2 * * mon-fri", "0 9 LW * ?", "0 0 * 2 1#5", "@hourly"} {
		f.Add(cron)
	}
	f.Fuzz(func(t *testing.T, cron string) {
		rule, first, err := when.Plan(when.Spec{Cron: cron}, nil, noon, time.Hour)
		if err != nil {
			return
		}
		if next, ok := rule.Next(first, first); !ok || !first.After(noon) || next.Sub(first) < time.Hour {
			t.Fatalf("%q fires at %v, then at %v", cron, first, next)
		}
	})
}

// TestMain fixes the seed of the property tests; -rapid.seed overrides it.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}
