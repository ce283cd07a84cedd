package when

import (
	"errors"
	"regexp"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"
)

// calendarYears is the longest wait for any pattern of days, such as a fifth
// Monday in February.
const calendarYears = 40

const allHours = 1<<24 - 1

var cronParser = cron.MustNewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow |
	cron.Descriptor | cron.Extended | cron.DowOrDom).WithMaxSearchYears(calendarYears)

// tooLarge finds numbers that fit no field. The parser does not check the start
// of a range that wraps around, such as 70-5.
var tooLarge = regexp.MustCompile(`[1-9]\d\d|[6-9]\d`)

// A calendar is a cron expression. It works on wall times, because the library's
// own handling of zones repeats and loses firings when the clocks change.
type calendar struct{ *cron.SpecSchedule }

func parseCron(expression string) (calendar, error) {
	if strings.HasPrefix(expression, "@every") || tooLarge.MatchString(expression) {
		return calendar{}, errors.New("has no place for that number; for an interval use every_seconds")
	}
	parsed, err := cronParser.Parse(expression)
	if err != nil {
		return calendar{}, errors.New(`is not "minute hour day month weekday": ` + err.Error())
	}
	schedule, ok := parsed.(*cron.SpecSchedule)
	if !ok || schedule.Minute == 0 || schedule.Hour&allHours == 0 {
		return calendar{}, errNeverFires
	}
	schedule.Location = time.UTC
	return calendar{schedule}, nil
}

// NamesBothDays reports whether a cron expression restricts both the day of the
// month and the weekday. It then fires on either, which few who write it expect.
func NamesBothDays(expression string) bool {
	fields := strings.Fields(expression)
	restricts := func(field string) bool { return field != "*" && field != "?" && field != "*/1" }
	return len(fields) == 5 && restricts(fields[2]) && restricts(fields[4])
}

var errNeverFires = errors.New("never fires")

// after returns the first firing after t. A wall time that comes twice fires on its
// first pass only, unless the expression is for every hour, and so for the repeated one too.
func (c calendar) after(t time.Time, zone *time.Location) (time.Time, bool) {
	from, everyHour := wallTime(t, zone), c.Hour&allHours == allHours
	if everyHour { // the clocks may be about to go back
		from = from.Add(min(offset(t.Add(day), zone)-offset(t, zone), 0))
	}
	var again time.Time // the earliest second pass
	for wall := c.Next(from); !wall.IsZero(); wall = c.Next(wall) {
		first, last := instants(wall, zone)
		switch {
		case !first.After(t):
			if everyHour && again.IsZero() && last.After(t) {
				again = last
			}
		case !again.IsZero() && again.Before(first):
			return again, true
		default:
			return first, true
		}
	}
	return time.Time{}, false
}

// firesWithin reports whether two firings from now on are ever less than gap
// apart on the clock.
func (c calendar) firesWithin(gap time.Duration, now time.Time) bool {
	if gap <= time.Minute {
		return false
	}
	// Every day that fires has the same times, so one such day tells the gaps
	// within a day, and leaves only the distances between days to check.
	first := c.Next(now.UTC().Truncate(day).Add(-time.Second))
	last := first
	for next := c.Next(last); next.Truncate(day).Equal(first.Truncate(day)) && !next.IsZero(); next = c.Next(last) {
		if next.Sub(last) < gap {
			return true
		}
		last = next
	}
	span := last.Sub(first)
	for end := first.AddDate(calendarYears, 0, 0); day-span < gap && last.Before(end); {
		next := c.Next(last)
		if next.IsZero() || next.Sub(last) < gap {
			return !next.IsZero()
		}
		last = next.Add(span)
	}
	return false
}
