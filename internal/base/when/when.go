// Package when decides when a task runs: once, at an interval, or by a cron
// expression. It reads no clock and never uses the host's time zone.
//
// A time in a daylight-saving gap fires at the end of the gap, and a time in a
// repeated hour fires once, unless its cron expression is for every hour. Intervals
// count elapsed time and ignore both, but one of whole days that was given a start
// keeps that start's time of day.
package when

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/errand/errand/errandtype"
)

const (
	day = 24 * time.Hour
	// horizon bounds every wait, and so keeps the arithmetic from overflowing.
	horizon = 100 * 365 * day
)

// Spec is a schedule as a model writes it. Exactly one of At, DelaySeconds,
// EverySeconds and Cron is set, but At or DelaySeconds may start an interval.
type Spec struct {
	At                         string
	DelaySeconds, EverySeconds int64
	Cron, Timezone             string
}

// Rule is a checked [Spec]. With neither Every nor Cron it is a one-off.
type Rule struct {
	Every time.Duration `json:"every,omitempty"`
	Cron  string        `json:"cron,omitempty"`
	Zone  string        `json:"zone,omitempty"`
	// Start is the clock time from which an interval of whole days is counted, if it keeps its time of day.
	Start string `json:"start,omitempty"`
}

// Recurs reports whether the rule fires more than once.
func (r Rule) Recurs() bool { return r.Every != 0 || r.Cron != "" }

// ClockLayout writes a time without its zone.
const ClockLayout = "2006-01-02T15:04:05"

// Plan checks spec, and returns its rule and its first occurrence, which is after
// now and in the rule's zone. That zone is the spec's, else defaultZone, else
// UTC. Errors are written for a model to act on.
func Plan(spec Spec, defaultZone *time.Location, now time.Time, minInterval time.Duration) (rule Rule, first time.Time, err error) {
	spec.At, spec.Cron = squeeze(spec.At), strings.ToLower(squeeze(spec.Cron))
	starts := count(spec.At != "", spec.DelaySeconds != 0)
	if starts > 1 || (starts > 0 || spec.EverySeconds != 0) == (spec.Cron != "") {
		return Rule{}, time.Time{}, errors.New("give exactly one of at, delay_seconds (1 or more), every_seconds and cron, or every_seconds with a start")
	}
	zone := cmp.Or(defaultZone, time.UTC)
	// A cron rule must find its zone again by name.
	if named := squeeze(spec.Timezone); named != "" || spec.Cron != "" {
		zone, err = Zone(cmp.Or(named, zone.String()))
		if err != nil {
			return Rule{}, time.Time{}, err
		}
	}
	now = now.In(zone)
	rule = Rule{Cron: spec.Cron, Zone: zone.String()}
	if spec.EverySeconds != 0 {
		rule.Every, err = duration("every_seconds", spec.EverySeconds, minInterval)
		if err != nil {
			return Rule{}, time.Time{}, err
		}
	}

	switch {
	case spec.At != "":
		first, err = rule.planAt(spec.At, now)
		if err != nil {
			err = fmt.Errorf("at %.60q %w. It is now %s (%s)", spec.At, err, now.Format("Monday 2006-01-02T15:04:05-07:00"), zone)
		}
	case spec.Cron != "":
		first, err = planCron(spec.Cron, now, minInterval)
		if err != nil {
			err = fmt.Errorf("cron %.60q %w", spec.Cron, err)
		}
	case spec.DelaySeconds != 0:
		var delay time.Duration
		delay, err = duration("delay_seconds", spec.DelaySeconds, 0)
		first = now.Add(delay)
	default:
		first = now.Add(rule.Every)
	}
	if err != nil {
		return Rule{}, time.Time{}, err
	}
	return rule, first, nil
}

// Next returns the first occurrence after now, given that the one at due has just
// fired, or false when there is none. Occurrences that were missed in between are
// dropped, and an interval keeps its phase.
func (r Rule) Next(due, now time.Time) (time.Time, bool) {
	if now.Before(due) { // the clock was set back
		now = due
	}
	if next, ok := r.nextDay(now); ok {
		return next, true
	}
	if r.Every > 0 {
		return now.Add(r.Every - now.Sub(due)%r.Every), true
	}
	if r.Cron == "" {
		return time.Time{}, false
	}
	zone, zoneErr := Zone(r.Zone)
	times, cronErr := parseCron(r.Cron)
	if zoneErr != nil || cronErr != nil {
		return time.Time{}, false
	}
	return times.after(now, zone)
}

// nextDay is Next for an interval that keeps its time of day.
func (r Rule) nextDay(now time.Time) (time.Time, bool) {
	if r.Start == "" || r.Every <= 0 {
		return time.Time{}, false
	}
	wall, startErr := time.Parse(ClockLayout, r.Start)
	zone, zoneErr := Zone(r.Zone)
	if startErr != nil || zoneErr != nil {
		return time.Time{}, false
	}
	for wall = wall.Add(max(wallTime(now, zone).Sub(wall), 0).Truncate(r.Every)); ; wall = wall.Add(r.Every) {
		if first, _ := instants(wall, zone); first.After(now) {
			return first, true
		}
	}
}

// planAt returns the first occurrence. An interval's start may be past, and then only sets its phase.
func (r *Rule) planAt(text string, now time.Time) (time.Time, error) {
	at, err := parseAt(text, now.Location(), now)
	switch {
	case err != nil:
		return at, err
	case !at.After(now) && r.Every == 0:
		return at, errors.New("is in the past")
	case at.Sub(now).Abs() > horizon:
		return at, errors.New("is more than 100 years away")
	}
	if r.Every != 0 && r.Every%day == 0 {
		r.Start = at.Format(ClockLayout)
	}
	if !at.After(now) {
		at, _ = r.Next(at, now)
	}
	return at, nil
}

func planCron(expression string, now time.Time, minInterval time.Duration) (time.Time, error) {
	times, err := parseCron(expression)
	if err != nil {
		return time.Time{}, err
	}
	first, ok := times.after(now, now.Location())
	switch {
	case !ok:
		return first, errNeverFires
	case times.firesWithin(minInterval, now):
		return first, fmt.Errorf("fires too often: leave at least %d seconds between runs: %w", wholeSeconds(minInterval), tooOften(minInterval))
	}
	return first, nil
}

func duration(field string, seconds int64, least time.Duration) (time.Duration, error) {
	if lowest := wholeSeconds(least); seconds < lowest && lowest > 0 {
		return 0, fmt.Errorf("%s must be at least %d: %w", field, lowest, tooOften(least))
	}
	if seconds < 1 {
		return 0, fmt.Errorf("%s must be at least 1", field)
	}
	if seconds > wholeSeconds(horizon) {
		return 0, fmt.Errorf("%s is more than 100 years", field)
	}
	return time.Duration(seconds) * time.Second, nil
}

func tooOften(least time.Duration) error {
	return &errandtype.LimitError{Limit: "TaskInterval", Max: int(wholeSeconds(least))}
}

// wholeSeconds rounds up.
func wholeSeconds(d time.Duration) int64 {
	return int64((d + time.Second - 1) / time.Second)
}

func count(conditions ...bool) (n int) {
	for _, holds := range conditions {
		if holds {
			n++
		}
	}
	return n
}
